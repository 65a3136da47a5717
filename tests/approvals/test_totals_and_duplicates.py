"""Totals, duplicates and earlier rejections."""

from functools import partial

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from approvals.models import Proposal
from connectors.outcomes import Done
from tests.approvals.support import ago, answered, claim, codes, decided, followed, lapse, messages, record, withdraw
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


@pytest.mark.parametrize("days_ago", [0, 400, -400])
@pytest.mark.parametrize("is_swept", [True, False])
def test_the_twin_that_is_approved_second_has_the_warning_whatever_the_clock_says(acme, days_ago, is_swept):
    older, newer = (acme.submit(refund(amount, order_id="A")) for amount in "12")
    acme.set(newer, created_at=ago(days=days_ago))
    acme.work(acme.approve(newer))
    if is_swept and days_ago <= 0:
        assert codes(followed(acme, older)) == ["duplicate"]
    assert (acme.decide("approve", older).status_code, links(acme, older)) == (409, {"duplicate": newer["id"]})


def test_the_twin_that_was_approved_first_is_not_sent_back(acme):
    first = acme.approve(acme.submit(refund("1", order_id="A")))
    acme.work(acme.approve(acme.submit(refund("2", order_id="A"))))
    assert (followed(acme, first)["state"], acme.work(first)["state"], links(acme, first)) == (
        "approved",
        "executed",
        {},
    )


def test_a_twin_by_customer_and_amount_warns_the_older_card_too(acme):
    older, newer = (acme.submit(refund(customer_id=name)) for name in ("c-1", "C-1"))
    acme.approve(newer)
    assert messages(followed(acme, older)) == ["Same customer and amount within a day"]


def test_a_failure_that_is_sent_back_meets_the_agents_new_proposal(acme, hook):
    failed = answered(acme, hook, 422, body := refund())
    again = acme.submit(body)
    back = decided(acme, "retry", failed)
    assert (codes(again), links(acme, back)) == ([], {"duplicate": again["id"]})
    acme.approve(back)
    assert acme.decide("approve", again).status_code == 409


def test_a_failure_that_happened_after_all_stops_its_approved_twin(acme, hook):
    late = claim(acme, first := acme.approve(acme.submit(body := refund())))
    decided(acme, "resolve", lapse(acme, first), outcome="failed", reason="Not seen")
    again = acme.approve(acme.submit(body))
    record(acme, late, Done({}))
    assert (followed(acme, again)["state"], links(acme, again)) == ("pending", {"duplicate": first["id"]})


def test_a_warning_moves_on_from_a_rejected_twin_to_a_paid_one(acme):
    rejected, card, paid = (acme.submit(refund(amount, order_id="A")) for amount in "123")
    decided(acme, "reject", rejected, reason="No")
    acme.approve(paid)
    assert (acme.decide("approve", card).status_code, links(acme, card)) == (409, {"duplicate": paid["id"]})


@pytest.mark.parametrize("spelling", ["é-1", "#É-1", "# É–1", "E\u0301−1", "＃É－１"])
def test_an_id_is_one_id_however_it_is_spelt_and_is_sent_as_given(acme, hook, spelling):
    first = acme.approve(acme.submit(refund("1", order_id="É-1", customer_id="É-1")))
    second = acme.approve(acme.submit(refund("2", order_id=spelling)))
    assert (codes(second), totals(acme, acme.submit(refund("4", customer_id=spelling)))) == (["duplicate"], (400, 500))
    sending = claim(acme, first)
    assert acme.work(second)["state"] == "approved"
    record(acme, sending, Done({}))
    acme.work(second, skip_wait=True)
    assert hook.requests[0].json["data"]["payload"]["order_id"] == spelling
    assert first["id"] in acme.page("history/", data={"q": spelling}).text


def test_an_orders_earlier_refunds_count_for_the_customer_whomever_they_name(acme):
    acme.carry_out(refund("1", order_id="A"))
    acme.carry_out(refund("2", order_id="A", customer_id="D"))
    acme.carry_out(refund("4", order_id="B", customer_id="C"))
    assert totals(acme, acme.submit(refund("8", order_id="A", customer_id="C"))) == (1100, 1500)


def test_no_change_reads_or_reassesses_the_whole_order(new_company, hook, monkeypatch):
    def rows_made(waiting):
        company, made = new_company(), []
        for number in range(waiting):
            company.submit(refund(str(number + 1), order_id="A", customer_id="C"))
        with monkeypatch.context() as patch, CaptureQueriesContext(connection) as captured:
            patch.setattr(Proposal, "from_db", classmethod(lambda cls, *row: made.append(1) or load(*row)))
            assert answered(company, hook, 500, refund(order_id="A", customer_id="C"))["state"] == "unknown"
        return len(made), len(captured)

    load = Proposal.from_db
    assert rows_made(2) == rows_made(30)
