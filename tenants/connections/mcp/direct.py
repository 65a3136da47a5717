"""An agent's read from a server of the 2026-07-28 revision, which is a single POST.

It goes over aiohttp, because the SDK's client over httpx takes longer than all of the gateway's checks together.
Only reads come here, so nothing in this file can repeat or lose an action.
"""

import socket
from collections.abc import AsyncIterator
from importlib.metadata import version
from ipaddress import ip_address
from typing import Annotated, Any

import aiohttp
import httpx2
from django.conf import settings
from mcp import types
from mcp.shared import inbound
from mcp.shared.exceptions import MCPError
from pydantic import Field, TypeAdapter, ValidationError
from pydantic_core import to_json
from yarl import URL

from tenants.connections.addresses import AddressRefused, is_allowed
from tenants.connections.base import Call
from tenants.connections.mcp.sessions import DIRECT_REVISION, Target, callers_wire
from tenants.connections.wire import KEEP_ALIVE_SECONDS, Wire, bounded, own_headers, tls_context

HEADERS = {
    "Accept": "application/json, text/event-stream",
    "Content-Type": "application/json",
    inbound.MCP_PROTOCOL_VERSION_HEADER: DIRECT_REVISION,
    inbound.MCP_METHOD_HEADER: "tools/call",
}
META = {
    types.PROTOCOL_VERSION_META_KEY: DIRECT_REVISION,
    types.CLIENT_INFO_META_KEY: {"name": "mehet", "version": version("mehet")},
    types.CLIENT_CAPABILITIES_META_KEY: {},
}
REQUEST_ID = 1  # Each request has a reply of its own, so ids need not differ.
LONGEST_HEADER = 100 * 1024  # As in httpx.

Reply = types.JSONRPCError | types.JSONRPCResponse  # One that holds both is an error.
_replies: TypeAdapter[Reply] = TypeAdapter(Annotated[Reply, Field(union_mode="left_to_right")])


def _guarded_socket(found: aiohttp.AddrInfoType) -> socket.socket:
    """It sees the very address that is about to be connected. After an OSError, aiohttp tries the name's next one."""
    family, kind, protocol, _name, (address, *_rest) = found
    if not is_allowed(ip_address(address), settings.ALLOWED_NETWORKS):
        raise AddressRefused(address)
    return socket.socket(family, kind, protocol)


class _NotingConnector(aiohttp.TCPConnector):
    """A request is sent as soon as it has a connection. aiohttp's tracing would say so too, but slows every read."""

    async def connect(self, *arguments: Any, **options: Any) -> aiohttp.connector.Connection:
        connection = await super().connect(*arguments, **options)
        callers_wire.get().sent = True
        return connection


def _reply_in(document: str | bytes) -> Reply | None:
    try:
        reply = _replies.validate_json(document, by_name=False)
    except ValidationError:
        return None
    return reply if isinstance(reply, types.JSONRPCError) or reply.id == REQUEST_ID else None


async def _reply_of(response: aiohttp.ClientResponse) -> Reply | None:
    if response.status >= 300 and response.content_type != "application/json":
        return None
    chunks: AsyncIterator[bytes] = bounded(response.content.iter_any())
    if response.content_type != "text/event-stream":
        return _reply_in(b"".join([chunk async for chunk in chunks]))
    request = httpx2.Request("POST", str(response.url))
    stream = httpx2.Response(200, headers={"Content-Type": response.content_type}, content=chunks, request=request)
    async for event in httpx2.EventSource(stream):
        if reply := _reply_in(event.data):
            return reply
    raise MCPError(types.CONNECTION_CLOSED, "The stream ended without an answer.")


class Reader:
    def __init__(self, target: Target) -> None:
        self.url = URL(str(httpx2.URL(target.url)), encoded=True)  # Spelt as in every other request to it.
        self.http = aiohttp.ClientSession(
            connector=_NotingConnector(
                ssl=tls_context(),
                limit=0,
                keepalive_timeout=KEEP_ALIVE_SECONDS,
                socket_factory=_guarded_socket,
            ),
            headers=dict(own_headers(HEADERS | target.headers)),
            cookie_jar=aiohttp.DummyCookieJar(),  # There is no session for a cookie to hold on to.
            max_field_size=LONGEST_HEADER,
            auto_decompress=False,
            timeout=aiohttp.ClientTimeout(),  # The caller has one for the whole exchange.
        )

    async def read(self, wire: Wire, call: Call, input_schema: dict[str, Any]) -> types.CallToolResult:
        """Raises what the SDK's client would."""
        headers = inbound.mcp_param_headers(inbound.x_mcp_header_map(input_schema), call.arguments)
        headers[inbound.MCP_NAME_HEADER] = inbound.encode_header_value(call.tool)
        meta = META | ({"traceparent": call.traceparent} if call.traceparent else {})
        params = {"name": call.tool, "arguments": call.arguments, "_meta": meta}
        body = to_json({"jsonrpc": "2.0", "id": REQUEST_ID, "method": "tools/call", "params": params})
        try:
            async with self.http.post(self.url, data=body, headers=headers, allow_redirects=False) as response:
                wire.status, wire.retry_after = response.status, response.headers.get("Retry-After", "")
                reply = await _reply_of(response)
        except aiohttp.ClientConnectorError as error:
            cause = error.os_error
            raise (cause if isinstance(cause, AddressRefused) else httpx2.ConnectError(str(cause))) from error
        except aiohttp.ClientError as error:
            raise MCPError(types.CONNECTION_CLOSED, f"The reply was cut off ({type(error).__name__}).") from error
        if isinstance(reply, types.JSONRPCError):
            raise MCPError.from_error_data(reply.error)
        if reply is None or not 200 <= response.status < 300:
            raise MCPError(types.PARSE_ERROR, "The reply holds no answer.")
        if reply.result.get("resultType", "complete") != "complete":
            raise MCPError(types.INVALID_REQUEST, "The tool asks for more input, which Mehet cannot give.")
        return types.CallToolResult.model_validate(reply.result, by_name=False)
