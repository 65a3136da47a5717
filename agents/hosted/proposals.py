"""Ties a proposal to the call that made it, in the proposal's own transactions, so that no crash falls between."""

import json
import re
from typing import Any
from uuid import UUID

from agents.hosted import states
from agents.models import JournalEntry, RunState
from approvals.errors import Conflict
from approvals.models import Proposal
from approvals.schemas import in_english
from approvals.tenant_config import current_config

KEY = re.compile("hosted-([0-9a-f]{32})")


def key_of(entry_id: UUID) -> str:
    return f"hosted-{entry_id.hex}"


def follow_proposal(proposal: Proposal, previous: str | None, **kwargs: Any) -> None:
    found = KEY.fullmatch(proposal.idempotency_key)
    if not found or not (previous is None or proposal.is_settled):
        return
    entries = JournalEntry.objects.filter(pk=found[1], **({"proposal_id": proposal.pk} if previous else {}))
    if (run_id := entries.values_list("run", flat=True).first()) is None:
        return
    with states.locked(run_id) as run:
        if previous is None:
            if not run.is_active:
                raise Conflict("The run has ended.")
            entries.filter(proposal_id=None).update(proposal_id=proposal.pk)
            return
        outcome = in_english(proposal, current_config(proposal.tenant_id))
        # Only the first settling counts. A retry may settle it again.
        if entries.filter(value="").update(value=json.dumps({"output": outcome})) and run.state == RunState.WAITING:
            states.enter(run, RunState.RUNNING)
