"""Totals, duplicates and "one at a time" span rows, so changes are serialised by subject and by customer.

The order is always subject, customer, row. SQLite needs none of it: its transactions run one at a time.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from uuid import UUID

from django.db import connection, transaction

from approvals.lifecycle.outdating import outdating_at_the_end
from approvals.models import Proposal
from approvals.refusals import Outdated
from tenants import logs, statements

PLACE = """
    pg_advisory_xact_lock(hashtextextended('s' || COALESCE(NULLIF(subject_key, ''), repeat_digest), tenant_id)),
    CASE WHEN customer_key <> '' THEN pg_advisory_xact_lock(hashtextextended('c' || customer_key, tenant_id)) END
"""
NEW = "(VALUES (%s::bigint, %s, %s, %s)) AS new (tenant_id, subject_key, customer_key, repeat_digest)"


def lock_place_of(new: Proposal) -> None:
    if connection.vendor == "postgresql":
        values = [new.tenant_id, new.subject_key, new.customer_key, new.repeat_digest]
        statements.run(f"SELECT {PLACE} FROM {NEW}", values)  # noqa: S608


@contextmanager
def locked(proposal_id: UUID) -> Iterator[Proposal]:
    """One transaction, with the proposal as it stands now. Raises Proposal.DoesNotExist."""
    outdated = None
    with transaction.atomic(), outdating_at_the_end():
        if not (found := statements.select_locked(Proposal, "id = %s", proposal_id, first=PLACE)):
            raise Proposal.DoesNotExist
        logs.about(proposal_id=proposal_id, trace_id=found[0].trace_id)
        try:
            yield found[0]
        except Outdated as refusal:
            outdated = refusal
    if outdated:
        raise outdated
