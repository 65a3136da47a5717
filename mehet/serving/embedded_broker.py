"""The broker of workers that run inside the web process."""

from typing import Any

from kombu.transport import memory

LONGEST_WAIT = 0.5  # Seconds. Kombu checks its caller's time limit only between two waits.


class Channel(memory.Channel):
    def _get(self, queue: str, timeout: float | None = None) -> Any:
        """Kombu's own asks and sleeps, which either delays each message or keeps waking the process.

        Waiting here starves no other queue, since each worker has only one.
        """
        return self._queue_for(queue).get(timeout=LONGEST_WAIT)


class Transport(memory.Transport):
    Channel = Channel
