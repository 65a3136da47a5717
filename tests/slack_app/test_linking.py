import pytest
from django.test import Client

from alerts.models import SlackLink
from slack_app import linking
from tenants.models import Member, Tenant, User
from tests.admin.pages import last_event, one, rows, save, url
from tests.support.fake_slack import click


def counts(space):
    proposal, card = space.card()
    space.post(click(card, "approve"))
    return space.company.get(proposal)["state"] == "approved"


def test_the_link_needs_a_session_names_the_slack_user_and_works_once(space, shop):
    path = space.link_for("ULEAD")
    assert Client().post(path).url.startswith("/accounts/login/")
    assert ("@ulead (shop)" in shop.browser().get(path).text, rows(shop, SlackLink)) == (True, [])
    assert [shop.browser(who).post(path).status_code for who in ("lead", "colleague")] == [302, 410]
    assert (one(shop, SlackLink).member.name, last_event(shop)[0], counts(space)) == (
        "Lead",
        "member.slack_linked",
        True,
    )


def test_the_link_expires(space, shop, monkeypatch):
    monkeypatch.setattr(linking, "VALID_MINUTES", -1)
    assert shop.browser().post(space.link_for("ULEAD")).status_code == 410


def test_the_same_id_in_another_workspace_is_someone_else(space, shop):
    space.link("lead")
    proposal, card = space.card()
    space.post(click(card, "approve") | {"user": {"id": "ULEAD", "team_id": "T2"}})
    assert shop.get(proposal) == proposal


def test_a_tenant_that_requires_a_second_factor_gets_it_before_a_link(space, shop):
    path = space.link_for("ULEAD")
    shop.reconfigure(tenant=shop.document["tenant"] | {"require_totp": True})
    assert (shop.browser().post(path).url.startswith("/accounts/2fa/"), rows(shop, SlackLink)) == (True, [])


def switch_off_and_on(shop):
    for is_active in (False, "on"):
        save(shop.browser("admin"), one(shop, Member, name="Lead"), is_active=is_active)


def unlink_in_the_admin(shop):
    chosen = {"action": "unlink", "_selected_action": one(shop, SlackLink).pk}
    shop.browser("admin").post(url(SlackLink), chosen)
    assert last_event(shop)[0] == "member.slack_unlinked"


@pytest.mark.parametrize(
    "end",
    [
        lambda shop: shop.browser().post("/t/shop/slack/unlink"),
        unlink_in_the_admin,
        switch_off_and_on,
        lambda shop: User.objects.filter(email="lead@example.com").update(password="another"),
        lambda shop: Tenant.objects.update(require_totp=True),
        lambda shop: Tenant.objects.update(require_sso=True),
    ],
    ids=["by the member", "by an admin", "switched off", "a new password", "a second factor", "single sign-on"],
)
def test_a_link_ends(space, shop, end):
    space.link("lead")
    end(shop)
    assert not counts(space)
