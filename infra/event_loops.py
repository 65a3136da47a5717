"""Event loops on which threads run network calls. A process has one of each name."""

import asyncio
import threading
from collections.abc import Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar

from infra.db.connections import release_database

T = TypeVar("T")

RECANCEL_SECONDS = 0.2

_loops: dict[str, asyncio.AbstractEventLoop] = {}
_starting = threading.Lock()


def loop(name: str = "network") -> asyncio.AbstractEventLoop:
    with _starting:
        if name not in _loops:
            _loops[name] = asyncio.new_event_loop()
            threading.Thread(target=_loops[name].run_forever, name=name, daemon=True).start()
        return _loops[name]


def start(call: Coroutine[Any, Any, T]) -> Future[T]:
    return asyncio.run_coroutine_threadsafe(call, loop())


def wait_for(call: Coroutine[Any, Any, T]) -> T:
    release_database()  # A slow target must not hold a pooled database connection.
    return start(call).result()


def stop(task: "asyncio.Future[Any]") -> None:
    """Cancels it until it has ended. On Python 3.11, redis-py loses a cancellation that comes as it sends."""
    if task.cancel():
        task.get_loop().call_later(RECANCEL_SECONDS, stop, task)
