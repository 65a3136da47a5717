"""Limits, teams, stand-ins, and the deadlines that bring more people in."""

from datetime import timedelta

import pytest
from django.utils import timezone

from approvals.workers import sweep
from tenants.configuration import follow_stand_ins
from tenants.models import AuditEvent, Member, StandIn
from tests.approvals.support import ago, decided, followed, history, standing
from tests.support.documents import complaint_closure, member, refund

TWO = {"name": "Two", "require": {"approvals": 2}}
FINANCE = {"name": "Finance", "require": {"team": "finance"}}
PEOPLE = [
    member("lead", limits={"EUR": "500", "JPY": "1000"}),
    member("colleague", limits={"EUR": "500"}),
    member("chief", teams=["finance"]),
    member("admin", ["admin"]),
]


@pytest.fixture
def staffed(new_company):
    return lambda *rules, **sections: new_company(members=PEOPLE, rules=list(rules), **sections)


def person(company, who):
    with company.scope():
        return Member.objects.get(handle=f"{who}@example.com")


def alter(company, row, **values):
    vars(row).update(values)
    with company.scope():
        row.save()


def away(company, absent, deputy, days=(-1, 1)):
    starts_at, ends_at = (timezone.now() + timedelta(days=each) for each in days)
    people = {"absent": person(company, absent), "deputy": person(company, deputy)}
    with company.scope():
        return StandIn.objects.create(tenant=company.tenant, starts_at=starts_at, ends_at=ends_at, **people)


def status(company, proposal, who):
    return company.decide("approve", proposal, who).status_code


def audience(company, proposal):
    marks = company.row(proposal).audience
    return (
        marks
        if marks == "*"
        else [who for who in ("lead", "colleague", "chief") if f",{person(company, who).pk}," in marks]
    )


def test_a_limit_holds_to_the_minor_unit_in_each_currency(staffed):
    company = staffed()
    terms = [("500.00", "EUR"), ("500.01", "EUR"), ("1000", "JPY"), ("1001", "JPY"), ("0.01", "USD")]
    answers = [status(company, company.submit(refund(amount, currency=code)), "lead") for amount, code in terms]
    assert answers == [302, 403, 302, 403, 403]
    assert status(company, company.submit(complaint_closure()), "lead") == 302


def test_a_limit_applies_to_the_edited_amount(staffed):
    company = staffed()
    small, large = company.submit(refund("10")), company.submit(refund("900"))
    assert company.decide("edit", small, amount="900").status_code == 403
    assert company.get(small) == small
    assert decided(company, "edit", large, amount="10")["state"] == "approved"


def test_the_last_place_is_kept_for_the_required_team(staffed):
    company = staffed(TWO, FINANCE)
    proposal = company.submit()
    assert audience(company, proposal) == "*"
    company.approve(proposal)
    assert (audience(company, proposal), status(company, proposal, "colleague")) == (["chief"], 403)
    assert company.approve(proposal, "chief")["state"] == "approved"


def test_one_person_never_counts_twice_even_by_editing(staffed):
    company = staffed(TWO)
    half = company.approve(company.submit())
    assert status(company, half, "lead") == 409
    edited = decided(company, "edit", half, amount="5")
    assert (edited["state"], standing(edited), status(company, edited, "lead")) == ("pending", ["lead"], 409)


def test_a_stand_in_covers_what_is_waiting_and_the_record_names_both(staffed):
    company = staffed(FINANCE)
    proposal = company.submit(refund("900"))
    assert (audience(company, proposal), status(company, proposal, "lead")) == (["chief"], 403)
    away(company, "chief", "lead")
    assert audience(company, followed(company, proposal)) == ["lead", "chief"]
    done = company.work(company.approve(proposal))
    [decision] = done["decisions"]
    assert (done["state"], decision["by"], decision["on_behalf_of"]) == (
        "executed",
        "lead@example.com",
        "chief@example.com",
    )
    with company.scope():
        event = AuditEvent.objects.get(object_id=done["id"], action="proposal.approved")
    assert (event.actor_id, event.data["on_behalf_of"]) == (person(company, "lead").pk, person(company, "chief").pk)


def test_a_stand_in_uses_their_own_authority_where_it_is_enough(staffed):
    company = staffed()
    away(company, "chief", "lead")
    assert company.approve(company.submit())["decisions"][0]["on_behalf_of"] is None


@pytest.mark.parametrize("amount", ["10", "900"])
@pytest.mark.parametrize(("first", "second"), [("lead", "chief"), ("chief", "lead")])
def test_a_person_and_their_stand_in_never_count_as_two(staffed, first, second, amount):
    company = staffed(TWO)
    away(company, "chief", "lead")
    assert status(company, company.approve(company.submit(refund(amount)), first), second) == 409


def test_authority_that_was_lent_is_not_used_again_by_its_owner_or_another_stand_in(staffed):
    company = staffed(TWO)
    period = away(company, "chief", "lead")
    away(company, "chief", "colleague")
    half = company.approve(company.submit(refund("900")))
    assert status(company, half, "colleague") == 403
    alter(company, period, ends_at=ago())
    assert (status(company, half, "chief"), standing(followed(company, half))) == (409, ["lead"])


def test_authority_is_not_passed_down_a_chain_of_stand_ins(staffed):
    company = staffed()
    away(company, "chief", "lead")
    away(company, "lead", "colleague")
    proposal = company.submit(refund("900"))
    assert [status(company, proposal, who) for who in ("colleague", "lead")] == [403, 302]


def test_a_stand_in_has_authority_only_during_the_period(staffed, monkeypatch):
    company, now = staffed(kinds=[{"name": "refund", "connection": "payouts", "expires_in": 10**6}]), timezone.now
    away(company, "chief", "lead", days=(1, 2))
    waiting, seen = company.submit(refund("900")), []
    for days in (0, 1.5, 2.5):
        monkeypatch.setattr(timezone, "now", lambda days=days: now() + timedelta(days=days))
        answer = status(company, company.submit(refund("900")), "lead")  # Before any sweep.
        follow_stand_ins()
        seen.append((answer, audience(company, followed(company, waiting))))
    assert seen == [(403, ["chief"]), (302, ["lead", "chief"]), (403, ["chief"])]


LOSSES = [{"is_active": False}, {"is_supervisor": False, "is_auditor": True}, {"limits": {"EUR": "1"}}]


@pytest.mark.parametrize("loss", LOSSES)
def test_an_approval_stops_counting_when_its_giver_loses_the_authority(staffed, hook, loss):
    company = staffed(TWO)
    half, whole = company.approve(company.submit()), company.approve(company.approve(company.submit()), "chief")
    alter(company, person(company, "lead"), **loss)
    for proposal in (company.approve(half, "chief"), company.work(whole)):
        assert (proposal["state"], proposal["version"], standing(proposal)) == ("pending", 1, ["chief"])
    assert hook.requests == []


@pytest.mark.parametrize("removed", ["chief", "lead"])
def test_a_stand_ins_approval_falls_when_either_of_the_two_is_removed(staffed, removed):
    company = staffed()
    away(company, "chief", "lead")
    approved = company.approve(company.submit(refund("900")))
    alter(company, person(company, removed), is_active=False)
    assert company.work(approved)["state"] == "pending"


def test_what_nobody_can_approve_is_marked_and_shown_to_everyone(staffed):
    company = staffed(TWO)
    possible, impossible = company.submit(), company.submit(refund("900"))
    assert [company.row(each).is_stuck for each in (possible, impossible)] == [False, True]
    assert audience(company, impossible) == "*"
    alter(company, person(company, "lead"), limits={"EUR": "900"})
    assert not company.row(followed(company, impossible)).is_stuck
    assert audience(company, impossible) == ["lead", "chief"]
    away(company, "chief", "lead")
    away(company, "chief", "colleague")
    assert not company.row(followed(company, impossible)).is_stuck  # Lead's own limit, and the chief's through another.


def test_two_who_count_as_one_cannot_meet_a_demand_for_two(new_company):
    company = new_company(rules=[TWO])
    away(company, "lead", "colleague")
    assert company.row(company.submit()).is_stuck


def timed(**more):
    return [{"name": "refund", "connection": "payouts", "due_in": 60, "expires_in": 600} | more]


@pytest.fixture
def later(monkeypatch):
    now = timezone.now
    return lambda seconds: monkeypatch.setattr(timezone, "now", lambda: now() + timedelta(seconds=seconds))


def test_escalation_shows_it_to_the_team_and_gives_them_no_authority(new_company, later):
    people = [member("lead"), member("colleague", limits={}), member("chief", teams=["finance"], limits={"EUR": "1"})]
    company = new_company(members=people, kinds=timed(escalate_to="finance"))
    proposal = company.submit()
    sweep.escalate_overdue()
    assert audience(company, proposal) == ["lead"]
    later(61)
    sweep.escalate_overdue()
    sweep.escalate_overdue()
    assert (audience(company, proposal), history(company, proposal)) == (["lead", "chief"], ["submitted", "escalated"])
    assert [status(company, proposal, who) for who in ("chief", "lead")] == [403, 302]


def test_a_deadline_that_was_just_put_off_is_not_recorded_as_missed(staffed, later):
    company = staffed(kinds=timed(escalate_to="finance"))
    proposal = company.submit()
    with company.scope():
        alter(company, company.row(proposal).kind, due_in=300)
    later(61)
    sweep.escalate_overdue()
    row = company.row(proposal)
    assert (row.due_at - row.created_at, row.is_escalated) == (timedelta(seconds=300), False)
    assert "escalated" not in history(company, proposal)


def test_a_return_to_the_queue_renews_the_deadline_and_an_edit_does_not(staffed, later):
    company = staffed(TWO, kinds=timed())
    proposal = company.submit()
    later(61)
    sweep.escalate_overdue()
    edited = decided(company, "edit", proposal, amount="5")
    assert company.row(edited).is_escalated
    row = company.row(decided(company, "undo", company.approve(edited, "chief")))
    assert (row.is_escalated, row.expires_at - row.due_at) == (False, timedelta(seconds=540))


def test_expiry_is_nobodys_rejection_and_never_approves(staffed, later):
    company = staffed(TWO, kinds=timed())
    half = company.approve(company.submit())
    later(601)
    company.reconfigure(rules=[], prune=True)
    assert (followed(company, half)["state"], status(company, half, "chief")) == ("pending", 409)
    sweep.expire_undecided()
    expired = company.get(half)
    assert (expired["state"], [each["verdict"] for each in expired["decisions"]]) == ("expired", ["approve"])
