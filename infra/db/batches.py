"""Reads many rows in little memory. `iterator()` would need a cursor, which does not outlast a pooler's transaction."""

from collections.abc import Iterator
from operator import attrgetter, itemgetter
from typing import Any

from django.db.models import Model, QuerySet

SIZE = 1000


def in_batches(rows: QuerySet[Any, Any], *, descending: bool = False) -> Iterator[Any]:
    """In the order of their primary keys. With `values_list`, the key comes first."""
    rows, beyond = (rows.order_by("-pk"), "pk__lt") if descending else (rows.order_by("pk"), "pk__gt")
    batch = list(rows[:SIZE])
    while batch:
        yield from batch
        key = attrgetter("pk") if isinstance(batch[-1], Model) else itemgetter(0)
        batch = list(rows.filter(**{beyond: key(batch[-1])})[:SIZE]) if len(batch) == SIZE else []
