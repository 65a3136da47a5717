"""A worker's hold on a run, and the record of the calls that its turn has made."""

import json
import threading
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import partial
from typing import Any, TypeVar
from uuid import UUID, uuid5

from django.utils import timezone

from agents.hosted import states
from agents.models import HostedRun, JournalEntry, RunState
from infra.db.threads import DatabaseThreads

T = TypeVar("T")

LEASE = timedelta(seconds=15)

stopping = threading.Event()  # The process is shutting down, so no more calls begin.
# Few, so that busy runs queue here, and not beside approved actions for the interpreter and the database.
_for_bookkeeping = DatabaseThreads(2, "hosted")
_for_calls = DatabaseThreads(256, "hosted-calls")


class Lost(Exception):
    """The run was cancelled, or another worker has it now."""


class Waiting(Exception):
    """This branch can go no further for now. Those beside it go on."""


class Failure(Exception):
    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


class Journal:
    """A call is named by its path in the turn, which is the same each time that the turn is played."""

    def __init__(self, run: HostedRun) -> None:
        self.run, self.trace_id = run, run.run.trace_id
        self.entries = {entry.pk: entry for entry in run.journal.all()}
        self.awaited: set[UUID] = set()
        self.is_held = False
        self.doubtful_writes: set[str] = set()

    def held(self) -> Waiting:
        """For a pause or a suspension. No proposal ends that wait, so the run is retried later."""
        self.is_held = True
        return Waiting()

    def in_thread(self, work: Callable[[], T], *, calls_out: bool = False) -> Awaitable[T]:
        return (_for_calls if calls_out else _for_bookkeeping)(work, self.run.tenant_id)

    def id_of(self, path: str) -> UUID:
        return uuid5(UUID(self.trace_id), f"{self.run.turn}/{path}")

    def entry(self, path: str) -> JournalEntry | None:
        return self.entries.get(self.id_of(path))

    def value(self, path: str) -> Any:
        entry = self.entry(path)
        return json.loads(entry.value) if entry and entry.value else None

    @contextmanager
    def holding(self) -> Iterator[HostedRun]:
        """A transaction in which this worker surely has the run. It renews the lease."""
        with states.locked(self.run.pk) as run:
            if run.epoch != self.run.epoch or run.state != RunState.RUNNING:
                raise Lost
            run.due_at = timezone.now() + LEASE
            yield run

    def write(self, path: str, value: Any = None, *, is_write: bool = False) -> JournalEntry:
        """Call it while holding. An entry's first value stands."""
        defaults = {"tenant_id": self.run.tenant_id, "run_id": self.run.pk, "is_write": is_write}
        text = "" if value is None else json.dumps(value)
        entry, _is_new = JournalEntry.objects.get_or_create(pk=self.id_of(path), defaults=defaults | {"value": text})
        if text and not entry.value and not entry.proposal_id:
            entry.value = text
            entry.save(update_fields=["value"])
        self.entries[entry.pk] = entry
        return entry

    async def once(self, path: str, work: Callable[[], Any], *, calls_out: bool = False) -> Any:
        def record(value: Any) -> None:
            with self.holding():
                self.write(path, value)

        if self.value(path) is None:
            await self.in_thread(partial(record, await self.in_thread(work, calls_out=calls_out)))
        return self.value(path)
