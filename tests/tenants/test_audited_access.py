"""Sign-ins and exports leave a trace."""

from datetime import timedelta

from allauth.mfa.models import Authenticator
from django.utils import timezone

from mehet.privacy.retention import apply_retention
from tenants.audit.sealing import seal_all
from tenants.models import AuditEvent, AuditText, User
from tests.admin.pages import rows
from tests.support.authenticator import code_of
from tests.support.commands import command
from tests.support.documents import PASSWORD, member
from tests.tenants.test_signin import signed_in


def test_a_sign_in_is_recorded_in_the_tenants_that_it_opens(acme, new_company):
    also, other = new_company(members=[member("lead")]), new_company(members=[member("outsider")])
    User.objects.create_superuser("operator@example.com", PASSWORD)
    for who, password in (("lead", "wrong"), ("lead", PASSWORD), ("operator", PASSWORD)):
        signed_in(who, password)
    seen = [
        [(event.action, event.text.content["by"]) for event in rows(company, AuditEvent, action__endswith="signed_in")]
        for company in (acme, also, other)
    ]
    lead, operator = ("member.signed_in", "lead@example.com"), ("user.signed_in", "operator@example.com")
    assert seen == [[lead, operator], [lead, operator], [operator]]


def test_a_sign_in_counts_once_its_second_factor_is_given(acme):
    browser = signed_in()
    secret = browser.get("/accounts/2fa/totp/activate/").context["form"].secret
    browser.post("/accounts/2fa/totp/activate/", {"code": code_of(secret)})
    code = Authenticator.objects.get(type="recovery_codes").wrap().get_unused_codes()[0]
    browser = signed_in()
    assert len(rows(acme, AuditEvent, action="member.signed_in")) == 1
    browser.post("/accounts/2fa/authenticate/", {"code": code})
    events = rows(acme, AuditEvent, action="member.signed_in")
    assert [event.data["methods"] for event in events] == [["password"], ["password", "recovery_codes"]]


def test_each_export_is_recorded_before_it_is_read_and_a_refused_one_is_not(acme):
    acme.page("history.csv", data={"q": "Zsófia"})
    acme.page("audit.jsonl", "auditor")
    assert '"tenant.exported"' in command("export_audit", "acme").splitlines()[-1]
    assert [acme.page("audit.jsonl").status_code, acme.page("history.csv?since=never").status_code] == [403, 400]
    assert b"".join(acme.browser().head("/t/acme/history.csv")) == b""
    events = rows(acme, AuditEvent, action="tenant.exported")
    assert [(each.data["what"], each.text.content["by"], each.text.content.get("filters")) for each in events] == [
        ("history", "lead@example.com", {"q": "Zsófia"}),
        ("audit", "auditor@example.com", None),
        ("audit", "mehet export-audit", None),
    ]


def test_a_search_for_a_customer_is_erased_with_them_and_an_address_goes_with_retention(acme, monkeypatch):
    signed_in()
    acme.page("history.csv", data={"q": "C-77"})
    command("erase", "acme", "C-77", "--yes")
    assert rows(acme, AuditText, event__action="tenant.exported") == []
    assert rows(acme, AuditText, event__action="member.signed_in")[0].content["address"] == "127.0.0.1"
    seal_all()
    acme.reconfigure(tenant=acme.document["tenant"] | {"retention_days": 31})
    later = timezone.now() + timedelta(days=32)
    monkeypatch.setattr(timezone, "now", lambda: later)
    with acme.scope():
        apply_retention(acme.tenant.pk)
    assert rows(acme, AuditText, event__action="member.signed_in") == []
