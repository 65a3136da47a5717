"""What other proposals of its family mean for one: totals, duplicates, and earlier trouble on its subject."""

from datetime import timedelta
from typing import Any, NamedTuple
from uuid import UUID

from django.db import connection
from django.db.models import QuerySet
from django.utils import timezone

from approvals.flags import Flag
from approvals.models import COMMITTED, Decision, Proposal, State, Verdict
from tenants import statements

CUSTOMER_WINDOW = timedelta(days=30)
DUPLICATE_WINDOW = timedelta(hours=24)
LARGEST_TOTAL = 2**63 - 1
BILLION = 10**9
MOST_OUTDATED = 100  # For one change, the most urgent first. Any other is reassessed when someone decides it.
ALIKE = "Same customer and amount within a day"

_COMMITTED = f"state IN ({', '.join(repr(state.value) for state in COMMITTED)})"
_OLDER = "(state = 'pending' AND (created_at, id) < ($4, $3))"
_OTHERS = "FROM approvals_proposal WHERE tenant_id + 0 = $1 AND family = $2 AND id <> $3"


def _summary(is_in_total: str, is_twin: str) -> str:
    """The columns of `Summary`. An amount is summed in two halves, since SQLite raises where a sum overflows."""
    in_total = f"FILTER (WHERE {is_in_total} AND currency = $7 AND ({_COMMITTED} OR {_OLDER}))"
    twins = [_COMMITTED, "state = 'executed' AND needs_attention", _OLDER, "state = 'pending'"]
    twins.append(f"id = $8 AND ({_COMMITTED} OR state = 'pending')")
    billions = f"amount_minor / {BILLION}"
    sums = [f"COALESCE(SUM({half}) {in_total}, 0)" for half in (billions, f"amount_minor - {billions} * {BILLION}")]
    return ", ".join([*sums, *(f"MAX(CAST(id AS TEXT)) FILTER (WHERE {is_twin} AND {each})" for each in twins)])


SUMMARIES = f"""
    SELECT {_summary("TRUE", "TRUE")},
        COUNT(*) FILTER (WHERE state = 'unknown'), COUNT(*) FILTER (WHERE state = 'rejected'), 1 AS position
    {_OTHERS} AND subject_key = $5 AND $5 <> ''
    UNION ALL
    SELECT {_summary("created_at >= $10", "amount_minor = $9 AND currency = $7 AND created_at BETWEEN $11 AND $12")},
        0, 0, 2
    {_OTHERS} AND customer_key = $6 AND $6 <> '' AND created_at >= $13 AND (subject_key <> $5 OR $5 = '')
    ORDER BY position
"""
# `state || ''` rules out the indexes of all waiting proposals, as `tenant_id + 0` does the tenant's.
OUTDATE = """
    UPDATE approvals_proposal SET is_outdated = TRUE WHERE id IN (
        SELECT id {others} AND NOT is_outdated
            AND ((subject_key = $5 AND $5 <> '') OR (customer_key = $6 AND $6 <> ''))
            AND (state || '' = 'pending' OR (state || '' = 'approved' AND $9))
            AND ($8 OR (created_at, id) < ($4, $3) OR (flags = '[]' AND (subject_key = $5 OR amount_minor = $7)))
        ORDER BY due_at LIMIT $10 {lock}
    )
"""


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

    @property
    def total(self) -> int:
        return int(self.billions) * BILLION + int(self.rest)


def _identity(proposal: Proposal) -> list[Any]:
    keys = [proposal.subject_key, proposal.customer_key]
    return [proposal.tenant_id, proposal.family, proposal.pk, proposal.created_at, *keys]


def on_same_subject(proposal: Proposal) -> QuerySet[Proposal]:
    same = Proposal.objects.filter(subject_key=proposal.subject_key, family=proposal.family).exclude(pk=proposal.pk)
    return same if proposal.subject_key else same.none()


class Neighbours:
    """The database sums them up in one statement. The caller holds the subject's and the customer's lock."""

    def __init__(self, proposal: Proposal, *, entering: bool) -> None:
        self.proposal, self.entering = proposal, entering
        self.warning = None if entering else next((f for f in proposal.flags if f["code"] == "duplicate"), None)
        named = UUID(self.warning["proposal"]) if self.warning else None
        since = timezone.now() - CUSTOMER_WINDOW
        day = [proposal.created_at - DUPLICATE_WINDOW, proposal.created_at + DUPLICATE_WINDOW]
        compared = [proposal.currency, named, proposal.amount_minor, since, *day, min(since, day[0])]
        rows = statements.run(SUMMARIES, [*_identity(proposal), *compared])
        self.subject, self.customer = (Summary(*row[:-1]) for row in rows)

    def totals(self) -> dict[str, int]:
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
        message = "An earlier action on this subject may have happened"
        return [
            Flag(code="unknown_sibling", message=message, proposal=str(pk))
            for pk in unknown.values_list("pk", flat=True)
        ]

    def duplicates(self, *, arriving: bool) -> list[Flag]:
        """Of two twins, the one that is approved second has the warning. Once raised, it stands."""
        for message, others in [
            (f"{self.proposal.subject} has another proposal", self.subject),
            (ALIKE, self.customer),
        ]:
            warning = self.warning if self.warning and self.warning["message"] == message else None
            if warning and (others.named_twin or self.proposal.state == State.APPROVED):
                return [warning]
            # A twin that was approved after this one has had the warning itself.
            twin = others.late_twin if self.proposal.state == State.APPROVED else others.committed_twin
            if self.entering:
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
        message = f"One for {self.proposal.subject} was rejected before"
        return [Flag(code="previously_rejected", message=message, proposal=str(last.proposal_id))] if last else []


def outdate_neighbours(proposal: Proposal, previous: str, *, is_edited: bool) -> None:
    """Leaves those that a change concerns to the sweep, so that one transaction never reassesses hundreds."""
    before, after = (state in COMMITTED for state in (previous, proposal.state))
    has_ended_or_returned = (before or previous == State.PENDING) != (after or proposal.state == State.PENDING)
    is_doubt = previous != proposal.state and State.UNKNOWN in (previous, proposal.state)
    concerns_all = has_ended_or_returned or is_doubt or is_edited
    if not (concerns_all or before != after) or not (proposal.subject_key or proposal.customer_key):
        return
    # An approved one is reassessed before it is sent. Only what would send it back cannot wait for that.
    is_alarming = is_doubt or (after and not before and previous != State.PENDING)
    # A follower is changed without its neighbours' locks, so waiting for their rows could deadlock.
    lock = "FOR NO KEY UPDATE SKIP LOCKED" if connection.vendor == "postgresql" else ""
    reach = [concerns_all, is_alarming, LARGEST_TOTAL if is_alarming else MOST_OUTDATED]
    statements.run(OUTDATE.format(others=_OTHERS, lock=lock), [*_identity(proposal), proposal.amount_minor, *reach])
