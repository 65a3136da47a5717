import pytest

from approvals.assessment import unusual_amount
from tests.approvals.support import codes, decided
from tests.support.documents import refund, webhook
from tests.support.targets import Reply


@pytest.fixture
def shop(acme, monkeypatch):
    monkeypatch.setattr(unusual_amount, "FEWEST", 4)
    for amount in ("10", "20", "20"):
        acme.approve(acme.submit(refund(amount)))
    return acme


def with_history(shop):
    shop.approve(shop.submit(refund("30")))
    return shop


def test_it_needs_enough_approvals_in_that_kind_and_currency(shop):
    decided(shop, "reject", shop.submit(refund("9000")), reason="No")
    assert codes(shop.submit(refund("2000"))) == []
    unusual_amount._usual.clear()  # As after ten seconds.
    [flag] = with_history(shop).submit(refund("2000"))["flags"]
    assert (flag["code"], flag["message"]) == ("unusual_amount", "Larger than 99 in 100 refunds so far")
    assert [codes(shop.submit(body)) for body in (refund("40"), refund("2000", currency="GBP"))] == [[], []]


def test_an_edit_is_judged_anew_and_a_waiting_card_is_not(shop):
    waiting, small = shop.submit(refund("29")), with_history(shop).submit(refund("5"))
    edited = decided(shop, "edit", small, amount="5000")
    assert (edited["state"], codes(edited)) == ("pending", ["unusual_amount"])
    assert (codes(mended := decided(shop, "edit", edited, amount="6")), mended["state"]) == ([], "approved")
    assert shop.approve(waiting)["version"] == 1


@pytest.mark.parametrize(
    ("holds", "left"),
    [
        ("amount <= double(facts.refundable)", []),
        ("double(payload.amount) <= double(facts.refundable)", []),
        ("has(facts.refundable)", ["unusual_amount"]),
        ("amount > double(facts.refundable)", ["check_failed", "unusual_amount"]),
    ],
)
def test_only_a_passing_check_that_reads_the_amount_removes_it(shop, hook, holds, left):
    erp = {"name": "erp", "type": "http", "url": hook.url, "operations": {"get": "GET /orders"}, "read_tools": ["get"]}
    with_history(shop).reconfigure(
        connections=[erp, webhook("payouts", f"{hook.url}/payouts")],
        kinds=[
            {
                "name": "refund",
                "connection": "payouts",
                "checks": [{"connection": "erp", "tool": "get", "holds": holds}],
            }
        ],
    )
    hook.script.append(Reply(200, {"refundable": "2000"}))
    proposal = shop.submit(refund("2000"))
    assert (codes(proposal), codes(shop.check(proposal))) == (["unusual_amount"], left)


def test_the_panel_tells_the_customers_past(acme):
    def panel():
        return acme.browser().get(acme.submit(refund("1", customer_id="#c-1"))["url"]).text

    assert "No earlier refund to this customer." in panel()
    for amount in ("10", "20.50"):
        acme.approve(acme.submit(refund(amount, customer_id="C-1")))
    decided(acme, "reject", acme.submit(refund(customer_id="C-1")), reason="Worn <b>")
    assert "has had 2 refunds, €30.50 in all. The last rejection was on" in (text := panel())
    assert "“Worn &lt;b&gt;”" in text
