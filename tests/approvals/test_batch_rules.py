"""A `batch` rule permits, and never makes anything stricter."""

import pytest

from approvals.models import Rule
from mehet.tenantfile.reading import FileError
from tests.admin.pages import errors, one, save, submit
from tests.approvals.support import codes
from tests.approvals.test_joined_checks import BOOKING, build, records  # noqa: F401
from tests.pages.reading import words_in
from tests.pages.test_batches import post
from tests.support.documents import refund, webhook


def rule(when, name="Small"):
    return {"name": name, "when": when, "batch": True}


def is_taken(company, proposal):
    post(company, "approve", [proposal])
    return company.get(proposal)["state"] == "approved"


def test_it_leaves_no_currency_uncovered_and_covers_none(new_company):
    small = rule('currency == "GBP" && amount <= 25')
    assert codes(new_company(rules=[small]).submit(refund("5"))) == []
    large = {"name": "Large", "when": 'currency == "EUR" && amount > 500', "require": {"approvals": 2}}
    assert codes(new_company(rules=[small, large]).submit(refund("5", currency="GBP"))) == ["uncovered_currency"]


def test_it_does_not_keep_another_rule_from_approving(new_company, hook):
    schema = {"type": "object", "required": ["code"], "properties": {"code": {"type": "string"}}}
    company = new_company(
        connections=[webhook("mail", hook.url)],
        kinds=[{"name": "voucher", "connection": "mail", "schema": schema, "line": "Send {code}"}],
        rules=[
            rule("true"),
            rule('payload.code != "X" || payload.nothing > 1', "Broken"),
            {"name": "Auto", "kind": "voucher", "auto_approve": True},
        ],
    )
    assert company.submit({"kind": "voucher", "payload": {"code": "X"}})["state"] == "approved"


def test_a_broken_one_allows_nothing_and_raises_no_warning(new_company):
    company = new_company(rules=[rule('payload.payment_id != ""') | {"kind": "refund"}])
    proposal = company.submit(refund("5"))
    assert (codes(proposal), is_taken(company, proposal)) == ([], False)
    assert is_taken(company, company.submit(refund("5", payment_id="P-1")))


def test_one_on_a_customers_total_allows_nothing_without_a_customer(new_company):
    company = new_company(rules=[rule("customer_total_30d <= 25")])
    nameless = company.submit(refund("5"))
    assert (codes(nameless), is_taken(company, nameless)) == ([], False)
    first, second = (company.submit(refund(amount, customer_id="C-1")) for amount in ("20", "10"))
    assert [is_taken(company, second), is_taken(company, first)] == [False, True]


def test_it_reads_a_check_and_waits_for_it_without_holding_up_a_single_approval(build):  # noqa: F811
    company = build([BOOKING], [rule('checks.booking.cabin == "economy"')])
    business, economy, alone = (company.submit(refund(f"{ord(order)}", order_id=order)) for order in "ABC")
    assert "Its checks have not answered yet." in post(company, "approve", [economy]).text
    assert company.approve(alone)["state"] == "approved"
    assert [is_taken(company, company.check(each)) for each in (business, economy)] == [False, True]


def test_a_batch_waits_even_for_checks_that_no_rule_reads(build):  # noqa: F811
    company = build([BOOKING], [rule("true")])
    proposal = company.submit(refund("5", order_id="A"))
    assert [is_taken(company, proposal), is_taken(company, company.check(proposal))] == [False, True]


def test_adding_or_removing_one_voids_no_approval(new_company):
    two = {"name": "Two", "require": {"approvals": 2}}
    company = new_company(rules=[two, rule("true")])
    proposal = company.approve(company.submit())
    company.reconfigure(rules=[two], prune=True)
    assert company.approve(proposal, "colleague")["state"] == "approved"


def test_it_is_a_rules_only_effect(acme):
    with pytest.raises(FileError, match="exactly one of"):
        acme.reconfigure(rules=[rule("true") | {"warn": "Look"}])


def test_an_admin_makes_one_and_is_kept_from_turning_its_ceiling_into_a_floor(acme):
    boss, typed = acme.browser("admin"), {"name": "Small", "kind": "refund", "effect": "batch", "currency": "GBP"}
    assert "large amounts" in errors(submit(boss, Rule, amount_above="25", **typed))["amount_above"]
    saved = save(boss, Rule, when="amount <= 25", **typed)
    assert "Every refund may be approved in a batch if it is in GBP and amount <= 25." in words_in(saved)
    assert one(acme, Rule).effect == "batch"
    assert is_taken(acme, acme.submit(refund("25", currency="GBP")))
