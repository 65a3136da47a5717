import asyncio
import os
from typing import Any

import django

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "mehet.settings")
django.setup(set_prefix=False)

# ruff: noqa: E402  # Models can be imported only after the set-up above.
from channels.auth import AuthMiddlewareStack
from channels.routing import ProtocolTypeRouter, URLRouter
from django.conf import settings
from django.contrib.staticfiles.finders import get_finders
from servestatic import ServeStaticASGI

from agents import waiting
from agents.gateway import server as gateway
from infra import event_loops, push
from mehet.serving.handler import PooledHandler
from mehet.serving.socket_origin import own_pages_only
from pages.live.socket import socket_routes


def _with_static_files(app: Any) -> ServeStaticASGI:
    """Serves each file from where it is installed, so that there is no collecting step."""
    static = ServeStaticASGI(app, max_age=60)
    storages = [storage for finder in get_finders() for storage in getattr(finder, "storages", {}).values()]
    for storage in reversed(storages):  # The first finder wins, as it does in Django.
        static.add_files(storage.location, prefix=settings.STATIC_URL)
    return static


_gateway = gateway.Gateway()
_django = _with_static_files(PooledHandler())


async def _http(scope: Any, receive: Any, send: Any) -> None:
    await (_gateway if scope["path"] in gateway.PATHS else _django)(scope, receive, send)


async def _lifespan(scope: Any, receive: Any, send: Any) -> None:
    await receive()
    push.publish_on(asyncio.get_running_loop())
    listener = asyncio.gather(waiting.listen(), waiting.poll_for_lost_pushes(), return_exceptions=True)
    async with _gateway.running():
        await send({"type": "lifespan.startup.complete"})
        await receive()
    event_loops.stop(listener)
    await asyncio.gather(listener, return_exceptions=True)
    await send({"type": "lifespan.shutdown.complete"})


application = ProtocolTypeRouter(
    {
        "http": _http,
        "websocket": own_pages_only(AuthMiddlewareStack(URLRouter(socket_routes))),
        "lifespan": _lifespan,
    }
)
