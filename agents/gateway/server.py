"""/mcp: streamable HTTP without sessions, for both the 2026-07-28 revision and the older handshake."""

import asyncio
import logging
import time
from contextlib import AbstractAsyncContextManager, suppress
from importlib.metadata import version
from typing import Any
from uuid import UUID

from django.conf import settings
from django.http import HttpResponse
from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import TransportSecuritySettings
from mcp.shared.exceptions import MCPError
from starlette.datastructures import Headers
from starlette.responses import Response

from agents import keys, throttle, waiting
from agents.api import problems
from agents.gateway.access import access_of
from agents.gateway.guard import MOST_FOR_A_TENANT, UNKNOWN_TOOL, Step
from agents.gateway.offers import Answer, GetProposal, ProposalQuery
from agents.models import Agent
from agents.threads import Threads
from agents.traces.context import Parent
from approvals.refusals import TooMany
from tenants.outages import DATABASE_LOST

logger = logging.getLogger(__name__)

Context = ServerRequestContext[Any, Any]

PATHS = ("/mcp", "/mcp/")
AGENT, ANSWERED = "mehet.agent", "mehet.answered"  # In the scope of a request.
INSTRUCTIONS = (
    "A tool that answers with a proposal has done nothing yet. "
    "Never say that an action happened until get_proposal shows the state executed."
)

_in_thread = Threads(2 * MOST_FOR_A_TENANT, "gateway")  # A call holds one while a server lists its tools.
_in_progress: set[asyncio.Task[Answer]] = set()


def _agent_of(context: Context) -> Agent:
    agent: Agent = context.request.scope[AGENT]  # type: ignore[union-attr]
    return agent


def _server_error(error: Exception, **ids: str) -> MCPError:
    """The SDK would pass the exception's own text on to the agent."""
    if isinstance(error, DATABASE_LOST):
        return MCPError(types.INTERNAL_ERROR, problems.NO_DATABASE)
    logger.error("The gateway failed", exc_info=error, extra={"ids": ids})
    return MCPError(types.INTERNAL_ERROR, "Mehet failed. Its log says why.")


async def _list_tools(context: Context, params: types.PaginatedRequestParams | None) -> types.ListToolsResult:
    if params and params.cursor is not None:
        raise MCPError(types.INVALID_PARAMS, "The list has one page, so there is no cursor.")
    agent = _agent_of(context)
    try:
        listed = await _in_thread(lambda: access_of(agent).for_listing().definitions(), agent.tenant_id)
    except Exception as error:
        raise _server_error(error) from error
    tools = [types.Tool.model_validate({"name": name, **definition}) for name, definition in listed.items()]
    return types.ListToolsResult(tools=tools, ttl_ms=0, cache_scope="private")


async def _call_tool(context: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
    meta: dict[str, Any] = dict(params.meta or {})
    header = context.request.headers.get("traceparent")  # type: ignore[union-attr]
    parent = Parent.read(meta.get("traceparent")) or Parent.read(header) or Parent.new_run()
    key = meta.get("idempotency_key") or ""
    if not (isinstance(key, str) and len(key) <= 255 and key.isascii() and key.isprintable()):
        raise MCPError(types.INVALID_PARAMS, "_meta.idempotency_key takes up to 255 printable ASCII characters.")
    # A client that hangs up cancels this handler, and the call must still be recorded.
    step = Step(_agent_of(context), params.name, params.arguments or {}, parent, key)
    task = asyncio.create_task(_take(step, context.request.scope[ANSWERED]))  # type: ignore[union-attr]
    _in_progress.add(task)
    task.add_done_callback(_in_progress.discard)
    try:
        answer = await asyncio.shield(task)
    except Exception as error:
        raise _server_error(error, trace_id=parent.trace_id) from error
    if answer.code == UNKNOWN_TOOL:
        raise MCPError(types.INVALID_PARAMS, answer.output)
    return types.CallToolResult.model_validate(answer.result)


async def _take(step: Step, answered: "asyncio.Future[None]") -> Answer:
    answer = await _in_thread(step.begin, step.agent.tenant_id) or await step.relay()
    if step.name == GetProposal.name and answer.proposal:
        await _await_outcome(step, answer.proposal.pk)
    # Only once the answer has left, which it would delay.
    answered.add_done_callback(lambda _: _in_thread(lambda: _finish(step), step.agent.tenant_id))
    return step.answer


async def _await_outcome(step: Step, proposal_id: UUID) -> None:
    if not (seconds := ProposalQuery.model_validate(step.arguments).wait):
        return
    ends_at = time.monotonic() + seconds
    while True:
        changed = waiting.watch(proposal_id)
        proposal = (await _in_thread(step.ask_again, step.agent.tenant_id)).proposal
        left = ends_at - time.monotonic()
        if proposal is None or proposal.has_outcome or left <= 0 or waiting.is_closing():
            return
        with suppress(TimeoutError):
            await asyncio.wait_for(changed.wait(), left)


def _finish(step: Step) -> None:
    try:
        step.finish()
    except Exception:
        logger.exception("A span stays unfinished", extra={"ids": {"trace_id": step.recording.context.trace_id}})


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
            on_call_tool=_call_tool,
            get_tool_input_schema=lambda name: None,  # It is asked only for header marks, and there are none.
        )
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
        authorization = Headers(scope=scope).get("Authorization", "")
        refusal: HttpResponse
        try:
            if agent := await _in_thread(lambda: keys.bearer_of(authorization)):
                throttle.admit(agent)
                return await self._serve(agent, scope, receive, send)
            refusal = problems.no_key()
        except TooMany as error:
            refusal = problems.of_refusal(error)
        except DATABASE_LOST:
            refusal = problems.no_database()
        return await Response(refusal.content, refusal.status_code, dict(refusal.headers))(scope, receive, send)

    async def _serve(self, agent: Agent, scope: Any, receive: Any, send: Any) -> None:
        answered = asyncio.get_running_loop().create_future()
        try:
            await self.sessions.handle_request({**scope, AGENT: agent, ANSWERED: answered}, receive, send)
        finally:
            answered.set_result(None)
