import re
import time
from datetime import timedelta

import pytest
from django.db.models import F

from approvals.models import Decision
from approvals.oversight.haste import MEMORY, RUN
from tests.admin.pages import rows
from tests.pages.reading import HTMX
from tests.support.documents import refund


def approve(company, proposal, seen_for):
    return company.decide("approve", proposal, headers=HTMX | {"Mehet-Seen-For": str(seen_for)})


def age_decisions(company, interval):
    with company.scope():
        Decision.objects.update(at=F("at") - interval)


def button(company, proposal, who="lead"):
    row = company.page(who=who).text.partition(f'data-proposal="{proposal["id"]}"')[2]
    return re.search(r'data-key="a">(\w+)', row)[1]


@pytest.fixture
def hurried(acme):
    """The lead is one quick approval short of a run."""
    for _ in range(RUN - 1):
        approve(acme, acme.submit(refund("20")), 0)
    return acme


def test_a_look_starts_when_the_row_is_seen_or_at_the_last_decision(acme):
    an_hour_ago = time.time_ns() // 1_000_000 - 3_600_000
    acme.decide("approve", acme.submit(), headers={"Mehet-Seen-For": "300000"}, _shown_at=an_hour_ago)
    age_decisions(acme, timedelta(minutes=2))
    acme.decide("approve", acme.submit(), headers={"Mehet-Seen-For": "soon"}, _shown_at=an_hour_ago)
    acme.decide("approve", acme.submit(), "colleague", _shown_at=an_hour_ago)
    assert [round(each.looked / timedelta(minutes=1)) for each in rows(acme, Decision)] == [5, 2, 60]


def test_a_run_changes_only_that_persons_button_on_much_money(hurried):
    small, large = hurried.submit(refund("20")), hurried.submit(refund("400"))
    assert button(hurried, large) == "Approve"
    assert 'id="pace" data-pace="hasty"' in approve(hurried, hurried.submit(refund("20")), 0).text
    buttons = [button(hurried, large), button(hurried, small), button(hurried, large, "colleague")]
    assert buttons == ["Review", "Approve", "Approve"]
    assert "Your last approvals were very quick" in hurried.page(f"proposals/{large['id']}/").text
    assert hurried.get(large) == large
    assert hurried.approve(large)["state"] == "approved"


@pytest.mark.parametrize("ending", ["a long look", "a rejection", "a break"])
def test_haste_ends(hurried, ending):
    large = hurried.submit(refund("400"))
    approve(hurried, hurried.submit(refund("20")), 0)
    age_decisions(hurried, MEMORY if ending == "a break" else timedelta(minutes=1))
    if ending == "a long look":
        approve(hurried, hurried.submit(refund("20")), 9000)
    elif ending == "a rejection":
        hurried.decide("reject", hurried.submit(), reason="No")
    assert button(hurried, large) == "Approve"


def test_a_batch_neither_counts_nor_ends_a_run(hurried):
    hurried.reconfigure(rules=[{"name": "All", "batch": True}])
    large, batch = hurried.submit(refund("400")), [hurried.submit(refund("20")) for _ in range(2)]
    fields = {"proposal": [f"{each['id']}:1" for each in batch], "_shown_at": time.time_ns() // 1_000_000 + 60_000}
    assert hurried.browser().post("/t/acme/approve-many", fields).status_code == 302
    assert button(hurried, large) == "Approve"
    approve(hurried, hurried.submit(refund("20")), 0)
    assert button(hurried, large) == "Review"
