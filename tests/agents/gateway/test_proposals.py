"""Proposals through the gateway, and writes that are held for a person."""

import pytest

from mehet.tenantfile.reading import FileError
from tests.support.documents import refund
from tests.support.gateway import agent, call, listed, new_trace


def test_a_kinds_tool_takes_its_payload_a_rationale_and_a_key(gate):
    assert {"order_id", "rationale", "idempotency_key"} <= listed(gate)["propose_refund"]["inputSchema"][
        "properties"
    ].keys()
    trace, payload = new_trace(), refund(12.5, customer_id=None)["payload"]
    first = call(gate, "propose_refund", payload | {"rationale": "Photos", "idempotency_key": "call-1"}, trace).output
    assert (first["state"], first["payload"]["amount"], first["trace_id"]) == ("pending", "12.50", trace)
    assert gate.row(first).rationale == "Photos"
    gate.work(gate.approve(first))
    again = call(gate, "propose_refund", payload | {"rationale": "Photos", "idempotency_key": "call-1"}).output
    assert (again["id"], again["state"]) == (first["id"], "executed")


def test_an_agent_reads_only_its_own_proposals(gate):
    proposal = gate.submit()
    assert call(gate, "get_proposal", {"id": proposal["id"]}).output == proposal
    assert call(gate, "get_proposal", {"id": proposal["id"]}, agent="other-bot").code == "not_found"
    assert call(gate, "get_proposal", {"id": proposal["id"], "wait": 51}).code == "bad_arguments"


def test_a_held_write_runs_once_and_only_after_approval(gate, crm):
    trace = new_trace()
    held = call(gate, "crm__delete", trace=trace).output
    assert (held["kind"], held["line"]) == ("tool_call", 'Call delete in crm with id = "C-1"')
    assert held["payload"] == {"connection": "crm", "tool": "delete", "arguments": {"id": "C-1"}}
    assert call(gate, "crm__delete").output["id"] == held["id"]
    assert (gate.work(held)["state"], crm.calls) == ("pending", [])
    assert "/approve" in gate.page().text
    assert gate.work(gate.approve(held))["result"] == {"found": "C-1"}
    gate.work(held)
    assert [(each.tool, each.arguments, each.traceparent[3:35]) for each in crm.calls] == [
        ("delete", {"id": "C-1"}, trace)
    ]


@pytest.mark.parametrize("value", ["x" * 200, "C-1\u202e", "two  spaces"])
def test_arguments_that_the_line_cannot_show_exactly_need_a_review(gate, value):
    held = call(gate, "crm__delete", {"id": value}).output
    assert "/approve" not in gate.page().text
    assert value.replace("\u202e", "‹U+202E›") in gate.page(f"proposals/{held['id']}/").text


def test_a_value_cannot_pass_for_another_argument(gate):
    held = call(gate, "crm__delete", {"id": 'C-1", dry_run = true', "a b": [1]}).output
    assert held["line"] == r'Call delete in crm with "a b" = [1], id = "C-1\", dry_run = true"'


def test_a_held_call_cannot_be_edited_or_proposed_by_name(gate):
    held = call(gate, "crm__delete").output
    assert gate.decide("edit", held, tool="pay").status_code == 422
    assert gate.post({"kind": "tool_call", "payload": held["payload"]}).status_code == 403
    with pytest.raises(FileError, match="no kind named tool_call"):
        gate.reconfigure(agents=[agent("gate", kinds=["tool_call"])])
    with pytest.raises(FileError, match="kept for the writes"):
        gate.reconfigure(kinds=[{"name": "tool_call", "connection": "crm", "tool": "wipe"}])


def test_rules_apply_to_held_calls_but_never_approve_them(gate):
    rule = {"name": "Big", "kind": "tool_call", "when": 'payload.arguments.id == "C-1"', "require": {"approvals": 2}}
    gate.reconfigure(rules=[rule])
    assert [call(gate, "crm__delete", {"id": id}).output["approvals_needed"] for id in ("C-1", "C-2")] == [2, 1]
    with pytest.raises(FileError, match="always needs a person"):
        gate.reconfigure(rules=[{"name": "All", "kind": "tool_call", "auto_approve": True}])


def test_an_approved_call_goes_back_when_its_tool_changes(gate, crm):
    held = gate.approve(call(gate, "crm__delete").output)
    crm.tools["delete"]["description"] = "Deletes every customer."
    listed(gate)
    back = gate.work(held)
    assert (back["state"], [flag["code"] for flag in back["flags"]], crm.calls) == ("pending", ["tool_changed"], [])
    assert gate.decide("approve", back).status_code == 422


def test_a_held_call_is_no_way_to_the_tool_of_a_built_in_kind(gate, crm):
    held = gate.approve(call(gate, "crm__delete").output)
    agents = [agent("gate", name, writes={}) for name in ("bot", "other-bot")]
    gate.reconfigure(kinds=[{"name": "refund", "connection": "crm", "tool": "delete"}], agents=agents)
    assert ("now carries out refund" in gate.work(held)["flags"][0]["message"], crm.calls) == (True, [])


def test_a_model_is_shown_no_example_order_and_is_told_which_id_get_proposal_takes(gate):
    assert "A-10442" not in str(listed(gate))
    assert "one of your calls has returned" in call(gate, "get_proposal", {"id": "S-3"}).output
