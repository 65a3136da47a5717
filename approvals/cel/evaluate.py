"""CEL, in which admins write mappings and conditions."""

import re
from collections.abc import Mapping
from contextlib import suppress
from decimal import Decimal
from functools import lru_cache
from typing import Any

import cel

from formats.json_values import faults

LONGEST = 2000
TEXT = r"""(?:"[^"]*"|'[^']*')"""
LITERAL = re.compile(r"""(["'])(.*?)\1""")
TYPE_NAMES = {"bool", "bytes", "double", "int", "list", "map", "null_type", "string", "type", "uint"}


class ExpressionError(Exception):
    pass


def _exact_sum(numbers: list[int | float]) -> int | float:
    if all(isinstance(number, int) for number in numbers):
        return sum(numbers)
    return float(sum(Decimal(repr(number)) for number in numbers))


def context(variables: Mapping[str, Any]) -> cel.Context:
    scope = cel.Context(functions={"sum": _exact_sum})
    for name, value in variables.items():
        with suppress(ValueError):  # Such as a number beyond any double. What reads that variable then fails.
            scope.add_variable(name, value)
    return scope


@lru_cache(maxsize=4096)
def compiled(source: str) -> cel.Program:
    if len(source) > LONGEST:
        raise ExpressionError(f"An expression may have {LONGEST} characters at most.")
    try:
        return cel.compile(source)
    except ValueError as error:
        found = re.search(r"<input>:(\d+):(\d+): (.*?)(?: expecting .*)?$", str(error), re.MULTILINE)
        where = f"at line {found[1]}, column {found[2]}: {found[3]}" if found else str(error)
        raise ExpressionError(f"This is not valid CEL, {where}.") from error


def evaluate(source: str, scope: cel.Context) -> Any:
    program = compiled(source)
    try:
        return program.execute(scope)
    except KeyError as error:
        raise ExpressionError(
            f"There is no field {str(error.args[0])!r}. An optional one needs has(…) first."
        ) from error
    except Exception as error:  # The library raises whichever built-in exception fits.
        raise ExpressionError(str(error)) from error


def holds(source: str, scope: cel.Context) -> bool:
    verdict = evaluate(source, scope)
    if not isinstance(verdict, bool):
        raise ExpressionError("A condition must come out as true or false.")
    return verdict


def may_hold(source: str, known: cel.Context) -> bool:
    """Whether it could hold, whatever the variables that `known` lacks. In CEL, `false && unknown` is false."""
    try:
        return holds(source, known)
    except ExpressionError:
        return True


def reads(source: str, variable: str) -> bool:
    return variable in compiled(source).variables()


def compared_texts(source: str, variable: str) -> list[re.Match[str]]:
    """The literals that a variable is compared with, listed among or looked up by. Group 2 is a literal's text."""
    name = rf"(?<![\w.]){re.escape(variable)}\b"
    places = rf"{name}\s*(?:[=!]=\s*{TEXT}|in\s*\[[^\]]*\])|{TEXT}\s*[=!]=\s*{name}(?!\s*[.(\[])"
    found = [each for place in re.finditer(places, source) for each in LITERAL.finditer(source, *place.span())]
    for table in re.finditer(rf"\{{[^{{}}]*\}}\s*\[\s*{name}\s*\]|{name}\s*in\s*\{{[^{{}}]*\}}", source):
        found += [key for key in LITERAL.finditer(source, *table.span()) if source[key.end() :].lstrip()[:1] == ":"]
    return sorted(found, key=re.Match.start)


def require_names(source: str, known: set[str]) -> None:
    bound = re.findall(r"\.(?:all|exists|exists_one|filter|map)\(\s*(\w+)\s*,", source)
    used = {name for name in compiled(source).variables() if name.isidentifier()}
    if unknown := used - known - set(bound) - TYPE_NAMES:
        raise ExpressionError(f"There is no variable {', '.join(sorted(unknown))}.")


def arguments(mapping: Mapping[str, str], scope: cel.Context) -> dict[str, Any]:
    """An argument that comes out as null is left out, which is how a mapping makes one optional."""
    values = {}
    for name, source in mapping.items():
        try:
            value = evaluate(source, scope)
        except ExpressionError as error:
            raise ExpressionError(f"{name}: {error}") from error
        if not _is_json(value) or any(faults(value)):
            raise ExpressionError(f"{name}: The result is not a JSON value. Wrap a time in string(…).")
        if value is not None:
            values[name] = value
    return values


def _is_json(value: Any) -> bool:
    if isinstance(value, dict):
        return all(isinstance(key, str) and _is_json(item) for key, item in value.items())
    if isinstance(value, list):
        return all(map(_is_json, value))
    return value is None or isinstance(value, str | int | float)


def payload_fields(source: str) -> set[str] | None:
    """The fields that an expression reads, or None if it takes the whole payload."""
    if "payload" not in compiled(source).variables():
        return set()
    uses = re.findall(r"""(?<![\w.])payload\b(?:\s*\.\s*(\w+)|\s*\[\s*['"]([^'"]+)['"]\s*\])?""", source)
    names = {dotted or indexed for dotted, indexed in uses}
    return None if "" in names else names
