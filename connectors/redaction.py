"""Hides credentials: where a target echoes them, and where an address holds one."""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from html.entities import codepoint2name
from typing import Any
from urllib.parse import unquote

HIDDEN = "[hidden]"
SHORTEST_SECRET = 8  # Anything shorter would match ordinary text.
# A value that is named like a key, or a part of the path or the query that is as long as one and has a digit.
KEY_IN_URL = re.compile(
    r"[?&][^=&]*(?:key|code|sig|token|secret|auth|pass)[^=&]*=([^&#]+)|([/=](?=[^/?&#=]*\d)[^/?&#=]{16,})",
    re.IGNORECASE,
)
ORIGIN = re.compile(r"\w+://[^/?#]*")

SECRET_HEADER = re.compile(r"auth|key|token|secret|pass|pwd|sig|cookie|session|cred|jwt|bearer|\bpin\b", re.IGNORECASE)
# A name that ends so says which version or whose data is wanted, so its value is in the data too.
PLAIN_HEADER = re.compile(
    r"(^|[-_])(version|accept|content-type|user-agent|prefer|locale|language|region|(time)?zone|currency|country|account"
    r"|tenant|org|organi[sz]ation|company|merchant|store|shop|site|project|workspace|channel|email|customer|environment)"
    r"([-_]?(id|code|name|number|domain))?$",
    re.IGNORECASE,
)
PLAIN_VALUE = re.compile(r"[A-Za-z][a-z _-]{0,18}|[A-Z _-]{1,19}|[0-9 .:/-]{1,19}")


def is_secret_header(name: str, value: str) -> bool:
    """By its name. Where that says nothing, by whether the value is more than a word, a number or a date."""
    return bool(SECRET_HEADER.search(name)) or not (PLAIN_HEADER.search(name) or PLAIN_VALUE.fullmatch(value))


def _spellings(character: str) -> str:
    """As it is, or escaped for JSON, a URL or HTML. Errors quote other errors, so an escape may be doubled."""
    point = ord(character)
    escaped = [rf"\\{{1,4}}u{point:04x}", f"%(?:25){{0,2}}{point:02x}", f"&#0*{point};", f"&#x0*{point:x};"]
    if not character.isalnum():
        escaped.append(rf"\\{{1,7}}{re.escape(character)}")
    if point in codepoint2name:
        escaped.append(f"&{codepoint2name[point]};")
    if character == " ":
        escaped.append(r"\+")
    return f"(?:{re.escape(character)}|(?i:{'|'.join(escaped)}))"


@lru_cache(maxsize=1024)
def _pattern(secret: str) -> re.Pattern[str]:
    return re.compile("".join(map(_spellings, secret)))


def map_texts(value: Any, change: Callable[[str], str], *, keys: bool = True) -> Any:
    """JSON data with each of its strings changed."""
    if isinstance(value, dict):
        return {change(key) if keys else key: map_texts(item, change, keys=keys) for key, item in value.items()}
    if isinstance(value, list):
        return [map_texts(item, change, keys=keys) for item in value]
    return change(value) if isinstance(value, str) else value


def without_secrets(value: Any, secrets: Iterable[str]) -> Any:
    longest_first = sorted({each for each in secrets if len(each) >= SHORTEST_SECRET}, key=len, reverse=True)

    def hide(text: str) -> str:
        for secret in longest_first:
            if len(text) >= len(secret):
                text = _pattern(secret).sub(HIDDEN, text)
        return text

    return map_texts(value, hide) if longest_first else value


def keys_in(url: str) -> list[str]:
    """One that is only guessed keeps its slash, so that a store's name is hidden in an address but not as a fact."""
    return [unquote(named or long) for named, long in KEY_IN_URL.findall(ORIGIN.sub("", url, count=1))]


def without_keys(url: str) -> str:
    """For the audit log. A query's values all go, since a key can have any name."""
    origin = found[0] if (found := ORIGIN.match(url)) else ""
    path, mark, query = url.removeprefix(origin).partition("?")
    path = KEY_IN_URL.sub(lambda key: key[0][0] + HIDDEN, path)
    return origin + path + mark + re.sub(r"(^|&)([^=&]*=)?[^&]+", rf"\1\2{HIDDEN}", query)
