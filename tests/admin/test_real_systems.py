"""Importing operations from an OpenAPI document, and showing the request for a sample proposal."""

import json

import pytest
import yaml
from django.core.files.uploadedfile import SimpleUploadedFile

from approvals.models import Kind
from connectors.rest.openapi import OpenApi
from tenants.models import Connection
from tests.admin.pages import errors, last_event, one, save, submit, url
from tests.support.documents import refund, webhook
from tests.support.fake_shopify import FakeShopify
from tests.support.targets import Reply

FORM = {"content": {"application/x-www-form-urlencoded": {}}}
DOCUMENT = {
    "openapi": "3.1.0",
    "servers": [{"url": "https://erp.example.com/api/v2"}],
    "components": {"parameters": {"View": {"in": "query", "name": "view-name", "required": True}}},
    "paths": {
        "/orders/{order-id}": {
            "parameters": [{"$ref": "#/components/parameters/View"}, {"$ref": "https://elsewhere.example/p.json"}],
            "get": {"operationId": "orders/get", "summary": "<b>Egy rendelés</b>"},
        },
        "/refunds": {"post": {"operationId": "refund"}, "put": {"requestBody": FORM}},
        "/files": {"post": {"requestBody": {"content": {"multipart/form-data": {}}}}},
    },
}
CHECK = {"name": "order", "connection": "erp", "tool": "get", "arguments": {"id": "payload.order_id"}}


@pytest.fixture
def erp(new_company, hook):
    operations = {"refund": {"request": "POST /pay?order={id}", "encoding": "form"}, "get": "GET /orders/{id}"}
    connection = {"name": "erp", "type": "http", "url": hook.url, "operations": operations, "read_tools": ["get"]}
    kind = {"name": "refund", "connection": "erp", "tool": "refund", "checks": [CHECK | {"holds": "true"}]}
    kind["arguments"] = {"id": "checks.order.reference", "cents": "amount_minor"}
    return new_company(connections=[connection | {"headers": {"X-Key": "short"}}], kinds=[kind])


def upload(company, content):
    file = SimpleUploadedFile("api.yaml", content)
    return company.browser("admin").post(url(one(company, Connection), "import"), {"document": file})


def shown_request(company, payload):
    page = company.browser("admin").post(url(one(company, Kind), "request"), {"payload": json.dumps(payload)})
    return page.context.get("sample") or page.context["form"].errors


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("write", [yaml.safe_dump, lambda document: json.dumps(document, indent="\t")])
def test_a_document_is_read_however_it_was_saved(write, encoding):
    offered = OpenApi(write(DOCUMENT).replace("\n", "\r\n").encode(encoding)).operations()
    assert {each.name: each.obstacle or each.written for each in offered} == {
        "orders_get": "GET /orders/{order_id}?view-name={view_name}",
        "refund": "POST /refunds",
        "put_refunds": {"request": "PUT /refunds", "encoding": "form"},
        "post_files": "Its body is neither JSON nor a form.",
    }


def test_swagger_2_is_read_too():
    paths = {"/refunds": {"post": {"parameters": [{"in": "formData", "name": "id"}]}}}
    document = OpenApi(json.dumps({"swagger": "2.0", "basePath": "/v1/", "paths": paths}).encode())
    assert (document.base_path, document.operations()[0].is_form) == ("/v1", True)


def test_the_ticked_operations_are_added_once_and_replace_nothing(erp):
    page, before = upload(erp, json.dumps(DOCUMENT).encode()), one(erp, Connection)
    assert ("come after /api/v2" in page.text, "<b>Egy" in page.text) == (True, False)
    ticked = {"operation": [value for each, value, _ in page.context["offered"] if not each.obstacle], "reads": "on"}
    answers = [erp.browser("admin").post(url(before, "import"), ticked, follow=True).text for _ in range(2)]
    assert ("Added 2 operations" in answers[0], "already" in answers[1]) == (True, True)
    after = one(erp, Connection)
    assert (after.operations["refund"], after.read_tools) == (before.operations["refund"], ["get", "orders_get"])
    assert last_event(erp)[1]["changes"].keys() == {"operations", "read_tools"}


def test_a_tampered_box_adds_nothing(erp):
    ticked = {"operation": json.dumps({"bad": "GET nowhere"})}
    assert "Write each like" in erp.browser("admin").post(url(one(erp, Connection), "import"), ticked, follow=True).text
    assert "bad" not in one(erp, Connection).operations


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"<html>", "not an OpenAPI"),
        (b"a: [", "neither JSON nor YAML"),
        (b"a: " + b"[" * 100_000, "neither JSON"),
        (b"\x89PNG\0", "neither"),
    ],
    ids=["page", "broken", "deep", "image"],
)
def test_what_is_no_document_is_refused_with_the_cause(erp, content, cause):
    assert cause in upload(erp, content).context["form"].errors["document"][0]


def test_the_form_keeps_and_checks_what_the_file_can_set(erp):
    boss, connection = erp.browser("admin"), one(erp, Connection)
    save(boss, connection)
    assert one(erp, Connection).operations == connection.operations
    assert errors(submit(boss, connection, scope="refunds")).keys() == {"token_url"}
    outcome = "pending: reply.status == 202\ndone: reply.body.paid"
    assert errors(submit(boss, one(erp, Kind), outcome=outcome, poll_tool="refund")).keys() == {"poll_tool"}
    save(
        boss, one(erp, Kind), outcome=outcome, poll_tool="get", poll_arguments="id: reply.body.id", give_up_after="2 h"
    )
    assert one(erp, Kind).give_up_after == 7200


def test_the_request_is_shown_as_it_would_go_out_and_is_not_sent(erp, hook):
    hook.answer = lambda request: Reply(200, {"reference": "R 1"})
    body = refund("12.50", order_id="A-1")
    first, *headers, _blank, content = shown_request(erp, body["payload"])["lines"]
    assert ([request.method for request in hook.requests], "x-key: [hidden]" in headers) == (["GET"], True)
    erp.work(erp.approve(erp.check(erp.submit(body))))
    sent = hook.requests[-1]
    assert (first, content.encode()) == (f"POST {hook.url}{sent.path}", sent.body)
    assert {line.partition(":")[0] for line in headers} <= {name.lower() for name in sent.headers}


def test_a_sample_that_could_not_be_sent_says_why(erp, hook):
    assert "amount" in shown_request(erp, {"order_id": "A-1"})["payload"][0]
    hook.script.append(Reply(500))
    assert "has not answered" in shown_request(erp, refund()["payload"])["cause"]


def test_no_type_of_connection_acts_on_a_sample(new_company, hook, crm):
    with FakeShopify() as store:
        store.order()
        targets = [
            (webhook("target", hook.url), {}, "webhook-signature: [hidden]"),
            ({"name": "target", "type": "mcp", "url": crm.url}, {"tool": "pay"}, '"method":"tools/call"'),
            ({"name": "target", "type": "shopify", "url": store.url, **store.client}, {}, "refundCreate"),
        ]
        company = new_company(kinds=[])
        for number, (connection, kind, expected) in enumerate(targets):
            name = f"target-{number}"
            company.reconfigure(
                connections=[connection | {"name": name}], kinds=[{"name": "refund", "connection": name} | kind]
            )
            assert expected in "\n".join(shown_request(company, refund(order_id="#1047")["payload"])["lines"])
    assert (hook.requests, crm.calls, store.inputs) == ([], [], [])
