"""Totals, duplicates and earlier rejections."""

from functools import partial

import pytest

from tests.approvals.support import ago, answered, codes, decided, withdraw
from tests.support.documents import complaint_closure, refund
from tests.support.races import at_once

SPLIT = {"name": "Split", "kind": "refund", "when": "customer_total_30d > 0.3", "require": {"approvals": 2}}


def links(company, proposal):
    return {flag["code"]: flag.get("proposal") for flag in company.row(proposal).flags}


def totals(company, proposal):
    row = company.row(proposal)
    return row.subject_total_minor, row.customer_total_minor


def test_totals_are_exact_and_span_agents(new_company):
    company = new_company(rules=[SPLIT])
    parts = [("0.10", "bot"), ("0.20", "other-bot"), ("0.01", "bot")]  # As floats, the first two exceed 0.3.
    sent = [company.submit(refund(amount, customer_id="C"), agent=agent) for amount, agent in parts]
    assert [each["approvals_needed"] for each in sent] == [1, 1, 2]


def test_a_total_counts_only_what_may_be_paid_to_that_customer_in_that_currency(acme, new_company, hook):
    mine = partial(refund, customer_id="C")
    acme.carry_out(mine("0.01"))
    answered(acme, hook, 500, mine("0.02"))
    acme.approve(acme.submit(mine("0.04")))
    acme.submit(mine("0.08", order_id="A"))
    answered(acme, hook, 400, mine("1"))
    decided(acme, "reject", acme.submit(mine("2")), reason="No")
    withdraw(acme, acme.submit(mine("4")))
    acme.set(acme.carry_out(mine("8")), created_at=ago(days=31))
    acme.submit(mine("16", currency="USD", order_id="A"))
    acme.submit(refund("32", customer_id="D"))
    new_company().submit(mine("64", order_id="A"))
    assert totals(acme, acme.submit(mine("0.16", order_id="A"))) == (24, 31)


def test_without_a_customer_the_total_is_the_subjects(acme):
    acme.submit(refund("1", order_id="A"))
    acme.submit(refund("2", order_id="B"))
    assert totals(acme, acme.submit(refund("4", order_id="A"))) == (500, 500)


def test_a_younger_proposal_counts_once_it_is_approved(new_company):
    company = new_company(rules=[SPLIT])
    older, younger = (company.submit(refund(amount, customer_id="C")) for amount in ("0.20", "0.15"))
    company.approve(company.approve(younger), "colleague")
    half = company.approve(older)
    assert (older["approvals_needed"], half["approvals_needed"], half["state"]) == (1, 2, "pending")


@pytest.mark.usefixtures("committing")
def test_totals_hold_when_proposals_arrive_at_the_same_moment(acme):
    for customer in "CDE":
        body = partial(refund, "1", customer_id=customer)
        sent = at_once(*(partial(acme.submit, body(), agent=agent) for agent in ["bot", "other-bot"] * 3))
        assert sorted(totals(acme, each)[1] for each in sent) == [100, 200, 300, 400, 500, 600]
        assert sorted(map(codes, sent)) == [[], *[["duplicate"]] * 5]


def test_a_second_proposal_on_a_subject_links_to_the_first_in_any_currency(acme):
    first = acme.submit(refund(order_id="A"))
    second = acme.submit(refund("5", order_id="A", currency="USD"), agent="other-bot")
    assert (links(acme, first), links(acme, second)) == ({}, {"duplicate": first["id"]})
    assert codes(acme.submit(complaint_closure(complaint_id="A"))) == []


@pytest.mark.parametrize(
    ("hours", "other", "is_duplicate"),
    [(23, {}, True), (25, {}, False), (1, {"amount": "9.99"}, False), (1, {"currency": "USD"}, False)],
)
def test_the_same_customer_and_amount_within_a_day_is_a_duplicate(acme, hours, other, is_duplicate):
    first = acme.submit(refund(customer_id="C"))
    acme.set(first, created_at=ago(hours=hours))
    second = acme.submit(refund(customer_id="C", **other))
    assert links(acme, second) == ({"duplicate": first["id"]} if is_duplicate else {})


def test_an_edit_works_the_duplicate_out_afresh(acme):
    first = acme.submit(refund("10", customer_id="C"))
    alike = decided(acme, "edit", acme.submit(refund("20", customer_id="C")), amount="10")
    assert (alike["state"], links(acme, alike)) == ("pending", {"duplicate": first["id"]})
    unlike = decided(acme, "edit", alike, amount="30")
    assert (unlike["state"], codes(unlike)) == ("approved", [])


def test_only_a_persons_rejection_marks_the_next_proposal(new_company):
    company = new_company(rules=[{"name": "Absurd", "when": "amount > 1000.0", "reject": "No."}])
    company.submit(refund("2000", order_id="A"))
    second = company.submit(refund("2", order_id="A"))
    assert codes(second) == []
    decided(company, "reject", second, reason="Outside the window")
    assert links(company, company.submit(refund("3", order_id="A"))) == {"previously_rejected": second["id"]}
