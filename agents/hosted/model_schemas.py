"""Schemas as a model's server gets them. Mehet still checks every call and answer against the originals.

Servers such as llama.cpp compile all of a request's schemas into one grammar. One keyword that does not compile makes
them refuse the request, or let the model write anything. So such a keyword is put into words.
"""

import re
from dataclasses import replace
from typing import Any

from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.tools import ToolDefinition

MOST_REPEATS = 999  # A grammar has a rule for each repetition, and llama.cpp allows fewer than 2000.
BOUNDS = {
    "minLength": "At least {} characters.",
    "maxLength": "At most {} characters.",
    "minItems": "At least {} items.",
    "maxItems": "At most {} items.",
}
# Anchored at both ends, with no escape, no special group and no count above 99.
PLAIN_PATTERN = re.compile(r"\^(?:(?!\(\?|[{,]\d{3}|[*+?}]\?|\[\^?\])[^\\^$]|(?<=\[)\^)*\$")
# Other keywords hold data, in which a key named `pattern` is no keyword.
HOLD_SCHEMAS = {"items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf"}
HOLD_NAMED_SCHEMAS = {"properties", "$defs", "definitions"}


def _in_words(keyword: str, value: Any) -> str:
    if keyword in BOUNDS and isinstance(value, int | float) and value > MOST_REPEATS:
        return BOUNDS[keyword].format(value)
    if keyword == "pattern" and isinstance(value, str) and not PLAIN_PATTERN.fullmatch(value):
        return f"Must match the regular expression {value}"
    return ""


def portable(schema: Any) -> Any:
    if isinstance(schema, list):
        return [portable(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    kept: dict[str, Any] = {}
    sentences = []
    for keyword, value in schema.items():
        if sentence := _in_words(keyword, value):
            sentences.append(sentence)
        elif keyword in HOLD_NAMED_SCHEMAS and isinstance(value, dict):
            kept[keyword] = {name: portable(each) for name, each in value.items()}
        else:
            kept[keyword] = portable(value) if keyword in HOLD_SCHEMAS else value
    if sentences:
        kept["description"] = " ".join([str(schema.get("description", "")), *sentences]).strip()
    return kept


def with_portable_schemas(parameters: ModelRequestParameters) -> ModelRequestParameters:
    def adapted(tools: list[ToolDefinition]) -> list[ToolDefinition]:
        return [replace(tool, parameters_json_schema=portable(tool.parameters_json_schema)) for tool in tools]

    answer = parameters.output_object
    return replace(
        parameters,
        function_tools=adapted(parameters.function_tools),
        output_tools=adapted(parameters.output_tools),
        output_object=answer and replace(answer, json_schema=portable(answer.json_schema)),
    )
