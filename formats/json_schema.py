"""Checks values against a JSON Schema that a tenant or a tool's server wrote."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

import jsonschema_rs
from django.utils.translation import gettext as _
from jsonschema_rs import ValidationErrorKind as Kind

Path = tuple[str | int, ...]
LARGEST_PATTERN = 100_000_000  # Bytes, once compiled. [\p{L} ]{1,255} is well over the library's default.


class BrokenSchema(Exception):
    pass


class Violation(NamedTuple):
    path: Path
    cause: str
    is_of_type: bool = False  # No value of that type would do.


def dotted(path: Path) -> str:
    return ".".join(map(str, path))


def _plain(value: Any) -> Any:
    """The library takes no subclass of float, and no lone surrogate."""
    return json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))


@lru_cache(maxsize=1024)
def _matcher(pattern: str) -> Callable[[str], object] | None:
    """Schemas that were written in Python use a few spellings that ECMA lacks, such as \\Z."""
    with suppress(jsonschema_rs.ValidationError):
        options = jsonschema_rs.FancyRegexOptions(size_limit=LARGEST_PATTERN)
        return jsonschema_rs.validator_for({"pattern": pattern}, pattern_options=options).is_valid
    with suppress(re.error, OverflowError, RecursionError):
        return re.compile(pattern).search
    return None


class _Pattern:
    """The keyword, so that one that cannot be read does not take the whole schema with it."""

    def __init__(self, parent_schema: dict[str, Any], value: Any, schema_path: list[str | int]) -> None:
        self.pattern, self.matches = value, _matcher(value)

    def validate(self, instance: Any) -> None:
        if isinstance(instance, str) and self.matches and not self.matches(instance):
            raise ValueError(f"{json.dumps(instance, ensure_ascii=False)} does not match {self.pattern}")


class _RequiredPattern(_Pattern):
    def __init__(self, parent_schema: dict[str, Any], value: Any, schema_path: list[str | int]) -> None:
        super().__init__(parent_schema, value, schema_path)
        if self.matches is None:
            raise ValueError(_("%s is not a regular expression that Mehet can read.") % value)


def _violations(errors: Iterable[jsonschema_rs.ValidationError]) -> Iterator[Violation]:
    for error in errors:
        path = tuple(error.instance_path)
        match error.kind:
            case Kind.Required(name):
                yield Violation((*path, name), _("This field is required."))
            case Kind.AdditionalProperties(names):
                for name in names:
                    yield Violation((*path, name), _("There is no such field. Check its spelling."))
            case Kind.AnyOf(branches) | Kind.OneOfNotValid(branches):
                found = ([*_violations(branch)] for branch in branches)
                of_its_type = [each for each in found if not any(one.is_of_type and one.path == path for one in each)]
                if len(of_its_type) == 1:  # As with an optional object, which is that or null.
                    yield from of_its_type[0]
                else:
                    yield Violation(path, error.message[-300:] + ".", is_of_type=not of_its_type)
            case kind:
                yield Violation(path, error.message[-300:] + ".", is_of_type=isinstance(kind, Kind.Type))


class Validator:
    """Uses the schema's own dialect, or else 2020-12. It never fetches a $ref.

    With `is_last_check`, nobody checks the value afterwards, so formats count and every pattern has to be readable.
    """

    def __init__(self, schema: dict[str, Any], *, is_last_check: bool = False) -> None:
        if not re.search(r"json-schema\.org/draft", str(schema.get("$schema"))):
            schema = {name: value for name, value in schema.items() if name != "$schema"}
        keywords: dict[str, Any] = {"pattern": _RequiredPattern if is_last_check else _Pattern}
        try:
            self.compiled = jsonschema_rs.validator_for(
                _plain(schema), validate_formats=is_last_check, offline=True, keywords=keywords
            )
        except jsonschema_rs.ValidationError as error:
            if isinstance(error.kind, Kind.Referencing):
                raise BrokenSchema(_("It has a $ref that cannot be followed: %s") % error.message[:300]) from error
            raise BrokenSchema(f"{dotted(tuple(error.instance_path))}: {error.message[:300]}".lstrip(": ")) from error
        except ValueError as error:
            raise BrokenSchema(str(error)[:300]) from error

    def violations(self, value: Any) -> Iterator[Violation]:
        return _violations(self.compiled.iter_errors(_plain(value)))
