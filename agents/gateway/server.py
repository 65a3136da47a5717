"""/mcp: streamable HTTP without sessions, for both the 2026-07-28 revision and the older handshake."""

import asyncio
import json
import logging
import time
from contextlib import AbstractAsyncContextManager, suppress
from decimal import Decimal
from functools import partial
from importlib.metadata import version
from typing import Any, cast
from uuid import UUID

from django.conf import settings
from django.http import HttpResponse
from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import TransportSecuritySettings
from mcp.shared.exceptions import MCPError
from starlette.requests import Request
from starlette.responses import Response

from agents import problems, waiting
from agents.access import keys, rate_limit
from agents.gateway.access import access_of
from agents.gateway.offers import Answer
from agents.gateway.own_tools import AnswerQuestion, GetProposal, ProposalQuery
from agents.gateway.schemas import listed_name
from agents.gateway.tool_call import MOST_FOR_A_TENANT, UNKNOWN_TOOL, ToolCall
from agents.models import Agent
from agents.traces.context import Parent
from approvals.errors import TooMany
from formats.json_values import WrittenNumber, exact_number
from infra.db.errors import DATABASE_DOWN
from infra.db.threads import DatabaseThreads

logger = logging.getLogger(__name__)

Context = ServerRequestContext[Any, Any]

PATHS = ("/mcp", "/mcp/")
AGENT = "mehet.agent"  # In the scope of a request whose key was accepted.
INSTRUCTIONS = (
    "A tool that answers with a proposal has done nothing yet. "
    "Never say that an action happened until get_proposal shows the state executed."
)

_in_thread = DatabaseThreads(2 * MOST_FOR_A_TENANT, "gateway")  # A call holds one while a server lists its tools.
_in_progress: set[asyncio.Task[Answer]] = set()


def _request(context: Context) -> Request:
    return cast(Request, context.request)


def _agent(context: Context) -> Agent:
    return cast(Agent, _request(context).scope[AGENT])


def _server_error(error: Exception, **ids: str) -> MCPError:
    """The SDK would pass the exception's own text on to the agent."""
    if isinstance(error, DATABASE_DOWN):
        return MCPError(types.INTERNAL_ERROR, problems.NO_DATABASE)
    logger.error("The gateway failed", exc_info=error, extra={"ids": ids})
    return MCPError(types.INTERNAL_ERROR, "Mehet failed. Its log says why.")


def _exact(literal: str) -> float | Decimal:
    return float(number) if isinstance(number := exact_number(literal), float) else number


async def _list_tools(context: Context, params: types.PaginatedRequestParams | None) -> types.ListToolsResult:
    if params and params.cursor is not None:
        raise MCPError(types.INVALID_PARAMS, "The list has one page, so there is no cursor.")
    agent = _agent(context)
    try:
        listed = await _in_thread(lambda: access_of(agent).for_listing().definitions(), agent.tenant_id)
    except Exception as error:
        raise _server_error(error) from error
    tools = [
        types.Tool.model_validate({"name": listed_name(name), **definition}) for name, definition in listed.items()
    ]
    return types.ListToolsResult(tools=tools, ttl_ms=0, cache_scope="private")


async def _call_tool(context: Context, params: types.CallToolRequestParams) -> dict[str, Any]:
    meta: dict[str, Any] = dict(params.meta or {})
    header = _request(context).headers.get("traceparent")
    parent = Parent.read(meta.get("traceparent")) or Parent.read(header) or Parent.new_run()
    key = meta.get("idempotency_key") or ""
    if not (isinstance(key, str) and len(key) <= 255 and key.isascii() and key.isprintable()):
        raise MCPError(types.INVALID_PARAMS, "_meta.idempotency_key takes up to 255 printable ASCII characters.")
    arguments = params.arguments or {}
    if arguments:  # An amount is judged as it was written, and no number is rounded.
        read_number = WrittenNumber if params.name.startswith(("propose_", AnswerQuestion.name)) else _exact
        arguments = json.loads(await _request(context).body(), parse_float=read_number)["params"]["arguments"]
    # A client that hangs up cancels this handler, and the call must still be recorded.
    task = asyncio.create_task(_complete(ToolCall(_agent(context), params.name, arguments, parent, key)))
    _in_progress.add(task)
    task.add_done_callback(_in_progress.discard)
    try:
        answer = await asyncio.shield(task)
    except Exception as error:
        raise _server_error(error, trace_id=parent.trace_id) from error
    if answer.code == UNKNOWN_TOOL:
        raise MCPError(types.INVALID_PARAMS, answer.output)
    return answer.result | {"resultType": "complete"}  # The SDK checks it on the way out.


async def _complete(call: ToolCall) -> Answer:
    answer = await _in_thread(call.begin, call.agent.tenant_id) or await call.relay()
    if call.has_lost_its_session:
        refusal = await _in_thread(call.replace_session, call.agent.tenant_id)
        answer = refusal or await call.relay()
    if call.name == GetProposal.name and answer.proposal:
        await _await_outcome(call, answer.proposal.pk)
    try:
        await _in_thread(call.finish, call.agent.tenant_id)
    except Exception:  # The tool has run, so the agent must still get its answer.
        logger.exception("A span was not finished", extra={"ids": {"trace_id": call.recording.context.trace_id}})
    return call.answer


async def _await_outcome(call: ToolCall, proposal_id: UUID) -> None:
    query = ProposalQuery.model_validate(call.arguments)
    if not (seconds := query.wait):
        return
    ends_at = time.monotonic() + seconds
    while True:
        changed = waiting.watch(proposal_id)
        proposal = (await _in_thread(call.ask_again, call.agent.tenant_id)).proposal
        left = ends_at - time.monotonic()
        if proposal is None or proposal.has_outcome or left <= 0 or waiting.is_closing():
            return
        if proposal.has_open_question and query.until != "outcome":
            return
        with suppress(TimeoutError):
            await asyncio.wait_for(changed.wait(), left)


def _authenticate(authorization: str) -> Agent | HttpResponse:
    """Returns the key's agent, or the response that refuses the request."""
    try:
        if agent := keys.authenticate(keys.secret_in(authorization)):
            rate_limit.admit(agent)
            return agent
    except TooMany as error:
        return problems.of_refusal(error)
    except DATABASE_DOWN:
        return problems.no_database()
    return problems.no_key()


def _security() -> TransportSecuritySettings:
    hosts = [form for host in settings.ALLOWED_HOSTS for form in (host, f"{host}:*")]
    on_loopback = [f"http://{host}" for host in hosts] if "localhost" in hosts else []
    return TransportSecuritySettings(allowed_hosts=hosts, allowed_origins=[settings.BASE_URL, *on_loopback])


class Gateway:
    def __init__(self) -> None:
        server: Server[Any] = Server(
            "mehet",
            version=version("mehet"),
            instructions=INSTRUCTIONS,
            on_list_tools=_list_tools,
            get_tool_input_schema=lambda name: None,  # It is asked only for header marks, and there are none.
        )
        server.add_request_handler("tools/call", types.CallToolRequestParams, _call_tool)
        server.middleware.clear()  # The SDK's own tracing. Each call is recorded as a span anyway.
        self.sessions = StreamableHTTPSessionManager(
            server,
            json_response=True,
            stateless=True,
            security_settings=_security(),
            max_request_body_size=settings.DATA_UPLOAD_MAX_MEMORY_SIZE,
        )

    def running(self) -> AbstractAsyncContextManager[None]:
        return self.sessions.run()

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        found = await _in_thread(partial(_authenticate, Request(scope).headers.get("Authorization", "")))
        if isinstance(found, Agent):
            await self.sessions.handle_request({**scope, AGENT: found}, receive, send)
        else:
            await Response(found.content, found.status_code, dict(found.headers))(scope, receive, send)
