"""A tool of an MCP server, over streamable HTTP."""

import json
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any

import httpx2
from django.utils.translation import gettext_lazy

from tenants.connections.base import Call, Connector
from tenants.connections.failures import first_cause
from tenants.connections.mcp.sessions import DIRECT_REVISION, Kept, Target, in_kept_session, session
from tenants.connections.outcomes import Ambiguous, Blocked, Done, Outcome, Refused, never_sent, trouble_of_status
from tenants.connections.tools import Definition
from tenants.connections.wire import Wire
from tenants.storable import json_or_none

if TYPE_CHECKING:
    from mcp import Client
    from mcp.types import CallToolResult

MOST_PAGES = 50
UNKNOWN_TOOL_OR_BAD_ARGUMENTS = (-32601, -32602)
DEFINING = {"title", "description", "input_schema", "output_schema", "annotations"}
RELAYED = {"content", "structured_content", "is_error"}


def _is_tool_call(request: httpx2.Request) -> bool:
    return request.method == "POST" and json.loads(request.content).get("method") == "tools/call"


async def _call_tool(client: "Client", call: Call) -> "CallToolResult":
    meta: Any = {"traceparent": call.traceparent} if call.traceparent else None
    return await client.call_tool(call.tool, call.arguments, meta=meta)


def _outcome_of(result: "CallToolResult", call: Call) -> Outcome:
    text = "\n".join(block.text for block in result.content if block.type == "text")
    if result.is_error:
        # A tool can pay and then throw, so its error is no proof that nothing happened.
        return (Refused if call.errors_are_refusals else Ambiguous)("tool_error", f"The tool said: {text}")
    if result.structured_content is not None:
        return Done(result.structured_content)
    parsed = json_or_none(text)
    return Done({"text": text} if parsed is None else parsed)


def _relayed(result: "CallToolResult") -> Outcome:
    return Done(result.model_dump(mode="json", by_alias=True, exclude_none=True, include=RELAYED))


async def _list_tools(client: "Client") -> Outcome:
    tools: dict[str, Definition] = {}
    cursor = None
    for _ in range(MOST_PAGES):
        page = await client.list_tools(cursor=cursor)
        for tool in page.tools:
            tools[tool.name] = tool.model_dump(mode="json", by_alias=True, exclude_none=True, include=DEFINING)
        if (cursor := page.next_cursor) is None:
            return Done(tools)
    return Blocked("too_many_tools", f"Its list of tools has more than {MOST_PAGES} pages.")


class McpConnector(Connector):
    label = gettext_lazy("MCP server")
    credential_names = ("token",)
    settings = ("read_tools",)
    defines_own_tools = True

    def carries_key(self, call: Call) -> bool:
        return call.key in json.dumps(call.arguments)  # MCP has no key of its own.

    async def send(self, wire: Wire, call: Call) -> Outcome:
        async def use(client: "Client") -> Outcome:
            return _outcome_of(await _call_tool(client, call), call)

        return await _judged(wire, self._in_own_session(wire, use), errors_are_refusals=call.errors_are_refusals)

    async def forward(self, wire: Wire, call: Call, tool: Definition) -> Outcome:
        async def use(client: "Client") -> Outcome:
            return _relayed(await _call_tool(client, call))

        async def read(kept: Kept) -> Outcome:
            if kept.client.protocol_version == DIRECT_REVISION:
                return _relayed(await kept.reader.read(wire, call, tool["inputSchema"]))
            return await use(kept.client)

        exchange = (
            in_kept_session(wire, self._target, read) if self.is_read(call.tool) else self._in_own_session(wire, use)
        )
        return await _judged(wire, exchange, errors_are_refusals=True)

    async def list_tools(self, wire: Wire) -> Outcome:
        return await _judged(wire, in_kept_session(wire, self._target, lambda kept: _list_tools(kept.client)))

    async def probe(self, wire: Wire) -> Outcome:
        outcome = await _judged(wire, self._in_own_session(wire, _list_tools))
        if isinstance(outcome, Done):
            wire.outcome = outcome = Done(f"Its tools are: {', '.join(outcome.result) or 'none'}.")
        return outcome

    @property
    def _target(self) -> Target:
        return Target(self.connection.pk, self.connection.url, self.connection.credentials.get("token", ""))

    async def _in_own_session(self, wire: Wire, use: Callable[["Client"], Awaitable[Outcome]]) -> Outcome:
        async with session(wire, self._target) as client:
            wire.outcome = await use(client)
            return wire.outcome


async def _judged(wire: Wire, exchange: Awaitable[Outcome], *, errors_are_refusals: bool = False) -> Outcome:
    from mcp.shared.exceptions import MCPError

    wire.acts = _is_tool_call
    try:
        return await exchange
    except Exception as error:
        if not isinstance(cause := first_cause(error), MCPError):
            raise
        if isinstance(cause.__cause__, httpx2.RequestError):  # A kept session wraps what went wrong on the network.
            raise cause.__cause__ from None
        return _outcome_of_error(cause.code, cause.message, wire, errors_are_refusals=errors_are_refusals)


def _outcome_of_error(code: int, said: str, wire: Wire, *, errors_are_refusals: bool) -> Outcome:
    if wire.status is not None and wire.status >= 300:
        trouble = trouble_of_status(wire.status, said=said, retry_after=wire.retry_after)
    elif errors_are_refusals and code in UNKNOWN_TOOL_OR_BAD_ARGUMENTS:
        trouble = Refused("tool_error", f"The server said: {said}")
    else:
        trouble = Ambiguous("unclear_answer", f"The MCP exchange failed: {said}")
    return trouble if wire.sent else never_sent(trouble, "handshake_failed")
