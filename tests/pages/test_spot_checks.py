from datetime import timedelta

import pytest
from django.utils import timezone

from approvals.models import Decision, SpotCheck
from mehet.privacy import erasure
from mehet.privacy.retention import apply_retention
from mehet.tenantfile.reading import FileError
from tenants.models import AuditEvent, AuditText
from tests.admin.pages import rows, save
from tests.approvals.support import answered, decided
from tests.pages.reading import words_in
from tests.support.documents import refund

ALL = {"slug": "shop", "undo_seconds": 0, "spot_checks": {"share": 1}}


@pytest.fixture
def shop(new_company):
    return new_company("shop", tenant=ALL)


def answer(company, check, who, **fields):
    return company.browser(who).post(f"/t/{company.slug}/spot-checks/{check.pk}", fields)


def offered(company, who):
    return [check.pk for check, _card in company.page("spot-checks/", who).context["waiting"]]


def test_a_tenant_that_has_not_asked_gets_none_and_sees_nothing_of_them(acme):
    acme.carry_out()
    assert rows(acme, SpotCheck) == []
    pages = words_in(acme.page()) + words_in(acme.page("insights/"))
    assert ("Spot checks" in pages, "rill" in pages) == (False, False)


def test_it_is_drawn_after_the_action_and_a_wrong_answer_changes_nothing(shop, hook):
    proposal = shop.approve(shop.submit())
    assert rows(shop, SpotCheck) == []
    paid = shop.work(proposal)
    [check] = rows(shop, SpotCheck)
    assert (paid["state"], check.probability, len(hook.deliveries(paid))) == ("executed", 1, 1)
    assert "Spot checks 1" in words_in(shop.page(who="auditor"))
    assert answer(shop, check, "auditor", answer="wrong", reason="It was delivered").status_code == 302
    assert shop.get(paid) == paid
    assert "It was delivered" in words_in(shop.page("spot-checks/"))
    events = [event for event in rows(shop, AuditEvent) if event.object_type == "spotcheck"]
    assert [(event.action, event.data.get("answer")) for event in events] == [
        ("spotcheck.drawn", None),
        ("spotcheck.answered", "wrong"),
    ]


def test_the_lot_decides_and_the_probability_is_stored(shop, monkeypatch):
    save(shop.browser("admin"), shop.tenant, spot_check_share="0.2")
    monkeypatch.setattr("approvals.oversight.sampling.lot_of", lambda pk: 0.21)
    shop.carry_out(refund("10"))
    large = shop.carry_out(refund("30"))
    assert [(str(each.proposal_id), each.probability) for each in rows(shop, SpotCheck)] == [
        (large["id"], pytest.approx(0.25))
    ]


def test_an_unknown_that_did_happen_is_drawn_too(shop, hook):
    decided(shop, "resolve", answered(shop, hook, 500), outcome="executed", reason="Seen in the books")
    assert len(rows(shop, SpotCheck)) == 1


def test_it_goes_to_no_approver_and_to_nobody_whom_they_stood_in_for(shop):
    shop.carry_out()
    [check] = rows(shop, SpotCheck)
    assert [offered(shop, who) for who in ("lead", "admin", "colleague")] == [[], [], [check.pk]]
    with shop.scope():
        Decision.objects.update(on_behalf_of=shop.page(who="colleague").context["member"].pk)
    assert offered(shop, "colleague") == []
    assert {answer(shop, check, who, answer="right").status_code for who in ("lead", "colleague", "admin")} == {403}
    assert rows(shop, SpotCheck)[0].is_wrong is None


def test_wrong_needs_a_reason_and_the_first_answer_stands(shop):
    shop.carry_out()
    [check] = rows(shop, SpotCheck)
    assert "Say what was wrong" in answer(shop, check, "colleague", answer="wrong", reason=" ").text
    assert answer(shop, check, "colleague", answer="maybe").status_code == 422
    assert answer(shop, check, "colleague", answer="right").status_code == 302
    assert "Colleague has already answered" in answer(shop, check, "auditor", answer="wrong", reason="No").text
    assert rows(shop, SpotCheck)[0].is_wrong is False


def test_insights_weighs_each_answer_by_its_probability(shop):
    for _ in range(3):
        shop.carry_out()
    wrong, right, _open = rows(shop, SpotCheck)
    answer(shop, wrong, "auditor", answer="wrong", reason="Too much")
    answer(shop, right, "auditor", answer="right")
    with shop.scope():
        SpotCheck.objects.filter(pk=right.pk).update(probability=0.25)
    page = shop.page("insights/")
    rates = [(row.name, row.percent, row.size, row.hits, row.unanswered) for row in page.context["error_rates"]]
    assert rates == [("The team", 20, 2, 1, 1), ("bot", 20, 2, 1, 1)]
    assert "95% interval" in page.text
    assert shop.page("insights/?agent=other-bot").context["error_rates"] == []


def test_erasure_and_retention_take_the_reasons_and_keep_the_answers(shop):
    shop.reconfigure(tenant=ALL | {"retention_days": 31})
    *_recent, old = [shop.carry_out(refund(customer_id=customer)) for customer in ("C-77", "C-77", "C-8", "C-9")]
    _open, *checks = sorted(rows(shop, SpotCheck), key=lambda check: check.pk)
    for check, reason in zip(checks, ["Zsófia lied", "It was meant for C-77", "Zsófia again"], strict=True):
        answer(shop, check, "auditor", answer="wrong", reason=reason)
    long_ago = timezone.now() - timedelta(days=32)
    shop.set(old, created_at=long_ago, settled_at=long_ago)
    with shop.scope():
        erasure.erase(shop.tenant, erasure.find("C-77", []), by="A test")
        apply_retention(shop.tenant.pk)
        assert not AuditText.objects.filter(event__object_type="spotcheck").exists()
        left = list(SpotCheck.objects.order_by("pk").values_list("is_wrong", "reason"))
    assert left == [(True, ""), (True, "It was meant for [erased]"), (True, "")]


@pytest.mark.parametrize(
    ("setting", "key"),
    [
        ({"spot_checks": {"share": 5}}, "share"),
        ({"spot_checks": {"share": "nan"}}, "share"),
        ({"spot_checks": None}, "spot_checks"),
        ({"drills": {"one_in": 1}}, "one_in"),
    ],
)
def test_the_file_refuses_a_setting_that_makes_no_sense(shop, setting, key):
    with pytest.raises(FileError, match=key):
        shop.reconfigure(tenant=ALL | setting)
