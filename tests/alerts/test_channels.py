"""Channels that only this file knows are configured, scheduled and sent like the built-in ones."""

import pytest
from django.utils import timezone

from alerts import schedule
from alerts.channels import CHANNELS
from alerts.channels.base import PersonalChannel
from alerts.channels.webhook import WebhookChannel
from approvals.models import AlertChannel, Subscription
from connectors.outcomes import NotTaken
from mehet.tenantfile.reading import FileError
from tenants.audit.sealing import seal_all
from tests.admin.pages import last_event, one, rows, save, url
from tests.alerts.test_alerts import announce
from tests.support.targets import Reply


class Chat(WebhookChannel):
    label = "Chat"
    address_help = "For Chat, ask its owner."

    def message(self, title, sections):
        return {"card": title}


class Pager(PersonalChannel):
    queue = "pages"

    def __init__(self):
        self.sent, self.error = [], None

    def send(self, subscription, title, sections, config):
        self.sent.append(subscription.member.handle)
        return self.error


@pytest.fixture(autouse=True)
def _chat(monkeypatch):
    monkeypatch.setitem(CHANNELS, "chat", Chat())


@pytest.fixture
def pager(monkeypatch):
    monkeypatch.setitem(CHANNELS, "pager", Pager())
    return CHANNELS["pager"]


def test_the_file_adds_and_prunes_a_channel_beside_slack(acme, hook):
    slack, chat = [{"name": "ops", "url": f"{hook.url}/slack"}], [{"name": "support", "url": f"{hook.url}/chat"}]
    assert acme.reconfigure(slack=slack, chat=chat) == ["created alert channel ops", "created alert channel support"]
    assert (acme.reconfigure(), hook.url in str(last_event(acme))) == ([], False)
    acme.submit()
    announce(acme)
    posted = {request.path: request.json for request in hook.requests}
    assert (posted["/chat"], "blocks" in posted["/slack"]) == ({"card": posted["/slack"]["text"]}, True)
    assert acme.reconfigure(chat=[], prune=True) == ["removed alert channel support"]


def test_two_sections_cannot_share_a_name(acme, hook):
    entries = [{"name": "ops", "url": hook.url}]
    with pytest.raises(FileError, match="chat: ops: name: An entry under slack has this name"):
        acme.reconfigure(slack=entries, chat=entries)


def test_the_admin_adds_and_tests_a_channel_whose_type_then_stays(acme, hook):
    boss = acme.browser("admin")
    save(boss, AlertChannel, name="support", type="chat", url=f"{hook.url}/the-secret-part")
    assert last_event(acme)[0] == "slackchannel.created"
    save(boss, one(acme, AlertChannel), type="slack", language="hu")
    hook.script.append(Reply(404, f"No {hook.url}/the-secret-part".encode()))
    chosen = {"action": "try_out", "_selected_action": one(acme, AlertChannel).pk}
    refused, taken = (boss.post(url(AlertChannel), chosen, follow=True).text for _ in range(2))
    assert ("404" in refused, "the-secret-part" in refused, "took the message" in taken) == (True, False, True)
    assert hook.requests[-1].json == {"card": "Mehet will post its alerts here."}


def test_a_personal_channel_follows_a_persons_topics_and_is_retried_alone(acme, mailbox, pager):
    acme.browser("colleague").post("/t/acme/preferences/", {"topics": ["attention"]})
    pager.error = NotTaken("no_signal", "No signal")
    acme.submit()
    announce(acme)
    pager.error = None
    announce(acme)
    assert (pager.sent, len(mailbox.messages)) == (["lead@example.com"] * 2, 1)
    acme.browser().post("/t/acme/preferences/", {"topics": ["attention"]})
    assert [each.topics for each in rows(acme, Subscription)] == [["attention"]] * 4


def test_each_subscription_goes_to_the_queue_of_its_channel(acme, hook, mailbox, pager, monkeypatch):
    queues = []
    acme.reconfigure(chat=[{"name": "support", "url": hook.url}])
    acme.submit()
    seal_all()
    schedule.note_news()
    with acme.scope():
        Subscription.objects.update(not_before=timezone.now())
    monkeypatch.setattr(schedule, "enqueue", lambda *args, queue: queues.append(queue))
    schedule.dispatch_due()
    assert sorted(queues) == ["background", "mail", "mail", "pages", "pages"]
