"""What supervisors do in the queue."""

from collections.abc import Mapping
from datetime import datetime
from uuid import UUID

from django.utils.translation import gettext as _

from approvals.assessment.assess import ON_HOLD, Assessment
from approvals.assessment.authority import Authority
from approvals.changes import Changes
from approvals.editing import edited_payload
from approvals.errors import Conflict, Invalid, Outdated
from approvals.kinds.base import Payload
from approvals.lifecycle.invalidation import outdate_related
from approvals.lifecycle.locks import locked
from approvals.lifecycle.preconditions import require_state, require_supervisor, written_reason
from approvals.lifecycle.queries import lock_daily_limits, standing_approvals
from approvals.lifecycle.reassessment import reassess, requeue
from approvals.lifecycle.transitions import as_approved, record_decision
from approvals.lifecycle.withdraw_and_expire import withdraw_followers
from approvals.lifecycle.write import change
from approvals.models import Proposal, State, Verdict
from approvals.rules.batching import why_not_in_a_batch
from approvals.tenant_config import TenantConfig, config_of
from formats.messages import translated
from tenants.audit.audit_log import digest
from tenants.models import Member


def approve(
    member: Member,
    proposal_id: UUID,
    *,
    version: int,
    shown_at: datetime | None = None,
    batch: UUID | None = None,
    via: str = "",
) -> Proposal:
    return edit(member, proposal_id, version=version, typed={}, shown_at=shown_at, batch=batch, via=via)


def edit(
    member: Member,
    proposal_id: UUID,
    *,
    version: int,
    typed: Mapping[str, str],
    shown_at: datetime | None = None,
    batch: UUID | None = None,
    via: str = "",
) -> Proposal:
    """Changes the terms, if `typed` does, and approves the result."""
    config = config_of(member.tenant)
    with locked(proposal_id) as proposal:
        require_supervisor(member)
        require_state(proposal, config, version, State.PENDING)
        people = [config.members.get(member.pk, member), *config.covered_by(member.pk)]
        lock_daily_limits(proposal.tenant_id, [each.pk for each in people if each.daily_limits])
        assessment = reassess(proposal, config)
        if proposal.version != version:
            raise Outdated(_("The proposal has changed since you saw it. Look at it again."))
        if batch and (why_not := why_not_in_a_batch(proposal, config)):
            raise Outdated(why_not)
        payload = edited_payload(config.kind_of(proposal), proposal.payload, typed) if typed else proposal.payload
        is_edited = payload != proposal.payload
        if is_edited:
            assessment = _change_terms(proposal, config, member, payload)
        if assessment.obstacle:
            raise Invalid(
                [("", _("These terms cannot be approved. %s") % translated(assessment.obstacle, proposal.currency))]
            )
        is_unchecked = bool(config.checks_awaited(proposal))
        if is_unchecked and not is_edited:
            raise Conflict(_("Its checks have not answered yet. Wait for them, and look at it again."))
        holder = assessment.authority.holder_for(member)
        if holder is None:
            raise assessment.authority.refusal_for(member)
        # Nobody approves a warning or a fact that they have not seen, even one that their own edit brings up.
        if not (is_edited and (assessment.has_new_warning or is_unchecked)):
            after = assessment.authority.with_approval(member, holder)
            _approve(proposal, config, member, holder, after, shown_at, batch, via)
            _follow_subject_limits(proposal, config)
    return proposal


def _follow_subject_limits(proposal: Proposal, config: TenantConfig) -> None:
    """Who may approve the others on its subject has changed."""
    if proposal.amount_minor and any(each.is_limited for each in config.supervisors.values()):
        outdate_related(proposal)


def _change_terms(proposal: Proposal, config: TenantConfig, member: Member, payload: Payload) -> Assessment:
    if proposal.sent_under_key:
        raise Invalid([("", _("These terms were sent once already, and may have been acted on. They cannot change."))])
    before = proposal.payload
    terms: Changes = {"payload": payload, "original_payload": proposal.original_payload or before, "call": None}
    keys = config.kind_of(proposal).shape.keys(payload)
    terms |= {"amount_minor": keys.amount_minor, "currency": keys.currency, "facts": {}}
    assessment = requeue(proposal, config, terms)
    change(proposal, "edited", assessment.values, actor=member, text={"before": before, "after": payload})
    return assessment


def _approve(
    proposal: Proposal,
    config: TenantConfig,
    member: Member,
    holder: Member,
    after: Authority,
    shown_at: datetime | None,
    batch: UUID | None,
    via: str,
) -> None:
    absent = None if holder == member else holder
    record_decision(
        proposal,
        config,
        Verdict.APPROVE,
        by=member.handle,
        member=member,
        on_behalf_of=absent,
        shown_at=shown_at,
        batch=batch,
        via=via,
    )
    data = {"payload_digest": digest(proposal.payload)} | ({"on_behalf_of": absent.pk} if absent else {})
    change(
        proposal,
        "approved",
        after.columns() if after.outstanding else as_approved(proposal, config),
        actor=member,
        data=data | _origin(batch, via),
    )


def _origin(batch: UUID | None, via: str) -> dict[str, str]:
    return {name: str(value) for name, value in {"batch": batch, "via": via}.items() if value}


def reject(
    member: Member, proposal_id: UUID, *, version: int, reason: str, batch: UUID | None = None, via: str = ""
) -> Proposal:
    config = config_of(member.tenant)
    with locked(proposal_id) as proposal:
        require_supervisor(member)
        require_state(proposal, config, version, State.PENDING)
        if proposal.is_on_hold:  # The agent would be told that nothing was done.
            raise Conflict(translated(ON_HOLD))
        reason = written_reason(reason, if_missing=_("Pick or type a reason. The agent receives it."))
        record_decision(
            proposal, config, Verdict.REJECT, by=member.handle, member=member, reason=reason, batch=batch, via=via
        )
        change(
            proposal,
            "rejected",
            {"state": State.REJECTED},
            actor=member,
            data=_origin(batch, via),
            text={"reason": reason},
        )
        withdraw_followers(proposal)
    return proposal


def undo(member: Member, proposal_id: UUID, *, version: int, batch: UUID | None = None, via: str = "") -> Proposal:
    """Any supervisor can stop an approved action. Of one that is still pending, only an approver."""
    config = config_of(member.tenant)
    with locked(proposal_id) as proposal:
        require_supervisor(member)
        has_approved = any(approval.member_id == member.pk for approval in standing_approvals(proposal))
        require_state(proposal, config, version, State.APPROVED, *([State.PENDING] if has_approved else []))
        change(proposal, "undone", requeue(proposal, config).values, actor=member, data=_origin(batch, via))
        _follow_subject_limits(proposal, config)
    return proposal
