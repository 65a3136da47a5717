"""A period's refunds are compared with a fake Stripe's and a fake store's."""

import io
from datetime import UTC, datetime, timedelta
from uuid import uuid4

import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone, translation

from approvals.models import Proposal, Reconciliation
from approvals.reconciliation import running
from approvals.workers import sweep
from tenants.models import AuditEvent
from tests.admin.pages import Inputs, one, rows
from tests.approvals.support import decided
from tests.connectors.test_stripe import attempted, checked, retried
from tests.mehet.test_restoring import release
from tests.support.commands import command
from tests.support.documents import refund
from tests.support.fake_shopify import THROTTLED, FakeShopify
from tests.support.fake_stripe import KEY, FakeStripe, error
from tests.support.targets import Reply

ALWAYS = ("2020-01-01", "2099-12-31")
MIDNIGHT = datetime(2025, 3, 29, 23, tzinfo=UTC)  # 30 March begins in Budapest, and has 23 hours.


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    made = []
    monkeypatch.setattr(running, "sleep", lambda seconds: seconds and made.append(seconds))
    yield made
    translation.deactivate()


@pytest.fixture
def stripe():
    with FakeStripe() as fake:
        fake.pay(10**7)
        yield fake


@pytest.fixture
def acme(new_company, stripe):
    return new_company(
        "acme",
        tenant={"slug": "acme", "timezone": "Europe/Budapest", "undo_seconds": 0},
        connections=[{"name": "stripe", "type": "stripe", "url": stripe.url, "token": KEY}],
        kinds=[{"name": "refund", "connection": "stripe"}],
    )


@pytest.fixture
def store():
    with FakeShopify() as fake:
        yield fake


@pytest.fixture
def shop(new_company, store):
    connection = {"name": "shop", "type": "shopify", "url": store.url} | store.client
    return new_company("acme", connections=[connection], kinds=[{"name": "refund", "connection": "shop"}])


def reconciled(first=ALWAYS[0], last=ALWAYS[1]):
    """The exit code, and all that was printed."""
    try:
        call_command("reconcile", "acme", "--from", first, "--to", last, stdout=(out := io.StringIO()))
    except CommandError as refusal:
        return refusal.returncode, out.getvalue() + str(refusal)
    return 0, out.getvalue()


def findings(company):
    differences = rows(company, Reconciliation)[-1].report["differences"]
    return [
        (each["finding"], each["proposal"] and each["proposal"]["id"], [refund["id"] for refund in each["refunds"]])
        for each in differences
    ]


def work(company):
    """One turn of the worker, once any pause is over."""
    with company.scope():
        job = Reconciliation.objects.exclude(due_at=None).get()
        Reconciliation.objects.filter(pk=job.pk).update(due_at=timezone.now())
        running.take_turn(company.tenant.pk, job.pk)


def test_each_sort_of_difference_is_found_and_nothing_is_changed(acme, stripe):
    _right, missing, larger, failed, twice, denied = (attempted(acme) for _ in range(6))
    assert reconciled() == (
        0,
        "EUR: 300.00 in Mehet, 300.00 at the provider.\nEverything matches at stripe. Matching: 6. Differences: 0.\n",
    )
    stripe.refunds[2]["amount"] += 1
    stripe.fail("re_4")
    stripe.add_refund("ch_1", 5000, stripe.refunds[4]["metadata"])
    decided(acme, "resolve", denied, outcome="failed", reason="Not in the dashboard")
    stripe.add_refund("ch_1", 700)
    stripe.add_refund("ch_1", 800, {"mehet_key": f"{uuid4()}-1"})
    stripe.fail(stripe.add_refund("ch_1", 900)["id"])
    stripe.refunds[0]["metadata"] = {}
    del stripe.refunds[1]
    before = [row.sequence for row in rows(acme, Proposal)]
    code, said = reconciled()
    assert sorted(findings(acme), key=lambda each: each[2]) == [
        ("missing", missing["id"], []),
        ("different", larger["id"], ["re_3"]),
        ("failed_later", failed["id"], ["re_4"]),
        ("different", denied["id"], ["re_6"]),
        ("different", twice["id"], ["re_7", "re_5"]),
        ("outside", None, ["re_8"]),
        ("outside", None, ["re_9"]),
    ]
    assert (code, "EUR: 250.00 in Mehet, 265.01 at the provider." in said) == (1, True)
    assert ([row.sequence for row in rows(acme, Proposal)], len(stripe.posts)) == (before, 6)
    assert rows(acme, AuditEvent, action="tenant.reconciled")[-1].data["differences"] == 7


def test_days_are_the_tenants_to_the_second_and_every_page_is_read(acme, stripe):
    start, end = int(MIDNIGHT.timestamp()), int(MIDNIGHT.timestamp()) + 23 * 3600
    for moment in (start - 1, end, start, *[end - 1] * 100):
        stripe.add_refund("ch_1", 100)["created"] = moment
    reconciled("2025-03-30", "2025-03-30")
    assert {ids[0] for *_, ids in findings(acme)} == {f"re_{number}" for number in range(3, 104)}


def test_a_refund_across_midnight_counts_once_on_the_providers_day(acme, stripe):
    acme.set(attempted(acme), settled_at=MIDNIGHT + timedelta(seconds=1))
    stripe.refunds[0]["created"] = int(MIDNIGHT.timestamp()) - 1
    stripe.add_refund("ch_1", 100)  # Of the same payment, but of neither day.
    answers = [reconciled(day, day) for day in ("2025-03-29", "2025-03-30")]
    assert [(code, "Matching: 1" in said) for code, said in answers] == [(0, True), (0, False)]


def test_a_failure_that_mehet_knows_of_is_no_difference_even_when_the_retry_is_in_another_period(acme, stripe):
    proposal = attempted(acme)
    stripe.fail("re_1")
    stripe.refunds[0]["created"] = int(MIDNIGHT.timestamp())
    failed = acme.look_up(proposal)
    assert reconciled()[0] == 0
    retried(acme, failed)
    assert [reconciled("2025-03-30", "2025-03-30")[0], reconciled()[0]] == [0, 0]


def test_throttling_is_waited_out(acme, stripe, pauses):
    attempted(acme)
    stripe.script.extend([error(429, headers={"Retry-After": "7"})] * 4)
    assert (reconciled()[0], pauses) == (0, [7] * 4)


@pytest.mark.parametrize("reply", [error(403), error(503), Reply(200, {}), Reply(200, b"<html>")])
def test_a_provider_that_cannot_be_read_gives_no_match_and_nothing_missing(acme, stripe, reply):
    attempted(acme)
    stripe.script.extend([reply] * 3)
    code, said = reconciled()
    assert (code, "Not read, at stripe" in said, findings(acme)) == (2, True, [])
    page = acme.page(f"reconcile/{one(acme, Reconciliation).pk}/", "auditor").text
    assert ("Not everything could be read" in page, "Everything matches" in page) == (True, False)


def test_a_proposal_whose_own_search_fails_is_not_called_missing(acme, stripe):
    attempted(acme)
    stripe.script.extend([Reply(200, {"object": "list", "data": [], "has_more": False}), error(403)])
    assert (reconciled()[0], findings(acme)) == (2, [])


def test_a_sellers_account_is_listed_too(acme, stripe):
    proposal = attempted(acme)
    call = acme.row(proposal).call
    call["request"]["arguments"]["account"] = "acct_1"
    acme.set(proposal, call=call)
    stripe.requests.clear()
    assert (reconciled()[0], {each.headers["Stripe-Account"] for each in stripe.requests}) == (0, {None, "acct_1"})


def test_the_command_refuses_what_it_cannot_compare(new_company):
    new_company("acme")
    assert reconciled() == (2, "acme has no Stripe or Shopify connection.")
    assert reconciled(*reversed(ALWAYS)) == (2, "--to is before --from.")
    assert "invalid day" in reconciled("0001-01-01")[1]


def test_the_page_leaves_the_reading_to_a_worker_and_starts_one_comparison_at_a_time(acme, stripe, new_company):
    stripe.add_refund("ch_1", 700)["payment_intent"] = "=pi_1"
    stripe.script.append(error(429))
    auditor, days = acme.browser("auditor"), dict(zip(("since", "until"), ALWAYS, strict=True))
    assert ["/reconcile/" in acme.page(who=who).text for who in ("auditor", "lead")] == [True, False]
    for wrong in ({"since": ""}, {"until": "2019-01-01"}, {"until": "9998-01-01"}):
        assert auditor.post("/t/acme/reconcile/", days | wrong).status_code == 422
    [address] = {auditor.post("/t/acme/reconcile/", days).url for _ in range(2)}
    assert "still running" in auditor.post("/t/acme/reconcile/", days | {"since": "2021-01-01"}, follow=True).text
    assert stripe.requests == []
    work(acme)
    assert auditor.get(address, headers={"HX-Request": "true"}).status_code == 204
    work(acme)
    assert auditor.get(address, headers={"HX-Request": "true"})["HX-Refresh"] == "true"
    assert ("€7.00" in auditor.get(address).text, "1 difference" in acme.page("reconcile/", "admin").text) == (
        True,
        True,
    )
    hungarian = auditor.get(address, headers={"Accept-Language": "hu"}).text
    assert ("Senki sem hagyta jóvá" in hungarian, 'value="2020-01-01"' in hungarian) == (True, True)
    assert b",re_1,'=pi_1,paid,7.00,EUR" in b"".join(auditor.get(address.rstrip("/") + ".csv"))
    assert new_company("other").browser("admin").get(address.replace("acme", "other")).status_code == 404


def test_a_comparison_whose_workers_keep_dying_ends_as_incomplete(acme):
    acme.browser("admin").post("/t/acme/reconcile/", {"since": ALWAYS[0], "until": ALWAYS[1]})
    with acme.scope():
        Reconciliation.objects.update(attempts=running.MOST_ATTEMPTS)
    work(acme)
    assert "Incomplete" in acme.page("reconcile/", "admin").text


def test_after_a_restore_what_was_paid_is_settled_and_the_rest_is_left_to_the_admin(acme, stripe):
    paid, edited, unpaid = (checked(acme) for _ in range(3))
    stripe.add_refund("ch_1", 5000, {"mehet_key": f"{paid['id']}-2"})
    stripe.add_refund("ch_1", 3000, {"mehet_key": f"{edited['id']}-1"})
    stripe.add_refund("ch_1", 900, {"mehet_key": f"{uuid4()}-1"})
    command("hold")
    sweep.refresh_outdated()
    boss = acme.browser("admin")
    boss.post("/admin/restored/", {"restore": Inputs(boss.get("/admin/restored/")).values["restore"], "compare": ""})
    work(acme)
    page = boss.get("/admin/restored/")
    assert {str(row.pk): row.remark for row, _line in page.context["rows"]} == {
        edited["id"]: "The amounts differ. re_2: €30.00",
        unpaid["id"]: "stripe has not paid it.",
    }
    assert ("€9.00" in page.text, acme.get(paid)["state"], acme.row(paid).reference) == (True, "executed", "re_1")
    assert "Nothing is on hold" in release(acme, edited).text
    assert (acme.get(unpaid)["state"], stripe.posts) == ("pending", [])
    stripe.fail("re_1")
    assert acme.look_up(paid)["state"] == "failed"


def by_hand(store, order, amount, at=None):
    return store.add_refund(order, [store.transact(order, "REFUND", "shopify_payments", amount)], at=at)


def test_a_stores_refunds_are_compared_by_their_transactions(shop, store, pauses):
    orders = [store.order(f"#{number}", gift_card="20.0", shopify_payments="80.0") for number in range(1, 5)]
    _right, missing, partly, failed = (
        shop.work(shop.approve(shop.check(shop.submit(refund("50", order_id=order["name"]))))) for order in orders
    )
    store.script.append(Reply(200, THROTTLED))
    assert (reconciled()[0], pauses) == (0, [20])
    by_hand(store, orders[0], "5.0")
    store.add_refund(orders[0], [])  # Goods came back, and no money went.
    del store.refunds[orders[1]["refunds"].pop()["id"]]
    for transaction in [orders[2]["transactions"][-1], *orders[3]["transactions"][-2:]]:
        transaction["status"] = "FAILURE"
    assert (reconciled()[0], findings(shop)) == (
        1,
        [
            ("missing", missing["id"], []),
            ("different", partly["id"], ["902"]),
            ("failed_later", failed["id"], ["903"]),
            ("outside", None, ["904"]),
        ],
    )


def test_a_stores_pages_are_all_read_and_an_order_may_have_changed_since(shop, store):
    for number in range(100):
        store.order(f"#{number}").update(createdAt="2025-03-01T00:00:00Z", updatedAt="2025-03-30T01:00:00Z")
    order = store.order("#100")
    for at in ("03-29T23:59:59", "03-30T00:00:00", *["03-30T23:59:59"] * 10, "03-31T00:00:00"):
        by_hand(store, order, "1.0", f"2025-{at}Z")
    reconciled("2025-03-30", "2025-03-30")
    assert [ids for *_, ids in findings(shop)] == [[str(number)] for number in range(901, 912)]


def test_a_store_that_hides_its_old_orders_never_matches(shop, store):
    store.scopes.remove("read_all_orders")
    code, said = reconciled()
    assert (code, "read_all_orders" in said) == (2, True)
