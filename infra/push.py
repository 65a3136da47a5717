"""Pushes over the channel layer. They are sent after the commit, delay no request, and may be lost."""

import asyncio
import logging
import threading
from typing import Any

from channels.layers import get_channel_layer
from django.db import transaction

from infra import event_loops

logger = logging.getLogger(__name__)

TIMEOUT_SECONDS = 2  # A page that misses a push catches up by itself.
GATHER_SECONDS = 0.05
CHANGED = "changed"

_server_loop: asyncio.AbstractEventLoop | None = None
_gathered: dict[tuple[asyncio.AbstractEventLoop, str], dict[str, Any]] = {}
_gathering = threading.Lock()


def publish_on(loop: asyncio.AbstractEventLoop) -> None:
    """The in-memory channel layer is not thread-safe, so a server has pushes sent from its own loop."""
    global _server_loop
    _server_loop = loop


async def push(group: str, message: dict[str, Any]) -> None:
    try:
        async with asyncio.timeout(TIMEOUT_SECONDS):
            if layer := get_channel_layer():
                await layer.group_send(group, message)
    except Exception as error:
        logger.warning("A push was lost: %r", error)


def _pushing_loop() -> asyncio.AbstractEventLoop:
    return _server_loop if _server_loop and _server_loop.is_running() else event_loops.loop()


def publish(group: str, message: dict[str, Any]) -> None:
    transaction.on_commit(lambda: asyncio.run_coroutine_threadsafe(push(group, message), _pushing_loop()), robust=True)


def publish_change(group: str, changed: object, hint: Any = None) -> None:
    """The first goes out at once. Those that follow closely are gathered, each id with its last `hint`."""

    def hand_over() -> None:
        loop = _pushing_loop()
        with _gathering:
            if (loop, group) not in _gathered:
                asyncio.run_coroutine_threadsafe(_push_gathered(group), loop)
            _gathered.setdefault((loop, group), {})[str(changed)] = hint

    transaction.on_commit(hand_over, robust=True)


async def _push_gathered(group: str) -> None:
    key = asyncio.get_running_loop(), group
    while True:
        with _gathering:
            if not (hints := _gathered.pop(key)):
                return
            _gathered[key] = {}
        await push(group, {"type": CHANGED, "ids": hints})
        await asyncio.sleep(GATHER_SECONDS)
