import csv
import io
import json
import re
from datetime import UTC, datetime

import openpyxl
import pytest

from tests.approvals.support import decided
from tests.support.documents import complaint_closure, contract_change, member, refund


def found(company, **query):
    return re.findall(r'data-proposal="([^"]+)"', company.page("history/", data=query).text)


def download(company, ending, **query):
    return b"".join(company.page(f"history.{ending}", data=query))


def table(company, **query):
    return list(csv.DictReader(io.StringIO(download(company, "csv", **query).decode("utf-8-sig"))))


def test_a_search_ignores_case_and_accents_and_prefers_an_id(acme):
    paid = acme.carry_out(refund(order_id="A-1", customer_id="C-7", customer_name="Tölgyfa Műhely", reason="Őrlő 100%"))
    other = acme.submit(refund(order_id="A-10", reason="Like A-1"))
    contract, complaint = (
        acme.submit(contract_change(contract_id="Kő-5")),
        acme.submit(complaint_closure(complaint_id=77)),
    )
    for text in ("a-1", "c-7", "TOLGYFA muhely", "orlo", "O\u030brlo\u030b", "%", "r-1", paid["id"], " A-1 "):
        assert found(acme, q=text) == [paid["id"]], text
    assert found(acme, q="A-1", in_text="on") == [other["id"], paid["id"]]
    assert (found(acme, q="KO-5"), found(acme, q="77"), found(acme, q="nowhere")) == (
        [contract["id"]],
        [complaint["id"]],
        [],
    )


def test_filters_combine_and_days_are_the_tenants(acme):
    acme.reconfigure(tenant={"slug": "acme", "timezone": "Europe/Budapest", "undo_seconds": 0})
    late, other = acme.carry_out(), acme.submit(contract_change(), agent="other-bot")
    acme.set(late, created_at=datetime(2025, 1, 31, 23, 30, tzinfo=UTC))
    for query in (
        {"state": "executed"},
        {"kind": "refund"},
        {"agent": "bot"},
        {"approver": "lead@example.com"},
        {"since": "2025-02-01", "until": "2025-02-01"},
        {"date": "settled", "since": "2025-02-02"},
    ):
        assert found(acme, **query) == [late["id"]], query
    assert (found(acme, until="2025-01-31"), found(acme, agent="other-bot", state="pending")) == ([], [other["id"]])


@pytest.mark.parametrize("query", [{"since": "01/02/2025"}, {"until": "9999-12-31"}, {"state": "paid"}, {"q": "\0"}])
def test_a_bad_filter_is_named_and_exports_nothing(acme, query):
    acme.submit()
    assert ('class="notice bad"' in acme.page("history/", data=query).text, found(acme, **query)) == (True, [])
    assert acme.page("history.csv", data=query).status_code == 400


def test_the_export_has_what_a_controller_needs_across_pages(acme, monkeypatch):
    monkeypatch.setattr("pages.exports.rows.PAGE", 2)
    acme.work(decided(acme, "edit", acme.submit(refund("12990.50", currency="HUF")), amount="9 000"))
    acme.approve(acme.submit(), "colleague")
    decided(acme, "reject", acme.submit(), reason="Too late")
    names = ("proposed_amount", "approved_amount", "executed_amount", "approved_by", "rejected_by", "reference")
    assert [[row[name] for name in names] for row in table(acme)] == [
        ["12990.50", "9000.00", "9000.00", "lead@example.com", "", "R-1"],
        ["129.90", "129.90", "", "colleague@example.com", "", ""],
        ["129.90", "", "", "", "lead@example.com", ""],
    ]
    first = list(openpyxl.load_workbook(io.BytesIO(download(acme, "xlsx"))).active.values)[1]
    assert (first[6:9], first[12].isoformat(" ") + "+00:00") == ((12990.5, 9000, 9000), table(acme)[0]["approved_at"])
    edited, _, rejected = map(json.loads, download(acme, "jsonl").splitlines())
    assert (edited["proposed"]["amount"], edited["edited"]["amount"], rejected["decisions"][0]["reason"]) == (
        "12990.50",
        "9000.00",
        "Too late",
    )
    assert len(table(acme, state="rejected")) == 1


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1+A1", "@SUM(A1)", "x;=1+1", "{=1+1}", "<r><t>x</t></r>"])
def test_no_text_becomes_a_formula(acme, text):
    acme.submit(refund(order_id=text))
    [row] = table(acme)
    assert not any(piece.startswith(tuple("=+-@")) for cell in row.values() for piece in cell.split(";"))
    cell = openpyxl.load_workbook(io.BytesIO(download(acme, "xlsx"))).active["D2"]
    assert (cell.data_type, cell.value.strip()) == ("s", text)


def test_a_workbook_past_its_limit_is_refused(acme, monkeypatch):
    monkeypatch.setattr("pages.exports.files.MOST_IN_A_WORKBOOK", 1)
    acme.submit(), acme.submit()
    assert "take the CSV" in acme.page("history.xlsx").text


def test_a_note_is_shown_and_found_and_changes_nothing_for_the_agent(acme):
    proposal = acme.submit()
    assert acme.decide("note", proposal, reason="<b>Rang</b> Zoltán").status_code == 302
    assert "&lt;b&gt;Rang&lt;/b&gt;" in acme.page(f"proposals/{proposal['id']}/", "colleague").text
    assert (found(acme, q="zoltan"), "1 note" in acme.page().text) == ([proposal["id"]], True)
    assert acme.get(proposal) == proposal | {"sequence": 2}


def test_passing_moves_a_proposal_to_a_team_that_can_approve_it(new_company):
    people = [
        member("lead"),
        member("colleague", teams=["finance"]),
        member("junior", teams=["trainees"], limits={"EUR": "5"}),
    ]
    shop = new_company(members=people)
    proposal = shop.submit()
    assert [shop.decide("pass", proposal, team=team).status_code for team in ("trainees", "nobody", "finance")] == [
        422,
        422,
        302,
    ]
    assert [proposal["id"] in shop.page(who=who).text for who in ("lead", "colleague")] == [False, True]
    shop.reconfigure(members=[member("colleague")])
    assert proposal["id"] in shop.page().text
