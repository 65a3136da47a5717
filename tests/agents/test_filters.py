import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils.http import urlsafe_base64_encode

from tests.agents.test_api import ids, listed
from tests.support.documents import complaint_closure, refund


def faulty(company, query):
    response = company.api().get(f"/api/v1/proposals?{query}")
    assert response.status_code == 422, query
    return [error["path"] for error in response.json()["errors"]]


def test_filters_combine_and_compare_ids_in_their_normal_form(acme, new_company):
    order = acme.submit(refund(order_id="A-1", customer_id="C-1"))
    other_order = acme.submit(refund(order_id="A-10", customer_id="c-1"))
    complaint = acme.submit(complaint_closure(complaint_id="#a-1"))
    acme.submit(refund(order_id="A-1", customer_id="C-1"), agent="other-bot")
    new_company().submit(refund(order_id="A-1", customer_id="C-1"))
    acme.approve(other_order)
    for query, expected in [
        ({"subject": " #a–1"}, [complaint, order]),
        ({"customer": "Ｃ-1"}, [other_order, order]),
        ({"kind": "complaint_closure"}, [complaint]),
        ({"subject": "A-1", "kind": "refund"}, [order]),
        ({"subject": "A-10", "customer": "C-1"}, [other_order]),
        ({"customer": "C-1", "state": "pending"}, [order]),
        ({"subject": "A"}, []),
        ({"kind": "tool_call"}, []),
    ]:
        assert ids(listed(acme, **query)["items"]) == ids(expected), query


def test_a_kind_that_is_no_longer_granted_can_still_be_listed(acme):
    proposal = acme.submit()
    acme.reconfigure(agents=[{"name": "bot", "kinds": ["complaint_closure"]}])
    assert ids(listed(acme, kind="refund")["items"]) == [proposal["id"]]


def test_a_cursor_keeps_its_filters(acme):
    made = [acme.submit(refund(customer_id=customer)) for customer in ["Ő&1", "C-2"] * 3]
    first = listed(acme, customer="Ő&1", limit=1)
    second = listed(acme, customer="ő&1", limit=1, cursor=first["next_cursor"])
    third = listed(acme, cursor=second["next_cursor"])
    assert ids(first["items"] + second["items"] + third["items"]) == ids(made[4::-2])
    assert third["next_cursor"] is None

    assert faulty(acme, f"customer=C-2&cursor={first['next_cursor']}") == ["cursor"]
    position = first["next_cursor"].partition(".")[0]
    for packed in ("é", "x", urlsafe_base64_encode(b"\xff"), urlsafe_base64_encode(b"proposer=2")):
        assert faulty(acme, f"cursor={position}.{packed}") == ["cursor"]


def test_a_filter_that_cannot_apply_is_named_rather_than_ignored(acme):
    for query, paths in [
        ("order_id=A-1&sbject=A-1", ["order_id", "sbject"]),
        ("subject=A-1&subject=A-2", ["subject"]),
        ("subject=&customer=%20%00&kind=", ["subject", "customer", "kind"]),
        ("kind=refnud", ["kind"]),
        ("kind=%00", ["kind"]),
    ]:
        assert faulty(acme, query) == paths


@pytest.mark.skipif(connection.vendor != "sqlite", reason="PostgreSQL plans by statistics, which need many rows.")
@pytest.mark.parametrize("name", ["subject", "customer"])
def test_an_id_is_found_through_its_index(acme, name):
    with CaptureQueriesContext(connection) as captured:
        listed(acme, **{name: "A-1"}, kind="refund", state="executed")
    [sql] = [query["sql"] for query in captured if f'"{name}_key" = ' in query["sql"]]
    with connection.cursor() as cursor:
        plan = str(cursor.execute(f"EXPLAIN QUERY PLAN {sql}").fetchall())
    assert f"INDEX proposal_{name} " in plan
