import hashlib
import re

import pytest
from django.core.management import call_command
from django.db import connection as database
from django.test import Client
from standardwebhooks import Webhook

from agents.models import Agent, Key
from approvals.models import AlertChannel, Kind, Rule
from tenants.models import AuditEvent, Connection, Member, Team, Tenant, Tool, User
from tests.admin.pages import errors, last_event, name_of, one, operator, rows, save, submit, url
from tests.support.documents import PASSWORD, SECRET, key_of, member, refund, webhook
from tests.support.targets import Reply

TOKEN = "a-token-that-nobody-may-see"


def whole_database():
    with database.cursor() as cursor:
        tables = database.introspection.table_names()
        return repr([(cursor.execute(f'SELECT * FROM "{table}"'), cursor.fetchall())[1] for table in tables])


def key_on(page):
    return re.search(r'id="key"[^>]*>([^<]+)<', page.text)[1]


def api(key):
    return Client(headers={"Authorization": f"Bearer {key}"})


def test_an_operator_gets_from_an_empty_install_to_a_first_proposal(db, client, hook, monkeypatch):
    monkeypatch.setenv("DJANGO_SUPERUSER_PASSWORD", PASSWORD)
    call_command("createsuperuser", email="Me@example.com", interactive=False, verbosity=0)
    page = client.post("/accounts/login/", {"login": "me@example.com", "password": PASSWORD}, follow=True)
    assert "There is no tenant yet" in page.text
    save(client, Tenant, slug="first", name="First")
    assert "add yourself under Members" in client.get("/admin/").text
    save(client, Member, email="me@example.com", name="Me", is_supervisor="on")
    assert 'href="/t/first/"' in client.get("/admin/").text
    page = save(client, Connection, press="save_and_test", **webhook("pay", hook.url))
    assert "pay works" in page.text
    page = save(client, Kind, name="refund", connection=page.context["cl"].result_list[0].pk)
    page = save(client, Agent, name="bot", kinds=page.context["cl"].result_list[0].pk)
    key = key_on(save(client, Key, agent=page.context["cl"].result_list[0].pk))
    proposal = api(key).post("/api/v1/proposals", refund(), content_type="application/json").json()
    assert proposal["id"] in client.get("/t/first/").text


@pytest.mark.parametrize("model", [Tenant, Member, Team, Connection, Kind, Agent, Key, User], ids=name_of)
def test_saving_an_untouched_form_changes_nothing(acme, hook, model):
    mapping = {"id": "payload.order_id", "note": '"a: b"', "cents": "amount_minor"}
    acme.reconfigure(
        members=[member("lead", teams=["support", "finance"])],
        connections=[{"name": "crm", "type": "mcp", "url": hook.url, "token": TOKEN, "read_tools": ["a", "b"]}],
        kinds=[{"name": "refund", "connection": "crm", "tool": "pay", "arguments": mapping, "editable": ["amount"]}],
        agents=[],
    )
    browser, before = operator(), rows(acme, AuditEvent)
    for row in rows(acme, model):
        save(browser, row)
    assert rows(acme, AuditEvent) == before


def test_creating_changing_and_deleting_are_audited_with_who_and_what(acme, boss):
    save(boss, Team, name="support")
    team = one(acme, Team)
    save(boss, team, name="care")
    boss.post(url(team, "delete"), {"post": "yes"})
    events = rows(acme, AuditEvent, object_type="team", object_id=team.pk)
    assert [(event.action, event.actor.handle, event.text.content["changes"]) for event in events] == [
        ("team.created", "admin@example.com", {"name": [None, "support"]}),
        ("team.changed", "admin@example.com", {"name": ["support", "care"]}),
        ("team.deleted", "admin@example.com", {"name": ["care", None]}),
    ]


def test_a_change_of_grants_is_audited_and_shows_in_the_history(acme, boss):
    bot = one(acme, Agent, name="bot")
    save(boss, bot, kinds=one(acme, Kind, name="refund").pk)
    assert last_event(acme)[1]["changes"] == {"kinds": [["complaint_closure", "contract_change", "refund"], ["refund"]]}
    history = boss.get(url(bot, "history"), follow=True).context["cl"].result_list
    assert [event.action for event in history] == ["agent.changed", "agent.created"]


def test_a_taken_name_is_refused_at_its_field(acme, boss, hook):
    save(boss, Team, name="support")
    for model, typed in [
        (Team, {"name": "support"}),
        (Agent, {"name": "bot"}),
        (Connection, webhook("payouts", hook.url)),
        (Kind, {"name": "refund", "connection": one(acme, Connection).pk}),
    ]:
        assert errors(submit(boss, model, **typed)).keys() == {"name"}


def test_a_pruned_connection_can_be_found_and_brought_back(acme, boss, hook):
    acme.submit()
    acme.reconfigure(prune=True, connections=[], kinds=[], agents=[])
    pruned = one(acme, Connection, is_active=False)
    assert "An inactive one has this name" in errors(submit(boss, Connection, **webhook("payouts", hook.url)))["name"]
    assert "connection" in errors(submit(boss, Kind, name="contract_change", connection=pruned.pk))
    assert url(pruned) in boss.get(url(Connection)).text
    save(boss, pruned)
    assert one(acme, Connection).is_active


def test_what_the_records_name_cannot_be_deleted(acme, boss):
    acme.submit()
    for row in (one(acme, Kind, name="refund"), one(acme, Connection)):
        assert boss.post(url(row, "delete"), {"post": "yes"}).context["protected"]
        assert row in rows(acme, type(row))


def test_a_key_is_shown_once_and_stored_as_a_hash(acme, boss):
    page = save(boss, Key, agent=one(acme, Agent, name="bot").pk, label="new")
    secret, key = key_on(page), one(acme, Key, label="new")
    assert "no-store" in page["Cache-Control"]
    assert key.digest == hashlib.sha256(secret.encode()).hexdigest()
    assert secret not in whole_database() + str(boss.cookies)
    for address in (url(Key), url(key), url(rows(acme, AuditEvent)[-1])):
        shown = boss.get(address).text
        assert secret not in shown
        assert key.digest not in shown


@pytest.mark.parametrize("where", ["list", "form"])
def test_keys_overlap_until_one_is_revoked(acme, boss, where):
    bot = one(acme, Agent, name="bot")
    old = one(acme, Key, agent=bot)
    keys = [key_of("acme"), key_on(save(boss, Key, agent=bot.pk))]
    assert [api(key).get("/api/v1/kinds").status_code for key in keys] == [200, 200]
    if where == "list":
        boss.post(url(Key), {"action": "revoke", "_selected_action": old.pk})
    else:
        save(boss, old, press="revoke")
    assert [api(key).get("/api/v1/kinds").status_code for key in keys] == [401, 200]
    assert last_event(acme)[1]["changes"].keys() == {"revoked_at"}


def test_credentials_are_encrypted_and_never_shown_audited_or_logged(acme, boss, hook, caplog):
    caplog.set_level("DEBUG")
    hook.answer = lambda request: Reply(401, {"error": f"Unknown: {request.headers['Authorization']}"})
    typed = {"name": "crm", "type": "mcp", "url": hook.url, "token": TOKEN}
    pages = [submit(boss, Connection, **typed | {"name": "not valid"})]
    pages.append(save(boss, Connection, press="save_and_test", **typed))
    crm = one(acme, Connection, name="crm")
    pages += [boss.get(url(crm)), boss.get(url(rows(acme, AuditEvent)[-1]))]
    assert hook.requests[0].headers["Authorization"] == f"Bearer {TOKEN}"
    assert TOKEN not in "".join(page.text for page in pages) + whole_database() + caplog.text
    assert crm.encrypted_credentials not in str(last_event(acme))


def test_credentials_stay_when_left_empty_but_do_not_follow_a_new_url(acme, boss, hook):
    payouts = one(acme, Connection)
    save(boss, payouts, timeout_seconds=9)
    assert one(acme, Connection).credentials == {"secret": SECRET}
    assert "Enter this again" in errors(submit(boss, payouts, url=f"{hook.url}/elsewhere"))["secret"]
    assert one(acme, Connection).url == payouts.url


def test_a_token_can_be_forgotten(acme, boss, hook):
    save(boss, Connection, name="crm", type="mcp", url=hook.url, token=TOKEN)
    save(boss, one(acme, Connection, name="crm"), forget="on")
    assert one(acme, Connection, name="crm").credentials == {}


def test_testing_a_connection_sends_a_signed_message_and_reports_the_answer(acme, boss, hook):
    hook.script.append(Reply(403, b"<b>Not you</b>"))
    chosen = {"action": "test_connections", "_selected_action": one(acme, Connection).pk}
    page = boss.post(url(Connection), chosen, follow=True)
    assert "payouts: The target answered 403: &lt;b&gt;Not you" in page.text
    [request] = hook.requests
    assert Webhook(SECRET).verify(request.body, dict(request.headers))["type"] == "connection.test"


def test_saving_a_rule_keeps_its_inactive_agent_and_no_new_rule_can_name_it(acme, boss):
    bot = one(acme, Agent, name="bot")
    save(boss, Rule, name="careful", agent=bot.pk, effect="warn", message="Careful")
    save(boss, bot, is_active=False)
    save(boss, one(acme, Rule), message="Very careful")
    assert one(acme, Rule).agent_id == bot.pk
    assert "agent" in errors(submit(boss, Rule, name="other", agent=bot.pk, effect="warn", message="Careful"))


@pytest.mark.parametrize("model", [AlertChannel, Connection, Agent])
def test_no_list_deletes_past_the_audit_log(acme, boss, model):
    with acme.scope():
        AlertChannel.objects.create(tenant=acme.tenant, name="ops", encrypted_credentials="unreadable")
    assert "delete_selected" not in boss.get(url(model)).text


def test_a_connection_is_deleted_with_its_tools(acme, boss):
    save(boss, Connection, name="crm", type="mcp", url="http://127.0.0.1:1/")
    crm = one(acme, Connection, name="crm")
    with acme.scope():
        Tool.objects.create(tenant=acme.tenant, connection=crm, name="get", accepted={})
    assert boss.post(url(crm, "delete"), {"post": "yes"}).status_code == 302
    assert (rows(acme, Tool), last_event(acme)[0]) == ([], "connection.deleted")


@pytest.mark.parametrize(("kind", "seconds"), [("mcp", 15), ("model", 60)])
def test_a_new_connection_gets_the_time_out_of_its_type(acme, boss, kind, seconds):
    save(boss, Connection, name="new", type=kind, url="http://127.0.0.1:1/")
    assert one(acme, Connection, name="new").timeout_seconds == seconds


def test_a_file_says_whom_it_lets_back_in(acme, boss):
    save(boss, one(acme, Agent, name="bot"), is_active=False)
    assert acme.reconfigure(overwrite=True) == ["reactivated agent bot"]
