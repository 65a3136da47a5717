"""Asking a target afterwards how a pending or unknown action ended, and whether an executed one held."""

from dataclasses import replace
from datetime import datetime, timedelta
from uuid import UUID

from django.utils import timezone

from approvals.actions.lookup_schedule import next_look, next_poll
from approvals.actions.retry_schedule import LEASE_MARGIN
from approvals.changes import Changes
from approvals.lifecycle.doubtful_payments import stop_counting
from approvals.lifecycle.locks import locked
from approvals.lifecycle.record_outcomes import end, succeed
from approvals.lifecycle.write import change, update_without_event
from approvals.models import Proposal, State
from approvals.tenant_config import TenantConfig
from connectors.outcomes import CallError, Done, Indeterminate, Outcome, Pending, Refused
from formats.messages import Message


def _time_needed(proposal: Proposal, config: TenantConfig) -> timedelta:
    lookup = config.lookups.get(proposal.kind_id)
    seconds = proposal.connection.timeout_seconds + (lookup.connection.timeout_seconds if lookup else 0)
    return timedelta(seconds=seconds) + LEASE_MARGIN


def start_lookup(config: TenantConfig, proposal_id: UUID) -> Proposal | None:
    with locked(proposal_id) as proposal:
        if proposal.look_at is None or proposal.look_at > timezone.now():
            return None
        update_without_event(
            proposal, {"look_at": timezone.now() + _time_needed(proposal, config) if proposal.call else None}
        )
        return proposal if proposal.call else None


def finish_lookup(config: TenantConfig, started: Proposal, found: Outcome | None) -> None:
    """`found` is Done if it happened, Refused if it failed, and Indeterminate if it is stuck at the target."""
    with locked(started.pk) as proposal:
        if proposal.look_at != started.look_at or proposal.key != started.key:
            return
        if proposal.accepted_at:
            _finish_poll(proposal, config, proposal.accepted_at, found)
            return
        if isinstance(found, Refused) and proposal.state in (State.EXECUTED, State.UNKNOWN, State.FAILED):
            _fail_by_its_word(proposal, found)
            return
        if isinstance(found, Refused) and proposal.state != State.EXECUTING:  # It was sent back before this news.
            stop_counting(proposal)
        elif isinstance(found, Done) and proposal.state == State.EXECUTED:
            if (found.result, found.is_provisional) != (proposal.result, proposal.is_provisional):
                notice = {"code": "notice", "message": found.notice} if found.notice else None
                values: Changes = {"result": found.result, "is_provisional": found.is_provisional, "error": notice}
                values["needs_attention"] = bool(notice) or (proposal.needs_attention and not proposal.error)
                change(proposal, "confirmed", values)
        elif isinstance(found, Done) and proposal.state != State.EXECUTING:
            succeed(proposal, config, proposal.key, found, looked_up=True)
        elif isinstance(found, Indeterminate) and proposal.state == State.EXECUTED and proposal.result is not None:
            # The target takes its own word back. One that a person has resolved has no result, and stays.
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


def _finish_poll(proposal: Proposal, config: TenantConfig, accepted_at: datetime, found: Outcome | None) -> None:
    retry_after, said = (found.retry_after, found.message) if isinstance(found, CallError) else (0, "")
    if isinstance(found, Done):
        succeed(proposal, config, proposal.key, found)
    elif isinstance(found, Refused):
        _fail_by_its_word(proposal, found)
    elif isinstance(found, Indeterminate) and not isinstance(found, Pending):
        end(proposal, State.UNKNOWN, found, {"may_have_happened": True})
    elif look_at := next_poll(accepted_at, config.kind_of(proposal).give_up_after, retry_after):
        update_without_event(proposal, {"look_at": look_at})
    else:
        message = Message("The target accepted it, but has not finished in time. {rest}", rest=said)
        end(proposal, State.UNKNOWN, Indeterminate("not_finished", message), {"may_have_happened": True})


def _fail_by_its_word(proposal: Proposal, refusal: Refused) -> None:
    """Also where a person has said so already, since only the target's word gives a retry a new key."""
    values: Changes = {"refused_by_target": True, "may_have_happened": False, "doubt_overruled": False}
    values |= {"result": None, "is_provisional": False, "look_at": None}
    if proposal.state == State.EXECUTED:  # People have seen it succeed, and may have told the customer.
        refusal = replace(refusal, message=Message("It was accepted, and failed later. {rest}", rest=refusal.message))
    end(proposal, State.FAILED, refusal, values)
    stop_counting(proposal)
