"""The clients and the receiver that all contestants share. Only the standard library, so that they weigh little."""

import http.client
import json
import statistics
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import urlsplit

CLIENTS, ROUNDS, ROUND_SECONDS = 8, 5, 3


class Http(threading.local):
    """One kept connection for each thread."""

    def __init__(self, url: str, headers: dict[str, str] | None = None) -> None:
        self.connection, self.headers, self.used_at = (
            http.client.HTTPConnection(urlsplit(url).netloc, timeout=90),
            headers or {},
            0.0,
        )

    def __call__(self, path: str, body: Any = None) -> bytes:
        if time.monotonic() - self.used_at > 3:  # The server may have closed it.
            self.connection.close()
        is_form = isinstance(body, str)
        headers = self.headers | {
            "Content-Type": "application/x-www-form-urlencoded" if is_form else "application/json"
        }
        content = None if body is None else (body if is_form else json.dumps(body)).encode()
        self.connection.request("GET" if body is None else "POST", path, content, headers)
        response = self.connection.getresponse()
        answer, self.used_at = response.read(), time.monotonic()
        assert response.status < 400, (path, response.status, answer[:300])
        return answer


class Receiver:
    def __init__(self) -> None:
        self.arrived: defaultdict[str, threading.Event] = defaultdict(threading.Event)
        self.lock, self.count, receiver = threading.Lock(), 0, self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"

            def do_POST(self) -> None:
                data = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["data"]
                self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n{}")
                with receiver.lock:
                    receiver.count += 1
                    receiver.arrived[data["id"]].set()

        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        server.socket.listen(128)
        self.url = f"http://127.0.0.1:{server.server_port}/"
        threading.Thread(target=server.serve_forever, daemon=True).start()

    def wait_for(self, name: str) -> None:
        with self.lock:
            event = self.arrived[name]
        assert event.wait(60), f"{name} was not delivered"
        del self.arrived[name]


def per_second(work: Callable[[], object]) -> float:
    """One round of all the clients."""
    started = time.perf_counter()

    def client(_number: int) -> int:
        done = 0
        while time.perf_counter() - started < ROUND_SECONDS:
            work()
            done += 1
        return done

    with ThreadPoolExecutor(CLIENTS) as threads:
        return sum(threads.map(client, range(CLIENTS))) / (time.perf_counter() - started)


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def medians(*rounds: Callable[[], float]) -> list[float]:
    """They take turns, and the first round warms up."""
    _warm_up, *found = [[one_round() for one_round in rounds] for _ in range(1 + ROUNDS)]
    return [statistics.median(each) for each in zip(*found, strict=True)]


def milliseconds(*works: Callable[[], object], each: int = 15) -> list[float]:
    def one_round(work: Callable[[], object]) -> float:
        return 1000 * statistics.median(seconds(work) for _ in range(each))

    return medians(*(partial(one_round, work) for work in works))
