"""Tells an agent that its proposal has settled or has a question, at least once."""

from datetime import timedelta
from typing import Any
from uuid import UUID

from django.utils import timezone

from agents.models import Callback
from approvals.models import Proposal
from approvals.schemas import in_english
from approvals.tenant_config import current_config
from connectors import webhook
from connectors.base import Call
from connectors.outcomes import Blocked, Done, Outcome
from infra.db import sql
from infra.jobs.enqueue import enqueue
from infra.jobs.fairness import due_per_group
from infra.jobs.lease import Lease, back_off, due

DELIVER = "agents.deliver_callback"
BACK_OFF_SECONDS = (1, 5, 30, 120, 600, 1800, 2 * 3600, 5 * 3600, 16 * 3600, 24 * 3600, 24 * 3600)  # Three days.
LONGEST_RETRY_AFTER = 3600
LEASE_MARGIN = timedelta(seconds=10)
MOST_LOGGED = 50
PER_AGENT = 50
HAS_CALLBACK = "SELECT 1 FROM agents_agent WHERE principal_ptr_id = %s AND callback_id IS NOT NULL"
GONE = 410  # Standard Webhooks' way to say "stop".


def dispatch(tenant_id: int, agent_id: int, callback_id: UUID | str) -> None:
    enqueue(DELIVER, tenant_id, agent_id, str(callback_id), queue="background")


def note_settling(proposal: Proposal, **kwargs: Any) -> None:
    if proposal.is_settled:
        _note("proposal.settled", proposal)
    elif proposal.has_open_question:  # It has come back to the queue, and an answer in between was refused.
        note_question(proposal)


def note_question(proposal: Proposal, **kwargs: Any) -> None:
    _note("proposal.question", proposal)


def _note(event_type: str, proposal: Proposal) -> None:
    """Runs in the transaction of the change, so that no crash can fall between the two."""
    if sql.run(HAS_CALLBACK, [proposal.proposer_id]):
        body = webhook.message(event_type, in_english(proposal, current_config(proposal.tenant_id)))
        callback = Callback(tenant_id=proposal.tenant_id, agent_id=proposal.proposer_id, proposal=proposal, body=body)
        callback.save(force_insert=True)
        dispatch(callback.tenant_id, callback.agent_id, callback.pk)


def dispatch_due() -> None:
    waiting = due(Callback.of_all_tenants()).exclude(agent__callback__is_paused=True)
    for row in due_per_group(waiting, by="due_at", for_each="agent", most=PER_AGENT):
        dispatch(*row)


def deliver(callback_id: UUID) -> None:
    callback = due(Callback.objects.filter(pk=callback_id)).select_related("agent__callback", "proposal").first()
    if callback is None or ((connection := callback.agent.callback) and connection.is_paused):
        return
    lease, timeout = Lease(callback), timedelta(seconds=connection.timeout_seconds if connection else 0)
    if not lease.take(timeout + LEASE_MARGIN, attempts=callback.attempts + 1):
        return
    outcome: Outcome
    if connection is None or not callback.agent.is_active:
        outcome = Blocked("no_callback", "The agent has no callback any more.", status=GONE)
    elif current_config(callback.tenant_id).kind_behind(connection, ""):
        outcome = Blocked("guarded", "That address carries out actions, so it gets no callbacks.")
    else:
        call = Call(key=str(callback.pk), body=callback.body, traceparent=callback.proposal.traceparent)
        outcome = connection.connector.act(call)
    lease.update(**_after(callback, outcome))


def _after(callback: Callback, outcome: Outcome) -> dict[str, Any]:
    now = timezone.now()
    entry = {
        "at": now.isoformat(timespec="seconds"),
        "outcome": "Delivered." if isinstance(outcome, Done) else outcome.message,
    }
    values = {"log": [*callback.log, entry][-MOST_LOGGED:], "due_at": None}
    if isinstance(outcome, Done):
        return values | {"state": Callback.State.DELIVERED}
    delay = back_off(BACK_OFF_SECONDS, callback.attempts)
    if outcome.status == GONE or delay is None:
        return values | {"state": Callback.State.GIVEN_UP}
    return values | {"due_at": now + max(delay, timedelta(seconds=min(outcome.retry_after, LONGEST_RETRY_AFTER)))}


def resend(callback: Callback) -> None:
    """Under the same webhook-id, so a receiver that has it already can drop it."""
    Callback.objects.filter(pk=callback.pk).update(state=Callback.State.WAITING, attempts=0, due_at=timezone.now())
    dispatch(callback.tenant_id, callback.agent_id, callback.pk)
