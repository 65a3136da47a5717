import json
import re
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from approvals.kinds import BUILT_IN
from formats import money
from formats.hidden_text import revealed
from tests.support.documents import complaint_closure, contract_change, refund

HIDDEN = list("\u202e\u2066\u200b\u200d\u00ad\ufeff\u3164\u2800\ufe0f\U000e0041\x1b\x7f")


def line_of(body):
    shape = BUILT_IN[body["kind"]]
    return shape.line(shape.validate(body["payload"]))


def changing(*changes, **fields):
    listed = [dict(zip(("field", "from", "to"), change, strict=True)) for change in changes]
    return contract_change(contract_id="K", changes=listed, reason="Why", **fields)


@pytest.mark.parametrize(
    ("body", "text", "complete"),
    [
        (refund(order_id="A"), "Refund €129.90 for order A: Arrived damaged", True),
        (
            refund(order_id="A", customer_id="C", payment_id="P", reason="Two\nlines"),
            "Refund €129.90 to customer C for order A, payment P: Two lines",
            True,
        ),
        (
            refund(order_id="{amount}", customer_id="C", customer_name="Ann {id}", reason="Why"),
            "Refund €129.90 to Ann {id} (C) for order {amount}: Why",
            True,
        ),
        (changing(("monthly_fee", "90", "75")), "Change contract K: monthly fee 90 → 75 from 1 Feb 2031: Why", True),
        (
            changing(("a", None, 0), ("b", False, ""), amount=5, currency="USD", customer_name="Ann"),
            "Change contract K of Ann: a (none) → 0, b false → (none) from 1 Feb 2031, worth $5.00: Why",
            True,
        ),
        (changing(("a", "\u00a0", " \n")), "Change contract K: a (none) → (none) from 1 Feb 2031: Why", True),
        (changing(("_", 1, 2)), "Change contract K: _ 1 → 2 from 1 Feb 2031: Why", True),
        (
            changing(("a", 1, 2), ("b", 1, "x" * 80), ("c", 1, 2)),
            "Change contract K: a 1 → 2 and 2 more from 1 Feb 2031: Why",
            False,
        ),
        (changing(("a", 1, "x" * 80)), "Change contract K: 1 long change from 1 Feb 2031: Why", False),
        (complaint_closure(complaint_id=8), "Close complaint 8: Replacement delivered", True),
        (
            complaint_closure(complaint_id=8, reply="Hi"),
            "Close complaint 8, with a reply: Replacement delivered",
            False,
        ),
        (complaint_closure(complaint_id=8, resolution="x" * 71), "Close complaint 8: " + "x" * 71, False),
    ],
)
def test_a_line_is_a_sentence_and_knows_whether_it_shows_every_term(body, text, complete):
    line = line_of(body)
    assert (str(line), line.is_complete) == (text, complete)


def test_amount_customer_and_subject_are_never_cut():
    fields = {"order_id": "O" * 100, "customer_id": "C" * 100, "customer_name": "N" * 200, "payment_id": "P" * 100}
    sentence = line_of(refund("999999999999.99", **fields)).sentence
    assert all(value in sentence for value in ["€999,999,999,999.99", *fields.values()])


@pytest.mark.parametrize("hidden", HIDDEN, ids=ascii)
def test_a_hidden_character_never_reaches_the_line_and_in_a_term_calls_for_review(hidden):
    text = f"1{hidden}0"
    assert str(line_of(refund(order_id="A", customer_name=text, reason=text))) == "Refund €129.90 to 10 for order A: 10"
    for body in (changing(("a", 1, text)), changing(("a", 1, hidden)), complaint_closure(resolution=text)):
        assert hidden not in str(line_of(body))
        assert not line_of(body).is_complete
    assert revealed(text) == f"1‹U+{ord(hidden):04X}›0"


def test_the_agents_prose_never_reaches_the_line(acme):
    body = refund(order_id="A") | {"rationale": "Refund €1.00", "metadata": {"line": "Refund €1.00"}}
    assert acme.submit(body)["line"] == "Refund €129.90 for order A: Arrived damaged"


@pytest.mark.parametrize(
    ("given_as", "currency", "stored", "minor", "shown"),
    [
        (19.99, "EUR", "19.99", 1999, "€19.99"),
        ("0.01", "GBP", "0.01", 1, "£0.01"),
        ("5.5000", "USD", "5.50", 550, "$5.50"),
        ("12990.50", "HUF", "12990.50", 1299050, "HUF\u00a012,990.50"),
        (12990, "HUF", "12990.00", 1299000, "HUF\u00a012,990"),
        (1200.0, "JPY", "1200", 1200, "¥1,200"),
        ("1.005", "KWD", "1.005", 1005, "KWD\u00a01.005"),
        ("1.005", "IQD", "1.005", 1005, "IQD\u00a01.005"),
        ("7.5", "ZWG", "7.50", 750, "ZWG\u00a07.50"),
    ],
)
def test_an_amount_has_the_decimals_of_its_currency(given_as, currency, stored, minor, shown):
    payload = BUILT_IN["refund"].validate(refund(given_as, currency=currency)["payload"])
    assert (payload["amount"], BUILT_IN["refund"].keys(payload).amount_minor) == (stored, minor)
    assert money.display(payload["amount"], currency) == shown


@settings(deadline=None, database=None)
@given(st.sampled_from(["EUR", "HUF", "JPY", "KWD", "ISK", "IDR", "CLF"]), st.data())
def test_no_amount_is_rounded_between_the_agent_and_the_card(currency, data):
    minor = data.draw(st.integers(1, money.LIMIT * 10 ** money.digits(currency) - 1))
    amount = money.parse_amount(format(money.from_minor(minor, currency), "f"), currency)
    assert money.to_minor(amount, currency) == minor
    assert Decimal(re.sub(r"[^0-9.]", "", money.display(amount, currency))) == amount


@pytest.mark.parametrize(("number", "status"), [("12.990", 422), ("12.000", 422), ("12.99", 201), ("12990.500", 201)])
def test_a_json_number_is_judged_as_it_was_written(acme, number, status):
    assert acme.post(json.dumps(refund("N", currency="HUF")).replace('"N"', number)).status_code == status
