"""Runs the Celery workers and the sweeper in threads of this process."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from celery.worker import state
from django.conf import settings

from agents.hosted.journal import stopping
from mehet.celery import build_app
from mehet.serving.sweeper import Sweeper


def _worker(queue: str, threads: int) -> threading.Thread:
    # One application for each queue: an application consumes one set of queues through one pool.
    app = build_app(consumer=True)
    app.finalize()
    controller = app.WorkController(
        hostname=f"{queue}@{socket.gethostname()}",
        queues=[queue],
        pool="threads",
        concurrency=threads,
        use_eventloop=False,  # Celery's event loop is one per process.
        without_gossip=True,
        without_heartbeat=True,
        without_mingle=True,
    )
    return threading.Thread(target=controller.start, name=f"celery-{queue}", daemon=True)


@contextmanager
def running_workers() -> Iterator[None]:
    """On the way out, waits for the actions that are in flight."""
    stopping.clear()
    threads = [_worker(queue, count) for queue, count in settings.WORKER_THREADS.items()]
    threads.append(threading.Thread(target=Sweeper().run, args=[stopping], name="sweeper", daemon=True))
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stopping.set()
        state.should_stop = 0  # type: ignore[assignment]  # The exit code; None means "keep going".
        for thread in threads:
            thread.join(timeout=5)  # A pool's own threads are joined when the interpreter exits.
