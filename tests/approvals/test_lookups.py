from datetime import timedelta
from uuid import UUID

import pytest
from django.utils import timezone

from approvals import lifecycle
from approvals.models import Kind, Lookup
from approvals.tenant_config import current_config
from approvals.workers.look_up import look_up
from connectors.outcomes import Done, Refused
from mehet.tenantfile.reading import FileError
from tests.admin.pages import one, url
from tests.approvals.support import ago, decided, history, start_lookup
from tests.support.documents import refund
from tests.support.targets import DROP, Reply

LOOKUP = {
    "connection": "shop",
    "tool": "refunds",
    "arguments": {"id": "payload.order_id"},
    "holds": "facts.refunds.exists(r, r.key == key)",
}


@pytest.fixture
def ledger(hook):
    """The shop's refunds. It loses every request to refund, so a test says which ones it paid."""
    refunds = [{"key": "of another refund"}]
    hook.answer = lambda request: Reply(200, {"refunds": refunds}) if request.method == "GET" else DROP
    return refunds


@pytest.fixture
def build(new_company, hook, ledger):
    def build(lookup=LOOKUP):
        operations = {"refunds": "GET /orders/{id}/refunds", "refund": "POST /refunds"}
        shop = {"name": "shop", "type": "http", "url": hook.url, "operations": operations, "read_tools": ["refunds"]}
        kind = {"name": "refund", "connection": "shop", "tool": "refund"} | ({"lookup": lookup} if lookup else {})
        return new_company(connections=[shop], kinds=[kind])

    return build


@pytest.fixture
def shop(build):
    return build()


@pytest.fixture
def unknown(shop):
    proposal = shop.carry_out(refund(order_id="A-1"))
    assert proposal["state"] == "unknown"
    return proposal


def paid(ledger, proposal):
    ledger.append({"key": f"{proposal['id']}-1"})


def resolved(company, proposal, outcome):
    return decided(company, "resolve", proposal, outcome=outcome, reason="Asked the bank")


def calls(hook):
    return [f"{request.method} {request.path}" for request in hook.requests]


def test_finding_it_turns_unknown_into_executed(shop, unknown, ledger, hook):
    paid(ledger, unknown)
    row = shop.row(shop.look_up(unknown))
    assert (row.state, row.result, row.needs_attention, row.look_at) == ("executed", {"refunds": ledger}, False, None)
    assert (history(shop, unknown)[-1], calls(hook)) == ("found", ["POST /refunds", "GET /orders/A-1/refunds"])


@pytest.mark.parametrize(
    "reply",
    [Reply(200, {"refunds": [{"key": "other"}]}), Reply(200, {}), Reply(200, b"<p>"), Reply(404), Reply(500), DROP],
    ids=["others", "another shape", "no JSON", "404", "500", "no reply"],
)
def test_finding_nothing_leaves_it_to_a_person_and_asks_again(shop, unknown, ledger, hook, reply):
    hook.script.append(reply)
    row = shop.row(shop.look_up(unknown))
    assert (row.state, row.needs_attention) == ("unknown", True)
    paid(ledger, unknown)
    assert shop.look_up(unknown)["state"] == "executed"


@pytest.mark.parametrize("then", [(), ("retry",), ("retry", "approve"), ("dismiss",)], ids=str)
def test_finding_it_after_a_person_said_failed_calls_for_attention(shop, unknown, ledger, hook, then):
    proposal = shop.look_up(resolved(shop, unknown, "failed"))
    for action in then:
        proposal = decided(shop, action, proposal)
    paid(ledger, unknown)
    shop.look_up(proposal)
    row = shop.row(shop.work(proposal))
    assert (row.state, row.needs_attention, history(shop, unknown)[-1]) == ("executed", True, "executed_late")
    assert calls(hook).count("POST /refunds") == 1


def test_once_a_person_says_executed_the_tool_is_not_asked(shop, unknown, hook):
    row = shop.row(shop.look_up(resolved(shop, unknown, "executed")))
    assert (row.look_at, calls(hook)) == (None, ["POST /refunds"])


def test_it_asks_less_often_with_age_and_stops_after_thirty_days(shop, unknown):
    shop.set(unknown, key_first_used_at=ago(days=2), approved_at=ago(days=2))
    wait = shop.row(shop.look_up(unknown)).look_at - timezone.now()
    assert timedelta(minutes=50) < wait <= timedelta(hours=1)
    shop.set(unknown, key_first_used_at=ago(days=31), approved_at=ago(days=31))
    assert shop.row(shop.look_up(unknown)).look_at is None


def test_a_lookup_added_later_settles_what_was_unknown_before(build, ledger):
    shop = build(lookup=None)
    proposal = shop.carry_out()
    paid(ledger, proposal)
    assert shop.look_up(proposal)["state"] == "unknown"
    shop.reconfigure(kinds=[shop.document["kinds"][0] | {"lookup": LOOKUP}])
    assert shop.look_up(proposal)["state"] == "executed"


def test_a_second_delivery_of_the_task_asks_nothing(shop, unknown, hook):
    with shop.scope():
        assert start_lookup(shop, unknown)
        look_up(shop.tenant.pk, UUID(unknown["id"]))
    assert calls(hook) == ["POST /refunds"]


def test_a_stalled_lookup_does_not_overrule_a_later_one(shop, unknown):
    with shop.scope():
        config, stalled = current_config(shop.tenant.pk), start_lookup(shop, unknown)
        shop.set(unknown, look_at=ago())
        later = start_lookup(shop, unknown)
        lifecycle.finish_lookup(config, later, Refused("refund_failed", "It came back."))
        lifecycle.finish_lookup(config, stalled, Done({}))
    assert shop.get(unknown)["state"] == "failed"


def test_a_tool_that_writes_is_refused_as_a_lookup(build):
    with pytest.raises(FileError, match="refund is not among the read-only tools of shop"):
        build(LOOKUP | {"tool": "refund"})


@pytest.mark.parametrize("lookup", [LOOKUP, None])
def test_a_kinds_page_leads_to_its_lookup_or_offers_one(build, lookup):
    shop = build(lookup)
    kind = one(shop, Kind)
    link = url(one(shop, Lookup)) if lookup else f"{url(Lookup, 'add')}?kind={kind.pk}"
    assert f'href="{link}"' in shop.browser("admin").get(url(kind)).text
