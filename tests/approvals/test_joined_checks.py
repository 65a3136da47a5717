"""Named checks, `each`, and what rules, lines and arguments read of them."""

from copy import deepcopy

import pytest

from approvals.checks.asking import MOST_CALLS
from approvals.models import Check
from mehet.tenantfile.reading import FileError
from tests.admin.pages import errors, one, submit, url
from tests.approvals.support import ago, codes, decided, followed, history, messages, standing
from tests.support.commands import command
from tests.support.documents import refund
from tests.support.targets import Reply

GET = {"connection": "air", "tool": "get"}
BOOKING = GET | {
    "name": "booking",
    "arguments": {"id": "payload.order_id"},
    "holds": "true",
    "customer_id": "facts.user",
}
LEGS = GET | {"name": "legs", "each": "checks.booking.legs", "arguments": {"id": "item"}, "on_fail": "reject"}
LEGS |= {"holds": 'facts.status != "landed"', "message": "{item} has {status}", "show": ["status"]}
BUSINESS = {
    "name": "Business",
    "kind": "refund",
    "when": 'checks.booking.cabin == "business"',
    "require": {"approvals": 2},
}
RECORDS = {
    "A": {"cabin": "business", "user": "U1", "legs": ["F1", "F2"], "paid": "90.5", "ref": "R1"},
    "B": {"cabin": "economy", "user": "U1", "legs": ["F1", "F3"]},
    "C": {"cabin": "economy", "user": "U1", "legs": []},
    **{name: {"status": status} for name, status in [("F1", "planned"), ("F2", "delayed"), ("F3", "landed")]},
}


@pytest.fixture
def records(hook):
    def answer(request):
        record = found.get(request.path.rpartition("/")[2]) if request.method == "GET" else {"id": "re-1"}
        return record if isinstance(record, Reply) else Reply(200 if record else 404, record)

    found, hook.answer = deepcopy(RECORDS), answer
    return found


@pytest.fixture
def build(new_company, hook, records):
    def build(checks=(BOOKING, LEGS), rules=(), **kind):
        operations = {"get": "GET /records/{id}", "refund": "POST /refunds"}
        air = {"name": "air", "type": "http", "url": hook.url, "operations": operations, "read_tools": ["get"]}
        kinds = [{"name": "refund", "connection": "air", "tool": "refund", "checks": [*checks]} | kind]
        return new_company(connections=[air], kinds=kinds, rules=[*rules])

    return build


def checked(company, order="A", amount="20", kind="refund", **fields):
    return company.check(company.submit(refund(amount, order_id=order, **fields) | {"kind": kind}))


def writes(hook):
    return [request.json for request in hook.requests if request.method == "POST"]


@pytest.mark.parametrize("checks", [(BOOKING, LEGS), (LEGS, BOOKING)], ids=["in order", "reader first"])
def test_a_check_runs_for_each_item_of_anothers_answer(build, checks):
    company = build(checks)
    rejected = checked(company, "B")
    assert (rejected["state"], rejected["decisions"][0]["reason"]) == ("rejected", "F3 has landed")
    assert "planned · delayed" in company.page(f"proposals/{checked(company)['id']}/").text
    assert codes(checked(company, "C", "30")) == []


def test_nobody_approves_before_the_check_that_a_rule_reads_has_answered(build, hook):
    company = build(rules=[BUSINESS])
    proposal = company.submit(refund(order_id="A"))
    page = company.page().text
    assert (codes(proposal), "Checking…" in page, "/approve" in page) == ([], True, False)
    assert company.decide("approve", proposal).status_code == 409
    answered = company.check(proposal)
    assert (answered["version"], answered["approvals_needed"], codes(answered)) == (1, 2, [])
    assert company.work(company.approve(company.approve(answered), "colleague"))["state"] == "executed"


@pytest.mark.parametrize("trouble", [Reply(503), Reply(403)])
def test_a_check_that_a_rule_reads_blocks_for_as_long_as_it_has_no_answer(build, records, trouble):
    company, records["A"] = build([BOOKING], [BUSINESS]), trouble
    proposal = checked(company)
    assert (codes(proposal), company.decide("approve", proposal).status_code) == (["check_failed"], 422)
    records["A"] = RECORDS["A"]
    assert standing(company.approve(company.check(decided(company, "recheck", proposal)))) == ["lead"]


def test_a_missing_record_keeps_the_rules_demands_and_stops_the_checks_after_it(build):
    proposal = checked(build(rules=[BUSINESS]), "Z")
    assert (proposal["approvals_needed"], sorted(messages(proposal))) == (
        2,
        [
            "Not checked: the check booking has no answer",
            "Not found in air",
            "The rule “Business” could not be evaluated",
        ],
    )


def test_a_fact_that_changes_after_the_approval_meets_the_rule_again(build, records, hook):
    company = build(rules=[BUSINESS])
    proposal = company.approve(checked(company, "C"))
    records["C"]["cabin"] = "business"
    back = company.work(proposal)
    assert (back["state"], back["approvals_needed"], writes(hook)) == ("pending", 2, [])


def test_an_edit_is_saved_but_approved_only_once_it_is_checked(build):
    company = build(rules=[BUSINESS])
    edited = decided(company, "edit", checked(company, "C"), amount="15")
    assert (edited["state"], edited["payload"]["amount"], standing(edited)) == ("pending", "15.00", [])
    assert company.approve(company.check(edited))["state"] == "approved"


def test_rules_reject_and_approve_by_themselves_when_the_check_first_answers(build):
    schema = {"properties": {"order_id": {"type": "string"}}}
    rules = [
        {"name": "Any", "kind": "seat", "auto_approve": True},
        {"name": "No business", "kind": "seat", "when": BUSINESS["when"], "reject": "Call the desk"},
    ]
    company = build([BOOKING], rules, name="seat", schema=schema, line="Move {order_id}")
    for order, state in [("A", "rejected"), ("C", "approved")]:
        proposal = company.submit({"kind": "seat", "payload": {"order_id": order}})
        assert (proposal["state"], company.check(proposal)["state"]) == ("pending", state)
    assert company.work(proposal)["state"] == "executed"
    undone = decided(company, "undo", company.check(company.submit({"kind": "seat", "payload": {"order_id": "C"}})))
    assert company.check(undone)["state"] == "pending"


@pytest.fixture
def trips(build):
    line = "Cancel {order_id}, {checks.booking.cabin} for {checks.booking.paid}, {checks.legs.status}: {amount}"
    arguments = {"booking": "checks.booking.ref", "cents": "amount_minor"}
    checks = [BOOKING | {"amounts": ["paid"]}, LEGS]
    return build(checks, name="trip", extends="refund", line=line, arguments=arguments)


def test_a_line_and_the_arguments_read_checks(trips, hook, records):
    proposal = trips.submit(refund("20", order_id="A") | {"kind": "trip"})
    assert proposal["line"].startswith("Cancel A, … for …, …: €20.00")
    proposal = trips.check(proposal)
    assert proposal["line"].startswith("Cancel A, business for €90.50, planned, delayed: €20.00")
    assert '<bdi class="verified">business</bdi>' in trips.page().text
    records["A"]["updated"] = "just now"  # Nothing reads this.
    assert (trips.work(trips.approve(proposal))["state"], writes(hook)) == (
        "executed",
        [{"booking": "R1", "cents": 2000}],
    )


@pytest.mark.parametrize("change", [{"cabin": "first"}, {"ref": "R2"}])
def test_what_was_shown_or_would_be_sent_cannot_change_under_an_approval(trips, hook, records, change):
    proposal = trips.approve(checked(trips, kind="trip"))
    records["A"] |= change
    back = trips.work(proposal)
    assert (back["state"], back["version"], standing(back), writes(hook)) == ("pending", 2, [], [])
    assert history(trips, back)[-1] == "facts_changed"


def test_the_verified_customer_counts_in_totals_and_duplicates(build):
    rule = {"name": "Much", "when": 'currency == "EUR" && customer_total_30d > 30', "require": {"approvals": 2}}
    company = build([BOOKING], [rule])
    first = company.work(company.approve(checked(company, "A")))
    assert (first["state"], company.row(first).customer, codes(first)) == ("executed", "U1", [])
    second = checked(company, "C", customer_id="U9")
    assert (second["approvals_needed"], messages(second)) == (
        2,
        ["The agent names customer U9, but air has U1", "Same customer and amount within a day"],
    )
    assert messages(checked(company, "B", "1", customer_id="#u1")) == []


def test_an_approval_that_outruns_the_check_still_meets_the_customers_other_refund(build, hook):
    company = build([BOOKING])
    company.work(company.approve(checked(company, "A")))
    back = company.work(company.approve(company.submit(refund("20", order_id="C"))))
    assert (back["state"], codes(back), len(writes(hook))) == ("pending", ["duplicate"], 1)


def test_the_calls_of_one_proposal_are_bounded(build, hook, records):
    company = build()
    records["A"]["legs"] = ["F1"] * MOST_CALLS
    assert (codes(checked(company)), len(hook.requests)) == ([], 2)
    records["C"]["legs"] = [f"X{number}" for number in range(MOST_CALLS)]
    blocked = checked(company, "C", "30")
    assert (messages(blocked), len(hook.requests)) == (["Not checked: it would take more than 100 calls"], 3)
    assert company.decide("approve", blocked).status_code == 422


def test_a_system_that_throttles_gets_no_more_calls(build, hook, records):
    company, records["A"]["legs"] = build(), [f"X{number}" for number in range(40)]
    records["X0"] = Reply(429)
    assert (messages(checked(company)), len(hook.requests)) == (["Not checked: air is out of reach"], 6)


def test_an_answer_too_large_to_keep_blocks_what_reads_it(build, records):
    records["A"]["notes"] = "x" * 300_000
    assert messages(checked(build([BOOKING], [BUSINESS]))) == ["Not checked: the answer of get is too large to keep"]


def test_a_new_rule_reads_the_facts_that_waiting_proposals_have(build):
    company = build()
    proposal = checked(company)
    company.reconfigure(rules=[BUSINESS])
    assert followed(company, proposal)["approvals_needed"] == 2


def test_erasure_finds_the_verified_customer_and_takes_the_facts(trips):
    done = trips.work(trips.approve(checked(trips, kind="trip")))
    command("erase", trips.slug, "U1", "--yes")
    assert (trips.row(done).facts, "business" in trips.page(f"proposals/{done['id']}/").text) == ({}, False)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"checks": [LEGS]}, "reads checks.booking, but refund has no check of that name"),
        ({"checks": [], "rules": [BUSINESS]}, "Rule “Business” reads checks.booking"),
        ({"checks": [BOOKING, BOOKING | {"holds": "1 == 1"}]}, "name: Two are named booking"),
        ({"checks": [BOOKING | {"holds": "size(checks.legs) > 0"}, LEGS]}, "in a circle"),
        ({"checks": [BOOKING | {"name": "My booking"}]}, "entry 1: name: Use lower-case"),
        ({"checks": [BOOKING | {"holds": "item == 1"}]}, "holds: There is no variable item"),
        ({"checks": [BOOKING, LEGS | {"customer_id": "facts.user"}]}, "entry 2: customer_id: "),
        ({"checks": [BOOKING, LEGS | {"each": "payload.legs"}]}, "each: The payload has no field legs"),
        ({"rules": [BUSINESS | {"when": "size(checks) > 0"}]}, "when: Name the check"),
        ({"name": "trip", "extends": "refund", "line": "{checks.seat.row}"}, "Kind “trip” reads checks.seat"),
    ],
)
def test_a_wrong_reference_is_refused_by_name(build, options, cause):
    with pytest.raises(FileError, match=cause):
        build(**options)


def test_the_word_checks_in_a_text_is_no_reference(build):
    company = build([], [{"name": "Words", "when": 'payload.reason.contains("checks.out")', "warn": "It says so"}])
    assert messages(company.submit(refund(reason="It checks.out"))) == ["It says so"]


def test_the_admin_keeps_a_check_that_something_reads(build):
    company = build([BOOKING], [BUSINESS])
    boss, check = company.browser("admin"), one(company, Check)
    assert "reads checks.booking" in errors(submit(boss, check, name="trip"))["__all__"]
    assert "Rule: Business" in boss.post(url(check, "delete"), {"post": "yes"}).text
    assert one(company, Check).name == "booking"


def test_a_retry_never_shows_other_facts_than_it_would_send(trips, hook, records):
    proposal = trips.approve(checked(trips, kind="trip"))
    answer, hook.answer = hook.answer, lambda request: Reply(500) if request.method == "POST" else answer(request)
    failed = decided(trips, "resolve", trips.work(proposal), outcome="failed", reason="Not there")
    records["A"]["ref"] = "R2"
    card = trips.check(decided(trips, "retry", failed))
    assert (codes(card), trips.decide("approve", card).status_code) == (["unsendable"], 422)


def test_a_check_that_joins_the_line_hides_no_change_in_another(trips, hook, records):
    proposal, [kind] = trips.approve(checked(trips, kind="trip")), trips.document["kinds"]
    more = GET | {"name": "more", "arguments": {"id": "'F1'"}, "holds": "true"}
    trips.reconfigure(
        kinds=[kind | {"checks": [*kind["checks"], more], "line": kind["line"] + " {checks.more.status}"}]
    )
    records["A"]["ref"] = "R2"
    assert (trips.work(proposal)["state"], writes(hook)) == ("pending", [])


def test_a_changed_fact_sets_off_no_further_run(trips, records):
    card, records["A"]["ref"] = checked(trips, kind="trip"), "R2"
    changed = trips.check(decided(trips, "recheck", card))
    assert (changed["version"], trips.row(changed).check_at) == (2, None)


def test_retry_after_paces_the_checks(build, records):
    company, records["F2"] = build(), Reply(429, None, {"Retry-After": "600"})
    assert company.row(checked(company)).check_at > ago(seconds=-590)


def test_another_customer_stays_a_warning_through_an_outage(build, records):
    company = build([BOOKING])
    approved, records["A"] = company.approve(checked(company, customer_id="U9")), Reply(503)
    assert codes(company.work(approved)) == ["check_failed"]
    records["A"] = RECORDS["A"]
    assert company.work(approved, skip_wait=True)["state"] == "executed"


@pytest.mark.parametrize(("claim", "is_erased"), [("anna@example.com", True), ("bela@example.com", False)])
def test_erasure_by_the_agents_name_for_a_customer_reaches_them_and_nobody_else(build, claim, is_erased):
    company = build([BOOKING | {"customer_id": "[facts.user, 'anna@example.com']"}])
    done = company.work(company.approve(checked(company, customer_id=claim)))
    command("erase", company.slug, claim, "--yes")
    assert bool(company.row(done).erased_at) == is_erased
