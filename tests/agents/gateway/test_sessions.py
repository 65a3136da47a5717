"""A stateful server: what one call picks, the next call of the same run and agent finds."""

from datetime import timedelta

import pytest
from django.utils import timezone
from starlette.responses import JSONResponse

from agents.gateway import sessions
from agents.models import ToolSession
from tests.support.gateway import call, listed, new_trace, reconfigure_crm
from tests.support.live import until
from tests.support.plain_mcp import PlainMcp

NO_SESSION = {"jsonrpc": "2.0", "id": None, "error": {"code": -32000, "message": "No valid session ID provided"}}


def pick(gate, store, run):
    return call(gate, "crm__add_note", {"id": store}, run)


def store(gate, run, agent="bot"):
    answer = call(gate, "crm__find", trace=run, agent=agent)
    return answer.code or answer.output["store"]


def test_a_run_keeps_its_session_and_shares_it_with_nobody(gate, plain):
    first, second = new_trace(), new_trace()
    for name, run in (("vienna", first), ("graz", second), ("linz", None)):
        pick(gate, name, run)
    assert [store(gate, run) for run in (first, second, new_trace(), None)] == ["vienna", "graz", "default", "default"]
    assert store(gate, first, "other-bot") == "default"
    assert "linz" not in plain.stores.values()  # A call without a run closes its session.
    assert len(set(plain.request_ids)) == len(plain.request_ids)


@pytest.mark.parametrize("answer", [None, JSONResponse(NO_SESSION, 400)], ids=["404", "400"])
def test_the_agent_hears_when_what_it_picked_is_forgotten(gate, plain, answer, monkeypatch):
    monkeypatch.setattr(sessions, "LOSS_IS_TOLD_FOR", timedelta(hours=1))
    plain.if_forgotten = answer or plain.if_forgotten
    pick(gate, "vienna", run := new_trace())
    plain.stores.clear()
    lost = call(gate, "crm__find", trace=run)
    assert (lost.code, len(plain.calls)) == ("session_lost", 1)
    assert "Set that up again" in lost.output
    assert call(gate, "crm__add_note", trace=run, key="call_1").code == "session_lost"
    monkeypatch.setattr(sessions, "LOSS_IS_TOLD_FOR", timedelta())
    assert call(gate, "crm__add_note", trace=run, key="call_1").code == ""
    pick(gate, "vienna", run)
    assert store(gate, run) == "vienna"


def test_a_session_with_only_reads_is_replaced_and_the_write_is_made_once(gate, plain):
    store(gate, run := new_trace())
    plain.stores.clear()
    assert (pick(gate, "graz", run).code, store(gate, run)) == ("", "graz")
    assert [name for name, _ in plain.calls] == ["find", "add_note", "find"]


def test_a_tools_own_404_is_no_lost_session_and_the_write_is_not_repeated(gate, plain):
    plain.pong = JSONResponse(NO_SESSION | {"error": {"code": -32601, "message": "No such method"}}, 404)
    plain.script.append(JSONResponse(NO_SESSION, 404))
    assert "may have acted" in pick(gate, "graz", new_trace()).output
    assert len(plain.calls) == 1


def test_idle_sessions_are_closed(gate, plain):
    listed(gate)
    own = set(plain.stores)
    pick(gate, "vienna", wrote := new_trace())
    store(gate, read := new_trace())
    sessions.close_idle()
    assert store(gate, wrote) == "vienna"
    ToolSession.of_all_tenants().update(closes_at=timezone.now() - timedelta(seconds=1))
    sessions.close_idle()
    until(lambda: set(plain.stores) == own)
    assert (store(gate, wrote), store(gate, read)) == ("session_lost", "default")


def test_a_session_goes_to_no_other_server(gate, plain, monkeypatch):
    monkeypatch.setattr(sessions, "LOSS_IS_TOLD_FOR", timedelta())
    pick(gate, "vienna", run := new_trace())
    with PlainMcp().serving() as other:
        other.stores |= plain.stores
        reconfigure_crm(gate, url=other.url)
        assert [store(gate, run), store(gate, run)] == ["session_lost", "default"]
