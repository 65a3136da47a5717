"""Finds the tool calls that a run holds twice. An agent reports its side of a call that the gateway records too."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import timedelta

from agents.models import Span

# What `twins_among` reads of a span.
FIELDS = (
    *("run", "agent", "span_id", "parent_span_id", "kind", "name", "tool"),
    *("is_reported", "status", "started_at", "ended_at"),
)
MOST_SKEW = timedelta(minutes=2)  # Between the agent's clock and Mehet's.
NEIGHBOURS = 8  # On each side in time. It keeps a run of thousands of calls quick.


def _names(span: Span) -> set[str]:
    """A framework may put the server's name or the operation before a tool's name."""
    name = span.tool or span.name
    return {name, *(name[found.end() :] for found in re.finditer(r"[\W_]+", name))}


def _candidates(recorded: Sequence[Span], reported: Sequence[Span]) -> Iterator[tuple[int, timedelta, int, int]]:
    """Pairs that may be one call, each with how doubtful that is, and then the keys of its two spans."""
    by_id, by_name = {span.span_id: span for span in reported}, defaultdict(list)
    for span in sorted(reported, key=lambda span: span.started_at):
        for name in _names(span):
            by_name[span.agent_id, name].append(span)
    for ours in recorded:
        parent, named = by_id.get(ours.parent_span_id), by_name[ours.agent_id, ours.name]
        if parent and ours.name in _names(parent):
            yield 0, timedelta(), ours.pk, parent.pk
        elif parent and (parent.status == Span.Status.OK or ours.status != Span.Status.OK):
            yield 2, timedelta(), ours.pk, parent.pk  # The agent knows the tool by another name.
        place = bisect_left(named, ours.started_at, key=lambda span: span.started_at)
        for theirs in named[max(place - NEIGHBOURS, 0) : place + NEIGHBOURS]:
            gap = abs(theirs.started_at - ours.started_at)
            if (theirs.status == Span.Status.OK) == (ours.status == Span.Status.OK) and gap <= MOST_SKEW:
                yield 1, gap, ours.pk, theirs.pk
            elif theirs.started_at <= ours.started_at <= (theirs.ended_at or theirs.started_at):
                yield 3, gap, ours.pk, theirs.pk  # One side saw an error, as after the agent's own timeout.


def twins_among(spans: Sequence[Span]) -> set[int]:
    """The keys of the reported spans that repeat another of one run's spans. Mehet's record is the one to trust."""
    calls = [span for span in spans if span.kind == Span.Kind.TOOL]
    reported = {span.span_id: span for span in calls if span.is_reported}
    # A framework and its MCP client may both report a call, one inside the other.
    outer = {
        parent.pk
        for span in reported.values()
        if (parent := reported.get(span.parent_span_id))
        and parent is not span
        and span.tool in _names(parent)
        and (parent.status == Span.Status.OK or span.status != Span.Status.OK)
    }
    inner = [span for span in reported.values() if span.pk not in outer]
    paired, twins = set(), set()
    for _doubt, _gap, ours, theirs in sorted(_candidates([span for span in calls if not span.is_reported], inner)):
        if ours not in paired and theirs not in twins:
            paired.add(ours)
            twins.add(theirs)
    return twins | outer
