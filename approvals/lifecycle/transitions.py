"""The moves that several changes share."""

from datetime import datetime, timedelta
from uuid import UUID

from django.utils import timezone

from approvals.actions.start_time import start_time
from approvals.changes import Changes
from approvals.lifecycle import queries
from approvals.models import Decision, Proposal, State, Verdict
from approvals.tenant_config import TenantConfig
from tenants.models import Member


def record_decision(
    proposal: Proposal,
    config: TenantConfig,
    verdict: Verdict,
    *,
    by: str,
    member: Member | None = None,
    on_behalf_of: Member | None = None,
    reason: str = "",
    shown_at: datetime | None = None,
    batch: UUID | None = None,
    via: str = "",
) -> None:
    decision = Decision(
        tenant_id=proposal.tenant_id,
        proposal_id=proposal.pk,
        member=member,
        on_behalf_of=on_behalf_of,
        by=by,
        verdict=verdict,
        reason=reason,
        version=proposal.version,
        line=str(config.line_of(proposal)),
        waited=timezone.now() - proposal.queued_at,
        looked=max(timezone.now() - shown_at, timedelta()) if shown_at else None,
        over_warning=bool(proposal.flags),
        batch=batch,
        via=via,
    )
    queries.insert(decision)


def void_approvals(proposal: Proposal) -> None:
    Decision.objects.filter(proposal=proposal, verdict=Verdict.APPROVE, voided=False).update(voided=True)


def void_and_raise_version(proposal: Proposal) -> Changes:
    void_approvals(proposal)
    return {"version": proposal.version + 1, "is_carried_over": False, "waived_flags": None}


def as_pending(proposal: Proposal) -> Changes:
    """Any return to the queue renews the deadlines."""
    if proposal.state == State.PENDING:
        return {}
    return {
        "state": State.PENDING,
        "approved_at": None,
        "not_before": None,
        "expires_at": timezone.now() + proposal.lifetime,
    }


def as_approved(proposal: Proposal, config: TenantConfig) -> Changes:
    now, not_before = timezone.now(), start_time(proposal, config)
    run_at = max(now + timedelta(seconds=config.tenant.undo_seconds), not_before or now)
    return {"state": State.APPROVED, "approved_at": now, "not_before": not_before, "run_at": run_at}
