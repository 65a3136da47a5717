"""Outside systems on loopback."""

import json
import threading
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Request:
    method: str
    path: str
    headers: Message
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


@dataclass
class Reply:
    status: int = 200
    body: object = None  # Bytes, or anything that JSON can hold.
    headers: dict = field(default_factory=dict)


DROP = object()  # Closes the connection without a word.
HANG = object()  # Says nothing until the server is released or closed.


_last_ports = {}
reuses_ports = False  # Not while a live server runs, whose retries from one test would reach the next one's target.


def _server_for(target_class, handler):
    """On the last port of its class, if that is free, so that many tests have the very same tenant file."""
    if not reuses_ports:
        return ThreadingHTTPServer(("127.0.0.1", 0), handler)
    with suppress(OSError):
        server = ThreadingHTTPServer(("127.0.0.1", _last_ports.get(target_class, 0)), handler)
        _last_ports[target_class] = server.server_port
        return server
    return ThreadingHTTPServer(("127.0.0.1", 0), handler)


class HttpTarget:
    """Records each request. Answers from `script` while it lasts, and then from `answer`."""

    def __init__(self, tls=None):
        self.requests = []
        self.script = deque()
        self.released = threading.Event()
        target = self

        class Handler(BaseHTTPRequestHandler):
            def serve(self):
                body = self.rfile.read(int(self.headers.get("Content-Length") or 0))
                reply = target._reply_to(Request(self.command, self.path, self.headers, body))
                if reply is DROP:
                    return
                content = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
                headers = {"Content-Type": "application/json", "Content-Length": len(content)} | reply.headers
                with suppress(ConnectionError):
                    self.send_response(reply.status)
                    for name, value in headers.items():
                        self.send_header(name, str(value))
                    self.end_headers()
                    self.wfile.write(content)

            do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = serve

            def log_message(self, *args):
                pass

        self.server = _server_for(type(self), Handler)
        self.server.socket.listen(128)
        if tls:
            self.server.socket = tls.wrap_socket(self.server.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, args=[0.01], daemon=True).start()

    def answer(self, request):
        return Reply(200, {"reference": f"R-{len(self.requests)}"})

    def _reply_to(self, request):
        self.requests.append(request)
        reply = self.script.popleft() if self.script else self.answer(request)
        if reply is HANG:
            self.released.wait(60)
            return self.answer(request)
        return reply

    def deliveries(self, proposal):
        return [request for request in self.requests if proposal["id"].encode() in request.body]

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.released.set()
        self.server.shutdown()
        self.server.server_close()
