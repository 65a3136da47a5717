import os
import re
from urllib.parse import urlsplit

import pytest
from allauth.socialaccount.providers.openid_connect.views import OpenIDConnectOAuth2Adapter
from django.test import Client

from approvals import attachments
from mehet.environment import identity_providers
from mehet.tenantfile.applying import apply
from mehet.tenantfile.reading import FileError, parse
from tenants.models import AuditEvent, Identity, Mail, Member, User
from tests.admin.pages import errors, one, operator, rows, save, submit
from tests.pages.test_socket import is_accepted
from tests.support import oidc_provider
from tests.support.authenticator import code_of
from tests.support.documents import PASSWORD, member
from tests.support.live import free_port
from tests.support.mailbox import links_in
from tests.support.oidc_provider import LOGIN
from tests.support.passkey import Passkey
from tests.tenants.test_signin import enrol, send_mail, signed_in

LEAD = "lead@example.com"
REQUIRED = {"slug": "acme", "require_sso": True}


@pytest.fixture(scope="module")
def _server():
    if not oidc_provider.LIBRARY.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("`make test` installs the provider, and needs npm.")
    with oidc_provider.serving() as server:
        yield server


@pytest.fixture
def configure(settings, monkeypatch):
    def with_variables(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        configured = settings.SOCIALACCOUNT_PROVIDERS["openid_connect"] | {"APPS": identity_providers()}
        settings.SOCIALACCOUNT_PROVIDERS = {"openid_connect": configured}

    return with_variables


@pytest.fixture
def provider(_server, configure):
    configure(**_server.variables)
    return _server


def account_in(browser):
    return User.objects.filter(pk=browser.session.get("_auth_user_id")).values_list("email", flat=True).first()


def refusal(browser, status=403):
    assert (browser.answer.status_code, account_in(browser)) == (status, None)
    return browser.answer.context["reason"]


def mailed_link(mailbox, who="lead"):
    send_mail()
    [link] = links_in(*mailbox.of(who))
    return urlsplit(link).path


def test_a_verified_address_links_the_account_and_after_that_only_the_subject_counts(acme, provider):
    assert "Sign in with Example ID" in Client().get("/accounts/login/").text
    first = provider.sign_in(email="LEAD@example.com", email_verified=True, start=f"{LOGIN}?next=/t/acme/history/")
    assert (first.answer.url, account_in(first)) == ("/t/acme/history/", LEAD)
    assert account_in(provider.sign_in(email="colleague@example.com", email_verified=True)) == LEAD
    assert "linked to a different user" in refusal(provider.sign_in("successor", email=LEAD, email_verified=True))
    [event] = rows(acme, AuditEvent, action="member.identity_linked")
    assert (event.text.content["issuer"], event.text.content["subject"]) == (provider.url, "one")
    assert account_in(signed_in()) == LEAD


def test_the_same_subject_at_another_issuer_is_another_person(acme, provider):
    Identity.objects.create(user=User.objects.get(email=LEAD), issuer="https://former.example.com", subject="one")
    assert "no account for x@example.com" in refusal(provider.sign_in(email="x@example.com", email_verified=True))


@pytest.mark.parametrize("mark", [True, "1"])
def test_entra_id_vouches_for_an_address_in_the_id_token(acme, provider, mark):
    assert account_in(provider.sign_in(email=LEAD, id_token={"xms_edov": mark})) == LEAD


@pytest.mark.parametrize(
    "claims",
    [
        {"email": LEAD},
        {"email": LEAD, "email_verified": "false", "id_token": {"xms_edov": False}},
        {"email": LEAD, "id_token": {"email": "own@example.com", "xms_edov": True}},
        {"email": "own@example.com", "email_verified": True, "preferred_username": LEAD},
    ],
)
def test_an_unverified_address_opens_nothing(acme, provider, claims):
    assert refusal(provider.sign_in(**claims))
    assert not Identity.objects.exists()


@pytest.mark.parametrize("claim", ["email", "preferred_username"])
def test_an_unverified_address_is_proved_once_by_a_mailed_link(acme, provider, mailbox, claim):
    for address in (LEAD, LEAD, "nobody@example.com"):
        assert f"has not confirmed that {address} is yours" in refusal(provider.sign_in(**{claim: address}))
    link = mailed_link(mailbox)
    assert (len(mailbox.messages), LEAD in Client().get(link).text) == (1, True)
    assert account_in(provider.sign_in(start=link, **{claim: LEAD})) == LEAD
    assert account_in(provider.sign_in(**{claim: LEAD})) == LEAD
    assert "used already" in provider.sign_in("two", start=link, **{claim: LEAD}).answer.text


def test_opening_a_link_that_someone_else_asked_for_gives_them_nothing(acme, provider, mailbox):
    provider.sign_in("impostor", email=LEAD)
    provider.sign_in("holder", start=mailed_link(mailbox), email=LEAD)
    assert "has not confirmed" in refusal(provider.sign_in("impostor", email=LEAD))
    assert Identity.objects.get().subject == "holder"


def test_an_invitee_can_use_the_provider_instead_of_a_password_but_not_as_someone_else(acme, provider, mailbox):
    save(acme.browser("admin"), Member, email="new@example.com", name="New", is_supervisor="on")
    page = Client().get(mailed_link(mailbox, "new"), follow=True)
    [link] = re.findall(r'action="(/accounts/oidc/link/[^"]+)"', page.text)
    provider.sign_in_verified("colleague")
    for sub in ("colleague", "stranger"):
        wrong = provider.sign_in(sub, start=link, email=f"{sub}@example.com")
        assert f"is for new@example.com, but you are signed in to Example ID as {sub}@" in refusal(wrong)
    assert f'action="{link}"' in wrong.answer.text
    assert "prompt=login" in wrong.post(link, {"as_another": ""}).url
    assert provider.sign_in(start=link, email="new@example.com").get("/t/acme/").status_code == 200


def test_an_open_session_links_nobody(acme, provider):
    browser = provider.sign_in(browser=signed_in(), start=f"{LOGIN}?process=connect", email=LEAD)
    assert (browser.answer.status_code, Identity.objects.count()) == (403, 0)


def test_a_password_that_a_tenants_admin_chose_ends_with_the_first_single_sign_on(acme, provider):
    save(acme.browser("admin"), Member, email="new@example.com", name="New", password=PASSWORD, is_supervisor="on")
    assert provider.sign_in_verified("new").get("/t/acme/").status_code == 200
    assert account_in(signed_in("new")) is None


def test_nothing_is_opened_or_linked_without_the_second_factor(acme, provider):
    secret = enrol(signed_in())
    browser = provider.sign_in_verified("lead")
    assert (browser.answer.url, Identity.objects.count()) == ("/accounts/2fa/authenticate/", 0)
    browser.post(browser.answer.url, {"code": code_of(secret, 1)})
    assert (account_in(browser), Identity.objects.count()) == (LEAD, 1)


def test_a_switched_off_account_stays_shut(acme, provider):
    User.objects.filter(email=LEAD).update(is_active=False)
    assert provider.sign_in_verified("lead").answer.url == "/accounts/inactive/"
    provider.sign_in(email=LEAD)
    assert (Identity.objects.count(), Mail.objects.count()) == (0, 0)


def test_an_operator_unlinks_a_user_that_the_provider_has_replaced(acme, provider):
    former = provider.sign_in_verified("lead")
    save(operator(), one(acme, User, email=LEAD), forget_identity="on")
    assert former.get("/t/acme/").url.startswith("/accounts/login/")
    assert account_in(provider.sign_in("recreated", email=LEAD, email_verified=True)) == LEAD


@pytest.mark.parametrize("endpoint", ["/.well-known/", "/token", "/me"])
def test_a_provider_that_is_down_gives_a_plain_page_that_keeps_the_way_on(acme, provider, endpoint):
    browser = provider.sign_in_verified("lead", down=endpoint, start=f"{LOGIN}?next=/t/acme/history/")
    assert refusal(browser, 503) == "Example ID is not answering. Try again in a few minutes."
    assert 'name="next" value="/t/acme/history/"' in browser.answer.text


def test_a_provider_that_goes_away_while_the_person_is_there_gives_the_same_page(acme, provider, configure):
    provider.script(sub="one")
    browser = Client()
    callback = provider.way_back(browser.post(LOGIN))
    configure(MEHET_OIDC_URL=f"http://127.0.0.1:{free_port()}")
    browser.answer = browser.get(callback)
    assert "is not answering" in refusal(browser, 503)


def test_other_refusals_say_why(acme, provider, configure, caplog):
    denial = {"error": "access_denied", "error_description": "Not assigned to <this> app"}
    assert "Not assigned to &lt;this&gt; app" in provider.sign_in(error=denial).answer.text
    assert "did not give Mehet your e-mail address" in refusal(provider.sign_in())
    configure(MEHET_OIDC_CLIENT_SECRET="outdated")
    assert "the cause is in its log" in refusal(provider.sign_in_verified("lead"))
    assert ("invalid_client" in caplog.text, "outdated" in caplog.text) == (True, False)


def test_userinfo_about_someone_else_is_refused(acme, provider, monkeypatch):
    other = {"sub": "two", "email": LEAD, "email_verified": True}
    monkeypatch.setattr(OpenIDConnectOAuth2Adapter, "_fetch_user_info", lambda *arguments: other)
    assert "could not use the answer" in refusal(provider.sign_in())


def test_a_reload_and_a_second_tab_go_on_and_another_browser_does_not(acme, provider):
    browser = Client()
    first_tab = browser.post(LOGIN)
    provider.sign_in_verified("lead", browser=browser)
    assert (browser.get(browser.callback).url, browser.get(provider.way_back(first_tab)).url) == ("/", "/")
    assert account_in(browser) == LEAD
    assert "Start again" in Client().get(browser.callback).text


def test_someone_without_a_password_confirms_who_they_are_at_the_provider(acme, provider, settings):
    browser = provider.sign_in_verified("lead")
    assert browser.get("/accounts/2fa/totp/activate/").status_code == 200
    settings.ACCOUNT_REAUTHENTICATION_TIMEOUT = 0
    page = browser.get("/accounts/2fa/totp/activate/", follow=True)
    [start] = re.findall(r'action="(/accounts/oidc/[^"]+)"', page.text.replace("&amp;", "&"))
    assert "prompt=login" in browser.post(start).url
    assert provider.sign_in_verified("lead", browser=browser, start=start).answer.url == "/accounts/2fa/totp/activate/"


def test_required_single_sign_on_guards_every_door(committing, acme, provider):
    proposal, by_passkey, passkey = acme.submit(), Client(), Passkey()
    with acme.scope():
        file = attachments.store(acme.row(proposal).proposer, "note.txt", b"Cracked.")
    provider.sign_in_verified("admin")
    by_password = signed_in("admin")
    passkey.add(signed_in("admin"))
    passkey.use(by_passkey)
    acme.reconfigure(tenant=REQUIRED)
    assert LEAD in acme.report.effects[0]

    doors = ["/t/acme/", "/t/acme/history.csv", "/admin/", f"/t/acme/attachments/{file.pk}"]
    for browser in (by_password, by_passkey):
        assert {urlsplit(browser.get(door).url).path for door in doors} == {"/accounts/oidc/required/"}
        assert not is_accepted("acme", browser)
    assert acme.decide("approve", proposal).url.startswith("/accounts/oidc/required/")
    assert acme.get(proposal)["state"] == "pending"

    assert f"{LOGIN}?next=%2Fadmin%2F" in by_password.get("/admin/", follow=True).text
    provider.sign_in_verified("admin", browser=by_password)
    passkey.use(by_password, by_password.answer.url)
    assert {by_password.get(door).status_code for door in doors} == {200}
    assert is_accepted("acme", by_password)
    assert by_password.get("/accounts/oidc/required/?next=/admin/").url == "/admin/"


def test_only_an_operator_who_is_no_member_gets_in_without_the_provider(acme, provider):
    provider.sign_in_verified("admin")
    acme.reconfigure(tenant=REQUIRED)
    User.objects.filter(email=LEAD).update(is_superuser=True)
    assert signed_in().get("/admin/").url.startswith("/accounts/oidc/required/")
    save(operator(), acme.tenant, require_sso=False)
    assert signed_in().get("/t/acme/").status_code == 200


def test_single_sign_on_cannot_be_required_without_a_provider(acme):
    with pytest.raises(FileError, match=r"require_sso: .* MEHET_OIDC_URL"):
        acme.reconfigure(tenant=REQUIRED)
    assert "MEHET_OIDC_URL" in errors(submit(operator(), acme.tenant, require_sso="on"))["require_sso"]


def test_an_admin_requires_it_only_from_a_session_that_used_it(acme, provider):
    assert "lock them all out" in errors(submit(operator(), acme.tenant, require_sso="on"))["require_sso"]
    through_provider = provider.sign_in_verified("admin")
    assert "lock yourself out" in errors(submit(signed_in("admin"), acme.tenant, require_sso="on"))["require_sso"]
    assert LEAD in save(through_provider, acme.tenant, require_sso="on").text
    with acme.scope():
        Member.objects.filter(handle=LEAD).update(is_admin=True)
    assert "lock them all out" in save(operator(), one(acme, Member, handle="admin@example.com"), is_active=False).text


def test_the_file_never_takes_away_the_last_admin_who_is_known_to_get_in(acme, provider):
    provider.sign_in_verified("lead")
    with pytest.raises(FileError, match="lock them all out"):
        acme.reconfigure(tenant=REQUIRED)
    acme.reconfigure(members=[member("lead", ["admin"])])
    with pytest.raises(FileError, match="lock them all out"):
        acme.reconfigure(members=[member("lead")])


def test_a_new_tenant_can_require_it_from_the_start_and_its_invitations_lead_there(db, provider, mailbox):
    apply(parse({"tenant": REQUIRED, "members": [member("boss", ["admin"], password="")]}))
    browser = provider.sign_in(start=mailed_link(mailbox, "boss"), email="boss@example.com")
    assert browser.get("/admin/").status_code == 200
