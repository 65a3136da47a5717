"""One listener for each tenant in a process. It gathers pushes, so that a socket gets one frame for many."""

import asyncio
import json
import logging
from typing import Any, Protocol

from channels.layers import get_channel_layer

from infra import event_loops, push
from tenants.configuration import RECONFIGURED

logger = logging.getLogger(__name__)

HEARTBEAT_SECONDS = 5
AT_ONCE = 20
SECONDS_FOR_EACH_SOCKET = 0.001  # Between two frames. The more pages are open, the more each frame gathers.


class Listener(Protocol):
    def hear(self, message: dict[str, Any], frame: str) -> None: ...


class Hub:
    def __init__(self, group: str) -> None:
        self.group, self.layer = group, get_channel_layer()
        self.listeners: set[Listener] = set()
        self.changed: dict[str, Any] = {}
        self.is_reconfigured = False
        self.has_news, self.is_live = asyncio.Event(), False
        self.task = asyncio.create_task(self._run())

    def _tell(self, message: dict[str, Any], frame: Any) -> None:
        text = json.dumps(frame)
        for listener in self.listeners:
            listener.hear(message, text)

    async def _run(self) -> None:
        layer: Any = self.layer
        try:
            channel = await layer.new_channel()
            work = self._beat(layer, channel), self._receive(layer, channel), self._flush()
            tasks = [asyncio.create_task(each) for each in work]
            try:
                await asyncio.gather(*tasks)
            finally:
                for task in tasks:
                    event_loops.stop(task)
                await layer.group_discard(self.group, channel)
        except Exception as error:
            logger.warning("Open pages get no pushes for now: %r", error)
            self._retire()
            self._tell({"type": "lost"}, None)

    async def _beat(self, layer: Any, channel: str) -> None:
        """Each beat goes through the channel layer, so "Live" means that pushes really arrive."""
        while True:
            await layer.group_add(self.group, channel)  # Layers forget a group's members after a day.
            await layer.send(channel, {"type": "beat"})
            await asyncio.sleep(HEARTBEAT_SECONDS)

    async def _receive(self, layer: Any, channel: str) -> None:
        while True:
            message = await layer.receive(channel)
            self.is_live = True
            if message["type"] == push.CHANGED:
                self.changed |= message["ids"]
                self.has_news.set()
            elif message["type"] == RECONFIGURED:  # One tenant file sends one for each row.
                self.is_reconfigured = True
                self.has_news.set()
            else:
                self._tell(message, {"present": message["seen"]} if message["type"] == "presence" else {})

    async def _flush(self) -> None:
        while await self.has_news.wait():
            message = {"type": RECONFIGURED if self.is_reconfigured else push.CHANGED}
            frame, listeners = json.dumps({"changed": self.changed, "all": self.is_reconfigured}), list(self.listeners)
            self.changed, self.is_reconfigured = {}, False
            self.has_news.clear()
            for start in range(0, len(listeners), AT_ONCE):  # All at once would hold up every request meanwhile.
                for listener in listeners[start : start + AT_ONCE]:
                    listener.hear(message, frame)
                await asyncio.sleep(AT_ONCE * SECONDS_FOR_EACH_SOCKET)

    def _retire(self) -> None:
        if _hubs.get(self.group) is self:
            del _hubs[self.group]

    def leave(self, listener: Listener) -> None:
        self.listeners.discard(listener)
        if not self.listeners:
            self._retire()
            event_loops.stop(self.task)


_hubs: dict[str, Hub] = {}


def join(group: str, listener: Listener) -> Hub:
    hub = _hubs[group] = _hubs.get(group) or Hub(group)
    hub.listeners.add(listener)
    if hub.is_live:
        listener.hear({"type": "beat"}, "{}")
    return hub
