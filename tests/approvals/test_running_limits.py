from datetime import timedelta
from functools import partial

import pytest
from django.utils import timezone

from approvals.models import Decision
from approvals.workers import daily_limits, sweep
from tenants.models import Member, StandIn
from tests.admin.pages import one
from tests.approvals.support import answered, bounce, decided
from tests.support.documents import member, refund
from tests.support.races import at_once

BATCH = {"name": "Small", "kind": "refund", "when": "amount < 500", "batch": True}


@pytest.fixture
def shop(new_company):
    members = [
        member("lead", limits={"EUR": "100", "GBP": "100"}, daily_limits={"EUR": "250"}),
        member("colleague"),
        member("deputy", limits={"EUR": "1"}),
    ]
    return new_company("shop", members=members, rules=[BATCH])


def tries(shop, amount, who="lead", **fields):
    proposal = shop.submit(refund(amount, **fields))
    return shop.decide("approve", proposal, who).status_code


def age_decisions(**span):
    Decision.of_all_tenants().update(at=timezone.now() - timedelta(**span))


def follow():
    daily_limits.follow()
    sweep.refresh_outdated()


def test_a_daily_limit_is_exact_and_ends_at_midnight(shop):
    assert [tries(shop, amount) for amount in ("100", "100", "50.01", "50", "0.01")] == [302, 302, 403, 302, 403]
    assert tries(shop, "100", currency="GBP") == 302
    age_decisions(hours=26)
    assert tries(shop, "100") == 302


def test_what_was_undone_or_failed_is_given_back(shop, hook):
    decided(shop, "undo", shop.approve(shop.submit(refund("100", order_id="A-1"))))
    assert answered(shop, hook, 422, refund("99", order_id="A-1"))["state"] == "failed"
    assert [tries(shop, "98", order_id="A-1"), tries(shop, "100"), tries(shop, "53")] == [302, 302, 403]


def test_a_limit_covers_thirty_days_on_one_subject_in_any_spelling(shop):
    assert tries(shop, "60", order_id="A-1") == 302
    refused = shop.decide("approve", second := shop.submit(refund("41", order_id="#a-1")))
    assert (refused.status_code, "With the €60.00 approved before" in refused.text) == (403, True)
    assert [second["id"] in shop.page(who=who).text for who in ("lead", "colleague")] == [False, True]
    age_decisions(days=31)
    assert shop.approve(shop.get(second))["state"] == "approved"


def test_a_stand_in_uses_up_the_limits_of_the_one_who_is_away(shop):
    people = {role: one(shop, Member, name=name) for role, name in (("absent", "Lead"), ("deputy", "Deputy"))}
    with shop.scope():
        StandIn.objects.create(
            tenant=shop.tenant, **people, starts_at=timezone.now(), ends_at=timezone.now() + timedelta(1)
        )
    assert [tries(shop, "60", who, order_id="A-1", reason=who) for who in ("deputy", "lead")] == [302, 403]
    assert [tries(shop, "100", who) for who in ("lead", "deputy")] == [302, 403]


def test_the_queue_shows_what_is_left_and_sends_the_rest_to_others(shop):
    waiting = shop.submit(refund("90"))
    for _ in range(2):
        tries(shop, "100")
    follow()
    own, colleagues = (shop.page(who=who).text for who in ("lead", "colleague"))
    assert ("Left for you today</span> <b>€50.00" in own, waiting["id"] in own, waiting["id"] in colleagues) == (
        True,
        False,
        True,
    )
    age_decisions(hours=26)
    follow()
    assert (waiting["id"] in shop.page().text, shop.get(waiting)["version"]) == (True, 1)


def test_a_batch_stops_at_the_limit(shop):
    proposals = [shop.submit(refund("100")) for _ in range(3)]
    selection = {"proposal": [f"{each['id']}:1" for each in proposals]}
    assert "With those before it" in shop.browser().get("/t/shop/batch/", selection | {"verdict": "approve"}).text
    shop.browser().post("/t/shop/approve-many", selection)
    assert [shop.get(each)["state"] for each in proposals] == ["approved", "approved", "pending"]


@pytest.mark.parametrize(("order", "through"), [({}, 2), ({"order_id": "A-1"}, 1)], ids=["daily", "on one subject"])
def test_racing_clicks_cannot_pass_a_limit(committing, shop, order, through):
    shop.browser()
    proposals = [shop.submit(refund(f"9{number}", **order)) for number in range(6)]
    at_once(*(partial(shop.decide, "approve", each) for each in proposals))
    assert [shop.get(each)["state"] for each in proposals].count("approved") == through


@pytest.mark.parametrize(("who", "answer"), [("lead", 403), ("colleague", 302)])
@pytest.mark.parametrize("is_retried", [False, True])
def test_nobody_renews_their_own_limits_by_calling_a_payment_failed(shop, who, answer, is_retried):
    paid = shop.carry_out(refund("100", order_id="A-1"))
    assert shop.decide("resolve", paid, who, outcome="failed", reason="Not in the ledger").status_code == 302
    if is_retried:
        assert shop.decide("retry", shop.get(paid)).status_code == 302
    assert tries(shop, "90", order_id="A-1") == answer
    assert [tries(shop, "80") for _ in range(2)] == [302, answer]


def disown(shop, proposal):
    return decided(shop, "resolve", shop.get(proposal), outcome="failed", reason="Not in the ledger")


def test_paying_again_counts_again_on_the_subject(shop, hook):
    paid = shop.carry_out(refund("50"))
    paid = shop.work(shop.approve(decided(shop, "retry", disown(shop, paid))))
    retried = decided(shop, "retry", disown(shop, paid))
    assert (shop.decide("approve", retried).status_code, len(hook.requests)) == (403, 2)
    assert shop.decide("approve", retried, "colleague").status_code == 302


def test_paying_again_counts_again_in_the_day(shop):
    assert tries(shop, "100") == 302
    paid = shop.carry_out(refund("50"))
    shop.approve(decided(shop, "retry", disown(shop, paid)))
    assert [tries(shop, "51"), tries(shop, "50")] == [403, 302]


@pytest.mark.parametrize(("amount", "state"), [("50", "approved"), ("51", "pending")])
def test_the_review_of_a_batch_counts_a_retry_as_approving_does(shop, amount, state):
    assert tries(shop, "100") == 302
    retried = decided(shop, "retry", disown(shop, shop.carry_out(refund("50"))))
    last = shop.submit(refund(amount))
    selection = {"proposal": [f"{each['id']}:{each['version']}" for each in (retried, last)]}
    review = shop.browser().get("/t/shop/batch/", selection | {"verdict": "approve"}).text
    shop.browser().post("/t/shop/approve-many", selection)
    assert ("With those before it" in review, shop.get(last)["state"]) == (state == "pending", state)


def test_the_targets_word_gives_the_limit_back_and_the_queue_follows(shop):
    paid = disown(shop, shop.carry_out(refund("100", order_id="A-1")))
    waiting = shop.submit(refund("90", order_id="A-1"))
    follow()
    assert waiting["id"] not in shop.page().text
    bounce(shop, paid)
    follow()
    assert waiting["id"] in shop.page().text
