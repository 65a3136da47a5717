"""Stores the spans that an agent reports, in whatever order and however often they arrive."""

from collections import Counter, defaultdict
from datetime import UTC, datetime, timedelta
from typing import Any

from django.db import transaction
from opentelemetry.proto.common.v1.common_pb2 import AnyValue
from opentelemetry.proto.trace.v1 import trace_pb2

from agents.access import budgets
from agents.access.costs import unpriced_calls
from agents.models import Agent, Span
from agents.traces.conventions import describe
from agents.traces.pricing import set_cost
from agents.traces.recording import content, label
from agents.traces.token_counts import Unusable

MOST_SPANS_IN_A_RUN = 10_000
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def _plain(value: AnyValue) -> Any:
    match value.WhichOneof("value"):
        case "array_value":
            return [_plain(item) for item in value.array_value.values]
        case "kvlist_value":
            return {pair.key: _plain(pair.value) for pair in value.kvlist_value.values}
        case None | "bytes_value":
            return None
        case field:
            return getattr(value, field)


def _span_of(sent: trace_pb2.Span, agent: Agent) -> Span:
    if len(sent.trace_id) != 16 or len(sent.span_id) != 8 or not (any(sent.trace_id) and any(sent.span_id)):
        raise Unusable("A trace id needs 16 bytes and a span id 8, not all of them zero.")
    if len(sent.parent_span_id) not in (0, 8):
        raise Unusable("A parent span id needs 8 bytes.")
    if not sent.start_time_unix_nano:
        raise Unusable("A span needs its start time.")
    started, ended = sent.start_time_unix_nano, max(sent.end_time_unix_nano, sent.start_time_unix_nano)
    span = Span(
        tenant_id=agent.tenant_id,
        agent_id=agent.pk,
        span_id=sent.span_id.hex(),
        parent_span_id=sent.parent_span_id.hex() if any(sent.parent_span_id) else "",
        name=label(sent.name),
        is_reported=True,
        started_at=EPOCH + timedelta(microseconds=started // 1000),
        ended_at=EPOCH + timedelta(microseconds=ended // 1000),
    )
    attributes = {pair.key: _plain(pair.value) for pair in sent.attributes}
    describe(span, attributes, agent.tenant)
    if sent.status.code == trace_pb2.Status.STATUS_CODE_ERROR:
        span.status, span.code = Span.Status.ERROR, label(attributes.get("error.type") or "error")[:40]
        span.note = content(sent.status.message, agent.tenant)
    if span.input_tokens or span.output_tokens:  # Without counts, its cost is unknown rather than nothing.
        set_cost(span, agent.tenant)
    return span


def store(agent: Agent, sent: list[trace_pb2.Span]) -> Counter[str]:
    """Counts the spans that were left out, by cause."""
    rejected: Counter[str] = Counter()
    traces: defaultdict[str, dict[str, Span]] = defaultdict(dict)
    for each in sent:
        try:
            span = _span_of(each, agent)
            traces[each.trace_id.hex()].setdefault(span.span_id, span)
        except Unusable as error:
            rejected[str(error)] += 1
    for trace_id, spans in traces.items():
        if left_out := _store_in_run(agent, trace_id, spans):
            rejected[f"A run holds {MOST_SPANS_IN_A_RUN} spans at most."] += left_out
    return rejected


@transaction.atomic
def _store_in_run(agent: Agent, trace_id: str, spans: dict[str, Span]) -> int:
    budgets.add_to_meter(agent)  # Only for its lock, which comes first.
    run_id = budgets.add_to_run(agent, trace_id).run_id
    known = set(Span.objects.filter(run=run_id).values_list("span_id", flat=True))
    new = [span for span_id, span in spans.items() if span_id not in known]
    kept = new[: max(MOST_SPANS_IN_A_RUN - len(known), 0)]
    # One unpriced call stays even in a full run, since it is what stops an agent under a cost limit.
    unpriced = [span for span in new[len(kept) :] if span.cost is None and (span.input_tokens or span.output_tokens)]
    if unpriced and not unpriced_calls().filter(run=run_id).exists():
        kept.append(unpriced[0])
    for span in kept:
        span.run_id = run_id
    Span.objects.bulk_create(kept)
    if cost := sum(span.cost or 0 for span in new):  # A full run is no way around the limits.
        budgets.add_to_meter(agent, cost=cost)
        budgets.add_to_run(agent, trace_id, cost=cost)
    return len(new) - len(kept)
