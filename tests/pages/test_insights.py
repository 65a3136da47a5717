"""Each figure counts its own event, on the tenant's day."""

import json
import time
from datetime import timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest
from django.db import connection
from django.http import QueryDict
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from approvals.models import Decision
from tests.approvals.support import answered, decided
from tests.pages.reading import link_in, words_in
from tests.pages.test_history import download, table
from tests.support.documents import contract_change, refund

DOWNLOAD = r"Download these decisions[^<]*"


def today(company, **query):
    return company.page("insights/", data={"days": "1", **query})


def sums(response):
    return {
        (row.kind, row.currency): {name: cell.text for name, cell in row.cells.items() if cell.minor}
        for row in response.context["money"]
    }


def midnight(zone="UTC"):
    return timezone.now().astimezone(ZoneInfo(zone)).replace(hour=0, minute=0, second=0, microsecond=0)


def downloaded(company, response):
    return [json.loads(line) for line in b"".join(company.browser().get(link_in(response, DOWNLOAD))).splitlines()]


@pytest.mark.parametrize("zone", ["UTC", "Pacific/Kiritimati", "America/Los_Angeles"])
def test_what_was_proposed_before_midnight_and_approved_after_it_counts_on_both_days(acme, zone):
    acme.reconfigure(tenant={"slug": "acme", "timezone": zone, "undo_seconds": 0})
    paid, start = acme.carry_out(refund("600")), midnight(zone)
    acme.set(paid, created_at=start - timedelta(minutes=4), approved_at=start, settled_at=start)
    page = today(acme)
    assert [page.context["totals"][name] for name in ("proposed", "decided", "approved")] == [0, 1, 100]
    assert sums(page) == {("Refund", "EUR"): {"approved": "€600.00", "paid": "€600.00"}}
    assert ("€600.00" in page.text, [line["id"] for line in downloaded(acme, page)]) == (True, [paid["id"]])
    week = acme.page("insights/", data={"days": "7"}).context
    assert [column.figures for column in week["volume"].columns[-2:]] == ["Proposed: 1", "Proposed: 0"]
    assert [column.figures[:11] for column in week["outcomes"].columns[-2:]] == ["Approved: 0", "Approved: 1"]

    acme.set(paid, approved_at=start - timedelta(seconds=1))
    with acme.scope():
        Decision.objects.update(at=start - timedelta(seconds=1))
    page = today(acme)
    assert (sums(page), page.context["team"], link_in(page, DOWNLOAD)) == (
        {("Refund", "EUR"): {"paid": "€600.00"}},
        [],
        None,
    )


def test_money_is_split_by_kind_and_currency_and_each_sum_equals_its_export(acme, hook):
    acme.work(decided(acme, "edit", acme.submit(refund("100")), amount="60"))
    acme.carry_out(refund("0.10"))
    acme.carry_out(refund("500", currency="JPY"))
    acme.carry_out(contract_change(amount="180", currency="EUR"))
    acme.carry_out(contract_change())
    answered(acme, hook, 422, refund("7"))
    answered(acme, hook, 500, refund("11"))
    decided(acme, "reject", acme.submit(refund("13")), reason="No")
    acme.submit(refund("1000"))
    page = today(acme)
    euros = {"approved": "€78.10", "paid": "€60.10", "failed": "€7.00", "open": "€11.00", "saved": "€40.00"}
    assert sums(page) == {
        ("Contract change", "EUR"): {"approved": "€180.00", "paid": "€180.00"},
        ("Refund", "EUR"): euros | {"rejected": "€13.00"},
        ("Refund", "JPY"): {"approved": "¥500", "paid": "¥500"},
    }
    columns = {"approved": "approved_amount", "paid": "executed_amount", "failed": "approved_amount"}
    for row in page.context["money"]:
        for name, column in columns.items():
            lines = table(acme, **QueryDict(row.cells[name].history_query).dict())
            scale = 1 if row.currency == "JPY" else 100
            assert sum(Decimal(line[column]) for line in lines) * scale == row.cells[name].minor


def test_a_payment_that_did_not_happen_moves_from_paid_to_failed(acme):
    decided(acme, "resolve", acme.carry_out(refund("50")), outcome="failed", reason="Not at the bank")
    assert sums(today(acme)) == {("Refund", "EUR"): {"approved": "€50.00", "failed": "€50.00"}}


def test_an_undone_approval_is_no_decision(new_company):
    shop = new_company(undo_seconds=60)
    proposal = decided(shop, "undo", shop.approve(shop.submit()))
    page = today(shop)
    assert (page.context["totals"]["decided"], page.context["team"], page.context["waited"]) == (0, [], [None, None])
    assert (sums(page), download(shop, "jsonl"), table(shop, date="decided")) == ({}, b"", [])
    shop.approve(proposal, "colleague")
    assert [(row["name"], row["total"]) for row in today(shop).context["team"]] == [("Colleague", 1)]


def test_agents_and_people_add_up(acme):
    now = time.time_ns() // 1_000_000
    acme.decide("approve", acme.submit(refund("100")), _shown_at=now + 60_000)
    acme.decide("edit", acme.submit(refund("100")), "colleague", amount="60", _shown_at=now - 30_000)
    acme.decide("reject", old := acme.submit(refund("500", currency="JPY")), reason="Too late")
    long_ago = midnight() - timedelta(days=40)
    acme.set(old, created_at=long_ago, due_at=long_ago, is_escalated=True)
    acme.set(acme.submit(agent="other-bot"), due_at=timezone.now(), is_escalated=True)
    shown = acme.page("insights/").context
    assert [shown["totals"][name] for name in ("proposed", "decided", "overdue")] == [3, 3, 1]
    names = ("proposed", "decided", "approved", "edited", "rejected", "reasons", "fields")
    assert [[row[name] for name in names] for row in shown["agents"]] == [
        [2, 3, 33, 33, 33, [("Too late", 1)], [("Amount", 1)]],
        [1, 0, 0, 0, 0, [], []],
    ]
    team = [(row["name"], row["total"], row["glanced"]) for row in shown["team"]]
    assert team == [("Lead", 2, 1), ("Colleague", 1, 0)]
    others = today(acme, agent="other-bot")
    assert (others.context["totals"]["proposed"], others.context["team"], sums(others)) == (1, [], {})


def test_a_period_without_events_says_so(acme):
    acme.set(acme.submit(), created_at=midnight() - timedelta(minutes=4))
    assert "Nothing happened in this period" in words_in(today(acme))


def test_the_page_makes_no_query_for_each_row(acme):
    def queries():
        with CaptureQueriesContext(connection) as captured:
            assert today(acme).status_code == 200
        return len(captured)

    acme.carry_out()
    queries()
    few = queries()
    for currency in ("USD", "GBP", "CHF"):
        acme.work(decided(acme, "edit", acme.submit(refund(currency=currency), agent="bot"), amount="5"))
        acme.decide("reject", acme.submit(contract_change(), agent="other-bot"), "colleague", reason=currency)
    assert queries() == few
