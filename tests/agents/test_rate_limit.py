import pytest
from django.conf import settings

from agents.access import rate_limit
from agents.models import Agent
from approvals.errors import TooMany
from tests.support.live import free_port

AGENT = Agent(pk=987, requests_per_minute=3)


def admitted(count):
    for number in range(count):
        try:
            rate_limit.admit(AGENT)
        except TooMany as refusal:
            return number, refusal.retry_after
    return count, None


@pytest.mark.skipif(not settings.REDIS_URL, reason="needs Redis")
def test_processes_share_a_limit():
    assert admitted(2) == (2, None)
    rate_limit._used.clear()  # Another process knows only what Redis has.
    count, retry_after = admitted(3)
    assert (count, 0 < retry_after <= 20) == (1, True)


def test_it_still_holds_in_each_process_while_redis_is_down(settings, monkeypatch):
    monkeypatch.setattr(rate_limit, "_paused_until", 0)
    settings.REDIS_URL = f"redis://127.0.0.1:{free_port()}/0"
    assert admitted(5)[0] == 3
