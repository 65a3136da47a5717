"""Statements per request decide the throughput, so a new one has to be added on purpose."""

from contextlib import contextmanager

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from approvals.lifecycle.queries import POSSIBLE_REPEATS
from approvals.models import Proposal
from tests.support.documents import complaint_closure, contract_change, refund

LOCK = 1 if connection.vendor == "postgresql" else 0


@contextmanager
def statements(expected):
    """Savepoints are left out: they stand in for BEGIN and COMMIT inside a test's transaction."""
    with CaptureQueriesContext(connection) as captured:
        yield
    run = [sql for query in captured if "SAVEPOINT" not in (sql := query["sql"] or "(prepared)")]
    assert len(run) == expected, "\n".join(run)


@pytest.fixture
def warm(acme):
    """The configuration is cached, the key's use is noted and the supervisor is signed in."""
    acme.carry_out()
    return acme


def fill(company, rows):
    for build in [refund, contract_change, complaint_closure] * rows:
        company.submit(build())


@pytest.mark.parametrize("headers", [{}, {"Idempotency-Key": "k-1"}])
def test_a_submission_takes_five_statements(warm, headers):
    with statements(5 + LOCK):  # Key, repeat, siblings, proposal, audit event.
        warm.submit(headers=headers)


def test_an_approval_takes_ten_statements(warm):
    proposal = warm.submit()
    # Session, account, tenant, last decision, proposal, siblings, decision, update, outdating, audit event.
    with statements(10):
        assert warm.decide("approve", proposal, headers={"Mehet-Seen-For": "3000"}).status_code == 302


def test_carrying_an_action_out_takes_fifteen_statements(warm):
    proposal = warm.approve(warm.submit())
    with statements(15):
        warm.work_unseen(proposal)


@pytest.mark.parametrize("others", [1, 30])
def test_a_submission_loads_no_other_proposal_of_its_order_or_customer(warm, others, monkeypatch):
    for number in range(others):
        warm.submit(refund(f"{number + 1}", order_id="A-1", customer_id="C-1"))
    loaded, load = [], Proposal.from_db
    monkeypatch.setattr(Proposal, "from_db", lambda *row, **options: loaded.append(row) or load(*row, **options))
    warm.submit(refund("99", order_id="A-1", customer_id="C-1"))
    assert loaded == []


def test_a_repeat_is_not_sought_among_all_that_its_agent_has_sent(warm):
    """PostgreSQL keeps the plan that it made while the table was small."""
    fill(warm, 7)
    one = Proposal.of_all_tenants().first()
    statement = POSSIBLE_REPEATS.replace(":tenant", str(one.tenant_id)).replace(":proposer", str(one.proposer_id))
    statement = statement.replace(":digest", "'new'").replace(":subject", "'A-1'")
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("SET LOCAL enable_seqscan = off")
        cursor.execute(f"{connection.ops.explain_query_prefix()} {statement}")
        plan = str(cursor.fetchall())
    assert ("proposal_same_payload" in plan, "proposal_by_proposer" in plan) == (True, False), plan
    if connection.vendor == "sqlite":  # PostgreSQL may read either small index, depending on its statistics.
        assert "proposal_changed_payload" in plan


@pytest.mark.parametrize("rows", [1, 20])
def test_the_queue_takes_as_many_statements_however_long_it_is(new_company, rows):
    company = new_company(undo_seconds=60)
    fill(company, rows)
    for _ in range(rows):
        company.approve(company.submit())
    with statements(13):
        assert company.page().status_code == 200


@pytest.mark.parametrize("rows", [1, 10])
def test_the_api_list_takes_three_statements_however_long_it_is(warm, rows):
    for _ in range(rows):
        warm.approve(warm.submit())
    with statements(3):
        assert len(warm.api().get("/api/v1/proposals").json()["items"]) == rows + 1
