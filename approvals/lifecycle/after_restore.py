"""What was open in a backup may have been carried out since. It is held until an admin has compared it."""

from contextlib import suppress
from dataclasses import asdict, replace
from datetime import timedelta
from uuid import UUID

from django.db.models import Q
from django.utils import timezone

from approvals.actions.lookup_schedule import next_look
from approvals.actions.request import build_call
from approvals.assessment.assess import after_a_restore
from approvals.cel.evaluate import ExpressionError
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
from connectors.refund_listing import ListedRefund
from formats import money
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


def release_as_paid(config: TenantConfig, proposal_id: UUID, refund: ListedRefund) -> bool:
    """For a refund that the provider has paid under the proposal's key. One of another amount is left to an admin."""
    with locked(proposal_id) as proposal:
        amount = money.from_minor(proposal.amount_minor or 0, proposal.currency)
        if not proposal.is_on_hold or (refund.amount, refund.currency) != (amount, proposal.currency):
            return False
        _refresh(proposal, config)
        proposal.is_on_hold = False
        values: Changes = {"is_on_hold": False, "flags": after_a_restore(proposal)}
        values |= {"state": State.EXECUTED, "version": proposal.version + 1, "error": None, "needs_attention": False}
        values |= {"may_have_happened": False, "doubt_overruled": False, "refused_by_target": False}
        values |= {"sent_under_key": True, "is_provisional": False, "poll": None}
        values["result"] = {"id": refund.id, "amount": format(amount, "f"), "currency": refund.currency}
        # It may have failed and been sent again since the backup, under a key that this copy never used.
        key = refund.key or proposal.key
        values["key_generation"] = int(key.rpartition("-")[2])
        if proposal.call:
            values["call"] = proposal.call | {"request": proposal.call["request"] | {"key": key}}
        elif config.kind_of(proposal).connection_id == proposal.connection_id:
            with suppress(ExpressionError):  # Only the watch for a late failure needs the request.
                request = asdict(replace(build_call(proposal, config), key=key))
                values["call"] = {"target": proposal.target_digest, "request": request}
        change(proposal, "found", values, data={"key": key})
        update_without_event(proposal, {"look_at": next_look(proposal, config, is_final=True)})
        release_followers(proposal)
        draw_spot_check(proposal, config)
    return True
