"""Pages by position rather than by number, so that a page stays put while rows come and go."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from uuid import UUID

from django.db.models import Q, QuerySet

from approvals.errors import Invalid
from approvals.models import Proposal

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MICROSECOND = timedelta(microseconds=1)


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
        found = re.fullmatch(r"([0-9]{17})-([0-9a-f]{32})", cursor)
        if found is None:
            raise Invalid([("cursor", "Pass a next_cursor just as you received it.")])
        moment = EPOCH + int(found[1]) * MICROSECOND
        past = Q(**{f"{self.field}__{beyond}": moment}) | Q(**{f"id__{beyond}": UUID(found[2])})
        return ordered.filter(Q(**{f"{self.field}__{beyond}e": moment}), past)

    def page(self, proposals: QuerySet[Proposal], cursor: str | None, size: int) -> tuple[list[Proposal], str | None]:
        rows = list(self.rows(proposals, cursor)[: size + 1])
        return rows[:size], self.cursor(rows[size - 1]) if len(rows) > size else None


NEWEST_FIRST = Order("created_at", descending=True)
OLDEST_FIRST = Order("created_at")
MOST_URGENT_FIRST = Order("due_at")
SOONEST_FIRST = Order("not_before")
