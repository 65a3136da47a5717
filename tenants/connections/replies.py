"""Sends one plain HTTP request, and reads its reply as an outcome."""

from collections.abc import Mapping
from typing import Any

import httpx2

from tenants.connections.outcomes import Done, Outcome, trouble_of_status
from tenants.connections.wire import ReplyTooLarge, Wire, own_headers
from tenants.storable import json_or_none


async def exchange(wire: Wire, method: str, url: str, headers: Mapping[str, str], **content: Any) -> Outcome:
    """It needs no client, since no cookie is kept and no redirect followed."""
    extensions = {"timeout": httpx2.Timeout(wire.timeout).as_dict()}
    request = httpx2.Request(method, url, headers=own_headers(headers), extensions=extensions, **content)
    response = await wire.handle_async_request(request)
    try:
        body = await response.aread()
    except ReplyTooLarge:
        body = b""  # The status still says what happened.
    finally:
        await response.aclose()
    if response.is_success:
        return Done(json_or_none(body))
    said = " ".join(body.decode(errors="replace").split())
    return trouble_of_status(response.status_code, said=said, retry_after=response.headers.get("Retry-After", ""))
