"""The two clients. They differ only in how they send and sleep."""

from collections.abc import Callable, Coroutine
from functools import wraps
from time import sleep
from typing import Any, Concatenate, ParamSpec, Self, cast

import anyio
import httpx2
from anyio.lowlevel import current_token

from mehet_client import operations
from mehet_client.endpoint import Endpoint
from mehet_client.retries import Result, Steps

TIMEOUT = 30.0
RETRY_FOR = 60.0  # Long enough for a restart of the server.
# Each wait holds a connection, so a cap would make other calls queue behind people's decisions.
LIMITS = httpx2.Limits(max_connections=None, max_keepalive_connections=20)

Arguments = ParamSpec("Arguments")


def _blocking(
    operation: Callable[Concatenate[Endpoint, Arguments], Steps[Result]],
) -> Callable[Concatenate["Mehet", Arguments], Result]:
    @wraps(operation)
    def method(self: "Mehet", /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        steps, reply = operation(self._endpoint, *args, **kwargs), None
        while True:
            try:
                step = steps.send(reply)
            except StopIteration as end:
                return cast(Result, end.value)
            reply = self._take(step)

    return method


def _awaitable(
    operation: Callable[Concatenate[Endpoint, Arguments], Steps[Result]],
) -> Callable[Concatenate["AsyncMehet", Arguments], Coroutine[Any, Any, Result]]:
    @wraps(operation)
    async def method(self: "AsyncMehet", /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        steps, reply = operation(self._endpoint, *args, **kwargs), None
        while True:
            try:
                step = steps.send(reply)
            except StopIteration as end:
                return cast(Result, end.value)
            reply = await self._take(step)

    return method


class Mehet:
    """One agent's client. Threads can share it.

    `url` and `key` default to MEHET_URL and MEHET_KEY. `timeout` is the seconds that one request may stall, and
    `retry_for` the seconds for which a call is retried. An `http` client of your own stays yours to close.
    """

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        timeout: float = TIMEOUT,
        retry_for: float = RETRY_FOR,
        http: httpx2.Client | None = None,
    ) -> None:
        self._http, self._owns_http = http or httpx2.Client(limits=LIMITS), http is None
        self._endpoint = Endpoint(self._http, url, key, timeout, retry_for)

    propose = _blocking(operations.propose)
    preview = _blocking(operations.preview)
    get = _blocking(operations.get)
    wait = _blocking(operations.wait)
    list = _blocking(operations.list_proposals)
    withdraw = _blocking(operations.withdraw)
    answer = _blocking(operations.answer)
    upload = _blocking(operations.upload)
    kinds = _blocking(operations.kinds)

    def _take(self, step: httpx2.Request | float) -> httpx2.Response | httpx2.RequestError | None:
        if not isinstance(step, httpx2.Request):
            sleep(step)
            return None
        try:
            return self._http.send(step, follow_redirects=False)
        except httpx2.RequestError as error:
            return error

    def close(self) -> None:
        if self._owns_http:
            self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


class AsyncMehet:
    """The same as `Mehet`, with methods to await. Tasks can share it."""

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        timeout: float = TIMEOUT,
        retry_for: float = RETRY_FOR,
        http: httpx2.AsyncClient | None = None,
    ) -> None:
        self._owns_http, http = http is None, http or httpx2.AsyncClient(limits=LIMITS)
        self._last_used: tuple[object, httpx2.AsyncClient] = (None, http)  # With its event loop.
        self._endpoint = Endpoint(http, url, key, timeout, retry_for)

    propose = _awaitable(operations.propose)
    preview = _awaitable(operations.preview)
    get = _awaitable(operations.get)
    wait = _awaitable(operations.wait)
    list = _awaitable(operations.list_proposals)
    withdraw = _awaitable(operations.withdraw)
    answer = _awaitable(operations.answer)
    upload = _awaitable(operations.upload)
    kinds = _awaitable(operations.kinds)

    @property
    def _http(self) -> httpx2.AsyncClient:
        """Connections die with their event loop, and a program may call asyncio.run() once for each job."""
        (last_loop, http), loop = self._last_used, current_token()
        if self._owns_http and last_loop not in (None, loop):
            http = httpx2.AsyncClient(limits=LIMITS)
        self._last_used = loop, http
        return http

    async def _take(self, step: httpx2.Request | float) -> httpx2.Response | httpx2.RequestError | None:
        if not isinstance(step, httpx2.Request):
            await anyio.sleep(step)
            return None
        try:
            return await self._http.send(step, follow_redirects=False)
        except httpx2.RequestError as error:
            return error

    async def aclose(self) -> None:
        if self._owns_http:
            await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        await self.aclose()
