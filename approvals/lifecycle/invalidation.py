"""Marks the waiting proposals that a change concerns. The sweep reassesses them, each in a transaction of its own."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from django.db import connection

from approvals.assessment.totals_and_duplicates import OTHERS, identity
from approvals.models import COMMITTED, Proposal, State
from infra.db import sql

MOST_OUTDATED = 100  # For one change, the most urgent first. Any other is reassessed when someone decides it.
ALL = 2**31 - 1
# `state || ''` rules out the indexes of all waiting proposals, as `tenant_id + 0` does the tenant's.
CONCERNED = """
    SELECT id {others} AND NOT is_outdated
        AND ((subject_key = :subject AND :subject <> '') OR (customer_key = :customer AND :customer <> ''))
        AND (state || '' = 'pending' OR (state || '' = 'approved' AND :is_alarming))
        AND (:concerns_all OR (created_at, id) < (:created_at, :id)
            OR (flags = '[]' AND (subject_key = :subject OR amount_minor = :amount)))
    ORDER BY due_at LIMIT :most {lock}
"""


_noted: ContextVar[list[dict[str, Any]]] = ContextVar("outdated")


@contextmanager
def outdating_at_the_end() -> Iterator[None]:
    """The marks lock rows. Made last and without waiting, they can be no part of a deadlock."""
    token = _noted.set([])
    try:
        yield
        lock = "FOR NO KEY UPDATE SKIP LOCKED" if connection.vendor == "postgresql" else ""
        for parameters in _noted.get():
            # In two steps, since a join that was planned for a young table goes on reading every row.
            if found := sql.run_named(CONCERNED.format(others=OTHERS, lock=lock), parameters):
                Proposal.objects.filter(pk__in=[pk for (pk,) in found]).update(is_outdated=True)
    finally:
        _noted.reset(token)


def note_change(proposal: Proposal, previous: str, *, is_edited: bool) -> None:
    before, after = (state in COMMITTED for state in (previous, proposal.state))
    has_ended_or_returned = (before or previous == State.PENDING) != (after or proposal.state == State.PENDING)
    is_doubt = previous != proposal.state and State.UNKNOWN in (previous, proposal.state)
    # An approval alone is news only to older proposals, since younger ones have counted it all along.
    concerns_all = has_ended_or_returned or is_doubt or is_edited
    # An approved one is reassessed before it is sent. Only what would send it back cannot wait for that.
    is_alarming = is_doubt or (after and has_ended_or_returned)
    if (concerns_all or before != after) and (proposal.subject_key or proposal.customer_key):
        reach = {
            "concerns_all": concerns_all,
            "is_alarming": is_alarming,
            "most": ALL if is_alarming else MOST_OUTDATED,
        }
        _noted.get().append(identity(proposal) | reach)


def outdate_related(proposal: Proposal) -> None:
    """In place of whatever less was noted for it."""
    noted = _noted.get()
    if proposal.subject_key and not any(each["id"] == proposal.pk and each["concerns_all"] for each in noted):
        noted[:] = [each for each in noted if each["id"] != proposal.pk]
        noted.append(identity(proposal) | {"concerns_all": True, "is_alarming": False, "most": MOST_OUTDATED})
