"""A tenant's latest approvals, which say what is much money there and what is usual."""

from datetime import timedelta
from typing import NamedTuple
from uuid import UUID

from approvals.models import Decision, Verdict

HOW_MANY = 200


class Approval(NamedTuple):
    amount_minor: int | None
    currency: str
    member_id: int | None  # A rule has none.
    looked: timedelta | None
    batch: UUID | None


def recent_approvals() -> list[Approval]:
    standing = Decision.objects.filter(verdict=Verdict.APPROVE, voided=False).order_by("-at")
    rows = standing.values_list("proposal__amount_minor", "proposal__currency", "member", "looked", "batch")
    return [Approval(*row) for row in rows[:HOW_MANY]]
