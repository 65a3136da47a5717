from datetime import timedelta
from uuid import uuid4

import pytest
from django.utils import timezone

from pages import listings
from tests.pages.reading import caught_up, ids_in, link_in, words_in
from tests.support.documents import complaint_closure, contract_change, member, refund
from tests.support.targets import Reply


def test_the_queue_puts_the_most_urgent_first_and_the_history_the_newest(acme):
    first, urgent, last = acme.submit(), acme.submit(refund() | {"expires_in": 600}), acme.submit()
    assert ids_in(acme.page()) == [urgent["id"], first["id"], last["id"]]
    assert ids_in(acme.page("history/")) == [last["id"], urgent["id"], first["id"]]


def test_the_summary_says_how_long_the_oldest_has_waited(acme):
    acme.submit()
    acme.set(acme.submit(), created_at=timezone.now() - timedelta(hours=3))
    assert "2 proposals, the oldest for 3 h" in words_in(acme.page())


def test_the_filter_shows_one_kind(acme):
    acme.submit()
    change = acme.submit(contract_change())
    assert ids_in(acme.page("?kind=contract_change")) == [change["id"]]
    assert ids_in(acme.page("?kind=complaint_closure")) == ids_in(acme.page("?kind=no_such_kind")) == []


def test_the_next_page_keeps_the_filter_and_skips_nothing_when_rows_leave(acme, monkeypatch):
    monkeypatch.setattr(listings, "PAGE_SIZE", 2)
    refunds = [acme.submit() for _ in range(3)]
    acme.submit(contract_change())
    first = acme.page("?kind=refund")
    assert ids_in(first) == [proposal["id"] for proposal in refunds[:2]]
    acme.decide("reject", refunds[0], reason="No")
    second = acme.page(link_in(first, "Next page"))
    assert ids_in(second) == [refunds[2]["id"]]
    assert link_in(second, "Next page") is None
    assert link_in(second, "First page") == "/t/acme/?kind=refund"


@pytest.mark.parametrize("query", ["cursor=nonsense", f"cursor={'9' * 17}-{'0' * 31}"])
def test_a_malformed_address_is_a_bad_request(acme, query):
    assert acme.page(f"?{query}").status_code == caught_up(acme, f"?{query}").status_code == 400


def test_a_page_may_name_many_rows_and_only_by_their_ids(acme):
    assert caught_up(acme, "history/", shown=[str(uuid4()) for _ in range(1000)]).status_code == 200
    assert caught_up(acme, shown=["x"]).status_code == caught_up(acme, changed=["\0"]).status_code == 400


def test_only_failed_and_unknown_actions_need_attention(acme, hook):
    hook.script.extend([Reply(400), Reply(500), Reply(200)])
    failed, unknown, _executed = (acme.carry_out() for _ in range(3))
    acme.submit()
    assert ids_in(acme.page("attention/")) == [failed["id"], unknown["id"]]


@pytest.mark.parametrize("body", [refund(), contract_change(), complaint_closure()], ids=lambda body: body["kind"])
def test_a_line_that_shows_all_its_terms_is_approved_from_the_row(acme, body):
    acme.submit(body)
    page = acme.page()
    assert "/approve" in page.text
    assert link_in(page, "Review") is None


@pytest.mark.parametrize(
    ("body", "flags"),
    [
        (complaint_closure(reply="We are sorry."), []),
        (contract_change(changes=[{"field": f"term_{n}", "from": "a", "to": "b"} for n in range(9)]), []),
        (refund(), [{"code": "rule", "message": "This agent is on trial."}]),
    ],
    ids=["a reply to the customer", "more changes than fit", "a warning"],
)
def test_a_row_that_cannot_tell_everything_is_approved_only_from_its_panel(acme, body, flags):
    proposal = acme.submit(body)
    acme.set(proposal, flags=flags)
    page = acme.page()
    assert "/approve" not in page.text
    assert "/approve" in acme.browser().get(link_in(page, "Review")).text


def test_an_auditor_sees_the_rows_but_no_way_to_decide(acme):
    proposal = acme.submit()
    for path in ("", f"proposals/{proposal['id']}/", f"proposals/{proposal['id']}/?form=reject"):
        page = acme.page(path, "auditor")
        assert ids_in(page) == [proposal["id"]]
        assert "hx-post" not in page.text


def test_catching_up_sends_only_the_changed_rows_and_the_new_ones(acme):
    same, changed, new = acme.submit(), acme.submit(), acme.submit()
    acme.decide("reject", changed, reason="No")
    answer = caught_up(acme, shown=[same["id"], changed["id"]], changed=[changed["id"]])
    assert ids_in(answer) == [changed["id"], new["id"]]


def test_catching_up_gives_away_nothing_of_another_tenant(acme, new_company):
    theirs = new_company().submit()["id"]
    answer = caught_up(acme, shown=[theirs], open=[theirs], changed=[theirs])
    assert answer.status_code == 200
    assert theirs not in answer.text


def test_a_queue_has_the_rows_of_every_audience_that_the_member_is_in(new_company):
    limits = {"lead": "100", "colleague": "200", "chief": "300"}
    members = [member(name, limits={"EUR": most}) for name, most in limits.items()]
    company = new_company(members=[*members, member("admin", ["admin"])])
    ids = [company.submit(refund(amount))["id"] for amount in ("50", "150", "250")]
    assert [ids_in(company.page(who=name)) for name in limits] == [ids[:1], ids[:2], ids]
