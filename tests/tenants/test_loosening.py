"""A change that loosens a guardrail, or moves a target, is mailed to the other admins and the auditors."""

import pytest

from agents.models import Agent
from approvals.models import Rule
from infra import encryption
from mehet.tenantfile.applying import apply
from mehet.tenantfile.reading import parse
from tenants.loosening.judging import loosens
from tenants.models import Mail, Member, Tenant, User
from tests.admin.pages import one, rows, save, url
from tests.support.documents import SECRET, member, webhook

LARGE = {"name": "Large", "kind": "refund", "when": "amount > 100", "require": {"approvals": 2}}
STAFF = [member("admin", ["admin"]), member("deputy", ["admin"]), member("auditor", ["auditor"])]


@pytest.fixture
def acme(new_company):
    return new_company("acme", rules=[LARGE], members=[member("lead", limits={"EUR": "100"}), *STAFF])


def mailed():
    """By reader. Taking them empties the outbox."""
    messages = [encryption.decrypt(each.encrypted_message) for each in Mail.objects.filter(invited=None)]
    Mail.objects.all().delete()
    bodies = {message["to"].partition("@")[0]: message["body"] for message in messages}
    assert len(bodies) == len(messages)
    return bodies


def test_one_file_makes_one_mail_with_before_and_after_and_no_secret(acme, hook):
    assert mailed() == {}
    other_secret = SECRET.replace("YSBz", "YSBx")
    sections = {
        "rules": [LARGE | {"when": "amount > 900"}, {"name": "Stricter", "kind": "refund", "warn": "Look twice"}],
        "members": [member("lead", limits={"EUR": "5000"}), *STAFF],
        "connections": [webhook("payouts", f"{hook.url}/elsewhere?token=hunter2", secret=other_secret)],
    }
    apply(parse(acme.document | sections), dry_run=True)
    assert mailed() == {}
    acme.reconfigure(**sections)
    bodies = mailed()
    assert sorted(bodies) == ["admin", "auditor", "deputy"]
    for told in (
        "Rule “Large” was changed\n  Expression\n    Before: amount > 100\n    After: amount > 900",
        "Limits\n    Before: EUR: 100.00\n    After: EUR: 5000.00",
        f"Before: {hook.url}/payouts\n    After: {hook.url}/elsewhere?token=[hidden]",
        "Credentials\n    Before: [hidden]\n    After: [hidden]",
    ):
        assert told in bodies["auditor"]
    assert [word for word in ("hunter2", "whsec", "Stricter") if word in bodies["auditor"]] == []


def test_a_key_that_is_typed_into_an_argument_is_not_mailed(acme, hook):
    erp = {"name": "erp", "type": "http", "url": hook.url, "operations": {"pay": "POST /pay"}}
    arguments = {"amount": "payload.amount", "api_key": "'hunter2'"}
    acme.reconfigure(
        connections=[*acme.document["connections"], erp],
        kinds=[
            {"name": "refund", "connection": "erp", "tool": "pay", "arguments": arguments},
            *acme.document["kinds"][1:],
        ],
    )
    body = mailed()["auditor"]
    assert (f"After: erp ({hook.url})" in body, "api_key: [hidden]" in body, "hunter2" in body) == (True, True, False)


def test_whoever_a_change_removes_or_demotes_still_hears_of_it_but_not_of_the_next(acme):
    acme.reconfigure(members=[acme.document["members"][0], STAFF[0], member("deputy")], rules=[], prune=True)
    bodies = mailed()
    assert (sorted(bodies), "Rule “Large” was deleted" in bodies["auditor"]) == (["admin", "auditor", "deputy"], True)
    acme.reconfigure(members=[member("lead", limits={"EUR": "101"})])
    assert sorted(mailed()) == ["admin"]


def test_the_admins_forms_tell_the_others_in_their_own_language(acme):
    User.objects.filter(email="deputy@example.com").update(language="hu")
    boss = acme.browser("admin")
    save(boss, one(acme, Member, handle="lead@example.com"), limits="EUR: 50")
    assert mailed() == {}
    boss.post(url(one(acme, Rule), "delete"), {"post": "yes"})
    bodies = mailed()
    assert (sorted(bodies), "Approvers: 2" in bodies["auditor"]) == (["auditor", "deputy"], True)
    assert (bodies["auditor"].startswith("admin@example.com changed"), "törölve" in bodies["deputy"]) == (True, True)
    save(boss, one(acme, Tenant), timezone="Asia/Tokyo")
    assert "Before: UTC" in mailed()["auditor"]


def test_an_action_on_several_rows_makes_one_mail(acme):
    agents = [each.pk for each in rows(acme, Agent)]
    for action, readers in (("is_suspended_on", []), ("is_suspended_off", ["auditor", "deputy"])):
        acme.browser("admin").post(url(Agent), {"action": action, "_selected_action": agents})
        assert sorted(bodies := mailed()) == readers
    assert bodies["auditor"].count("was changed") == 2


RULE = {"is_active": True, "effect": "require", "approvals": 2, "team": None, "currency": "EUR", "amount_above": "10"}
BATCH = RULE | {"effect": "batch"}
MEMBER = {"is_active": True, "is_admin": False, "is_auditor": False, "is_supervisor": True, "teams": []}
MEMBER |= {"is_limited": True, "limits": {"EUR": "100"}, "daily_limits": {"EUR": "900"}}
# Each change loosens, and its reverse does not.
ONE_WAY = [
    ("rule", RULE, {"approvals": 1}),
    ("rule", RULE, {"is_active": False}),
    ("rule", RULE, {"amount_above": "10.01"}),
    ("rule", RULE | {"amount_above": ""}, {"amount_above": "0"}),
    ("rule", RULE | {"currency": ""}, {"currency": "EUR"}),
    ("rule", RULE | {"team": 1}, {"team": None}),
    ("rule", RULE | {"effect": "reject"}, {"effect": "warn"}),
    ("rule", RULE, {"effect": "auto_approve"}),
    ("rule", BATCH, {"currency": ""}),
    ("rule", BATCH, {"amount_above": "9"}),
    ("rule", {}, BATCH),
    ("member", MEMBER, {"limits": {"EUR": "1000"}}),
    ("member", MEMBER, {"limits": {"EUR": "100", "GBP": "1"}}),
    ("member", MEMBER, {"is_limited": False, "limits": {}}),
    ("member", MEMBER, {"daily_limits": {"EUR": "1000"}}),
    ("member", MEMBER, {"daily_limits": {}}),
    ("member", MEMBER, {"teams": ["finance"]}),
    ("member", MEMBER | {"is_auditor": True}, {"is_auditor": False}),
    ("member", MEMBER | {"is_active": False}, {"is_active": True}),
    ("check", {"on_fail": "reject"}, {"on_fail": "warn"}),
    ("tenant", {"undo_seconds": 5}, {"undo_seconds": 0}),
    ("tenant", {"require_totp": True}, {"require_totp": False}),
    ("tenant", {"retention_days": None}, {"retention_days": 31}),
    ("tenant", {"spot_check_share": 0.05}, {"spot_check_share": None}),
    ("tenant", {"drill_one_in": 50}, {"drill_one_in": None}),
    ("agent", {"cost_per_day": "5.0000"}, {"cost_per_day": None}),
    ("grant", {"mode": "approval"}, {"mode": "allow"}),
    ("connection", {"read_tools": []}, {"read_tools": ["pay"]}),
    ("standin", {"ends_at": "2031-01-01T00:00:00Z"}, {"ends_at": "2031-01-01T00:00:00.500Z"}),
]


def test_a_change_is_told_in_the_direction_that_loosens():
    for model, before, change in ONE_WAY:
        after = before | change
        assert (loosens(model, before, after), loosens(model, after, before)) == (True, False), (model, change)


def test_what_cannot_be_judged_is_told():
    for model, name in [
        ("check", "holds"),
        ("slackapp", "encrypted_credentials"),
        ("kind", "tool"),
        ("tenant", "a_later_setting"),
        ("later_model", "x"),
    ]:
        assert loosens(model, {name: "a"}, {name: "b"}), model
    assert not loosens("rule", RULE | {"name": "a"}, RULE | {"name": "b"})
