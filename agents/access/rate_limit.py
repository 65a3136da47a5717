"""Each agent's rate limit. It is counted in the process, so that a runaway costs the database nothing more."""

import math
import threading
import time

from agents.models import Agent
from approvals.errors import TooMany

_lock = threading.Lock()
_used: dict[int, tuple[float, float]] = {}  # For each agent: how many requests still weigh on it, and since when.


def admit(agent: Agent) -> None:
    limit, now = agent.requests_per_minute, time.monotonic()
    with _lock:
        used, since = _used.get(agent.pk, (0, now))
        used = max(min(used, limit) - (now - since) * limit / 60, 0) + 1
        if used > limit:
            seconds = math.ceil((used - limit) * 60 / limit)
            raise TooMany(f"This agent may send {limit} requests a minute.", retry_after=seconds)
        _used[agent.pk] = used, now
