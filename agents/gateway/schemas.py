"""A JSON Schema that a tool's server wrote."""

from typing import Any

from django.utils.functional import cached_property
from jsonschema import Draft202012Validator, SchemaError
from jsonschema.protocols import Validator
from jsonschema.validators import validator_for
from referencing import Registry

from approvals.errors import Invalid
from approvals.kinds.schemas import faults_found_by


class BrokenSchema(Exception):
    pass


class ToolSchema:
    def __init__(self, schema: dict[str, Any]) -> None:
        self.schema = schema

    @cached_property
    def validator(self) -> Validator:
        """In the schema's own dialect. With a registry of its own, it never fetches a $ref over the network."""
        try:
            Draft202012Validator.check_schema({"$schema": self.schema.get("$schema", "")})
            dialect = validator_for(self.schema, default=Draft202012Validator)
            dialect.check_schema(self.schema)
        except SchemaError as error:
            raise BrokenSchema(f"The tool's schema is not valid: {error.message[:300]}") from error
        return dialect(self.schema, registry=Registry())

    def check(self, value: Any) -> None:
        Invalid.raise_any(faults_found_by(self.validator, value))


def without_header_marks(schema: Any) -> Any:
    """x-mcp-header asks a client to repeat an argument in a header, which concerns only the hop to the server."""
    if isinstance(schema, list):
        return [without_header_marks(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    marks = [name for name, value in schema.items() if name == "x-mcp-header" and isinstance(value, str)]
    return {name: without_header_marks(value) for name, value in schema.items() if name not in marks}


def without_null(schema: dict[str, Any]) -> dict[str, Any]:
    """Pydantic's schema for an optional field, as a plain one. Some model providers take no union with null."""
    inner: dict[str, Any] = next((each for each in schema.get("anyOf", []) if each.get("type") != "null"), {})
    return dict(inner) | {name: value for name, value in schema.items() if name not in ("anyOf", "default", "title")}
