"""Asking a target afterwards: whether an unknown action happened, and whether an accepted one held."""

from dataclasses import replace
from datetime import timedelta
from uuid import UUID

from django.utils import timezone

from approvals.actions.lookup_schedule import next_look
from approvals.changes import Changes
from approvals.lifecycle.locks import locked
from approvals.lifecycle.record_outcomes import end, succeed
from approvals.lifecycle.write import change, update_without_event
from approvals.models import Proposal, State
from approvals.tenant_config import TenantConfig
from connectors.outcomes import Done, Indeterminate, Outcome, Refused
from formats.messages import Message

LEASE = timedelta(minutes=5)  # Longer than two calls' timeouts.


def start_lookup(proposal_id: UUID) -> Proposal | None:
    with locked(proposal_id) as proposal:
        if proposal.look_at is None or proposal.look_at > timezone.now():
            return None
        update_without_event(proposal, {"look_at": timezone.now() + LEASE if proposal.call else None})
        return proposal if proposal.call else None


def finish_lookup(config: TenantConfig, started: Proposal, found: Outcome | None) -> None:
    """`found` is Done if it happened, Refused if it failed, and Indeterminate if it is stuck at the target."""
    with locked(started.pk) as proposal:
        if proposal.look_at != started.look_at or proposal.key != started.key:
            return
        if isinstance(found, Refused) and proposal.state in (State.EXECUTED, State.UNKNOWN, State.FAILED):
            _fail_by_its_word(proposal, found)
            return
        if isinstance(found, Done) and proposal.state == State.EXECUTED:
            if (found.result, found.is_provisional) != (proposal.result, proposal.is_provisional):
                change(proposal, "confirmed", {"result": found.result, "is_provisional": found.is_provisional})
        elif isinstance(found, Done) and proposal.state != State.EXECUTING:
            succeed(proposal, config, proposal.key, found, looked_up=True)
        elif isinstance(found, Indeterminate) and proposal.is_provisional:
            doubt: Changes = {"result": None, "is_provisional": False, "may_have_happened": True}
            end(proposal, State.UNKNOWN, found, doubt)
        is_final = proposal.state == State.EXECUTED and not proposal.is_provisional
        look_at = next_look(
            proposal,
            config,
            is_final=is_final,
            is_provisional=proposal.is_provisional,
            unanswered=not isinstance(found, Done),
        )
        update_without_event(proposal, {"look_at": look_at})


def _fail_by_its_word(proposal: Proposal, refusal: Refused) -> None:
    """Also where a person has said so already, since only the target's word gives a retry a new key."""
    values: Changes = {"refused_by_target": True, "may_have_happened": False, "doubt_overruled": False}
    values |= {"result": None, "is_provisional": False, "look_at": None}
    if proposal.state == State.EXECUTED:  # People have seen it succeed, and may have told the customer.
        refusal = replace(refusal, message=Message("It was accepted, and failed later. {rest}", rest=refusal.message))
    end(proposal, State.FAILED, refusal, values)
