import pytest
from allauth.mfa.models import Authenticator
from django.test import Client

from tenants.models import Member, User
from tests.admin.pages import one, operator, save
from tests.support.documents import PASSWORD
from tests.support.passkey import ADD, SIGN_IN, Passkey
from tests.tenants.test_signin import signed_in

NOT_ACCEPTED = "That passkey was not accepted."


@pytest.fixture
def strict(acme):
    acme.reconfigure(tenant={"slug": "acme", "require_totp": True})
    return acme


def added(browser):
    passkey = Passkey()
    assert passkey.add(browser).url.startswith("/accounts/2fa/")
    return passkey


def removal_pages():
    keys = Authenticator.objects.filter(type="webauthn").order_by("pk")
    return [f"/accounts/2fa/webauthn/keys/{key.pk}/remove/" for key in keys]


def test_a_passkey_is_the_required_second_factor_and_signs_in_alone(strict):
    browser, passkey = signed_in(), Passkey()
    assert passkey.add(browser, f"{ADD}?next=/t/acme/").url == "/accounts/2fa/recovery-codes/?next=%2Ft%2Facme%2F"
    with_password, alone = signed_in(), Client()
    assert with_password.get("/t/acme/").status_code == 302
    passkey.use(with_password, with_password.answer.url)
    assert passkey.use(alone, f"{SIGN_IN}?next=/t/acme/history/").url == "/t/acme/history/"
    assert [each.get("/t/acme/").status_code for each in (browser, with_password, alone)] == [200] * 3


@pytest.mark.parametrize("fault", [{"is_unlocked": False}, {"origin": "https://lookalike.example.com"}])
def test_a_locked_device_or_another_site_signs_nobody_in(acme, fault):
    browser = Client()
    answer = added(signed_in()).use(browser, f"{SIGN_IN}?next=/t/acme/", **fault)
    assert answer.url == "/accounts/login/?next=%2Ft%2Facme%2F"
    assert (NOT_ACCEPTED in browser.get(answer.url).text, browser.get("/t/acme/").status_code) == (True, 302)


def test_an_answer_works_once_and_only_for_its_own_account(acme):
    passkey, colleagues, other = added(signed_in()), added(signed_in("colleague")), Client()
    passkey.use(Client())
    other.get(SIGN_IN, headers={"Accept": "application/json"})
    for sent in (passkey.sent, {"credential": "[]"}, {"credential": "{"}, {}):
        assert NOT_ACCEPTED in other.post(SIGN_IN, sent, follow=True).text
    halfway = signed_in()
    assert NOT_ACCEPTED in halfway.get(colleagues.use(halfway, halfway.answer.url).url).text
    assert halfway.get("/t/acme/").status_code == 302


def test_an_older_session_must_use_the_passkey_before_it_changes_any(strict):
    older = signed_in()
    passkey = added(signed_in())
    for page in (ADD, *removal_pages(), "/accounts/2fa/totp/activate/", "/t/acme/"):
        assert (asked := older.get(page).url).startswith("/accounts/2fa/webauthn/reauthenticate/")
    assert "Use your password" not in older.get(asked).text
    assert passkey.use(older, asked).url == "/t/acme/"
    assert older.get("/t/acme/").status_code == 200


def test_removing_a_passkey_signs_its_device_out_and_the_last_required_one_stays(strict):
    laptop, phone = signed_in(), Client()
    lost, _kept = added(laptop), added(laptop)
    lost.use(phone)
    first, last = removal_pages()
    assert [laptop.post(first).url for _ in range(2)] == ["/accounts/2fa/"] * 2
    assert "this is your only one" in laptop.post(last).text
    lost.use(phone)
    assert [each.get("/t/acme/").status_code for each in (laptop, phone)] == [200, 302]
    assert removal_pages() == [last]


def test_nobody_removes_another_persons_passkey(acme):
    added(signed_in())
    [page] = removal_pages()
    signed_in("colleague").post(page)
    assert removal_pages() == [page]


def test_a_passkey_that_a_tenants_admin_could_have_added_ends_when_the_account_is_shared(acme):
    save(acme.browser("admin"), Member, email="new@example.com", name="New", password=PASSWORD, is_supervisor="on")
    passkey = added(signed_in("new"))
    save(operator(), one(acme, User, email="new@example.com"), new_password="only its holder knows this")
    assert passkey.use(Client()).url == "/accounts/login/"
    assert signed_in("new", "only its holder knows this").get("/t/acme/").status_code == 200
