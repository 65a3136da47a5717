"""The history finds what its rows show, as people type it."""

import html
import re
import unicodedata
from datetime import UTC, datetime

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import translation

from formats.mentions import Mentions
from tests.approvals.support import answered, decided
from tests.approvals.test_joined_checks import BOOKING, build, checked, records  # noqa: F401
from tests.pages.reading import ids_in, words_in
from tests.pages.test_authority import name_stand_in, shop  # noqa: F401
from tests.support.commands import command
from tests.support.documents import complaint_closure, contract_change, refund, webhook
from tests.support.gateway import call

NEW_YEARS_EVE = datetime(2025, 12, 31, 22, 56, tzinfo=UTC)


@pytest.fixture(autouse=True)
def _back_to_english():
    yield
    translation.deactivate()


def found(company, text, language="en", **query):
    response = company.page("history/", data={"q": text, **query}, headers={"Accept-Language": language})
    assert (response.status_code, response.context["listing"].search.errors) == (200, {}), text
    return ids_in(response)


def misses(company, expected):
    """Each search that finds something else than its proposals."""
    return [
        text
        for proposals, texts in expected
        for text in texts
        if sorted(found(company, text)) != sorted(proposal["id"] for proposal in proposals)
    ]


def rows_as_read(company, language):
    page = company.page("history/", headers={"Accept-Language": language}).text
    for proposal_id, row in re.findall(r'data-proposal="([^"]+)"[^>]*>(.*?)<div class="acts">', page, re.DOTALL):
        row = re.sub(r'<span class="clock.*?</span>', "", row)
        yield proposal_id, [" ".join(html.unescape(re.sub("<[^>]*>", "", line)).split()) for line in row.splitlines()]


def test_an_amount_is_found_in_any_notation_and_never_inside_another(acme):
    euros, dollars, more, forints, yen, dinars = (
        acme.submit(refund(amount, currency=currency, order_id=order))
        for amount, currency, order in [
            ("129.90", "EUR", "A"),
            ("129.90", "USD", "B"),
            ("1129.90", "EUR", "C"),
            ("12990", "HUF", "D"),
            ("600", "JPY", "E-25"),
            ("1.234", "KWD", "F"),
        ]
    )
    assert not misses(
        acme,
        [
            (
                [euros],
                ["€129.90", "€ 129.90", "129,90 €", "129,90\xa0EUR", "eur129.9", "129.90€", "€129", "€１２９.９０"],
            ),
            ([dollars], ["$129.90", "129,90 USD", "US$129.90"]),
            ([euros, dollars], ["129,90", "129.90", "129.9", "(129,90)"]),
            ([more], ["€1,129.90", "1.129,90", "1 129,90 €", "1\u202f129,90", "1’129.90", "1129,90"]),
            ([forints], ["12 990 Ft", "HUF 12,990", "12.990", "12990,- Ft", "12990", "12 990 ft refund"]),
            ([yen], ["¥600", "600 JPY"]),
            ([dinars], ["1,234", "KWD 1.234"]),
            ([euros, more], ["€"]),
            ([], ["€12", "29.90", "£129.90", "€129.91", "25 JPY", "9 €", "€" + "9" * 40]),
        ],
    )


def test_words_are_found_in_any_order_and_a_phrase_only_as_it_stands(acme):
    damaged = acme.submit(refund(order_id="A-10442", customer_name="Bank of O’Brien", payment_id="P-88"))
    late = acme.submit(refund("5", order_id="B", customer_name="D'Arcy Łódź", reason="Damaged box, arrived late"))
    closure = acme.submit(complaint_closure(resolution="Straße repaired – 10 cup set, 서울", reply="It was damaged"))
    assert not misses(
        acme,
        [
            ([damaged, late], ["refund damaged", "damaged  REFUND", "arrived damaged", "visszatérítés damaged"]),
            ([damaged], ['"arrived damaged"', "“Arrived damaged”", "„arrived damaged”", '"for order A-10442"']),
            ([damaged], ['"Refund €129.90 to Bank of O\'Brien"', "O'Brien", "o’brien", "O´Brien", "payment"]),
            ([damaged], ["#A-10442", "#a–10442 damaged", "order #A-10442,", "#P-88", "10442", "\u200bA-10442 refund"]),
            ([late], ["D’Arcy", "lodz", unicodedata.normalize("NFD", "ŁÓDŹ"), '"box arrived" refund', '"late']),
            ([closure], ["close complaint", "panasz", "with a reply", "STRASSE", "straße", "10 cup", "서울"]),
            ([], ['"damaged arrived"', '"refund arrived late"', "refund repaired", "contract", "d.maged", "\\", "#"]),
        ],
    )


@pytest.mark.parametrize("language", ["en", "hu"])
def test_whatever_is_copied_from_a_row_finds_it(acme, hook, language):
    acme.reconfigure(tenant={"slug": "acme", "timezone": "Europe/Budapest", "undo_seconds": 0})
    paid = acme.carry_out(refund("12990.50", currency="HUF", customer_id="C-1", customer_name="Tölgyfa Műhely"))
    acme.set(paid, created_at=NEW_YEARS_EVE)
    answered(acme, hook, 422, refund(customer_id="C-2", payment_id="P-2"))
    answered(acme, hook, 500, complaint_closure(reply="Sorry", customer_name="Anna"))
    decided(acme, "reject", acme.submit(contract_change(amount="180", currency="GBP")), reason="No")
    acme.decide("note", acme.submit(contract_change(customer_id="C-3")), reason="Rang")
    rows = list(rows_as_read(acme, language))
    assert len(rows) == 5
    for proposal_id, pieces in rows:
        line = next(filter(None, pieces))
        for text in [*filter(None, pieces), f'"{line}"']:
            assert proposal_id in found(acme, text, language), text
        assert found(acme, line, language) == [proposal_id]


def test_a_row_has_its_dates_in_the_tenants_zone_and_is_found_by_them(acme):
    acme.reconfigure(tenant={"slug": "acme", "timezone": "Europe/Budapest", "undo_seconds": 0})
    paid, contract = acme.carry_out(), acme.submit(contract_change())
    acme.set(paid, created_at=NEW_YEARS_EVE, settled_at=NEW_YEARS_EVE.replace(hour=23, minute=1))
    acme.set(contract, created_at=datetime(2024, 6, 5, 12, tzinfo=UTC))
    assert "31 Dec 2025 23:56 Settled 1 Jan 2026" in words_in(acme.page("history/"))
    assert not misses(
        acme,
        [
            ([paid], ["31 Dec 2025", "2025. dec. 31.", "December 31, 2025", "2026-01-01", "31.12.2025", "23:56"]),
            ([contract], ["1 Feb 2031", "2031. febr. 1.", "Feb 2031", "5 June"]),
            ([], ["30 Dec 2025", "31 Feb 2031", "22:56"]),
        ],
    )


def test_a_line_is_found_by_its_template_and_by_the_facts_that_it_shows(build, records):  # noqa: F811
    line = "Cancel {order_id}, {checks.booking.cabin} for {checks.booking.paid}: {amount}"
    company = build([BOOKING | {"amounts": ["paid"]}], name="trip", extends="refund", line=line)
    records["A"] |= {"cabin": "Első osztály", "ref": "unshown"}
    first, second = checked(company, kind="trip"), checked(company, "B", kind="trip")
    expected = [([first], ["elso osztaly", "€90.50", "90,5 cancel"]), ([first, second], ["cancel"]), ([], ["unshown"])]
    assert not misses(company, expected)


def test_a_held_call_is_found_by_its_arguments_and_a_pending_one_by_its_warning(gate):
    held = call(gate, "crm__delete", {"id": "C-1"}).output
    twins = [gate.submit(refund(amount, order_id="Z")) for amount in ("5", "6")]
    assert found(gate, held["line"]) == [held["id"]]
    assert twins[1]["id"] in found(gate, twins[1]["flags"][0]["message"])


def test_a_stand_ins_approval_is_found_under_both_names(shop):  # noqa: F811
    name_stand_in(shop, "lead", "Junior")
    proposal, _other = shop.approve(shop.submit(), "junior"), shop.submit()
    for who, expected in [("lead", [proposal["id"]]), ("junior", [proposal["id"]]), ("cfo", [])]:
        assert (found(shop, "", approver=f"{who}@example.com"), found(shop, who)) == (expected, expected)
    assert found(shop, "by Junior for Lead") == found(shop, "Junior (Lead helyett)") == [proposal["id"]]


def test_what_was_erased_is_not_found_in_any_spelling(acme):
    theirs = acme.carry_out(refund(order_id="A-1", customer_id="C-77", customer_name="Zsófia O’Hara", reason="Mouldy"))
    other = acme.carry_out(refund("5", customer_id="C-8", reason="A gift from O’Hara"))
    assert len(found(acme, "o'hara")) == 2
    command("erase", "acme", "C-77", "--also", "O'Hara", "--yes")
    gone = ["zsofia", "O’Hara", "o'hara", "hara", "mouldy", "#C-77", '"Zsófia O’Hara"', "refund mouldy"]
    assert not misses(acme, [([], gone), ([theirs], ["€129.90", "refund A-1"]), ([other], ["gift"])])


@pytest.mark.parametrize(
    "text",
    [
        "a" * 200,
        " ".join(map(str, range(70)))[:200],
        '"' + " ".join("aeo19€" * 16) + '"',
        "([{*+?\\^$|",
        "😀 ﷺ ² ٣ \u0301",
        "ﷺ" * 200,
    ],
    ids=["long word", "many numbers", "long phrase", "pattern", "other scripts", "expanding"],
)
def test_no_search_is_too_much_for_the_database(acme, text):
    acme.submit()
    assert (found(acme, text), acme.page("runs/", data={"q": text}).status_code) == ([], 200)


def test_an_approval_by_a_rule_is_found_by_the_rules_name(new_company, hook):
    own = {"name": "voucher", "connection": "vouchers", "schema": {"type": "object"}, "line": "Send a voucher"}
    company = new_company(
        connections=[webhook(name, f"{hook.url}/{name}") for name in ("payouts", "vouchers")],
        kinds=[{"name": "refund", "connection": "payouts"}, own],
        rules=[{"name": "Apró tételek", "kind": "voucher", "auto_approve": True}],
    )
    small = company.submit({"kind": "voucher", "payload": {}})
    company.carry_out()
    assert [found(company, text) for text in ("apro", '"Apró tételek"', "nagy")] == [[small["id"]], [small["id"]], []]


def test_a_search_makes_no_query_for_each_row_or_word(acme):
    def queries(text='refund "arrived damaged" €129.90 lead'):
        with CaptureQueriesContext(connection) as captured:
            assert found(acme, text)
        return len(captured)

    acme.carry_out()
    queries()
    few = queries()
    for _ in range(6):
        acme.carry_out()
    assert queries() == queries("refund") == few


def test_a_name_with_a_stroke_is_found_in_either_spelling_and_so_is_its_mention(acme):
    proposal = acme.submit(refund(reason="Paweł Søndergård rang"))
    for typed in ("paweł søndergård", "Pawel Sondergard"):
        assert ids_in(acme.page("history/", data={"q": typed})) == [proposal["id"]]
    assert "pawe" not in Mentions(["Paweł Søndergård"]).erased(acme.row(proposal).search_text)
