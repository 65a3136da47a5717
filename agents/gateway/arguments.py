"""Understands arguments that miss their schema in a way that has only one meaning.

Only a value that the schema refuses is touched, and only if the schema takes its other reading.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from formats.json_schema import Path, Validator, Violation
from formats.json_values import exact_number, faults

ABSENT = object()
NOTHING = ("", "null")  # Not "none", which is often a choice of its own.
# No exponent, since 12E3 is more likely an id. And 1.500 may be a thousand and a half.
LITERAL = re.compile(
    r"(?!-?[1-9][0-9]{0,2}\.[0-9]{3}\Z)-?[0-9]+(\.[0-9]+)?|true|false|True|False|\[.*\]|\{.*\}", re.DOTALL
)
MOST_MENDS = 100
LARGEST_SEARCH = 200_000  # Characters checked in all, since each reading is checked with all the arguments.


def _readings(value: Any, *, is_of_type: bool) -> Iterator[Any]:
    if value is None or (isinstance(value, str) and value.strip() in NOTHING):
        yield from (ABSENT, None)
    elif is_of_type and isinstance(value, int) and not isinstance(value, bool):
        yield str(value)
    elif is_of_type and isinstance(value, str) and LITERAL.fullmatch(text := value.strip()):
        with suppress(ValueError, RecursionError, ArithmeticError):
            parsed = json.loads(text.lower() if text in ("True", "False") else text, parse_float=exact_number)
            if not any(faults(parsed)):
                yield parsed


def _at(value: Any, path: Path) -> Any:
    with suppress(LookupError):
        for step in path:
            value = value[step]
        return value
    return ABSENT


def _with(value: Any, path: Path, new: Any) -> Any:
    step, inner = path[0], _with(value[path[0]], path[1:], new) if path[1:] else new
    if isinstance(value, list):
        return [inner if index == step else item for index, item in enumerate(value)]
    return {
        name: inner if name == step else item for name, item in value.items() if name != step or inner is not ABSENT
    }


def _mended(validator: Validator, arguments: dict[str, Any], violation: Violation) -> dict[str, Any]:
    path = violation.path
    for reading in _readings(_at(arguments, path), is_of_type=violation.is_of_type):
        if reading is not ABSENT or isinstance(path[-1], str):  # A list keeps its length.
            mended: dict[str, Any] = _with(arguments, path, reading)
            if all(each.path != path for each in validator.violations(mended)):
                return mended
    return arguments


def understood(validator: Validator, arguments: dict[str, Any]) -> dict[str, Any]:
    """The same object, if nothing was changed."""
    tried: set[Path] = {()}
    for _ in range(min(LARGEST_SEARCH // len(json.dumps(arguments)) + 2, MOST_MENDS)):
        found = [each for each in islice(validator.violations(arguments), MOST_MENDS) if each.path not in tried]
        if not found:
            break
        violation = max((each for each in found if each.path == found[0].path), key=lambda each: each.is_of_type)
        tried.add(violation.path)
        arguments = _mended(validator, arguments, violation)
    return arguments
