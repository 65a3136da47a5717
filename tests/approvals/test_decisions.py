import pytest
from django.utils import timezone

from approvals import lifecycle
from approvals.workers import sweep
from tests.admin.pages import Inputs
from tests.approvals.support import ago, answered, claim, decided, history, withdraw
from tests.support.documents import complaint_closure, contract_change, member, refund, webhook
from tests.support.targets import Reply

NUMERIC = [{"field": "seats", "from": 5, "to": 8}]
FIELDS = {"reject": {"reason": "No"}, "edit": {"amount": "1"}, "resolve": {"outcome": "executed", "reason": "Seen"}}
ALLOWED = {
    "pending": {"approve", "reject", "edit"},
    "approved": {"undo"},
    "executing": set(),
    "executed": set(),
    "failed": {"retry", "dismiss"},
    "unknown": {"resolve"},
    "rejected": set(),
    "expired": set(),
    "withdrawn": set(),
}
ACTIONS = sorted(set().union(*ALLOWED.values()))


def expired(company, proposal):
    company.set(proposal, expires_at=ago())
    sweep.expire_undecided()
    return company.get(proposal)


def in_state(company, hook, state):
    if status := {"executing": 429, "executed": 200, "failed": 400, "unknown": 500}.get(state):
        return answered(company, hook, status)
    steps = {
        "approved": company.approve,
        "rejected": lambda proposal: decided(company, "reject", proposal, reason="No"),
        "expired": lambda proposal: expired(company, proposal),
        "withdrawn": lambda proposal: withdraw(company, proposal).json(),
    }
    return steps.get(state, company.get)(company.submit())


@pytest.mark.parametrize("state", ALLOWED)
def test_an_action_in_the_wrong_state_is_a_conflict_and_changes_nothing(acme, hook, state):
    proposal = in_state(acme, hook, state)
    assert proposal["state"] == state
    assert proposal["settled"] is (state not in ("pending", "approved", "executing", "unknown"))
    for action in set(ACTIONS) - ALLOWED[state]:
        assert acme.decide(action, proposal, **FIELDS.get(action, {})).status_code == 409, action
    assert acme.get(proposal) == proposal


@pytest.mark.parametrize(("state", "action"), [(state, one) for state in ALLOWED for one in sorted(ALLOWED[state])])
def test_an_action_takes_a_supervisor_of_the_tenant_a_post_and_the_version(acme, new_company, hook, state, action):
    proposal, fields = in_state(acme, hook, state), FIELDS.get(action, {})
    other = new_company(members=[member("stranger")])
    assert [acme.decide(action, proposal, who, **fields).status_code for who in ("admin", "auditor")] == [403, 403]
    assert [company.decide(action, proposal, "stranger", **fields).status_code for company in (acme, other)] == [
        404
    ] * 2
    assert acme.page(f"proposals/{proposal['id']}/{action}", data=fields | {"version": 1}).status_code == 405
    assert acme.decide(action, proposal | {"version": 2}, **fields).status_code == 409
    assert acme.get(proposal) == proposal
    assert decided(acme, action, proposal, **fields)["sequence"] > proposal["sequence"]


def test_every_change_is_audited_and_raises_the_sequence(acme):
    done = acme.carry_out()
    assert history(acme, done) == ["submitted", "approved", "attempted", "executed"]
    assert (done["sequence"], done["version"]) == (4, 1)


def test_a_change_is_rolled_back_whole_if_a_receiver_fails(acme):
    def broken(**kwargs):
        raise RuntimeError

    proposal = acme.submit()
    lifecycle.changed.connect(broken)
    try:
        with pytest.raises(RuntimeError):
            acme.decide("approve", proposal)
    finally:
        lifecycle.changed.disconnect(broken)
    assert (acme.get(proposal), history(acme, proposal)) == (proposal, ["submitted"])


def test_an_action_waits_out_the_undo_window(new_company, hook):
    company = new_company(undo_seconds=60)
    approved = company.approve(company.submit())
    assert (company.work(approved), hook.requests) == (approved, [])
    assert company.work(approved, skip_wait=True)["state"] == "executed"


def test_undo_voids_the_approval_outdates_the_card_and_renews_the_expiry(acme, hook):
    approved = acme.approve(acme.submit())
    acme.set(approved, expires_at=ago())
    undone = decided(acme, "undo", approved)
    assert (undone["state"], undone["version"], undone["decisions"][0]["voided"]) == ("pending", 2, True)
    assert acme.row(undone).expires_at > timezone.now()
    assert (acme.work(undone), hook.requests) == (undone, [])
    assert acme.decide("approve", approved).status_code == 409
    assert acme.work(acme.approve(undone))["state"] == "executed"


def test_undo_ends_with_the_claim(acme):
    approved = acme.approve(acme.submit())
    claim(acme, approved)
    assert acme.decide("undo", approved).status_code == 409


@pytest.mark.parametrize(
    "members",
    [[member("colleague")], [member("colleague"), member("lead", ["auditor"])]],
    ids=["removed", "demoted"],
)
def test_an_approval_does_not_outlive_its_approvers_authority(acme, hook, members):
    approved, by_colleague = acme.approve(acme.submit()), acme.approve(acme.submit(), "colleague")
    acme.reconfigure(members=members, prune=True)
    back = acme.work(approved)
    assert (back["state"], back["version"], back["decisions"][0]["voided"]) == ("pending", 1, True)
    assert hook.requests == []
    assert acme.work(by_colleague)["state"] == acme.work(acme.approve(back, "colleague"))["state"] == "executed"


def test_a_rejection_needs_a_reason_which_the_agent_receives(acme):
    proposal = acme.submit()
    assert [acme.decide("reject", proposal, reason=bad).status_code for bad in (" ", "a\0", "x" * 2001)] == [422] * 3
    [decision] = decided(acme, "reject", proposal, reason=" Too\r\nlate ")["decisions"]
    assert (decision["by"], decision["verdict"], decision["reason"]) == ("lead@example.com", "reject", "Too\nlate")


@pytest.mark.parametrize(
    ("body", "typed", "changed"),
    [
        (refund(), {"amount": "60", "currency": "EUR"}, {"amount": "60.00"}),
        (contract_change(changes=NUMERIC), {"changes.0.to": "7"}, {"changes": [NUMERIC[0] | {"to": 7}]}),
        (contract_change(), {"effective_date": "2032-01-01"}, {"effective_date": "2032-01-01"}),
        (complaint_closure(), {"reply": "Dear Ann,\r\nsorry"}, {"reply": "Dear Ann,\nsorry"}),
        (complaint_closure(reply="a\nb"), {"reply": "ab"}, {"reply": "ab"}),
    ],
)
def test_the_edited_terms_are_approved_and_run_and_the_agent_sees_both(acme, hook, body, typed, changed):
    done = acme.work(decided(acme, "edit", acme.submit(body), **typed))
    assert done["payload"] == hook.requests[0].json["data"]["payload"] == body["payload"] | changed
    assert done["original_payload"] == body["payload"]
    assert [(decision["version"], decision["voided"]) for decision in done["decisions"]] == [(2, False)]


def test_a_second_edit_keeps_the_agents_own_payload_as_the_original(acme):
    undone = decided(acme, "undo", decided(acme, "edit", acme.submit(refund("100")), amount="60"))
    edited = decided(acme, "edit", undone, amount="50")
    assert (edited["original_payload"]["amount"], acme.row(edited).amount_minor) == ("100.00", 5000)


@pytest.mark.parametrize(
    ("body", "typed"),
    [
        (refund("5.00", reason="a\nb"), {"amount": "5", "reason": "a\r\nb"}),
        (contract_change(changes=[{"field": "address", "from": "", "to": "a\nb"}]), {"changes.0.to": "ab"}),
    ],
)
def test_a_form_that_only_the_browser_changed_is_a_plain_approval(acme, body, typed):
    saved = decided(acme, "edit", acme.submit(body), **typed)
    assert (saved["state"], saved["version"], saved["original_payload"]) == ("approved", 1, None)


@pytest.mark.parametrize(
    ("body", "edits"),
    [
        (refund(), [{"amount": bad} for bad in ("0", "1.001", "1e15", "", "1,5,0")] + [{"reason": "\0"}]),
        (refund(), [{name: "USD"} for name in ("order_id", "customer_id", "payment_id", "currency", "nonsense")]),
        (contract_change(changes=NUMERIC), [{"changes.0.field": "x"}, {"changes.0.from": "1"}, {"changes.1.to": "1"}]),
        (contract_change(changes=NUMERIC), [{"changes.0.to": bad} for bad in ("seven", "NaN", "[1]", "1e" + "9" * 30)]),
        (contract_change(changes=NUMERIC), [{"changes.0.to": "12345678901234567.89"}]),
    ],
    ids=["schema", "fixed fields", "fixed parts of a change", "not a value", "would be rounded"],
)
def test_an_edit_cannot_slip_past_the_schema(acme, body, edits):
    proposal = acme.submit(body)
    for typed in edits:
        assert acme.decide("edit", proposal, **typed).status_code == 422, typed
    assert acme.get(proposal) == proposal


def test_a_passed_deadline_refuses_decisions_and_expires_with_none(acme):
    late, in_time, approved = acme.submit(), acme.submit(), acme.approve(acme.submit())
    for proposal in (late, approved):
        acme.set(proposal, expires_at=ago())
    assert acme.decide("approve", late).status_code == 409
    sweep.expire_undecided()
    assert [acme.get(one)["state"] for one in (late, in_time, approved)] == ["expired", "pending", "approved"]
    assert acme.get(late)["decisions"] == []


def test_a_new_target_outdates_cards_and_approvals(acme, hook):
    pending, approved = acme.submit(), acme.approve(acme.submit())
    acme.reconfigure(connections=[webhook("payouts", f"{hook.url}/elsewhere")])
    assert acme.decide("approve", pending).status_code == 409
    back = acme.work(approved)
    assert (back["state"], back["version"], back["decisions"][0]["voided"], hook.requests) == ("pending", 2, True, [])
    acme.work(acme.approve(back))
    assert [request.path for request in hook.requests] == ["/elsewhere"]


@pytest.mark.parametrize("noticed_by", ["the sweep", "the click"])
def test_a_target_changed_outside_a_tenant_file_outdates_the_card_too(acme, hook, noticed_by):
    proposal = acme.submit()
    with acme.scope():
        connection = acme.row(proposal).connection
        connection.url += "/elsewhere"
        connection.save()
    if noticed_by == "the sweep":
        sweep.follow_configuration()
    else:
        assert acme.decide("approve", proposal).status_code == 409
    assert (acme.get(proposal)["version"], acme.get(proposal)["decisions"]) == (2, [])


def test_other_changes_of_configuration_leave_proposals_alone(acme, hook):
    pending, approved = acme.submit(), acme.approve(acme.submit())
    acme.reconfigure(connections=[webhook("payouts", f"{hook.url}/payouts", timeout_seconds=9)])
    assert acme.get(pending) == pending
    assert acme.work(approved)["state"] == "executed"


def test_a_follower_runs_only_once_the_one_before_it_is_executed(acme, hook):
    first = acme.submit()
    second = acme.work(acme.approve(acme.submit(refund() | {"after": first["id"]})))
    assert (second["state"], second["after"], hook.requests) == ("approved", first["id"], [])
    acme.work(acme.approve(first))
    assert acme.work(second)["state"] == "executed"


@pytest.mark.parametrize(("outcome", "state"), [("executed", "executed"), ("failed", "withdrawn")])
def test_a_follower_of_an_unknown_waits_for_a_person_to_resolve_it(acme, hook, outcome, state):
    first = answered(acme, hook, 500)
    second = acme.work(acme.approve(acme.submit(refund() | {"after": first["id"]})))
    assert second["state"] == "approved"
    decided(acme, "resolve", first, outcome=outcome, reason="Asked the bank")
    assert acme.work(second)["state"] == state


@pytest.mark.parametrize("ending", ["rejected", "expired", "withdrawn", "failed"])
def test_any_other_ending_withdraws_the_whole_chain_and_latecomers(acme, hook, ending):
    first = acme.submit()
    second = acme.approve(acme.submit(refund() | {"after": first["id"]}))
    third = acme.submit(refund() | {"after": second["id"]})
    hook.script.append(Reply(400))
    {
        "rejected": lambda: decided(acme, "reject", first, reason="No"),
        "expired": lambda: expired(acme, first),
        "withdrawn": lambda: withdraw(acme, first),
        "failed": lambda: acme.work(acme.approve(first)),
    }[ending]()
    latecomer = acme.submit(refund() | {"after": first["id"]})
    if ending == "failed":
        acme.work(acme.approve(decided(acme, "retry", first)))
    assert [acme.get(proposal)["state"] for proposal in (second, third, latecomer)] == ["withdrawn"] * 3


def test_a_refused_edit_keeps_only_what_its_author_changed(new_company):
    company = new_company(rules=[{"name": "Two", "require": {"approvals": 2}}])
    seen = company.submit(refund("3000"))
    decided(company, "edit", seen, "colleague", amount="1500", reason="Arrived damaged")

    def form_after(**typed):
        refused = company.decide("edit", seen, **typed)
        return (
            refused.status_code,
            Inputs(refused).values["amount"],
            Inputs(refused).values["reason"].strip(),
            "Saving would replace" in refused.text,
        )

    assert form_after(amount="3000.00", reason="Lost")[:3] == (409, "1500.00", "Lost")
    assert form_after(amount="2000", reason="Arrived damaged") == (409, "2000", "Arrived damaged", True)
