"""Totals, duplicates and "one at a time" span rows, so changes are serialised by subject and by customer.

The order is always subject, customer, row. SQLite needs none of it: its transactions run one at a time.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from uuid import UUID

from django.db import transaction

from approvals.errors import Outdated
from approvals.lifecycle import queries
from approvals.lifecycle.invalidation import outdating_at_the_end
from approvals.models import Proposal
from formats.ids import id_key
from infra import logs


@contextmanager
def locked(proposal_id: UUID, *, also_customer: str = "") -> Iterator[Proposal]:
    """One transaction, with the proposal as it stands now. Raises Proposal.DoesNotExist.

    `also_customer` is one whom a check has found, and whom the proposal may be about to move to.
    """
    outdated = None
    with transaction.atomic(), outdating_at_the_end():
        if also_customer:
            queries.lock_subject_and_two_customers(proposal_id, id_key(also_customer))
        proposal = queries.lock_proposal(proposal_id)
        logs.about(proposal_id=proposal_id, trace_id=proposal.trace_id)
        try:
            yield proposal
        except Outdated as refusal:
            outdated = refusal
    if outdated:
        raise outdated
