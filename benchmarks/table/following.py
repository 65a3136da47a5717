"""How many open queues can follow five cycles a second, when every proposal belongs on each of them.

Browsers would take the cores from the server, so each page is a client that asks as `static/mehet/live.js` does.
"""

import asyncio
import json
import re
import time
from typing import Any

from websockets.asyncio.client import connect

from benchmarks.table.load import Receiver
from benchmarks.table.subject import Row, Subject, running

COUNTS, RATE, SECONDS, STAYS_SECONDS = (5, 10, 25, 200), 5, 10, 3
GATHER, PAUSE, LONGEST_PAUSE = 0.06, 0.25, 5


class Page:
    def __init__(self, subject: Subject) -> None:
        self.subject, self.is_wanted = subject, asyncio.Event()
        self.shown: set[str] = set()
        self.changed: set[str] = set()
        self.seen_at: dict[str, float] = {}

    async def listen(self, socket: Any) -> None:
        async for frame in socket:
            for pk, hint in json.loads(frame).get("changed", {}).items():
                if pk in self.shown or hint["state"] == "pending":
                    self.changed.add(pk)
                    self.is_wanted.set()

    async def catch_up(self) -> None:
        while await self.is_wanted.wait():
            await asyncio.sleep(GATHER)
            while self.is_wanted.is_set():
                self.is_wanted.clear()
                asked_at = time.monotonic()
                await self._fetch()
                await asyncio.sleep(min(PAUSE + 2 * (time.monotonic() - asked_at), LONGEST_PAUSE))

    async def _fetch(self) -> None:
        body = f"shown={','.join(self.shown)}&changed={','.join(self.changed & self.shown)}"
        self.changed.clear()
        reader, writer = await asyncio.open_connection("127.0.0.1", self.subject.live.port)
        writer.write(
            f"POST /t/bench/ HTTP/1.0\r\nHost: 127.0.0.1\r\nCookie: {self.subject.cookie}\r\nHX-Request: true\r\n"
            f"Content-Type: application/x-www-form-urlencoded\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
        )
        answer = (await reader.read()).decode()
        writer.close()
        self.shown = set(re.findall('data-staying="([^"]*)"', answer)[0].split())
        for pk in re.findall('data-proposal="([^"]*)"', answer):
            self.seen_at.setdefault(pk, time.monotonic())


async def _slowest_twentieth(subject: Subject, count: int) -> float:
    """The 95th percentile of the time from a submission until a page has its row, which may be never."""
    pages, tasks = [Page(subject) for _ in range(count)], []
    headers = {"Cookie": subject.cookie, "Origin": subject.live.url}
    url = f"ws://127.0.0.1:{subject.live.port}/t/bench/live"
    sockets = [await connect(url, additional_headers=headers, proxy=None, ping_interval=None) for _ in pages]
    for page, socket in zip(pages, sockets, strict=True):
        tasks += [asyncio.create_task(page.listen(socket)), asyncio.create_task(page.catch_up())]

    async def cycle(delay: float) -> tuple[str, float]:
        await asyncio.sleep(delay)
        started, pk = time.monotonic(), await asyncio.to_thread(subject.submit)
        await asyncio.sleep(STAYS_SECONDS)
        await asyncio.to_thread(subject.deliver, pk)
        return pk, started

    made = await asyncio.gather(*(cycle(number / RATE) for number in range(RATE * SECONDS)))
    for task in tasks:
        task.cancel()
    await asyncio.gather(*(socket.close() for socket in sockets))
    delays = [page.seen_at.get(pk, float("inf")) - started for page in pages for pk, started in made]
    return sorted(delays)[int(0.95 * len(delays))]


def measure(receiver: Receiver) -> list[Row]:
    with running(receiver) as subject:
        found = {count: asyncio.run(_slowest_twentieth(subject, count)) for count in COUNTS}
    said = "; ".join(
        f"{count}: {f'{delay:.1f} s' if delay <= STAYS_SECONDS else f'over {STAYS_SECONDS} s'}"
        for count, delay in found.items()
    )
    return [Row("Pages that follow 5 cycles a second", said, "200 within 1 s, at the 95th percentile", found[200] <= 1)]
