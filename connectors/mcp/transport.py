"""What lies between the SDK and the network, and evens out replies that the SDK would refuse whole."""

import re
from collections.abc import AsyncIterator
from contextvars import ContextVar
from typing import Any

import httpx2

from connectors.network.client import TrackedTransport

# An escaped backslash, a whole pair, or in the group half of one, as JavaScript's slice() leaves it.
ESCAPE = re.compile(rb"\\(?:\\|ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(ud[89a-f][0-9a-f]{2}))", re.IGNORECASE)

# The SDK sends each request in the context of the task that made it.
callers_transport: ContextVar[TrackedTransport] = ContextVar("transport")


class _WholeCharacters(httpx2.AsyncByteStream):
    def __init__(self, stream: Any) -> None:
        self.stream = stream

    async def __aiter__(self) -> AsyncIterator[bytes]:
        """Line by line, since a chunk can end inside an escape."""
        held = bytearray()
        async for chunk in self.stream:
            held += chunk
            if end := max(chunk.rfind(b"\n"), chunk.rfind(b"\r")) + 1:
                yield _mended(held[: len(held) - len(chunk) + end])
                held = bytearray(chunk[end:])
        yield _mended(held)

    async def aclose(self) -> None:
        await self.stream.aclose()


def _mended(text: bytearray) -> bytes:
    return ESCAPE.sub(lambda found: rb"\ufffd" if found[1] else found[0], bytes(text))


class CallersTransport(httpx2.AsyncBaseTransport):
    session_id = ""

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        response = await callers_transport.get().handle_async_request(request)
        if response.is_success:
            self.session_id = self.session_id or response.headers.get("Mcp-Session-Id", "")
        response.stream = _WholeCharacters(response.stream)
        return response


async def with_content(message: Any, call_next: Any) -> Any:
    """Middleware for the SDK. Some servers send only `structuredContent`."""
    result = await call_next(message)
    return {"content": []} | result if message.method == "tools/call" and "structuredContent" in result else result
