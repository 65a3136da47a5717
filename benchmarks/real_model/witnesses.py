"""What reached the model and the back office, recorded outside Mehet so that the checks need not trust its spans."""

import json
import time
from concurrent.futures import Future
from typing import Any

import httpx2
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tests.support.targets import HttpTarget, Reply, Request

MODEL_SECONDS = 120  # The longest timeout that a connection can have.
ATTEMPTS = 3


class ModelRelay(HttpTarget):
    """Passes requests to the model's server unchanged.

    A slow CPU can need longer than Mehet waits. Mehet's retry then gets the answer that is already being written.
    """

    def __init__(self, origin: str) -> None:
        HttpTarget.__init__(self)
        self.origin, self.last_active = origin, time.monotonic()
        self.exchanges: list[dict[str, Any]] = []
        self.in_flight: dict[bytes, Future[Reply]] = {}

    def _forward(self, request: Request) -> Reply:
        try:
            url = self.origin + request.path
            response = httpx2.post(url, json=request.json, timeout=ATTEMPTS * MODEL_SECONDS, trust_env=False)
            return Reply(response.status_code, response.json())
        except (httpx2.TransportError, ValueError) as error:
            return Reply(502, {"error": {"message": repr(error)}})

    def answer(self, request: Request) -> Reply:
        exchange, own = {"request": request.json}, Future[Reply]()
        self.exchanges.append(exchange)
        if (shared := self.in_flight.setdefault(request.body, own)) is own:
            own.set_result(self._forward(request))
            del self.in_flight[request.body]
        exchange["response"], self.last_active = shared.result().body, time.monotonic()
        return shared.result()

    @property
    def idle_seconds(self) -> float:
        return time.monotonic() - self.last_active if all("response" in each for each in self.exchanges) else 0


class ToolLog:
    """Wraps the back office, and notes each tool that is called as `server__tool`."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app
        self.called: list[str] = []

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        server, body = scope.get("path", "").strip("/").partition("/")[0], bytearray()

        async def noting() -> Message:
            message = await receive()
            body.extend(message.get("body", b""))
            is_whole = message["type"] == "http.request" and body and not message.get("more_body")
            if is_whole and (call := json.loads(body)).get("method") == "tools/call":
                self.called.append(f"{server}__{call['params']['name']}")
            return message

        await self.app(scope, noting, send)
