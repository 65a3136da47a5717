import pytest

from mehet.tenantfile.reading import FileError
from tenants.models import AuditEvent, Member, User
from tests.admin.pages import errors, last_event, one, operator, rows, save, submit, url
from tests.support.documents import PASSWORD, member

CHOSEN = "chosen by a tenant admin"


def newcomer(email="new@example.com", **more):
    return {"email": email, "name": "New", "password": CHOSEN, "is_supervisor": "on"} | more


def account(name):
    return User.objects.get(email=f"{name}@example.com")


def test_a_new_member_signs_in_with_the_password_that_the_admin_chose(boss, client):
    save(boss, Member, **newcomer("New@Example.com"))
    response = client.post("/accounts/login/", {"login": "new@example.com", "password": CHOSEN}, follow=True)
    assert response.wsgi_request.path == "/t/acme/"


@pytest.mark.parametrize(
    ("typed", "field", "cause"),
    [
        ({"password": "short"}, "password", "too short"),
        ({"email": "LEAD@example.com"}, "email", "a member already"),
        ({"email": "nobody"}, "email", "valid email"),
        ({"is_supervisor": False}, "__all__", "at least one role"),
    ],
)
def test_a_refused_member_leaves_no_account_behind(boss, typed, field, cause):
    before = User.objects.count()
    assert cause in errors(submit(boss, Member, **newcomer(**typed)))[field]
    assert User.objects.count() == before


@pytest.mark.parametrize("name", ["rival-lead", "operator"])
def test_an_admin_cannot_take_over_an_account_by_making_it_a_member(acme, rival, boss, name):
    operator()
    save(boss, Member, **newcomer(f"{name}@example.com"))
    added = one(acme, Member, name="New")
    save(boss, added, password=CHOSEN)
    acme.browser(name).post(f"/invitations/{added.pk}", {"accept": ""})
    assert "did not make the account" in errors(submit(boss, added, password=CHOSEN))["password"]
    save(boss, added, email="mine@example.com")
    assert account(name).check_password(PASSWORD)


def test_an_account_whose_password_an_admin_chose_opens_no_other_tenant(rival, boss):
    save(boss, Member, **newcomer())
    save(rival.browser("rival-admin"), Member, **newcomer())
    theirs = rival.browser("new")
    theirs.post(f"/invitations/{one(rival, Member, name='New').pk}", {"accept": ""})
    assert (theirs.get("/t/rival/").status_code, "Rival" in theirs.get("/?choose").text) == (404, False)
    with pytest.raises(FileError, match=r"members: new@example\.com: email: Another tenant"):
        rival.reconfigure(members=[member("new")])
    assert "Set another" in errors(submit(operator(), account("new"), is_superuser="on"))["new_password"]


def test_an_operator_shares_an_account_by_giving_it_a_new_password(acme, rival, boss):
    save(boss, Member, **newcomer())
    acme.browser("new")
    save(operator(), account("new"), new_password=PASSWORD)
    history = operator().get(url(account("new"), "history"), follow=True).context["cl"].result_list
    assert history[0].action == "member.account_changed"
    rival.reconfigure(members=[member("new")])
    assert "password" in errors(submit(boss, one(acme, Member, name="New"), password=CHOSEN))
    assert account("new").check_password(PASSWORD)


def test_an_admin_resets_a_password_that_their_tenant_chose_and_it_is_audited(acme, boss):
    save(boss, Member, **newcomer())
    acme.browser("new")
    save(boss, one(acme, Member, name="New"), password="another long password")
    assert account("new").check_password("another long password")
    action, text = last_event(acme)
    assert (action, text.keys()) == ("member.password_set", {"by", "salt"})


@pytest.mark.parametrize("field", ["is_admin", "is_active"])
def test_admins_cannot_lock_themselves_out(acme, boss, field):
    response = submit(boss, one(acme, Member, name="Admin"), is_auditor="on", **{field: False})
    assert "lock yourself out" in errors(response)[field]
    assert rows(acme, Member, is_admin=True, is_active=True)


def test_operators_cannot_lock_themselves_out(db):
    browser = operator()
    save(browser, account("operator"), is_superuser=False, is_active=False, new_password=CHOSEN)
    assert account("operator").check_password(CHOSEN)
    assert browser.get(url(User)).status_code == 200


def test_every_tenant_hears_of_a_new_operator(acme, rival):
    outsider = User.objects.create(email="outsider@example.com")
    save(operator(), outsider, is_superuser="on")
    for company in (acme, rival):
        action, text = last_event(company)
        assert (action, text["name"]) == ("user.account_changed", "outsider@example.com")
    assert company.browser("rival-admin").get(url(AuditEvent)).status_code == 200


@pytest.mark.parametrize(("answer", "status"), [("accept", 200), ("decline", 404)])
def test_nobody_joins_another_tenant_without_saying_yes(acme, rival, boss, answer, status):
    save(boss, Member, **newcomer("rival-admin@example.com", password="", is_admin="on"))
    theirs, invited = rival.browser("rival-admin"), one(acme, Member, name="New")
    assert (theirs.get("/t/acme/").status_code, theirs.get("/admin/").wsgi_request.tenant) == (404, rival.tenant)
    assert "<b>Acme</b> (acme) invites you" in theirs.get("/").text
    boss.post(f"/invitations/{invited.pk}", {"accept": ""})
    assert one(acme, Member, name="New").is_invited
    theirs.post(f"/invitations/{invited.pk}", {answer: ""})
    assert (theirs.get("/t/acme/").status_code, "invites you" in theirs.get("/?choose").text) == (status, False)


def test_the_file_admits_an_invited_member_at_once(acme, rival, boss):
    save(boss, Member, **newcomer("rival-lead@example.com", name="Rival-Lead"))
    assert acme.reconfigure(members=[member("rival-lead")]) == ["admitted member Rival-Lead"]
    assert acme.page(who="rival-lead").status_code == 200


@pytest.mark.parametrize("password", ["", CHOSEN, "short"])
def test_the_form_does_not_say_whether_an_address_has_an_account(acme, rival, boss, password):
    save(rival.browser("rival-admin"), Member, **newcomer("confined@example.com"))

    def told(name):
        response = submit(boss, Member, **newcomer(f"{name}@example.com", password=password))
        said = [str(each).replace(name, "") for each in response.context["messages"] if "successfully" not in str(each)]
        return said, errors(response), set(last_event(acme)[1].get("changes", ()))

    assert told("stranger") == told("rival-lead") == told("confined")
