"""Sends a request until it gets a final answer. It does no I/O, so the sync and the async client share it."""

import logging
import random
import ssl
from collections.abc import Callable, Generator
from time import monotonic
from typing import Any, TypeVar

import httpx2

from mehet_client.errors import ApiError, RateLimited, Unavailable
from mehet_client.wire import decoded

FIRST_DELAY = 0.25
LONGEST_DELAY = 5.0
NEVER_SENT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.PoolTimeout)

Result = TypeVar("Result")
# Yields a request to send, or seconds to sleep. It gets back the response, or the error that came instead.
Steps = Generator[httpx2.Request | float, httpx2.Response | httpx2.RequestError | None, Result]

logger = logging.getLogger("mehet_client")


class Deadline:
    def __init__(self, seconds: float) -> None:
        self.at = monotonic() + seconds

    @property
    def left(self) -> float:
        return max(self.at - monotonic(), 0.0)


def _is_bad_certificate(error: BaseException | None) -> bool:
    while error is not None and not isinstance(error, ssl.SSLCertVerificationError):
        error = error.__cause__ or error.__context__
    return error is not None


def _without_response(request: httpx2.Request, cause: httpx2.RequestError) -> ApiError:
    message = f"No response from {request.url.netloc.decode()}: {str(cause) or type(cause).__name__}"
    is_final = isinstance(cause, httpx2.LocalProtocolError) or _is_bad_certificate(cause)
    error = ApiError(message) if is_final else Unavailable(message)
    error.__cause__ = cause
    return error


def exchange(build: Callable[[], httpx2.Request], deadline: Deadline) -> Steps[dict[str, Any]]:
    """Every request of this client is safe to repeat, so it retries even where a reply was lost."""
    delay, may_have_arrived = FIRST_DELAY, False
    while True:
        request = build()
        reply = yield request
        try:
            if isinstance(reply, httpx2.RequestError):
                may_have_arrived |= not isinstance(reply, NEVER_SENT)
                raise _without_response(request, reply)
            if reply is not None:
                may_have_arrived |= reply.is_server_error
                return decoded(reply)
        except ApiError as error:
            error.may_have_arrived = may_have_arrived
            asked, left = error.retry_after or 0, deadline.left
            if not isinstance(error, Unavailable | RateLimited) or asked >= left:
                raise
            logger.log(logging.WARNING if delay == FIRST_DELAY else logging.DEBUG, "Retrying. %s", error)
            # The jitter keeps agents that lost the same server from returning at the same moment.
            yield min(max(asked, delay * random.uniform(0.5, 1)), left)  # noqa: S311
            delay = min(delay * 2, LONGEST_DELAY)
