"""What a read through the gateway makes of each reply that an MCP server can give."""

import gzip
import json
from collections import deque

import pytest
from starlette.responses import Response

from agents.gateway import access
from connectors.mcp import sessions
from connectors.network.client import LARGEST_REPLY
from mehet.demo.hosting import hosted
from tests.support.fake_mcp import BY_ID, structured
from tests.support.gateway import TOKEN, call
from tests.support.targets import HttpTarget

FOUND = {"result": structured({"found": "it"}) | {"resultType": "complete"}}
LATER = "crm__find is not available at the moment"
PROGRESS = {"method": "notifications/progress", "params": {"progressToken": 1, "progress": 1}}


class Front:
    """Answers tool calls from `script` while it lasts, and leaves all else to the server behind it."""

    def __init__(self, app):
        self.app, self.script, self.headers, self.paths = app, deque(), [], set()

    async def __call__(self, scope, receive, send):
        headers = {name.decode(): value.decode() for name, value in scope.get("headers", [])}
        if headers.get("mcp-method") != "tools/call":
            return await self.app(scope, receive, send)
        self.headers.append(headers)
        self.paths.add(scope["path"])
        if not self.script:
            return await self.app(scope, receive, send)
        request_id = json.loads((await receive())["body"])["id"]
        return await self.script.popleft()(request_id)(scope, receive, send)


def message(request_id, content):
    return json.dumps({"jsonrpc": "2.0", **({} if "method" in content else {"id": request_id}), **content})


def plain(content, status=200, pack=bytes, **headers):
    return lambda id: Response(pack(message(id, content).encode()), status, headers, "application/json")


def stream(*contents):
    def reply(request_id):
        events = "".join(f"event: message\r\ndata: {message(request_id, each)}\r\n\r\n" for each in contents)
        return Response(": hello\r\n\r\n" + events, media_type="text/event-stream")

    return reply


def page(status, body="<h1>No</h1>", media_type="text/html", **headers):
    return lambda request_id: Response(body, status, headers, media_type)


def cut_off(request_id):
    async def reply(scope, receive, send):
        headers = [(b"content-type", b"application/json"), (b"content-length", b"100")]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        await send({"type": "http.response.body", "body": b"{", "more_body": True})

    return reply


def silent(request_id):
    async def reply(scope, receive, send):
        await receive()  # Until the client hangs up.

    return reply


def error(code):
    return {"error": {"code": code, "message": "No such customer."}}


@pytest.fixture
def front(gate, crm):
    front = Front(crm.application())
    with hosted(front) as url:
        connection = gate.document["connections"][1] | {"url": f"{url}/mcp"}
        front.connect = lambda **more: gate.reconfigure(connections=[connection | more])
        front.connect()
        front.url = url
        yield front


def test_a_read_carries_the_token_and_the_trace(gate, crm, front):
    answer = call(gate, "crm__find", {"id": "Árvíz 🌊"}, "c" * 32)
    assert answer.result["structuredContent"] == {"found": "Árvíz 🌊"}
    [received], [headers] = crm.calls, front.headers
    assert (received.authorization, received.traceparent[3:35]) == (f"Bearer {TOKEN}", "c" * 32)
    assert (headers["user-agent"], headers["accept-encoding"], headers["mcp-name"]) == ("Mehet", "identity", "find")


@pytest.mark.parametrize(
    ("reply", "code"),
    [
        pytest.param(plain(FOUND), "", id="JSON"),
        pytest.param(stream(PROGRESS, FOUND), "", id="a stream"),
        pytest.param(plain(FOUND | error(-32602)), "tool_error", id="an error beside a result"),
        pytest.param(plain({"result": {}} | error(-32602)), "tool_error", id="an error beside an empty result"),
        pytest.param(plain({"result": FOUND["result"] | {"isError": True}}), "tool_error", id="a tool's error"),
        pytest.param(plain(error(-32602)), "tool_error", id="bad arguments"),
        pytest.param(stream(error(-32602)), "tool_error", id="bad arguments in a stream"),
        pytest.param(plain(error(-32603)), "unclear_answer", id="a server's error"),
        pytest.param(plain(FOUND, 500), "unclear_answer", id="an answer under 500"),
        pytest.param(page(401), "refused", id="401"),
        pytest.param(page(429, **{"Retry-After": "7"}), "rate_limited", id="429"),
        pytest.param(page(502), "unclear_answer", id="502"),
        pytest.param(page(200), "unclear_answer", id="a page"),
        pytest.param(plain(FOUND, **{"Content-Security-Policy": "a" * 20_000}), "", id="a long header"),
        pytest.param(plain(error(-32602), 400), "refused", id="bad arguments under 400"),
        pytest.param(page(401, "x" * (LARGEST_REPLY + 1)), "refused", id="401 with a huge page"),
        pytest.param(page(429, "", "text/event-stream"), "rate_limited", id="429 as an empty stream"),
    ],
)
def test_what_each_reply_means(gate, front, reply, code):
    front.script.append(reply)
    answer = call(gate, "crm__find")
    assert (answer.code, len(front.headers)) == (code, 1)
    assert code or answer.result["structuredContent"] == {"found": "it"}


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        pytest.param(plain({"result": {"resultType": "input_required", "requestState": "1"}}), LATER, id="a question"),
        pytest.param(plain({"result": {"resultType": "complete", "content": "text"}}), "not in a form", id="malformed"),
        pytest.param(
            plain(FOUND, pack=gzip.compress, **{"Content-Encoding": "gzip"}), "not in a form", id="compressed"
        ),
        pytest.param(plain(FOUND, pack=lambda body: body.ljust(LARGEST_REPLY + 1)), "1 MiB", id="too large"),
        pytest.param(
            stream(*[PROGRESS | {"padding": " " * (LARGEST_REPLY // 8)}] * 8, FOUND), "1 MiB", id="too long a stream"
        ),
        pytest.param(stream(PROGRESS), LATER, id="a stream without an answer"),
        pytest.param(cut_off, LATER, id="cut off"),
    ],
)
def test_a_reply_that_is_no_answer_is_not_passed_on_and_the_next_read_works(gate, front, reply, said):
    front.script.extend([reply] * 2)
    assert said in call(gate, "crm__find").output
    front.script.clear()
    assert call(gate, "crm__find").code == ""


def test_an_answer_to_another_request_is_not_passed_on(gate, front):
    front.connect(timeout_seconds=2)
    front.script.append(lambda request_id: plain(FOUND)(9999))
    assert call(gate, "crm__find").output.startswith("crm__find is not available at the moment")


def test_bad_arguments_do_not_end_the_kept_session(gate, front):
    assert call(gate, "crm__find").code == ""
    before = set(sessions._tasks)
    front.script.append(plain(error(-32602), 400))
    assert [call(gate, "crm__find").code for _ in range(2)] == ["refused", ""]
    assert sessions._tasks <= before


def test_a_reply_as_large_as_the_limit_is_read(gate, front):
    front.script.append(plain(FOUND, pack=lambda body: body.ljust(LARGEST_REPLY)))
    assert call(gate, "crm__find").code == ""


def test_a_silent_server_times_out(gate, front):
    front.connect(timeout_seconds=2)
    front.script.append(silent)
    answer = call(gate, "crm__find")
    assert (answer.code, answer.note) == ("timeout", "The request was sent, but no answer came within 2 s.")


@pytest.mark.parametrize("status", [302, 307])
def test_no_redirect_is_followed(gate, front, status):
    front.script.append(page(status, Location=f"{front.url}/elsewhere"))
    assert str(status) in call(gate, "crm__find").note
    assert front.paths == {"/mcp"}


def test_no_proxy_is_used(gate, front, monkeypatch):
    with HttpTarget() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "")
        assert [call(gate, "crm__find").code for _ in range(2)] == ["", ""]
    assert proxy.requests == []


def test_each_new_connection_passes_the_address_guard(gate, front, settings, monkeypatch):
    front.script.append(plain(FOUND, Connection="close"))
    assert call(gate, "crm__find").code == ""
    monkeypatch.setattr(access, "MAX_AGE_FOR_A_READ", 600)  # Or the listing would be refused first.
    settings.ALLOWED_NETWORKS = []
    answer = call(gate, "crm__find")
    assert (answer.code, len(front.headers)) == ("address_refused", 1)
    assert "MEHET_ALLOWED_NETWORKS" in answer.note


def test_an_argument_that_the_schema_marks_goes_into_a_header_too(gate, crm, front):
    marked = {"id": {"type": "string", "x-mcp-header": "Customer"}}
    crm.tools["find"]["inputSchema"] = BY_ID | {"properties": marked}
    assert [call(gate, "crm__find", {"id": id}).code for id in ("C-1", "a\r\nX: b")] == ["", ""]
    assert [headers["mcp-param-customer"] for headers in front.headers] == ["C-1", "=?base64?YQ0KWDogYg==?="]
