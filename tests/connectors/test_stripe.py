from datetime import timedelta
from urllib.parse import parse_qsl

import pytest
from django.utils import timezone

from connectors.base import Call
from connectors.outcomes import Done
from tenants.models import AuditText, Connection
from tests.admin.pages import one, rows
from tests.approvals.support import ago, decided, followed, history, messages
from tests.support.commands import command
from tests.support.documents import refund
from tests.support.fake_stripe import KEY, FakeStripe, error, lost_reply, lost_request, stored_500, turned_away
from tests.support.targets import Reply


@pytest.fixture
def stripe():
    with FakeStripe() as fake:
        fake.pay()
        yield fake


@pytest.fixture
def build(new_company, stripe):
    def build(token=KEY, kind=None, **settings):
        connection = {"name": "stripe", "type": "stripe", "url": stripe.url, "token": token} | settings
        return new_company(connections=[connection], kinds=[{"name": "refund", "connection": "stripe"} | (kind or {})])

    return build


@pytest.fixture
def shop(build):
    return build()


def checked(company, amount="50.00", payment_id="pi_1", **fields):
    return company.check(company.submit(refund(amount, payment_id=payment_id, **fields)))


def attempted(company, *terms, **fields):
    return company.work(company.approve(checked(company, *terms, **fields)))


def retried(company, proposal):
    return company.work(company.approve(company.check(decided(company, "retry", proposal))))


def called_failed(company, proposal):
    return decided(company, "resolve", proposal, outcome="failed", reason="Not in the dashboard")


def keys(stripe):
    return [request.headers["Idempotency-Key"] for request in stripe.posts]


def wait_for_look(company, proposal):
    return company.row(proposal).look_at - timezone.now()


def probe(company):
    return one(company, Connection, name="stripe").connector.test()


@pytest.mark.parametrize(
    ("currency", "amount", "units"),
    [
        ("EUR", "129.90", 12990),
        ("HUF", "12990.00", 1299000),
        ("ISK", "500", 50000),
        ("JPY", "500", 500),
        ("KWD", "1.250", 1250),
        ("MGA", "500.00", 500),
    ],
)
def test_an_amount_goes_in_stripes_own_units(shop, stripe, currency, amount, units):
    stripe.pay(units, currency.lower())
    done = attempted(shop, amount, "pi_2", currency=currency)
    assert (stripe.paid_back, messages(done)) == ([units], [])
    assert done["result"] == {"id": "re_1", "status": "succeeded", "amount": amount, "currency": currency}


@pytest.mark.parametrize(("currency", "amount"), [("KWD", "1.255"), ("MGA", "500.40")])
def test_an_amount_that_stripe_cannot_surely_hold_is_never_sent(shop, stripe, currency, amount):
    stripe.pay(900000, currency.lower())
    card = checked(shop, amount, "pi_2", currency=currency)
    assert ("never rounded" in messages(card)[0], shop.decide("approve", card).status_code) == (True, 422)


@pytest.mark.parametrize(("payment_id", "field"), [("pi_1", "payment_intent"), ("ch_1", "charge")])
def test_a_payment_is_shown_on_the_card_and_refunded_under_our_key(shop, stripe, payment_id, field):
    stripe.add_refund("ch_1", 3000)
    proposal = checked(shop, payment_id=payment_id, customer_id="cus_1")
    page = shop.page(f"proposals/{proposal['id']}/").text
    assert [
        text for text in ("€170.00 refundable", "€200.00", "Two atlases", "Example Books") if text not in page
    ] == []
    assert messages(proposal) == []
    assert shop.work(shop.approve(proposal))["state"] == "executed"
    key = f"{proposal['id']}-1"
    form = dict(parse_qsl(stripe.posts[0].body.decode()))
    assert (keys(stripe), form) == ([key], {field: payment_id, "amount": "5000", "metadata[mehet_key]": key})


def test_more_than_is_refundable_is_warned_of_and_refused_by_stripe(shop, stripe):
    stripe.add_refund("ch_1", 15001)
    done = attempted(shop)
    assert messages(done) == ["Only €49.99 is refundable"]
    assert (done["state"], stripe.paid_back) == ("failed", [15001])


def test_nothing_is_refundable_of_a_payment_that_was_never_captured(shop, stripe):
    stripe.pay(captured=False)
    assert messages(checked(shop, payment_id="pi_2")) == ["Only €0.00 is refundable"]


def test_a_proposal_in_another_currency_than_the_payments_is_rejected(shop):
    proposal = checked(shop, currency="USD")
    assert (proposal["state"], proposal["decisions"][0]["reason"]) == ("rejected", "The payment was in EUR")


def test_a_wrong_currency_is_not_paid_even_if_it_got_past_the_checks(shop, stripe):
    call = Call(key="k-1", tool="create_refund", arguments={"payment": "pi_1", "amount": "50.00", "currency": "USD"})
    outcome = one(shop, Connection).connector.act(call)
    assert (outcome.message, stripe.posts) == ("The payment was in EUR, not in USD.", [])


def test_a_currency_whose_unit_is_unclear_cannot_be_approved(shop, stripe):
    stripe.pay(900000, "ugx")
    card = checked(shop, "500", "pi_2", currency="UGX")
    assert ("does not pay UGX" in messages(card)[0], shop.decide("approve", card).status_code) == (True, 422)


def test_a_payment_that_stripe_does_not_know_is_rejected(shop):
    card = checked(shop, payment_id="pi_404")
    assert (card["state"], card["decisions"][0]["reason"]) == ("rejected", "Not found in stripe")


def test_a_refund_that_waits_for_bank_details_is_unknown_until_stripe_finishes_it(shop, stripe):
    stripe.new_status = "requires_action"
    stuck = attempted(shop)
    assert (stuck["state"], stuck["error"]["code"], shop.row(stuck).needs_attention) == (
        "unknown",
        "requires_action",
        True,
    )
    assert shop.look_up(stuck)["state"] == "unknown"
    stripe.refunds[0]["status"] = "succeeded"
    assert (shop.look_up(stuck)["state"], len(stripe.posts)) == ("executed", 1)


def test_a_pending_refund_that_comes_to_need_bank_details_calls_for_attention(shop, stripe):
    stripe.new_status = "pending"
    accepted = attempted(shop)
    stripe.refunds[0]["status"] = "requires_action"
    assert (accepted["state"], shop.look_up(accepted)["state"]) == ("executed", "unknown")
    assert shop.row(accepted).needs_attention


def test_a_failed_dependency_is_no_proof_that_nothing_was_refunded(shop, stripe):
    stripe.mishaps.append(turned_away(error(424)))
    assert attempted(shop)["state"] == "unknown"


def test_a_refund_is_still_watched_once_its_customer_is_erased(shop, stripe):
    done = attempted(shop, customer_id="cus_1")
    command("erase", shop.slug, "cus_1", "--yes")
    stripe.fail("re_1")
    failed = shop.look_up(done)
    assert (failed["state"], shop.row(done).needs_attention) == ("failed", True)
    assert "Leave it failed" in shop.page(f"proposals/{done['id']}/").text


def test_the_customer_is_known_by_stripes_id_or_by_the_metadata(shop, stripe):
    stripe.pay(metadata={"customer_id": "C-7"})
    assert messages(checked(shop, payment_id="pi_2", customer_id="C-7")) == []
    assert messages(checked(shop, customer_id="C-8")) == ["Stripe does not have this payment as this customer's"]


def test_a_proposal_without_a_payment_is_refused(shop):
    response = shop.post(refund())
    assert (response.status_code, "payment_id" in response.text) == (422, True)


def test_what_is_not_a_payments_id_never_reaches_stripe(shop, stripe):
    card = checked(shop, payment_id="ch_1/../../customers")
    assert (shop.decide("approve", card).status_code, stripe.requests) == (422, [])


def test_after_a_lost_reply_the_refund_is_found_on_any_page_of_the_list(shop, stripe):
    stripe.mishaps.append(lost_reply)
    proposal = attempted(shop)
    assert proposal["state"] == "executing"
    for _ in range(120):
        stripe.add_refund("ch_1", 1)
    done = shop.work(proposal, skip_wait=True)
    assert (done["state"], done["result"]["id"], len(stripe.posts)) == ("executed", "re_1", 1)


@pytest.mark.parametrize(
    "mishap",
    [
        lost_request,
        turned_away(error(409, code="idempotency_key_in_use")),
        turned_away(error(429, code="lock_timeout")),
        turned_away(error(400, code="rate_limit")),
        turned_away(error(400, headers={"Stripe-Should-Retry": "true"})),
        turned_away(Reply(502, b"<h1>Bad gateway</h1>")),
        turned_away(Reply(200, b"<h1>Welcome</h1>")),
    ],
    ids=["lost", "409", "429", "rate limit as 400", "told to retry", "502", "unreadable"],
)
def test_passing_trouble_is_tried_again_under_the_same_key(shop, stripe, mishap):
    stripe.mishaps.append(mishap)
    proposal = attempted(shop)
    assert proposal["state"] == "executing"
    assert shop.work(proposal, skip_wait=True)["state"] == "executed"
    assert (keys(stripe), stripe.paid_back) == ([f"{proposal['id']}-1"] * 2, [5000])


def test_a_429_is_waited_out_and_raises_no_doubt(shop, stripe):
    stripe.mishaps.append(turned_away(error(429, code="rate_limit", headers={"Retry-After": "600"})))
    row = shop.row(attempted(shop))
    assert (row.run_at > timezone.now() + timedelta(minutes=8), row.may_have_happened) == (True, False)


def test_an_error_that_stripe_says_not_to_retry_is_unknown_at_once(shop, stripe):
    stripe.mishaps.append(turned_away(error(503, type="api_error", headers={"Stripe-Should-Retry": "false"})))
    assert attempted(shop)["state"] == "unknown"


def test_after_a_500_the_refund_is_only_looked_for_until_it_appears(shop, stripe):
    stripe.mishaps.append(stored_500)
    proposal = attempted(shop)
    assert [step(proposal)["state"] for step in (shop.get, shop.look_up, shop.work, shop.look_up)] == ["unknown"] * 4
    stripe.finish_after_500()
    done = shop.look_up(proposal)
    assert (done["state"], done["result"]["id"], shop.row(done).needs_attention) == ("executed", "re_1", False)
    assert len(stripe.posts) == 1


def test_a_500_whose_refund_never_appears_is_left_to_a_person(shop, stripe):
    stripe.mishaps.append(stored_500)
    proposal = attempted(shop)
    shop.set(proposal, key_first_used_at=ago(days=31), approved_at=ago(days=31))
    row = shop.row(shop.look_up(proposal))
    assert (row.state, row.needs_attention, row.look_at, len(stripe.posts)) == ("unknown", True, None, 1)


@pytest.mark.parametrize(("mishap", "state"), [(lost_reply, "executed"), (lost_request, "unknown")])
def test_once_the_key_may_have_aged_out_nothing_is_sent_again(shop, stripe, mishap, state):
    stripe.mishaps.append(mishap)
    proposal = attempted(shop)
    stripe.stored.clear()
    shop.set(proposal, key_first_used_at=ago(hours=25))
    assert shop.work(proposal, skip_wait=True)["state"] == "unknown"
    assert (shop.look_up(proposal)["state"], len(stripe.posts)) == (state, 1)


def test_a_retry_after_a_persons_wrong_failed_pays_nothing_more(shop, stripe):
    stripe.mishaps.append(stored_500)
    proposal = called_failed(shop, attempted(shop))
    stripe.finish_after_500()
    stripe.stored.clear()
    assert (retried(shop, proposal)["state"], stripe.paid_back, len(stripe.posts)) == ("executed", [5000], 1)


def test_a_retry_while_stripe_remembers_the_500_is_unknown_again(shop, stripe):
    stripe.mishaps.append(stored_500)
    proposal = retried(shop, called_failed(shop, attempted(shop)))
    assert (proposal["state"], keys(stripe), stripe.refunds) == ("unknown", [f"{proposal['id']}-1"] * 2, [])


def test_a_refund_made_long_after_its_keys_first_use_is_still_watched(shop, stripe):
    stripe.mishaps.append(stored_500)
    proposal = called_failed(shop, attempted(shop))
    shop.set(proposal, key_first_used_at=ago(days=31))
    stripe.stored.clear()
    assert retried(shop, proposal)["state"] == "executed"
    stripe.fail("re_1")
    assert shop.look_up(proposal)["state"] == "failed"


def test_a_pending_refund_is_followed_until_it_succeeds(shop, stripe):
    stripe.new_status = "pending"
    proposal = shop.look_up(attempted(shop))
    assert (proposal["state"], proposal["result"]["status"]) == ("executed", "pending")
    assert wait_for_look(shop, proposal) < timedelta(minutes=5)
    stripe.refunds[0]["status"] = "succeeded"
    assert shop.look_up(proposal)["result"]["status"] == "succeeded"
    assert wait_for_look(shop, proposal) > timedelta(minutes=30)
    assert history(shop, proposal).count("confirmed") == 1


@pytest.mark.parametrize("status", ["pending", "succeeded"])
def test_a_late_failure_calls_for_attention_and_is_retried_under_a_new_key(shop, stripe, status):
    stripe.new_status = status
    proposal = attempted(shop)
    assert proposal["id"] not in shop.page("attention/").text
    stripe.fail("re_1")
    failed = shop.look_up(proposal)
    assert (failed["state"], failed["result"]) == ("failed", None)
    assert "It was accepted, and failed later. Stripe reports refund re_1" in shop.page("attention/").text
    assert "expired_or_canceled_card" in failed["error"]["message"]
    assert retried(shop, failed)["result"]["id"] == "re_2"
    assert (keys(stripe), stripe.paid_back) == ([f"{proposal['id']}-1", f"{proposal['id']}-2"], [5000])


@pytest.mark.parametrize("is_requeued", [False, True])
def test_a_retry_pays_when_stripe_bears_out_a_persons_failed(shop, stripe, is_requeued):
    stripe.mishaps.append(stored_500)
    proposal = called_failed(shop, attempted(shop))
    stripe.finish_after_500()
    stripe.fail("re_1")
    if is_requeued:  # Before any lookup, so the attempt under the old key is what meets the failed refund.
        proposal = retried(shop, proposal)
    assert retried(shop, shop.look_up(proposal))["state"] == "executed"
    assert (keys(stripe)[-1], stripe.paid_back) == (f"{proposal['id']}-2", [5000])


def test_a_refund_found_to_have_failed_no_longer_counts_against_its_order(shop, stripe):
    stripe.mishaps.append(stored_500)
    first, second = attempted(shop, order_id="A-1"), checked(shop, "20.00", order_id="A-1")
    assert shop.row(second).subject_total_minor == 7000
    stripe.finish_after_500()
    stripe.fail("re_1")
    assert shop.look_up(first)["state"] == "failed"
    assert shop.row(followed(shop, second)).subject_total_minor == 2000


def test_a_succeeded_refund_is_looked_at_daily_for_thirty_days(shop):
    proposal = attempted(shop)
    shop.set(proposal, key_first_used_at=ago(days=16), approved_at=ago(days=16))
    assert timedelta(hours=23) < wait_for_look(shop, shop.look_up(proposal)) <= timedelta(days=1)
    shop.set(proposal, key_first_used_at=ago(days=30), approved_at=ago(days=30))
    assert shop.row(shop.look_up(proposal)).look_at is None


def test_the_last_look_is_made_again_if_stripe_does_not_answer_it(shop, stripe):
    proposal = attempted(shop)
    shop.set(proposal, key_first_used_at=ago(days=30), approved_at=ago(days=30))
    stripe.fail("re_1")
    stripe.script.append(error(503))
    assert [shop.look_up(proposal)["state"] for _ in range(2)] == ["executed", "failed"]


@pytest.mark.parametrize("status", [401, 404, 500])
def test_a_refusal_of_the_lookup_itself_proves_nothing(shop, stripe, status):
    stripe.mishaps.append(stored_500)
    for proposal, state in [(attempted(shop), "unknown"), (attempted(shop), "executed")]:
        stripe.script.append(error(status))
        row = shop.row(shop.look_up(proposal))
        assert (row.state, row.look_at is not None, list(stripe.script)) == (state, True, [])


def test_the_key_is_in_no_error(build):
    shop = build("sk_test_that_was_rolled")
    done = checked(shop)
    assert messages(done)[0].endswith("The target answered 401: Invalid API Key provided: [hidden]")
    assert "that_was_rolled" not in f"{done}{[vars(text) for text in rows(shop, AuditText)]}{probe(shop)}"


def test_the_connection_is_tested_without_a_write(shop, stripe):
    assert isinstance(probe(shop), Done)
    assert {request.method for request in stripe.requests} == {"GET"}


@pytest.mark.parametrize("resource", ["refunds", "charges", "payment_intents"])
def test_testing_the_connection_finds_a_missing_permission(shop, stripe, resource):
    stripe.forbidden.add(resource)
    assert f"permission to read {resource}" in probe(shop).message


def test_a_500_to_a_read_is_not_said_to_have_refunded(shop, stripe):
    stripe.script.append(error(500, "Oops."))
    assert probe(shop).message == "The target answered 500: Oops."


DESTINATION = {"transfer": "tr_1", "transfer_data": {"destination": "acct_1"}, "transfer_group": "group_1"}
AT_YOUR_COST = ["A seller keeps this money, so the refund is at your own cost"]
BOTH = {"reverse_transfer": True, "refund_application_fee": True}


@pytest.mark.parametrize(
    ("charge", "settings", "warnings", "sent"),
    [
        (DESTINATION, {}, AT_YOUR_COST, set()),
        (DESTINATION, {"reverse_transfer": False}, [], set()),
        (DESTINATION, BOTH, [], {"reverse_transfer"}),
        (DESTINATION | {"application_fee": "fee_1"}, BOTH, [], {*BOTH}),
        ({"transfer_group": "order_1"}, BOTH, AT_YOUR_COST, set()),
        ({}, BOTH, [], set()),
    ],
)
def test_a_marketplace_never_funds_a_sellers_refund_unknowingly(build, stripe, charge, settings, warnings, sent):
    stripe.charges["ch_1"] |= charge
    done = attempted(build(**settings))
    form = dict(parse_qsl(stripe.posts[0].body.decode()))
    assert (done["state"], messages(done), form.keys() & BOTH.keys()) == ("executed", warnings, sent)


def test_a_direct_charge_is_refunded_in_the_sellers_account(build, stripe):
    schema = {"properties": {"stripe_account": {"type": "string"}}}
    company = build(kind={"name": "seller_refund", "extends": "refund", "schema": schema})

    def proposed(account):
        return company.submit(refund("5", payment_id="pi_1", stripe_account=account) | {"kind": "seller_refund"})

    assert company.work(company.approve(company.check(proposed("acct_7"))))["state"] == "executed"
    assert {request.headers["Stripe-Account"] for request in stripe.requests} == {"acct_7"}
    assert "not the id of a Stripe account" in messages(proposed("acct_7\nX: 1"))[0]


def test_a_dispute_is_on_the_card(shop, stripe):
    stripe.charges["ch_1"]["disputed"] = True
    assert messages(checked(shop)) == ["The customer has disputed this payment"]


@pytest.mark.parametrize(
    ("booking", "refunds", "expected"),
    [
        ({"amount": 10000}, [4000], ("0.00", "60.00")),
        ({"amount": 10000}, [4000, 1000], ("10.00", "50.00")),
        ({"amount": 11000, "exchange_rate": 1.1}, [4000], ("0.00", "60.00")),
        ({"amount": 6000}, [4000], ("40.00", "20.00")),
        (None, [4000], ("40.00", "20.00")),
        (None, [4000, 3000], ("30.00", "30.00")),
    ],
    ids=["old API", "old API, refunded", "converted", "new API", "not permitted", "not permitted, but evident"],
)
def test_the_uncaptured_rest_of_a_payment_is_no_refund(shop, stripe, booking, refunds, expected):
    stripe.charges["ch_1"] |= {"amount": 10000, "amount_captured": 6000, "balance_transaction": "txn_1"}
    stripe.bookings["txn_1"], stripe.forbidden = booking, set() if booking else {"balance_transactions"}
    for units in refunds:
        stripe.add_refund("ch_1", units)
    facts = one(shop, Connection).connector.read(Call(tool="get_payment", arguments={"id": "pi_1"})).result
    assert (facts["refunded"], facts["refundable"]) == expected


def test_a_refund_that_waits_for_the_merchants_balance_needs_attention_until_it_is_paid(shop, stripe):
    stripe.new_status = "pending"
    done = attempted(shop)
    stripe.refunds[0]["pending_reason"] = "insufficient_funds"
    assert (shop.look_up(done)["state"], "your balance covers it" in shop.page("attention/").text) == ("executed", True)
    stripe.refunds[0]["status"] = "succeeded"
    assert (shop.look_up(done)["error"], shop.row(done).needs_attention) == (None, False)
