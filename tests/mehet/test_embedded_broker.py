import threading
from queue import Empty

import pytest
from kombu import Connection

from mehet.serving import embedded_broker
from tests.support.documents import unique


@pytest.fixture
def queue():
    broker = Connection(transport=embedded_broker.Transport, transport_options={"polling_interval": 60})
    with broker as connection, connection.SimpleQueue(unique("q")) as queue:
        yield queue


def test_a_message_wakes_a_waiting_worker(queue):
    """A worker that polled would sleep through its timeout, since the polling interval is longer."""
    threading.Timer(0.05, queue.put, ["work"]).start()
    assert queue.get(timeout=10).payload == "work"


def test_an_idle_worker_gets_its_turn_back(queue):
    with pytest.raises(Empty):
        queue.get(timeout=0.1)
