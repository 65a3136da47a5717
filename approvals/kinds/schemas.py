"""A JSON Schema that a tenant supplied: what it accepts, a sample of that, and the inputs to edit it with."""

import json
from collections.abc import Collection, Iterator
from functools import lru_cache
from itertools import islice
from typing import Any

from django.utils.translation import gettext as _

from approvals.errors import MOST_ERRORS, Invalid, cause_of
from approvals.kinds.base import Payload, Term, label_of
from formats.json_schema import BrokenSchema, Validator, dotted
from formats.json_values import is_blank

DIALECT = {"$schema": "https://json-schema.org/draft/2020-12/schema"}  # Whatever the tenant's schema says.
LONG_TEXT = 80
SAMPLE_OF_FORMAT = {"date": "2031-02-01", "date-time": "2031-02-01T09:00:00Z", "email": "someone@example.com"}
SAMPLE_OF_TYPE = {"string": "1", "integer": 1, "number": 1.5, "boolean": True}  # "1" can also be read as a number.


def require_valid(schema: dict[str, Any]) -> None:
    """Raises BrokenSchema."""
    _validator(json.dumps(schema))


def faults_against(schema: dict[str, Any], value: Any) -> Iterator[tuple[str, str]]:
    try:
        for each in _validator(json.dumps(schema)).violations(value):
            yield dotted(each.path), each.cause
    except BrokenSchema as error:
        yield "", _("This is not a valid JSON Schema: %s") % error


@lru_cache(maxsize=512)
def _validator(schema: str) -> Validator:
    return Validator(json.loads(schema) | DIALECT, is_last_check=True)


def _dict(schema: Any) -> dict[str, Any]:
    return schema if isinstance(schema, dict) else {}  # true and false are schemas too.


def _types(schema: dict[str, Any]) -> list[str]:
    declared = schema.get("type", "object" if "properties" in schema else "string")
    return [declared] if isinstance(declared, str) else list(declared)


def _sample(schema: dict[str, Any]) -> Any:
    for given in (schema.get("examples"), schema.get("enum"), [schema[k] for k in ("const", "default") if k in schema]):
        if given:
            return given[0]
    match next((name for name in _types(schema) if name != "null"), "string"):
        case "object":
            return {name: _sample(_dict(inner)) for name, inner in schema.get("properties", {}).items()}
        case "array":
            return [_sample(_dict(schema.get("items")))]
        case name:
            return SAMPLE_OF_FORMAT.get(schema.get("format", ""), SAMPLE_OF_TYPE[name])


def _term(name: str, schema: dict[str, Any], value: Any) -> Term:
    label, types = schema.get("title") or label_of(name), set(_types(schema)) - {"null"}
    choices = schema.get("enum", [])
    if types == {"array"} and _types(_dict(schema.get("items"))) == ["string"]:
        is_plain = isinstance(value, list | None) and all(isinstance(i, str) and "\n" not in i for i in value or [])
        return (
            Term((name,), _("%s, one per line") % label, value, "list")
            if is_plain
            else Term((name,), label, value, "json")
        )
    if types != {"string"} or not isinstance(value, str | None) or not all(isinstance(c, str) for c in choices):
        return Term((name,), label, value, "json", ("true", "false") if types == {"boolean"} else ())
    if schema.get("format") == "date":
        return Term((name,), label, value, "date")
    is_long = len(value or "") > LONG_TEXT or "\n" in (value or "")
    return Term((name,), label, value, "long" if is_long else "text", tuple(choices))


def _required_anywhere(schema: Any) -> Iterator[str]:
    for inner in [*_dict(_dict(schema).get("properties")).values(), _dict(schema).get("items")]:
        if inner:
            yield from _dict(inner).get("required", [])
            yield from _required_anywhere(inner)


class Schema:
    def __init__(self, schema: dict[str, Any], *, inherited: Collection[str] = ()) -> None:
        self.schema, self.inherited = schema, inherited
        self.properties = {name: _dict(inner) for name, inner in schema.get("properties", {}).items()}
        self.required_anywhere = list(dict.fromkeys(_required_anywhere(schema)))  # Of the objects inside the payload.
        # A misspelt field must not be dropped in silence, so others are let in only where the schema says so.
        self.is_closed = not (schema.get("additionalProperties", False) is not False or "patternProperties" in schema)

    def published(self) -> dict[str, Any]:
        closed = {"additionalProperties": False} if self.is_closed else {}
        return {"properties": {}} | self.schema | {"type": "object"} | closed

    def without_nulls(self, payload: Payload, *, never_blank: Collection[str] = ()) -> Payload:
        """An optional field that is null is absent. So is a blank one, if it is among `never_blank`."""
        optional = self.properties.keys() - set(self.schema.get("required", []))
        absent = {name for name, value in payload.items() if value is None or (name in never_blank and is_blank(value))}
        return {name: value for name, value in payload.items() if name not in absent & optional}

    def takes_text(self, name: str) -> bool:
        return "string" in _types(self.properties.get(name, {}))

    def check(self, payload: Payload) -> None:
        schema, problems = self.schema, []
        if self.is_closed:
            schema = {key: value for key, value in schema.items() if key != "additionalProperties"}
            unknown = [name for name in payload if name not in self.properties and name not in self.inherited]
            problems = [(name, cause_of("extra_forbidden", "")) for name in unknown]
        if problems := problems + list(islice(faults_against(schema, payload), MOST_ERRORS)):
            raise Invalid(problems)

    def sample(self) -> Payload:
        return {name: _sample(inner) for name, inner in self.properties.items()}

    def terms(self, payload: Payload) -> list[Term]:
        editable = {name: inner for name, inner in self.properties.items() if not inner.get("readOnly")}
        return [_term(name, inner, payload.get(name)) for name, inner in editable.items()]
