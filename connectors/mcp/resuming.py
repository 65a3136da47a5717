"""Goes on in a session that another process may have opened. It imports the SDK, so it is loaded on first use."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any
from uuid import uuid4

from mcp import ClientSession, types
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.dispatcher import CallOptions
from mcp.shared.jsonrpc_dispatcher import JSONRPCDispatcher

from connectors.base import Session
from connectors.mcp.sessions import Target
from connectors.mcp.transport import CallersTransport, callers_transport, with_content
from connectors.network.client import LONGEST_TIMEOUT, TrackedTransport, client_over


class _RandomIds(JSONRPCDispatcher[Any]):
    """A server routes its answers by request id. Counting from one would give two parallel calls the same."""

    async def send_raw_request(
        self, method: str, params: Mapping[str, Any] | None, opts: CallOptions | None = None, **more: Any
    ) -> dict[str, Any]:
        return await super().send_raw_request(
            method, params, {**(opts or {}), "request_id": f"m-{uuid4().hex}"}, **more
        )


@asynccontextmanager
async def resumed(transport: TrackedTransport, target: Target, session: Session) -> AsyncIterator[ClientSession]:
    callers_transport.set(transport)
    async with (
        client_over(CallersTransport(), target.headers_in(session), LONGEST_TIMEOUT) as http,
        streamable_http_client(target.url, http_client=http, terminate_on_close=False) as streams,
        ClientSession(
            dispatcher=_RandomIds(*streams), validate_tool_results=False, middleware=[with_content]
        ) as client,
    ):
        client.adopt(
            types.InitializeResult(
                protocol_version=session.protocol_version,
                capabilities=types.ServerCapabilities(),
                server_info=types.Implementation(name="", version=""),
            )
        )
        yield client
