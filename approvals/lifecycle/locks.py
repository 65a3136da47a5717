"""Totals, duplicates and "one at a time" span rows, so changes are serialised by subject and by customer.

The order is always subject, customer, row, and last the daily limits of an approver.
SQLite needs none of it: its transactions run one at a time.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from uuid import UUID

from django.db import transaction

from approvals.checks.findings import Findings
from approvals.errors import Outdated
from approvals.lifecycle import queries
from approvals.lifecycle.invalidation import outdating_at_the_end
from approvals.models import Proposal
from formats.ids import id_key
from infra import logs


@contextmanager
def locked(proposal_id: UUID, *, findings: Findings | None = None) -> Iterator[Proposal]:
    """One transaction, with the proposal as it stands now. Raises Proposal.DoesNotExist.

    `findings` may move it to another subject or customer, whose locks are then taken too.
    """
    outdated = None
    with transaction.atomic(), outdating_at_the_end():
        if findings and (findings.subject or findings.customer):
            queries.lock_old_and_new(proposal_id, id_key(findings.subject), id_key(findings.customer))
        proposal = queries.lock_proposal(proposal_id)
        logs.about(proposal_id=proposal_id, trace_id=proposal.trace_id)
        try:
            yield proposal
        except Outdated as refusal:
            outdated = refusal
    if outdated:
        raise outdated
