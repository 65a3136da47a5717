import pytest

from tests.pages.reading import HTMX, ids_in, words_in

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
