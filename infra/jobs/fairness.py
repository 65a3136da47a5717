"""Keeps one connection's or agent's backlog from hiding what is due for the others."""

from collections.abc import Iterable
from typing import Any

from django.db.models import F, QuerySet, Window
from django.db.models.functions import RowNumber


def due_per_group(due: QuerySet[Any], *, by: str, for_each: str, most: int) -> Iterable[tuple[int, int, Any]]:
    """The ids of the tenant, of the `for_each` and of the row."""
    ranked = due.annotate(rank=Window(RowNumber(), partition_by=F(for_each), order_by=by))
    ids: Iterable[tuple[int, int, Any]] = (
        ranked.filter(rank__lte=most).order_by(by).values_list("tenant", for_each, "pk")
    )
    return ids
