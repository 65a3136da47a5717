"""The real server and its workers, with a fake Slack."""

import json
import re

import httpx2
import pytest

from tests.support.documents import PASSWORD
from tests.support.fake_slack import APP, CHANNEL, buttons_of, click, signed, words_of
from tests.support.live import Person, until


@pytest.mark.parametrize("transport", ["socket", "http"])
def test_a_refund_is_approved_from_slack_and_paid_once(live, new_live_tenant, slack, hook, transport):
    app = slack.settings(app_token=APP) if transport == "socket" else slack.settings()
    tenant = new_live_tenant(slack_app=app, slack=[{"name": "support", "channel": CHANNEL}])

    def over_http(payload):
        body, headers = signed(payload)
        headers["Content-Type"] = "application/x-www-form-urlencoded"
        httpx2.post(
            f"{tenant.url}slack/interactions", content=body, headers=headers, trust_env=False
        ).raise_for_status()

    deliver = slack.deliver if transport == "socket" else over_http
    proposal = tenant.submit()
    [card] = until(lambda: slack.messages)
    deliver(click(card, "approve"))
    link = re.search(r"<([^|]+)", slack.told())[1]
    assert Person(live.url, "lead@example.com", PASSWORD).post(link).status_code == 302
    if transport == "socket":  # Slack replaces a socket every few hours.
        slack.sockets[0].send(json.dumps({"type": "disconnect", "reason": "warning"}))
        until(lambda: slack.sockets[1:])
        slack.deliver(pressed := click(card, "approve"), socket=0)
    else:
        deliver(pressed := click(card, "approve"))
    deliver(pressed)
    assert len(tenant.reaches(proposal, "executed")["decisions"]) == 1
    until(lambda: "Refunded" in words_of(card))
    assert (buttons_of(card), len(hook.deliveries(proposal)), len(slack.messages)) == ({}, 1, 1)
    live.apply(
        {"tenant": {"slug": tenant.slug}, "members": [{"email": "admin@example.com", "roles": ["admin"]}]}, "--prune"
    )
