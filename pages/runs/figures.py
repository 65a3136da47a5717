"""A run's start, time and steps. The list and the run's own page both take them from here, so that they agree."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Count, Max, Min, Q, Sum
from django.db.models.functions import Coalesce
from django.utils import timezone

from agents.models import Run, Span
from agents.traces import twins
from approvals.models import Proposal
from pages.runs.filters import WITH_SPANS


@dataclass(frozen=True)
class Figures:
    started_at: datetime
    took: timedelta | None  # With the wait for its proposals. None while nothing has ended.
    steps: int  # Model calls and tool calls, whoever recorded them, and each once.
    model_calls: int
    tokens: int
    spent: int | None
    unpriced: int
    refusals: int
    errors: int


def _sums(runs: Sequence[Run]) -> dict[int, Any]:
    spans = Span.objects.filter(run__in=runs).values("run")
    sums = spans.annotate(
        **{name: Count("pk", filter=condition) for name, condition in WITH_SPANS.items()},
        model_calls=Count("pk", filter=Q(kind=Span.Kind.MODEL)),
        tool_calls=Count("pk", filter=Q(kind=Span.Kind.TOOL)),
        reported_calls=Count("pk", filter=Q(kind=Span.Kind.TOOL, is_reported=True)),
        ended=Count("ended_at"),
        tokens=Sum("input_tokens") + Sum("output_tokens"),
        spent=Sum("cost"),
        first=Min("started_at"),
        last=Max(Coalesce("ended_at", "started_at")),
    )
    return {row["run"]: row for row in sums}


def _twins(run_ids: list[int]) -> defaultdict[int, list[Span]]:
    calls, found = defaultdict(list), defaultdict(list)
    for span in Span.objects.filter(run__in=run_ids, kind=Span.Kind.TOOL).only(*twins.FIELDS):
        calls[span.run_id].append(span)
    for run_id, spans in calls.items():
        keys = twins.twins_among(spans)
        found[run_id] = [span for span in spans if span.pk in keys]
    return found


def figures_of(runs: Sequence[Run], proposals: Sequence[Proposal]) -> dict[int, Figures]:
    now, sums = timezone.now(), _sums(runs)
    made: defaultdict[str, list[datetime]] = defaultdict(list)
    repeated = _twins([run_id for run_id, row in sums.items() if row["reported_calls"]])
    for proposal in proposals:
        made[proposal.trace_id] += [proposal.created_at, proposal.settled_at or now]
    figures = {}
    for run in runs:
        row = sums.get(run.pk, {})
        moments = made[run.trace_id] + ([row["first"], row["last"]] if row else [])
        figures[run.pk] = Figures(
            started_at=min(moments, default=run.created_at),
            took=max(moments) - min(moments) if made[run.trace_id] or row.get("ended") else None,
            steps=row.get("model_calls", 0) + row.get("tool_calls", 0) - len(repeated[run.pk]),
            errors=row.get("errors", 0) - sum(span.status == Span.Status.ERROR for span in repeated[run.pk]),
            spent=row.get("spent"),
            **{name: row.get(name, 0) for name in ("model_calls", "tokens", "unpriced", "refusals")},
        )
    return figures
