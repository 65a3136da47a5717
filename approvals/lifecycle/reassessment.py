"""Brings a waiting proposal in line with the configuration and with related proposals."""

from typing import cast
from uuid import UUID

from django.utils import timezone

from approvals.assessment.assess import Assessment, assess
from approvals.changes import Changes, Verb
from approvals.lifecycle.locks import locked
from approvals.lifecycle.queries import standing_approvals
from approvals.lifecycle.transitions import as_pending, void_and_raise_version
from approvals.lifecycle.write import change, update_without_event
from approvals.models import WAITING, Decision, Proposal, State
from approvals.tenant_config import TenantConfig
from formats.messages import joined

# A change to these alone is no event in the proposal's life.
BOOKKEEPING = {
    *("config_version", "audience", "is_stuck", "subject_total_minor", "customer_total_minor"),
    *("checks_digest", "check_at", "checked_at", "unreachable_since", "is_outdated", "waived_flags", "tool_digest"),
    *("facts", "is_batchable", "audience_key"),
}


def requeue(proposal: Proposal, config: TenantConfig, changes: Changes | None = None) -> Assessment:
    """Voids its approvals, and assesses it as a new version in the queue. The caller writes that."""
    changes = (changes or {}) | void_and_raise_version(proposal) | as_pending(proposal) | {"awaits_ruling": False}
    return assess(proposal, config, changes, entering=True)


def reassess(
    proposal: Proposal, config: TenantConfig, changes: Changes | None = None, *, verb: Verb = "reassessed"
) -> Assessment:
    """The caller holds the subject's lock. It never completes an approval, which only a person's act does."""
    changes, approvals = changes or {}, standing_approvals(proposal)
    automatic = any(approval.member_id is None for approval in approvals)
    assessment = assess(proposal, config, changes, approvals=approvals, may_be_automatic=automatic)
    retargeted = assessment.values["target_digest"] != proposal.target_digest
    goes_back = proposal.state == State.APPROVED and (
        assessment.has_new_warning or retargeted or not assessment.is_cleared
    )
    if goes_back:
        changes, verb = changes | as_pending(proposal), "sent_back"
        assessment = assess(proposal, config, changes, approvals=approvals, entering=True)

    if assessment.has_new_warning or retargeted or _needs_less(proposal, assessment):
        # The timeline gets one verb, and these say more than "sent back".
        verb = "warned" if assessment.has_new_warning else "retargeted" if retargeted else "relaxed"
        assessment = assess(proposal, config, changes | void_and_raise_version(proposal), entering=goes_back)
    elif lapsed := assessment.authority.lapsed:
        verb = "authority_lost"
        Decision.objects.filter(pk__in=[approval.pk for approval in lapsed]).update(voided=True)

    differing = {name: value for name, value in assessment.values.items() if getattr(proposal, name) != value}
    values = cast(Changes, differing)
    if proposal.state == State.APPROVED and not goes_back:
        values.pop("audience", None)  # Nobody is left to ask, and those who saw it may still want to undo it.
        values.pop("audience_key", None)
    if values.keys() - BOOKKEEPING or assessment.authority.lapsed:
        new = [flag["message"] for flag in assessment.values["flags"] if flag not in proposal.flags]
        found = [result["text"] for result in values.get("check_results", []) if result["text"]]
        change(proposal, verb, values, text={"reason": joined(new or found)} if new or found else None)
    elif values:
        update_without_event(proposal, values)
    return assessment


def _needs_less(proposal: Proposal, assessment: Assessment) -> bool:
    """Whoever approves it, or has, does so on the word of a card that promised more people."""
    has_fewer_people = assessment.values["approvals_needed"] < proposal.approvals_needed
    has_fewer_teams = not set(proposal.teams_needed) <= set(assessment.values["teams_needed"])
    is_met = not assessment.authority.outstanding  # As when its one approver has joined the missing team.
    return proposal.state == State.PENDING and (has_fewer_people or has_fewer_teams or is_met)


def bring_up_to_date(proposal: Proposal, config: TenantConfig) -> None:
    if proposal.state in WAITING and (
        proposal.is_outdated or proposal.config_version < config.tenant.assessment_version
    ):
        reassess(proposal, config)


def escalate(config: TenantConfig, proposal_id: UUID) -> None:
    """It brings an overdue proposal to a team's notice, and gives nobody more authority."""
    with locked(proposal_id) as proposal:
        bring_up_to_date(proposal, config)  # Its deadline may have moved.
        if proposal.state == State.PENDING and not proposal.is_escalated and proposal.due_at <= timezone.now():
            verb: Verb = "escalated" if config.kind_of(proposal).escalate_to_id else "overdue"
            reassess(proposal, config, {"is_escalated": True}, verb=verb)
