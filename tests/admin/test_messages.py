"""What the admin says is so."""

import html
import re

import pytest
from django.urls import reverse
from django.utils.text import capfirst

from agents.models import Agent, Callback, Hosting, Key
from approvals.kinds.tool_call import TOOL_CALL
from approvals.models import Decision, Kind, Rule
from mehet.admin_menu import GROUPS
from tenants.admin import deleting
from tenants.models import Connection, Mail, Member, StandIn, Team, Tool, User
from tests.admin.pages import MODELS, configure_every_table, fill_every_table, one, operator, rows, url
from tests.support.commands import command

RED_CROSS = "close_small"


def words(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", markup)).split())


def content(response):
    return words(response.text.partition('id="content"')[2])


def act(browser, action, *chosen):
    fields = {"action": action, "_selected_action": [row.pk for row in chosen]}
    response = browser.post(url(type(chosen[0])), fields, follow=True)
    return [(message.level_tag, str(message)) for message in response.context["messages"]]


def trail(response):
    heading = re.search(r"<h1.*?</h1>", response.text, re.DOTALL)[0]
    return [words(part) for part in heading.split("</a>")]


def test_a_connection_in_use_names_what_uses_it(acme, boss):
    proposal = acme.submit()
    connection, kind = one(acme, Connection), one(acme, Kind, name="refund")
    page = boss.post(url(connection, "delete"), {"post": "yes"})
    assert f"“{connection}” cannot be deleted, because these use it:" in content(page)
    assert "Kind: refund" in content(page)
    assert all(f'href="{url(row)}"' in page.text for row in (kind, acme.row(proposal)))
    assert "Proposals stay on record" in content(page)
    assert connection in rows(acme, Connection)


def test_no_delete_page_blames_permissions_or_shows_a_link_table(acme, boss):
    fill_every_table(acme)
    pages = [boss.get(url(row, "delete")) for model in MODELS for row in rows(acme, model)]
    shown = [content(page) for page in pages if page.status_code == 200]
    assert len(shown) > 12
    assert [text for text in shown if re.search(r"permission|object \(|relationship", text)] == []


def test_a_long_list_of_uses_is_counted(acme, boss, monkeypatch):
    monkeypatch.setattr(deleting, "MOST_NAMED", 1)
    for _ in range(3):
        acme.submit()
    text = content(boss.get(url(one(acme, Kind, name="refund"), "delete")))
    assert (text.count("Proposal: "), "Proposals: 2 more" in text) == (1, True)


def test_a_team_that_a_rule_needs_names_the_rule(acme, boss):
    with acme.scope():
        team = Team.objects.create(tenant=acme.tenant, name="care")
        Rule.objects.create(tenant=acme.tenant, name="<b>Large</b>", team=team)
    text = content(boss.get(url(team, "delete")))
    assert ("Rule: <b>Large</b>" in text, "stay on record" in text) == (True, False)


def test_deleting_tells_what_goes_from_what_only_loses_it(acme, boss):
    configure_every_table(acme)
    team, kind = one(acme, Team, name="acme-team"), one(acme, Kind, name="acme-row")
    lead, bot = one(acme, Member, handle="lead@example.com"), rows(acme, Agent)[0]
    with acme.scope():
        crm = Connection.objects.create(tenant=acme.tenant, name="crm", type="mcp", url="http://127.0.0.1:1/")
        Tool.objects.create(tenant=acme.tenant, connection=crm, name="find", accepted={"inputSchema": {}})
        lead.teams.add(team), bot.kinds.add(kind), bot.reads.add(crm)
    for row, goes, stays in [
        (team, "", f"Member: {lead}"),
        (kind, "Check: acme-row: get", f"Agent: {bot}"),
        (crm, "Tool: ", f"Agent: {bot}"),
    ]:
        deleted, _heading, kept = content(boss.get(url(row, "delete"))).partition("These stay, but lose it:")
        assert (goes in deleted, "deleted with it" in deleted, stays in kept) == (True, bool(goes), True)
        assert boss.post(url(row, "delete"), {"post": "yes"}).status_code == 302
    assert (lead in rows(acme, Member), bot in rows(acme, Agent)) == (True, True)


@pytest.mark.parametrize("sends_mail", [True, False])
def test_an_invitation_is_announced_only_for_those_who_get_one(acme, boss, settings, sends_mail):
    settings.SENDS_MAIL = sends_mail
    lead = one(acme, Member, handle="lead@example.com")
    with acme.scope():
        user = User.objects.create(email="gone@example.com")
        gone = Member.objects.create(tenant=acme.tenant, user=user, handle=user.email, name="Gone", is_active=False)
    Mail.objects.all().delete()
    left_out = ("warning", "Inactive members get no invitation: gone@example.com.")
    assert (act(boss, "invite", gone), Mail.objects.count()) == ([left_out], 0)
    sent = ("success", "An invitation is on its way to lead@example.com.")
    printed = (
        "warning",
        "No e-mail is sent, because EMAIL_URL is not set. Invitations are printed in the worker's output.",
    )
    assert act(boss, "invite", gone, lead) == [sent if sends_mail else printed, left_out]
    assert [mail.invited_id for mail in Mail.objects.all()] == [lead.pk]


def test_a_key_is_revoked_once(acme, boss):
    key = rows(acme, Key)[0]
    assert act(boss, "revoke", key) == [("info", "Revoked 1 key.")]
    assert act(boss, "revoke", key) == [("info", f"Already revoked: {key}.")]


def test_a_callback_with_nowhere_to_go_is_not_said_to_be_sent(acme, boss):
    fill_every_table(acme)
    callback = one(acme, Callback)
    assert act(boss, "resend", callback) == [
        ("warning", "Nothing is sent to an agent that is inactive or has no callback: bot.")
    ]
    assert one(acme, Callback).due_at is None


def test_a_callback_is_said_to_wait_for_its_paused_connection(acme, boss):
    fill_every_table(acme)
    with acme.scope():
        own = {"tenant": acme.tenant, "type": "webhook", "url": "http://127.0.0.1:1/"}
        Agent.objects.update(callback=Connection.objects.create(**own, name="news", is_paused=True))
    said = "Callbacks wait while their connection is paused: news."
    assert act(boss, "resend", one(acme, Callback)) == [("warning", said)]


def test_only_members_are_led_to_the_tenants_pages(acme, boss):
    proposal, outsider = fill_every_table(acme), operator()
    acme.submit()
    command("hold")
    addresses = [url(acme.row(proposal)), url(Hosting), "/admin/", reverse("restored")]
    for address in addresses:
        assert 'href="/t/' not in outsider.get(address).text, address
    links = {link for address in addresses for link in re.findall(r'href="(/t/[^"]*)"', boss.get(address).text)}
    assert f"/t/acme/proposals/{proposal['id']}/" in links
    assert {boss.get(link, follow=True).status_code for link in links} == {200}


def test_a_kind_is_linked_to_only_if_it_has_a_page(acme, boss):
    proposal = acme.submit()
    assert url(one(acme, Kind, name="refund")) in boss.get(url(acme.row(proposal))).text
    with acme.scope():
        hidden = Kind.objects.create(tenant=acme.tenant, name=TOOL_CALL, connection=one(acme, Connection))
    acme.set(proposal, kind=hidden, payload={"connection": "crm", "tool": "note", "arguments": {}})
    page = boss.get(url(acme.row(proposal)))
    assert (f"Kind {TOOL_CALL}" in content(page), url(hidden) in page.text) == (True, False)
    page = boss.get(url(hidden.connection, "delete"))
    assert (f"Kind: {TOOL_CALL}" in content(page), url(hidden) in page.text) == (True, False)


def test_a_red_cross_marks_only_what_is_switched_off(acme):
    fill_every_table(acme)
    browser = operator()
    addresses = [address for model in MODELS for address in (url(model), url(rows(acme, model)[-1]))]
    assert [address for address in addresses if RED_CROSS in browser.get(address).text] == []
    with acme.scope():
        Rule.objects.update(is_active=False)
    assert RED_CROSS in browser.get(url(Rule)).text


def test_states_are_given_in_words(acme, boss):
    fill_every_table(acme)
    assert "Ended" in content(boss.get(url(StandIn)))
    assert "lead@example.com Supervisor" in content(boss.get(url(Member)))
    for voided, said in [(False, "Valid"), (True, "Void")]:
        with acme.scope():
            Decision.objects.update(voided=voided)
        assert f"Status {said}" in content(boss.get(url(one(acme, Decision))))
        assert f" {said} " in content(boss.get(url(Decision)))


def test_the_breadcrumbs_follow_the_menu(acme):
    fill_every_table(acme)
    browser = operator()
    groups = {label: str(title) for title, pages in GROUPS for label, *_rest in pages}
    for model in MODELS:
        place, row = [groups[model._meta.label], capfirst(model._meta.verbose_name_plural)], rows(acme, model)[-1]
        assert trail(browser.get(url(model))) == place
        with acme.scope():
            assert trail(browser.get(url(row))) == [*place, str(row)]


def test_the_breadcrumbs_end_in_the_page_itself(acme, boss):
    configure_every_table(acme)
    team = one(acme, Team, name="acme-team")
    assert trail(boss.get(url(Team, "add"))) == ["People", "Teams", "Add team"]
    assert trail(boss.get(url(team, "delete"))) == ["People", "Teams", "acme-team", "Delete"]
    assert trail(boss.get(url(one(acme, Tool), "try")))[-1].startswith("Try ")
    assert trail(boss.get("/admin/")) == trail(boss.get("/admin/tenants/")) == ["Overview"]
    assert trail(page := boss.get(reverse("restored"))) == [page.context["title"]]


def test_only_a_narrowed_list_offers_to_show_all(acme, boss):
    assert "Show all" not in boss.get(url(Member)).text
    assert "1 result ( Show all )" in words(boss.get(url(Member), {"q": "lead@"}).text)
    assert "Show all" in boss.get(url(Member), {"is_active__exact": "1"}).text


def test_the_heading_shows_a_name_as_it_was_typed(acme, boss):
    with acme.scope():
        team = Team.objects.create(tenant=acme.tenant, name="<i>R&D</i>")
    assert trail(boss.get(url(team)))[-1] == trail(boss.get(url(team, "delete")))[-2] == "<i>R&D</i>"


def test_an_empty_list_offers_only_what_can_be_done(acme, boss):
    links, teams = (boss.get(f"/admin/{path}").text for path in ("alerts/slacklink/", "tenants/team/?q=nothing"))
    assert ("There are none yet" in links, "Add Slack link" in links) == (True, False)
    assert ("Reset filters" in teams, "Add team" in teams) == (True, True)
