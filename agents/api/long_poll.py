"""Lets a request wait on the event loop, with no thread and no database connection.

The view answers at once with a HeldResponse. The server holds that answer back, and runs the
view again whenever what it waits for may have changed.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import Any

from django.http import HttpResponse

from agents.waiting import RECHECK_SECONDS, is_closing

AGAIN = "mehet.again"  # In the scope of a view that is run again for the same request.


class HeldResponse(HttpResponse):
    def __init__(self, content: str, *, changed: asyncio.Event, seconds: float) -> None:
        super().__init__(content, content_type="application/json")
        self.changed, self.seconds = changed, seconds

    async def hold(self, started: float, disconnect: Callable[[], Awaitable[Any]]) -> bool:
        """Waits, then says whether to run the view again rather than send this answer."""
        left = started + self.seconds - time.monotonic()
        if left <= 0 or is_closing():
            return False
        hinted, gone = asyncio.ensure_future(self.changed.wait()), asyncio.ensure_future(disconnect())
        try:
            await asyncio.wait([hinted, gone], timeout=left, return_when=asyncio.FIRST_COMPLETED)
            return not gone.done()
        finally:
            hinted.cancel()
            gone.cancel()


class EventStream(HeldResponse):
    """The server sends these events, waits, and runs the view again for those after `position`."""

    def __init__(self, events: str, *, position: int, changed: asyncio.Event, is_last: bool) -> None:
        super().__init__(events or ":\n\n", changed=changed, seconds=0 if is_last else RECHECK_SECONDS)
        self.position = position
        self.headers["Content-Type"] = "text/event-stream"
        self.headers["Cache-Control"] = "no-store"
        self.headers["X-Accel-Buffering"] = "no"  # Or nginx holds the events back.
