"""Serves Django's synchronous views under ASGI from a fixed pool of threads.

Django's ASGI handler starts a thread for each request and keeps it until the response is sent, so every waiting agent
and every slow download would hold one. Here a request has a thread only while its view runs, or makes one chunk.
"""

import asyncio
import re
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http import HTTPStatus
from io import BytesIO
from tempfile import SpooledTemporaryFile
from typing import IO, Any, TypeVar

from django.conf import settings
from django.core import signals
from django.core.handlers.asgi import ASGIRequest
from django.core.handlers.wsgi import WSGIHandler
from django.http import HttpResponse, HttpResponseBadRequest, HttpResponseBase, StreamingHttpResponse
from starlette.datastructures import Headers

from agents.api import otlp
from agents.api.long_poll import AGAIN, EventStream, HeldResponse
from agents.problems import problem
from approvals.attachments import LARGEST_FILE
from connectors.rest.openapi import LARGEST_DOCUMENT
from infra import logs
from infra.db.connections import release_database

T = TypeVar("T")
# The largest file, by the path that takes it.
UPLOADS = {r"/admin/tenants/connection/\d+/import/": LARGEST_DOCUMENT, "/api/v1/attachments": LARGEST_FILE}


def _refusal_of_size(scope: Any, size: int) -> HttpResponse | None:
    if scope["path"] == otlp.PATH:
        return otlp.too_large(Headers(scope=scope).get("Content-Type")) if size > otlp.LARGEST_BODY else None
    if size <= settings.DATA_UPLOAD_MAX_MEMORY_SIZE:
        return None
    limit = next((most for path, most in UPLOADS.items() if re.fullmatch(path, scope["path"])), 0)
    # A file that is a little too large gets its form's message.
    if size > limit + settings.DATA_UPLOAD_MAX_MEMORY_SIZE:
        return problem(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"The body is larger than {max(limit // 2**20, 1)} MiB.")
    return None


async def _send_headers(response: HttpResponseBase, send: Any) -> None:
    cookies = [("Set-Cookie", cookie.OutputString()) for cookie in response.cookies.values()]
    headers = [(name.encode("ascii"), value.encode("latin-1")) for name, value in (*response.items(), *cookies)]
    await send({"type": "http.response.start", "status": response.status_code, "headers": headers})


async def _send_whole(response: HttpResponse, send: Any) -> None:
    await _send_headers(response, send)
    await send({"type": "http.response.body", "body": response.content})


def _next_chunk(chunks: Iterator[bytes]) -> bytes | None:
    try:
        return next(chunks, None)
    finally:
        release_database()


class PooledHandler:
    def __init__(self) -> None:
        self.django = WSGIHandler()  # It runs the middleware and the view in the calling thread.
        self.threads = ThreadPoolExecutor(settings.WEB_THREADS, thread_name_prefix="web")

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        # A large body waits on disk, since nobody has been authenticated yet.
        with SpooledTemporaryFile(settings.DATA_UPLOAD_MAX_MEMORY_SIZE) as body:
            while (message := await receive())["type"] == "http.request":
                body.write(message.get("body", b""))
                if refusal := _refusal_of_size(scope, body.tell()):
                    return await _send_whole(refusal, send)
                if not message.get("more_body"):
                    return await self._respond(scope, body, receive, send)
        return None

    async def _respond(self, scope: Any, body: IO[bytes], receive: Any, send: Any) -> None:
        started = time.monotonic()
        while True:
            response = await self._in_thread(partial(self._run_view, scope, body))
            scope, body = scope | {AGAIN: True}, BytesIO()  # Only a GET is held, and Django has closed the body.
            if isinstance(response, EventStream):
                return await self._send_events(response, scope, receive, send)
            if isinstance(response, StreamingHttpResponse):
                return await self._send_chunks(response, receive, send)
            if not isinstance(response, HeldResponse) or not await response.hold(started, disconnect=receive):
                return await _send_whole(response, send)

    async def _send_events(self, response: HttpResponseBase, scope: Any, receive: Any, send: Any) -> None:
        """Each round runs the view and checks the key again, so revoking the key ends the stream."""
        del response["Content-Length"]
        await _send_headers(response, send)
        asked = [header for header in scope["headers"] if header[0] != b"last-event-id"]
        while isinstance(response, EventStream):
            await send({"type": "http.response.body", "body": response.content, "more_body": True})
            if not await response.hold(time.monotonic(), disconnect=receive):
                break
            headers = [*asked, (b"last-event-id", b"%d" % response.position)]
            response = await self._in_thread(partial(self._run_view, scope | {"headers": headers}, BytesIO()))
        await send({"type": "http.response.body"})

    async def _send_chunks(self, response: StreamingHttpResponse, receive: Any, send: Any) -> None:
        next_chunk, disconnect = partial(_next_chunk, iter(response)), asyncio.ensure_future(receive())
        try:
            await _send_headers(response, send)
            # Chunks are made outside the views' pool, so that large exports cannot crowd out the pages.
            while not disconnect.done() and (chunk := await asyncio.to_thread(next_chunk)) is not None:
                await send({"type": "http.response.body", "body": chunk, "more_body": True})
            await send({"type": "http.response.body"})
        finally:
            disconnect.cancel()
            await asyncio.to_thread(response.close)

    async def _in_thread(self, work: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self.threads, work)

    def _run_view(self, scope: Any, body: IO[bytes]) -> Any:
        logs.forget()
        body.seek(0)
        try:
            request = ASGIRequest(scope, body)
        except UnicodeDecodeError:
            return HttpResponseBadRequest()
        signals.request_started.send(sender=type(self), scope=scope)
        response = self.django.get_response(request)
        # Only this thread can give its database connection back. A stream is closed once it has been sent.
        if response.streaming:
            release_database()
        else:
            response.close()
        return response
