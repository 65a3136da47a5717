"""Sessions and connections to a tool's server."""

import json

import pytest
from starlette.responses import JSONResponse

from agents.access import keys
from agents.gateway.tool_call import ToolCall
from agents.traces.context import Parent
from infra import event_loops
from mehet.demo.hosting import hosted
from tests.support.documents import key_of
from tests.support.gateway import call, listed, new_trace, reconfigure_crm, run_of


def test_reads_share_a_connection_and_each_write_has_its_own(gate, crm):
    for name in ("crm__find", "crm__find", "crm__add_note", "crm__add_note"):
        call(gate, name)
    first, second, *writes = (each.port for each in crm.calls)
    assert first == second
    assert len({first, *writes}) == 3


class OlderServer:
    """Knows only the handshake, keeps sessions, and can forget them as a restart would."""

    def __init__(self, app):
        self.app, self.handshakes, self.seen, self.forgotten = app, 0, set(), set()

    async def __call__(self, scope, receive, send):
        if scope["type"] != "http" or scope["method"] != "POST":
            return await self.app(scope, receive, send)
        first, session = await receive(), dict(scope["headers"]).get(b"mcp-session-id")
        method = json.loads(first["body"]).get("method")
        if method == "server/discover" or session in self.forgotten:
            return await JSONResponse({}, 404 if session else 400)(scope, receive, send)
        self.handshakes += method == "initialize"
        self.seen |= {session} - {None}
        unread = [first]

        async def again():
            return unread.pop() if unread else await receive()

        return await self.app(scope, again, send)


def test_a_run_goes_on_in_its_session_with_the_sdks_own_server(gate, crm):
    older, run = OlderServer(crm.application(stateless_http=False, json_response=False)), new_trace()
    with hosted(older) as url:
        reconfigure_crm(gate, url=f"{url}/mcp")
        listed(gate)
        assert ([call(gate, "crm__find", trace=run).code for _ in range(2)], older.handshakes) == (["", ""], 2)
        older.forgotten |= older.seen
        assert (call(gate, "crm__find", trace=run).code, older.handshakes) == ("", 4)
        assert (call(gate, "crm__add_note", trace=run).code, crm.called()) == ("", ["find"] * 3 + ["add_note"])


@pytest.mark.parametrize(("found", "code"), [("x" * 20_000, ""), (["x"] * 20_000, "bad_output")], ids=["good", "bad"])
def test_a_long_answer_is_checked_like_a_short_one(gate, crm, found, code):
    crm.script.extend([{"content": [], "structuredContent": {"found": found}}] * 2)
    assert call(gate, "crm__find").code == code


def answered_read(gate):
    step = ToolCall(keys.authenticate(key_of(gate.slug)), "crm__find", {"id": "1"}, Parent.new_run())
    step.begin()
    event_loops.wait_for(step.relay())
    return step


def outputs(gate, step):
    return [span["output"] for span in run_of(gate, step.recording.context.trace_id)["spans"]]


def test_an_agent_finds_its_read_in_the_run_before_the_span_is_finished(gate):
    with gate.scope():
        step = answered_read(gate)
        assert outputs(gate, step) == [None]
        step.finish()
    assert outputs(gate, step) == ['{"found": "1"}']


def test_a_server_that_has_gone_is_unreachable(gate, crm):
    with hosted(crm.application()) as url:
        reconfigure_crm(gate, url=f"{url}/mcp")
        assert call(gate, "crm__find").code == ""
    assert [call(gate, name).code for name in ("crm__find", "crm__add_note")] == ["unreachable"] * 2


class Restarting:
    def __init__(self, app):
        self.app, self.is_up = app, False

    async def __call__(self, scope, receive, send):
        app = self.app if self.is_up or scope["type"] != "http" else JSONResponse({}, 503)
        await app(scope, receive, send)


@pytest.mark.parametrize(("remembered", "code"), [(0, ""), (600, "handshake_failed")])
def test_a_failed_look_is_remembered_for_less_time_than_a_good_one(gate, crm, monkeypatch, remembered, code):
    monkeypatch.setattr("agents.gateway.access.MAX_AGE_FOR_A_READ", 600)
    monkeypatch.setattr("agents.gateway.discovery.FAILURE_SECONDS", remembered)
    server = Restarting(crm.application())
    with hosted(server) as url:
        reconfigure_crm(gate, url=f"{url}/mcp")
        assert call(gate, "crm__find").code == "handshake_failed"
        server.is_up = True
        assert call(gate, "crm__find").code == code
