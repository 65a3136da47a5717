"""What other proposals of its family mean for one: totals, duplicates, and earlier trouble on its subject."""

from datetime import datetime, timedelta
from itertools import chain
from typing import Any, NamedTuple
from uuid import UUID

from django.utils import timezone

from approvals.flags import Flag
from approvals.models import Decision, Proposal, State, Verdict
from tenants import statements

CUSTOMER_WINDOW = timedelta(days=30)
DUPLICATE_WINDOW = timedelta(hours=24)
COMMITTED = (State.APPROVED, State.EXECUTING, State.EXECUTED, State.UNKNOWN)
LARGEST_TOTAL = 2**63 - 1


class Row(NamedTuple):
    id: UUID
    state: str
    subject: str
    customer: str
    amount_minor: int | None
    currency: str
    created_at: datetime


class Neighbours:
    """One query finds them all. The caller holds the subject's and the customer's lock."""

    def __init__(self, proposal: Proposal) -> None:
        self.proposal, self.since = proposal, timezone.now() - CUSTOMER_WINDOW
        near: dict[str, list[Any]] = {"subject = %s": [proposal.subject]} if proposal.subject else {}
        if proposal.customer:
            near["customer = %s AND created_at >= %s"] = [proposal.customer, self.since]
        condition, parameters = f"family = %s AND ({' OR '.join(near)})", [proposal.family, *chain(*near.values())]
        found = map(Row._make, statements.values(Proposal, Row._fields, condition, *parameters) if near else [])
        others = sorted((row for row in found if row.id != proposal.pk), key=lambda row: row.created_at)
        self.on_subject = [row for row in others if proposal.subject and row.subject == proposal.subject]
        self.counted = [row for row in others if self._counts(row)]

    def _counts(self, row: Row) -> bool:
        is_older = (row.created_at, row.id) < (self.proposal.created_at, self.proposal.pk)
        return row.state in COMMITTED or (row.state == State.PENDING and is_older)

    def _total(self, rows: list[Row]) -> int:
        others = sum(row.amount_minor or 0 for row in rows if row.currency == self.proposal.currency)
        return min((self.proposal.amount_minor or 0) + others, LARGEST_TOTAL)

    def totals(self) -> dict[str, int]:
        customer = self.proposal.customer
        by_subject = self._total([row for row in self.on_subject if self._counts(row)])
        recent = [row for row in self.counted if row.customer == customer and row.created_at >= self.since]
        by_customer = self._total(recent) if customer else by_subject
        return {"subject_total_minor": by_subject, "customer_total_minor": by_customer}

    def unknown_siblings(self) -> list[Flag]:
        message = "An earlier action on this subject may have happened"
        unknown = [row for row in self.on_subject if row.state == State.UNKNOWN]
        return [Flag(code="unknown_sibling", message=message, proposal=str(row.id)) for row in unknown]

    def duplicates(self) -> list[Flag]:
        proposal = self.proposal
        if same := [row for row in self.on_subject if self._counts(row)]:
            return [
                Flag(code="duplicate", message=f"{proposal.subject} has another proposal", proposal=str(same[-1].id))
            ]
        alike = [
            row
            for row in self.counted
            if (row.customer, row.amount_minor, row.currency)
            == (proposal.customer, proposal.amount_minor, proposal.currency)
            and abs(row.created_at - proposal.created_at) <= DUPLICATE_WINDOW
        ]
        if alike and proposal.amount_minor:
            return [Flag(code="duplicate", message="Same customer and amount within a day", proposal=str(alike[-1].id))]
        return []

    def rejections(self) -> list[Flag]:
        rejected = [row.id for row in self.on_subject if row.state == State.REJECTED]
        if not rejected:
            return []
        last = Decision.objects.filter(proposal__in=rejected, verdict=Verdict.REJECT, member__isnull=False).last()
        message = f"One for {self.proposal.subject} was rejected before"
        return [Flag(code="previously_rejected", message=message, proposal=str(last.proposal_id))] if last else []
