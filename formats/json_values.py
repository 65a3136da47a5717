"""What JSON from outside must be like before it is stored, on either database."""

import json
import math
import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

DEEPEST = 20
DEEPEST_REPLY = 100  # Rich text nests deeply. Pydantic, under the MCP SDK, gives up at about twice this.
UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def clean_text(text: str) -> str:
    return UNSTORABLE.sub("\ufffd", text)


class WrittenNumber(float):
    """A JSON number that remembers its trailing zeros, by which 12.990 is seen to be ambiguous as an amount."""

    def __init__(self, literal: str) -> None:
        self.literal = literal


def exact_number(literal: str) -> float | Decimal:
    """Reads a JSON number. One that a float would round stays a Decimal, which `faults` then refuses by name."""
    number = WrittenNumber(literal)
    return number if Decimal(repr(number)) == Decimal(literal) else Decimal(literal)


def faults(value: Any, path: tuple[str | int, ...] = ()) -> Iterator[tuple[str, str]]:
    """Yields the dotted path and the cause of everything in `value` that cannot be stored as it is."""

    def here(cause: str) -> tuple[str, str]:
        return clean_text(".".join(map(str, path)))[:200], cause

    if len(path) > DEEPEST:
        yield here(f"Nested more than {DEEPEST} levels deep.")
    elif isinstance(value, str) and (found := UNSTORABLE.search(value)):
        yield here("Holds a NUL character." if found[0] == "\0" else "Holds a lone surrogate, which is not text.")
    elif isinstance(value, float) and not math.isfinite(value):
        yield here("Must be a finite number.")
    elif isinstance(value, Decimal):
        yield here("Has more digits than a JSON number carries exactly. Send it as a string.")
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from faults(key, (*path, key))
            yield from faults(item, (*path, key))
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from faults(item, (*path, index))


def is_blank(value: Any) -> bool:
    return isinstance(value, str) and not value.strip()


def is_too_deep(value: Any) -> bool:
    level = [value]
    for _depth in range(DEEPEST_REPLY + 1):
        containers = [
            each.values() if isinstance(each, dict) else each for each in level if isinstance(each, dict | list)
        ]
        if not (level := [item for each in containers for item in each]):
            return False
    return True


def made_storable(value: Any, depth: int = 0) -> Any:
    """For a target's reply, which comes too late to be refused. What does not fit becomes text."""
    if depth >= DEEPEST_REPLY and isinstance(value, dict | list) and value:
        return json.dumps(value)
    if isinstance(value, float) and not math.isfinite(value):
        return json.dumps(value)
    if isinstance(value, dict):
        return {clean_text(key): made_storable(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list):
        return [made_storable(item, depth + 1) for item in value]
    return clean_text(value) if isinstance(value, str) else value


def json_or_none(document: str | bytes) -> Any:
    try:
        value = json.loads(document)
    except (ValueError, RecursionError):
        return None
    return None if is_too_deep(value) else value
