"""Short database work that nobody waits for."""

import threading
from collections.abc import Callable
from concurrent.futures import Executor
from queue import Empty, SimpleQueue

from tenants.working import release_database

STAY_SECONDS = 0.25

Errand = Callable[[], None]


class Errands:
    """One thread stays a moment for the next errand, since taking and checking a connection costs more than an insert.

    No errand waits for another. One that finds that thread busy or gone gets its own.
    """

    def __init__(self, pool: Executor) -> None:
        self.pool = pool
        self._staying = threading.Lock()
        self._vacancy = threading.Semaphore(0)  # Whoever takes it owes `_next` an errand.
        self._next: SimpleQueue[Errand] = SimpleQueue()

    def start(self, errand: Errand) -> None:
        """It must log its own failure, and expect a connection that has broken since the last errand."""
        if self._vacancy.acquire(blocking=False):
            self._next.put(errand)
        else:
            self.pool.submit(self._serve, errand)

    def _serve(self, errand: Errand) -> None:
        try:
            errand()
            if self._staying.acquire(blocking=False):
                self._stay()
        finally:
            release_database()

    def _stay(self) -> None:
        try:
            while errand := self._await_next():
                errand()
        finally:
            self._staying.release()

    def _await_next(self) -> Errand | None:
        self._vacancy.release()
        try:
            return self._next.get(timeout=STAY_SECONDS)
        except Empty:
            return None if self._vacancy.acquire(blocking=False) else self._next.get()
