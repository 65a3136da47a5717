"""A reply reaches the agent whole, or the agent hears why not."""

import json

import pytest
from starlette.requests import Request
from starlette.responses import Response

from connectors.network.client import LARGEST_REPLY
from connectors.redaction import is_secret_header
from connectors.tool_results import text_of
from mehet.demo.hosting import hosted
from tests.support import gateway
from tests.support.fake_mcp import structured
from tests.support.gateway import call

JSON = "application/json"
HEADERS = {"Api-Version": "2031-01-15", "X-Account": "40012345", "X-Api-Key": "12345678"}


def nested(levels):
    value = "do not refund"
    for _ in range(levels):
        value = {"content": value}
    return value


@pytest.fixture(scope="module")
def shop_server():
    async def app(scope, receive, send):
        if scope["type"] == "http":
            await Request(scope, receive).body()
            await app.reply(scope, receive, send)

    with hosted(app) as app.url:
        yield app


@pytest.fixture
def relayed(gate, shop_server):
    operations = {"get": "GET /orders/{id}", "note": "POST /orders/{id}/notes"}
    shop = {"name": "shop", "type": "http", "url": shop_server.url, "headers": HEADERS, "operations": operations}
    agent = gateway.agent("gate", reads=["shop"], writes={"shop__note": "allow"})
    gate.reconfigure(connections=[shop | {"read_tools": ["get"]}], agents=[agent])

    def relay(body, content_type=JSON, tool="get", status=200):
        shop_server.reply = Response(body, status, {"Content-Type": content_type})
        return call(gate, f"shop__{tool}")

    return relay


def test_what_a_rest_api_says_is_passed_on(relayed):
    named = '{"name": "Zoé €"}'
    for body, content_type in [
        (named.encode("iso-8859-15"), f"{JSON};charset=ISO-8859-15"),
        (named.encode(), f"{JSON};charset=ISO-8859-1"),
        (named.encode("utf-8-sig"), JSON),
        (named.encode("utf-16"), JSON),
    ]:
        assert relayed(body, content_type).output == {"name": "Zoé €"}
    for value in (nested(60), {"on": "2031-01-15", "invoice": "40012345-7"}, {"text": "a\0b"}):
        assert relayed(json.dumps(value)).output == value
    for text in ('Notice: x\n{"a": 1}', "<order>1</order>", '{"n": NaN}', json.dumps(nested(300)), "null"):
        assert relayed(text).output == text
    exact = '{"total": 98765432109876543210.10}'
    assert text_of(relayed(exact).result) == exact
    assert relayed("", status=204).output == "It answered 204, with no body."
    assert relayed('{"key": "12345678", "cut": "\\ud83d"}').output == {"key": "[hidden]", "cut": "\ufffd"}


def test_what_cannot_be_passed_on_is_an_error_that_names_the_cause(relayed):
    for body, code in [
        (b" " * (LARGEST_REPLY + 1), "reply_too_large"),
        ('{"name": "Zoé"}'.encode("latin-1"), "unreadable_reply"),
        (b"%PDF-1.7\n\0\1", "unreadable_reply"),
    ]:
        read, write = relayed(body), relayed(body, tool="note")
        assert (read.code, write.code) == (code, code)
        assert "later" not in read.output
        assert "Do not repeat it" in write.output


def test_an_mcp_servers_deep_result_is_whole_or_an_error(gate, plain):
    plain.script += [structured(nested(levels)) for levels in (60, 150, 400)]
    answers = [call(gate, "crm__find") for _ in range(3)]
    assert answers[0].output == nested(60)
    assert [answer.code for answer in answers] == ["", "reply_too_deep", "unreadable_reply"]


def test_a_deep_schema_and_an_actions_deep_result_are_kept(gate, plain):
    schema = {"type": "string"}
    for _ in range(15):
        schema = {"type": "object", "properties": {"content": schema}}
    plain.tools[2]["inputSchema"] = schema
    plain.script.append(structured(nested(30)))
    assert gateway.listed(gate)["crm__delete"]["inputSchema"] == schema
    assert gate.work(gate.approve(call(gate, "crm__delete", nested(15)).output))["result"] == nested(30)


@pytest.mark.parametrize(
    ("name", "value", "is_secret"),
    [
        ("Authorization", "Bearer abcdefgh", True),
        ("X-Shopify-Access-Token", "password", True),
        ("X-Account-Key", "40012345", True),
        ("X-Shop-Access", "shpat_0123456789abcdef", True),
        ("X-Forge-Api", "f0rge-0123", True),
        ("X-Store-Code", "vienna_2", False),
        ("X-Customer-Id", "C-1234567", False),
        ("Cookie", "a=12345678", True),
        ("X-Erp", "hunter2031", True),
        ("X-Erp", "correct horse battery staple", True),
        ("X-Erp", "production", False),
        ("X-Erp", "2031-01-15", False),
        ("Stripe-Account", "acct_1Habcdefghijklmn", False),
        ("Accept", "application/vnd.api+json", False),
    ],
)
def test_which_headers_hold_secrets(name, value, is_secret):
    assert is_secret_header(name, value) is is_secret


def test_an_mcp_servers_unusual_results_are_passed_on(gate, plain):
    file = {"type": "resource", "resource": {"uri": "repo://a.txt", "text": "Hello"}}
    plain.script += [
        {"structuredContent": {"a": "\\ud83d \ud83d 🌊"}},
        {"content": [file]},
        structured({"n": float("nan")}),
    ]
    outputs = [call(gate, "crm__find", trace=gateway.new_trace()).output for _ in range(3)]
    assert outputs == [{"a": "\\ud83d \ufffd 🌊"}, "Hello", 'See the structured content.\n{"n": NaN}']
