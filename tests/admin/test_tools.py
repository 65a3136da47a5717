import pytest

from agents.models import Grant
from tenants.models import Connection, Tool
from tests.admin.pages import Inputs, errors, last_event, one, rows, save, submit, url
from tests.support.gateway import call, listed


@pytest.fixture
def boss(gate):
    browser = gate.browser("admin")
    assert "crm offers 5 tools." in browser.post("/admin/tenants/tool/discover/", follow=True).text
    return browser


def tool(gate, name):
    return one(gate, Tool, name=name)


def field_of_bot(gate):
    return f"agent_{rows(gate, Grant, agent__name='bot')[0].agent_id}"


def test_discovery_reads_every_page_and_grants_nothing(gate, boss, crm):
    assert {row.name for row in rows(gate, Tool)} == crm.tools.keys()
    assert "crm__wipe" not in listed(gate)


def test_the_servers_word_is_only_a_suggestion_until_an_admin_marks_it(gate, boss):
    page = boss.get(url(tool(gate, "wipe")))
    assert ("That is a suggestion" in page.text, "is_read" in Inputs(page).values) == (True, False)
    save(boss, tool(gate, "wipe"), is_read="on")
    assert one(gate, Connection, name="crm").read_tools == ["find", "wipe"]
    assert (last_event(gate)[0], call(gate, "crm__wipe").code) == ("connection.changed", "")


def test_a_write_is_granted_and_taken_away_on_its_page(gate, boss):
    for mode, event, answer in [("allow", "created", "found"), ("approval", "changed", "state")]:
        save(boss, tool(gate, "wipe"), **{field_of_bot(gate): mode})
        assert last_event(gate)[0] == f"grant.{event}"
        assert answer in call(gate, "crm__wipe").output
    save(boss, tool(gate, "wipe"), **{field_of_bot(gate): ""})
    assert (last_event(gate)[0], call(gate, "crm__wipe").code) == ("grant.deleted", "unknown_tool")


def test_a_held_write_cannot_be_freed_by_calling_it_a_read(gate, boss):
    assert "marked read-only" in errors(submit(boss, tool(gate, "delete"), is_read="on"))["__all__"]


def test_the_tool_of_a_built_in_kind_cannot_be_marked_granted_or_tried(gate, boss, crm):
    pay = tool(gate, "pay")
    assert "It carries out complaint_closure" in boss.get(url(pay)).text
    for forged in ({"is_read": "on"}, {field_of_bot(gate): "allow"}):
        assert "carries out complaint_closure" in errors(submit(boss, pay, **forged))["__all__"]
    boss.post(url(pay, "try"), {"arguments": "id: C-1", "is_meant": "on"})
    assert (call(gate, "crm__pay").code, crm.calls) == ("unknown_tool", [])


def test_a_change_is_accepted_only_as_it_was_seen(gate, boss, crm):
    crm.tools["find"]["description"] = "First <b>change</b>\u200b"
    listed(gate)
    page = boss.get(url(tool(gate, "find")))
    assert "First &lt;b&gt;change&lt;/b&gt;‹U+200B›&quot;,</ins>" in page.text
    save(boss, tool(gate, "find"))
    assert call(gate, "crm__find").code == "tool_suspended"
    crm.tools["find"]["description"] = "Second change"
    listed(gate)
    refused = boss.post(url(tool(gate, "find")), Inputs(page).values | {"accept": "on"})
    assert "has changed since you opened it" in errors(refused)["__all__"]
    assert call(gate, "crm__find").code == "tool_suspended"
    save(boss, tool(gate, "find"), accept="on")
    assert listed(gate)["crm__find"]["description"] == "Second change"


def test_a_read_is_tried_at_once_and_a_write_only_when_meant(gate, boss, crm):
    def tried(name, **fields):
        return boss.post(url(tool(gate, name), "try"), fields).text

    assert "id: This field is required." in tried("find", arguments="name: x")
    assert "&quot;found&quot;: &quot;C-1&quot;" in tried("find", arguments="id: C-1")
    tried("add_note", arguments='{"id": "C-1"}')
    assert crm.called() == ["find"]
    tried("add_note", arguments='{"id": "C-1"}', is_meant="on")
    assert (crm.called(), last_event(gate)[0]) == (["find", "add_note"], "tool.tried")
    assert [received.traceparent for received in crm.calls] == [None, None]  # A trial belongs to no run.


def test_a_connection_whose_change_is_refused_is_not_tested(gate, boss, crm):
    looks = len(crm.looks)
    page = submit(boss, one(gate, Connection, name="crm"), press="save_and_test", read_tools="pay")
    assert ("cannot be read-only" in errors(page)["__all__"], len(crm.looks)) == (True, looks)


def test_the_same_grant_twice_is_refused_in_words(gate, boss):
    [known] = rows(gate, Grant, agent__name="bot", tool="delete")
    assert errors(submit(boss, Grant, agent=known.agent_id, connection=known.connection_id, tool="delete"))
