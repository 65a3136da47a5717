import pytest

from tests.pages.reading import HTMX, ids_in, words_in
from tests.support.documents import refund
from tests.support.targets import Reply

both_ways = pytest.mark.parametrize("headers", [None, HTMX], ids=["plain form", "htmx"])


@both_ways
@pytest.mark.parametrize(
    ("action", "who", "fields", "status", "words"),
    [
        ("approve", "auditor", {}, 403, "Only a supervisor"),
        ("approve", "lead", {"version": 7}, 409, "has changed since you saw it"),
        ("approve", "lead", {"version": "one"}, 422, "number of the version"),
        ("undo", "lead", {}, 409, "cannot be done"),
        ("reject", "lead", {"reason": " "}, 422, "Pick or type a reason"),
        ("edit", "lead", {"order_id": "another"}, 422, "cannot be edited"),
        ("edit", "lead", {"amount": "1.234"}, 422, "amount:"),
    ],
)
def test_a_refusal_says_why_and_changes_nothing(acme, headers, action, who, fields, status, words):
    proposal = acme.submit()
    response = acme.decide(action, proposal, who, headers=headers, **fields)
    assert response.status_code == status
    assert words in words_in(response)
    assert acme.get(proposal) == proposal


@both_ways
def test_the_second_decider_learns_who_was_first(acme, headers):
    proposal = acme.submit()
    acme.approve(proposal, "colleague")
    response = acme.decide("reject", proposal, headers=headers, reason="Too late")
    assert response.status_code == 409
    assert "Colleague has already decided" in words_in(response)


def test_a_refused_form_keeps_what_was_typed(acme):
    response = acme.decide("edit", acme.submit(), amount="12,5 or so", reason="My own words")
    assert 'value="12,5 or so"' in response.text
    assert "My own words" in response.text


def test_success_is_a_redirect_or_for_htmx_the_new_row(acme):
    assert acme.decide("approve", acme.submit()).url == "/t/acme/"
    proposal = acme.submit()
    response = acme.decide("approve", proposal, headers=HTMX)
    assert ids_in(response) == [proposal["id"]]
    assert 'data-state="approved"' in response.text


def test_a_get_never_decides(acme):
    proposal = acme.submit()
    assert acme.page(f"proposals/{proposal['id']}/approve?version=1").status_code == 405
    assert acme.get(proposal) == proposal


def test_a_proposal_of_another_tenant_is_not_found(acme, new_company):
    theirs = new_company().submit()
    assert acme.page(f"proposals/{theirs['id']}/").status_code == 404
    assert acme.decide("approve", theirs).status_code == 404


@both_ways
def test_an_edit_that_was_only_saved_says_so_and_its_row_shows_the_old_amount(new_company, headers):
    company = new_company(rules=[{"name": "Large", "when": "amount > 200", "warn": "Look twice"}])
    answers = [company.decide("edit", company.submit(), headers=headers, amount=amount) for amount in ("300", "100")]
    only_saved, approved = answers if headers else (company.page(), company.page("history/"))
    assert "Saved, but not approved: the new terms have a warning." in words_in(only_saved)
    assert "Saved, but" not in approved.text
    assert all("Edited from €129.90" in words_in(page) for page in (only_saved, approved))


def test_an_edit_that_leaves_the_amount_alone_is_not_marked_as_one_of_the_amount(acme):
    assert "Edited from" not in acme.decide("edit", acme.submit(), headers=HTMX, reason="In other words").text


@pytest.mark.parametrize("first", ["executed", "failed"])
@pytest.mark.parametrize("second", ["executed", "failed"])
def test_the_second_to_settle_an_unknown_learns_who_was_first_and_not_who_approved(acme, hook, first, second):
    hook.script.append(Reply(500))
    unknown = acme.carry_out()
    acme.decide("resolve", unknown, "colleague", outcome=first, reason="Looked it up")
    answer = acme.decide("resolve", unknown, headers=HTMX, outcome=second, reason="So did I")
    assert answer.status_code == 409
    assert f"Colleague has already recorded it as {first}." in words_in(answer)


@pytest.mark.parametrize(
    ("typed", "currency", "advice"),
    [
        ("1.234", "EUR", "EUR has 2 decimals. If you mean 1234, write it without a separator."),
        ("1.230", "EUR", "Write 1230 or 1.23."),
        ("1,500", "JPY", "JPY has 0 decimals. If you mean 1500, write it without a separator."),
        ("1,234", "KWD", "Write 1234 or 1.234."),
    ],
)
def test_an_ambiguous_amount_gets_only_advice_that_would_be_accepted(acme, typed, currency, advice):
    assert advice in words_in(acme.decide("edit", acme.submit(refund("5000", currency=currency)), amount=typed))
