"""Sends one plain HTTP request, and reads its reply as an outcome."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import httpx2

from connectors.network.client import ReplyTooLarge, TrackedTransport, own_headers
from connectors.outcomes import Done, Outcome, Reply, error_from_status
from formats.json_values import json_or_none


def _decoded(body: bytes, charset: str | None) -> str | None:
    """JSON is UTF-8 by its standard, and many servers that send it so still declare Latin-1."""
    for encoding in ("utf-8-sig", charset or "utf-8"):
        with suppress(ValueError, LookupError):
            if "\0" not in (text := body.decode(encoding)):
                return text
    return None


async def exchange(
    transport: TrackedTransport, method: str, url: str, headers: Mapping[str, str], **content: Any
) -> Outcome:
    """It needs no client, since no cookie is kept and no redirect followed."""
    extensions = {"timeout": httpx2.Timeout(transport.timeout).as_dict()}
    request = httpx2.Request(method, url, headers=own_headers(headers), extensions=extensions, **content)
    response = await transport.handle_async_request(request)
    body, is_whole = b"", True
    try:
        body = await response.aread()
    except ReplyTooLarge:
        is_whole = False
    finally:
        await response.aclose()
    exact = _decoded(body, response.charset_encoding)
    text = body.decode("utf-8-sig", errors="replace") if exact is None else exact
    parsed = json_or_none(body if exact is None else exact)
    shown = text if parsed is None else parsed
    reply = Reply(response.status_code, dict(response.headers), shown, is_whole, url, exact)
    if response.is_success:
        return Done(parsed, reply=reply)
    said, retry_after = " ".join(text.split()), response.headers.get("Retry-After", "")
    return replace(error_from_status(response.status_code, said=said, retry_after=retry_after), reply=reply)


def origin_of(url: str) -> tuple[str, str, int | None]:
    parts = httpx2.URL(url)
    return parts.scheme, parts.host, parts.port


def location_in(reply: Reply) -> str:
    """The reply's Location as a whole address. It is empty unless that has the origin of the request."""
    try:
        location = httpx2.URL(reply.url).join(reply.headers["location"])
    except (KeyError, ValueError, httpx2.InvalidURL):
        return ""
    return str(location) if origin_of(str(location)) == origin_of(reply.url) and not location.userinfo else ""
