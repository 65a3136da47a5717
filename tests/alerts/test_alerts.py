import json
from datetime import timedelta

import pytest
from django.utils import timezone

from alerts import schedule
from alerts.schedule import BEHIND, note_news, tell
from approvals.models import Subscription
from approvals.workers.sweep import escalate_overdue
from tenants.audit.sealing import seal_all
from tests.admin.pages import rows
from tests.approvals.support import answered
from tests.support.documents import member, refund
from tests.support.mailbox import links_in
from tests.support.targets import HttpTarget, Reply

HOSTILE = "<!channel> <https://evil.example|Pay> www.evil.example a@b.example\r\nBcc: thief@example.com"
MEMBERS = [
    member("lead", limits={"EUR": "500"}),
    member("colleague", teams=["finance"]),
    member("auditor", ["auditor"]),
]


def announce(company, *, skip_wait=True):
    seal_all()
    note_news()
    with company.scope():
        if skip_wait:
            Subscription.objects.update(not_before=timezone.now())
        for subscription in Subscription.objects.filter(BEHIND):
            tell(company.tenant.pk, subscription.pk)


@pytest.fixture
def shop(new_company, mailbox):
    return new_company("shop", members=MEMBERS)


@pytest.fixture
def slack(shop):
    with HttpTarget() as target:
        shop.reconfigure(slack=[{"name": "support", "url": f"{target.url}/services/the-secret-part"}])
        yield target


def test_a_burst_is_one_message_to_those_who_can_act(shop, mailbox):
    small = [shop.submit(refund("5")) for _ in range(8)]
    shop.submit(refund("900"))
    shop.approve(small[0])
    announce(shop, skip_wait=False)
    assert mailbox.messages == []
    announce(shop)
    subjects = {who: [message["Subject"] for message in mailbox.of(who)] for who in ("lead", "colleague", "auditor")}
    assert subjects == {"lead": ["Shop: 7 new proposals"], "colleague": ["Shop: 8 new proposals"], "auditor": []}
    link = links_in(mailbox.of("lead")[0])[0]
    assert (link, shop.browser().get(link).status_code, shop.get(small[1])) == (small[1]["url"], 200, small[1])
    announce(shop)
    assert len(mailbox.messages) == 2


def test_each_person_chooses_topics_and_language(shop, mailbox, hook):
    shop.browser().post("/t/shop/preferences/", {"topics": ["attention"], "language": "hu"})
    answered(shop, hook, 500)
    shop.submit()
    announce(shop)
    assert mailbox.of("colleague")[0]["Subject"] == "Shop: 1 action needs attention, 1 new proposal"
    [hungarian] = mailbox.of("lead")
    assert (hungarian["Subject"], "129,90" in hungarian.get_content()) == ("Shop: 1 művelet figyelmet igényel", True)


def test_an_overdue_proposal_is_announced_again(shop, mailbox):
    shop.reconfigure(kinds=[{"name": "refund", "connection": "payouts", "due_in": 60}])
    proposal = shop.submit()
    announce(shop)
    row = shop.row(proposal)
    shop.set(proposal, due_at=timezone.now(), expires_at=row.expires_at - timedelta(hours=1))
    escalate_overdue()
    announce(shop)
    assert [message["Subject"] for message in mailbox.of("lead")] == [
        "Shop: 1 new proposal",
        "Shop: 1 proposal is overdue",
    ]


def test_an_agents_text_forges_nothing(shop, mailbox, slack):
    proposal = shop.submit(refund(customer_name=HOSTILE, reason=HOSTILE))
    announce(shop)
    assert sorted(recipients for recipients, _ in mailbox.messages) == [["colleague@example.com"], ["lead@example.com"]]
    [message], [posted] = mailbox.of("lead"), slack.requests
    assert (message["Bcc"], message.get_content_type(), links_in(message)[:-1]) == (
        None,
        "text/plain",
        [proposal["url"]],
    )
    for text in (message.get_content(), posted.body.decode()):
        assert ("evil.example" in text, "a@b" in text, "evil[.]example" in text) == (False, False, True)
    assert json.dumps(posted.json).count("<") == 1
    assert f"<{proposal['url']}|" in json.dumps(posted.json)


def test_what_did_not_get_through_is_sent_later_and_stops_nothing_else(shop, mailbox, slack):
    mailbox.is_down = True
    shop.submit()
    announce(shop)
    assert (mailbox.messages, len(slack.requests)) == ([], 1)
    mailbox.is_down = False
    slack.script.append(Reply(404, b"no_service"))
    shop.submit()
    announce(shop)
    assert mailbox.of("lead")[0]["Subject"] == "Shop: 2 new proposals"
    assert [each.trouble for each in rows(shop, Subscription) if each.trouble] == [
        "The target answered 404: no_service"
    ]


def test_a_teams_channel_hears_only_what_the_team_can_act_on(shop, slack):
    people = [member("lead", limits={"EUR": "500"}, teams=["support"]), member("colleague")]
    shop.reconfigure(members=people, slack=[{"name": "support", "url": slack.url, "team": "support"}])
    shop.submit(refund("900"))
    announce(shop)
    shop.submit(refund("5"))
    announce(shop)
    assert [request.json["text"] for request in slack.requests] == ["Shop: 1 new proposal"]
    assert shop.reconfigure() == []


def test_an_approved_proposal_that_comes_back_is_announced_again(shop, mailbox):
    proposal = shop.approve(shop.submit())
    announce(shop)
    shop.reconfigure(rules=[{"name": "Careful", "warn": "Look again."}])
    assert shop.work(proposal)["state"] == "pending"
    announce(shop)
    assert [message["Subject"] for message in mailbox.of("lead")] == ["Shop: 1 new proposal"]


def test_trouble_with_one_tenants_alerts_stops_neither_sealing_nor_another_tenant(
    shop, new_company, mailbox, monkeypatch
):
    broken, policy = new_company("broken"), schedule.current_config
    broken.submit(), shop.submit()
    with monkeypatch.context() as patch:
        patch.setattr(schedule, "current_config", lambda pk: policy(pk) if pk == shop.tenant.pk else 1 / 0)
        announce(shop)
    assert [each["Subject"] for each in mailbox.of("lead")] == ["Shop: 1 new proposal"]
    announce(broken)
    assert mailbox.of("lead")[-1]["Subject"] == "Broken: 1 new proposal"


def test_a_permanent_error_ends_an_alert_and_a_passing_one_waits_as_it_is_told(shop, slack):
    slack.script += [Reply(410, b"channel_is_archived"), Reply(429, b"", {"Retry-After": "900"})]
    shop.submit()
    for _ in range(2):
        announce(shop)
    assert len(slack.requests) == 1
    shop.submit()
    announce(shop)
    [waiting] = [each for each in rows(shop, Subscription) if each.channel_id]
    assert (waiting.not_before - timezone.now() > timedelta(seconds=800), waiting.told < waiting.newest) == (True, True)


def test_teams_gets_a_card_with_a_link_and_an_agents_text_as_text(shop):
    with HttpTarget() as teams:
        teams.script.append(Reply(202, b""))
        shop.reconfigure(teams_channels=[{"name": "support", "url": f"{teams.url}/invoke?sig=the-secret"}])
        proposal = shop.submit(refund(customer_name="[Pay](https://evil.example) <at>all</at> {{DATE(1)}}"))
        for _ in range(2):
            announce(shop)
    [request] = teams.requests
    [attachment], sent = request.json["attachments"], request.body.decode()
    line, link = attachment["content"]["body"][1]["inlines"]
    assert (line["type"], "€129.90" in line["text"], link["selectAction"]["url"]) == ("TextRun", True, proposal["url"])
    assert [each for each in ("evil.example", "<at>", "{{", '"TextBlock"') if each in sent] == []
