"""The table of outcomes: when an action is tried again, and how it ends when it is not."""

from datetime import timedelta

from django.utils import timezone

from approvals.models import Proposal, State
from connectors.base import Call
from connectors.outcomes import Ambiguous, Blocked, CallError, Indeterminate, Refused
from tenants.models import Connection

# About an hour in all: long enough for a deployment, short enough that a person hears the same day.
BACK_OFF_SECONDS = (1, 3, 10, 30, 60, 120, 300, 600, 900, 1800)
LONGEST_RETRY_AFTER = 3600
# Providers forget a key after 24 hours.
KEY_LIFETIME = timedelta(hours=23)
# Time to record an outcome after the call's own timeout.
LEASE_MARGIN = timedelta(seconds=10)


def may_send_again(proposal: Proposal, connection: Connection, call: Call) -> bool:
    """Whether the target would recognise a repeat."""
    fresh = proposal.key_first_used_at is not None and timezone.now() - proposal.key_first_used_at < KEY_LIFETIME
    return fresh and connection.pk == proposal.connection_id and connection.connector.is_idempotent(call)


def next_step(proposal: Proposal, connection: Connection, call_error: CallError) -> timedelta | State:
    """The wait before the next attempt, or the state to end in."""
    if isinstance(call_error, Indeterminate):
        return State.UNKNOWN
    in_doubt = proposal.may_have_happened or isinstance(call_error, Ambiguous)
    if in_doubt and not may_send_again(proposal, connection, Call(**(proposal.call or {})["request"])):
        return State.UNKNOWN
    if isinstance(call_error, Refused) and proposal.doubt_overruled:
        return State.UNKNOWN  # The target may be refusing because the first attempt did work.
    if isinstance(call_error, Refused | Blocked) or proposal.attempts > len(BACK_OFF_SECONDS):
        return State.UNKNOWN if in_doubt else State.FAILED
    asked_for = min(call_error.retry_after, LONGEST_RETRY_AFTER)
    return timedelta(seconds=max(BACK_OFF_SECONDS[proposal.attempts - 1], asked_for))
