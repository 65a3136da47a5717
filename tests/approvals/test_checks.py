"""Checked facts, from a real MCP server."""

from typing import Any
from uuid import UUID

import pytest
from mcp.server.mcpserver import MCPServer

from approvals import lifecycle
from approvals.checks.facts import Facts
from approvals.checks.running import CheckRun
from approvals.models import Check
from approvals.tenant_config import current_config
from mehet.demo.hosting import hosted
from tests.approvals.support import ago, answered, claim, codes, decided, followed, messages, standing
from tests.support.documents import key_of, refund, webhook

CHECK = {
    "connection": "shop",
    "tool": "get_order",
    "arguments": {"id": "payload.order_id"},
    "holds": "amount <= double(facts.refundable)",
    "ok": "{refundable} refundable",
    "message": "Only {refundable} is refundable",
    "show": ["refundable", "name"],
}


class Shop:
    def __init__(self):
        server = MCPServer("shop")

        @server.tool()
        def get_order(id: str) -> dict[str, Any]:
            self.asked.append(id)
            if self.order is None:
                raise LookupError("No such order")
            return self.order

        self.app = server.streamable_http_app(stateless_http=True, json_response=True)


@pytest.fixture(scope="module")
def shop_server():
    shop = Shop()

    async def app(scope, receive, send):
        if scope["type"] == "http" and shop.is_down:
            await send({"type": "http.response.start", "status": 503})
            await send({"type": "http.response.body"})
        else:
            await shop.app(scope, receive, send)

    with hosted(app) as url:
        shop.url = f"{url}/mcp"
        yield shop


@pytest.fixture
def shop(shop_server):
    vars(shop_server).update(asked=[], is_down=False, order={"refundable": "1536.6", "name": "Ada Kiss"})
    return shop_server


def kinds(*checks):
    return [{"name": "refund", "connection": "payouts", "checks": list(checks)}]


@pytest.fixture
def checking(new_company, hook, shop):
    def build(*more, **check):
        source = {"name": "shop", "type": "mcp", "url": shop.url, "read_tools": ["get_order"]}
        return new_company(connections=[webhook("payouts", hook.url), source], kinds=kinds(CHECK | check, *more))

    return build


def test_a_submission_does_not_wait_for_the_check_that_follows_it(checking, shop):
    company = checking(CHECK | {"holds": "true"})
    proposal = company.submit(refund(order_id="A"))
    assert shop.asked == []
    company.check(proposal)
    checked = company.check(proposal)  # A second delivery.
    result = company.row(proposal).check_results[0]
    assert (shop.asked, checked["version"], checked["flags"]) == (["A"], 1, [])
    assert result["text"] == "€1,536.60 refundable"
    assert result["facts"] == [["refundable", "€1,536.60"], ["name", "Ada Kiss"]]


@pytest.mark.parametrize(
    ("answer", "shown"),
    [
        ({"left": 12.5}, "€12.50"),
        ({"left": "0.125"}, "€0.125"),
        ({"left": 7, "currency": "usd"}, "$7.00"),
        ({"left": 7, "currency": 978}, "€7.00"),
        ({"left": "none\nat all"}, "none at all"),
        ({}, "—"),
    ],
)
def test_money_is_shown_unrounded_in_the_systems_own_currency(answer, shown):
    assert Facts(Check(holds="amount <= facts.left"), answer, "EUR", {}).shown("left") == shown


def test_a_check_replaces_the_agents_claim_of_a_name(checking):
    company = checking(customer_name="facts.name")
    line = company.check(company.submit(refund(customer_id="C", customer_name="Someone Else")))["line"]
    assert ("Ada Kiss" in line, "Someone Else" in line) == (True, False)


def test_facts_that_change_during_the_wait_send_it_back(checking, shop, hook):
    company = checking()
    approved = company.approve(company.check(company.submit()))
    shop.order["refundable"] = "5"
    back = company.work(approved)
    assert (back["state"], back["version"], standing(back), hook.requests) == ("pending", 2, [], [])
    assert back["flags"] == [{"code": "check_failed", "message": "Only €5.00 is refundable"}]


@pytest.mark.parametrize(("then", "state"), [("5", "executed"), ("4", "pending")])
def test_a_failure_that_the_approver_saw_stops_nothing_unless_it_has_changed(checking, shop, then, state):
    company, shop.order["refundable"] = checking(), "5"
    approved = company.approve(company.check(company.submit()))
    shop.order["refundable"] = then
    assert (company.work(approved)["state"], len(shop.asked)) == (state, 2)


def test_an_approval_that_outruns_the_check_does_not_escape_it(checking, hook):
    back = checking().carry_out(refund("2000"))
    assert (back["state"], codes(back), hook.requests) == ("pending", ["check_failed"], [])


@pytest.mark.parametrize("order", [None, {}, {"refundable": "plenty"}, {"refundable": [1]}])
def test_a_check_that_breaks_warns_and_never_rejects(checking, shop, order):
    company, shop.order = checking(), order
    warned = company.check(company.submit())
    assert (warned["state"], codes(warned)) == ("pending", ["check_failed"])
    assert company.work(company.approve(warned))["state"] == "executed"


@pytest.mark.parametrize("trouble", [{"order": None}, {"order": {}}, {"is_down": True}])
def test_nobody_approves_past_a_rejecting_check_that_has_no_answer(checking, shop, trouble):
    company, well = checking(on_fail="reject"), {name: getattr(shop, name) for name in trouble}
    vars(shop).update(trouble)
    blocked = company.check(company.submit())
    assert (blocked["state"], codes(blocked)) == ("pending", ["check_failed"])
    assert company.decide("approve", blocked).status_code == 422
    vars(shop).update(well)
    assert company.row(blocked).check_at, "Nothing would try it again."
    company.set(blocked, check_at=ago())
    assert company.work(company.approve(company.check(blocked)))["state"] == "executed"


def test_an_approved_action_never_goes_without_its_rejecting_checks_answer(checking, shop, hook):
    company = checking(on_fail="reject")
    approved = company.approve(company.check(company.submit()))
    shop.is_down = True
    assert company.work(approved)["state"] == "approved"
    company.set(approved, unreachable_since=ago(minutes=16))
    back = company.work(approved, skip_wait=True)
    assert (back["state"], company.decide("approve", back).status_code, hook.requests) == ("pending", 422, [])


def test_pruning_keeps_a_waiting_proposals_checks_and_sends_nothing_through_what_it_removed(checking, shop, hook):
    company = checking()
    approved, warned = company.approve(company.submit(refund("1"))), company.check(company.submit(refund("5000")))
    connections, agents = company.document["connections"], [{"name": "bot", "key": key_of(company.slug)}]
    company.reconfigure(kinds=[], agents=agents, connections=connections, prune=True)
    assert messages(followed(company, warned)) == messages(warned) != []
    company.reconfigure(connections=[], prune=True)
    assert company.report.effects == ["Proposals that wait for payouts, and can no longer be approved: 2."]
    for proposal in (company.work(approved), company.check(warned)):
        assert (proposal["state"], codes(proposal)[0]) == ("pending", "connection_removed")
        assert company.decide("approve", proposal).status_code == 422
    assert hook.requests == []


def test_an_unforeseen_error_in_a_check_is_a_warning_too(checking, monkeypatch):
    company = checking()
    monkeypatch.setattr(Facts, "shown", lambda self, path: 1 / 0)
    assert messages(company.carry_out()) == ["The check of get_order broke. Its answer could not be read."]


def test_a_system_out_of_reach_holds_the_action_and_warns_after_fifteen_minutes(checking, shop, hook):
    company, shop.is_down = checking(), True
    waiting = company.carry_out()
    company.set(waiting, unreachable_since=ago(minutes=14))
    waiting = company.work(waiting, skip_wait=True)
    assert (waiting["state"], waiting["flags"]) == ("approved", [])
    company.set(waiting, unreachable_since=ago(minutes=15))
    back = company.work(waiting, skip_wait=True)
    assert (back["state"], messages(back), hook.requests) == ("pending", ["Not checked: shop is out of reach"], [])
    assert company.work(company.approve(back))["state"] == "executed"


def test_a_short_outage_clears_no_warning_and_is_forgotten_afterwards(checking, shop):
    company = checking()
    warned = company.check(company.submit(refund("2000")))
    shop.is_down = True
    waiting = company.work(company.approve(warned))
    assert (waiting["state"], waiting["flags"]) == ("approved", warned["flags"])
    shop.is_down = False
    assert company.work(waiting, skip_wait=True)["state"] == "executed"
    assert company.row(waiting).unreachable_since is None


@pytest.mark.parametrize("customer_name", ["", "facts.absent"])
def test_a_check_can_reject_outright_even_if_it_finds_no_name(checking, customer_name):
    company = checking(on_fail="reject", customer_name=customer_name)
    rejected = company.check(company.submit(refund("2000")))
    assert rejected["state"] == "rejected"
    assert [(d["by"], d["reason"]) for d in rejected["decisions"]] == [
        ("Check in shop", "Only €1,536.60 is refundable")
    ]


def test_a_rejecting_check_blocks_edited_terms_until_they_are_mended(checking):
    company = checking(on_fail="reject")
    blocked = company.work(decided(company, "edit", company.submit(), amount="2000"))
    assert (blocked["state"], company.decide("approve", blocked).status_code) == ("pending", 422)
    assert company.work(decided(company, "edit", blocked, amount="20"))["state"] == "executed"


def test_two_refunds_on_one_order_are_each_checked_after_the_other(checking, shop, hook):
    company = checking()
    first, second = (company.approve(company.submit(refund(amount, order_id="A"))) for amount in ("1000", "900"))
    held = claim(company, second)
    with company.scope():
        config = current_config(company.tenant.pk)
        held.findings = CheckRun(held.proposal, config).run()  # True now, and not once the first is paid.
    assert company.work(first)["state"] == "executed"
    shop.order["refundable"] = "536.60"
    with company.scope():
        assert isinstance(lifecycle.claim(config, UUID(second["id"]), held), lifecycle.AwaitingChecks)
    back = company.work(second, skip_wait=True)
    assert (back["state"], messages(back)[0], len(hook.requests)) == ("pending", "Only €536.60 is refundable", 1)


def meanwhile(monkeypatch, act):
    """Does something once, after the facts were fetched and before they are recorded."""
    run = CheckRun.run

    def interrupted(inquiry):
        monkeypatch.setattr(CheckRun, "run", run)
        findings = run(inquiry)
        act()
        return findings

    monkeypatch.setattr(CheckRun, "run", interrupted)


def test_an_undo_during_the_last_check_wins(checking, hook, monkeypatch):
    company = checking()
    approved = company.approve(company.submit())
    meanwhile(monkeypatch, lambda: decided(company, "undo", approved))
    assert (company.work(approved)["state"], hook.requests) == ("pending", [])


def test_findings_about_terms_that_were_edited_meanwhile_are_dropped(checking, monkeypatch):
    company = checking(on_fail="reject")
    proposal = company.submit(refund("2000"))
    meanwhile(monkeypatch, lambda: decided(company, "edit", proposal, amount="20"))
    edited = company.check(proposal)
    assert (edited["state"], edited["flags"], company.row(edited).check_results) == ("approved", [], [])


def test_a_retry_keeps_nothing_from_checks_that_are_gone(checking, hook):
    company = checking(customer_name="facts.name")
    failed = answered(company, hook, 400)
    assert company.row(failed).verified_name == "Ada Kiss"
    company.reconfigure(kinds=kinds(), prune=True)
    row = company.row(decided(company, "retry", failed))
    assert (row.check_results, row.verified_name, row.checked_at) == ([], "", None)
