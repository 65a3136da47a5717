import base64
import json
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Literal

import httpx2

from mehet_client.callbacks import signature
from mehet_client.clients import AsyncMehet, Mehet
from mehet_client.proposal import Proposal
from mehet_client.records import read
from mehet_client.testing.api import Api
from mehet_client.testing.kinds import BUILT_IN, FakeKind
from mehet_client.testing.refusal import Refusal
from mehet_client.testing.store import URL, Row, Store
from mehet_client.testing.transport import Transport
from mehet_client.wire import encoded

Outcome = Literal["executed", "failed", "unknown"]

ERRORS = {
    "executed": None,
    "failed": {"code": "refused", "message": "The target refused the action."},
    "unknown": {"code": "no_answer", "message": "The target's reply was lost."},
}


def _copy_of(row: Row) -> Proposal:
    return read(Proposal, json.loads(encoded(row)))


class FakeMehet:
    """A server in memory, on which your test plays the supervisor. Its clients are the real ones.

    `supervisor` is called with each new proposal, and again after each answer. `kinds` adds to the built-in kinds.
    A wait that is longer than `patience` seconds fails the test if nobody acts in that time.
    """

    secret = "whsec_" + base64.b64encode(b"The secret of a fake Mehet.").decode()

    def __init__(
        self,
        supervisor: Callable[[Proposal], object] | None = None,
        *,
        kinds: Iterable[FakeKind] = (),
        patience: float = 5,
    ) -> None:
        self.supervisor = supervisor
        self._store, self._lock = Store([*BUILT_IN, *kinds]), threading.RLock()
        self._api, self._transport = Api(self._store, self._call_supervisor), Transport(self._respond, patience)

    def client(self) -> Mehet:
        return Mehet(URL, "fake", http=httpx2.Client(transport=self._transport, trust_env=False))

    def async_client(self) -> AsyncMehet:
        return AsyncMehet(URL, "fake", http=httpx2.AsyncClient(transport=self._transport, trust_env=False))

    @property
    def proposals(self) -> list[Proposal]:
        """Everything that was proposed, oldest first."""
        with self._lock:
            return [_copy_of(row) for row in self._store.rows.values()]

    @property
    def callbacks(self) -> list[tuple[bytes, dict[str, str]]]:
        """The body and the headers of each callback so far, signed with `secret`."""
        timestamp, signed = str(int(time.time())), []
        with self._lock:
            for message_id, body in self._store.messages:
                headers = {"Content-Type": "application/json", "webhook-id": message_id, "webhook-timestamp": timestamp}
                signed.append(
                    (body, headers | {"webhook-signature": signature(self.secret, message_id, timestamp, body)})
                )
        return signed

    def approve(self, proposal: Proposal | str, *, outcome: Outcome = "executed", result: Any = None) -> None:
        """Approves, and carries the action out at once. `result` is the target's reply."""
        with self._acting_on(proposal) as row:
            self._store.decide(row, "approve", None, {"state": outcome, "error": ERRORS[outcome], "result": result})

    def edit(self, proposal: Proposal | str, /, **changes: Any) -> None:
        """Changes fields of the payload and approves, as a supervisor's “Save and approve” does."""
        with self._acting_on(proposal) as row:
            self._store.revise(row, json.loads(encoded(row["payload"] | changes)), by_supervisor=True)
            self.approve(proposal)

    def reject(self, proposal: Proposal | str, reason: str = "Rejected in a test") -> None:
        with self._acting_on(proposal) as row:
            self._store.decide(row, "reject", reason, {"state": "rejected"})

    def ask(self, proposal: Proposal | str, question: str) -> None:
        with self._acting_on(proposal) as row:
            self._store.ask(row, question)

    def expire(self, proposal: Proposal | str) -> None:
        with self._acting_on(proposal) as row:
            self._store.change(row, state="expired")

    def resolve(self, proposal: Proposal | str, outcome: Literal["executed", "failed"]) -> None:
        """Says what really became of a proposal that is unknown."""
        with self._acting_on(proposal, "unknown") as row:
            self._store.change(row, state=outcome, error=ERRORS[outcome])

    @contextmanager
    def _acting_on(self, proposal: Proposal | str, state: str = "pending") -> Iterator[Row]:
        """A mistake of the test is no MehetError, which the code under test might catch."""
        with self._lock:
            try:
                row = self._store.row(proposal.id if isinstance(proposal, Proposal) else proposal)
                if row["state"] != state:
                    raise Refusal(409, f"The proposal is {row['state']}, not {state}.")
                yield row
            except Refusal as refusal:
                raise AssertionError(f"A supervisor could not do this. {refusal}") from None

    def _respond(self, request: httpx2.Request) -> httpx2.Response:
        with self._lock:
            return self._api.respond(request)

    def _call_supervisor(self, proposal_id: str) -> None:
        if self.supervisor:
            self.supervisor(_copy_of(self._store.rows[proposal_id]))
