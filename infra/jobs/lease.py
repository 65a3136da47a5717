"""Jobs that are rows with a due time.

A worker leases a job by moving that time into the future. If the worker dies, the job falls due again by itself.
"""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any, Generic, TypeVar

from django.db.models import Model, QuerySet
from django.utils import timezone

Job = TypeVar("Job", bound=Model)


def due(jobs: QuerySet[Job], column: str = "due_at") -> QuerySet[Job]:
    return jobs.filter(**{f"{column}__lte": timezone.now()}).order_by(column)


def back_off(delays_in_seconds: Sequence[int], earlier_attempts: int) -> timedelta | None:
    """The delay after an attempt, or None if the delays are used up."""
    return timedelta(seconds=delays_in_seconds[earlier_attempts]) if earlier_attempts < len(delays_in_seconds) else None


class Lease(Generic[Job]):
    """For a job that was just read as due."""

    def __init__(self, job: Job, column: str = "due_at") -> None:
        self.row, self.column = type(job)._base_manager.filter(pk=job.pk), column
        self.due_at = getattr(job, column)

    def take(self, length: timedelta, **values: Any) -> bool:
        """Says whether this worker got the job. `values` are written with the lease."""
        ends_at = timezone.now() + length
        is_taken = self.update(**{self.column: ends_at}, **values)
        self.due_at = ends_at
        return is_taken

    def update(self, **values: Any) -> bool:
        """Writes nothing if someone else has moved the job's due time, since the job is then theirs."""
        return self.row.filter(**{self.column: self.due_at}).update(**values) == 1
