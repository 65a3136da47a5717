from datetime import timedelta
from functools import partial

import pytest
from django.utils import timezone

from approvals.models import Decision
from approvals.workers import limits, sweep
from tenants.models import Member, StandIn
from tests.admin.pages import one
from tests.approvals.support import ago, answered, bounce, decided
from tests.connectors.test_stripe import attempted, checked, stripe  # noqa: F401
from tests.support.documents import member, refund
from tests.support.fake_stripe import KEY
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
    limits.follow_daily()
    limits.follow_subjects()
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


def test_the_queue_follows_the_end_of_the_thirty_days(shop):
    shop.carry_out(refund("60", order_id="A-1"))
    age_decisions(days=29)
    waiting = shop.submit(refund("60", order_id="A-1"))
    follow()
    assert waiting["id"] not in shop.page().text
    shop.set(waiting, created_at=ago(days=2))
    age_decisions(days=31)
    follow()
    assert (waiting["id"] in shop.page().text, shop.get(waiting)["version"]) == (True, 1)


def send_lead_away(shop):
    people = {role: one(shop, Member, name=name) for role, name in (("absent", "Lead"), ("deputy", "Deputy"))}
    with shop.scope():
        StandIn.objects.create(
            tenant=shop.tenant, **people, starts_at=timezone.now(), ends_at=timezone.now() + timedelta(1)
        )


def test_a_stand_in_uses_up_the_limits_of_the_one_who_is_away(shop):
    send_lead_away(shop)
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


@pytest.mark.parametrize(("who", "whose"), [("lead", "your daily limit"), ("deputy", "the daily limit of Lead")])
def test_a_batch_stops_at_the_limit(shop, who, whose):
    send_lead_away(shop)
    proposals = [shop.submit(refund("100")) for _ in range(3)]
    selection = {"proposal": [f"{each['id']}:1" for each in proposals]}
    review = shop.browser(who).get("/t/shop/batch/", selection | {"verdict": "approve"}).text
    assert review.count(f"With those before it, this is above what is left of {whose}") == 1
    shop.browser(who).post("/t/shop/approve-many", selection)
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


def test_paying_again_counts_again_without_a_subject(new_company):
    schema = {"type": "object", "properties": {name: {"type": "string"} for name in ("to", "amount", "currency")}}
    schema["required"] = list(schema["properties"])
    kind = {"name": "credit", "connection": "payouts", "schema": schema, "line": "Credit {amount} to {to}"}
    kind["fields"] = {"amount": "amount", "currency": "currency"}
    shop = new_company(members=[member("lead", limits={"EUR": "100"}), member("colleague")], kinds=[kind])
    first, other = (
        shop.carry_out({"kind": "credit", "payload": {"to": to, "amount": amount, "currency": "EUR"}})
        for to, amount in (("A", "100"), ("B", "50"))
    )
    retries = [decided(shop, "retry", disown(shop, each)) for each in (first, other)]
    assert [shop.decide("approve", each).status_code for each in retries] == [403, 302]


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


@pytest.fixture
def stripe_shop(new_company, stripe):  # noqa: F811
    return new_company(
        members=[member("lead", limits={"EUR": "100"}, daily_limits={"EUR": "250"}), member("colleague")],
        connections=[{"name": "stripe", "type": "stripe", "url": stripe.url, "token": KEY}],
        kinds=[{"name": "refund", "connection": "stripe"}],
    )


def has_left(shop, amount):
    return f"Left for you today</span> <b>€{amount}" in shop.page().text


@pytest.mark.parametrize("is_rejected", [False, True])
def test_the_targets_word_gives_the_limit_back_after_a_retry_too(stripe_shop, stripe, is_rejected):  # noqa: F811
    shop, paid = stripe_shop, attempted(stripe_shop, "80", order_id="A-1")
    stripe.fail("re_1")
    waiting = retried = shop.check(decided(shop, "retry", disown(shop, paid)))
    if is_rejected:
        decided(shop, "reject", retried, "colleague", reason="Start afresh")
        waiting = checked(shop, "80", order_id="A-1")
    follow()
    assert (waiting["id"] in shop.page().text, has_left(shop, "170.00")) == (False, True)
    shop.look_up(retried)
    follow()
    assert (waiting["id"] in shop.page().text, has_left(shop, "250.00")) == (True, True)


@pytest.mark.parametrize("verdict", [None, "approve", "reject"])
def test_a_payment_that_is_found_after_its_retry_counts_for_its_approver(stripe_shop, verdict):
    shop, paid = stripe_shop, attempted(stripe_shop, "80", order_id="A-1")
    failed = decided(shop, "resolve", paid, "colleague", outcome="failed", reason="Not in the dashboard")
    retried = shop.check(decided(shop, "retry", failed))
    if verdict:
        decided(shop, verdict, retried, "colleague", reason="Looked at it")
    waiting = checked(shop, "21", order_id="A-1")
    follow()
    assert (waiting["id"] in shop.page().text, has_left(shop, "250.00")) == (True, True)
    assert shop.look_up(retried)["state"] == "executed"
    follow()
    assert (waiting["id"] in shop.page().text, has_left(shop, "170.00")) == (False, True)
