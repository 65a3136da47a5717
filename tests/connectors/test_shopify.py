import pytest
from django.utils import timezone
from graphql import GraphQLError

from connectors.outcomes import Done
from connectors.shopify import queries
from mehet.tenantfile.reading import FileError
from tenants.models import Connection
from tests.admin.pages import one
from tests.approvals.support import ago, claim_after_checks, codes, decided, lapse, messages
from tests.support.documents import refund
from tests.support.fake_shopify import CUSTOMER, THROTTLED, FakeShopify, validated
from tests.support.fake_stripe import lost_reply, lost_request, turned_away
from tests.support.targets import Reply

CARD = "shopify_payments"


@pytest.fixture
def store():
    with FakeShopify() as fake:
        fake.order()
        yield fake


@pytest.fixture
def build(new_company, store):
    def build(**settings):
        connection = {"name": "shop", "type": "shopify", "url": store.url} | store.client | settings
        return new_company(connections=[connection], kinds=[{"name": "refund", "connection": "shop"}])

    return build


@pytest.fixture
def shop(build):
    return build()


def checked(shop, amount="50.00", order_id="#1047", **fields):
    return shop.check(shop.submit(refund(amount, order_id=order_id, **fields)))


def attempted(shop, *terms, **fields):
    return shop.work(shop.approve(checked(shop, *terms, **fields)))


def user_error(message):
    return Reply(200, {"data": {"refundCreate": {"refund": None, "userErrors": [{"field": None, "message": message}]}}})


def test_every_document_is_valid_by_shopifys_schema():
    documents = [each for each in vars(queries).values() if str(each).startswith(("query ", "mutation "))]
    assert len([*map(validated, documents)]) == 8


@pytest.mark.parametrize("order_id", ["#1047", "1047", 1047, "5000000000", "gid://shopify/Order/5000000000"])
def test_an_order_is_found_by_its_name_or_id_shown_and_refunded(shop, store, order_id):
    store.order("#10470", manual="1.0")
    card = checked(shop, order_id=order_id, customer_id="books@example.com")
    page = shop.page(f"proposals/{card['id']}/").text
    assert [text for text in ("€200.00 refundable", "Example Books", "#1047", CARD) if text not in page] == []
    done = shop.work(shop.approve(card))
    assert (done["result"], messages(done)) == ({"id": "900", "amount": "50.00", "currency": "EUR"}, [])
    assert (store.paid_back, shop.row(done).customer, store.inputs[0]["notify"]) == ([(CARD, "50.00")], "7001", False)


@pytest.mark.parametrize("order_id", ["#104", '1" OR status:"any', "1047\\", "9999999999"])
def test_an_order_that_is_not_there_is_rejected(shop, order_id):
    assert checked(shop, order_id=order_id)["decisions"][0]["reason"] == "Not found in shop"


def test_a_name_that_two_orders_have_cannot_be_approved(shop, store):
    store.order("1047")
    card = checked(shop)
    assert ("Several orders" in messages(card)[0], shop.decide("approve", card).status_code) == (True, 422)


def test_a_split_payment_goes_back_to_the_gift_card_first_and_within_what_each_has_left(shop, store):
    order = store.order("#2", shopify_payments="80.0", gift_card="20.0")
    store.transact(order, "SALE", "paypal", "100.0", "FAILURE")
    store.transact(order, "REFUND", "gift_card", "5.0", "PENDING", order["transactions"][1])
    assert messages(checked(shop, "95.01", "#2"))[-1] == "Only €95.00 is refundable"
    assert (attempted(shop, "50", "#2")["state"], store.paid_back) == (
        "executed",
        [("gift_card", "15.00"), (CARD, "35.00")],
    )


def test_a_named_payment_is_the_only_one_refunded(shop, store):
    store.order("#2", shopify_payments="80.0", gift_card="20.0")
    assert checked(shop, "9", "#2", payment_id="1")["decisions"][0]["reason"] == "The order has no such payment"
    assert (attempted(shop, "10", "#2", payment_id="2")["state"], store.paid_back) == ("executed", [(CARD, "10.00")])


def test_it_refunds_in_the_customers_own_currency_only(shop, store):
    store.order("#2", "JPY", shopify_payments="3000.0")
    assert checked(shop, "20", "#2")["decisions"][0]["reason"] == "The customer paid in JPY"
    assert (attempted(shop, "500", "#2", currency="JPY")["state"], store.paid_back) == ("executed", [(CARD, "500")])


def test_another_customer_and_a_dispute_are_warned_of(shop, store):
    store.order("#2")["disputes"] = [{"status": "NEEDS_RESPONSE"}]
    assert messages(checked(shop, order_id="#2", customer_id="7002")) == [
        "The agent names customer 7002, but shop has 7001",
        "The customer has disputed this payment",
    ]


def test_more_than_is_left_cannot_be_approved_until_it_is_edited(shop, store):
    card = checked(shop, "200.01")
    assert shop.decide("approve", card).status_code == 422
    assert shop.work(shop.approve(shop.check(decided(shop, "edit", card, amount="200"))))["state"] == "executed"


@pytest.mark.parametrize("spellings", [("#1047", "5000000000"), ("gid://shopify/Order/5000000000", "1047")])
def test_an_orders_name_and_its_id_are_one_subject(shop, store, spellings):
    store.orders["gid://shopify/Order/5000000000"]["customer"] = None
    first, second = attempted(shop, "50", spellings[0]), checked(shop, "49", spellings[1])
    assert (first["state"], codes(second), shop.row(second).subject_total_minor) == ("executed", ["duplicate"], 9900)


def test_a_manual_payment_is_only_recorded_and_goes_to_a_person(shop, store):
    store.order("#2", manual="80.0")
    unknown = shop.look_up(attempted(shop, "50", "#2"))
    assert (unknown["state"], unknown["error"]["code"], codes(unknown)) == (
        "unknown",
        "manual_payment",
        ["check_failed"],
    )


def test_a_store_that_withholds_its_customers_can_still_refund(shop, store):
    def denied(info):
        raise GraphQLError("Not approved for names.", extensions={"code": "ACCESS_DENIED"})

    store.order("#2")["customer"] = CUSTOMER | {"displayName": denied}
    assert attempted(shop, "50", "#2")["state"] == "executed"


@pytest.mark.parametrize("reply", [Reply(200, THROTTLED), Reply(429, {"errors": "Slow down"}, {"Retry-After": "20.0"})])
def test_throttling_is_waited_out(shop, store, reply):
    store.mishaps.append(turned_away(reply))
    row = shop.row(waiting := attempted(shop))
    assert (row.may_have_happened, 15 < (row.run_at - timezone.now()).total_seconds() <= 20) == (False, True)
    assert (shop.work(waiting, skip_wait=True)["state"], len(store.paid_back)) == ("executed", 1)


@pytest.mark.parametrize("forgets_keys", [False, True])
@pytest.mark.parametrize(
    "mishap",
    [
        lost_reply,
        lost_request,
        lambda execute: execute() and Reply(200, {"errors": [{"message": "Internal error"}]}),
        lambda execute: execute() and user_error("This request is currently in progress, please try again."),
        lambda execute: execute() and Reply(200, b"<html>"),
    ],
)
def test_a_lost_or_unclear_reply_never_refunds_twice(shop, store, mishap, forgets_keys):
    store.mishaps.append(mishap)
    waiting = attempted(shop)
    if forgets_keys:
        store.stored.clear()
    assert (waiting["state"], shop.work(waiting, skip_wait=True)["state"]) == ("executing", "executed")
    assert store.paid_back == [(CARD, "50.00")]


def test_a_worker_that_dies_in_the_call_never_refunds_twice(shop, store):
    approved = shop.approve(checked(shop))
    claimed = claim_after_checks(shop, approved)
    claimed.connection.connector.act(claimed.call)
    shop.set(approved, key_first_used_at=ago(days=1))  # So late that it is looked up, and not sent again.
    assert (lapse(shop, approved)["state"], shop.look_up(approved)["state"], len(store.inputs)) == (
        "unknown",
        "executed",
        1,
    )


@pytest.mark.parametrize(("has_acted", "state"), [(False, "failed"), (True, "executed")])
def test_an_error_is_a_refusal_only_if_the_order_has_no_such_refund(shop, store, has_acted, state):
    store.mishaps.append(lambda execute: (has_acted and execute(), user_error("Cannot refund"))[1])
    assert attempted(shop)["state"] == state


@pytest.mark.parametrize(("status", "state"), [("SUCCESS", "executed"), ("FAILURE", "failed")])
def test_a_pending_transaction_is_waited_for(shop, store, status, state):
    store.statuses[CARD] = "PENDING"
    waiting = attempted(shop)
    assert (shop.look_up(waiting)["state"], "Sent, waiting for shop" in shop.page("history/").text) == (
        "executing",
        True,
    )
    store.refund_transactions[0]["status"] = status
    assert (shop.look_up(waiting)["state"], len(store.inputs)) == (state, 1)


def test_a_late_failure_is_noticed_and_a_retry_pays(shop, store):
    done = attempted(shop)
    store.refund_transactions[0]["status"] = "FAILURE"
    failed = shop.look_up(done)
    assert (failed["state"], failed["error"]["message"].startswith("It was accepted, and failed later")) == (
        "failed",
        True,
    )
    again = shop.work(shop.approve(shop.check(decided(shop, "retry", failed))))
    assert (again["state"], store.paid_back) == ("executed", [(CARD, "50.00")])


@pytest.mark.parametrize("is_late", [False, True])
def test_a_refund_that_paid_only_a_part_goes_to_a_person(shop, store, is_late):
    store.order("#2", shopify_payments="80.0", gift_card="20.0")
    store.statuses[CARD] = "SUCCESS" if is_late else "FAILURE"
    proposal = attempted(shop, "50", "#2")
    store.refund_transactions[1]["status"] = "FAILURE"
    unknown = shop.look_up(proposal)
    assert (unknown["state"], unknown["error"]["message"]) == ("unknown", "Refund 900 paid 20.00 of 50.00 EUR.")
    resolved = decided(shop, "resolve", unknown, outcome="executed", reason="Paid the rest by hand")
    assert shop.look_up(resolved)["state"] == "executed"


def test_a_fixed_token_serves_too_and_the_test_names_missing_scopes(build, store):
    store.tokens.add("shpat-fixed-token")
    company = build(client_id=None, client_secret=None, token="shpat-fixed-token", notify_customer=True)
    assert (attempted(company)["state"], store.inputs[0]["notify"]) == ("executed", True)
    assert one(company, Connection).connector.test() == Done("It can refund Acme's orders.")
    store.scopes = ["read_orders"]
    assert one(company, Connection).connector.test().message.endswith("read_customers, write_orders.")


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"client_secret": None}, "client_secret: Give an app's"),
        ({"token": "shpat-fixed-token"}, "token: Give an app's"),
        ({"url": "https://admin.shopify.com/store/acme"}, "url: Give the store's own address"),
    ],
)
def test_a_wrong_setting_is_refused_by_name(build, settings, cause):
    with pytest.raises(FileError, match=cause):
        build(**settings)
