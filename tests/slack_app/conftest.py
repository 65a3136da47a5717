import re

import pytest
from django.test import Client

from alerts.models import SlackStatus
from alerts.schedule import note_news
from slack_app import sender
from tenants.audit.sealing import seal_all
from tests.support.documents import member
from tests.support.fake_slack import CHANNEL, FakeSlack, click, signed

MEMBERS = [
    member("lead", limits={"EUR": "500"}),
    member("colleague", teams=["finance"]),
    member("auditor", ["auditor"]),
    member("admin", ["admin"]),
]
RULES = [
    {"name": "Large", "when": "amount > 400 && amount <= 500", "require": {"approvals": 2}},
    {"name": "Odd", "when": "amount == 13", "warn": "Unlucky"},
]


class Workspace:
    """A tenant and its Slack, with the workers' steps taken by hand."""

    def __init__(self, company, slack):
        self.company, self.slack = company, slack

    def work(self, *, waits=True):
        """With `waits`, until nothing is left, as if the rate limits' pauses had passed."""
        seal_all()
        note_news()
        with self.company.scope():
            while True:
                before = len(self.slack.requests)
                if waits:
                    SlackStatus.objects.update(rests={})
                sender.send_due(self.company.tenant.pk)
                if not waits or len(self.slack.requests) == before:
                    return

    def card(self, body=None):
        proposal = self.company.submit(body)
        self.work()
        return proposal, self.slack.messages[-1]

    def post(self, payload, **signing):
        body, headers = signed(payload, **signing)
        path = f"/t/{self.company.slug}/slack/interactions"
        return Client().post(path, body, content_type="application/x-www-form-urlencoded", headers=headers)

    def link_for(self, user):
        self.post(click({"channel": CHANNEL, "ts": "0.1"}, "link", user, value="link"))
        return re.search(r"<http://[^/]+([^|]+)", self.slack.told())[1]

    def link(self, *names):
        for name in names:
            assert self.company.browser(name).post(self.link_for(f"U{name.upper()}")).status_code == 302


@pytest.fixture
def slack():
    with FakeSlack() as fake:
        yield fake


@pytest.fixture
def shop(new_company, slack):
    channels = [{"name": "support", "channel": CHANNEL, "topics": ["new"]}]
    return new_company("shop", members=MEMBERS, rules=RULES, slack_app=slack.settings(), slack=channels)


@pytest.fixture
def space(shop, slack):
    return Workspace(shop, slack)
