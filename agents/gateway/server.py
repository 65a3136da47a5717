"""/mcp: streamable HTTP without sessions, for both the 2026-07-28 revision and the older handshake."""

import asyncio
import json
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import aclosing, asynccontextmanager, suppress
from functools import partial
from importlib.metadata import version
from typing import Any, TypeVar, cast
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

from agents import waiting
from agents.api import problems
from agents.errands import Errands
from agents.gateway.access import access_of
from agents.gateway.callers import Caller
from agents.gateway.guard import MOST_FOR_A_TENANT, UNKNOWN_TOOL, Step
from agents.gateway.lookout import Lookout
from agents.gateway.offers import Answer, GetProposal, ProposalQuery
from agents.gateway.shortcut import Shortcut, open_shortcut
from agents.models import Agent
from agents.threads import Threads
from agents.traces.context import Parent
from tenants.outages import DATABASE_LOST
from tenants.storable import WrittenNumber
from tenants.working import release_database, scoped_to

logger = logging.getLogger(__name__)

T = TypeVar("T")
Context = ServerRequestContext[Any, Any]

PATHS = ("/mcp", "/mcp/")
CALLER, ANSWERED = "mehet.caller", "mehet.answered"  # In the scope of a request.
SLOW_SECONDS = 0.1  # A read that ends sooner has its span written once, whole.
INSTRUCTIONS = (
    "A tool that answers with a proposal has done nothing yet. "
    "Never say that an action happened until get_proposal shows the state executed."
)

_in_thread = Threads(2 * MOST_FOR_A_TENANT, "gateway")  # A call holds one while a server lists its tools.
_errands = Errands(_in_thread.pool)
_in_progress: set[asyncio.Task[Answer]] = set()


class _NotAdmitted(Exception):
    """The SDK's answer to it is dropped, and the caller's verdict is sent instead."""


def _request(context: Context) -> Request:
    return cast(Request, context.request)


def _as_agent(context: Context, work: Callable[[Agent], T]) -> "asyncio.Future[T]":
    """The only way from a request to its agent, but for the shortcut of a read."""

    def run() -> T:
        if not (agent := _request(context).scope[CALLER].admit()):
            raise _NotAdmitted
        with scoped_to(agent.tenant_id):
            return work(agent)

    return _in_thread(run)


def _server_error(error: Exception, **ids: str) -> MCPError:
    """The SDK would pass the exception's own text on to the agent."""
    if isinstance(error, _NotAdmitted):
        return MCPError(types.INVALID_REQUEST, "Refused.")
    if isinstance(error, DATABASE_LOST):
        return MCPError(types.INTERNAL_ERROR, problems.NO_DATABASE)
    logger.error("The gateway failed", exc_info=error, extra={"ids": ids})
    return MCPError(types.INTERNAL_ERROR, "Mehet failed. Its log says why.")


async def _list_tools(context: Context, params: types.PaginatedRequestParams | None) -> types.ListToolsResult:
    if params and params.cursor is not None:
        raise MCPError(types.INVALID_PARAMS, "The list has one page, so there is no cursor.")
    try:
        listed = await _as_agent(context, lambda agent: access_of(agent).for_listing().definitions())
    except Exception as error:
        raise _server_error(error) from error
    tools = [types.Tool.model_validate({"name": name, **definition}) for name, definition in listed.items()]
    return types.ListToolsResult(tools=tools, ttl_ms=0, cache_scope="private")


async def _call_tool(lookout: Lookout, context: Context, params: types.CallToolRequestParams) -> dict[str, Any]:
    meta: dict[str, Any] = dict(params.meta or {})
    header = _request(context).headers.get("traceparent")
    parent = Parent.read(meta.get("traceparent")) or Parent.read(header) or Parent.new_run()
    key = meta.get("idempotency_key") or ""
    if not (isinstance(key, str) and len(key) <= 255 and key.isascii() and key.isprintable()):
        raise MCPError(types.INVALID_PARAMS, "_meta.idempotency_key takes up to 255 printable ASCII characters.")
    arguments = params.arguments or {}
    if arguments and params.name.startswith("propose_"):  # An amount is judged as it was written.
        arguments = json.loads(await _request(context).body(), parse_float=WrittenNumber)["params"]["arguments"]

    def step_of(agent: Agent) -> Step:
        return Step(agent, params.name, arguments, parent, key)

    # A client that hangs up cancels this handler, and the call must still be recorded.
    task = asyncio.create_task(_complete(_begin(context, step_of), _request(context).scope[ANSWERED], lookout))
    _in_progress.add(task)
    task.add_done_callback(_in_progress.discard)
    try:
        answer = await asyncio.shield(task)
    except Exception as error:
        raise _server_error(error, trace_id=parent.trace_id) from error
    if answer.code == UNKNOWN_TOOL:
        raise MCPError(types.INVALID_PARAMS, answer.output)
    return answer.result | {"resultType": "complete"}  # The SDK checks it on the way out.


async def _begin(context: Context, step_of: Callable[[Agent], Step]) -> tuple[Step, Answer | None]:
    caller: Caller = _request(context).scope[CALLER]
    if access := caller.last_access:
        step = step_of(access.agent)
        if await step.begin_by_shortcut(access, partial(caller.admit_and_reserve, access.agent)):
            return step, None

    def begin(agent: Agent) -> tuple[Step, Answer | None]:
        caller.remember(access_of(agent))
        step = step_of(agent)
        return step, step.begin()

    return await _as_agent(context, begin)


async def _complete(
    begun: Awaitable[tuple[Step, Answer | None]], answered: "asyncio.Future[None]", lookout: Lookout
) -> Answer:
    step, answer = await begun
    if answer is None:
        slow = asyncio.get_running_loop().call_later(SLOW_SECONDS, _write_span, step, step.recording.store)
        answer = await step.relay()
        slow.cancel()
        if connection := step.read_from:
            lookout.note_read(connection)
    if step.name == GetProposal.name and answer.proposal:
        await _await_outcome(step, answer.proposal.pk)
    # Only once the answer has left, which it would delay.
    answered.add_done_callback(lambda _: _write_span(step, step.finish))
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


def _write_span(step: Step, write: Callable[[], None]) -> None:
    def run() -> None:
        try:
            with scoped_to(step.agent.tenant_id):
                try:
                    write()
                except DATABASE_LOST:  # Nobody has checked a connection that was kept from the last span.
                    release_database()
                    write()
        except Exception:
            logger.exception("A span was not written", extra={"ids": {"trace_id": step.recording.context.trace_id}})

    _errands.start(run)


def _security() -> TransportSecuritySettings:
    hosts = [form for host in settings.ALLOWED_HOSTS for form in (host, f"{host}:*")]
    on_loopback = [f"http://{host}" for host in hosts] if "localhost" in hosts else []
    return TransportSecuritySettings(allowed_hosts=hosts, allowed_origins=[settings.BASE_URL, *on_loopback])


class Gateway:
    shortcut: Shortcut

    def __init__(self) -> None:
        self.lookout = Lookout(_in_thread)
        server: Server[Any] = Server(
            "mehet",
            version=version("mehet"),
            instructions=INSTRUCTIONS,
            on_list_tools=_list_tools,
            get_tool_input_schema=lambda name: None,  # It is asked only for header marks, and there are none.
        )
        server.add_request_handler("tools/call", types.CallToolRequestParams, partial(_call_tool, self.lookout))
        server.middleware.clear()  # The SDK's own tracing. Each call is recorded as a span anyway.
        self.sessions = StreamableHTTPSessionManager(
            server,
            json_response=True,
            stateless=True,
            security_settings=_security(),
            max_request_body_size=settings.DATA_UPLOAD_MAX_MEMORY_SIZE,
        )

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with aclosing(open_shortcut()) as self.shortcut, aclosing(self.lookout), self.sessions.run():
            yield

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        caller = Caller(Request(scope), self.shortcut)
        if not caller.can_wait:
            await _in_thread(caller.admit)
        if not isinstance(caller.verdict, HttpResponse):
            await self._serve(caller, scope, receive, send)
        if isinstance(refusal := caller.verdict, HttpResponse):
            await Response(refusal.content, refusal.status_code, dict(refusal.headers))(scope, receive, send)

    async def _serve(self, caller: Caller, scope: Any, receive: Any, send: Any) -> None:
        async def send_if_admitted(message: Any) -> None:
            # The SDK answers some requests without a handler.
            if isinstance(caller.verdict or await _in_thread(caller.admit), Agent):
                await send(message)

        answered = asyncio.get_running_loop().create_future()
        try:
            await self.sessions.handle_request({**scope, CALLER: caller, ANSWERED: answered}, receive, send_if_admitted)
        finally:
            answered.set_result(None)
