"""What must be so before a person may act on a proposal."""

from django.utils.translation import gettext as _

from approvals.errors import Conflict, Invalid, NotAllowed
from approvals.models import Decision, Proposal, State
from approvals.tenant_config import TenantConfig
from formats.json_values import faults
from tenants.audit.audit_log import events_of
from tenants.models import Member

LONGEST_REASON = 2000
OUTCOME_EVENTS = [f"proposal.{verb}" for verb in ("executed", "failed", "resolved", "found", "executed_late")]


def require_supervisor(member: Member) -> None:
    if not member.is_supervisor:
        raise NotAllowed(_("Only a supervisor can decide proposals."))


def require_state(proposal: Proposal, config: TenantConfig, version: int, *states: str) -> None:
    if proposal.state not in states:
        raise Conflict(_who_settled_the_doubt(proposal, config) or _what_became_of(proposal, config))
    if proposal.version != version:
        changed = _("The proposal has changed since you saw it. Look at it again.")
        raise Conflict(_who_settled_the_doubt(proposal, config) or changed)
    if proposal.has_run_out:
        raise Conflict(_("The proposal has expired."))


def _who_settled_the_doubt(proposal: Proposal, config: TenantConfig) -> str:
    """The last decision names the approver, who is not the one who found out what happened."""
    if proposal.state not in (State.EXECUTED, State.FAILED):
        return ""
    events = events_of(proposal).filter(action__in=OUTCOME_EVENTS)
    last = events.order_by("id").last()
    if last and last.actor_id:
        values = {"who": config.name_of(last.actor_id), "state": proposal.get_state_display().lower()}
        return _("%(who)s has already recorded it as %(state)s.") % values
    if last and last.action in ("proposal.found", "proposal.executed_late"):
        return _("The target has confirmed meanwhile that it happened.")
    return ""


def _what_became_of(proposal: Proposal, config: TenantConfig) -> str:
    last = Decision.objects.filter(proposal=proposal, voided=False).last()
    values = {
        "state": proposal.get_state_display().lower(),
        "who": last and (config.name_of(last.member_id) if last.member_id else last.by),
    }
    if last and proposal.state not in (State.PENDING, State.EXPIRED, State.WITHDRAWN):
        return _("%(who)s has already decided, and the proposal is now %(state)s.") % values
    return _("That cannot be done, because the proposal is %(state)s.") % values


def written_reason(reason: str, *, if_missing: str, field: str = "reason") -> str:
    reason = reason.replace("\r\n", "\n").strip()
    causes = [cause for _path, cause in faults(reason)]
    if not reason:
        causes.append(if_missing)
    if len(reason) > LONGEST_REASON:
        causes.append(_("Must have %d characters at most.") % LONGEST_REASON)
    if causes:
        raise Invalid((field, cause) for cause in causes)
    return reason
