"""What only a real server shows."""

import json
import select
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from http.client import HTTPConnection

import pytest
from django.conf import settings

from mehet_client import Mehet
from tests.support.documents import PASSWORD, key_of, refund, tenant_file
from tests.support.live import LiveMehet, Person, until
from tests.support.targets import Reply

MIB = 1024 * 1024


@pytest.mark.parametrize("chunked", [False, True])
def test_a_body_may_have_one_mebibyte_and_no_more(new_live_tenant, chunked):
    tenant = new_live_tenant()

    def post(size):
        body = json.dumps(refund()).encode().ljust(size)
        return tenant.api.post("/proposals", content=iter([body]) if chunked else body)

    response = post(MIB + 1)
    assert (response.status_code, response.headers["Content-Type"]) == (413, "application/problem+json")
    assert tenant.api.get("/proposals").json()["items"] == []
    assert post(MIB).status_code == 201


def test_many_more_waiting_requests_than_threads_block_nothing_and_are_all_answered(live, new_live_tenant):
    tenant = new_live_tenant()
    proposal, headers = tenant.submit(), {"Authorization": f"Bearer {key_of(tenant.slug)}"}
    with ExitStack() as stack:
        waiters = [
            stack.enter_context(closing(HTTPConnection("127.0.0.1", live.port, timeout=60)))
            for _ in range(settings.WEB_THREADS * 8)
        ]
        for waiter in waiters:
            waiter.request("GET", f"/api/v1/proposals/{proposal['id']}?wait=50", headers=headers)

        tenant.submit()
        lead = Person(live.url, "lead@example.com", PASSWORD)
        answered_early, _, _ = select.select([waiter.sock for waiter in waiters], [], [], 0)
        assert answered_early == []

        assert lead.decide("reject", proposal, reason="Wrong amount").status_code == 302
        answers = [json.load(waiter.getresponse()) for waiter in waiters]
    assert {(answer["state"], answer["decisions"][0]["reason"]) for answer in answers} == {("rejected", "Wrong amount")}


def test_a_wait_that_runs_out_answers_with_the_proposal_as_it_stands(new_live_tenant):
    tenant = new_live_tenant()
    proposal = tenant.submit()
    assert tenant.api.get(f"/proposals/{proposal['id']}", params={"wait": 0.2}).json() == proposal


def test_a_waiting_agent_hears_of_an_expiry(new_live_tenant):
    tenant = new_live_tenant()
    proposal = tenant.submit(refund() | {"expires_in": 1})
    assert tenant.api.get(f"/proposals/{proposal['id']}", params={"wait": 40}).json()["state"] == "expired"


@pytest.mark.live
@pytest.mark.release
def test_what_was_waiting_approved_or_between_attempts_goes_on_after_a_kill(tmp_path, hook, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with LiveMehet(tmp_path) as mehet, Mehet(mehet.url, key_of("acme")) as client, ThreadPoolExecutor() as pool:
        tenant = mehet.apply(tenant_file("acme", hook.url, idempotent=True))
        lead = Person(mehet.url, "lead@example.com", PASSWORD)
        waiting, started = tenant.submit(), tenant.submit()
        long_wait = pool.submit(client.wait, waiting["id"], timeout=200)
        approved = tenant.submit(refund() | {"after": started["id"]})
        hook.answer = lambda request: Reply(503)
        for proposal in (started, approved):
            assert lead.decide("approve", proposal).status_code == 302
        until(lambda: hook.requests and tenant.get(started)["sequence"] >= 4, 60)  # The first outcome is recorded.

        mehet.kill()
        hook.answer = lambda request: Reply(200)
        mehet.start()

        assert tenant.get(waiting) == waiting
        assert lead.decide("approve", waiting).status_code == 302
        for proposal in (waiting, started, approved):
            tenant.reaches(proposal, "executed", 60)
        assert long_wait.result().state == "executed"
    assert [len(hook.deliveries(proposal)) for proposal in (waiting, approved)] == [1, 1]
    assert len({(request.headers["Idempotency-Key"], request.body) for request in hook.deliveries(started)}) == 1
