"""Lists a server's tools, each on its own merits."""

import json
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from connectors.mcp.transport import callers_transport
from connectors.outcomes import Blocked, Done, Outcome
from connectors.tool_results import FAULT, Definition

if TYPE_CHECKING:
    from mcp import Client

MOST_PAGES = 50
LARGEST_PAGE = 8 * 1024 * 1024  # Many servers send all their tools at once.
DEFINING = {"title", "description", "input_schema", "output_schema", "annotations"}

_received: ContextVar[list[Any]] = ContextVar("tools")


def _for_the_sdk(tool: Any) -> list[dict[str, Any]]:
    """It needs only the arguments that it has to repeat in headers."""
    try:
        marked = {
            name: each
            for name, each in tool["inputSchema"]["properties"].items()
            if isinstance(each, dict) and "x-mcp-header" in json.dumps(each)
        }
        return [{"name": str(tool["name"]), "inputSchema": {"type": "object", "properties": marked}}] if marked else []
    except (AttributeError, KeyError, TypeError):
        return []


async def set_tools_aside(message: Any, call_next: Any) -> Any:
    """Middleware for the SDK, which would refuse a whole page over one odd tool."""
    result = await call_next(message)
    if message.method != "tools/list" or not isinstance(tools := result.get("tools"), list):
        return result
    _received.get([]).extend(tools)
    return result | {"tools": [stub for tool in tools for stub in _for_the_sdk(tool)]}


def _definition(tool: dict[str, Any]) -> Definition:
    from mcp.types import Tool

    wanted = {
        name: tool[name]
        for name in ("name", "title", "description", "inputSchema", "outputSchema", "annotations")
        if name in tool
    }
    try:
        return Tool.model_validate(wanted).model_dump(mode="json", by_alias=True, exclude_none=True, include=DEFINING)
    except ValidationError as error:
        first = error.errors()[0]
        return {"inputSchema": {}, FAULT: f"{'.'.join(map(str, first['loc']))}: {first['msg']}"}


async def list_tools(client: "Client") -> Outcome:
    received: list[Any] = []
    callers_transport.get().largest_reply = LARGEST_PAGE
    _received.set(received)
    cursor, seen = None, set()
    for _ in range(MOST_PAGES):
        cursor = (await client.list_tools(cursor=cursor)).next_cursor
        if not cursor or cursor in seen:  # Some servers end with an empty cursor, or with their last one again.
            named = [tool for tool in received if isinstance(tool, dict) and isinstance(tool.get("name"), str)]
            return Done({tool["name"]: _definition(tool) for tool in named})
        seen.add(cursor)
    return Blocked("too_many_tools", f"Its list of tools has more than {MOST_PAGES} pages.")
