"""What supervisors do under "Needs attention"."""

from uuid import UUID

from django.utils.translation import gettext as _

from approvals.changes import Changes
from approvals.errors import Conflict, Invalid
from approvals.lifecycle.doubtful_payments import count_despite_own_word
from approvals.lifecycle.locks import locked
from approvals.lifecycle.preconditions import require_state, require_supervisor, written_reason
from approvals.lifecycle.reassessment import requeue
from approvals.lifecycle.spot_checks import draw_spot_check
from approvals.lifecycle.withdraw_and_expire import release_followers, withdraw_followers
from approvals.lifecycle.write import change
from approvals.models import Proposal, State
from approvals.tenant_config import config_of
from tenants.models import Member


def retry(member: Member, proposal_id: UUID, *, version: int) -> Proposal:
    """Sends a failed proposal back to the queue, where it needs approval afresh."""
    config = config_of(member.tenant)
    with locked(proposal_id) as proposal:
        require_supervisor(member)
        require_state(proposal, config, version, State.FAILED)
        if proposal.erased_at:
            raise Conflict(_("This proposal's personal data was erased."))
        _require_hope_for_predecessor(proposal)
        values: Changes = {"attempts": 0, "error": None, "result": None, "needs_attention": False}
        values["checks_digest"] = ""  # What was found before the attempt is out of date.
        if proposal.refused_by_target:
            values |= {"key_generation": proposal.key_generation + 1, "key_first_used_at": None}
            values |= {"sent_under_key": False, "refused_by_target": False}
        if proposal.refused_by_target or not proposal.sent_under_key:
            values["call"] = None
        change(proposal, "retried", requeue(proposal, config, values).values, actor=member)
    return proposal


def _require_hope_for_predecessor(proposal: Proposal) -> None:
    if proposal.after_id is None:
        return
    # Locked, so that it cannot settle without seeing this one. No deadlock: it locks only followers that wait.
    earlier = Proposal.objects.select_for_update(no_key=True).get(pk=proposal.after_id)
    if earlier.is_settled and earlier.state != State.EXECUTED:
        message = _("This comes after a proposal that was not carried out, so it could never run.")
        if earlier.state == State.FAILED:
            message += " " + _("Send that one back to the queue first.")
        raise Conflict(message)


def resolve(member: Member, proposal_id: UUID, *, version: int, outcome: str, reason: str) -> Proposal:
    """Records what really happened to an action whose outcome is unknown, or that an executed one did not happen."""
    config = config_of(member.tenant)
    with locked(proposal_id) as proposal:
        require_supervisor(member)
        failed = outcome == State.FAILED
        require_state(proposal, config, version, State.UNKNOWN, *([State.EXECUTED] if failed else []))
        if proposal.erased_at and proposal.state == State.EXECUTED:
            raise Conflict(_("This proposal's personal data was erased."))
        if outcome not in (State.EXECUTED, State.FAILED):
            raise Invalid([("outcome", _("Say whether it happened: executed or failed."))])
        note = written_reason(reason, if_missing=_("Say how you found out, for the record."))
        values: Changes = {
            "state": State(outcome),
            # Otherwise a colleague's form for the unknown outcome would pass for a correction of this one.
            "version": proposal.version + (not failed),
            "result": None,
            "is_provisional": False,
            "error": {"code": "resolved_as_failed", "message": note} if failed else None,
            "may_have_happened": False,
            "doubt_overruled": failed,
            "needs_attention": failed,  # The customer is still waiting for it.
        }
        change(proposal, "resolved", values, actor=member, text={"reason": note})
        (withdraw_followers if failed else release_followers)(proposal)
        if failed:
            count_despite_own_word(proposal, member)
        else:
            draw_spot_check(proposal, config)
    return proposal


def dismiss(member: Member, proposal_id: UUID, *, version: int) -> Proposal:
    """Takes a settled proposal off "Needs attention", and leaves it as it is."""
    with locked(proposal_id) as proposal:
        require_supervisor(member)
        require_state(proposal, config_of(member.tenant), version, State.FAILED, State.EXECUTED)
        if not proposal.needs_attention:
            raise Conflict(_("This proposal needs no attention."))
        change(proposal, "dismissed", {"needs_attention": False}, actor=member)
    return proposal
