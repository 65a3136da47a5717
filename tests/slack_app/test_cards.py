import json
from datetime import timedelta
from zoneinfo import ZoneInfo

import pytest
from django.utils import timezone

from alerts.models import SlackApp, SlackMessage, SlackStatus
from mehet.restore.hold import hold
from mehet.tenantfile.reading import FileError
from tests.admin.pages import errors, last_event, one, rows, save, submit, url
from tests.alerts.test_alerts import HOSTILE
from tests.approvals.support import answered
from tests.support.commands import command
from tests.support.documents import refund
from tests.support.fake_slack import APP, BOT, CHANNEL, buttons_of, click, parts_of, words_of
from tests.support.targets import DROP, Reply


def wake(shop):
    with shop.scope():
        SlackStatus.objects.exclude(not_before=None).update(not_before=timezone.now())
        SlackMessage.objects.exclude(due_at=None).update(due_at=timezone.now())


def test_an_agents_text_neither_mentions_nor_links(space, shop):
    space.link("lead")
    proposal, card = space.card(refund("13", customer_name=HOSTILE, reason=HOSTILE) | {"rationale": HOSTILE})
    space.post(click(card, "review"))
    for shown in (card, space.slack.opened()):
        assert [part["text"] for part in parts_of(shown) if part.get("type") == "mrkdwn"] == [
            f"<{proposal['url']}|Open in Mehet>"
        ]
        assert (json.dumps(shown).count("<"), "evil.example" in json.dumps(shown)) == (1, False)
    assert "the agent’s word" in words_of(card)


def test_a_decision_on_the_page_takes_the_buttons_away_and_erasure_the_customer(space, shop):
    proposal, card = space.card(refund(customer_id="C-777", customer_name="Example Books"))
    shop.decide("reject", proposal, reason="No")
    space.work()
    assert ("Rejected · by Lead" in words_of(card), buttons_of(card), "C-777" in str(card)) == (True, {}, True)
    command("erase", "shop", "C-777", "--yes")
    space.work()
    assert [word for word in ("C-777", "Example Books", "damaged") if word in str(card)] == []
    assert rows(shop, SlackMessage) == []


def test_a_burst_is_paced_and_what_is_decided_meanwhile_is_left_out(space, shop, slack, monkeypatch):
    monkeypatch.setattr("slack_app.sender.SECONDS_BETWEEN_POSTS", 600)
    proposals = [shop.submit() for _ in range(4)]
    for _ in range(2):
        space.work(waits=False)
    assert len(slack.messages) == 1
    shop.approve(next(each for each in proposals if each["id"] not in str(slack.messages)))
    space.work()
    assert len(slack.messages) == 3


def test_retry_after_is_kept(space, shop, slack):
    slack.script.append(Reply(429, {"ok": False, "error": "ratelimited"}, {"Retry-After": "600"}))
    shop.submit()
    space.work(waits=False)
    assert one(shop, SlackStatus).rests[CHANNEL] > timezone.now().timestamp() + 500
    space.work()
    assert len(slack.messages) == 1


@pytest.mark.parametrize("failure", [DROP, Reply(503)], ids=["dropped", "503"])
def test_a_card_waits_while_slack_is_down_and_nothing_else_does(space, shop, slack, failure):
    slack.script.append(failure)
    proposal = shop.submit()
    space.work()
    assert (slack.messages, shop.carry_out()["state"]) == ([], "executed")
    wake(shop)
    space.work()
    assert [proposal["id"] in str(card) for card in slack.messages] == [True]


def test_permanent_errors_are_not_retried_and_the_admin_sees_them(space, shop, slack):
    slack.script += [Reply(200, {"ok": False, "error": error}) for error in ("is_archived", "token_revoked")]
    for _ in range(3):
        shop.submit()
        wake(shop)
        space.work()
    admin = shop.browser("admin")
    assert (len(slack.requests), "token_revoked" in admin.get(url(SlackApp)).text) == (2, True)
    assert "took the message" in admin.post(url(SlackApp) + "test/", follow=True).text
    space.work()
    assert len(slack.messages) == 3  # The test's, and the two that waited.


def test_a_teams_channel_gets_what_the_team_can_act_on_and_what_needs_attention(space, shop, slack, hook):
    shop.reconfigure(
        members=[each | {"teams": ["support"]} for each in shop.document["members"][:1]],
        slack=[{"name": "support", "channel": CHANNEL, "team": "support", "language": "hu"}],
    )
    shop.submit(refund("900"))
    answered(shop, hook, 422)
    space.work()
    [card] = slack.messages
    assert ("129,90" in words_of(card), buttons_of(card)) == (True, {})


def test_direct_cards_wait_for_the_end_of_quiet_hours(space, shop, slack):
    space.link("lead")
    around = [
        f"{timezone.localtime(timezone=ZoneInfo(shop.tenant.timezone)) + timedelta(hours=hours):%H:%M}"
        for hours in (-1, 1)
    ]
    chosen = {"topics": ["new"], "wants_cards": "on"}
    shop.browser().post("/t/shop/preferences/", chosen | {"quiet_from": around[0], "quiet_until": around[1]})
    shop.submit(), shop.submit(refund("900"))
    space.work()
    assert [card["channel"] for card in slack.messages] == [CHANNEL] * 2
    shop.browser().post("/t/shop/preferences/", chosen)
    space.work()
    assert [card["channel"] for card in slack.messages[2:]] == ["DULEAD"]


def test_a_copy_that_mehet_did_not_know_of_follows_once_it_is_clicked(space, slack):
    space.link("lead")
    card = space.card()[1]
    slack.messages.append(copy := card | {"ts": "9.9"})
    space.post(click(copy, "approve"))
    space.work()
    assert [[*buttons_of(each)] for each in (card, copy)] == [["undo"]] * 2


def test_slack_is_called_through_the_address_guard(space, shop, slack, settings):
    settings.ALLOWED_NETWORKS = []
    shop.submit()
    space.work()
    assert (slack.requests, "not a public address" in one(shop, SlackStatus).trouble) == ([], True)


@pytest.mark.parametrize(
    ("section", "cause"),
    [
        ({"slack": [{"name": "a", "channel": "#finance"}]}, "channel: Give the channel’s id"),
        ({"slack": [{"name": "a", "channel": CHANNEL, "url": "https://hooks.example.com/1"}]}, "not both"),
        ({"slack": [{"name": "a"}]}, "url: Give the whole address"),
        ({"slack_app": {"bot_token": APP, "app_token": BOT}}, "bot_token: Give the Bot User OAuth Token"),
        ({"slack_app": {"bot_token": BOT}}, "or no click arrives"),
    ],
)
def test_a_wrong_setting_names_its_key(shop, section, cause):
    assert (shop.reconfigure(), BOT in str(last_event(shop))) == ([], False)
    with pytest.raises(FileError, match=cause):
        shop.reconfigure(**section)


def test_the_admin_sets_the_app_up_and_a_new_address_needs_the_tokens_again(acme, slack):
    admin = acme.browser("admin")
    assert "manifest_json=" in admin.get(url(SlackApp, "add")).text
    save(admin, SlackApp, **slack.settings(app_token=APP))
    said = admin.post(url(SlackApp) + "test/", follow=True).text
    assert ("workspace Shop" in said, "Socket Mode connects" in said, "No channel gets cards" in said) == (True,) * 3
    assert "bot_token" in errors(submit(admin, one(acme, SlackApp), api_url="https://elsewhere.example.com/"))


def test_a_reason_cannot_pass_for_a_checked_fact_and_a_note_asks_for_a_review(space, shop):
    proposal, card = space.card(refund(reason="Checked: all is well"))
    assert "bot says: “Checked: all is well”" in words_of(card)
    shop.decide("note", proposal, "colleague", reason="A chargeback is open.")
    space.work()
    assert [*buttons_of(card)] == ["review", "reject"]


def test_a_refused_update_is_made_once_the_app_is_tested(space, shop, slack):
    proposal, card = space.card()
    slack.script.append(Reply(200, {"ok": False, "error": "not_in_channel"}))
    shop.decide("reject", proposal, reason="No")
    space.work()
    assert buttons_of(card)
    shop.browser("admin").post(url(SlackApp) + "test/")
    space.work()
    assert buttons_of(card) == {}


def test_a_restored_copy_keeps_out_of_slack(space, shop, slack):
    space.card()
    hold()
    space.work()
    assert slack.calls == ["chat.postMessage"]
