"""What other proposals of its family mean for one: totals, duplicates, and its subject's earlier outcomes."""

from collections.abc import Collection
from datetime import timedelta
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone

from approvals.changes import Changes
from approvals.flags import Flag
from approvals.models import COMMITTED, Decision, Proposal, State, Verdict
from formats.messages import Message
from infra.db import sql

CUSTOMER_WINDOW = timedelta(days=30)
DUPLICATE_WINDOW = timedelta(hours=24)
LARGEST_TOTAL = 2**63 - 1
BILLION = 10**9
ALIKE = Message("Same customer and amount within a day")

_COMMITTED_STATES = ", ".join(repr(state.value) for state in COMMITTED)
_COMMITTED = f"state IN ({_COMMITTED_STATES})"
_OLDER = "(state = 'pending' AND (created_at, id) < (:created_at, :id))"
OTHERS = "FROM approvals_proposal WHERE tenant_id + 0 = :tenant AND family = :family AND id <> :id"
_BILLIONS = f"amount_minor / {BILLION}"
# An amount is summed in two halves, since SQLite raises where a sum overflows.
_HALVES = (_BILLIONS, f"amount_minor - {_BILLIONS} * {BILLION}")
# One on hold may have been paid since its backup was made, whatever its state.
_TWIN_SORTS = (
    *(f"{_COMMITTED} OR is_on_hold", "state = 'executed' AND needs_attention", _OLDER, "state = 'pending'"),
    f"id = :named AND ({_COMMITTED} OR is_on_hold OR state = 'pending')",
)
_TWINS = ", ".join(f"MAX(CAST(id AS TEXT)) FILTER (WHERE {each})" for each in _TWIN_SORTS)
_IS_IN_TOTAL = f"currency = :currency AND ({_COMMITTED} OR {_OLDER})"
_OF_THE_CUSTOMER = f"""{OTHERS} AND customer_key = :customer AND :customer <> '' AND currency = :currency
    AND (subject_key <> :subject OR :subject = '')"""


def _sums(only: str = "") -> str:
    return ", ".join(f"COALESCE(SUM({half}) {only}, 0)" for half in _HALVES)


# Each of its two rows is a `Summary`. A customer may have thousands, so each of their parts has an index of its own.
SUMMARIES = f"""
    SELECT {_sums(f"FILTER (WHERE {_IS_IN_TOTAL})")}, {_TWINS},
        COUNT(*) FILTER (WHERE state = 'unknown'), COUNT(*) FILTER (WHERE state = 'rejected'),
        COUNT(*) FILTER (WHERE doubt_overruled), 1 AS position
    {OTHERS} AND subject_key = :subject AND :subject <> ''
    UNION ALL
    SELECT total.*, twins.*, 0, 0, 0, 2 FROM (
        SELECT {_sums()} {_OF_THE_CUSTOMER} AND state IN ('pending', {_COMMITTED_STATES}) AND created_at >= :since
            AND (state <> 'pending' OR created_at < :created_at OR (created_at = :created_at AND id < :id))
    ) AS total, (
        SELECT {_TWINS} {_OF_THE_CUSTOMER} AND amount_minor = :amount AND created_at BETWEEN :day_before AND :day_after
    ) AS twins
    ORDER BY position
"""  # noqa: S608


class Summary(NamedTuple):
    """Of the others on a subject, or of a customer's on other subjects. A twin is given as the newest one's id."""

    billions: int
    rest: int
    committed_twin: str | None
    late_twin: str | None  # One that people took to have failed, and that happened after all.
    older_pending_twin: str | None
    pending_twin: str | None
    named_twin: str | None  # The one that the proposal's warning names, if it still counts.
    unknown: int
    rejected: int
    overruled: int  # Only a person's word says that they did not happen.

    @property
    def total(self) -> int:
        return int(self.billions) * BILLION + int(self.rest)


def identity(proposal: Proposal) -> dict[str, Any]:
    """The parameters by which a statement finds the related proposals."""
    keys = {"subject": proposal.subject_key, "customer": proposal.customer_key, "amount": proposal.amount_minor}
    return keys | {
        "tenant": proposal.tenant_id,
        "family": proposal.family,
        "id": proposal.pk,
        "created_at": proposal.created_at,
    }


def on_same_subject(proposal: Proposal) -> QuerySet[Proposal]:
    same = Proposal.objects.filter(subject_key=proposal.subject_key, family=proposal.family).exclude(pk=proposal.pk)
    return same if proposal.subject_key else same.none()


class RelatedProposals:
    """The database sums them up in one statement. The caller holds the subject's and the customer's lock."""

    def __init__(self, proposal: Proposal, *, entering: bool, moved: Collection[str]) -> None:
        """`moved` names the keys that a check has just replaced. It meets the proposals under those only now."""
        self.proposal, self.entering, self.moved = proposal, entering, moved
        self.warning = None if entering else next((f for f in proposal.flags if f["code"] == "duplicate"), None)
        named = UUID(self.warning["proposal"]) if self.warning else None
        since = timezone.now() - CUSTOMER_WINDOW
        day_before, day_after = proposal.created_at - DUPLICATE_WINDOW, proposal.created_at + DUPLICATE_WINDOW
        times = {"since": since, "day_before": day_before, "day_after": day_after}
        rows = sql.run_named(SUMMARIES, identity(proposal) | times | {"currency": proposal.currency, "named": named})
        self.subject, self.customer = (Summary(*row[:-1]) for row in rows)

    @property
    def has_siblings(self) -> bool:
        """Whether another on its subject may count toward someone's limit."""
        return bool(self.subject.committed_twin or self.subject.pending_twin or self.subject.overruled)

    def totals(self) -> Changes:
        """The subject's count for the customer too, whomever they name, so that no spelling slips under a total."""
        by_subject = (self.proposal.amount_minor or 0) + self.subject.total
        by_customer = by_subject + self.customer.total
        return {
            "subject_total_minor": min(by_subject, LARGEST_TOTAL),
            "customer_total_minor": min(by_customer, LARGEST_TOTAL),
        }

    def unknown_siblings(self) -> list[Flag]:
        if not self.subject.unknown:
            return []
        unknown = on_same_subject(self.proposal).filter(state=State.UNKNOWN).order_by("created_at")
        message = Message("An earlier action on this subject may have happened")
        return [
            Flag(code="unknown_sibling", message=message, proposal=str(pk))
            for pk in unknown.values_list("pk", flat=True)
        ]

    def duplicates(self, *, arriving: bool) -> list[Flag]:
        """Of two twins, the one that is approved second has the warning. Once raised, it stands."""
        for message, others in [
            (Message("{subject} has another proposal", subject=self.proposal.subject), self.subject),
            (ALIKE, self.customer),
        ]:
            warning = self.warning if self.warning and self.warning["message"] == message else None
            if warning and (others.named_twin or self.proposal.state == State.APPROVED):
                return [warning]
            # A twin that was approved after this one has had the warning itself.
            is_new = ("subject_key" if others is self.subject else "customer_key") in self.moved
            twin = others.late_twin if self.proposal.state == State.APPROVED and not is_new else others.committed_twin
            if self.entering or is_new:
                twin = twin or (others.pending_twin if arriving else others.older_pending_twin)
            if twin:
                return [Flag(code="duplicate", message=message, proposal=str(UUID(twin)))]
            if warning:
                return [warning]
        return []

    def rejections(self) -> list[Flag]:
        if not self.subject.rejected:
            return []
        rejected = on_same_subject(self.proposal).filter(state=State.REJECTED)
        last = Decision.objects.filter(proposal__in=rejected, verdict=Verdict.REJECT, member__isnull=False).last()
        message = Message("One for {subject} was rejected before", subject=self.proposal.subject)
        return [Flag(code="previously_rejected", message=message, proposal=str(last.proposal_id))] if last else []
