"""Lays a run's spans out as a tree against time."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from agents.models import Span
from pages.charts import percent

DEEPEST = 8
WORK = (Span.Kind.MODEL, Span.Kind.TOOL, Span.Kind.EXECUTION)
SHORTEST_PAUSE = timedelta(seconds=1)
PAUSE_SHARE = 0.15  # Of the time spent working.
NARROWEST = 0.003


@dataclass(frozen=True)
class Pause:
    start: str
    size: str
    lasted: timedelta


class Axis:
    """A person takes minutes and a tool milliseconds, so a long stretch in which nothing works is drawn short."""

    def __init__(self, spans: Sequence[Span], start: datetime, end: datetime) -> None:
        working = [span for span in spans if span.kind in WORK and span.tool != "get_proposal"]
        idle, reached, busy = [], start, timedelta()
        for began, ended in [
            *sorted((span.started_at, span.ended_at or span.started_at) for span in working),
            (end, end),
        ]:
            if began > reached:
                idle.append((reached, began))
            busy += max(ended - max(began, reached), timedelta())
            reached = max(reached, ended)
        drawn = busy * PAUSE_SHARE or SHORTEST_PAUSE
        # Decisions split a pause, so that the wait for a person and the wait after it can be told apart.
        marks = sorted({span.started_at for span in spans if span.kind == Span.Kind.DECISION})
        self.moments, self.places, shortened = [start], [0.0], []
        for began, ended in idle:
            inside = marks[bisect_right(marks, began) : bisect_right(marks, ended)]
            for one, other in zip([began, *inside], [*inside, ended], strict=True):
                if other - one > max(drawn, SHORTEST_PAUSE):
                    self._extend(one, one - self.moments[-1])
                    self._extend(other, drawn)
                    shortened.append((one, other))
        self._extend(end, end - self.moments[-1])
        self.pauses = [Pause(*self.stretch(one, other), other - one) for one, other in shortened]

    def _extend(self, moment: datetime, drawn: timedelta) -> None:
        if moment > self.moments[-1]:
            self.moments.append(moment)
            self.places.append(self.places[-1] + drawn.total_seconds())

    def _share(self, moment: datetime) -> float:
        if len(self.moments) == 1:
            return 0
        index = min(bisect_right(self.moments, moment), len(self.moments) - 1)
        along = (moment - self.moments[index - 1]) / (self.moments[index] - self.moments[index - 1])
        return (self.places[index - 1] + along * (self.places[index] - self.places[index - 1])) / self.places[-1]

    def stretch(self, began: datetime, ended: datetime) -> tuple[str, str]:
        start = min(self._share(began), 1 - NARROWEST)
        return percent(start, 1), percent(max(self._share(ended) - start, NARROWEST), 1)


@dataclass(frozen=True)
class Row:
    span: Span
    depth: int
    start: str
    size: str
    lasted: timedelta | None


def as_tree(spans: Sequence[Span]) -> Iterator[tuple[Span, int]]:
    """Each span once, below its parent. Parents may be missing, or even name each other."""
    ids, children = {span.span_id for span in spans}, defaultdict(list)
    for span in spans:
        children[span.parent_span_id].append(span)
    seen: set[int] = set()
    for top in [*(span for span in spans if span.parent_span_id not in ids), *spans]:
        stack = [(top, 0)]
        while stack:
            span, depth = stack.pop()
            if id(span) not in seen:
                seen.add(id(span))
                yield span, depth
                stack += [(child, depth + 1) for child in reversed(children[span.span_id])]


class Waterfall:
    """`spans` are in the order of their starts. A wait that has not ended is drawn up to `now`."""

    def __init__(self, spans: Sequence[Span], now: datetime) -> None:
        def end_of(span: Span) -> datetime:
            return span.ended_at or (max(now, span.started_at) if span.pk is None else span.started_at)

        start = spans[0].started_at if spans else now
        end = max(map(end_of, spans), default=now)
        axis = Axis(spans, start, end)
        self.pauses = axis.pauses
        self.rows = [
            Row(span, min(depth, DEEPEST), *axis.stretch(span.started_at, end_of(span)), span.lasted)
            for span, depth in as_tree(spans)
        ]
