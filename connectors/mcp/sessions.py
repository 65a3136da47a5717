"""Sessions with MCP servers: one for a single call, or one that is kept for many reads."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import httpx2

from connectors.network.client import LONGEST_TIMEOUT, Wire, client_over

if TYPE_CHECKING:  # The SDK takes most of a second to import, so it is loaded on first use.
    from mcp import Client

T = TypeVar("T")

KEPT_SECONDS = 300
CLOSING_SECONDS = 1  # A server that hangs must not hold up a shutdown.
SESSION_LOST = (400, 404)  # How servers answer a session id that they have forgotten.

# The SDK sends each request in the context of the task that made it.
callers_wire: ContextVar[Wire] = ContextVar("wire")


class _CallersWire(httpx2.AsyncBaseTransport):
    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        return await callers_wire.get().handle_async_request(request)


class Target(NamedTuple):
    connection_id: int
    url: str
    token: str

    @property
    def headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.token}"} if self.token else {}


@asynccontextmanager
async def session(wire: Wire, target: Target, *, is_kept: bool = False) -> AsyncIterator["Client"]:
    from mcp import Client
    from mcp.client.streamable_http import streamable_http_client

    callers_wire.set(wire)
    async with client_over(_CallersWire(), target.headers, LONGEST_TIMEOUT) as http:
        transport = streamable_http_client(target.url, http_client=http, keep_open_on_network_error=is_kept)
        # The SDK would raise over a malformed result after the tool ran, and repeat a call that asks for input.
        async with Client(transport, validate_tool_results=False, input_required_max_rounds=0, cache=None) as client:
            yield client


class Kept:
    """The SDK ties a session to the task that opened it, so each has a task of its own."""

    client: "Client"

    def __init__(self, wire: Wire, target: Target) -> None:
        self.loop, self.target = asyncio.get_running_loop(), target
        self.opened: asyncio.Future[Kept] = self.loop.create_future()
        self.task = asyncio.create_task(self._hold(wire))
        _holding.add(self.task)
        self.task.add_done_callback(_holding.discard)

    async def _hold(self, wire: Wire) -> None:
        opening = session(wire, self.target, is_kept=True)
        try:
            async with asyncio.timeout(wire.timeout) as limit, opening as self.client:
                self.opened.set_result(self)
                limit.reschedule(None)
                try:
                    await asyncio.sleep(KEPT_SECONDS)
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
        if _kept.get((self.loop, self.target)) is self:
            del _kept[self.loop, self.target]


_kept: dict[tuple[asyncio.AbstractEventLoop, Target], Kept] = {}
_holding: set[asyncio.Task[None]] = set()


async def in_kept_session(wire: Wire, target: Target, read: Callable[["Client"], Awaitable[T]]) -> T:
    """`read` is repeated if the server has lost the session."""
    from mcp.shared.exceptions import MCPError
    from mcp.types import CONNECTION_CLOSED, INVALID_PARAMS

    callers_wire.set(wire)
    key = asyncio.get_running_loop(), target
    if kept := _kept.get(key):
        await asyncio.shield(kept.opened)
        try:
            return await read(kept.client)
        except MCPError as error:
            is_lost = wire.status in SESSION_LOST and error.code != INVALID_PARAMS
            if error.code != CONNECTION_CLOSED and not is_lost:
                raise
            kept.retire()
            wire.sent, wire.status = False, None
    if key not in _kept:
        _kept[key] = Kept(wire, target)
    kept = await asyncio.shield(_kept[key].opened)
    return await read(kept.client)
