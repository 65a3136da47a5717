"""A restored backup pays nothing again."""

import pytest

from approvals.models import Proposal
from approvals.workers import sweep
from mehet.restore.hold import hold_if_restored
from tenants import restore_detection
from tenants.models import Origin
from tests.admin.pages import Inputs, rows
from tests.approvals.support import ago, answered, claim, codes, decided, followed, standing, withdraw
from tests.support.commands import command
from tests.support.documents import refund, webhook


def release(company, *carried_out, page=None):
    boss = company.browser("admin")
    page = page or boss.get("/admin/restored/")
    fields = {"restore": Inputs(page).values["restore"], "is_compared": "on"}
    fields |= {
        "proposals": [row.pk for row, _line in page.context["rows"]],
        "runs": [run.pk for run in page.context["runs"]],
    }
    return boss.post("/admin/restored/", fields | {"carried_out": [each["id"] for each in carried_out]}, follow=True)


@pytest.fixture
def open_work(acme, hook):
    work = {
        "pending": acme.submit(),
        "approved": acme.approve(acme.submit()),
        "executing": acme.approve(acme.submit()),
        "failed": answered(acme, hook, 422),
        "executed": acme.carry_out(),
    }
    claim(acme, work["executing"])
    hook.requests.clear()
    return work


def test_nothing_is_sent_from_a_copy_even_before_it_is_noticed(acme, open_work, hook):
    Origin(1, restore_detection.BACKUP).save()
    assert (acme.work(open_work["approved"])["state"], hook.requests) == ("approved", [])


def test_all_that_was_open_is_held_and_new_work_goes_on(acme, open_work, hook):
    Origin(1, restore_detection.BACKUP).save()
    hold_if_restored()
    now = {name: acme.work(proposal, skip_wait=name == "executing") for name, proposal in open_work.items()}
    assert {name: (each["state"], codes(each)) for name, each in now.items()} == {
        "pending": ("pending", ["restored"]),
        "approved": ("pending", ["restored"]),
        "executing": ("unknown", ["restored"]),
        "failed": ("failed", ["restored"]),
        "executed": ("executed", []),
    }
    held = [now["pending"], now["approved"], decided(acme, "retry", now["failed"])]
    assert [acme.decide("approve", each).status_code for each in held] == [422] * 3
    acme.set(now["pending"], expires_at=ago())
    sweep.expire_undecided()
    assert (withdraw(acme, now["pending"]).status_code, acme.get(now["pending"])["state"]) == (409, "pending")
    assert ("restored from a backup" in acme.page().text, hook.requests) == (True, [])
    assert (acme.carry_out()["state"], restore_detection.is_restored()) == ("executed", False)


def test_an_admin_records_what_was_paid_and_the_rest_needs_approval_afresh(acme, open_work, hook):
    assert command("hold").startswith("Proposals on hold: 4.")
    acme.set(open_work["approved"], expires_at=ago())
    assert "Nothing is on hold" in release(acme, open_work["pending"]).text
    assert ("restored from a backup" in acme.page().text, rows(acme, Proposal, is_on_hold=True)) == (False, [])
    paid, waiting = acme.get(open_work["pending"]), followed(acme, open_work["approved"])
    assert (paid["state"], waiting["state"], codes(waiting), standing(waiting)) == (
        "executed",
        "pending",
        ["restored"],
        [],
    )
    assert codes(acme.submit(refund(order_id=paid["payload"]["order_id"]))) == ["duplicate"]
    assert hook.requests == []
    assert acme.work(acme.approve(waiting))["state"] == "executed"


def test_every_admin_page_leads_to_the_release_where_the_approved_come_first(acme, open_work):
    command("hold")
    boss = acme.browser("admin")
    assert 'href="/admin/restored/"' in boss.get("/admin/tenants/tenant/").text
    page = boss.get("/admin/restored/")
    shown = [(str(row.pk), row.was_approved) for row, _line in page.context["rows"]]
    assert shown == [
        (open_work[name]["id"], name != "pending") for name in ("failed", "executing", "approved", "pending")
    ]
    assert (
        acme.row(open_work["executed"]).created_at
        < page.context["last_known"]
        < acme.row(open_work["pending"]).restored_at
    )


def test_a_page_from_before_another_restore_or_of_another_tenant_releases_nothing(acme, new_company):
    other = new_company("other")
    acme.submit(), other.submit()
    command("hold")
    page = acme.browser("admin").get("/admin/restored/")
    command("hold")
    assert "out of date" in release(acme, page=page).text
    page = acme.browser("admin").get("/admin/restored/")
    acme.browser("admin").get("/admin/?tenant=other")
    assert "out of date" in release(acme, page=page).text
    assert [len(rows(company, Proposal, is_on_hold=True)) for company in (acme, other)] == [1, 1]


def test_the_original_is_not_held(acme):
    proposal = acme.submit()
    hold_if_restored()
    assert acme.get(proposal) == proposal


def test_nobody_and_nothing_rejects_what_may_have_been_paid(new_company, hook):
    shop = {"name": "shop", "type": "http", "url": hook.url, "operations": {"get": "GET /"}, "read_tools": ["get"]}
    check = {"connection": "shop", "tool": "get", "holds": "false", "on_fail": "reject"}
    company = new_company(
        connections=[webhook("payouts", hook.url), shop],
        kinds=[{"name": "refund", "connection": "payouts", "checks": [check]}],
    )
    proposal = company.submit()
    command("hold")
    held = company.check(proposal)
    assert (held["state"], company.decide("reject", held, reason="No").status_code) == ("pending", 409)


def test_the_twin_of_a_held_failure_has_a_warning_and_an_old_failure_is_not_held(acme, hook):
    _recent, old = answered(acme, hook, 422, body := refund()), decided(acme, "dismiss", answered(acme, hook, 422))
    acme.set(old, settled_at=ago(days=31))
    assert command("hold").startswith("Proposals on hold: 1.")
    assert (codes(acme.submit(body)), codes(decided(acme, "retry", old))) == (["duplicate"], ["restored"])
