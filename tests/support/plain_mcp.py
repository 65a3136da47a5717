"""An MCP server of the 2025 revisions, written by hand so that it can send what no SDK would."""

import json
import uuid
from contextlib import contextmanager

from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from mehet.demo.hosting import hosted
from tests.support.fake_mcp import BY_ID, structured


class PlainMcp:
    """It keeps a chosen store for each session. `add_note` picks one, and every call answers with it."""

    def __init__(self):
        self.tools = [{"name": name, "inputSchema": BY_ID} for name in ("find", "add_note", "delete", "pay")]
        self.page = lambda cursor: {"tools": self.tools}
        self.stores, self.calls, self.script, self.request_ids = {}, [], [], []
        self.pong = {}
        self.if_forgotten = Response(status_code=404)

    def _result(self, method, params, session):
        if method == "tools/list":
            return self.page(params.get("cursor"))
        if method != "tools/call":
            return self.pong
        self.calls.append((params["name"], params["arguments"]))
        if params["name"] == "add_note":
            self.stores[session] = params["arguments"]["id"]
        return self.script.pop(0) if self.script else structured({"store": self.stores[session]})

    async def _respond(self, request):
        session = request.headers.get("Mcp-Session-Id")
        if request.method == "DELETE":
            self.stores.pop(session, None)
        if request.method != "POST":
            return Response(status_code=200 if request.method == "DELETE" else 405)
        message, headers = await request.json(), {}
        if message["method"] == "initialize":
            headers["Mcp-Session-Id"] = session = uuid.uuid4().hex
            self.stores[session] = "default"
            info = {"name": "plain", "version": "1"}
            result = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": info}
        elif session not in self.stores:
            return self.if_forgotten if session else JSONResponse({}, 400)
        elif "id" not in message:
            return Response(status_code=202)
        else:
            self.request_ids.append((session, message["id"]))
            result = self._result(message["method"], message.get("params") or {}, session)
        if isinstance(result, Response):
            return result
        body = json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result})
        return Response(body, headers=headers, media_type="application/json")

    async def __call__(self, scope, receive, send):
        if scope["type"] == "http":
            await (await self._respond(Request(scope, receive)))(scope, receive, send)

    @contextmanager
    def serving(self):
        with hosted(self) as url:
            self.url = f"{url}/mcp"
            yield self
