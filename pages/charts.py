"""The geometry of charts. They are plain SVG, so they need no script and no inline style."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from django.db.models import Count, F, Q, QuerySet, Window
from django.db.models.functions import RowNumber

MOST_LABELS = 8


def percent(part: float, whole: float) -> str:
    """For an attribute, where a language's decimal comma would not do."""
    return f"{100 * part / whole if whole else 0:.3f}%"


@dataclass(frozen=True)
class Piece:
    tone: str  # A CSS class.
    start: str
    size: str


def stacked(values: Sequence[tuple[str, float]], whole: float, *, upward: bool = False) -> list[Piece]:
    pieces, reached = [], 0.0
    for tone, value in values:
        if value > 0:
            pieces.append(
                Piece(tone, percent(whole - reached - value if upward else reached, whole), percent(value, whole))
            )
            reached += value
    return pieces


@dataclass(frozen=True)
class Column:
    label: str
    is_labelled: bool
    figures: str
    pieces: list[Piece]


class Columns:
    """One stacked column for each row. `series` gives each of a row's values its tone and its name."""

    def __init__(
        self,
        rows: Sequence[tuple[str, Sequence[int]]],
        series: Sequence[tuple[str, str]],
        show: Callable[[int], str] = str,
        *,
        are_levels: bool = False,
    ) -> None:
        """With `are_levels`, each value includes the one before it."""

        def heights(values: Sequence[int]) -> Sequence[int]:
            return [upper - lower for lower, upper in pairwise([0, *values])] if are_levels else values

        highest = max((sum(max(value, 0) for value in heights(values)) for _label, values in rows), default=0)
        self.series, self.top, self.is_empty = series, show(highest), not highest
        every = -(-len(rows) // MOST_LABELS)
        self.columns = [
            Column(
                label,
                (len(rows) - 1 - position) % every == 0,
                ", ".join(f"{name}: {show(value)}" for (_tone, name), value in zip(series, values, strict=True)),
                stacked(
                    [(tone, value) for (tone, _name), value in zip(series, heights(values), strict=True)],
                    highest,
                    upward=True,
                ),
            )
            for position, (label, values) in enumerate(rows)
        ]


def percentiles(rows: QuerySet[Any], key: str, value: Any) -> dict[Any, list[Any]]:
    """For each value of `key`, the median and the 95th percentile of `value`, by nearest rank."""
    ranked = rows.annotate(
        measured=value,
        place=Window(RowNumber(), partition_by=F(key), order_by=value.asc()),
        of=Window(Count("pk"), partition_by=F(key)),
    )
    found: dict[Any, list[Any]] = {}
    at_rank = Q(place=(F("of") + 1) / 2) | Q(place=(F("of") * 95 + 99) / 100)
    for group, measured in ranked.filter(at_rank).values_list(key, "measured"):
        found.setdefault(group, []).append(measured)
    return {group: [min(values), max(values)] for group, values in found.items()}
