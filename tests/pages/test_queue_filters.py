"""Sorting and narrowing the queue, and what it says of the money that waits."""

import pytest

from pages import listings
from tests.pages.reading import caught_up, ids_in, link_in, words_in
from tests.support.documents import contract_change, refund


@pytest.fixture
def waiting(acme):
    """By name, oldest first."""
    bodies = {
        "middle": refund("25", order_id="A-1", customer_name="Tölgyfa Műhely"),
        "change": contract_change(),
        "yen": refund("30", currency="JPY"),
        "large": refund("900") | {"expires_in": 600},
        "twin": refund("25", order_id="A-1", reason="Asked again"),
    }
    ids = {name: acme.submit(body)["id"] for name, body in bodies.items()}
    return ids | {"small": acme.submit(refund("0.99"), agent="other-bot")["id"]}


@pytest.mark.parametrize(
    ("query", "names"),
    [
        ("", "large middle change yen twin small"),
        ("sort=oldest", "middle change yen large twin small"),
        ("sort=newest", "small twin large yen change middle"),
        ("sort=largest", "large middle twin small yen change"),
        ("sort=smallest", "small middle twin large yen change"),
        ("min=25&max=30", "middle yen twin"),
        ("min=25,01", "large yen"),
        ("max=29.99&sort=smallest", "small middle twin"),
        ("min=€26&currency=EUR", "large"),
        ("currency=jpy", "yen"),
        ("agent=other-bot", "small"),
        ("warning=yes", "twin"),
        ("warning=no&kind=refund&show=all", "large middle yen small"),
        ("q=MUHELY+tolgyfa", "middle"),
        ("q=%23a-1", "middle twin"),
    ],
)
def test_the_address_chooses_the_rows_and_their_order_over_all_pages(acme, waiting, monkeypatch, query, names):
    monkeypatch.setattr(listings, "PAGE_SIZE", 2)
    found, address = [], f"?{query}"
    while address:
        page = acme.page(address)
        found, address = found + ids_in(page), link_in(page, "Next page")
    assert found == [waiting[name] for name in names.split()]


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("min=lots", "Must be a number"),
        ("min=1.234", "If you mean 1234"),
        ("min=9&max=1", "below the lowest amount"),
        ("currency=euros", "ISO 4217"),
        ("sort=luck", "Select a valid choice"),
        ("q=%00", "Null characters"),
    ],
)
def test_a_filter_that_makes_no_sense_is_explained_and_selects_nothing(acme, query, words):
    acme.submit()
    page = acme.page(f"?{query}")
    assert (ids_in(page), words in words_in(page)) == ([], True)


def test_a_cursor_of_another_order_is_a_bad_request(acme):
    assert acme.page(f"?sort=largest&cursor={'1' * 17}-{'0' * 32}").status_code == 400


def test_the_money_that_waits_is_added_by_currency_over_all_pages(acme, waiting, monkeypatch):
    monkeypatch.setattr(listings, "PAGE_SIZE", 2)
    assert "Worth €950.99 + ¥30" in words_in(acme.page())
    assert "Worth €50.00 " in words_in(caught_up(acme, "?q=a-1"))


def test_a_sum_that_stops_short_says_so(acme, monkeypatch):
    for module in ("pages.listings", "pages.frame"):
        monkeypatch.setattr(f"{module}.MOST_COUNTED", 2)
    for _ in range(3):
        acme.submit(refund("5"))
    assert "Worth at least €10.00" in words_in(acme.page())


def test_catching_up_keeps_to_the_filters(acme, waiting):
    acme.submit(refund("5"))
    new = acme.submit(refund("700"))
    assert ids_in(caught_up(acme, "?min=100", shown=[waiting["large"]])) == [new["id"]]


def test_a_decision_without_javascript_returns_to_the_same_filters(acme):
    headers = {"Referer": "http://testserver/t/acme/?sort=largest&min=5"}
    assert acme.decide("approve", acme.submit(), headers=headers).url == "/t/acme/?sort=largest&min=5"


def test_scheduled_actions_are_sorted_and_filtered_too(acme):
    day = 'timestamp(amount > 1 ? "2092-01-01T00:00:00Z" : "2091-01-01T00:00:00Z")'
    kinds = [kind | {"not_before": day} if kind["name"] == "refund" else kind for kind in acme.document["kinds"]]
    acme.reconfigure(kinds=kinds)
    late, soon = (acme.approve(acme.submit(refund(amount)))["id"] for amount in "21")
    assert ids_in(acme.page("?show=scheduled")) == [soon, late]
    assert ids_in(acme.page("?show=scheduled&sort=largest")) == [late, soon]
    assert ids_in(acme.page("?show=scheduled&max=1")) == [soon]
