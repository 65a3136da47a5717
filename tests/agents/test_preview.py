from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.support.documents import complaint_closure, contract_change, refund


def preview(company, body, **headers):
    return company.api().post("/api/v1/proposals/preview", body, content_type="application/json", headers=headers)


def test_a_preview_has_the_line_and_the_payload_that_a_submission_gets(acme):
    for body in (refund(129.9, currency="eur", order_id=7), contract_change(), complaint_closure()):
        shown, proposal = preview(acme, body).json(), acme.submit(body)
        assert shown == {name: proposal[name] for name in ("kind", "line", "payload")}


def test_a_preview_is_refused_as_a_submission_is(acme):
    acme.reconfigure(agents=[{"name": "bot", "kinds": ["refund"]}])
    bodies = [refund("-1"), refund() | {"kind": "refnud"}, refund() | {"extra": 1}, complaint_closure(), "{", []]
    answers = [preview(acme, body) for body in bodies]
    assert [answer.status_code for answer in answers] == [422, 422, 422, 403, 400, 422]
    assert [answer.json() for answer in answers] == [acme.post(body).json() for body in bodies]


def test_a_preview_writes_nothing_and_uses_up_neither_the_cap_nor_a_key(acme):
    acme.reconfigure(agents=[{"name": "bot", "kinds": ["refund"], "limits": {"pending_proposals": 1}}])
    key = {"Idempotency-Key": "k-1"}
    preview(acme, refund(), **key)  # The first request notes that the agent's key is in use.
    with CaptureQueriesContext(connection) as captured:
        assert preview(acme, refund(), **key).status_code == 200
    assert [query["sql"] for query in captured if not (query["sql"] or "SELECT").lstrip().startswith("SELECT")] == []
    acme.submit(headers=key)
    assert (acme.post(refund()).status_code, preview(acme, refund()).status_code) == (429, 200)


def test_a_preview_tells_nothing_of_rules(acme):
    body = refund("5000")
    without_rules = preview(acme, body).json()
    acme.reconfigure(rules=[{"name": "Too much", "kind": "refund", "when": "amount > 100", "reject": "Too much"}])
    assert preview(acme, body).json() == without_rules
    assert acme.submit(body)["state"] == "rejected"
