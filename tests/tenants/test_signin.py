import json
import re
from urllib.parse import urlsplit

from allauth.mfa.models import Authenticator
from django.test import Client
from django.utils import timezone

from tenants import mail
from tenants.models import Mail, Member, User
from tests.admin.pages import one, operator, save
from tests.support.authenticator import code_of
from tests.support.documents import PASSWORD, member
from tests.support.mailbox import links_in


def send_mail():
    Mail.objects.exclude(due_at=None).update(due_at=timezone.now())
    for stored in Mail.objects.all():
        mail.deliver(stored.pk)


def signed_in(who="lead", password=PASSWORD):
    browser = Client()
    browser.answer = browser.post("/accounts/login/", {"login": f"{who}@example.com", "password": password})
    return browser


def choose_password(link, password):
    browser = Client()
    page = browser.get(link, follow=True)
    browser.post(page.request["PATH_INFO"], {"password1": password, "password2": password})
    return browser


def test_an_invitation_outlasts_a_dead_server_and_works_once(acme, mailbox):
    mailbox.is_down = True
    save(acme.browser("admin"), Member, email="New@example.com", name="New", is_supervisor="on")
    send_mail()
    mailbox.is_down = False
    send_mail()
    [message] = mailbox.of("new")
    assert (message["Subject"], Mail.objects.count()) == ("You are invited to Acme on Mehet", 0)
    assert [choose_password(*links_in(message), PASSWORD).get("/t/acme/").status_code for _ in range(2)] == [200, 302]


def test_someone_with_an_account_gets_no_link_that_opens_it_and_can_switch(acme, new_company, mailbox):
    new_company("other", members=[member("lead", password="")])
    send_mail()
    assert links_in(*mailbox.of("lead")) == ["http://127.0.0.1:8000/t/other/"]
    assert re.findall(r'href="/t/(\w+)/"', signed_in().get("/").text) == ["acme", "other"]


def test_a_reset_mails_only_known_addresses_and_stores_no_readable_link(acme, mailbox):
    answers = [
        Client().post("/accounts/password/reset/", {"email": f"{who}@example.com"}) for who in ("lead", "nobody")
    ]
    assert (answers[0].url, "reset" in Mail.objects.get().encrypted_message) == (answers[1].url, False)
    send_mail()
    choose_password(*links_in(*mailbox.of("lead")), "another long password")
    assert [signed_in(password=each).answer.status_code for each in (PASSWORD, "another long password")] == [200, 302]


def test_guessing_is_throttled_and_there_is_no_sign_up(acme):
    for _ in range(5):
        signed_in(password="a guess")
    assert "Too many failed" in signed_in().answer.text
    Client().post("/accounts/signup/", {"email": "new@example.com", "password1": PASSWORD})
    assert not User.objects.filter(email="new@example.com").exists()


def secret_on(page):
    return re.search(r'id="secret">(\w+)', page.text)[1]


def enrol(browser):
    secret = secret_on(browser.get("/accounts/2fa/totp/activate/"))
    assert browser.post("/accounts/2fa/totp/activate/", {"code": code_of(secret)}).status_code == 302
    return secret


def test_a_required_second_factor_guards_every_door(committing, acme):
    acme.reconfigure(tenant={"slug": "acme", "require_totp": True}, members=[member("lead", ["supervisor", "admin"])])
    proposal, browser, older = acme.submit(), signed_in(), signed_in()
    doors = ["/t/acme/", "/t/acme/history.csv", "/admin/", "/admin/tenants/member/"]
    assert {urlsplit(browser.get(door).url).path for door in doors} == {"/accounts/2fa/totp/activate/"}
    assert operator().get("/admin/").url.startswith("/accounts/2fa/")
    secret = enrol(browser)
    assert {browser.get(door).status_code for door in doors} == {200}
    assert secret not in json.dumps(Authenticator.objects.get(type="totp").data)
    assert older.post(f"/t/acme/proposals/{proposal['id']}/approve", {"version": 1}).url.startswith(
        "/accounts/2fa/reauthenticate/"
    )
    older.post("/accounts/reauthenticate/", {"password": PASSWORD})
    assert older.get("/accounts/2fa/recovery-codes/").url.startswith("/accounts/2fa/reauthenticate/")
    browser.post("/accounts/2fa/totp/deactivate/")

    again = signed_in()
    assert (again.answer.url, again.get("/t/acme/").status_code) == ("/accounts/2fa/authenticate/", 302)
    again.post(again.answer.url, {"code": code_of(secret, 1)})
    assert (again.get("/t/acme/").status_code, acme.get(proposal)["state"]) == (200, "pending")


def test_an_invitee_sets_up_the_app_at_once_through_a_reload_and_a_double_click(committing, acme, mailbox):
    acme.reconfigure(tenant={"slug": "acme", "require_totp": True}, members=[member("new", password="")])
    send_mail()
    browser = choose_password(*links_in(*mailbox.of("new")), PASSWORD)
    address = browser.get("/t/acme/history/").url
    page = browser.get(address)
    assert 'action="/accounts/logout/"' in page.text
    assert secret_on(browser.post(address, {"code": "x"})) == secret_on(browser.get(address)) == secret_on(page)
    for _ in range(2):
        codes = browser.post(address, {"code": code_of(secret_on(page))}, follow=True)
        assert 'href="/t/acme/history/">Go on' in codes.text
    assert browser.get(address, follow=True).redirect_chain == [("/t/acme/history/", 302)]


def test_a_session_that_is_no_longer_fresh_gives_its_password_before_adding_a_factor(acme, settings):
    browser = signed_in()
    settings.ACCOUNT_REAUTHENTICATION_TIMEOUT = 0
    for page in ("totp/activate", "webauthn/add"):
        assert browser.get(f"/accounts/2fa/{page}/").url.startswith("/accounts/reauthenticate/")


def test_an_operator_can_remove_a_lost_authenticator(acme):
    enrol(lost_phone := signed_in())
    save(operator(), one(acme, User, email="lead@example.com"), forget_totp="on")
    assert [browser.get("/t/acme/").status_code for browser in (lost_phone, signed_in())] == [302, 200]


def test_pages_allow_no_inline_or_foreign_script(acme):
    for page in (acme.page(), Client().get("/accounts/login/")):
        policy = page.headers["Content-Security-Policy"]
        assert ("default-src 'none'; script-src 'self';" in policy, "unsafe" in policy) == (True, False)
