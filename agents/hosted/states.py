"""The changes of a hosted run's state. Each is made under the run's lock."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.db import transaction
from django.utils import timezone

from agents import waiting
from agents.models import HostedRun, RunEvent, RunState, Span
from infra.jobs.enqueue import enqueue
from infra.jobs.fairness import due_per_group

WORK = "agents.work_on_run"
PER_AGENT = 100


def dispatch(tenant_id: int, agent_id: int, run_id: int | str) -> None:
    enqueue(WORK, tenant_id, agent_id, int(run_id), queue="runs")


def dispatch_due() -> None:
    due = HostedRun.of_all_tenants().filter(due_at__lte=timezone.now(), is_on_hold=False)
    for row in due_per_group(due, by="due_at", for_each="agent", most=PER_AGENT):
        dispatch(*row)


@contextmanager
def locked(run_id: int) -> Iterator[HostedRun]:
    """Saves the run afterwards, and tells its streams of new events."""
    with transaction.atomic():
        run = HostedRun.objects.select_for_update(no_key=True).defer("history").get(pk=run_id)
        last_event = run.last_event
        yield run
        run.save()
        if run.last_event != last_event:
            waiting.announce(run_id)


def emit(run: HostedRun, event_type: RunEvent.Type, data: dict[str, Any], key: str = "") -> None:
    run.last_event += 1
    event = RunEvent(
        tenant_id=run.tenant_id, run=run, number=run.last_event, type=event_type, data=data, idempotency_key=key
    )
    event.save(force_insert=True)


def say(run: HostedRun, phrase: str) -> None:
    emit(run, RunEvent.Type.HOLDING, {"text": phrase})


def awaited_proposals(run: HostedRun) -> list[str]:
    return sorted(
        map(str, run.journal.filter(value="").exclude(proposal_id=None).values_list("proposal_id", flat=True))
    )


def enter(run: HostedRun, state: RunState) -> None:
    run.state, run.due_at = state, None
    waiting_for = awaited_proposals(run) if state == RunState.WAITING else []
    emit(run, RunEvent.Type.STATE, {"state": state, "waiting_for": waiting_for, "error": run.error})
    if state == RunState.RUNNING:
        make_due(run)


def make_due(run: HostedRun) -> None:
    run.due_at = timezone.now()
    dispatch(run.tenant_id, run.agent_id, run.pk)


def begin_turn(run: HostedRun, message_number: int) -> None:
    run.turn, run.output = message_number, None
    say(run, run.phrases["holding"][0])
    enter(run, RunState.RUNNING)


def abort(run: HostedRun, state: RunState, code: str) -> None:
    run.journal.update(value="null")  # The entries stay, so that a proposal on its way finds out that it is too late.
    still_open = Span.objects.filter(run=run.pk, ended_at=None, kind__in=[Span.Kind.AGENT, Span.Kind.STEP])
    still_open.update(ended_at=timezone.now(), status=Span.Status.ERROR, code=code)
    enter(run, state)
