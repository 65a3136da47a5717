import re

import pytest

from agents.models import Agent
from approvals.workers import sweep
from tenants.models import Connection, Tenant
from tests.admin.pages import last_event, one, url
from tests.approvals.support import ago, answered, decided
from tests.support.documents import PASSWORD, complaint_closure, refund, webhook
from tests.support.live import Person, until
from tests.support.targets import HANG, HttpTarget

BRAKES = {
    "tenant": (Tenant, {}, "is_paused", "paused all actions"),
    "connection": (Connection, {"name": "payouts"}, "is_paused", "paused actions through payouts"),
    "agent": (Agent, {"name": "bot"}, "is_suspended", "suspended bot"),
}


def press(company, brake, way):
    model, lookup, field, _notice = BRAKES[brake]
    fields = {"action": f"{field}_{way}", "_selected_action": one(company, model, **lookup).pk}
    assert company.browser("admin").post(url(model), fields).status_code == 302


@pytest.fixture
def dispatched(monkeypatch):
    def run():
        sent = []
        monkeypatch.setattr(sweep, "dispatch", lambda tenant, connection, pk: sent.append(str(pk)))
        sweep.dispatch_due_actions()
        return sent

    return run


@pytest.mark.parametrize("brake", BRAKES)
def test_a_brake_holds_new_actions_and_retries_and_loses_nothing(acme, new_company, hook, dispatched, brake):
    retrying, waiting = answered(acme, hook, 429), acme.submit()
    acme.set(retrying, run_at=ago())
    press(acme, brake, "on")
    assert last_event(acme)[1]["changes"] == {BRAKES[brake][2]: [False, True]}
    assert re.search(r">\s*(Paused|Suspended)\s*<", acme.browser("admin").get(url(BRAKES[brake][0])).text)
    acme.reconfigure()  # The file knows no brakes, and lifts none.

    held = [acme.work(retrying), acme.work(acme.approve(waiting))]
    assert ([proposal["state"] for proposal in held], len(hook.requests), dispatched()) == (
        ["executing", "approved"],
        1,
        [],
    )
    assert BRAKES[brake][3] in acme.page().text
    assert acme.page("history/").text.count('title="Approved · paused"') == 2
    assert new_company().carry_out()["state"] == "executed"

    press(acme, brake, "off")
    assert sorted(dispatched()) == sorted(proposal["id"] for proposal in held)
    assert [acme.work(proposal)["state"] for proposal in held] == ["executed"] * 2
    assert BRAKES[brake][3] not in acme.page().text


def test_a_paused_action_can_be_undone(acme):
    press(acme, "tenant", "on")
    assert decided(acme, "undo", acme.approve(acme.submit()))["state"] == "pending"


def test_a_suspended_agent_reads_but_does_not_propose(acme):
    proposal = acme.submit()
    press(acme, "agent", "on")
    refused = acme.post(refund())
    assert (refused.status_code, "suspended" in refused.json()["detail"]) == (403, True)
    assert acme.get(proposal)["state"] == "pending"
    assert acme.post(refund(), agent="other-bot").status_code == 201


def test_a_hanging_connection_takes_only_its_share_of_the_workers(live, new_live_tenant, hook):
    with HttpTarget() as stuck:
        stuck.script.extend([HANG] * 40)
        tenant = new_live_tenant(
            connections=[webhook("stuck", stuck.url, timeout_seconds=120), webhook("fine", hook.url)],
            kinds=[{"name": "refund", "connection": "stuck"}, {"name": "complaint_closure", "connection": "fine"}],
        )
        lead = Person(live.url, "lead@example.com", PASSWORD)
        *hanging, other = [*(tenant.submit() for _ in range(40)), tenant.submit(complaint_closure())]
        for proposal in [*hanging, other]:
            lead.decide("approve", proposal)
        tenant.reaches(other, "executed")
        assert until(lambda: len(stuck.requests) >= 8 and len(stuck.requests)) == 8
        stuck.released.set()
        for proposal in hanging:
            tenant.reaches(proposal, "executed")
