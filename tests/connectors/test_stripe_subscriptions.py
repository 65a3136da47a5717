import re
from datetime import timedelta

import pytest
from django.utils import timezone

from tests.approvals.support import claim_after_checks, codes, decided, history, lapse, messages, standing
from tests.support.documents import contract_change, member
from tests.support.fake_stripe import KEY, error, lost_reply, lost_request, turned_away
from tests.support.fake_stripe_billing import DAY, FakeBilling

UPGRADE = {"price": ("price_basic", "price_pro")}
CANCEL = {"cancel_at_period_end": (False, True)}


@pytest.fixture
def stripe():
    with FakeBilling() as fake:
        yield fake


@pytest.fixture
def shop(new_company, stripe):
    connection = {"name": "stripe", "type": "stripe", "url": stripe.url, "token": KEY}
    return new_company(connections=[connection], kinds=[{"name": "contract_change", "connection": "stripe"}])


def checked(shop, changes=UPGRADE, days=0, **fields):
    listed = [{"field": name, "from": old, "to": new} for name, (old, new) in changes.items()]
    day = (timezone.now() + timedelta(days=days)).date().isoformat()
    return shop.check(
        shop.submit(contract_change(**{"contract_id": "sub_1"} | fields, changes=listed, effective_date=day))
    )


def preview(proposal):
    return re.search(" · (.*): ", proposal["line"])[1]


def attempted(shop, *terms, **fields):
    return shop.work(shop.approve(checked(shop, *terms, **fields)))


def test_what_is_charged_is_what_the_card_showed(shop, stripe):
    card = checked(shop, customer_id="C-1")
    assert (preview(card), messages(card)) == ("€30.00 charged today, then €90.00 a month", [])
    assert '<bdi class="verified">€30.00 charged today' in shop.page().text
    done = shop.work(shop.approve(card))
    assert (done["state"], stripe.charged, stripe.item["quantity"]) == ("executed", [3000], 3)
    assert (stripe.item["price"]["id"], shop.row(done).customer, shop.row(done).look_at) == ("price_pro", "cus_1", None)


@pytest.mark.parametrize(
    ("changes", "subscription", "shown"),
    [
        ({"quantity": ("3", 5.0)}, {}, "€10.00 charged today, then €50.00 a month"),
        ({"price": ("price_basic", "price_lite")}, {}, "€7.50 credited today, then €15.00 a month"),
        (UPGRADE, {"status": "trialing"}, "Nothing charged today, then €90.00 a month"),
        (UPGRADE, {"collection_method": "send_invoice"}, "€30.00 invoiced today, then €90.00 a month"),
        (UPGRADE, {"cancel_at_period_end": True}, "€30.00 charged today, then it ends as planned"),
        (UPGRADE, {"cancel_at": 2 * 10**9}, "€30.00 charged today, then it ends as planned"),
        (UPGRADE, {"default_payment_method": {"type": "sepa_debit"}}, "€30.00 invoiced today, then €90.00 a month"),
        ({"cancel_at_period_end": (True, False)}, {"cancel_at": 2 * 10**9}, "Renews as before"),
        (CANCEL, {}, r"Ends on \d+ \w+ \d{4}"),
        ({"cancel_at_period_end": ("True", "false")}, {"cancel_at_period_end": True}, "Renews as before"),
    ],
)
def test_each_change_is_previewed_and_made(shop, stripe, changes, subscription, shown):
    stripe.subscription |= subscription
    done = attempted(shop, changes)
    assert (done["state"], messages(done), len(stripe.updates)) == ("executed", [], 1)
    assert re.fullmatch(shown, preview(done))


def test_nobody_approves_before_the_preview_is_there(shop):
    changes = [{"field": "quantity", "from": 3, "to": 4}]
    card = shop.submit(contract_change(contract_id="sub_1", changes=changes))
    assert shop.decide("approve", card).status_code == 409


def test_each_from_is_compared_with_stripe(shop):
    card = checked(shop, {"price": ("price_lite", "price_pro"), "quantity": (2, 4)}, days=-1)
    assert messages(card) == [
        "Stripe has price price_basic, quantity 3",
        "Its day has passed, and it counts only from when it was proposed",
    ]


def test_another_charge_returns_it_to_the_queue(shop, stripe):
    approved = shop.approve(checked(shop))
    stripe.balance = 1000
    back = shop.work(approved)
    assert (back["state"], standing(back), stripe.updates) == ("pending", [], [])
    assert preview(back).startswith("€20.00 charged")
    assert (shop.work(shop.approve(back))["state"], stripe.charged) == ("executed", [2000])


def test_so_does_one_that_changes_between_two_attempts(shop, stripe):
    stripe.mishaps.append(turned_away(error(429)))
    waiting = attempted(shop)
    stripe.balance = 1000
    back = shop.work(waiting, skip_wait=True)
    assert (back["state"], history(shop, back)[-1], stripe.charged) == ("pending", "facts_changed", [])
    assert (shop.work(shop.approve(shop.check(back)))["state"], stripe.charged) == ("executed", [2000])


def test_a_later_day_is_waited_for_and_prorated_from(shop, stripe):
    card = checked(shop, days=5)
    shown = re.fullmatch(r"€(\d+)\.(\d\d) charged on that day, then €90.00 a month", preview(card))
    waiting = shop.work(shop.approve(card))
    assert (waiting["state"], stripe.updates) == ("approved", [])
    assert (shop.work(waiting, skip_wait=True)["state"], stripe.charged) == ("executed", [int(shown[1] + shown[2])])


def test_a_charge_in_a_later_period_is_approved_once_it_is_known(shop, stripe):
    card = checked(shop, days=20)
    assert preview(card) == "A second approval on the day, once the charge is known, then €90.00 a month"
    waiting = shop.approve(card)
    stripe.item["current_period_start"] += 30 * DAY
    stripe.item["current_period_end"] += 30 * DAY
    back = shop.work(waiting, skip_wait=True)
    assert (back["state"], "charged on that day" in preview(back), stripe.updates) == ("pending", True, [])


@pytest.mark.parametrize("forgets_keys", [False, True])
@pytest.mark.parametrize("mishap", [lost_reply, lost_request])
def test_a_lost_reply_never_charges_twice(shop, stripe, mishap, forgets_keys):
    stripe.mishaps.append(mishap)
    waiting = attempted(shop)
    if forgets_keys:
        stripe.stored.clear()
    assert (shop.work(waiting, skip_wait=True)["state"], stripe.charged) == ("executed", [3000])


def test_a_worker_that_dies_in_the_call_never_charges_twice(shop, stripe):
    approved = shop.approve(checked(shop))
    claimed = claim_after_checks(shop, approved)
    claimed.connection.connector.act(claimed.call)
    lapse(shop, approved)
    assert (shop.work(approved, skip_wait=True)["state"], stripe.charged) == ("executed", [3000])


@pytest.mark.parametrize(
    ("is_paid", "state", "price"), [(True, "executed", "price_pro"), (False, "failed", "price_basic")]
)
def test_a_change_whose_payment_fails_waits_and_can_fail_late(shop, stripe, is_paid, state, price):
    stripe.card_works = False
    waiting = attempted(shop)
    assert (shop.look_up(waiting)["state"], "Sent, waiting for stripe" in shop.page("history/").text) == (
        "executing",
        True,
    )
    stripe.settle(is_paid=is_paid)
    assert (shop.look_up(waiting)["state"], stripe.item["price"]["id"], len(stripe.updates)) == (state, price, 1)


def test_an_edit_is_previewed_before_it_is_approved(shop, stripe):
    edited = decided(shop, "edit", checked(shop, {"quantity": (3, 5)}), **{"changes.0.to": "4"})
    assert (edited["state"], preview(shop.check(edited))) == ("pending", "€5.00 charged today, then €40.00 a month")


@pytest.mark.parametrize(
    ("changes", "fields"),
    [
        ({"monthly_fee": (90, 75)}, {}),
        ({"quantity": (3, -1)}, {}),
        ({"quantity": (3, None)}, {}),
        (UPGRADE | CANCEL, {}),
        (UPGRADE, {"contract_id": "sub_1/../../customers"}),
    ],
)
def test_what_stripe_cannot_do_cannot_be_approved(shop, stripe, changes, fields):
    card = checked(shop, changes, **fields)
    assert (shop.decide("approve", card).status_code, codes(card), stripe.requests) == (422, ["check_failed"], [])


@pytest.mark.parametrize(
    ("subscription", "reason"),
    [({"status": "canceled"}, "is canceled"), ({"schedule": "sub_sched_1"}, "has a schedule")],
)
def test_a_subscription_that_must_not_be_changed_is_rejected(shop, stripe, subscription, reason):
    stripe.subscription |= subscription
    assert reason in checked(shop)["decisions"][0]["reason"]


def test_among_several_items_the_old_price_picks_one(shop, stripe):
    stripe.subscription["items"]["data"].insert(0, stripe.item | {"id": "si_2", "price": {"id": "price_addon"}})
    assert "several items" in checked(shop, {"quantity": (3, 4)})["decisions"][0]["reason"]
    assert attempted(shop)["state"] == "executed"


def test_a_charge_that_the_preview_could_not_foresee_is_warned_of_and_then_reported(shop, stripe):
    stripe.unbilled = [{"period": {"start": 0}, "parent": {"invoice_item_details": {"invoice_item": "ii_1"}}}]

    def dearer(execute):
        stripe.balance = -500
        return execute()

    stripe.mishaps.append(dearer)
    done = attempted(shop)
    assert (done["state"], messages(done)) == (
        "executed",
        ["The preview includes other unbilled items, so the charge may differ"],
    )
    assert "Invoice in_1 is for 35.00 EUR" in shop.page("attention/").text


def test_an_amount_below_the_charge_does_not_pass_a_limit_in_silence(shop):
    assert codes(checked(shop, amount="1", currency="EUR")) == ["understated_amount"]
    assert "understated_amount" not in codes(checked(shop, amount="30", currency="EUR"))
    shop.reconfigure(members=[member("lead", limits={"EUR": "10"})])
    assert "understated_amount" in codes(checked(shop))


def test_a_retry_whose_charge_has_moved_says_so_instead_of_failing_again(shop, stripe):
    stripe.mishaps.append(lost_request)
    waiting, stripe.balance = attempted(shop), 1000
    failed = decided(shop, "resolve", shop.work(waiting, skip_wait=True), outcome="failed", reason="Not in Stripe")
    card = shop.check(decided(shop, "retry", failed))
    assert ("sent once with other facts" in messages(card)[0], shop.decide("approve", card).status_code) == (True, 422)


def test_a_price_that_stripe_lacks_is_named(shop):
    assert messages(checked(shop, {"price": ("price_basic", "price_por")})) == [
        "Not checked. Stripe has no fixed recurring price price_por."
    ]
