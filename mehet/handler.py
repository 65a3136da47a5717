"""Serves Django's synchronous views under ASGI from a fixed pool of threads.

Django's own handler starts a thread for each request and keeps it until the answer is sent,
so every waiting agent would hold one. Here a request has a thread only while its view runs.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import ThreadPoolExecutor
from http import HTTPStatus
from io import BytesIO
from typing import Any

from django.conf import settings
from django.core import signals
from django.core.handlers.asgi import ASGIHandler
from django.core.handlers.base import BaseHandler
from django.core.handlers.exception import convert_exception_to_response
from django.http import HttpResponseBase, StreamingHttpResponse
from django.utils.module_loading import import_string
from starlette.datastructures import Headers

from agents.api.holding import AGAIN, EventStream, HeldResponse
from agents.api.problems import problem
from agents.traces import otlp
from tenants import logs
from tenants.working import release_database


class _ApiHandler(BaseHandler):
    """Programs have no session, and skipping what serves one saves a tenth of a submission."""

    def __init__(self) -> None:
        self._view_middleware = self._template_response_middleware = self._exception_middleware = []  # type: ignore[var-annotated]
        chain = convert_exception_to_response(self._get_response)  # type: ignore[attr-defined]
        for name in reversed(settings.API_MIDDLEWARE):
            chain = convert_exception_to_response(import_string(name)(chain))
        self._middleware_chain = chain


class PooledHandler(ASGIHandler):
    def __init__(self) -> None:
        self.load_middleware(is_async=False)
        self.api = _ApiHandler()
        self.threads = ThreadPoolExecutor(settings.WEB_THREADS, thread_name_prefix="web")

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        body, is_otlp = bytearray(), scope["path"] == otlp.PATH
        while (message := await receive())["type"] == "http.request":
            body += message.get("body", b"")
            if is_otlp and len(body) > otlp.LARGEST_BODY:
                return await self.send_response(otlp.too_large(Headers(scope=scope).get("Content-Type")), send)
            if not is_otlp and len(body) > settings.DATA_UPLOAD_MAX_MEMORY_SIZE:
                refusal = problem(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, "The body is larger than 1 MiB.")
                return await self.send_response(refusal, send)
            if not message.get("more_body"):
                return await self._answer(scope, bytes(body), receive, send)
        return None

    async def _answer(self, scope: Any, body: bytes, receive: Any, send: Any) -> None:
        started = time.monotonic()
        while True:
            response = await self._view(scope, body)
            scope = scope | {AGAIN: True}
            if isinstance(response, EventStream):
                return await self._stream(response, scope, receive, send)
            if isinstance(response, StreamingHttpResponse):
                response.streaming_content = self._pieces(iter(response), receive)
            if not isinstance(response, HeldResponse) or not await response.hold(started, disconnect=receive):
                return await self.send_response(response, send)

    async def _stream(self, response: HttpResponseBase, scope: Any, receive: Any, send: Any) -> None:
        """Each round checks the key again, so revoking it ends the stream."""
        headers = [(name.encode(), value.encode()) for name, value in response.items() if name != "Content-Length"]
        await send({"type": "http.response.start", "status": response.status_code, "headers": headers})
        asked = [header for header in scope["headers"] if header[0] != b"last-event-id"]
        while isinstance(response, EventStream):
            await send({"type": "http.response.body", "body": response.content, "more_body": True})
            if not await response.hold(time.monotonic(), disconnect=receive):
                break
            response = await self._view(
                scope | {"headers": [*asked, (b"last-event-id", b"%d" % response.position)]}, b""
            )
        await send({"type": "http.response.body"})

    async def _pieces(self, pieces: Iterator[bytes], receive: Any) -> AsyncIterator[bytes]:
        """Django would read a download whole before it sent any of it."""

        def next_piece() -> bytes | None:
            try:
                return next(pieces, None)
            finally:
                release_database()

        gone = asyncio.ensure_future(receive())
        try:
            while not gone.done() and (piece := await asyncio.to_thread(next_piece)) is not None:
                yield piece
        finally:
            gone.cancel()

    async def _view(self, scope: Any, body: bytes) -> HttpResponseBase:
        return await asyncio.get_running_loop().run_in_executor(self.threads, self._run_view, scope, body)

    def _run_view(self, scope: Any, body: bytes) -> HttpResponseBase:
        logs.forget()
        signals.request_started.send(sender=type(self), scope=scope)
        request, error_response = self.create_request(scope, BytesIO(body))
        handler = self.api if scope["path"].startswith(("/api/v1/proposals", "/api/v1/runs")) else self
        response = error_response if request is None else handler.get_response(request)
        assert response is not None  # noqa: S101  # Django returns exactly one of the two.
        response.close()  # Gives the database connection back, which only this thread can do.
        return response
