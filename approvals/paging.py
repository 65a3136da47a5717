"""Pages by position rather than by number, so that a page stays put while rows come and go."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from uuid import UUID

from django.db.models import Case, Q, QuerySet, Value, When
from django.db.models.functions import Coalesce

from approvals.errors import Invalid
from approvals.models import Proposal

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MICROSECOND = timedelta(microseconds=1)
ABOVE_ANY_AMOUNT = 10**17  # In minor units.
AFTER_ANY_CURRENCY = "ZZZ"


def _parts_of(cursor: str, pattern: str) -> re.Match[str]:
    if found := re.fullmatch(pattern + "-([0-9a-f]{32})", cursor):
        return found
    raise Invalid([("cursor", "Pass a next_cursor just as you received it.")])


@dataclass(frozen=True)
class Order:
    field: str
    descending: bool = False

    def cursor(self, proposal: Proposal) -> str:
        """Cursors sort as their rows do."""
        return f"{(getattr(proposal, self.field) - EPOCH) // MICROSECOND:017d}-{proposal.pk.hex}"

    def rows(self, proposals: QuerySet[Proposal], cursor: str | None) -> QuerySet[Proposal]:
        sign, beyond = ("-", "lt") if self.descending else ("", "gt")
        ordered = proposals.order_by(sign + self.field, sign + "id")
        if not cursor:
            return ordered
        found = _parts_of(cursor, "([0-9]{17})")
        moment = EPOCH + int(found[1]) * MICROSECOND
        past = Q(**{f"{self.field}__{beyond}": moment}) | Q(**{f"id__{beyond}": UUID(found[2])})
        return ordered.filter(Q(**{f"{self.field}__{beyond}e": moment}), past)

    def page(self, proposals: QuerySet[Proposal], cursor: str | None, size: int) -> tuple[list[Proposal], str | None]:
        rows = list(self.rows(proposals, cursor)[: size + 1])
        return rows[:size], self.cursor(rows[size - 1]) if len(rows) > size else None


@dataclass(frozen=True)
class AmountOrder(Order):
    """Currency by currency, since money is never converted. Proposals without an amount come last."""

    field: str = "amount_minor"
    sign: int = 1

    def cursor(self, proposal: Proposal) -> str:
        group = proposal.currency if proposal.amount_minor else AFTER_ANY_CURRENCY
        return f"{group}{ABOVE_ANY_AMOUNT + self.sign * (proposal.amount_minor or 0):018d}-{proposal.pk.hex}"

    def rows(self, proposals: QuerySet[Proposal], cursor: str | None) -> QuerySet[Proposal]:
        ordered = proposals.alias(
            group=Case(When(amount_minor=None, then=Value(AFTER_ANY_CURRENCY)), default="currency"),
            rank=Coalesce(self.field, 0) * self.sign,
        ).order_by("group", "rank", "id")
        if not cursor:
            return ordered
        found = _parts_of(cursor, "([A-Z]{3})([0-9]{18})")
        group, rank = found[1], int(found[2]) - ABOVE_ANY_AMOUNT
        return ordered.filter(
            Q(group__gt=group) | Q(group=group, rank__gt=rank) | Q(group=group, rank=rank, id__gt=UUID(found[3]))
        )


NEWEST_FIRST = Order("created_at", descending=True)
OLDEST_FIRST = Order("created_at")
MOST_URGENT_FIRST = Order("due_at")
SOONEST_FIRST = Order("not_before")
LARGEST_FIRST = AmountOrder(sign=-1)
SMALLEST_FIRST = AmountOrder()
