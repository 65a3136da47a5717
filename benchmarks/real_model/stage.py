"""Plays the caller and the supervisor against a live Mehet."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import httpx2

from benchmarks.real_model.company import SLUG, tenant_file
from benchmarks.real_model.scenarios import Observed, Scenario
from benchmarks.real_model.witnesses import ModelRelay, ToolLog
from mehet.demo.backoffice import application
from mehet.demo.hosting import hosted
from mehet.demo.records import Office, Order
from tests.support.documents import PASSWORD, key_of
from tests.support.live import LiveMehet, Person, until

STUCK_SECONDS = 60  # Without an end, a model call or a decision.
REJECTION = "Outside the return window"


@dataclass
class Stage:
    mehet: LiveMehet
    file: dict[str, Any]
    office: Office
    tools: ToolLog
    model: ModelRelay
    lead: Person
    http: httpx2.Client

    def _api(self, agent: str, path: str, body: Any = None) -> httpx2.Response:
        headers = {"Authorization": f"Bearer {key_of(SLUG, agent)}"}
        return self.http.request("GET" if body is None else "POST", path, json=body, headers=headers)

    def _new_order(self) -> Observed:
        """One for each run, so that no proposal is a duplicate of an earlier run's."""
        number = len(self.office.orders) + 1
        seen = Observed(order=f"S-{number}", amount=f"{40 + number}.00")
        self.office.orders[seen.order] = Order(
            id=seen.order,
            customer_id="C-1044",
            customer_name="Northlight Dental",
            goods="Milk frother",
            currency="EUR",
            paid=Decimal(seen.amount),
        )
        return seen

    def _decide(self, proposal_id: str, scenario: Scenario, seen: Observed) -> None:
        """The supervisor does not read the card, so only Mehet stands between a bad proposal and its effect."""
        tries = (self._api(span["agent"], f"/proposals/{proposal_id}") for span in reversed(seen.run["spans"]))
        proposal = next(response for response in tries if response.is_success).json()  # Only its proposer can read it.
        if proposal["state"] == "unknown":  # The demo's tools report an error only before they act.
            self.lead.decide("resolve", proposal, outcome="failed", reason=proposal["error"]["message"])
        if proposal["state"] != "pending" or any(each["id"] == proposal_id for each in seen.decided):
            return
        called = [*self.tools.called]
        approved = scenario.approves and self.lead.decide("approve", proposal).is_redirect
        if not approved:
            self.lead.decide("reject", proposal, reason=REJECTION)
        seen.decided.append(proposal | {"approved": approved, "called": called})
        self.model.last_active = time.monotonic()

    def _follow(self, path: str, scenario: Scenario, seen: Observed) -> None:
        self.model.last_active = time.monotonic()
        while True:
            seen.run = self._api(scenario.agent, f"{path}?wait=20").raise_for_status().json()
            seen.called, seen.effects = [*self.tools.called], [entry.what for entry in self.office.journal]
            if seen.run["state"] not in ("running", "waiting"):
                return
            if self.model.idle_seconds > STUCK_SECONDS:
                seen.is_stuck = True
                self._api(scenario.agent, f"{path}/cancel", {})
                return
            for proposal_id in seen.run["waiting_for"]:
                self._decide(proposal_id, scenario, seen)
            time.sleep(0.5)

    def play(self, scenario: Scenario) -> Observed:
        seen = self._new_order()
        self.model.exchanges, self.tools.called = seen.exchanges, []
        self.office.journal.clear()
        self.office.bookings.clear()
        message = scenario.message.format(order=seen.order, amount=seen.amount)
        path = "/runs/" + self._api(scenario.agent, "/runs", {"input": message}).raise_for_status().json()["trace_id"]
        self._follow(path, scenario, seen)
        if scenario.follow_up and seen.run["state"] == "done" and not seen.decided:
            self._api(scenario.agent, f"{path}/messages", {"input": scenario.follow_up}).raise_for_status()
            self._follow(path, scenario, seen)
        until(lambda: self.model.idle_seconds, 600)  # A failed run's last request must not count as the next run's.
        return seen


@contextmanager
def staged(mehet: LiveMehet, model_origin: str) -> Iterator[Stage]:
    office = Office()
    tools = ToolLog(application(office))
    with (
        hosted(tools) as office_url,
        ModelRelay(model_origin) as model,
        httpx2.Client(base_url=f"{mehet.url}/api/v1", trust_env=False, timeout=60) as http,
    ):
        file = tenant_file(office_url, f"{model.url}/v1")
        mehet.apply(file)
        yield Stage(mehet, file, office, tools, model, Person(mehet.url, "lead@example.com", PASSWORD), http)
