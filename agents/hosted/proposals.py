"""Ties a proposal to the call that made it, in the proposal's own transactions, so that no crash falls between."""

import json
import re
from contextlib import suppress
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.hosted import states
from agents.models import HostedRun, JournalEntry, RunState
from approvals.errors import Conflict
from approvals.models import Proposal, State
from approvals.schemas import in_english
from approvals.tenant_config import current_config

KEY = re.compile("hosted-([0-9a-f]{32})")


def key_of(entry_id: UUID) -> str:
    return f"hosted-{entry_id.hex}"


def follow_proposal(proposal: Proposal, previous: str | None, **kwargs: Any) -> None:
    found = KEY.fullmatch(proposal.idempotency_key)
    if found and previous and proposal.has_open_question:  # An undo has brought the question back.
        with suppress(Conflict):
            follow_question(proposal)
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
        del outcome["conversation"]  # The model has had it, and would pay for it again.
        del outcome["questions"]  # This model speaks to the customer, and those were between colleagues.
        # Only the first settling counts. A retry may settle it again.
        value = json.dumps({"output": outcome, "is_proposal": True})
        if entries.filter(value="").update(value=value) and run.state == RunState.WAITING:
            states.enter(run, RunState.RUNNING)


def follow_question(proposal: Proposal, **kwargs: Any) -> None:
    if not (found := KEY.fullmatch(proposal.idempotency_key)):
        return
    awaited = JournalEntry.objects.filter(pk=found[1], proposal_id=proposal.pk, value="")
    if (run_id := awaited.values_list("run", flat=True).first()) is not None:
        with states.locked(run_id) as run:
            if run.state == RunState.WAITING:
                states.enter(run, RunState.RUNNING)
            if run.is_active:
                return
    raise Conflict(_("The agent’s run no longer waits for this proposal, so it cannot answer."))


def with_open_question(run: HostedRun) -> QuerySet[Proposal]:
    awaited = run.journal.filter(value="").exclude(proposal_id=None).values("proposal_id")
    return Proposal.objects.filter(pk__in=awaited, state=State.PENDING, is_asked=True, expires_at__gt=timezone.now())
