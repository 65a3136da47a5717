"""Each agent's rate limit, as a leaky bucket. It is not in the database, so that a runaway costs that nothing more.

With Redis all processes share the bucket. Without it, and while it is down, each process has its own.
"""

import logging
import math
import threading
import time
from functools import cache
from typing import Any

import redis
from django.conf import settings
from redis.backoff import NoBackoff
from redis.retry import Retry

from agents.models import Agent
from approvals.errors import TooMany

logger = logging.getLogger(__name__)

TIMEOUT_SECONDS = 0.25
PAUSE_SECONDS = 5  # After a failure, so that a frozen Redis does not delay every request.
# As `_add_here`. It answers with text, since Redis would round a number.
ADD = """
    local limit, clock = tonumber(ARGV[1]), redis.call('TIME')
    local now, bucket = clock[1] + clock[2] / 1e6, redis.call('HMGET', KEYS[1], 'used', 'since')
    local drained = math.max(now - (tonumber(bucket[2]) or now), 0) * limit / 60
    local used = math.max(math.min(tonumber(bucket[1]) or 0, limit) - drained, 0) + 1
    if used <= limit then
        redis.call('HSET', KEYS[1], 'used', used, 'since', now)
        redis.call('EXPIRE', KEYS[1], 60)
    end
    return tostring(used)
"""

_lock = threading.Lock()
_used: dict[int, tuple[float, float]] = {}  # For each agent: how many requests still weigh on it, and since when.
_paused_until = 0.0


def _add_here(agent_id: int, limit: int) -> float:
    """Returns how full the bucket is with this request, which is added only if it fits."""
    with _lock:
        now = time.monotonic()
        used, since = _used.get(agent_id, (0, now))
        used = max(min(used, limit) - (now - since) * limit / 60, 0) + 1
        if used <= limit:
            _used[agent_id] = used, now
        return used


@cache
def _script(url: str) -> Any:
    timeouts: dict[str, Any] = {"socket_timeout": TIMEOUT_SECONDS, "socket_connect_timeout": TIMEOUT_SECONDS}
    return redis.Redis.from_url(url, retry=Retry(NoBackoff(), 0), **timeouts).register_script(ADD)


def _add(agent_id: int, limit: int) -> float:
    global _paused_until
    if settings.REDIS_URL and time.monotonic() >= _paused_until:
        try:
            return float(_script(settings.REDIS_URL)([f"mehet:rate:{agent_id}"], [limit]))
        except redis.RedisError as error:
            logger.warning("Each process counts agents' requests by itself for now: %r", error)
            _paused_until = time.monotonic() + PAUSE_SECONDS
    return _add_here(agent_id, limit)


def admit(agent: Agent) -> None:
    limit = agent.requests_per_minute
    if (used := _add(agent.pk, limit)) > limit:
        seconds = math.ceil((used - limit) * 60 / limit)
        raise TooMany(f"This agent may send {limit} requests a minute.", retry_after=seconds)
