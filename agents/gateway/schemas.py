"""Tools' names and schemas as model providers accept them. A provider refuses a whole request over one tool."""

import re
from typing import Any

from django.utils.translation import gettext as _

from tenants.audit.audit_log import digest

LONGEST_NAME = 64
ARGUMENT_NAME = re.compile(r"[A-Za-z0-9_.-]{1,64}")
NOT_AT_THE_TOP = ("anyOf", "oneOf", "allOf", "not", "enum", "const", "$ref")
SCHEMAS_BY_NAME = ("properties", "patternProperties", "$defs", "definitions", "dependentSchemas")
SCHEMAS = ("items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf", "not", "if", "then", "else")


def listed_name(name: str) -> str:
    """MCP allows dots and long names, and providers do not."""
    plain = re.sub(r"[^A-Za-z0-9_-]", "_", name)
    return name if plain == name and len(name) <= LONGEST_NAME else f"{plain[: LONGEST_NAME - 7]}_{digest(name)[:6]}"


def _tidied(schema: Any) -> Any:
    """It means the same. x-mcp-header concerns only the hop to the server, and OpenAI wants `items` for an array."""
    if isinstance(schema, list):
        return [_tidied(each) for each in schema]
    if not isinstance(schema, dict):
        return {} if schema is True else schema
    tidied = {name: value for name, value in schema.items() if name != "x-mcp-header"}
    for name in tidied.keys() & SCHEMAS_BY_NAME:
        if isinstance(tidied[name], dict):
            tidied[name] = {key: _tidied(each) for key, each in tidied[name].items() if each is not False}
    tidied |= {name: _tidied(tidied[name]) for name in tidied.keys() & SCHEMAS if not isinstance(tidied[name], bool)}
    return {"items": {}} | tidied if "array" in _types(schema) else tidied


def _types(schema: dict[str, Any]) -> list[Any]:
    return declared if isinstance(declared := schema.get("type", []), list) else [declared]


def _top(schema: dict[str, Any]) -> dict[str, Any]:
    """Schema generators put a named or recursive model behind a $ref."""
    if found := re.fullmatch(r"#/(\$defs|definitions)/([\w.-]+)", schema.get("$ref", "")):
        named = schema[found[1]][found[2]]
        if isinstance(named, dict) and "properties" not in schema:
            return {name: value for name, value in schema.items() if name != "$ref"} | named
    return schema


def why_not_listed(schema: dict[str, Any]) -> str:
    """Of a valid schema. A condition at the top that names no further argument can be left out of the listing."""
    top = _top(schema)
    if _types(top) and "object" not in _types(top):
        return _("Its arguments are not an object.")
    known = top.get("properties", {})
    for keyword in (name for name in NOT_AT_THE_TOP if name in top):
        branches = top[keyword] if keyword.endswith("Of") else [top[keyword]]
        if keyword == "$ref" or not known or any(_adds_arguments(each, known) for each in branches):
            return _("Model providers refuse %s at the top of a schema.") % keyword
    if odd := [name for name in known if not ARGUMENT_NAME.fullmatch(name)]:
        return _("Model providers refuse the argument name %s.") % str(odd[0])[:80]
    return ""


def _adds_arguments(branch: Any, known: dict[str, Any]) -> bool:
    return isinstance(branch, dict) and ("$ref" in branch or not branch.get("properties", {}).keys() <= known.keys())


def for_providers(schema: dict[str, Any]) -> dict[str, Any]:
    """What is left out here is still checked."""
    top = {name: value for name, value in _top(schema).items() if name not in NOT_AT_THE_TOP}
    return dict(_tidied({"properties": {}} | top | {"type": "object"}))


def without_null(schema: dict[str, Any]) -> dict[str, Any]:
    """Pydantic's schema for an optional field, as a plain one. Some model providers take no union with null."""
    inner: dict[str, Any] = next((each for each in schema.get("anyOf", []) if each.get("type") != "null"), {})
    return dict(inner) | {name: value for name, value in schema.items() if name not in ("anyOf", "default", "title")}
