"""A tool of an MCP server, over streamable HTTP."""

import json
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import httpx2
from django.utils.translation import gettext, gettext_lazy

from connectors.base import Call, Connector
from connectors.failures import first_cause, safe_to_store
from connectors.mcp.sessions import Target, in_cached_session, session
from connectors.network.client import TrackedTransport
from connectors.oauth import OAuthSettings
from connectors.outcomes import (
    Ambiguous,
    Blocked,
    CallError,
    Done,
    Outcome,
    Refused,
    Reply,
    error_from_status,
    never_sent,
)
from connectors.settings import Token
from connectors.tool_results import Definition
from formats.json_values import json_or_none
from formats.messages import Message
from formats.yaml_types import Texts

if TYPE_CHECKING:
    from mcp import Client
    from mcp.types import CallToolResult

MOST_PAGES = 50
UNKNOWN_TOOL_OR_BAD_ARGUMENTS = (-32601, -32602)
REFUSED_BY_THE_TRANSPORT = (-32020, -32022)  # Headers that do not match, and a revision that is not supported.
DEFINING = {"title", "description", "input_schema", "output_schema", "annotations"}
RELAYED = {"content", "structured_content", "is_error"}


def _is_tool_call(request: httpx2.Request) -> bool:
    return request.method == "POST" and json.loads(request.content).get("method") == "tools/call"


async def _call_tool(client: "Client", call: Call) -> "CallToolResult":
    meta: Any = {"traceparent": call.traceparent} if call.traceparent else None
    return await client.call_tool(call.tool, call.arguments, meta=meta)


def _outcome_of(result: "CallToolResult", call: Call) -> Outcome:
    text = "\n".join(block.text for block in result.content if block.type == "text")
    parsed = json_or_none(text) if result.structured_content is None else result.structured_content
    # MCP has no status. These two keep a `done` that asks only for 200 from passing a tool's error.
    reply = Reply(500 if result.is_error else 200, {}, text if parsed is None else parsed)
    if result.is_error:
        # A tool can pay and then throw, so its error is no proof that nothing happened.
        return (Refused if call.errors_are_refusals else Ambiguous)("tool_error", f"The tool said: {text}", reply=reply)
    return Done({"text": text} if parsed is None else parsed, reply=reply)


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


class McpSettings(OAuthSettings):
    token: Token = ""
    read_tools: Texts = []

    def inconsistencies(self) -> dict[str, str]:
        if self.token and self.token_url:
            return {"token": gettext("Give a fixed token or OAuth, and not both.")}
        return super().inconsistencies()


class McpConnector(Connector):
    label = gettext_lazy("MCP server")
    settings = McpSettings
    defines_own_tools = True

    def carries_key(self, call: Call) -> bool:
        return call.key in json.dumps(call.arguments)  # MCP has no key of its own.

    async def send(self, transport: TrackedTransport, call: Call) -> Outcome:
        async def use(client: "Client") -> Outcome:
            if call.definition is not None and (objection := await self._change_of_tool(client, call)):
                return objection
            return _outcome_of(await _call_tool(client, call), call)

        return await _judged(
            transport, self._in_own_session(transport, use), errors_are_refusals=call.errors_are_refusals
        )

    async def _change_of_tool(self, client: "Client", call: Call) -> Outcome | None:
        listed = safe_to_store(await _list_tools(client), self.secrets())  # As the accepted definition was stored.
        if not isinstance(listed, Done):
            return listed
        if call.tool not in listed.result:
            return Blocked(
                "tool_changed",
                Message("{name} no longer offers {tool}", name=self.connection.name, tool=call.tool),
            )
        if listed.result[call.tool] != call.definition:
            return Blocked(
                "tool_changed",
                Message("{tool} has changed, and an admin has yet to accept that", tool=call.tool),
            )
        return None

    async def forward(self, transport: TrackedTransport, call: Call) -> Outcome:
        async def use(client: "Client") -> Outcome:
            return _relayed(await _call_tool(client, call))

        exchange = (
            in_cached_session(transport, self._target, use)
            if self.is_read(call.tool)
            else self._in_own_session(transport, use)
        )
        return await _judged(transport, exchange, errors_are_refusals=self.is_read(call.tool))

    async def list_tools(self, transport: TrackedTransport) -> Outcome:
        return await _judged(transport, in_cached_session(transport, self._target, _list_tools))

    async def probe(self, transport: TrackedTransport) -> Outcome:
        outcome = await _judged(transport, self._in_own_session(transport, _list_tools))
        if isinstance(outcome, Done):
            transport.outcome = outcome = Done(
                Message("Its tools are: {tools}.", tools=", ".join(outcome.result) or "none")
            )
        return outcome

    @property
    def _target(self) -> Target:
        return Target(self.connection.pk, self.connection.url, self.connection.credentials.get("token", ""))

    async def _in_own_session(
        self, transport: TrackedTransport, use: Callable[["Client"], Awaitable[Outcome]]
    ) -> Outcome:
        async with session(transport, self._target) as client:
            outcome = await use(client)
            transport.outcome = transport.outcome or outcome
            return outcome


async def _judged(
    transport: TrackedTransport, exchange: Awaitable[Outcome], *, errors_are_refusals: bool = False
) -> Outcome:
    from mcp.shared.exceptions import MCPError

    transport.acts = _is_tool_call
    try:
        return await exchange
    except Exception as error:
        if not isinstance(cause := first_cause(error), MCPError):
            raise
        if isinstance(cause.__cause__, httpx2.RequestError):  # A cached session wraps what went wrong on the network.
            raise cause.__cause__ from None
        return _outcome_of_error(cause.code, cause.message, transport, errors_are_refusals=errors_are_refusals)


def _outcome_of_error(code: int, said: str, transport: TrackedTransport, *, errors_are_refusals: bool) -> Outcome:
    # Servers send an error that was raised inside a tool under these statuses too, and the tool may have acted first.
    may_be_the_tools = transport.sent and transport.status in (400, 404, 422) and transport.is_json
    if may_be_the_tools and not errors_are_refusals and code not in REFUSED_BY_THE_TRANSPORT:
        call_error: CallError = Ambiguous("tool_error", Message("The server said: {said}", said=said))
    elif transport.status is not None and transport.status >= 300:
        # The status is the transport's, so a 404 says nothing of the record that was asked for.
        call_error = replace(
            error_from_status(transport.status, said=said, retry_after=transport.retry_after), status=None
        )
    elif errors_are_refusals and code in UNKNOWN_TOOL_OR_BAD_ARGUMENTS:
        call_error = Refused("tool_error", Message("The server said: {said}", said=said))
    else:
        call_error = Ambiguous("unclear_answer", Message("The MCP exchange failed: {said}", said=said))
    return call_error if transport.sent else never_sent(call_error, "handshake_failed")
