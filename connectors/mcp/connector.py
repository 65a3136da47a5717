"""A tool of an MCP server, over streamable HTTP."""

import json
from collections.abc import Awaitable, Callable
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any
from uuid import uuid4

import httpx2
from django.utils.translation import gettext, gettext_lazy
from pydantic import ValidationError

from connectors.base import Call, Connector, Session
from connectors.failures import first_cause, safe_to_store
from connectors.mcp.listing import list_tools
from connectors.mcp.sessions import MAY_MEAN_LOST, Target, in_cached_session, left_open, session, stateful
from connectors.network.client import TrackedTransport
from connectors.network.exchange import exchange as plain_exchange
from connectors.oauth import OAuthSettings
from connectors.outcomes import (
    Ambiguous,
    Blocked,
    CallError,
    Done,
    Indeterminate,
    NotTaken,
    Outcome,
    Refused,
    Reply,
    error_from_status,
    never_sent,
)
from connectors.settings import Token
from connectors.tool_results import SESSION_LOST, UNREADABLE, result_of
from formats.json_values import json_or_none
from formats.messages import Message
from formats.yaml_types import Texts

if TYPE_CHECKING:
    from mcp import Client, ClientSession
    from mcp.types import CallToolResult

UNKNOWN_TOOL_OR_BAD_ARGUMENTS = (-32601, -32602)
REFUSED_BY_THE_TRANSPORT = (-32020, -32022)  # Headers that do not match, and a revision that is not supported.
UNPARSABLE, METHOD_NOT_FOUND = -32700, -32601
RELAYED = {"content", "structured_content", "is_error"}


def _is_tool_call(request: httpx2.Request) -> bool:
    return request.method == "POST" and json.loads(request.content).get("method") == "tools/call"


async def _call_tool(client: "Client | ClientSession", call: Call) -> "CallToolResult":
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
    relayed = result.model_dump(mode="json", by_alias=True, exclude_none=True, include=RELAYED)
    if relayed.get("structuredContent") != result.structured_content:  # It holds NaN, which would become null.
        del relayed["structuredContent"]
        relayed["content"] += result_of(result.structured_content)["content"]
    return Done(relayed)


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
        listed = safe_to_store(await list_tools(client), self.secrets())  # As the accepted definition was stored.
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

    async def forward(self, transport: TrackedTransport, call: Call, session: Session | None) -> Outcome:
        async def use(client: "Client") -> Outcome:
            return _relayed(await _call_tool(client, call))

        async def use_if_stateless(client: "Client") -> Outcome:
            # The handshake that has just ended may have shown that the server keeps sessions now.
            return await (self._in_own_session(transport, use) if self.keeps_sessions else use(client))

        is_read = self.is_read(call.tool)
        if session:
            exchange = self._in_session(transport, call, session)
        elif is_read and not self.keeps_sessions:
            exchange = in_cached_session(transport, self._target, use_if_stateless)
        else:
            exchange = self._in_own_session(transport, use)
        return await _judged(transport, exchange, errors_are_refusals=is_read, is_relayed=True)

    async def _in_session(self, transport: TrackedTransport, call: Call, session: Session) -> Outcome:
        from mcp.shared.exceptions import MCPError

        from connectors.mcp.resuming import resumed

        lost = NotTaken(SESSION_LOST, "The server no longer has the run's session.")
        # A tool's own error can look like a lost session, so a write that has left is never judged to be one.
        if not (is_read := self.is_read(call.tool)) and await self._is_forgotten(transport, session):
            return lost
        async with resumed(transport, self._target, session) as client:
            try:
                transport.outcome = outcome = _relayed(await _call_tool(client, call))
                return outcome
            except MCPError:
                if not (is_read and transport.status in MAY_MEAN_LOST and await self._is_forgotten(transport, session)):
                    raise
        return lost

    async def _is_forgotten(self, transport: TrackedTransport, session: Session) -> bool:
        own = TrackedTransport(reuse=True, timeout=transport.timeout)
        own.authorizer, own.tokens = transport.authorizer, transport.tokens
        headers = self._target.headers_in(session) | {"Accept": "application/json, text/event-stream"}
        ping = {"jsonrpc": "2.0", "id": f"m-{uuid4().hex}", "method": "ping"}
        reply = (await plain_exchange(own, "POST", self.connection.url, headers, json=ping)).reply
        # 404 is the standard's answer, and the SDKs' own examples answer 400. A server without ping knows the session.
        return own.status in MAY_MEAN_LOST and str(METHOD_NOT_FOUND) not in str(reply and reply.body)

    @property
    def keeps_sessions(self) -> bool:
        return self._target in stateful

    async def begin_session(self, transport: TrackedTransport) -> Outcome:
        async def begin() -> Outcome:
            opened = await left_open(transport, self._target)
            return Done(opened and asdict(opened))

        return await _judged(transport, begin())

    async def end_session(self, transport: TrackedTransport, session: Session) -> Outcome:
        return await plain_exchange(transport, "DELETE", self.connection.url, self._target.headers_in(session))

    async def list_tools(self, transport: TrackedTransport) -> Outcome:
        return await _judged(transport, in_cached_session(transport, self._target, list_tools))

    async def probe(self, transport: TrackedTransport) -> Outcome:
        outcome = await _judged(transport, self._in_own_session(transport, list_tools))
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
    transport: TrackedTransport,
    exchange: Awaitable[Outcome],
    *,
    errors_are_refusals: bool = False,
    is_relayed: bool = False,
) -> Outcome:
    from mcp.shared.exceptions import MCPError

    transport.acts = _is_tool_call
    try:
        return await exchange
    except Exception as error:
        if is_relayed and transport.sent and isinstance(first_cause(error), ValidationError):
            return Indeterminate(UNREADABLE, "The reply is not a tool's result as MCP defines it.")
        if not isinstance(cause := first_cause(error), MCPError):
            raise
        if isinstance(cause.__cause__, httpx2.RequestError):  # A cached session wraps what went wrong on the network.
            raise cause.__cause__ from None
        if is_relayed and transport.sent and transport.status == 200 and cause.code == UNPARSABLE:
            return Indeterminate(UNREADABLE, "The reply is not JSON in UTF-8, or is nested too deeply.")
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
