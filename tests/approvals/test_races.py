import threading
from functools import partial

import pytest
from django.db import connection

from approvals import lifecycle
from approvals.lifecycle import approve_and_reject, attempts
from approvals.models import Proposal
from approvals.workers import sweep
from connectors.outcomes import Done, Refused
from tests.approvals.support import ago, answered, bounce, claim, decided, history, record, withdraw
from tests.pages.test_batches import post
from tests.support.documents import refund
from tests.support.marks import on_postgres
from tests.support.races import at_once
from tests.support.targets import Reply

pytestmark = pytest.mark.usefixtures("committing")

ROUNDS = range(6)


@pytest.fixture
def acme(acme):
    for who in ("lead", "colleague"):
        acme.browser(who)  # Signed in beforehand, so that the decisions themselves meet.
    return acme


@pytest.mark.parametrize(
    ("action", "fields"), [("approve", {}), ("reject", {"reason": "No"}), ("edit", {"amount": "1"})]
)
def test_of_two_deciders_one_wins_and_the_other_is_told_who(acme, action, fields):
    for _ in ROUNDS:
        proposal = acme.submit()
        lead, colleague = at_once(
            partial(acme.decide, "approve", proposal), partial(acme.decide, action, proposal, "colleague", **fields)
        )
        winner, loser = ("lead", colleague) if lead.status_code == 302 else ("colleague", lead)
        assert sorted([lead.status_code, colleague.status_code]) == [302, 409]
        assert [decision["by"] for decision in acme.get(proposal)["decisions"]] == [f"{winner}@example.com"]
        assert f"{winner.title()} has already decided" in loser.text


def test_of_an_approval_and_a_withdrawal_one_wins(acme):
    for _ in ROUNDS:
        proposal = acme.submit()
        answers = at_once(partial(acme.decide, "approve", proposal), partial(withdraw, acme, proposal))
        outcome = (*(answer.status_code for answer in answers), acme.get(proposal)["state"])
        assert outcome in [(302, 409, "approved"), (409, 200, "withdrawn")]


def test_of_undo_and_the_worker_exactly_one_wins(acme, hook):
    for _ in ROUNDS:
        approved = acme.approve(acme.submit())
        undo, _worked = at_once(partial(acme.decide, "undo", approved), partial(acme.work, approved))
        outcome = (undo.status_code, acme.get(approved)["state"], len(hook.deliveries(approved)))
        assert outcome in [(302, "pending", 0), (409, "executed", 1)]


def test_a_task_delivered_many_times_at_once_acts_once(acme, hook):
    for _ in ROUNDS:
        approved = acme.approve(acme.submit())
        at_once(*[partial(acme.work, approved)] * 4)
        assert (acme.get(approved)["state"], len(hook.deliveries(approved))) == ("executed", 1)


def test_the_claim_is_committed_before_the_call_and_a_second_delivery_finds_it(acme, hook):
    approved, seen = acme.approve(acme.submit()), []

    def deliver_again_meanwhile(request):
        seen.extend(at_once(partial(acme.work, approved)))
        return Reply()

    hook.answer = deliver_again_meanwhile
    acme.reconfigure(connections=[acme.document["connections"][0] | {"timeout_seconds": 60}])
    assert acme.work(approved)["state"] == "executed"
    assert ([proposal["state"] for proposal in seen], len(hook.requests)) == (["executing"], 1)


def test_of_several_actions_on_one_subject_one_is_claimed(acme):
    approved = [acme.approve(acme.submit(refund(amount, order_id="A"))) for amount in "1234"]
    claims = at_once(*(partial(claim, acme, proposal) for proposal in approved))
    assert sum(claimed is not None for claimed in claims) == 1


@pytest.mark.parametrize("keyed", [True, False])
def test_one_submission_sent_many_times_at_once_is_one_proposal(acme, keyed):
    for number in ROUNDS:
        headers = {"Idempotency-Key": f"k-{number}"} if keyed else {}
        answers = at_once(*[partial(acme.post, refund(), headers=headers)] * 4)
        assert sorted(answer.status_code for answer in answers) == [200, 200, 200, 201]
        assert len({answer.json()["id"] for answer in answers}) == 1


def test_one_key_sent_with_several_bodies_at_once_is_one_proposal(acme):
    for number in ROUNDS:
        headers = {"Idempotency-Key": f"k-{number}"}
        answers = at_once(*(partial(acme.post, refund(), headers=headers) for _ in range(4)))
        assert sorted(answer.status_code for answer in answers) == [201, 422, 422, 422]
    with acme.scope():
        assert Proposal.objects.count() == len(ROUNDS)


def test_several_sweepers_expire_a_proposal_once(acme):
    proposal = acme.submit()
    acme.set(proposal, expires_at=ago())
    at_once(*[sweep.expire_undecided] * 4)
    assert history(acme, proposal) == ["submitted", "expired"]


def test_a_follower_submitted_as_its_predecessor_ends_is_not_left_waiting(acme):
    for _ in ROUNDS:
        first = acme.submit()
        second, _gone = at_once(partial(acme.submit, refund() | {"after": first["id"]}), partial(withdraw, acme, first))
        assert acme.get(second)["state"] == "withdrawn"


def test_a_follower_retried_as_its_predecessor_fails_is_not_left_waiting(acme, hook):
    for _ in ROUNDS:
        first = acme.carry_out()
        second = answered(acme, hook, 422, refund(customer_id="C-other") | {"after": first["id"]})
        at_once(partial(acme.decide, "retry", second), partial(bounce, acme, first))
        assert acme.get(second)["state"] in ("failed", "withdrawn")


@pytest.mark.skipif(connection.vendor == "sqlite", reason="SQLite runs one transaction at a time.")
@pytest.mark.parametrize(("outcome", "state"), [(Done(None), "executed"), (Refused("refused", "No"), "withdrawn")])
def test_a_worker_that_holds_a_follower_as_its_predecessor_ends_neither_deadlocks_nor_strands_it(
    acme, monkeypatch, outcome, state
):
    first = acme.approve(acme.submit())
    second = acme.approve(acme.submit(refund() | {"after": first["id"]}))
    claimed, must_wait = claim(acme, first), attempts.must_wait
    holding, ending = threading.Event(), threading.Event()

    def ask_while_it_ends(proposal):
        holding.set()
        assert ending.wait(30)
        return must_wait(proposal)

    def end_the_first():
        assert holding.wait(30)
        record(acme, claimed, outcome)

    def note(**kwargs):
        ending.set()

    monkeypatch.setattr(attempts, "must_wait", ask_while_it_ends)
    lifecycle.changed.connect(note)
    try:
        at_once(partial(acme.work, second), end_the_first)
    finally:
        lifecycle.changed.disconnect(note)
    assert acme.work(second)["state"] == state


@on_postgres
def test_marking_neighbours_does_not_deadlock_with_ending_followers(acme, monkeypatch):
    firsts = [acme.submit(refund(customer_id=name)) for name in "CD"]
    followers = [
        acme.submit(refund("5", customer_id=name) | {"after": first["id"]})
        for name, first in zip("DC", firsts, strict=True)
    ]
    both_have_changed, withdraw = threading.Barrier(2), approve_and_reject.withdraw_followers
    monkeypatch.setattr(
        approve_and_reject, "withdraw_followers", lambda proposal: (both_have_changed.wait(20), withdraw(proposal))
    )
    acme.browser("lead"), acme.browser("colleague")
    at_once(
        *(
            partial(decided, acme, "reject", first, who, reason="No")
            for first, who in zip(firsts, ("lead", "colleague"), strict=True)
        )
    )
    assert [acme.get(each)["state"] for each in followers] == ["withdrawn"] * 2


def test_of_twins_that_are_approved_at_once_the_second_has_seen_the_warning(acme):
    acme.browser("lead"), acme.browser("colleague")
    for number in range(5):
        older, newer = (
            acme.submit(refund(amount, order_id=order)) for amount, order in [("1", f"a{number}"), ("2", f"A{number}")]
        )
        at_once(partial(acme.decide, "approve", older, "lead"), partial(acme.decide, "approve", newer, "colleague"))
        older, newer = acme.get(older), acme.get(newer)
        assert older["state"] == "pending" or older["decisions"][0]["at"] < newer["decisions"][0]["at"]


@pytest.mark.parametrize("other", ["colleague", "lead"], ids=["two people", "a double click"])
def test_of_two_batches_that_overlap_each_proposal_joins_one(new_company, other):
    company = new_company(undo_seconds=60, rules=[{"name": "All", "batch": True}])
    company.browser("lead"), company.browser(other)
    proposals = [company.submit(refund(str(amount + 1), customer_id="C-1")) for amount in ROUNDS]
    answers = at_once(
        partial(post, company, "approve", proposals), partial(post, company, "approve", proposals[::-1], other)
    )
    decisions = [company.get(proposal)["decisions"] for proposal in proposals]
    assert [len(each) for each in decisions] == [1] * len(proposals)
    if other == "lead":
        assert ([answer.status_code for answer in answers], len({each[0]["batch"] for each in decisions})) == (
            [302] * 2,
            1,
        )
