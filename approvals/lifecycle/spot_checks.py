"""Draws and answers spot checks. They begin after the action, and change nothing in the proposal."""

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from approvals.errors import Conflict, Invalid, NotAllowed
from approvals.lifecycle import queries
from approvals.lifecycle.locks import locked
from approvals.lifecycle.preconditions import written_reason
from approvals.models import Decision, Proposal, SpotCheck, Verdict
from approvals.oversight import sampling
from approvals.oversight.recent import Approval, recent_approvals
from approvals.tenant_config import TenantConfig, config_of
from tenants.audit import audit_log
from tenants.models import Member

ANSWERS = ("right", "wrong")


def draw_spot_check(proposal: Proposal, config: TenantConfig) -> None:
    """For a proposal that has just become executed. The caller holds its lock."""
    if not (share := config.tenant.spot_check_share) or proposal.erased_at:
        return
    approvals = [
        Approval(proposal.amount_minor, proposal.currency, each.member_id, each.looked, each.batch)
        for each in queries.standing_approvals(proposal)
    ]
    probability = sampling.probability(share, approvals, recent_approvals())
    if sampling.lot_of(proposal.pk) >= probability or SpotCheck.objects.filter(proposal=proposal).exists():
        return
    check = SpotCheck.objects.create(
        tenant_id=proposal.tenant_id,
        proposal=proposal,
        probability=probability,
        by_people=any(each.member_id for each in approvals),
    )
    # The event holds text, since the databases do not give every float back with the same digits.
    data = {"proposal": str(proposal.pk), "probability": f"{probability:.6f}"}
    audit_log.record(check, "drawn", tenant_id=proposal.tenant_id, data=data)


def may_spot_check(member: Member) -> bool:
    return member.is_supervisor or member.is_auditor


def spot_checks_for(member: Member) -> QuerySet[SpotCheck]:
    """The open ones that the member may answer. An approval that was undone rules its giver out too."""
    if not may_spot_check(member):
        return SpotCheck.objects.none()
    theirs = Q(member=member) | Q(on_behalf_of=member)
    approved = Decision.objects.filter(theirs, proposal=OuterRef("proposal"), verdict=Verdict.APPROVE)
    return SpotCheck.objects.filter(is_wrong=None).exclude(Exists(approved))


def answer_spot_check(member: Member, check_id: int, *, answer: str, reason: str) -> SpotCheck:
    """Raises SpotCheck.DoesNotExist."""
    if not may_spot_check(member):
        raise NotAllowed(_("Only a supervisor or an auditor can answer a spot check."))
    # The proposal's lock keeps out a second answer, and an erasure that would miss this reason.
    with locked(SpotCheck.objects.get(pk=check_id).proposal_id):
        check = SpotCheck.objects.get(pk=check_id)
        if check.checker_id:
            raise Conflict(_("%s has already answered it.") % config_of(member.tenant).name_of(check.checker_id))
        if not spot_checks_for(member).filter(pk=check_id).exists():
            raise NotAllowed(_("You approved this, or your stand-in did. Someone else has to check it."))
        if answer not in ANSWERS:
            raise Invalid([("", _("Say whether it was right or wrong."))])
        check.is_wrong = answer == "wrong"
        if check.is_wrong or reason.strip():
            check.reason = written_reason(reason, if_missing=_("Say what was wrong."), field="")
        check.checker, check.answered_at = member, timezone.now()
        check.save(update_fields=["is_wrong", "reason", "checker", "answered_at"])
        audit_log.record(
            check,
            "answered",
            tenant_id=check.tenant_id,
            actor=member,
            data={"proposal": str(check.proposal_id), "answer": answer},
            text={"reason": check.reason} if check.reason else None,
        )
    return check
