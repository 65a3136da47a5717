"""Tools and their results as MCP writes them, whatever the type of connection."""

import json
from contextlib import suppress
from typing import Any

Definition = dict[str, Any]  # description and inputSchema, and perhaps title, outputSchema and annotations.
Result = dict[str, Any]  # content, and perhaps structuredContent and isError.


# The codes of a tool that has answered, with something that cannot be passed on. Asking again would not help.
TOO_LARGE, TOO_DEEP, UNREADABLE = "reply_too_large", "reply_too_deep", "unreadable_reply"
SESSION_LOST = "session_lost"
FAULT = "fault"  # In a definition that could not be read: why not.


def definition(description: str, required: dict[str, Any], *, takes_more: bool = False) -> Definition:
    schema = {"type": "object", "properties": required, "required": [*required], "additionalProperties": takes_more}
    return {"description": description, "inputSchema": schema}


def result_of(value: Any, written: str = "") -> Result:
    """`written` is the text that the value was read from, in which a number still has all its digits."""
    result: Result = {"content": [{"type": "text", "text": written or json.dumps(value, ensure_ascii=False)}]}
    with suppress(ValueError):  # NaN is not JSON, so it can only be passed on in the text.
        if isinstance(value, dict) and json.dumps(value, allow_nan=False):
            result["structuredContent"] = value
    return result


def error_result(sentence: str) -> Result:
    return {"content": [{"type": "text", "text": sentence}], "isError": True}


def _text_in(block: dict[str, Any]) -> str:
    inner = block.get("resource", block)
    return str(inner["text"]) if "text" in inner else f"[{' '.join(filter(None, [block['type'], inner.get('uri')]))}]"


def text_of(result: Result) -> str:
    return "\n".join(map(_text_in, result["content"]))
