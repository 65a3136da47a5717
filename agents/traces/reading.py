"""A whole run, in a fixed number of queries."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models.functions import Left

from agents.models import Run, Span
from agents.traces import proposals
from agents.traces.ingest import MOST_SPANS_IN_A_RUN
from approvals.models import Proposal
from approvals.tenant_config import TenantConfig

CONTENT = ("input", "output", "note")
MOST_PROPOSALS = 500


@dataclass(frozen=True)
class Totals:
    input_tokens: int
    output_tokens: int
    cache_read_tokens: int
    cache_write_tokens: int
    cost: int | None  # Of the calls that have a price. None where there were calls, and none has.
    saved: int
    calls: int
    unpriced_calls: int

    @classmethod
    def of(cls, spans: Sequence[Span]) -> "Totals":
        calls = [span for span in spans if span.kind == Span.Kind.MODEL]
        costs = [span.cost for span in calls if span.cost is not None]
        return cls(
            input_tokens=sum(span.input_tokens for span in calls),
            output_tokens=sum(span.output_tokens for span in calls),
            cache_read_tokens=sum(span.cache_read_tokens for span in calls),
            cache_write_tokens=sum(span.cache_write_tokens for span in calls),
            cost=None if calls and not costs else sum(costs),
            saved=sum(span.saved for span in calls),
            calls=len(calls),
            unpriced_calls=len(calls) - len(costs),
        )


class Trace:
    """Of each input, output and note, the first `characters` are loaded."""

    def __init__(self, run: Run, config: TenantConfig, *, characters: int) -> None:
        self.proposals = list(Proposal.objects.filter(trace_id=run.trace_id).order_by("created_at")[:MOST_PROPOSALS])
        beginnings = {f"{name}_start": Left(name, characters) for name in CONTENT}
        stored = Span.objects.filter(run=run).defer(*CONTENT).annotate(**beginnings).order_by("id")
        self.spans: list[Span] = list(stored[:MOST_SPANS_IN_A_RUN])
        for span in self.spans:
            vars(span).update({name: vars(span).pop(f"{name}_start") for name in CONTENT})
        self.totals, self.is_full = Totals.of(self.spans), len(self.spans) == MOST_SPANS_IN_A_RUN
        self.spans += proposals.spans_of(self.proposals, config) if self.proposals else []
        self.spans.sort(key=lambda span: span.started_at)
