from datetime import timedelta

import pytest
from django.utils import timezone

from approvals.models import Proposal, Rule
from mehet.tenantfile.reading import FileError
from tenants.models import AuditEvent, Team, Tenant
from tests.admin.pages import errors, one, rows, save, submit, url
from tests.pages.reading import words_in
from tests.support.documents import contract_change, member, refund, webhook

OWN = {
    "schema": {"type": "object", "required": ["code"], "properties": {"code": {"type": "string"}}},
    "line": "Send {code}",
}
NEEDING_A_PERSON = ["", "refund", "goodwill", "disguised"]


@pytest.fixture
def shop(new_company, hook):
    return new_company(
        members=[member("lead", teams=["finance"]), member("admin", ["admin"])],
        connections=[webhook("payouts", f"{hook.url}/payouts"), webhook("mail", f"{hook.url}/mail")],
        kinds=[
            {"name": "refund", "connection": "payouts"},
            {"name": "contract_change", "connection": "payouts"},
            {"name": "complaint_closure", "connection": "payouts"},
            {"name": "goodwill", "extends": "refund", "connection": "payouts"},
            {"name": "disguised", "connection": "payouts"} | OWN,
            {"name": "voucher", "connection": "mail"} | OWN,
        ],
    )


@pytest.fixture
def boss(shop):
    return shop.browser("admin")


@pytest.mark.parametrize(
    ("typed", "sentence"),
    [
        (
            {"kind": "refund", "currency": "eur", "amount_above": "500", "approvals": 2},
            "Every refund needs 2 different approvers if the amount is above €500.00.",
        ),
        (
            {"effect": "warn", "message": "Look twice", "currency": "HUF", "when": "amount < 1 || amount > 9"},
            "Every proposal gets the warning “Look twice” if it is in HUF and (amount < 1 || amount > 9).",
        ),
        ({"kind": "voucher", "effect": "auto_approve"}, "Every voucher is approved without a person."),
    ],
)
def test_a_saved_rule_reads_back_as_a_sentence(shop, boss, typed, sentence):
    assert sentence in words_in(save(boss, Rule, name="New", **typed))
    assert sentence in words_in(boss.get(url(one(shop, Rule))))


@pytest.mark.parametrize(
    ("typed", "field"),
    [
        ({"when": "amount >"}, "when"),
        ({"when": 'amount > "many"'}, "when"),
        ({"when": "amount + 1.0"}, "when"),
        ({"when": 'currency == "HUF" && payload.no_such_field == 1'}, "when"),
        ({"amount_above": "5"}, "currency"),
        ({"amount_above": "5.001", "currency": "EUR"}, "amount_above"),
        ({"amount_above": "5", "currency": "EUR", "kind": "voucher"}, "kind"),
        ({"amount_above": "5", "currency": "EUR", "kind": "complaint_closure"}, "kind"),
        ({"effect": "reject"}, "message"),
        ({"approvals": ""}, "approvals"),
    ],
)
def test_a_mistake_is_reported_beside_its_field_on_saving(shop, boss, typed, field):
    assert list(errors(submit(boss, Rule, **{"name": "New", "kind": "refund"} | typed))) == [field]
    assert rows(shop, Rule) == []


def test_what_the_hidden_inputs_of_another_effect_hold_is_ignored(shop, boss):
    save(boss, Rule, name="New", effect="warn", message="Look", approvals="", team=one(shop, Team).pk)
    rule = one(shop, Rule)
    assert (rule.approvals, rule.team_id) == (1, None)


@pytest.mark.parametrize("kind", NEEDING_A_PERSON)
def test_the_form_refuses_to_auto_approve_what_needs_a_person(shop, boss, kind):
    assert "a person" in " ".join(errors(submit(boss, Rule, name="New", kind=kind, effect="auto_approve")).values())
    assert rows(shop, Rule) == []


@pytest.mark.parametrize("kind", NEEDING_A_PERSON)
def test_a_tenant_file_cannot_auto_approve_what_needs_a_person(shop, kind):
    with pytest.raises(FileError, match="a person"):
        shop.reconfigure(rules=[{"name": "New", "kind": kind, "auto_approve": True}])
    assert rows(shop, Rule) == []


def test_a_trial_counts_the_proposals_and_money_of_the_last_90_days(shop, boss):
    for body in (refund("100.00"), refund("100.01"), refund("900", currency="HUF"), contract_change()):
        shop.submit(body)
    shop.approve(shop.submit(refund("250.00", order_id="caught")))
    shop.set(shop.submit(refund("999.00")), created_at=timezone.now() - timedelta(days=91))

    draft = {"press": "_try", "name": "New", "kind": "refund"}
    words = words_in(submit(boss, Rule, **draft, currency="EUR", amount_above="100"))
    assert "caught 2 of 4 proposals in the last 90 days, worth €350.01." in words
    assert "order caught" in words
    assert "worth €450.01 + HUF 900." in words_in(submit(boss, Rule, **draft))


def test_a_trial_says_where_the_expression_breaks(shop, boss):
    shop.submit()
    response = submit(boss, Rule, press="_try", name="New", kind="refund", when='payload.customer_id == "C-1"')
    assert "could not be evaluated on 1" in words_in(response)


def test_a_trial_changes_nothing(shop, boss):
    def everything():
        tables = (Rule, Proposal, AuditEvent, Tenant)
        return [[getattr(row, f.attname) for f in row._meta.fields] for table in tables for row in rows(shop, table)]

    shop.reconfigure(rules=[{"name": "Old", "require": {"approvals": 2}}])
    shop.submit()
    before = everything()
    for what in (Rule, one(shop, Rule)):
        response = submit(boss, what, press="_try", name="Stop", effect="reject", message="No")
        assert "caught 1 of 1" in words_in(response)
    assert everything() == before
