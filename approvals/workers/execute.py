"""What a worker does for one proposal. Claim, commit, call, record."""

import logging
import time
from uuid import UUID

from django.utils import timezone

from approvals import lifecycle
from approvals.actions.interpret_reply import judged
from approvals.actions.retry_schedule import LEASE_MARGIN
from approvals.checks.running import CheckRun
from approvals.tenant_config import current_config
from connectors.outcomes import NotTaken, Outcome
from formats.messages import Message
from infra.db.connections import release_database
from infra.db.errors import DATABASE_DOWN

logger = logging.getLogger(__name__)

RECORDING_PAUSES = (0.5, 1, 2, 4, 8, 15)


def check(tenant_id: int, proposal_id: UUID) -> None:
    config = current_config(tenant_id)
    if proposal := lifecycle.start_checks(config, proposal_id):
        findings = CheckRun(proposal, config).run()
        lifecycle.finish_checks(current_config(tenant_id), proposal, findings)


def attempt(tenant_id: int, proposal_id: UUID) -> None:
    config = current_config(tenant_id)
    claim = lifecycle.claim(config, proposal_id)
    while isinstance(claim, lifecycle.AwaitingChecks):
        claim.findings = CheckRun(claim.proposal, config).run()
        config = current_config(tenant_id)
        claim = lifecycle.claim(config, proposal_id, claim)
    if claim is None:
        return
    call_ends_at = timezone.now().timestamp() + claim.connection.timeout_seconds
    if call_ends_at > (claim.lapses_at - LEASE_MARGIN / 2).timestamp():
        # This process was frozen after claiming. A person may by now have been asked what happened.
        outcome: Outcome = NotTaken("worker_stalled", Message("The worker stalled before it sent anything."))
    else:
        outcome = judged(claim.connection.connector.act(claim.call), claim.kind, claim.variables)
    _record(tenant_id, claim, outcome)


def _record(tenant_id: int, claim: lifecycle.Claim, outcome: Outcome) -> None:
    """Only this thread knows the outcome, so it sits out a short loss of the database."""
    for pause in RECORDING_PAUSES:
        try:
            return lifecycle.record_outcome(current_config(tenant_id), claim, outcome)
        except DATABASE_DOWN as error:
            logger.warning("The outcome of proposal %s could not be recorded yet: %s", claim.proposal_id, error)
            release_database()
            time.sleep(pause)
    logger.error("The outcome of proposal %s was lost: %s", claim.proposal_id, type(outcome).__name__)
    return None
