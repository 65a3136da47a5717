"""Arguments and results, against the schemas of their tool."""

import pytest

from tests.support.documents import refund
from tests.support.fake_mcp import BY_ID, structured
from tests.support.gateway import TOKEN, call, listed, new_trace, reconfigure_crm, run_of
from tests.support.live import free_port

WRONG = {"id": 5.5}


def test_bad_arguments_are_named_and_get_one_more_try(gate, crm):
    trace = new_trace()
    first = call(gate, "crm__add_note", {}, trace)
    assert first.result["isError"]
    assert first.output == "id: This field is required. Mend the arguments. You have one more try."
    codes = [call(gate, "crm__add_note", arguments, trace).code for arguments in (None, WRONG, None)]
    assert (codes, crm.called()) == (["", "bad_arguments", ""], ["add_note"] * 2)


def test_two_in_a_row_close_that_tool_for_that_run_alone(gate, crm):
    trace = new_trace()
    assert call(gate, "crm__add_note", WRONG, trace).code == "bad_arguments"
    assert not call(gate, "crm__find", None, trace).code
    assert '5.5 is not of type "string"' in call(gate, "crm__add_note", WRONG, trace).output
    assert {call(gate, "crm__add_note", None, trace, agent=who).code for who in ("bot", "other-bot")} == {"tool_closed"}
    assert not call(gate, "crm__add_note", None, new_trace()).code
    assert crm.called() == ["find", "add_note"]


def test_a_proposals_payload_counts_as_arguments(gate):
    trace, payload = new_trace(), refund("12.345")["payload"]
    assert [call(gate, "propose_refund", payload, trace).code for _ in range(2)] == ["bad_arguments", "tool_closed"]


@pytest.mark.parametrize("value", ["a\0b", "\ud800"])
def test_text_that_cannot_be_stored_is_refused_and_still_traced(gate, crm, value):
    trace = new_trace()
    assert (call(gate, "crm__find", {"id": value}, trace).code, crm.calls) == ("bad_arguments", [])
    assert [span["code"] for span in run_of(gate, trace)["spans"]] == ["bad_arguments"]


def test_a_read_with_bad_output_is_tried_once_more(gate, crm):
    crm.script.append(structured({"found": 1}))
    assert (call(gate, "crm__find").output, len(crm.calls)) == ({"found": "C-1"}, 2)
    crm.script.extend([structured({"found": 1}), {"content": []}])
    assert (call(gate, "crm__find").code, len(crm.calls)) == ("bad_output", 4)


def test_a_write_is_never_repeated(gate, crm):
    crm.script.append(structured({}))
    answer = call(gate, "crm__add_note")
    assert (answer.code, len(crm.calls)) == ("bad_output", 1)
    assert "was carried out, so do not repeat it" in answer.output


def test_a_write_without_an_answer_may_have_happened(gate, crm):
    listed(gate)
    reconfigure_crm(gate, timeout_seconds=2)
    crm.released.clear()
    assert "may have acted. Do not repeat it" in call(gate, "crm__add_note").output
    assert crm.called() == ["add_note"]


def test_results_pass_through_without_credentials(gate, crm):
    image = {"type": "image", "data": "aGk=", "mimeType": "image/png"}
    crm.script.append({"content": [{"type": "text", "text": f"Bad token {TOKEN}"}, image], "isError": True})
    answer = call(gate, "crm__find")
    assert answer.result == {"content": [{"type": "text", "text": "Bad token [hidden]"}, image], "isError": True}
    assert len(crm.calls) == 1


def test_a_dead_server_is_listed_as_last_seen_and_its_address_is_not_told(gate):
    before = listed(gate)
    reconfigure_crm(gate, url=f"http://127.0.0.1:{free_port()}/mcp")
    assert listed(gate) == before
    answer = call(gate, "crm__add_note")
    assert answer.output == "crm__add_note is not available at the moment, and nothing was changed. Try again later."
    assert call(gate, "crm__delete").output["state"] == "pending"


def test_a_schema_is_read_in_its_own_dialect_and_fetches_nothing(gate, crm, hook):
    draft_7 = {"$schema": "http://json-schema.org/draft-07/schema#", "type": "object"}
    crm.tools["find"]["inputSchema"] = draft_7 | {"properties": {"id": {"items": [{"type": "string"}]}}}
    crm.tools["add_note"]["inputSchema"] = {"type": "object", "properties": {"id": {"$ref": f"{hook.url}/id.json"}}}
    crm.tools["delete"]["inputSchema"] = {"type": "object", "properties": {"id": {"type": "text"}}}
    assert [call(gate, "crm__find", {"id": [item]}).code for item in ("a", 1.5)] == ["", "bad_arguments"]
    assert [call(gate, name).code for name in ("crm__add_note", "crm__delete")] == ["bad_schema"] * 2
    assert (hook.requests, crm.called()) == ([], ["find"])


def test_header_marks_are_not_passed_on(gate, crm):
    crm.tools["find"]["inputSchema"] = BY_ID | {"properties": {"id": {"type": "string", "x-mcp-header": "Id"}}}
    assert listed(gate)["crm__find"]["inputSchema"] == BY_ID
