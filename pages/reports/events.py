"""What happened to proposals in a period. Each event counts at its own time, so one proposal can span several days."""

from dataclasses import dataclass
from datetime import date, datetime

from django.db.models import Case, Count, F, Q, QuerySet, Sum, Value, When
from django.db.models.functions import TruncDate

from approvals.models import Proposal, State
from pages.search import WAS_APPROVED

IS_EDITED = Q(original_payload__isnull=False)


@dataclass(frozen=True)
class Events:
    """Those that have their name, day, agent, kind and currency in common."""

    name: str  # "proposed", "approved", "edited" (approved after an edit), or the state in which they settled.
    day: date
    agent_id: int
    kind_id: int
    currency: str
    is_settled: bool
    count: int
    minor: int
    saved_minor: int  # By edits.


def approved_since(proposals: QuerySet[Proposal], since: datetime) -> QuerySet[Proposal]:
    return proposals.filter(WAS_APPROVED, approved_at__gte=since)


def _grouped(proposals: QuerySet[Proposal], name: F | Value | Case, column: str) -> list[Events]:
    groups = proposals.annotate(
        name=name, day=TruncDate(column), has_settled=Case(When(settled_at=None, then=False), default=True)
    ).values_list("name", "day", "proposer", "kind", "currency", "has_settled")
    sums = groups.annotate(
        count=Count("pk"),
        minor=Sum("amount_minor", default=0),
        saved=Sum(F("proposed_minor") - F("amount_minor"), default=0),
    )
    return [Events(*row) for row in sums.order_by()]


def events_since(proposals: QuerySet[Proposal], since: datetime) -> list[Events]:
    approval = Case(When(IS_EDITED, then=Value("edited")), default=Value("approved"))
    return [
        *_grouped(proposals.filter(created_at__gte=since), Value("proposed"), "created_at"),
        *_grouped(approved_since(proposals, since), approval, "approved_at"),
        *_grouped(proposals.filter(settled_at__gte=since), F("state"), "settled_at"),
    ]


def overdue_since(proposals: QuerySet[Proposal], since: datetime) -> int:
    """One without an earlier deadline becomes overdue by expiring."""
    expired = proposals.filter(is_escalated=False, state=State.EXPIRED, settled_at__gte=since)
    return proposals.filter(is_escalated=True, due_at__gte=since).count() + expired.count()
