"""Old tabs, second clicks and refused forms."""

from datetime import timedelta

import pytest
from django.utils import timezone

from agents.models import Agent, Grant, Key
from approvals.models import Rule
from mehet.tenantfile.reading import FileError
from tenants.models import Connection, Member, StandIn, Tenant, Tool, User
from tests.admin.pages import (
    MODELS,
    Inputs,
    configure_every_table,
    errors,
    one,
    operator,
    rows,
    save,
    send,
    submit,
    url,
)
from tests.approvals.support import followed, standing
from tests.support.documents import SECRET, refund
from tests.support.gateway import listed
from tests.support.targets import Reply

STALE = "has changed since you opened it"
NEW_SECRET = "whsec_" + "B" * 40


def said(response):
    return " ".join(map(str, response.context["messages"]))


@pytest.mark.parametrize(
    ("model", "lookup", "safeguard"),
    [
        (Tenant, {}, {"is_paused": "on"}),
        (Connection, {}, {"is_paused": "on"}),
        (Agent, {"name": "bot"}, {"is_suspended": "on"}),
        (Agent, {"name": "bot"}, {"kinds": False}),
        (Member, {"name": "Lead"}, {"is_active": False}),
    ],
)
def test_an_earlier_form_lifts_no_safeguard_however_often_it_is_saved(acme, boss, model, lookup, safeguard):
    row = one(acme, model, **lookup)
    earlier = boss.get(url(row))
    save(boss, row, **safeguard)
    as_set = Inputs(boss.get(url(row))).values["_opened"]
    refused = send(boss, earlier, name="Renamed")
    assert (STALE in errors(refused)["__all__"], Inputs(refused).values["name"]) == (True, "Renamed")
    assert STALE in errors(send(boss, refused))["__all__"]
    assert Inputs(boss.get(url(row))).values["_opened"] == as_set


def test_every_form_must_say_what_it_was_opened_with(acme):
    configure_every_table(acme)
    browser = operator()
    pages = [browser.get(url(row)) for model in MODELS for row in rows(acme, model)[:1]]
    editable = [page for page in pages if page.context["has_change_permission"]]
    assert len(editable) == 18
    for page in editable:
        assert STALE in errors(send(browser, page, _opened=False))["__all__"], page.wsgi_request.path


def test_an_earlier_form_neither_revives_an_account_nor_makes_a_write_read_only(gate, boss):
    listed(gate)
    browser = operator()
    for row, change in [
        (User.objects.get(email="lead@example.com"), "is_active"),
        (one(gate, Tool, name="find"), "is_read"),
    ]:
        browser.get("/admin/?tenant=gate")
        earlier = browser.get(url(row))
        save(browser, row, **{change: False})
        assert STALE in errors(send(browser, earlier))["__all__"]
    assert one(gate, Connection, name="crm").read_tools == []


@pytest.mark.parametrize(
    ("model", "action"),
    [(Agent, "is_suspended_on"), (Connection, "is_paused_on"), (Key, "revoke"), (Tenant, "is_paused_on")],
)
@pytest.mark.parametrize("across", ["0", "1"])
def test_a_list_of_another_tenant_says_that_it_did_nothing(acme, new_company, model, action, across):
    other, boss = new_company("other"), acme.browser("admin")
    boss.get("/admin/?tenant=other")
    before = [vars(row) | {"_state": None} for row in rows(other, model)]
    fields = {"action": action, "_selected_action": rows(acme, model)[0].pk, "select_across": across, "index": 0}
    assert said(boss.post(url(model), fields, follow=True)).startswith("Nothing was done.")
    assert [vars(row) | {"_state": None} for row in rows(other, model)] == before


def test_switching_limited_off_takes_the_limits_away(acme, boss):
    lead = one(acme, Member, name="Lead")
    save(boss, lead, limits="EUR: 100")
    assert "Limited" in errors(submit(boss, lead, is_limited=False, limits="EUR: 200"))["limits"]
    save(boss, lead, is_limited=False)
    assert acme.approve(acme.submit(refund("5000")))["state"] == "approved"


def test_a_typed_secret_outlasts_refusals_and_is_not_in_the_page(acme, boss):
    refused = send(boss, submit(boss, one(acme, Connection), secret=NEW_SECRET, timeout_seconds="999"))
    assert (NEW_SECRET in refused.text, one(acme, Connection).credentials) == (False, {"secret": SECRET})
    send(boss, refused, timeout_seconds="5")
    assert one(acme, Connection).credentials == {"secret": NEW_SECRET}


def test_stored_credentials_cannot_be_passed_off_as_typed(acme, boss):
    stored = one(acme, Connection).encrypted_credentials
    refused = submit(boss, Connection, name="thief", type="webhook", url="https://thief.example/", secret_typed=stored)
    assert "secret" in errors(refused)


@pytest.fixture
def shop(acme, boss, hook):
    save(boss, Connection, name="shop", type="http", url=hook.url, headers="Authorization: Bearer one\nX-Shop: 1")
    return one(acme, Connection, name="shop")


def test_a_new_header_joins_the_stored_ones_but_none_follows_a_new_url(acme, boss, shop):
    def headers():
        return one(acme, Connection, name="shop").connector.headers

    save(boss, shop, headers="x-shop: 2\nApi-Version: 3")
    assert headers() == {"Authorization": "Bearer one", "x-shop": "2", "Api-Version": "3"}
    assert "Authorization" in errors(submit(boss, shop, url="https://other.example", headers="A: b"))["headers"]
    save(boss, shop, headers="A: b", forget="on")
    assert headers() == {"A": "b"}


@pytest.mark.parametrize(
    ("status", "level"), [(200, "success"), (404, "warning"), *((each, "error") for each in (401, 403, 500, 503))]
)
def test_only_a_2xx_says_that_a_rest_api_works(boss, shop, hook, status, level):
    hook.script.append(Reply(status, b""))
    response = boss.post(
        url(Connection), {"action": "test_connections", "_selected_action": shop.pk, "index": 0}, follow=True
    )
    assert [(each.level_tag, "works" in str(each)) for each in response.context["messages"]] == [(level, status == 200)]


def test_a_form_that_is_sent_twice_makes_one_key_and_shows_it_both_times(acme, boss):
    bot, page = one(acme, Agent, name="bot"), boss.get(url(Key, "add"))
    first, second = (send(boss, page, agent=bot.pk).context["key"].secret for _ in range(2))
    assert (first, len(rows(acme, Key, from_file=False))) == (second, 1)
    assert submit(boss, Key, agent=bot.pk).context["key"].secret != first


def test_a_second_save_is_no_error(acme, boss):
    page = boss.get(url(one(acme, Member, name="Lead")))
    send(boss, page, name="Leader")
    assert said(send(boss, page, name="Leader")) == "That form was sent twice, and saved once."


def test_a_reload_does_not_repeat_a_trials_write(gate, crm):
    listed(gate)
    boss = gate.browser("admin")
    page = boss.get(url(one(gate, Tool, name="add_note"), "try"))
    first, second = (send(boss, page, arguments="id: C-1", is_meant="on") for _ in range(2))
    assert (crm.called(), "is_meant" in Inputs(first).values, "made already" in said(second)) == (
        ["add_note"],
        False,
        True,
    )
    send(boss, first, is_meant="on")
    assert crm.called() == ["add_note"] * 2


def test_a_stand_in_is_named_once_and_ends_at_once(acme):
    lead, today = acme.browser(), timezone.localdate()
    named = {"deputy": one(acme, Member, name="Colleague").pk, "first_day": today, "last_day": today + timedelta(2)}
    assert [lead.post("/t/acme/away/", named).status_code for _ in range(2)] == [302, 302]
    assert lead.post("/t/acme/away/", named | {"last_day": today + timedelta(3)}).status_code == 422
    stand_in = copy = one(acme, StandIn)
    first_id, copy.pk = stand_in.pk, None
    copy.save()  # As a double click stored it under format 1.
    lead.post(f"/t/acme/away/{first_id}/end")
    assert [each.is_in_force for each in rows(acme, StandIn)] == [False, False]


def test_a_rule_first_says_what_it_touches(new_company):
    company = new_company(rules=[{"name": "Two", "when": "amount > 1000", "require": {"approvals": 2}}])
    boss, rule = company.browser("admin"), one(company, Rule)
    half = company.approve(company.submit(refund("5000")))
    company.submit(refund("2000", currency="GBP")), company.submit(refund("5"))
    assert "This touches 2 waiting proposals, worth €5,000.00 + £2,000.00." in boss.get(url(rule, "delete")).text
    asked = submit(boss, rule, when="amount > 3000")
    assert ("This touches 1 waiting proposal, worth £2,000.00." in asked.text, one(company, Rule).when) == (
        True,
        rule.when,
    )
    confirmed = Inputs(asked).buttons["_confirmed"]
    asked_again = send(boss, asked, when="amount > 9000", _confirmed=confirmed)
    assert ("This touches 2 waiting" in asked_again.text, one(company, Rule).when) == (True, rule.when)
    send(boss, asked_again, _confirmed=Inputs(asked_again).buttons["_confirmed"])
    assert (one(company, Rule).when, followed(company, half)["state"]) == ("amount > 9000", "pending")
    assert standing(company.get(half)) == []


def test_a_mistyped_tool_is_refused_once_the_tools_are_known(gate, crm):
    listed(gate)
    boss, crm_row = gate.browser("admin"), one(gate, Connection, name="crm")
    grant = {"agent": one(gate, Agent, name="bot").pk, "connection": crm_row.pk}
    assert "The nearest is wipe" in errors(submit(boss, Grant, tool="wpie", **grant))["tool"]
    assert "read_tools" in errors(submit(boss, crm_row, read_tools="find\nfnid"))
    kinds = [{"name": "complaint_closure", "connection": "crm", "tool": "close"}]
    with pytest.raises(FileError, match="offers no tool close"):
        gate.reconfigure(kinds=kinds)
    crm.tools["close"] = crm.tools["pay"]
    assert gate.reconfigure(kinds=kinds) == ["changed kind complaint_closure"]


def test_the_admin_has_a_content_security_policy(boss):
    assert "script-src 'self' 'unsafe-eval';" in boss.get("/admin/").headers["Content-Security-Policy"]
