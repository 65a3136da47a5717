"""The HTTP client of every outgoing request."""

import asyncio
import ssl
from collections.abc import AsyncIterable, AsyncIterator, Callable, Mapping
from functools import cache
from typing import Any, Protocol

import httpcore2
import httpx2

from connectors.network.address_guard import GuardedBackend
from connectors.outcomes import CallError, CallFailed, Outcome

LARGEST_REPLY = 1024 * 1024
KEEP_ALIVE_SECONDS = 4  # Many servers close an idle connection after five.
LONGEST_TIMEOUT = 120  # Seconds. deploy/compose.yaml gives a stopping worker a little more.


class ReplyTooLarge(Exception):
    pass


@cache
def tls_context() -> ssl.SSLContext:
    """One for all, since each takes tens of milliseconds and most of a megabyte."""
    return httpx2.create_ssl_context()


class _GuardedTransport(httpx2.AsyncHTTPTransport):
    def __init__(self, *, reuse: bool) -> None:
        # httpx takes no network backend, so this builds the pool that its own constructor would.
        self._pool = httpcore2.AsyncConnectionPool(
            ssl_context=tls_context(),
            max_connections=None,
            max_keepalive_connections=64 if reuse else 0,
            keepalive_expiry=KEEP_ALIVE_SECONDS,
            network_backend=GuardedBackend(),
        )


@cache
def _transport(loop: asyncio.AbstractEventLoop, *, reuse: bool) -> _GuardedTransport:
    return _GuardedTransport(reuse=reuse)


async def bounded(chunks: AsyncIterable[bytes], limit: int = LARGEST_REPLY) -> AsyncIterator[bytes]:
    size = 0
    async for chunk in chunks:
        size += len(chunk)
        if size > limit:
            raise ReplyTooLarge(f"the reply is larger than {limit // 2**20} MiB")
        yield chunk


class _BoundedStream(httpx2.AsyncByteStream):
    def __init__(self, stream: Any, limit: int, transport: "TrackedTransport | None") -> None:
        self.stream, self.limit, self.transport = stream, limit, transport

    async def __aiter__(self) -> AsyncIterator[bytes]:
        try:
            async for chunk in bounded(self.stream, self.limit):
                yield chunk
        except ReplyTooLarge:
            if self.transport:  # An SDK would swallow the exception, or wrap it.
                self.transport.is_too_large = True
            raise

    async def aclose(self) -> None:
        await self.stream.aclose()


def own_headers(headers: Mapping[str, str]) -> httpx2.Headers:
    merged = httpx2.Headers({"User-Agent": "Mehet", "Accept": "*/*"})
    merged.update(headers)
    merged["Accept-Encoding"] = "identity"
    return merged


def client_over(transport: httpx2.AsyncBaseTransport, headers: Mapping[str, str], timeout: float) -> httpx2.AsyncClient:
    return httpx2.AsyncClient(
        transport=transport,
        headers=own_headers(headers),
        timeout=timeout,
        max_redirects=0,  # The MCP SDK follows redirects by itself, up to this number.
        trust_env=False,
    )


class Authorizer(Protocol):
    async def authorize(self, request: httpx2.Request, timeout: float, rejected: str = "") -> str:
        """Adds an access token other than `rejected`, and returns it. Raises CallFailed."""

    def forget_token(self) -> None: ...


class TrackedTransport(httpx2.AsyncBaseTransport):
    """The transport of one call. It remembers whether the request that acts ever left this machine.

    A kept-alive connection can die just as it is used, which looks like a lost reply.
    So only calls that are safe to repeat `reuse` one.
    """

    def __init__(self, *, reuse: bool, timeout: float) -> None:
        self.reuse, self.timeout = reuse, timeout
        self.acts: Callable[[httpx2.Request], bool] = lambda request: True
        self.authorizer: Authorizer | None = None
        self.tokens: list[str] = []  # The access tokens that it has sent, which a reply may echo.
        self.token_error: CallError | None = None
        self.sent = False
        self.status: int | None = None
        self.retry_after = ""
        self.is_json = False
        self.largest_reply = LARGEST_REPLY  # To a request that does not act.
        self.is_too_large = False  # Of a successful reply to the request that acts.
        self.outcome: Outcome | None = None  # Once set, it stands even if closing the session fails or hangs.

    def client(self) -> httpx2.AsyncClient:
        """For a provider's SDK."""
        return client_over(self, {}, self.timeout)

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        was_sent, token = self.sent, await self._authorize(request)
        response = await self._send(request)
        if token and response.status_code == 401:  # The token has expired early or was revoked, so nothing was done.
            await response.aclose()
            self.sent = was_sent
            await self._authorize(request, rejected=token)
            response = await self._send(request)
        return response

    async def _authorize(self, request: httpx2.Request, rejected: str = "") -> str:
        if self.authorizer is None:
            return ""
        try:
            self.tokens.append(await self.authorizer.authorize(request, self.timeout, rejected))
        except CallFailed as error:
            self.token_error = error.call_error  # An SDK would wrap the exception in one of its own.
            raise httpx2.ConnectError("no access token could be fetched") from None
        return self.tokens[-1]

    async def _send(self, request: httpx2.Request) -> httpx2.Response:
        acts = self.acts(request)
        # Until the acting request has left, the last answer of a handshake says why it did not.
        watched = acts or (not self.sent and request.method == "POST")
        if watched:
            self.status = None
        if acts:
            request.extensions["trace"] = self._trace
        response = await _transport(asyncio.get_running_loop(), reuse=self.reuse).handle_async_request(request)
        if watched:
            self.status, self.retry_after = response.status_code, response.headers.get("Retry-After", "")
            self.is_json = "json" in response.headers.get("Content-Type", "").lower()
        response.headers.pop("Content-Encoding", None)  # Not asked for, and unpacking would escape the size limit.
        response.stream = _BoundedStream(
            response.stream,
            LARGEST_REPLY if acts else self.largest_reply,
            self if acts and response.is_success else None,
        )
        return response

    async def _trace(self, event: str, info: Mapping[str, Any]) -> None:
        if event.endswith("send_request_headers.started"):
            self.sent = True
