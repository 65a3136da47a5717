"""Limits the admin's calls to other systems. Each keeps a web thread for as long as that system takes."""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings

from infra.db.connections import release_database

MOST = max(settings.WEB_THREADS // 3, 1)
MOST_FOR_A_TENANT = max(MOST // 2, 1)

_lock = threading.Lock()
_running: Counter[int] = Counter()


class TooManySlowCalls(Exception):
    pass


@contextmanager
def slow_call(tenant_id: int) -> Iterator[None]:
    with _lock:
        if _running.total() >= MOST or _running[tenant_id] >= MOST_FOR_A_TENANT:
            raise TooManySlowCalls
        _running[tenant_id] += 1
    try:
        release_database()
        yield
    finally:
        with _lock:
            _running[tenant_id] -= 1
