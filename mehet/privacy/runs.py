"""Takes personal data out of runs and callbacks. Names of tools, times, tokens and costs stay."""

import json
from collections.abc import Callable, Collection, Iterator
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import F, Q, QuerySet

from agents.models import Callback, HostedRun, JournalEntry, Run, RunEvent, RunState, Span
from connectors.redaction import map_texts
from formats.mentions import ERASED, Mentions
from infra.db.batches import in_batches

BATCH = 100
ACTIVE = Q(hosted__state__in=[RunState.RUNNING, RunState.WAITING])


def runs_mentioning(mentions: Callable[..., bool]) -> Iterator[int]:
    """Reads every span, because no database folds accents and JSON's escapes."""
    sources: list[Any] = [
        Span.objects.values_list("pk", "run", "name", "input", "output", "note"),
        HostedRun.objects.values_list("pk", "run", "history"),
        RunEvent.objects.filter(type__in=["message", "output"]).values_list("pk", "run", "data"),
    ]
    return (run_id for source in sources for _pk, run_id, *values in in_batches(source) if mentions(*values))


def erase_run(run: Run) -> None:
    with transaction.atomic():
        spans = Span.objects.filter(run=run)
        spans.update(input="", output="", note="")
        # An agent may put anything in a name, and a tool without one is named after its span.
        spans.filter(is_reported=True, tool=F("name")).update(tool=ERASED)
        spans.filter(is_reported=True).update(name=ERASED)
        HostedRun.objects.filter(pk=run.pk).update(history="[]", output=None, error=None)
        for model in (RunEvent, JournalEntry):
            model.objects.filter(run=run.pk).delete()


def forget_callbacks(proposal_ids: Collection[UUID]) -> None:
    Callback.objects.filter(proposal__in=proposal_ids).delete()


def erase_from_callbacks(proposal_id: UUID, mentions: Mentions) -> None:
    for callback in Callback.objects.filter(proposal=proposal_id):
        body = json.dumps(map_texts(json.loads(callback.body), mentions.erased, keys=False))
        log = map_texts(callback.log, mentions.erased, keys=False)
        Callback.objects.filter(pk=callback.pk).update(body=body, log=log)


def delete_runs_before(cutoff: datetime) -> None:
    old: QuerySet[Run] = Run.objects.filter(created_at__lt=cutoff).exclude(ACTIVE)
    while ids := list(old.values_list("pk", flat=True)[:BATCH]):
        Run.objects.filter(pk__in=ids).delete()
