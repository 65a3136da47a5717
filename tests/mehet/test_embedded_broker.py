import threading
from queue import Empty

import pytest
from kombu import Connection

from mehet.serving import embedded_broker
from tests.support.documents import unique


@pytest.fixture
def queue():
    with Connection(transport=embedded_broker.Transport) as connection, connection.SimpleQueue(unique("q")) as queue:
        yield queue


def test_a_waiting_worker_is_handed_a_message_without_asking_again(queue, monkeypatch):
    asked, get = [], embedded_broker.Channel._get
    sender = threading.Timer(0.05, queue.put, ["work"])

    def counted(*given, **named):
        asked.append(True)
        if len(asked) == 1:
            sender.start()
        return get(*given, **named)

    monkeypatch.setattr(embedded_broker, "LONGEST_WAIT", 60)
    monkeypatch.setattr(embedded_broker.Channel, "_get", counted)
    assert (queue.get().payload, len(asked)) == ("work", 1)


def test_an_idle_worker_gets_its_turn_back(queue):
    with pytest.raises(Empty):
        queue.get(timeout=0.1)
