from urllib.parse import parse_qs, unquote, urlsplit

import pytest

from connectors.base import Call
from connectors.outcomes import Blocked, Done
from mehet.tenantfile.reading import FileError
from tenants.models import AuditText, Connection
from tests.admin.pages import one, rows, save
from tests.support.documents import refund, webhook
from tests.support.targets import DROP, Reply

TOKEN = "the-shop's-own-token"
OPERATIONS = {
    "get_order": "GET /orders/{id}?expand=payments",
    "search": "post /search",
    "refund": "POST /orders/{id}/refunds",
    "remove": "DELETE /orders/{id}",
}
REFUND = {
    "name": "refund",
    "connection": "shop",
    "tool": "refund",
    "arguments": {"id": "payload.order_id", "cents": "amount_minor"},
    "checks": [
        {
            "connection": "shop",
            "tool": "get_order",
            "arguments": {"id": "payload.order_id"},
            "holds": "amount <= double(facts.refundable)",
            "ok": "{refundable} refundable",
        }
    ],
}


@pytest.fixture
def build(new_company, hook):
    hook.answer = lambda request: Reply(200, {"refundable": "200.00"} if request.method == "GET" else {"id": "re-1"})

    def build(more=(), kind=REFUND, **options):
        shop = {"name": "shop", "type": "http", "url": f"{hook.url}/api/", "operations": OPERATIONS}
        shop |= {"headers": {"Authorization": f"Bearer {TOKEN}"}, "read_tools": ["get_order", "search"]}
        return new_company(connections=[shop | options, *more], kinds=[kind])

    return build


def read(company, tool, **arguments):
    return one(company, Connection, name="shop").connector.read(Call(tool=tool, arguments=arguments))


def test_a_refund_is_checked_and_paid_with_no_adapter(build, hook):
    company = build()
    proposal = company.check(company.submit(refund("129.90", order_id="A-1")))
    assert "€200.00 refundable" in company.page().text
    done = company.work(company.approve(proposal))
    assert (done["state"], done["result"]) == ("executed", {"id": "re-1"})
    check, write = hook.requests[0], hook.requests[-1]
    assert (check.method, check.path, check.headers["Idempotency-Key"]) == (
        "GET",
        "/api/orders/A-1?expand=payments",
        None,
    )
    assert (write.method, write.path, write.json) == ("POST", "/api/orders/A-1/refunds", {"cents": 12990})
    assert (write.headers["Idempotency-Key"], write.headers["Authorization"]) == (f"{done['id']}-1", f"Bearer {TOKEN}")


@pytest.mark.parametrize(("idempotent", "state", "writes"), [(True, "executed", 2), (False, "unknown", 1)])
def test_a_lost_reply_is_retried_only_if_the_api_is_idempotent(build, hook, idempotent, state, writes):
    company = build(kind=REFUND | {"checks": []}, idempotent=idempotent)
    hook.script.append(DROP)
    assert company.work(company.carry_out(), skip_wait=idempotent)["state"] == state
    assert len(hook.requests) == writes
    assert len({request.headers["Idempotency-Key"] for request in hook.requests}) == 1


@pytest.mark.parametrize("value", ["#W1", "a?b=c", "a b&c", "%2e%2e", "Tölgy", "{id}", "x;y", "a\nb", "..x"])
def test_a_value_stays_a_value_in_the_path_and_the_query(build, hook, value):
    assert isinstance(read(build(), "get_order", id=value, note=value), Done)
    sent = urlsplit(hook.requests[0].path)
    assert [unquote(step) for step in sent.path.split("/")] == ["", "api", "orders", value]
    assert parse_qs(sent.query) == {"expand": ["payments"], "note": [value]}


@pytest.mark.parametrize(
    "arguments",
    [{"id": value} for value in ("..", ".", "", "1/refunds", "..\\x", None, [1])] + [{"id": 1, "expand": "x"}],
)
def test_a_value_that_could_change_the_request_is_never_sent(build, hook, arguments):
    assert isinstance(read(build(), "get_order", **arguments), Blocked)
    assert hook.requests == []


def test_other_arguments_go_into_the_query_or_the_body(build, hook):
    company = build()
    read(company, "remove", id=7, force=True, tag=["a", "b"], nothing=None)
    read(company, "search", words=["a"])
    assert (hook.requests[0].path, hook.requests[0].body) == ("/api/orders/7?force=true&tag=a&tag=b", b"")
    assert (hook.requests[1].method, hook.requests[1].json) == ("POST", {"words": ["a"]})


def test_a_header_is_never_stored_or_shown_in_the_clear(build, hook):
    company = build(kind=REFUND | {"checks": []})
    hook.script.append(Reply(401, {"error": f"{TOKEN} is wrong"}))
    assert "[hidden] is wrong" in company.carry_out()["error"]["message"]
    connection = one(company, Connection)
    page = save(company.browser("admin"), connection, press="_continue", timeout_seconds=9)
    assert "own-token" not in page.text + connection.encrypted_credentials + str(
        [t.content for t in rows(company, AuditText)]
    )
    assert one(company, Connection).connector.headers == {"Authorization": f"Bearer {TOKEN}"}


def test_an_admin_can_set_one_up_in_the_form(acme, hook):
    typed = {"operations": "get_order: GET /orders/{id}", "headers": "X-Key: abc: def", "read_tools": "get_order"}
    page = save(
        acme.browser("admin"), Connection, press="save_and_test", name="shop", type="http", url=hook.url, **typed
    )
    assert "shop works" in page.text
    assert (hook.requests[0].method, hook.requests[0].headers["X-Key"]) == ("HEAD", "abc: def")


def test_changing_an_operation_voids_approvals(build):
    company = build()
    proposal = company.approve(company.submit())
    shop = company.document["connections"][0]
    company.reconfigure(connections=[shop | {"operations": OPERATIONS | {"refund": "POST /orders/{id}/payouts"}}])
    assert (company.work(proposal)["state"], company.get(proposal)["version"]) == ("pending", 2)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"operations": OPERATIONS | {"odd": "/orders"}}, "shop: operations: odd: Write each like"),
        ({"operations": OPERATIONS | {"odd": "GET http://elsewhere.example/"}}, "operations: odd"),
        ({"read_tools": ["get_ordre"]}, "read_tools: There is no operation get_ordre"),
        ({"headers": {"Host": "elsewhere.example"}}, "headers: Host cannot be set"),
        ({"headers": {"X-Key": "a\r\nb: c"}}, "headers: Use only printable"),
        ({"kind": REFUND | {"tool": "pay"}}, "refund: tool: Must be one of the connection's operations"),
        ({"kind": REFUND | {"arguments": {"order": "payload.order_id"}}}, "arguments: The operation needs id"),
        ({"read_tools": ["get_order", "refund"]}, "refund carries out refund, so it cannot be read-only"),
        (
            {"operations": OPERATIONS | {"search": "POST /orders/{id}/{verb}"}},
            "search carries out refund, so it cannot be read-only",
        ),
    ],
)
def test_a_faulty_set_up_is_refused_by_name(build, options, cause):
    with pytest.raises(FileError, match=cause):
        build(**options)


def test_a_webhook_to_the_refund_route_cannot_be_a_callback(build, hook):
    company = build(more=[webhook("inbox", f"{hook.url}/api/orders/5/refunds")])
    with pytest.raises(FileError, match="callback: The address of inbox carries out refund"):
        company.reconfigure(agents=[{"name": "bot", "callback": "inbox"}])
