"""Keeps one connection, or one tenant, from taking all of a worker's threads."""

import threading
from collections import Counter, defaultdict
from collections.abc import Callable

MOST_WAITING = 200  # For each connection. The sweeper finds the rest again.


class ConcurrencyLimit:
    def __init__(self, threads: int, *, requeue: Callable[[int, int, str], None]) -> None:
        self.per_connection, self.per_tenant = max(threads // 4, 1), max(threads // 2, 1)
        self.requeue = requeue
        self.lock = threading.Lock()
        self.connections: Counter[int] = Counter()
        self.tenants: Counter[int] = Counter()
        self.running: set[str] = set()
        self.waiting: defaultdict[int, dict[str, None]] = defaultdict(dict)  # Ordered sets.

    def run(self, tenant_id: int, connection_id: int, job_id: str, job: Callable[[], None]) -> None:
        """Runs the job now, or returns at once and has it queued again when its connection has room."""
        if not self._take(tenant_id, connection_id, job_id):
            return
        try:
            job()
        finally:
            if next_id := self._give_back(tenant_id, connection_id, job_id):
                self.requeue(tenant_id, connection_id, next_id)

    def _take(self, tenant_id: int, connection_id: int, job_id: str) -> bool:
        with self.lock:
            if job_id in self.running:
                return False
            waiting = self.waiting[connection_id]
            if self.connections[connection_id] >= self.per_connection or self.tenants[tenant_id] >= self.per_tenant:
                if len(waiting) < MOST_WAITING:
                    waiting[job_id] = None
                return False
            waiting.pop(job_id, None)
            self.running.add(job_id)
            self.connections[connection_id] += 1
            self.tenants[tenant_id] += 1
            return True

    def _give_back(self, tenant_id: int, connection_id: int, job_id: str) -> str | None:
        with self.lock:
            self.running.remove(job_id)
            self.connections[connection_id] -= 1
            self.tenants[tenant_id] -= 1
            next_id = next(iter(self.waiting[connection_id]), None)
            if next_id:
                del self.waiting[connection_id][next_id]
            return next_id
