"""What a 2xx means, by its own words or by the kind's `outcome`, and how a person corrects a wrong `executed`."""

import gzip
import json
from urllib.parse import quote

import pytest

from connectors.doubtful_replies import doubt_in
from connectors.outcomes import Reply as Heard
from connectors.redaction import keys_in, without_keys, without_secrets
from mehet.tenantfile.reading import FileError
from tenants.models import AuditText
from tests.admin.pages import rows
from tests.approvals.support import answered, decided, keys_sent
from tests.support.documents import refund, webhook
from tests.support.targets import Reply

OUTCOME = {
    "retry": 'reply.body.code == "BUSY"',
    "refused": 'reply.body.code == "NO" || reply.headers["x-verdict"] == "no"',
    "done": 'reply.body.code == "OK" || reply.status == 202',
}


def judging(new_company, **outcome):
    return new_company(kinds=[{"name": "refund", "connection": "payouts", "outcome": outcome}])


@pytest.mark.parametrize(
    "body",
    [
        {"success": False},
        {"Success": "false"},
        {"ok": False, "error": "not_authed"},
        {"error": {"message": "No funds"}},
        {"errorCode": 17},
        {"data": None, "errors": [{"message": "Throttled"}]},
        {"data": {"refundCreate": {"refund": None, "userErrors": [{"message": "Too much"}]}}, "extensions": {}},
        {"status": "FAILED"},
        {"status": 500},
        {"id": 1, "state": "in_progress"},
        {"refund": {"id": 1, "status": "PENDING"}},
        {"result": {"success": False}, "took": 3},
        [{"success": True}, {"success": False}],
        {"ok": True, "refund": {"status": "failed"}, "request_id": "x"},
        {"status": {"code": "FAILED"}, "id": 1},
        {"data": {"refundCreate": {"refund": {"status": "FAILED"}, "userErrors": []}}},
        {"errcode": 40001, "errmsg": "invalid"},
        {"message": "Unauthorized"},
        "<result><success>false</success></result>",
        "TOKEN=1&ACK=Failure",
        "Refund failed: insufficient funds",
        False,
        "ERROR: no such order",
        "\n<!-- sso --><HTML lang=en><body>Sign in</body></HTML>",
        "<soap:Envelope><soap:Body><soap:Fault>No</soap:Fault></soap:Body></soap:Envelope>",
        '{"success": fal',
    ],
    ids=str,
)
def test_these_cast_doubt(body):
    assert doubt_in(Heard(200, {}, body))


@pytest.mark.parametrize(
    "body",
    [
        "",
        "ok",
        "<b>OK</b>",
        True,
        {"result": "no_error", "errcode": 0, "errmsg": "ok"},
        "<result><success>true</success><error></error></result>",
        "Refunded 12.50 with no errors",
        {"id": "re-1", "errors": [], "error": None, "error_code": 0, "failure_reason": None},
        {"status": "succeeded", "code": 200},
        {"status": "closed", "subject": "Payment failed"},
        {"data": {"refundCreate": {"refund": {"id": "1"}, "userErrors": []}}},
        {"id": "re-1", "order": {"status": "processing"}},
    ],
    ids=str,
)
def test_these_are_successes(body):
    assert doubt_in(Heard(200, {}, body)) == ""


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        (Reply(200, {"success": False}), 'reports a failure: {"success": false}'),
        (Reply(202, {"job": 7}), "has not finished"),
        (Reply(200, b"<!doctype html><title>Sign in</title>"), "a web page"),
        (Reply(200, gzip.compress(b'{"success": false}')), "could not be read"),
        (Reply(200, b"<html>" + b" " * 2**20), "could not be read"),
    ],
)
def test_a_doubt_is_unknown_says_why_and_holds_the_followers(new_company, hook, reply, said):
    company = new_company(idempotent=True)
    first = company.approve(company.submit())
    follower = company.approve(company.submit(refund() | {"after": first["id"]}))
    hook.script.append(reply)
    unknown = company.work(first)
    assert (unknown["state"], said in unknown["error"]["message"]) == ("unknown", True)
    assert (company.work(follower)["state"], len(hook.requests)) == ("approved", 1)


@pytest.mark.parametrize(
    ("reply", "state"),
    [
        (Reply(200, {"code": "OK", "success": False}), "executed"),
        (Reply(409, {"code": "OK"}), "executed"),
        (Reply(202, b""), "executed"),
        (Reply(202, {"code": "NO"}), "failed"),
        (Reply(500, b"", {"X-Verdict": "no"}), "failed"),
        (Reply(500, {"code": "BUSY"}), "executing"),
        (Reply(200, {"code": "EH"}), "unknown"),
        (Reply(200, b"ok"), "unknown"),
        (Reply(422, {}), "failed"),
    ],
)
def test_the_first_of_a_kinds_verdicts_that_holds_decides(new_company, hook, reply, state):
    hook.script.append(reply)
    assert judging(new_company, **OUTCOME).carry_out()["state"] == state


def test_without_done_the_usual_doubts_remain(new_company, hook):
    company = judging(new_company, retry=OUTCOME["retry"])
    assert [answered(company, hook, status)["state"] for status in (200, 202)] == ["executed", "unknown"]


def test_a_retry_keeps_its_key_and_a_refusal_after_a_doubt_is_unknown(new_company, hook):
    company = judging(new_company, **OUTCOME)
    company.reconfigure(connections=[webhook("payouts", hook.url, idempotent=True)])
    hook.script.extend([Reply(200, {"code": "BUSY"}), Reply(500), Reply(200, {"code": "NO"})])
    proposal = company.work(company.carry_out(), skip_wait=True)
    assert (company.work(proposal, skip_wait=True)["state"], len(set(keys_sent(hook)))) == ("unknown", 1)


@pytest.mark.parametrize(
    ("outcome", "cause"),
    [
        ({"dnoe": "true"}, "dnoe: There is no such field"),
        ({"done": "response.status == 200"}, "no variable response"),
        ({"done": "reply.json.ok"}, "only status, headers and body"),
        ({"done": 'reply.headers["X-Done"] == "1"'}, "lower case"),
    ],
)
def test_an_outcome_that_could_never_hold_is_refused(new_company, outcome, cause):
    with pytest.raises(FileError, match=f"outcome: .*{cause}"):
        judging(new_company, **outcome)


def test_a_person_corrects_an_executed_action_and_its_key_stays(acme, hook):
    done = acme.carry_out()
    follower = acme.approve(acme.submit(refund() | {"after": done["id"]}))
    assert "Record as failed" in acme.page(f"proposals/{done['id']}/?form=correct").text
    refusals = [{"outcome": "failed", "reason": ""}, {"outcome": "executed", "reason": "Yes"}]
    assert [acme.decide("resolve", done, **fields).status_code for fields in refusals] == [422, 409]
    failed = decided(acme, "resolve", done, outcome="failed", reason="Not on the statement")
    assert (failed["state"], failed["error"]["message"]) == ("failed", "Not on the statement")
    assert acme.get(follower)["state"] == "withdrawn"
    assert acme.work(acme.approve(decided(acme, "retry", failed)))["state"] == "executed"
    assert keys_sent(hook) == keys_sent(hook)[:1] * 2


def test_a_late_answer_about_an_unknown_is_not_taken_for_a_correction(acme, hook):
    unknown = answered(acme, hook, 500)
    decided(acme, "resolve", unknown, outcome="executed", reason="On the statement")
    assert acme.decide("resolve", unknown, "colleague", outcome="failed", reason="Not seen").status_code == 409


SECRET = 'to/ken+"a&b" ='


@pytest.mark.parametrize(
    "echo",
    [
        json.dumps(SECRET)[1:-1].replace("/", "\\/"),
        json.dumps(json.dumps(SECRET))[3:-3],
        "".join(f"\\u{ord(each):04X}" for each in SECRET),
        quote(SECRET, safe=""),
        quote(quote(SECRET, safe="")).lower(),
        "to&#x2F;ken&#43;&quot;a&amp;b&quot;+=",
    ],
)
def test_a_secret_is_hidden_however_it_is_escaped(echo):
    assert without_secrets({"said": [f"Bad token {echo}."]}, [SECRET]) == {"said": ["Bad token [hidden]."]}


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("https://a.example/hook?code=abc&v=1", "https://a.example/hook?code=[hidden]&v=[hidden]"),
        ("https://a.example/hook?abcdef", "https://a.example/hook?[hidden]"),
        ("https://a.example/s/T0/a1b2c3d4e5f6g7h8i9/mcp", "https://a.example/s/T0/[hidden]/mcp"),
        ("https://host-number-1234567890.example/v1/refund-notifications",) * 2,
    ],
)
def test_an_address_is_shown_without_its_keys(url, shown):
    assert without_keys(url) == shown


def test_a_key_in_a_webhooks_address_reaches_neither_the_agent_nor_the_audit_log(new_company, hook):
    company = new_company(connections=[webhook("payouts", f"{hook.url}/pay?code=the-functions-key")])
    hook.answer = lambda request: Reply(404, f"Cannot POST {request.path}".encode())
    assert company.carry_out()["error"]["message"].endswith("/pay?code=[hidden]")
    assert "the-functions-key" not in str([text.content for text in rows(company, AuditText)])


def test_a_name_that_is_also_in_the_address_is_still_a_fact():
    keys = keys_in("https://shop.example/stores/acme-store-europe-01")
    assert without_secrets(["acme-store-europe-01", "No /stores/acme-store-europe-01"], keys) == [
        "acme-store-europe-01",
        "No /stores[hidden]",
    ]
