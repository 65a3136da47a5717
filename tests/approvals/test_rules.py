"""Each effect of a rule, at submission, at a decision and before the first attempt."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from approvals.models import Effect, Rule
from tests.approvals.support import codes, decided, followed, history, messages, standing
from tests.support.documents import complaint_closure, contract_change, member, refund, unique, webhook

TWO = {"name": "Two", "kind": "refund", "when": "amount > 100.0", "require": {"approvals": 2}}
WARN = {"name": "Warn", "kind": "refund", "when": "amount > 100.0", "warn": "Look twice."}
REJECT = {"name": "Never", "kind": "refund", "when": "amount > 100.0", "reject": "Too much."}
AUTO = {"name": "Auto", "kind": "voucher", "auto_approve": True}
BREAKS = 'payload.payment_id == "P-1"'  # The field is optional.


def force(company, **fields):
    """Past all validation, and unlike `reconfigure` without bringing waiting proposals up to date."""
    with company.scope():
        Rule.objects.create(tenant=company.tenant, name=unique("Forced"), **fields)


def voucher():
    return {"kind": "voucher", "payload": {"code": unique("V")}}


@pytest.fixture
def with_vouchers(new_company, hook):
    def build(*rules, path="vouchers"):
        schema = {"type": "object", "required": ["code"], "properties": {"code": {"type": "string"}}}
        own = {"name": "voucher", "connection": "mail", "schema": schema, "line": "Send {code}"}
        return new_company(
            connections=[webhook("payouts", f"{hook.url}/payouts"), webhook("mail", f"{hook.url}/{path}")],
            kinds=[
                {"name": "refund", "connection": "payouts"},
                {"name": "goodwill", "extends": "refund", "connection": "payouts"},
                own | {"fields": {"subject": "code"}},
            ],
            rules=list(rules),
        )

    return build


def test_a_required_second_approval_holds_the_action_back(new_company, hook):
    company = new_company(rules=[TWO])
    assert company.submit(refund("100.00"))["approvals_needed"] == 1
    half = company.work(company.approve(company.submit(refund("100.01"))))
    assert (half["state"], half["approvals_needed"], hook.requests) == ("pending", 2, [])
    assert company.work(company.approve(half, "colleague"))["state"] == "executed"


def test_a_warning_is_shown_and_does_not_stop_an_approval(new_company):
    company = new_company(rules=[WARN])
    done = company.carry_out()
    assert (done["state"], done["flags"]) == ("executed", [{"code": "rule", "message": "Look twice."}])


def test_a_rejection_outranks_other_rules_and_bears_its_rules_name(new_company):
    proposal = new_company(rules=[TWO, WARN, REJECT]).submit()
    assert proposal["state"] == "rejected"
    assert [(each["by"], each["reason"]) for each in proposal["decisions"]] == [("Never", "Too much.")]


def test_a_rule_covers_its_kinds_extensions_and_no_other_kind(with_vouchers):
    company = with_vouchers({"name": "Two", "kind": "refund", "require": {"approvals": 2}})
    bodies = [refund(), refund() | {"kind": "goodwill"}, voucher()]
    assert [company.submit(body)["approvals_needed"] for body in bodies] == [2, 2, 1]


def test_plain_conditions_must_all_hold_and_an_inactive_rule_never_does(acme):
    force(acme, currency="EUR", amount_above="19.99", approvals=2)
    force(acme, approvals=3, is_active=False)
    bodies = [refund("19.99"), refund("20.00"), refund("20.00", currency="USD")]
    assert [acme.submit(body)["approvals_needed"] for body in bodies] == [1, 2, 1]


@pytest.mark.parametrize(("effect", "needed"), [(Effect.REQUIRE, 2), (Effect.REJECT, 1), (Effect.WARN, 1)])
@pytest.mark.parametrize("when", [BREAKS, "amount", "((("])
def test_a_broken_rule_flags_the_card_keeps_its_demands_and_never_rejects(acme, effect, needed, when):
    force(acme, effect=effect, when=when, approvals=2, message="No.")
    proposal = acme.submit()
    assert (proposal["state"], codes(proposal), proposal["approvals_needed"]) == ("pending", ["rule_error"], needed)


def test_an_own_kind_can_go_ahead_without_a_person(with_vouchers):
    company = with_vouchers(AUTO)
    done = company.work(company.submit(voucher()))
    assert (done["state"], done["approvals_needed"], standing(done)) == ("executed", 0, ["Auto"])


@pytest.mark.parametrize(
    "other",
    [
        {"effect": Effect.REQUIRE},
        {"effect": Effect.WARN, "message": "Hm."},
        {"effect": Effect.AUTO_APPROVE, "when": BREAKS},
        {"effect": Effect.REJECT, "when": BREAKS},
    ],
)
def test_any_demand_warning_or_broken_rule_outranks_automatic_approval(with_vouchers, other):
    company = with_vouchers(AUTO)
    force(company, **other)
    proposal = company.submit(voucher())
    assert (proposal["state"], proposal["approvals_needed"]) == ("pending", 1)
    assert "Auto" not in company.row(proposal).rules_applied


def test_a_duplicate_is_not_approved_automatically(with_vouchers):
    company, body = with_vouchers(AUTO), voucher()
    assert [company.submit(body, agent=agent)["state"] for agent in ("bot", "other-bot")] == ["approved", "pending"]


@pytest.mark.parametrize("build", [refund, contract_change, complaint_closure])
def test_a_forced_rule_does_not_approve_a_built_in_kind(acme, build):
    force(acme, effect=Effect.AUTO_APPROVE)
    proposal = acme.work(acme.submit(build()))
    assert (proposal["state"], proposal["approvals_needed"], proposal["decisions"]) == ("pending", 1, [])


def test_a_forced_rule_does_not_approve_an_extension(with_vouchers):
    company = with_vouchers()
    force(company, effect=Effect.AUTO_APPROVE)
    assert company.submit(refund() | {"kind": "goodwill"})["state"] == "pending"
    assert company.submit(voucher())["state"] == "approved"


def test_a_forced_rule_does_not_approve_a_kind_aimed_at_the_refunds_target(with_vouchers):
    company = with_vouchers(path="payouts")
    force(company, effect=Effect.AUTO_APPROVE, kind="voucher")
    assert company.submit(voucher())["state"] == "pending"


def test_an_automatic_approval_falls_with_its_rule(with_vouchers, hook):
    company = with_vouchers(AUTO)
    proposal = company.submit(voucher())
    company.reconfigure(rules=[], prune=True)
    back = company.work(proposal)
    assert (back["state"], back["approvals_needed"], standing(back), hook.requests) == ("pending", 1, [], [])


def test_an_undone_automatic_approval_waits_for_a_person(with_vouchers):
    company = with_vouchers(AUTO)
    undone = decided(company, "undo", company.submit(voucher()))
    company.reconfigure(rules=[AUTO, TWO])
    assert followed(company, undone)["state"] == "pending"


def test_a_demand_added_while_it_waits_applies_at_the_decision(acme):
    proposal = acme.submit()
    force(acme, approvals=2)
    half = acme.approve(proposal)
    assert (half["state"], half["approvals_needed"]) == ("pending", 2)


@pytest.mark.parametrize(("effect", "status"), [(Effect.WARN, 302), (Effect.REJECT, 422)])
def test_a_warning_added_while_it_waits_must_be_seen_first(acme, effect, status):
    proposal = acme.submit()
    force(acme, effect=effect, message="Look twice.")
    assert acme.decide("approve", proposal).status_code == 409
    seen = acme.get(proposal)
    assert (seen["state"], seen["version"], codes(seen)) == ("pending", 2, ["rule"])
    assert acme.decide("approve", seen).status_code == status


@pytest.mark.parametrize(("rule", "version", "approvers"), [(TWO, 1, ["lead"]), (WARN, 2, []), (REJECT, 2, [])])
def test_a_rule_added_after_approval_sends_it_back(acme, hook, rule, version, approvers):
    approved = acme.approve(acme.submit())
    acme.reconfigure(rules=[rule])
    back = acme.work(approved)
    assert (back["state"], back["version"], standing(back), hook.requests) == ("pending", version, approvers, [])
    assert acme.row(back).expires_at > acme.row(back).created_at + acme.row(back).lifetime


def test_an_edit_meets_each_effect_afresh(new_company):
    company = new_company(rules=[TWO, WARN | {"when": "amount > 200.0"}, REJECT | {"when": "amount > 300.0"}])
    two, warned, refused = (company.submit(refund("50")) for _ in range(3))
    two = decided(company, "edit", two, amount="150")
    assert (two["state"], two["approvals_needed"], standing(two)) == ("pending", 2, ["lead"])
    warned = decided(company, "edit", warned, amount="250")
    assert (warned["payload"]["amount"], messages(warned), standing(warned)) == ("250.00", ["Look twice."], [])
    assert company.decide("edit", refused, amount="350").status_code == 422
    assert company.get(refused) == refused


@pytest.fixture
def loosened(new_company):
    """One approval of two, and then the rule goes. The sweep has not noticed yet."""
    company = new_company(rules=[TWO])
    half, untouched = company.approve(company.submit()), company.submit()
    with company.scope():
        Rule.objects.all().delete()
    return company, half, untouched


def test_a_loosened_rule_completes_no_approval(loosened):
    company, half, untouched = loosened
    now = [followed(company, each) for each in (half, untouched)]
    assert [(each["state"], each["version"], standing(each)) for each in now] == [("pending", 2, [])] * 2
    assert history(company, half)[-1] == "relaxed"


@pytest.mark.parametrize(("action", "fields"), [("approve", {}), ("edit", {"amount": "5"})])
def test_a_click_on_a_card_that_promised_two_people_is_refused(loosened, action, fields):
    company, half, untouched = loosened
    assert [company.decide(action, each, "colleague", **fields).status_code for each in (half, untouched)] == [409, 409]
    assert [company.get(each)["state"] for each in (half, untouched)] == ["pending", "pending"]


def test_the_first_approver_can_approve_afresh_what_needs_nobody_else_now(loosened):
    company, half, _untouched = loosened
    approved = company.approve(followed(company, half))
    assert (approved["state"], standing(approved)) == ("approved", ["lead"])


def test_a_total_that_falls_takes_back_the_promise_of_a_second_person(new_company):
    company = new_company(rules=[TWO | {"when": "customer_total_30d > 1000.0"}])
    first, second = (company.submit(refund(amount, customer_id="C")) for amount in ("900", "200"))
    decided(company, "reject", first, reason="Wrong amount")
    now = followed(company, second)
    assert (second["approvals_needed"], now["approvals_needed"]) == (2, 1)
    assert company.decide("approve", second).status_code == 409
    assert company.approve(now)["state"] == "approved"


def test_joining_the_missing_team_completes_no_approval(new_company):
    members = [member("lead"), member("colleague", teams=["finance"]), member("third", teams=["legal"])]
    rules = [{"name": name, "require": {"team": name}} for name in ("finance", "legal")]
    company = new_company(members=members, rules=rules)
    half = company.approve(company.submit(), "colleague")
    company.reconfigure(members=[members[0], member("colleague", teams=["finance", "legal"]), members[2]])
    assert (half["state"], followed(company, half)["state"], standing(company.get(half))) == ("pending", "pending", [])


def test_the_number_of_queries_does_not_grow_with_the_rules(new_company):
    def queries(count):
        rules = [WARN | {"name": f"W{n}", "warn": f"Look {n} times."} for n in range(count)]
        rules += [{"name": f"T{n}", "require": {"team": "finance"}} for n in range(count)]
        company = new_company()
        members = [each | {"teams": ["finance"]} for each in company.document["members"]]
        company.reconfigure(rules=rules, members=members)
        company.browser()
        with CaptureQueriesContext(connection) as captured:  # The configuration is loaded in here too.
            assert len(company.carry_out()["flags"]) == count
        return len(captured)

    assert queries(1) == queries(20)
