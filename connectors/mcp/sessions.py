"""Sessions with MCP servers: one for a single call, one that is cached for many, or one that a run keeps."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from connectors.base import Session
from connectors.mcp.listing import set_tools_aside
from connectors.mcp.transport import CallersTransport, callers_transport, with_content
from connectors.network.client import LONGEST_TIMEOUT, TrackedTransport, client_over

if TYPE_CHECKING:  # The SDK takes most of a second to import, so it is loaded on first use.
    from mcp import Client

T = TypeVar("T")

CACHED_SECONDS = 300
CLOSING_SECONDS = 1  # A server that hangs must not hold up a shutdown.
MAY_MEAN_LOST = (400, 404)  # How servers answer a session id that they have forgotten.


class Target(NamedTuple):
    connection_id: int
    url: str
    token: str

    @property
    def headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.token}"} if self.token else {}

    def headers_in(self, session: Session) -> dict[str, str]:
        return self.headers | {"Mcp-Session-Id": session.id, "Mcp-Protocol-Version": session.protocol_version}


stateful: set[Target] = set()  # The servers that gave a session id in their last handshake.


@asynccontextmanager
async def _connected(
    transport: TrackedTransport, target: Target, *, is_cached: bool = False, outlives: bool = False
) -> AsyncIterator[tuple["Client", str]]:
    from mcp import Client
    from mcp.client.streamable_http import streamable_http_client

    callers_transport.set(transport)
    async with client_over(watched := CallersTransport(), target.headers, LONGEST_TIMEOUT) as http:
        streams = streamable_http_client(
            target.url, http_client=http, keep_open_on_network_error=is_cached, terminate_on_close=not outlives
        )
        # The SDK would raise over a malformed result after the tool ran, and repeat a call that asks for input.
        options: dict[str, Any] = {"validate_tool_results": False, "input_required_max_rounds": 0, "cache": None}
        async with Client(streams, middleware=[set_tools_aside, with_content], **options) as client:
            session_id = watched.session_id if client.session.initialize_result else ""
            (stateful.add if session_id else stateful.discard)(target)
            yield client, session_id


@asynccontextmanager
async def session(transport: TrackedTransport, target: Target, *, is_cached: bool = False) -> AsyncIterator["Client"]:
    async with _connected(transport, target, is_cached=is_cached) as (client, _id):
        yield client


async def left_open(transport: TrackedTransport, target: Target) -> Session | None:
    from mcp.shared.exceptions import MCPError

    async with _connected(transport, target, outlives=True) as (client, session_id):
        # The handshake's last message is only queued, and leaving would drop it. A request goes out after it.
        with suppress(MCPError):
            await client.session.send_ping()
        return Session(session_id, client.protocol_version) if session_id else None


class CachedSession:
    """The SDK ties a session to the task that opened it, so each has a task of its own."""

    client: "Client"

    def __init__(self, transport: TrackedTransport, target: Target) -> None:
        self.loop, self.target = asyncio.get_running_loop(), target
        self.opened: asyncio.Future[CachedSession] = self.loop.create_future()
        self.task = asyncio.create_task(self._keep_open(transport))
        _tasks.add(self.task)
        self.task.add_done_callback(_tasks.discard)

    async def _keep_open(self, transport: TrackedTransport) -> None:
        opening = session(transport, self.target, is_cached=True)
        try:
            async with asyncio.timeout(transport.timeout) as limit, opening as self.client:
                self.opened.set_result(self)
                limit.reschedule(None)
                try:
                    await asyncio.sleep(CACHED_SECONDS)
                    self.retire()
                    await asyncio.sleep(LONGEST_TIMEOUT)
                finally:
                    limit.reschedule(self.loop.time() + CLOSING_SECONDS)
        except Exception as error:
            if not self.opened.done():
                self.opened.set_exception(error)
                self.opened.exception()  # Or asyncio logs it when its callers have given up.
        finally:
            self.retire()

    def retire(self) -> None:
        """Calls in flight go on, and the next one opens a new session."""
        if _sessions.get((self.loop, self.target)) is self:
            del _sessions[self.loop, self.target]


_sessions: dict[tuple[asyncio.AbstractEventLoop, Target], CachedSession] = {}
_tasks: set[asyncio.Task[None]] = set()


async def in_cached_session(transport: TrackedTransport, target: Target, read: Callable[["Client"], Awaitable[T]]) -> T:
    """`read` is repeated if the server has lost the session."""
    from mcp.shared.exceptions import MCPError
    from mcp.types import CONNECTION_CLOSED, INVALID_PARAMS

    callers_transport.set(transport)
    key = asyncio.get_running_loop(), target
    if cached := _sessions.get(key):
        await asyncio.shield(cached.opened)
        try:
            return await read(cached.client)
        except MCPError as error:
            may_be_lost = transport.status in MAY_MEAN_LOST and error.code != INVALID_PARAMS
            if transport.is_too_large or (error.code != CONNECTION_CLOSED and not may_be_lost):
                raise
            cached.retire()
            transport.sent, transport.status = False, None
    if key not in _sessions:
        _sessions[key] = CachedSession(transport, target)
    cached = await asyncio.shield(_sessions[key].opened)
    return await read(cached.client)
