"""Mehet's side of a reconciliation: the proposals, and which of a provider's refunds belong to each."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from typing import Any, Self
from uuid import UUID
from zoneinfo import ZoneInfo

from django.db.models import Q, QuerySet
from pydantic import BaseModel

from approvals.actions.request import build_call
from approvals.cel.evaluate import ExpressionError
from approvals.models import Proposal, State
from approvals.tenant_config import TenantConfig
from connectors.refund_listing import ListedRefund
from tenants.models import Connection, Tenant

FIRST_DAY, LAST_DAY = date(1971, 1, 1), date(2999, 12, 31)  # Stripe counts seconds from 1970.
AT_ONCE = 500
# A month can hold thousands of proposals, and these columns can be long.
UNREAD = ("search_text", "conversation", "evidence", "rationale", "questions", "check_results", "metadata")


class Period(BaseModel):
    since: datetime
    until: datetime  # The first moment that is no longer in it.

    @classmethod
    def of(cls, tenant: Tenant, first_day: date, last_day: date) -> Self:
        since, until = (
            datetime.combine(day, time(), ZoneInfo(tenant.timezone)) for day in (first_day, last_day + timedelta(1))
        )
        return cls(since=since, until=until)

    def __contains__(self, moment: datetime) -> bool:
        return self.since <= moment < self.until


class Listed(ListedRefund):
    connection_id: int


def providers_of(config: TenantConfig) -> list[Connection]:
    return [connection for connection in config.connections.values() if connection.connector.lists_refunds]


def refunds() -> QuerySet[Proposal]:
    return Proposal.objects.filter(family="refund").defer(*UNREAD)


def claimed_in(period: Period) -> QuerySet[Proposal]:
    """Those that Mehet counts as paid in the period, or sent then without learning the outcome."""
    paid = Q(state=State.EXECUTED, settled_at__gte=period.since, settled_at__lt=period.until)
    doubtful = Q(state=State.UNKNOWN, key_first_used_at__gte=period.since, key_first_used_at__lt=period.until)
    return refunds().filter(paid | doubtful)


def arguments_of(proposal: Proposal, config: TenantConfig) -> dict[str, Any]:
    """As they were sent, or else as they would be. An erased proposal has none."""
    if proposal.call:
        return dict(proposal.call["request"]["arguments"])
    if not proposal.erased_at and config.kind_of(proposal).connection_id == proposal.connection_id:
        with suppress(ExpressionError):
            return build_call(proposal, config).arguments
    return {}


def _proposal_id_in(key: str) -> UUID | None:
    given, _dash, generation = key.rpartition("-")
    with suppress(ValueError):
        return UUID(given) if 0 < int(generation) < 2**31 else None
    return None


def with_owners(listed: Iterable[Listed]) -> list[tuple[Listed, Proposal | None]]:
    """A refund is a proposal's by the key that it carries, or by its id where someone has edited the key away."""
    listed, pairs = list(listed), []
    for start in range(0, len(listed), AT_ONCE):
        some = listed[start : start + AT_ONCE]
        by_id = refunds().in_bulk([*filter(None, (_proposal_id_in(refund.key) for refund in some))])
        referring = refunds().exclude(reference="").filter(reference__in=[each.id for each in some if not each.key])
        by_reference = {(proposal.connection_id, proposal.reference): proposal for proposal in referring}
        for refund in some:
            owner = by_id.get(_proposal_id_in(refund.key)) or by_reference.get((refund.connection_id, refund.id))
            pairs.append((refund, owner))
    return pairs


def is_latest_attempt(refund: ListedRefund, proposal: Proposal) -> bool:
    """A proposal that failed and was sent again has a failed refund under each earlier key."""
    return refund.key == proposal.key or refund.id == proposal.reference
