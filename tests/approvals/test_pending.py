"""A target that accepts an action, and finishes it later."""

from datetime import timedelta

import pytest
from django.utils import timezone
from standardwebhooks import Webhook

from approvals.workers import sweep
from mehet.tenantfile.reading import FileError
from tests.approvals.support import ago, claim, decided, history, keys_sent, lapse, start_lookup
from tests.support.documents import SECRET, refund, webhook
from tests.support.fake_mcp import structured
from tests.support.targets import DROP, Reply

OUTCOME = {
    "refused": 'reply.status >= 400 || reply.body.state == "declined"',
    "pending": 'reply.status == 202 || reply.body.state == "running"',
    "done": 'reply.body.state == "paid"',
}
ACCEPTED = Reply(202, {"job": 7}, {"Location": "../jobs/7?full=1"})
RUNNING, PAID, DECLINED = (Reply(200, {"state": state, "id": "re-7"}) for state in ("running", "paid", "declined"))


@pytest.fixture
def build(new_company, hook):
    def build(idempotent=False, **outcome):
        operations = {"refund": "POST /v1/refunds", "get_job": "GET /jobs/{id}"}
        erp = {"name": "erp", "type": "http", "url": f"{hook.url}/api", "operations": operations}
        erp |= {"read_tools": ["get_job"], "headers": {"X-Key": "the-erps-own-key"}, "idempotent": idempotent}
        kind = {"name": "refund", "connection": "erp", "tool": "refund", "outcome": OUTCOME | outcome}
        return new_company(connections=[erp], kinds=[kind])

    return build


@pytest.fixture
def erp(build):
    return build()


def accepted(company, hook, reply=ACCEPTED, body=None):
    hook.script.append(reply)
    return company.carry_out(body)


def polled(company, hook, proposal, reply):
    hook.script.append(reply)
    return company.look_up(proposal)


def posts(hook):
    return [request for request in hook.requests if request.method == "POST"]


def test_it_is_followed_to_its_end_and_only_then_releases_its_followers(erp, hook):
    proposal = accepted(erp, hook)
    follower = erp.work(erp.approve(erp.submit(refund() | {"after": proposal["id"]})))
    assert polled(erp, hook, proposal, RUNNING)["state"] == "executing"
    assert ("Sent, waiting for erp" in erp.page("history/").text, erp.row(follower).run_at) == (True, None)
    done = polled(erp, hook, proposal, PAID)
    assert (done["state"], done["result"], history(erp, done)[-3:]) == (
        "executed",
        PAID.body,
        ["attempted", "accepted", "executed"],
    )
    poll = hook.requests[-1]
    assert (poll.method, poll.path, poll.headers["X-Key"]) == ("GET", "/api/jobs/7?full=1", "the-erps-own-key")
    assert (len(posts(hook)), erp.row(done).look_at, bool(erp.row(follower).run_at)) == (1, None, True)


def test_nothing_sends_it_again_and_a_worker_that_dies_in_a_poll_is_replaced(build, hook):
    company = build(idempotent=True)
    proposal = accepted(company, hook)
    sweep.lapse_leases()
    assert (claim(company, proposal), company.row(proposal).run_at) == (None, None)
    company.set(proposal, look_at=ago())
    assert start_lookup(company, proposal)
    assert company.row(proposal).look_at - timezone.now() < timedelta(seconds=30)
    assert (polled(company, hook, proposal, PAID)["state"], len(posts(hook))) == ("executed", 1)


def test_a_refusal_by_the_poll_fails_it_and_a_retry_gets_a_new_key(erp, hook):
    failed = polled(erp, hook, accepted(erp, hook), DECLINED)
    assert (failed["state"], erp.row(failed).needs_attention) == ("failed", True)
    hook.script.append(PAID)
    assert erp.work(erp.approve(decided(erp, "retry", failed)))["state"] == "executed"
    assert len({request.headers["Idempotency-Key"] for request in posts(hook)}) == 2


def test_after_a_lost_reply_a_refusal_by_the_poll_is_unknown(build, hook):
    company = build(idempotent=True)
    proposal = accepted(company, hook, DROP)
    hook.script.append(ACCEPTED)
    company.work(proposal, skip_wait=True)
    assert [polled(company, hook, proposal, DECLINED)["state"] for _ in range(2)] == ["unknown"] * 2


@pytest.mark.parametrize(
    "reply",
    [
        DROP,
        Reply(200, {}),
        Reply(200, b"<html>"),
        *(Reply(status, PAID.body) for status in (400, 401, 404, 409, 429, 500)),
    ],
)
def test_an_answer_that_settles_nothing_is_asked_again(erp, hook, reply):
    waiting = polled(erp, hook, accepted(erp, hook), reply)
    assert (waiting["state"], erp.row(waiting).look_at > timezone.now()) == ("executing", True)


def test_retry_after_paces_the_polls(erp, hook):
    waiting = polled(erp, hook, accepted(erp, hook), Reply(200, RUNNING.body, {"Retry-After": "90"}))
    assert 85 < (erp.row(waiting).look_at - timezone.now()).total_seconds() <= 90


@pytest.mark.parametrize(("last", "state"), [(PAID, "executed"), (DECLINED, "failed")])
def test_it_becomes_unknown_in_time_and_can_still_be_settled(build, hook, last, state):
    company = build(give_up_after=60)
    company.set(proposal := accepted(company, hook), accepted_at=ago(seconds=61))
    unknown = polled(company, hook, proposal, RUNNING)
    assert (unknown["state"], unknown["error"]["code"], company.row(unknown).accepted_at) == (
        "unknown",
        "not_finished",
        None,
    )
    assert polled(company, hook, proposal, last)["state"] == state


@pytest.mark.parametrize(
    "location", [None, "http://127.0.0.1:1/jobs/7", "//127.0.0.2/7", "http://[", "ftp://127.0.0.1/7"]
)
def test_a_location_elsewhere_is_never_followed(erp, hook, location):
    unknown = accepted(erp, hook, Reply(202, {}, {"Location": location} if location else {}))
    assert (unknown["state"], unknown["error"]["code"]) == ("unknown", "cannot_poll")
    assert (erp.look_up(unknown)["state"], len(hook.requests)) == ("unknown", 1)


@pytest.mark.parametrize("poll", [None, {"tool": "get_job", "arguments": {"id": "reply.body.job"}}])
def test_a_connection_that_has_moved_is_not_polled(build, hook, poll):
    proposal = accepted(erp := build(poll=poll), hook)
    erp.reconfigure(connections=[erp.document["connections"][0] | {"url": f"{hook.url}/other"}])
    assert (erp.look_up(proposal)["state"], len(hook.requests)) == ("executing", 1)


def test_a_tool_can_be_polled_with_a_value_from_the_reply(build, hook):
    company = build(poll={"tool": "get_job", "arguments": {"id": "reply.body.job", "order": "payload.order_id"}})
    proposal = accepted(company, hook, Reply(202, {"job": 7}), refund(order_id="A-1"))
    assert (polled(company, hook, proposal, PAID)["state"], hook.requests[-1].path) == (
        "executed",
        "/api/jobs/7?order=A-1",
    )
    assert accepted(company, hook, Reply(202, {}))["error"]["code"] == "cannot_poll"


def test_a_webhooks_poll_is_signed(new_company, hook):
    kind = {"name": "refund", "connection": "payouts", "outcome": OUTCOME}
    company = new_company(connections=[webhook("payouts", f"{hook.url}/a/b")], kinds=[kind])
    assert polled(company, hook, accepted(company, hook), PAID)["state"] == "executed"
    Webhook(SECRET).verify(b"", dict(hook.requests[1].headers), json_parse=False)
    assert len(set(keys_sent(hook))) == 2


def test_an_mcp_tool_is_polled_by_another(new_company, crm):
    outcome = OUTCOME | {"poll": {"tool": "find", "arguments": {"id": "reply.body.job"}}}
    connection = {"name": "crm", "type": "mcp", "url": crm.url, "read_tools": ["find"]}
    company = new_company(
        connections=[connection], kinds=[{"name": "refund", "connection": "crm", "tool": "pay", "outcome": outcome}]
    )
    crm.script.extend(
        [structured({"state": "running", "job": "7"}), {"content": [], "isError": True}, structured(PAID.body)]
    )
    proposal = company.carry_out()
    assert [company.look_up(proposal)["state"] for _ in range(2)] == ["executing", "executed"]
    assert crm.called() == ["pay", "find", "find"]


def test_a_worker_that_dies_before_it_records_the_202_leaves_it_unknown(erp, hook):
    proposal = erp.approve(erp.submit())
    hook.script.append(ACCEPTED)
    claimed = claim(erp, proposal)
    claimed.connection.connector.act(claimed.call)
    assert (lapse(erp, proposal)["state"], len(hook.requests)) == ("unknown", 1)


@pytest.mark.parametrize(
    ("outcome", "cause"),
    [
        ({"done": None}, "outcome: With pending, say what counts as done"),
        ({"pending": None, "poll": {"tool": "get_job"}}, "outcome: poll: tool: Nothing is polled"),
        ({"poll": {"tool": "refund"}}, "outcome: poll: tool: refund is not among the read-only"),
        ({"poll": {"tool": "get_job"}}, "outcome: poll: arguments: The operation needs id"),
        ({"poll": {"tool": "get_job", "arguments": {"id": "replay.body"}}}, "outcome: poll: arguments: id: .*replay"),
        ({"give_up_after": 0}, "outcome: give_up_after: "),
    ],
)
def test_a_wrong_setting_is_refused_by_name(build, outcome, cause):
    with pytest.raises(FileError, match=cause):
        build(**outcome)


def test_the_errors_of_a_graphql_poll_are_no_refusal(build, hook):
    company = build(refused="has(reply.body.errors)", poll={"tool": "get_job", "arguments": {"id": "reply.body.job"}})
    [erp] = company.document["connections"]
    job = {"request": "POST /graphql", "graphql": "query($id: ID!) { job(id: $id) { state } }"}
    company.reconfigure(connections=[erp | {"operations": erp["operations"] | {"get_job": job}}])
    assert (
        polled(company, hook, accepted(company, hook), Reply(200, {"errors": [{"message": "No"}]}))["state"]
        == "executing"
    )
