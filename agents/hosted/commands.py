"""What a caller can ask of a hosted agent: to start, to hear more, and to stop."""

import json
from contextlib import suppress
from itertools import islice
from typing import Any

from django.db import IntegrityError, transaction
from django.utils.translation import gettext as _

from agents.access import budgets
from agents.hosted import states
from agents.models import Agent, HostedRun, Hosting, Run, RunEvent, RunState
from agents.traces.context import Parent
from approvals import lifecycle
from approvals.errors import MOST_ERRORS, Conflict, Invalid, NotAllowed
from approvals.kinds.schemas import faults_against
from approvals.models import Proposal

LONGEST_INPUT = 100_000
MOST_QUEUED = 10
DEFAULT_STEPS = 100  # For an agent without a limit of its own, so that every loop ends.


def _hosting_of(agent: Agent) -> Hosting:
    hosting = Hosting.objects.filter(agent=agent).first()
    if hosting is None:
        raise NotAllowed(_("This agent has no model and no steps, so Mehet does not run it."))
    if agent.is_suspended or not agent.is_active:
        raise NotAllowed(_("An admin has suspended this agent."))
    return hosting


def _check(given: Any, schema: dict[str, Any]) -> None:
    if not isinstance(given, str | dict) or (isinstance(given, str) and not given.strip()):
        raise Invalid([("input", _("Must be some text, or an object."))])
    if len(json.dumps(given, ensure_ascii=False)) > LONGEST_INPUT:
        raise Invalid([("input", _("May have %d characters at most.") % LONGEST_INPUT)])
    if problems := list(islice(faults_against(schema, given), MOST_ERRORS)):
        raise Invalid(problems).under("input")


def _is_repeat(earlier: RunEvent | None, given: Any) -> bool:
    if earlier and earlier.data.get("input") != given:
        raise Invalid([("Idempotency-Key", "It was used for another input.")])
    return earlier is not None


def _started_before(agent: Agent, given: Any, key: str) -> HostedRun | None:
    same = HostedRun.objects.filter(agent=agent, idempotency_key=key).exclude(idempotency_key="")
    run = same.first() if key else None
    if run:
        _is_repeat(run.events.filter(number=1).first(), given)  # Erasing takes the event, and leaves the run.
    return run


def _phrases(hosting: Hosting) -> dict[str, Any]:
    own = [_("One moment, please."), _("I am still working on it."), _("Thank you for waiting.")]
    waiting = hosting.waiting_phrase or _("A colleague has to look at this. I will go on as soon as they have.")
    return {"holding": hosting.holding_phrases or own, "waiting": waiting}


def start(agent: Agent, given: Any, *, key: str = "", by: str = "") -> tuple[HostedRun, bool]:
    """The run, and whether it is new. `by` names the admin who is trying the agent."""
    hosting = _hosting_of(agent)
    _check(given, hosting.definition.input)
    if earlier := _started_before(agent, given, key):
        return earlier, False
    try:
        with transaction.atomic():
            run_id = budgets.add_to_run(agent, Parent.new_run().trace_id).run_id
            if agent.steps_per_run is None:
                Run.objects.filter(pk=run_id).update(step_limit=DEFAULT_STEPS)
            values = {"agent": agent, "speaker": agent, "idempotency_key": key, "phrases": _phrases(hosting)}
            HostedRun.objects.create(tenant_id=agent.tenant_id, run_id=run_id, **values)
            with states.locked(run_id) as run:
                states.emit(run, RunEvent.Type.MESSAGE, {"input": given, "by": by or None})
                states.begin_turn(run, run.last_event)
    except IntegrityError:
        if earlier := _started_before(agent, given, key):
            return earlier, False
        raise
    return run, True


def add_message(run: HostedRun, given: Any, *, key: str = "", by: str = "") -> None:
    """One that arrives during a turn is answered after it."""
    if _hosting_of(run.agent).steps:
        raise Conflict(_("A workflow takes one input. Start another run."))
    _check(given, {})
    with states.locked(run.pk) as run:
        if key and _is_repeat(run.events.filter(idempotency_key=key).first(), given):
            return
        if run.state in (RunState.FAILED, RunState.CANCELLED):
            raise Conflict(_("This run has failed or was cancelled. Start another."))
        if run.events.filter(type=RunEvent.Type.MESSAGE, number__gt=run.turn).count() >= MOST_QUEUED:
            raise Conflict(_("%d messages are waiting for an answer already.") % MOST_QUEUED)
        states.emit(run, RunEvent.Type.MESSAGE, {"input": given, "by": by or None}, key)
        if run.state == RunState.DONE:
            states.begin_turn(run, run.last_event)
        elif run.state == RunState.WAITING:
            states.say(run, run.phrases["waiting"])


def cancel(run: HostedRun) -> None:
    """Withdraws the run's pending proposals. What a person has approved goes ahead."""
    with states.locked(run.pk) as run:
        if run.is_active:
            states.abort(run, RunState.CANCELLED, "cancelled")
        elif run.state != RunState.CANCELLED:
            raise Conflict(_("This run has ended already."))
    made = run.journal.exclude(proposal_id=None).values("proposal_id")
    for proposal in Proposal.objects.filter(pk__in=made).select_related("proposer"):
        with suppress(Conflict):
            lifecycle.withdraw(proposal.proposer, proposal.pk)
