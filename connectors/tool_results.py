"""Tools and their results as MCP writes them, whatever the type of connection."""

import json
from typing import Any

Definition = dict[str, Any]  # description and inputSchema, and perhaps title, outputSchema and annotations.
Result = dict[str, Any]  # content, and perhaps structuredContent and isError.


def definition(description: str, required: dict[str, Any], *, takes_more: bool = False) -> Definition:
    schema = {"type": "object", "properties": required, "required": [*required], "additionalProperties": takes_more}
    return {"description": description, "inputSchema": schema}


def result_of(value: Any) -> Result:
    content = [{"type": "text", "text": json.dumps(value, ensure_ascii=False)}]
    return {"content": content} | ({"structuredContent": value} if isinstance(value, dict) else {})


def error_result(sentence: str) -> Result:
    return {"content": [{"type": "text", "text": sentence}], "isError": True}


def text_of(result: Result) -> str:
    return "\n".join(block.get("text", f"[{block['type']}]") for block in result["content"])
