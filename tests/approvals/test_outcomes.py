"""The table of outcomes, through a real webhook receiver and a real MCP server."""

import socket
from datetime import timedelta

import pytest
from django.utils import timezone
from mcp.server.mcpserver import MCPServer
from standardwebhooks import Webhook

from approvals.actions.retry_schedule import BACK_OFF_SECONDS
from mehet.demo.hosting import hosted
from tests.approvals.support import ago, answered, claim, decided, keys_sent, lapse
from tests.support.documents import SECRET, refund, webhook
from tests.support.targets import DROP, HANG, Reply

RETRY = "executing"
AMBIGUOUS = {
    "time-out": HANG,
    "no reply": DROP,
    "cut reply": Reply(200, {}, {"Content-Length": 99}),
    **{str(status): Reply(status, {}, {"Location": "/moved"}) for status in (302, 307, 408, 409, 500, 503)},
}
TABLE = [
    *(pytest.param(Reply(status, b""), "executed", "executed", id=str(status)) for status in (200, 201, 204)),
    pytest.param(Reply(202, b""), "unknown", "unknown", id="202"),
    *(pytest.param(Reply(status), "failed", "failed", id=str(status)) for status in (400, 401, 404, 422)),
    pytest.param(Reply(429), RETRY, RETRY, id="429"),
    *(pytest.param(reply, RETRY, "unknown", id=name) for name, reply in AMBIGUOUS.items()),
]
both_targets = pytest.mark.parametrize("idempotent", [True, False], ids=["idempotent", "other"])


@pytest.fixture
def closed_url():
    with socket.socket() as reserved:  # Bound, so that nothing else takes the port, and never listening.
        reserved.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{reserved.getsockname()[1]}"


def until_it_ends(company, proposal):
    for _ in BACK_OFF_SECONDS:
        assert proposal["state"] == RETRY
        proposal = company.work(proposal, skip_wait=True)
    return proposal


@both_targets
@pytest.mark.parametrize(("reply", "if_idempotent", "otherwise"), TABLE)
def test_each_answer_of_a_webhook_has_its_outcome(new_company, hook, idempotent, reply, if_idempotent, otherwise):
    company, state = new_company(idempotent=idempotent), if_idempotent if idempotent else otherwise
    hook.script.append(reply)
    proposal = company.carry_out()
    troubled = state in ("failed", "unknown")
    assert (proposal["state"], len(hook.requests)) == (state, 1)
    assert (proposal["error"] is not None, company.row(proposal).needs_attention) == (troubled, troubled)
    if state != RETRY:
        assert (company.work(proposal), len(hook.requests)) == (proposal, 1)
        return
    assert company.row(proposal).run_at <= timezone.now() + timedelta(seconds=5)
    assert company.work(proposal, skip_wait=True)["state"] == "executed"
    first, second = hook.requests
    assert (first.body, first.headers["Idempotency-Key"]) == (second.body, second.headers["webhook-id"])
    assert Webhook(SECRET).verify(second.body, dict(second.headers))["data"]["id"] == proposal["id"]


@both_targets
def test_a_target_out_of_reach_is_retried_and_in_the_end_has_failed(new_company, closed_url, idempotent):
    company = new_company(connections=[webhook("payouts", closed_url, idempotent=idempotent)])
    ended = until_it_ends(company, company.carry_out())
    assert (ended["state"], ended["error"]["code"]) == ("failed", "unreachable")
    key = company.row(ended).key
    edited = decided(company, "edit", decided(company, "retry", ended), amount="1")  # Nothing was ever sent.
    call = claim(company, edited).call
    assert (call.key, '"amount": "1.00"' in call.body) == (key, True)


@pytest.mark.parametrize(("idempotent", "state"), [(True, RETRY), (False, "unknown")])
def test_a_lapsed_lease_is_ambiguous(new_company, hook, idempotent, state):
    company = new_company(idempotent=idempotent)
    approved = company.approve(company.submit())
    claimed = claim(company, approved)
    assert lapse(company, approved)["state"] == state
    if idempotent:
        assert company.work(approved, skip_wait=True)["state"] == "executed"
        assert (keys_sent(hook), hook.requests[0].body) == ([claimed.call.key], claimed.call.body.encode())


def test_after_an_ambiguous_attempt_a_refusal_gives_unknown(new_company, hook):
    company = new_company(idempotent=True)
    hook.script.extend([Reply(500), Reply(400)])
    assert company.work(company.carry_out(), skip_wait=True)["state"] == "unknown"


@pytest.mark.parametrize(("first", "state"), [(500, "unknown"), (429, "failed")])
def test_running_out_of_retries_is_a_failure_only_if_no_attempt_was_ambiguous(new_company, hook, first, state):
    company = new_company(idempotent=True)
    hook.answer = lambda request: Reply(429)
    assert until_it_ends(company, answered(company, hook, first))["state"] == state
    assert len(set(keys_sent(hook))) == 1


@pytest.mark.parametrize(("hours", "state", "sent"), [(22, "executed", 2), (23, "unknown", 1)])
def test_a_key_is_trusted_for_23_hours(new_company, hook, hours, state, sent):
    company = new_company(idempotent=True)
    proposal = answered(company, hook, 500)
    company.set(proposal, key_first_used_at=ago(hours=hours))
    assert (company.work(proposal, skip_wait=True)["state"], len(hook.requests)) == (state, sent)


@pytest.mark.parametrize(
    ("status", "path", "idempotent", "state"),
    [(500, "payouts", False, "unknown"), (500, "moved", True, "unknown"), (429, "moved", True, "failed")],
)
def test_a_retry_stops_when_its_target_is_no_longer_the_same(new_company, hook, status, path, idempotent, state):
    company = new_company(idempotent=True)
    proposal = answered(company, hook, status)
    company.reconfigure(connections=[webhook("payouts", f"{hook.url}/{path}", idempotent=idempotent)])
    assert (company.work(proposal, skip_wait=True)["state"], len(hook.requests)) == (state, 1)


def test_a_retry_waits_as_long_as_the_target_asks(acme, hook):
    hook.script.append(Reply(429, headers={"Retry-After": 600}))
    before = timezone.now()
    proposal = acme.work(acme.carry_out())
    assert acme.row(proposal).run_at >= before + timedelta(seconds=600)
    assert len(hook.requests) == 1


@pytest.mark.parametrize(
    ("body", "result"),
    [(b"OK", None), (b'{"a": "\\u0000", "b": NaN}', {"a": "\ufffd", "b": "NaN"}), (b"[" * 100_000, None)],
    ids=["not JSON", "not storable", "too deep"],
)
def test_an_odd_reply_does_not_hide_a_success(acme, hook, body, result):
    hook.script.append(Reply(200, body))
    done = acme.carry_out()
    assert (done["state"], done["result"]) == ("executed", result)


class Billing:
    """An MCP server whose tool pays, and whose next call can be made to go wrong."""

    def __init__(self):
        self.paid, self.trouble = [], None
        server = MCPServer("billing")

        @server.tool()
        def pay(order: str, cents: int, key: str = "") -> dict[str, int]:
            self.paid.append((order, cents, key))
            if self.trouble == "throw":
                raise RuntimeError("The ledger is locked")
            return {"paid": cents}

        self.app = server.streamable_http_app(stateless_http=True, json_response=True)

    async def serve(self, scope, receive, send):
        async def replaced(message):
            if message["type"] == "http.response.start" and self.paid and isinstance(self.trouble, int):
                message = message | {"status": self.trouble}
            await send(message)

        await self.app(scope, receive, replaced)


@pytest.fixture(scope="module")
def billing_server():
    billing = Billing()

    async def app(scope, receive, send):
        await billing.serve(scope, receive, send)

    with hosted(app) as url:
        billing.url = f"{url}/mcp"
        yield billing


@pytest.fixture
def billing(billing_server):
    billing_server.paid, billing_server.trouble = [], None
    return billing_server


def paying_through(new_company, url, *, idempotent=False, sends_key=True, **kind):
    arguments = {"order": "payload.order_id", "cents": "amount_minor"} | ({"key": "key"} if sends_key else {})
    return new_company(
        connections=[{"name": "billing", "type": "mcp", "url": url, "idempotent": idempotent}],
        kinds=[{"name": "refund", "connection": "billing", "tool": "pay", "arguments": arguments} | kind],
    )


def test_a_tool_gets_the_edited_terms_through_the_mapping(new_company, billing):
    company = paying_through(new_company, billing.url, editable=["amount"])
    proposal = company.submit(refund(order_id="A"))
    assert company.decide("edit", proposal, reason="It would never arrive").status_code == 422
    done = company.work(decided(company, "edit", proposal, amount="19.99"))
    assert (done["state"], done["result"]) == ("executed", {"paid": 1999})
    assert billing.paid == [("A", 1999, company.row(done).key)]


@pytest.mark.parametrize(
    ("trouble", "setup", "state"),
    [
        ("throw", {}, "unknown"),
        ("throw", {"errors_are_refusals": True}, "failed"),
        ("throw", {"idempotent": True}, RETRY),
        ("throw", {"idempotent": True, "sends_key": False}, "unknown"),
        ("throw", {"outcome": {"refused": 'reply.status == 500 && reply.body.contains("pay")'}}, "failed"),
        ("throw", {"outcome": {"done": "reply.status == 200"}}, "unknown"),
        (None, {"outcome": {"done": "reply.body.paid == 1"}}, "unknown"),
        (400, {}, "unknown"),
        (404, {}, "unknown"),
        (400, {"errors_are_refusals": True}, "failed"),
        (403, {}, "failed"),
        (403, {"idempotent": True}, "failed"),
        (429, {}, RETRY),
        (409, {}, "unknown"),
        (502, {}, "unknown"),
        (502, {"errors_are_refusals": True}, "unknown"),
        (502, {"idempotent": True}, RETRY),
    ],
)
def test_each_answer_of_an_mcp_server_has_its_outcome(new_company, billing, trouble, setup, state):
    company = paying_through(new_company, billing.url, **setup)
    billing.trouble = trouble
    proposal = company.carry_out()
    assert (proposal["state"], len(billing.paid)) == (state, 1)
    if state == RETRY:
        billing.trouble = None
        assert company.work(proposal, skip_wait=True)["state"] == "executed"
        assert billing.paid == [billing.paid[0]] * 2


@both_targets
def test_an_mcp_server_out_of_reach_is_retried(new_company, closed_url, idempotent):
    company = paying_through(new_company, closed_url, idempotent=idempotent)
    row = company.row(company.carry_out())
    assert (row.state, row.may_have_happened, row.lease) == (RETRY, False, None)


def test_a_mapping_that_breaks_cannot_be_approved(new_company, billing):
    company = paying_through(new_company, billing.url, arguments={"order": "payload.payment_id", "cents": "1"})
    card = company.submit()
    assert (card["flags"][0]["code"], company.decide("approve", card).status_code) == ("unsendable", 422)
