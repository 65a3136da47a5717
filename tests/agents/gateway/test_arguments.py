"""What models really send."""

import pytest

from agents.gateway.arguments import understood
from formats.json_schema import Validator
from tests.support.documents import refund
from tests.support.gateway import call, new_trace

SCHEMA = {
    "properties": {
        "id": {"type": "string", "minLength": 1},
        "note": {"type": "string"},
        "state": {"enum": ["open", "closed"]},
        "count": {"anyOf": [{"type": "integer"}, {"type": "null"}]},
        "price": {"type": "number", "multipleOf": 0.01},
        "is_urgent": {"type": "boolean"},
        "share": {"anyOf": [{"type": "number", "maximum": 100}, {"type": "string"}]},
        "address": {"anyOf": [{"type": "object", "properties": {"floor": {"type": "integer"}}}, {"type": "null"}]},
        "name": {"type": "string", "pattern": r"^[\p{L} ]+$"},
        "lines": {"type": "array", "items": {"properties": {"n": {"type": "integer"}}, "required": ["n"]}},
    },
    "required": ["id"],
}


@pytest.mark.parametrize(
    ("sent", "meant"),
    [
        ({"state": "", "count": " ", "name": None, "price": "null"}, {}),
        ({"address": {"floor": ""}}, {"address": {}}),
        ({"note": "", "count": None}, {"note": "", "count": None}),
        ({"note": "[1]", "name": "Kék Duna", "price": 19.99}, {"note": "[1]", "name": "Kék Duna", "price": 19.99}),
        ({"count": "3", "price": "19.99", "is_urgent": "False"}, {"count": 3, "price": 19.99, "is_urgent": False}),
        ({"lines": '[{"n": "2"}]', "note": 42}, {"lines": [{"n": 2}], "note": "42"}),
    ],
)
def test_a_value_with_one_meaning_is_understood(sent, meant):
    validator = Validator(SCHEMA)
    assert understood(validator, {"id": "1"} | sent) == {"id": "1"} | meant
    assert not any(validator.violations({"id": "1"} | meant))


@pytest.mark.parametrize(
    "sent",
    [
        {"id": ""},
        {"id": None},
        {"id": 1.10},
        {"price": "1.500"},
        {"price": "1,5"},
        {"price": "NaN"},
        {"price": 19.991},
        {"count": "007"},
        {"is_urgent": "no"},
        {"is_urgent": 0},
        {"is_urgent": "none"},
        {"state": "None"},
        {"price": "undefined"},
        {"share": 5000},
        {"count": "12E3"},
        {"lines": [{"n": ""}]},
    ],
)
def test_any_other_stays_as_it_was_sent_and_is_refused(sent):
    validator, arguments = Validator(SCHEMA), {"id": "1"} | sent
    assert understood(validator, arguments) == arguments
    assert any(validator.violations(arguments))


def test_the_server_and_the_supervisor_get_what_was_meant(gate, crm):
    assert call(gate, "crm__find", {"id": 1042}).code == ""
    assert crm.calls[0].arguments == {"id": "1042"}
    assert call(gate, "crm__delete", {"id": 7}).output["payload"]["arguments"] == {"id": "7"}


def test_blank_optional_fields_are_absent_over_mcp_and_rest(gate):
    body = refund(customer_id="", payment_id=" ", customer_name="")
    over_mcp = call(gate, "propose_refund", body["payload"] | {"evidence": "", "conversation": "[]"}).output
    assert over_mcp["payload"].keys() == {"order_id", "amount", "currency", "reason"}
    assert gate.api().post("/api/v1/proposals", body, content_type="application/json").json()["id"] == over_mcp["id"]


@pytest.mark.parametrize("tool", ["propose_refund", "crm__delete"])
def test_a_call_id_that_comes_again_is_the_same_call_only_with_the_same_arguments(gate, tool):
    bodies = [refund()["payload"] if tool == "propose_refund" else {"id": str(n)} for n in range(3)]
    first = [call(gate, tool, body, new_trace(), key="k" * 255).output for body in bodies]
    for proposal in first:
        gate.decide("reject", proposal, reason="No")
    again = [call(gate, tool, body, new_trace(), key="k" * 255).output["id"] for body in reversed(bodies)]
    assert again[::-1] == [proposal["id"] for proposal in first]
    assert len(set(again)) == 3


def test_a_direct_write_is_made_once_for_a_call_id_and_its_arguments(gate, crm):
    first, again, other = (call(gate, "crm__add_note", {"id": each}, key="call_0") for each in ("1", "1", "2"))
    assert (first.output, again.output, other.output, len(crm.calls)) == (
        {"found": "1"},
        {"found": "1"},
        {"found": "2"},
        2,
    )
    crm.script.append({"content": [], "isError": True})
    assert [call(gate, "crm__add_note", key="call_1").code for _ in range(2)] == ["tool_error", "repeated"]
