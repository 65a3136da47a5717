"""Lets only Mehet's own pages open a socket. Cookies go to every port of a host, so the port counts."""

from typing import Any

from channels.security.websocket import AllowedHostsOriginValidator, WebsocketDenier
from django.conf import settings
from starlette.datastructures import Headers


def own_pages_only(application: Any) -> Any:
    by_host = AllowedHostsOriginValidator(application)

    async def guarded(scope: Any, receive: Any, send: Any) -> None:
        headers, scheme = Headers(scope=scope), settings.BASE_URL.partition(":")[0]
        is_own = headers.get("origin") in (settings.BASE_URL, f"{scheme}://{headers.get('host')}")
        await (by_host if is_own else WebsocketDenier.as_asgi())(scope, receive, send)

    return guarded
