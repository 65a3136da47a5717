"""What was open in a backup may have been carried out since. It is held until an admin has compared it."""

from datetime import timedelta
from uuid import UUID

from django.db.models import Q
from django.utils import timezone

from approvals.assessment.assess import after_a_restore
from approvals.changes import Changes
from approvals.lifecycle.locks import locked
from approvals.lifecycle.reassessment import bring_up_to_date, requeue
from approvals.lifecycle.record_outcomes import end
from approvals.lifecycle.spot_checks import draw_spot_check
from approvals.lifecycle.withdraw_and_expire import release_followers
from approvals.lifecycle.write import change, update_without_event
from approvals.models import WAITING, Proposal, State
from approvals.tenant_config import TenantConfig
from connectors.outcomes import Ambiguous
from formats.messages import Message
from tenants.models import Member

LONG_AGO = timedelta(days=30)
OPEN = (*WAITING, State.EXECUTING, State.UNKNOWN, State.FAILED)  # A failed one may have been sent back and paid.


def hold_everything_open() -> int:
    """Of all tenants, in the caller's one transaction, so that nothing slips out. `refresh` does the rest."""
    open_ = Proposal.of_all_tenants().filter(state__in=OPEN, erased_at=None)
    # With `doubt_overruled`, a refusal is unknown: the target may be refusing because it has paid.
    open_.update(restored_at=timezone.now(), doubt_overruled=True)
    # A failure that was put aside long ago is not worth an admin's look. If it is sent back, it has the warning.
    long_over = Q(state=State.FAILED, needs_attention=False, settled_at__lt=timezone.now() - LONG_AGO)
    return open_.exclude(long_over).update(is_on_hold=True, is_outdated=True)


def refresh(config: TenantConfig, proposal_id: UUID) -> None:
    """Brings a proposal in line with the configuration, with related proposals and with a restore."""
    with locked(proposal_id) as proposal:
        _refresh(proposal, config)


def _refresh(proposal: Proposal, config: TenantConfig) -> None:
    if proposal.is_on_hold and proposal.is_outdated and proposal.state not in WAITING:
        change(proposal, "restored", {"flags": after_a_restore(proposal), "is_outdated": False})
        if proposal.state == State.EXECUTING:
            call_error = Ambiguous("restored", Message("It was being sent when the backup was made."))
            end(proposal, State.UNKNOWN, call_error, {"may_have_happened": True, "sent_under_key": True})
    bring_up_to_date(proposal, config)
    if proposal.is_outdated:
        update_without_event(proposal, {"is_outdated": False})


def release(config: TenantConfig, proposal_id: UUID, *, was_carried_out: bool, admin: Member | None, by: str) -> None:
    """It approves nothing. What waits needs its approvals afresh, over a warning."""
    with locked(proposal_id) as proposal:
        if not proposal.is_on_hold:
            return
        _refresh(proposal, config)
        proposal.is_on_hold = False
        values: Changes = {"is_on_hold": False, "flags": after_a_restore(proposal)}
        if was_carried_out and proposal.state != State.EXECUTED:
            values |= {"state": State.EXECUTED, "version": proposal.version + 1, "error": None}
            values |= {"needs_attention": False, "may_have_happened": False, "sent_under_key": True}
            change(proposal, "resolved", values, actor=admin, text={"by": by})
            release_followers(proposal)
            draw_spot_check(proposal, config)
            return
        if proposal.state in WAITING:
            values = requeue(proposal, config, values | {"expires_at": timezone.now() + proposal.lifetime}).values
        change(proposal, "released", values, actor=admin, text={"by": by})
