"""Carries a real client's requests to the fake, and holds a long poll as the server does."""

import time
from collections.abc import Callable, Iterator

import anyio
import httpx2

from mehet_client.proposal import Proposal
from mehet_client.records import read
from mehet_client.retries import Deadline

POLL_SECONDS = 0.01


class Transport(httpx2.BaseTransport, httpx2.AsyncBaseTransport):
    def __init__(self, respond: Callable[[httpx2.Request], httpx2.Response], patience: float) -> None:
        self._respond, self._patience = respond, patience

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        responses = self._responses(request)
        while (response := next(responses)) is None:
            time.sleep(POLL_SECONDS)
        return response

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        responses = self._responses(request)
        while (response := next(responses)) is None:
            await anyio.sleep(POLL_SECONDS)
        return response

    def _responses(self, request: httpx2.Request) -> Iterator[httpx2.Response | None]:
        """Yields None for as long as the request is held."""
        seconds, until = float(request.url.params.get("wait", 0)), request.url.params.get("until")
        deadline, patience = Deadline(seconds), Deadline(self._patience)
        while (response := self._respond(request)).is_success and deadline.left:
            proposal = read(Proposal, response.json())
            if proposal.has_outcome or (until == "question" and proposal.open_question):
                break
            if seconds > self._patience and not patience.left:
                raise AssertionError(
                    f"Nobody acted on {proposal!r} for {self._patience} s. Decide before the wait, or give "
                    "FakeMehet a supervisor. An agent hears a question only if it waits with until='question'."
                )
            yield None
        yield response
