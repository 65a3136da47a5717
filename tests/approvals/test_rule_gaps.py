"""A rule never misses in silence."""

import pytest

from agents.models import Agent
from approvals.models import Rule
from mehet.tenantfile.reading import FileError
from tenants.models import Connection
from tests.admin.pages import errors, one, save, submit
from tests.approvals.support import codes
from tests.support.documents import complaint_closure, member, refund, unique

EURO = 'currency == "EUR" && amount > 1000'


def two(when):
    return {"name": unique("Rule"), "when": when, "require": {"approvals": 2}}


@pytest.mark.parametrize(
    ("conditions", "currency", "is_uncovered"),
    [
        ([EURO], "GBP", True),
        ([EURO], "EUR", False),
        (['amount > 1000 && "EUR" == payload.currency'], "GBP", True),
        (['currency in ["EUR", "USD"] && amount > 1000'], "GBP", True),
        ([EURO, "amount > 1000000"], "GBP", True),
        ([EURO, 'currency == "GBP" && amount > 900'], "GBP", False),
        ([EURO, 'currency != "EUR" && amount > 900'], "GBP", False),
        ([EURO, 'currency == "GBP" && agent == "other-bot"'], "GBP", True),
        ([f'{EURO} && agent == "other-bot"'], "GBP", False),
        (['currency != "EUR"'], "EUR", False),
        ([EURO, '!(currency in ["EUR", "GBP"])'], "GBP", True),
        (["amount > 1000"], "GBP", False),
    ],
)
def test_a_currency_that_no_rule_covers_is_flagged(new_company, conditions, currency, is_uncovered):
    company = new_company(rules=[two(when) | {"kind": "refund"} for when in conditions])
    assert codes(company.submit(refund("5", currency=currency))) == ["uncovered_currency"] * is_uncovered


def test_a_rule_of_plain_fields_leaves_the_same_gaps_and_a_warning_rule_no_currency(acme):
    boss = acme.browser("admin")
    save(boss, Rule, name="Warn", currency="HUF", amount_above="5", effect="warn", message="Look")
    assert codes(acme.submit(refund(currency="GBP"))) == []
    acme.decide("reject", acme.api().get("/api/v1/proposals").json()["items"][0], reason="No")
    save(boss, Rule, name="Total", currency="EUR", customer_total_above="1000", approvals=2)
    assert codes(acme.submit(refund(currency="GBP"))) == ["uncovered_currency", "no_customer"]
    assert codes(acme.submit(refund(customer_id="C"))) == codes(acme.submit(complaint_closure())) == []


@pytest.mark.parametrize(
    ("when", "cause"),
    [
        ('currency == "eur"', "“eur” would never match"),
        ("'EURO' != payload.currency", "“EURO” would never match"),
        ('currency in ["EUR", "Usd"]', "“Usd” would never match"),
        ('currency in {"eur": 1}', "“eur” would never match"),
        ('agent == "bto"', "no agent named bto"),
        ('family == "refunds"', "no kind named refunds"),
    ],
)
def test_a_name_that_could_never_match_is_refused(acme, when, cause):
    with pytest.raises(FileError, match=cause):
        acme.reconfigure(rules=[two(when) | {"kind": "refund"}])


def test_a_rule_follows_its_agents_new_name(new_company):
    company = new_company(rules=[two('agent in ["other-bot", "bot"] && payload.reason != "bot"') | {"kind": "refund"}])
    save(company.browser("admin"), one(company, Agent, name="bot"), name="helper")
    assert one(company, Rule).when == 'agent in ["other-bot", "helper"] && payload.reason != "bot"'
    assert (company.reconfigure(), company.submit()["approvals_needed"]) == ([], 2)


def test_a_rename_that_a_rule_cannot_follow_is_refused(new_company):
    held = two('payload.connection == "payouts"') | {"kind": "tool_call"}
    company = new_company(rules=[two('agent.startsWith("other-") || amount > 5000'), held])
    for row in (one(company, Agent, name="other-bot"), one(company, Connection)):
        assert "would stop applying" in str(errors(submit(company.browser("admin"), row, name="renamed")))


@pytest.mark.parametrize(
    ("sections", "key"),
    [
        ({"members": [member("lead", limits=None)]}, "limits"),
        ({"rules": [two(None)]}, "when"),
        ({"rules": [{"name": "Finance", "require": {"team": None}}]}, "team"),
        ({"tenant": {"slug": "acme", "require_totp": None}}, "require_totp"),
    ],
)
def test_an_empty_key_lifts_no_safeguard(acme, sections, key):
    with pytest.raises(FileError, match=f"{key}: It is empty"):
        acme.reconfigure(**sections)


def test_an_upgrade_voids_no_rules_approval_and_a_later_change_of_rules_counts(new_company, hook):
    schema = {"properties": {"worth": {"type": "string"}, "in": {"type": "string"}}}
    voucher = {
        "name": "voucher",
        "connection": "payouts",
        "schema": schema,
        "line": "{worth}",
        "fields": {"amount": "worth", "currency": "in"},
    }
    automatic = {"name": "Auto", "kind": "voucher", "auto_approve": True}
    company = new_company(kinds=[voucher], rules=[automatic])
    first, second = (company.submit({"kind": "voucher", "payload": {"worth": worth, "in": "GBP"}}) for worth in "12")
    company.reconfigure(rules=[automatic, two(EURO)])
    for proposal in (first, second):
        company.set(proposal, is_carried_over=True)
    assert company.work(first)["state"] == "executed"
    company.reconfigure(rules=[two(EURO)], prune=True)
    assert company.work(second)["state"] == "pending"
