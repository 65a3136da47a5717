from collections.abc import Iterator
from datetime import datetime
from decimal import Decimal

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from approvals.models import Proposal, State, Verdict
from approvals.paging import OLDEST_FIRST
from approvals.tenant_config import TenantConfig
from formats import money
from formats.hidden_text import one_line

PAGE = 500
COLUMNS = {
    "id": _("Proposal"),
    "kind": _("Kind"),
    "state": _("State"),
    "subject": _("Subject"),
    "customer_id": _("Customer"),
    "currency": _("Currency"),
    "proposed_amount": _("Amount proposed"),
    "approved_amount": _("Amount approved"),
    "executed_amount": _("Amount executed"),
    "agent": _("Agent"),
    "proposed_at": _("Proposed"),
    "approved_by": _("Approved by"),
    "approved_at": _("Approved"),
    "rejected_by": _("Rejected by"),
    "settled_at": _("Settled"),
    "reference": _("Provider's reference"),
    "line": _("Line"),
    "url": _("Link"),
}

Cell = str | Decimal | datetime | None


def pages_of(proposals: QuerySet[Proposal]) -> Iterator[list[Proposal]]:
    cursor = None
    while True:
        page, cursor = OLDEST_FIRST.page(
            proposals.defer("call", "search_text").prefetch_related("decisions"), cursor, PAGE
        )
        yield page
        if cursor is None:
            return


def _deciders(proposal: Proposal, verdict: Verdict, config: TenantConfig) -> str:
    standing = [each for each in proposal.decisions.all() if each.verdict == verdict and not each.voided]
    return ", ".join(
        each.by + (f" ({config.members[each.on_behalf_of_id].handle})" if each.on_behalf_of_id else "")
        for each in standing
    )


def cells_of(proposal: Proposal, config: TenantConfig) -> list[Cell]:
    """In the order of COLUMNS."""

    def amount(minor: int | None) -> Decimal | None:
        return None if minor is None else money.from_minor(minor, proposal.currency)

    def local(moment: datetime | None) -> datetime | None:
        return moment and timezone.localtime(moment).replace(microsecond=0)

    approved_at = None if proposal.state in (State.REJECTED, State.WITHDRAWN) else proposal.approved_at
    return [
        str(proposal.pk),
        config.kind_of(proposal).name,
        proposal.state,
        proposal.subject,
        proposal.customer,
        proposal.currency,
        amount(proposal.proposed_minor),
        amount(proposal.amount_minor) if approved_at else None,
        amount(proposal.amount_minor) if proposal.state == State.EXECUTED else None,
        config.name_of(proposal.proposer_id),
        local(proposal.created_at),
        _deciders(proposal, Verdict.APPROVE, config),
        local(approved_at),
        _deciders(proposal, Verdict.REJECT, config),
        local(proposal.settled_at),
        proposal.reference,
        one_line(str(config.line_of(proposal))),
        settings.BASE_URL + config.path_of(proposal),
    ]
