import pytest

from agents.models import Agent, Grant
from mehet.tenantfile.reading import FileError
from tenants.models import Connection, Tenant
from tests.admin.pages import one
from tests.support.gateway import TOKEN, agent, call, listed, new_trace
from tests.support.targets import Reply


def changed(company, model, values, **lookup):
    row = one(company, model, **lookup)
    vars(row).update(values)
    with company.scope():
        row.save()


def test_the_list_holds_what_was_granted_and_no_more(gate):
    tools = listed(gate)
    assert list(tools) == ["propose_refund", "crm__add_note", "crm__delete", "crm__find", "get_proposal"]
    assert [tools[name]["annotations"]["readOnlyHint"] for name in ("crm__find", "crm__add_note")] == [True, False]
    assert "outputSchema" not in tools["crm__delete"]  # Its answer is a proposal.


def test_nothing_is_granted_by_default(new_gate, crm):
    bare = new_gate(kinds=[], reads=[], writes={})
    assert listed(bare) == {}
    assert {call(bare, name).code for name in ("crm__find", "propose_refund", "get_proposal")} == {"unknown_tool"}
    assert crm.calls == []


def test_a_call_needs_no_listing_first_and_carries_the_connections_token_and_the_trace(gate, crm):
    trace = new_trace()
    assert call(gate, "crm__find", trace=trace).output == {"found": "C-1"}
    assert (crm.calls[0].authorization, crm.calls[0].traceparent[3:35]) == (f"Bearer {TOKEN}", trace)


@pytest.mark.parametrize("name", ["crm__wipe", "crm__pay", "find", "CRM__find", "propose_complaint_closure", "", "\0"])
def test_what_is_not_on_the_list_is_unknown_whatever_the_server_says_of_it(gate, crm, name):
    listed(gate)
    assert call(gate, name).code == "unknown_tool"
    assert crm.calls == []


def test_another_tenants_grants_count_for_nothing(gate, new_gate, crm):
    listed(gate)
    assert call(new_gate(reads=[]), "crm__find").code == "unknown_tool"
    assert crm.calls == []


def test_taking_a_grant_away_counts_at_once(gate, crm):
    assert not call(gate, "crm__add_note").code
    gate.reconfigure(agents=[agent("gate", writes={})])
    assert (call(gate, "crm__add_note").code, crm.called()) == ("unknown_tool", ["add_note"])


@pytest.mark.parametrize("mode", ["allow", "approval"])
@pytest.mark.parametrize("through", ["crm", "twin"])
def test_the_tool_of_a_built_in_kind_cannot_be_granted(gate, crm, mode, through):
    twin = {"name": "twin", "type": "mcp", "url": crm.url.replace("127.0.0.1", "localhost") + "/"}
    connections = [*gate.document["connections"], twin]
    with pytest.raises(FileError, match=f"bot: writes: {through}__pay carries out complaint_closure"):
        gate.reconfigure(connections=connections, agents=[agent("gate", writes={f"{through}__pay": mode})])


def test_a_granted_tool_cannot_become_the_tool_of_a_built_in_kind(gate):
    with pytest.raises(FileError, match="crm__add_note carries out refund"):
        gate.reconfigure(kinds=[{"name": "refund", "connection": "crm", "tool": "add_note"}])


def test_it_stays_out_of_reach_even_if_the_database_says_otherwise(gate, crm):
    changed(gate, Connection, {"read_tools": ["find", "pay"]}, name="crm")
    assert call(gate, "crm__pay").code == "unknown_tool"
    with gate.scope():
        rows = {"agent": one(gate, Agent, name="bot"), "connection": one(gate, Connection, name="crm")}
        Grant.objects.create(tenant=gate.tenant, tool="pay", mode="allow", **rows)
    assert (call(gate, "crm__pay").code, crm.calls) == ("unknown_tool", [])
    assert "crm__pay" not in listed(gate)


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        ({"writes": {"add_note": "allow"}}, "writes: add_note: Name it as the connection"),
        ({"writes": {"erp__add_note": "allow"}}, "no connection named erp"),
        ({"writes": {"payouts__send": "allow"}}, "payouts has no writes to grant"),
        ({"writes": {"crm__find": "approval"}}, "crm__find is marked read-only"),
        ({"writes": {"crm__add_note": "yes"}}, "'allow' or 'approval'"),
        ({"reads": ["payouts"]}, "reads: payouts has no tools"),
        ({"limits": {"cost_per_run": "0,50"}}, "cost_per_run: .* must be a decimal number"),
        ({"limits": {"steps_per_run": -1}}, "steps_per_run"),
        ({"limits": {"steps": 1}}, "no such field"),
    ],
)
def test_a_bad_grant_or_limit_names_its_cause(gate, more, cause):
    with pytest.raises(FileError, match=cause):
        gate.reconfigure(agents=[agent("gate", **more)])


def test_the_same_file_again_changes_nothing_after_tools_were_used(new_gate):
    gate = new_gate(limits={"cost_per_run": 0.1, "cost_per_day": "20"})
    call(gate, "crm__delete")
    assert gate.reconfigure(prune=True) == []


def test_a_suspended_agent_can_only_read_its_proposals(gate, crm):
    proposal = call(gate, "crm__delete").output
    changed(gate, Agent, {"is_suspended": True}, name="bot")
    assert {call(gate, name).code for name in ("crm__find", "crm__add_note", "crm__delete")} == {"agent_suspended"}
    assert call(gate, "get_proposal", {"id": proposal["id"]}).output["state"] == "pending"
    assert crm.calls == []


@pytest.mark.parametrize(("model", "lookup"), [(Tenant, {}), (Connection, {"name": "crm"})])
def test_a_pause_stops_direct_writes_and_no_reads(gate, crm, model, lookup):
    changed(gate, model, {"is_paused": True}, **lookup)
    assert [call(gate, name).code for name in ("crm__add_note", "crm__find")] == ["paused", ""]
    assert crm.called() == ["find"]


def test_a_rest_apis_operations_serve_as_tools(gate, hook):
    operations = {"get_order": "GET /orders/{id}", "tag": "POST /orders/{id}/tags"}
    shop = {"name": "shop", "type": "http", "url": hook.url, "operations": operations, "read_tools": ["get_order"]}
    gate.reconfigure(connections=[shop], agents=[agent("gate", reads=["shop"], writes={"shop__tag": "allow"})])
    hook.script.append(Reply(200, {"paid": "5"}))
    assert call(gate, "shop__get_order", {"id": "a b?c"}).output == {"paid": "5"}
    assert call(gate, "shop__tag", {"id": "../../payouts"}).code == "bad_arguments"
    call(gate, "shop__tag", {"id": 7, "tag": "late"}, key="call-1")
    read, write = hook.requests
    assert (read.path, write.path, write.json) == ("/orders/a%20b%3Fc", "/orders/7/tags", {"tag": "late"})
    call(gate, "shop__tag", {"id": 7, "tag": "late"}, key="call-1")
    call(gate, "shop__tag", {"id": 8, "tag": "late"}, key="call-1")  # Some models give every call the same id.
    first, repeated, other = (request.headers["Idempotency-Key"] for request in hook.requests[1:])
    assert first == repeated != other
