"""Lets a coroutine use the database."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from infra.db.connections import release_database, scoped_to

T = TypeVar("T")


class DatabaseThreads:
    """They are started only as they are needed."""

    def __init__(self, most: int, name: str) -> None:
        self.pool = ThreadPoolExecutor(most, thread_name_prefix=name)

    def __call__(self, work: Callable[[], T], tenant_id: int | None = None) -> "asyncio.Future[T]":
        def run() -> T:
            try:
                with scoped_to(tenant_id):
                    return work()
            finally:
                release_database()

        return asyncio.get_running_loop().run_in_executor(self.pool, run)
