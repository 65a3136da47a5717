"""The agent and the supervisors. They send again until they are answered, and note what they were told."""

import itertools
import math
import re
import time
from collections import Counter
from dataclasses import dataclass, field

import httpx2

from tests.chaos.deployment import SUPERVISORS
from tests.support.documents import PASSWORD, key_of
from tests.support.live import Person

PATIENCE_SECONDS = 90


@dataclass
class Click:
    by: str
    action: str
    seen_version: int
    terms: dict  # The payload on the screen, with the person's own edit.
    at: float
    flags: tuple = ()  # The codes of the warnings on the screen.
    is_partial: bool = False  # The card promised that someone else would approve too.
    acknowledged: bool = False
    in_doubt: bool = False  # An answer was lost, so a later refusal may mean "you have already done that".

    @property
    def version(self):
        """The one that it decides. An edit approves the version that it makes."""
        return self.seen_version + (self.action == "edit")

    @property
    def verdict(self):
        return {"approve": "approve", "edit": "approve", "reject": "reject"}.get(self.action)


@dataclass
class Case:
    """One order, as its clients know it."""

    tenant: str
    kind: str
    payload: dict
    ids: set = field(default_factory=set)
    clicks: list = field(default_factory=list)
    after: str | None = None
    twin: "Case | None" = None  # An earlier case for the same order, spelt otherwise.
    backed_up_at: float = math.inf  # Later clicks are lost when that backup is restored.

    @property
    def order(self):
        return self.payload["order_id"]


class Clients:
    def __init__(self, urls):
        self.urls = itertools.cycle(urls)
        self.api = httpx2.Client(trust_env=False, timeout=30)
        self.people = {name: Person(urls[0], f"{name}@example.com", PASSWORD) for name in SUPERVISORS}
        self.cases, self.resent = [], Counter()

    def _insist(self, send, expected):
        """The answer, and whether an earlier one was lost."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        tries = 0
        while time.monotonic() < deadline:
            try:
                response = send(next(self.urls))
            except httpx2.TransportError:
                self.resent["no answer"] += 1
            else:
                if response.status_code in expected:
                    return response, tries > 0
                assert response.status_code == 503, f"{response.url} answered {response.status_code}"
                self.resent["503"] += 1
            time.sleep(min(0.05 * tries, 0.5))
            tries += 1
        raise TimeoutError(f"No answer in {PATIENCE_SECONDS} s.")

    def case(self, tenant, kind, order, amount="100.00"):
        case = Case(tenant, kind, {"order_id": order, "amount": amount, "currency": "EUR", "reason": "Damaged"})
        self.cases.append(case)
        return case

    def submit_once(self, case, url):
        headers = {"Authorization": f"Bearer {key_of(case.tenant)}", "Idempotency-Key": case.order}
        body = {"kind": case.kind, "payload": case.payload, "after": case.after}
        response = self.api.post(f"{url}/api/v1/proposals", json=body, headers=headers)
        if response.is_success:
            case.ids.add(response.json()["id"])
        return response

    def submit(self, case):
        return self._insist(lambda url: self.submit_once(case, url), (200, 201))[0].json()

    def _get(self, tenant, path, **query):
        headers = {"Authorization": f"Bearer {key_of(tenant)}"}
        return self._insist(lambda url: self.api.get(url + path, params=query, headers=headers), (200,))[0].json()

    def read(self, case):
        return self._get(case.tenant, f"/api/v1/proposals/{min(case.ids)}")

    def proposals(self, tenant, **query):
        cursor = ""
        while cursor is not None:
            page = self._get(tenant, "/api/v1/proposals", limit=200, cursor=cursor, **query)
            yield from page["items"]
            cursor = page["next_cursor"]

    def click(self, case, seen, name, action, **fields):
        terms = seen["payload"] | (fields if action == "edit" else {})
        click = Click(f"{name}@example.com", action, seen["version"], terms, time.monotonic(), in_doubt=True)
        click.flags = tuple(flag["code"] for flag in seen["flags"])
        click.is_partial = seen["approvals_needed"] - sum(not each["voided"] for each in seen["decisions"]) > 1
        case.clicks.append(click)
        path = f"/t/{case.tenant}/proposals/{seen['id']}/{action}"
        response, click.in_doubt = self._insist(
            lambda url: self.people[name].post(url + path, version=seen["version"], **fields), (302, 409, 422)
        )
        assert "login" not in response.headers.get("Location", ""), f"{name} was signed out."
        click.acknowledged = response.status_code == 302
        return click

    def release(self, tenant, *, carried_out):
        """What an admin does after a restore."""
        admin = Person(next(self.urls), "admin@example.com", PASSWORD)
        while True:
            page = admin.http.get("/admin/restored/", params={"tenant": tenant}, follow_redirects=True).text
            if not (shown := re.findall(r'name="proposals" value="([^"]+)"', page)):
                return
            [restore] = set(re.findall(r'name="restore" value="([^"]+)"', page))
            paid = [pk for pk in shown if pk in carried_out]
            admin.post("/admin/restored/", restore=restore, proposals=shown, carried_out=paid, is_compared="on")
