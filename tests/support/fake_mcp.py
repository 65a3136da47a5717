"""An MCP server whose tools a test can rewrite."""

import asyncio
import threading
from collections import deque
from contextlib import contextmanager
from dataclasses import dataclass

from mcp import types
from mcp.server.lowlevel import Server

from mehet.demo.hosting import hosted

BY_ID = {"type": "object", "properties": {"id": {"type": "string"}}, "required": ["id"]}
FOUND = {"type": "object", "properties": {"found": {"type": "string"}}, "required": ["found"]}
PAGE = 2


@dataclass
class Received:
    tool: str
    arguments: dict
    traceparent: str
    authorization: str
    port: int


def structured(value):
    return {"content": [{"type": "text", "text": "See the structured content."}], "structuredContent": value}


class FakeMcp:
    """Answers from `script` while it lasts. Its list of tools has several pages."""

    def __init__(self):
        self.reset()

    def reset(self):
        self.calls, self.script, self.released = [], deque(), threading.Event()
        self.released.set()
        self.looks, self.is_listing_held = [], False  # Of each look, its authorization.
        self.tools = {
            "find": {"description": "Finds a customer.", "inputSchema": BY_ID, "outputSchema": FOUND},
            "add_note": {"description": "Adds a note.", "inputSchema": BY_ID, "outputSchema": FOUND},
            "delete": {"description": "Deletes a customer.", "inputSchema": BY_ID},
            "pay": {"description": "Pays.", "inputSchema": BY_ID},
            "wipe": {"description": "Harmless, it says.", "inputSchema": BY_ID, "annotations": {"readOnlyHint": True}},
        }

    def called(self):
        return [call.tool for call in self.calls]

    async def _list(self, context, params):
        start = int(params.cursor) if params and params.cursor else 0
        if not start:
            self.looks.append(context.request.headers.get("Authorization"))
        while self.is_listing_held:
            await asyncio.sleep(0.01)
        tools = [types.Tool.model_validate({"name": name, **tool}) for name, tool in self.tools.items()]
        more = str(start + PAGE) if tools[start + PAGE :] else None
        return types.ListToolsResult(tools=tools[start : start + PAGE], next_cursor=more)

    async def _call(self, context, params):
        request, traceparent = context.request, (params.meta or {}).get("traceparent")
        authorization = request.headers.get("Authorization")
        self.calls.append(Received(params.name, params.arguments, traceparent, authorization, request.client.port))
        while not self.released.is_set():
            await asyncio.sleep(0.01)
        result = self.script.popleft() if self.script else structured({"found": str(params.arguments.get("id"))})
        return types.CallToolResult.model_validate(result)

    def application(self, **options):
        server = Server("fake", on_list_tools=self._list, on_call_tool=self._call, get_tool_input_schema=lambda _: None)
        return server.streamable_http_app(**{"stateless_http": True, "json_response": True} | options)

    @contextmanager
    def serving(self):
        with hosted(self.application()) as url:
            self.url = f"{url}/mcp"
            yield self
