"""Puts the four MCP servers, the card refunds and a page that shows their state, behind one address."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial

from django.conf import settings
from django.template.loader import render_to_string
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import HTMLResponse
from starlette.routing import Mount, Route

from mehet.demo import card_payments
from mehet.demo.records import Office
from mehet.demo.servers import SERVERS

RELOAD_SECONDS = 3


def application(office: Office) -> Starlette:
    servers = [build(office) for build in SERVERS]

    def page(request: Request) -> HTMLResponse:
        context = {"office": office, "mehet": settings.BASE_URL, "shown": request.query_params.get("show")}
        with office.lock:
            return HTMLResponse(render_to_string("demo/office.html", context), headers={"Refresh": str(RELOAD_SECONDS)})

    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            for server in servers:
                await stack.enter_async_context(server.session_manager.run())
            yield

    mounts = [
        Mount(f"/{server.name}", server.streamable_http_app(stateless_http=True, json_response=True))
        for server in servers
    ]
    cards = [Route(f"/cards/v1/refunds{path}", partial(card_payments.answer, office)) for path in ("", "/{id}")]
    return Starlette(routes=[Route("/", page), *cards, *mounts], lifespan=lifespan)
