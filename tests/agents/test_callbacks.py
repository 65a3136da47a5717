from datetime import timedelta

import pytest
from django.utils import timezone
from standardwebhooks import Webhook

from agents import callbacks
from agents.models import Agent, Callback
from mehet.tenantfile.reading import FileError
from tenants.models import Connection
from tests.admin.pages import errors, last_event, one, rows, submit, url
from tests.approvals.support import answered, decided, withdraw
from tests.support.documents import SECRET, key_of, tenant_file, webhook
from tests.support.live import LiveMehet, until
from tests.support.targets import DROP, HttpTarget, Reply


@pytest.fixture
def inbox():
    with HttpTarget() as target:
        yield target


def sections(hook, inbox):
    return {
        "connections": [webhook("payouts", f"{hook.url}/payouts"), webhook("inbox", inbox.url)],
        "agents": [{"name": "bot", "key": key_of("acme"), "kinds": ["refund"], "callback": "inbox"}],
    }


@pytest.fixture
def company(new_company, hook, inbox):
    return new_company("acme", **sections(hook, inbox))


def deliver(company, *, skip_wait=False):
    with company.scope():
        if skip_wait:
            Callback.objects.exclude(due_at=None).update(due_at=timezone.now())
        for callback in rows(company, Callback):
            callbacks.deliver(callback.pk)
    return rows(company, Callback)


def test_the_agent_gets_the_whole_proposal_signed_and_once(company, inbox):
    done = company.carry_out()
    deliver(company)
    [callback] = deliver(company, skip_wait=True)
    [request] = inbox.requests
    message = Webhook(SECRET).verify(request.body, dict(request.headers))
    assert (message["type"], message["data"]) == ("proposal.settled", done)
    assert (request.headers["webhook-id"], callback.state) == (str(callback.pk), "delivered")


def test_every_settling_is_told_and_nothing_else(company, hook, inbox):
    decided(company, "reject", company.submit(), reason="Too late")
    withdraw(company, company.submit())
    unknown = answered(company, hook, 500)
    failed = decided(company, "resolve", unknown, outcome="failed", reason="Not in the ledger")
    company.work(company.approve(decided(company, "retry", failed)))
    deliver(company)
    told = sorted(
        (request.json["data"] for request in inbox.requests), key=lambda data: (data["created_at"], data["sequence"])
    )
    assert [data["state"] for data in told] == ["rejected", "withdrawn", "failed", "executed"]
    assert told[0]["decisions"][0]["reason"] == "Too late"


def test_an_agent_without_a_callback_gets_none(acme):
    acme.carry_out()
    assert rows(acme, Callback) == []


def test_it_backs_off_under_one_id_until_it_arrives(company, inbox):
    inbox.script.extend([DROP, Reply(404), Reply(429, headers={"Retry-After": 600})])
    company.carry_out()
    deliver(company)
    deliver(company)
    assert len(inbox.requests) == 1
    deliver(company, skip_wait=True)
    [callback] = deliver(company, skip_wait=True)
    assert callback.due_at > timezone.now() + timedelta(seconds=300)
    [callback] = deliver(company, skip_wait=True)
    assert (callback.state, len(callback.log)) == ("delivered", 4)
    assert len({(request.headers["webhook-id"], request.body) for request in inbox.requests}) == 1


@pytest.mark.parametrize(("status", "attempts"), [(500, len(callbacks.BACK_OFF_SECONDS) + 1), (410, 1)])
def test_an_admin_sees_what_was_given_up_and_sends_it_again(company, inbox, status, attempts):
    inbox.script.extend([Reply(status)] * attempts)
    company.carry_out()
    for _ in range(attempts + 1):
        [callback] = deliver(company, skip_wait=True)
    assert (callback.state, len(inbox.requests)) == ("given_up", attempts)
    admin = company.browser("admin")
    page = admin.get(url(callback)).text
    assert (page.count(f"The target answered {status}"), "Send again" in page) == (attempts, True)

    admin.post(url(Callback), {"action": "resend", "_selected_action": callback.pk})
    assert last_event(company)[0] == "callback.resent"
    assert deliver(company)[0].state == "delivered"


def test_a_paused_connection_keeps_its_callbacks(company, inbox):
    company.carry_out()
    with company.scope():
        Connection.objects.filter(name="inbox").update(is_paused=True)
        assert (deliver(company)[0].attempts, inbox.requests) == (0, [])
        Connection.objects.update(is_paused=False)
    assert deliver(company)[0].state == "delivered"


@pytest.mark.parametrize("spelling", ["{}/payouts", "{}/Payouts/", "{}//payouts?as=callback"])
def test_a_callback_may_not_aim_at_what_carries_out_a_refund(company, hook, spelling):
    address = spelling.format(hook.url.replace("127.0.0.1", "localhost"))
    with pytest.raises(FileError, match="agents: bot: callback: The address of inbox carries out"):
        company.reconfigure(connections=[webhook("inbox", address)])
    admin = company.browser("admin")
    assert (
        "carries out"
        in errors(submit(admin, one(company, Connection, name="inbox"), url=address, secret=SECRET))["__all__"]
    )
    assert errors(submit(admin, one(company, Agent), callback=one(company, Connection, name="payouts").pk))
    assert one(company, Agent).callback.url != address


@pytest.mark.live
@pytest.mark.release
def test_a_callback_outlives_a_kill(tmp_path, hook, inbox):
    inbox.answer = lambda request: Reply(503)
    with LiveMehet(tmp_path) as mehet:
        tenant = mehet.apply(tenant_file("acme", hook.url, **sections(hook, inbox)))
        proposal = tenant.submit()
        tenant.api.post(f"/proposals/{proposal['id']}/withdraw")
        until(lambda: inbox.requests)
        mehet.kill()
        before = len(inbox.requests)
        mehet.start()
        until(lambda: len(inbox.requests) > before, 60)
    assert len({request.headers["webhook-id"] for request in inbox.requests}) == 1
