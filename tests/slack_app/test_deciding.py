from datetime import timedelta

import pytest
from django.utils import timezone

from tenants.models import Member, StandIn
from tests.admin.pages import one
from tests.approvals.support import decided, standing
from tests.support.documents import refund
from tests.support.fake_slack import buttons_of, click, submission, words_of
from tests.support.files import uploaded


@pytest.fixture(autouse=True)
def _linked(space):
    space.link("lead", "colleague", "auditor")


def test_a_click_approves_and_the_card_follows_to_the_end(space, shop, hook):
    proposal, card = space.card()
    assert ("Refund €129.90" in words_of(card), [*buttons_of(card)]) == (True, ["approve", "reject"])
    for sent in (first := click(card, "approve"), first, click(card, "approve")):
        assert space.post(sent).status_code == 200
    [decision] = shop.get(proposal)["decisions"]
    assert (decision["by"], decision["via"], space.slack.private.empty()) == ("lead@example.com", "slack", True)
    assert "Lead approved, in Slack" in shop.browser().get(proposal["url"]).text
    space.work()
    assert [*buttons_of(card)] == ["undo"]
    shop.work(proposal, skip_wait=True)
    space.work()
    assert ("Refunded" in words_of(card), buttons_of(card), len(space.slack.messages)) == (True, {}, 1)
    assert len(hook.deliveries(proposal)) == 1


def test_undo_brings_the_buttons_back_and_the_old_click_stays_dead(space, shop):
    proposal, card = space.card()
    old = buttons_of(card)["approve"]
    space.post(click(card, "approve"))
    space.work()
    space.post(click(card, "undo"))
    space.work()
    space.post(click(card, "approve", value=old))
    assert "has changed since you saw it" in space.slack.told()
    assert (shop.get(proposal)["state"], "approve" in buttons_of(card)) == ("pending", True)


@pytest.mark.parametrize("signing", [{"secret": "another-secret"}, {"age": 400}], ids=["forged", "replayed"])
def test_a_click_without_a_good_signature_does_nothing(space, shop, signing):
    proposal, card = space.card()
    assert (space.post(click(card, "approve"), **signing).status_code, shop.get(proposal)) == (401, proposal)


@pytest.mark.parametrize(
    ("amount", "user", "refusal"),
    [
        ("900", "ULEAD", "above your limit of €500.00"),
        ("5", "UAUDITOR", "Only a supervisor"),
        ("5", "USTRANGER", "First link this Slack account"),
    ],
)
def test_a_refusal_is_told_privately(space, shop, amount, user, refusal):
    proposal, card = space.card(refund(amount))
    space.post(click(card, "approve", user))
    told = space.slack.private.get(timeout=20)
    assert (refusal in words_of(told), told["user"], shop.get(proposal)) == (True, user, proposal)


def test_teams_two_approvers_and_stand_ins_hold(space, shop):
    shop.reconfigure(rules=[{"name": "Money", "when": "amount < 9", "require": {"team": "finance"}}])
    proposal, card = space.card(refund("450"))
    for _ in range(2):
        space.post(click(card, "approve"))
    space.work()
    assert (shop.get(proposal)["state"], "1 of 2 approvals" in words_of(card)) == ("pending", True)
    space.post(click(card, "approve", "UCOLLEAGUE"))
    assert standing(shop.get(proposal)) == ["lead", "colleague"]

    proposal, card = space.card(refund("5"))
    space.post(click(card, "approve"))
    assert "someone from finance" in space.slack.told()
    people = {
        role: one(shop, Member, name=name.title()) for role, name in (("absent", "colleague"), ("deputy", "lead"))
    }
    with shop.scope():
        StandIn.objects.create(
            tenant=shop.tenant, **people, starts_at=timezone.now(), ends_at=timezone.now() + timedelta(1)
        )
    space.post(click(card, "approve"))
    assert shop.get(proposal)["decisions"][0]["on_behalf_of"] == "colleague@example.com"


def test_a_proposal_of_another_tenant_is_out_of_reach(space, new_company):
    foreign = (rival := new_company()).submit()
    space.post(click(space.card()[1], "approve", value=f"{foreign['id']}:1"))
    assert (space.slack.told(), rival.get(foreign)) == ("There is no such proposal.", foreign)


def test_a_warning_is_approved_only_from_the_dialog_that_shows_it(space, shop):
    proposal, card = space.card(refund("13") | {"rationale": "The photo shows a crack."})
    assert ("⚠ Unlucky" in words_of(card), [*buttons_of(card)]) == (True, ["review", "reject"])
    space.post(click(card, "approve", value=buttons_of(card)["review"]))
    dialog = space.slack.opened()
    assert shop.get(proposal)["state"] == "pending"
    assert [
        word for word in ("Unlucky", "€13.00", "shows a crack", "Approve anyway") if word not in words_of(dialog)
    ] == []
    assert space.post(submission(dialog)).content == b""
    assert shop.get(proposal)["state"] == "approved"


def test_a_dialog_approves_only_the_version_that_it_showed(space, shop):
    proposal, card = space.card(refund("13"))
    space.post(click(card, "review"))
    decided(shop, "edit", proposal, who="colleague", amount="450")
    assert "has changed" in words_of(space.post(submission(space.slack.opened())).json())
    assert standing(shop.get(proposal)) == ["colleague"]


def test_a_case_that_slack_cannot_show_whole_links_to_the_page(space, shop):
    for more in ({"rationale": "&" * 700}, {"attachments": [uploaded(shop)]}):
        proposal, card = space.card(refund("13") | more)
        space.post(click(card, "review"))
        dialog = space.slack.opened()
        assert ("submit" in dialog, proposal["url"] in words_of(dialog)) == (False, True)


def test_rejecting_needs_a_reason_which_the_agent_gets(space, shop):
    shop.reconfigure(kinds=[{"name": "refund", "connection": "payouts", "reject_reasons": ["Too late", "Used"]}])
    proposal, card = space.card()
    space.post(click(card, "reject"))
    dialog = space.slack.opened()
    assert "reason" in space.post(submission(dialog, reason={"value": " "})).json()["errors"]
    used = dialog["blocks"][2]["element"]["options"][1]
    space.post(submission(dialog, pick={"selected_option": used}, reason={"value": "for a year"}))
    space.work()
    assert (shop.get(proposal)["decisions"][0]["reason"], buttons_of(card)) == ("Used: for a year", {})


@pytest.mark.parametrize("sent", [[], {"type": "block_actions"}, {"type": "view_closed", "user": {"id": "U1"}}])
def test_what_is_not_a_click_is_acknowledged(space, sent):
    assert space.post(sent).status_code == 200
