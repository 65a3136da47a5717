"""Checks values against a JSON Schema that a tenant or a tool's server wrote."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

import jsonschema_rs
from django.utils.translation import gettext as _

Path = tuple[str | int, ...]


class BrokenSchema(Exception):
    pass


class Violation(NamedTuple):
    path: Path
    cause: str


def dotted(path: Path) -> str:
    return ".".join(map(str, path))


def _plain(value: Any) -> Any:
    """The library takes no subclass of float, and no lone surrogate."""
    return json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))


class Validator:
    """Uses the schema's own dialect, or else 2020-12. It never fetches a $ref."""

    def __init__(self, schema: dict[str, Any], *, checks_formats: bool = False) -> None:
        try:
            self.compiled = jsonschema_rs.validator_for(_plain(schema), validate_formats=checks_formats, offline=True)
        except jsonschema_rs.ValidationError as error:
            if isinstance(error.kind, jsonschema_rs.ValidationErrorKind.Referencing):
                raise BrokenSchema(_("It has a $ref that cannot be followed: %s") % error.message[:300]) from error
            raise BrokenSchema(f"{dotted(tuple(error.instance_path))}: {error.message[:300]}".lstrip(": ")) from error
        except ValueError as error:
            raise BrokenSchema(str(error)[:300]) from error

    def accepts(self, value: Any) -> bool:
        return self.compiled.is_valid(_plain(value))

    def violations(self, value: Any) -> Iterator[Violation]:
        for error in self.compiled.iter_errors(_plain(value)):
            path = tuple(error.instance_path)
            match error.kind:
                case jsonschema_rs.ValidationErrorKind.Required(name):
                    yield Violation((*path, name), _("This field is required."))
                case jsonschema_rs.ValidationErrorKind.AdditionalProperties(names):
                    for name in names:
                        yield Violation((*path, name), _("There is no such field. Check its spelling."))
                case _:
                    yield Violation(path, error.message[-300:] + ".")
