"""Broker messages. They are sent after the commit, delay no request, and may be lost."""

import logging
import time
from concurrent.futures import ThreadPoolExecutor

from celery import current_app
from django.db import transaction

logger = logging.getLogger(__name__)

STALE_SECONDS = 2  # After this long the sweeper has found the job by itself.

_publisher = ThreadPoolExecutor(1, thread_name_prefix="broker")


def enqueue(task: str, *args: str | int, queue: str) -> None:
    def send(queued_at: float) -> None:
        if time.monotonic() - queued_at > STALE_SECONDS:
            return
        try:
            current_app.send_task(task, args, queue=queue, ignore_result=True)
        except Exception as error:
            logger.warning("The broker did not take %s, which is left to the sweeper: %r", task, error)

    def hand_over() -> None:
        _publisher.submit(send, time.monotonic())

    transaction.on_commit(hand_over, robust=True)
