"""Three payment systems that misbehave by the seed, and keep their own ledgers."""

import json
import random
import threading
import time
from collections import Counter
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TIMEOUT_SECONDS = 2
PROBE = "probe"  # Orders named so are spared, because they are timed.
# A few troubled attempts for each order keep the back-off, and so the run, short.
TROUBLED_ATTEMPTS = 2
WEIGHTS = {
    "answered": 84,
    "reply dropped": 5,
    "reply too late": 1,
    "500 after paying": 2,
    "500 before paying": 2,
    "429": 2,
    "refused": 2,
    "failure under 200": 2,
}
POLLS = [[], [(200, {"state": "running"})], [(404, {})], [(500, {}), (200, {"state": "running"})]]  # Before the last.
FAILURE_UNDER_200 = "200, and success is false"
UNPAID = {"500 before paying": 500, "429": 429, "refused": 422, "failure under 200": FAILURE_UNDER_200}


@dataclass(frozen=True)
class Effect:
    target: str
    proposal_id: str
    payload: dict
    at: float


class Target:
    def __init__(self, name, seed, *, idempotent, defers=False):
        self.name, self.seed, self.idempotent, self.defers = name, seed, idempotent, defers
        self.jobs = {}  # By path, the answers to its polls. The last one stays.
        self.ledger, self.paid_keys = [], set()
        self.attempts, self.behaviours = Counter(), Counter()
        self.callers = {}  # By port, the orders that are paid and whose reply is withheld.
        self.lock, self.replying = threading.Lock(), threading.Event()
        self.replying.set()
        target = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                length = int(self.headers.get("Content-Length", 0))
                body = self.rfile.read(length)
                if not body or len(body) < length:  # The sender was killed halfway.
                    return
                key = self.headers["Idempotency-Key"]
                status = target.receive(key, json.loads(body)["data"], self.client_address)
                if defers and status in (200, FAILURE_UNDER_200):
                    self.reply(202, {}, Location=target.accept(key, "paid" if status == 200 else "declined"))
                elif status:
                    self.reply(*(200, {"success": False}) if status == FAILURE_UNDER_200 else (status, {}))

            def do_GET(self):
                self.reply(*target.poll(self.path))

            def reply(self, status, body, **headers):
                answer = json.dumps(body).encode()
                self.send_response(status)
                for name, value in {
                    "Content-Type": "application/json",
                    "Content-Length": len(answer),
                    **headers,
                }.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(answer)

            def handle(self):
                with suppress(ConnectionError):
                    super().handle()

            def log_message(self, *args):
                pass

        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        server.socket.listen(128)
        self.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()

    def _behaviour(self, order):
        self.attempts[order] += 1
        if order.startswith(PROBE) or self.attempts[order] > TROUBLED_ATTEMPTS:
            return "answered"
        dice = random.Random(f"{self.seed} {order} {self.attempts[order]}")
        [behaviour] = dice.choices(list(WEIGHTS), list(WEIGHTS.values()))
        # These two can rightly end as unknown. Without them, no unknown here is excusable.
        return "answered" if behaviour in ("refused", "failure under 200") and self.idempotent else behaviour

    def receive(self, key, data, caller):
        """The status to answer with, or None to hang up."""
        with self.lock:
            behaviour = self._behaviour(data["payload"]["order_id"])
            self.behaviours[behaviour] += 1
            if behaviour in UNPAID:
                return UNPAID[behaviour]
            if self.idempotent and key in self.paid_keys:
                self.behaviours["repeat recognised"] += 1
            else:
                self.paid_keys.add(key)
                self.ledger.append(Effect(self.name, data["id"], data["payload"], time.monotonic()))
        if not self.replying.is_set():
            self.callers[caller[1]] = data["payload"]["order_id"]
            self.replying.wait()
            self.callers.pop(caller[1], None)
        if behaviour == "reply too late":
            time.sleep(TIMEOUT_SECONDS + 0.5)
        return {"reply dropped": None, "500 after paying": 500}.get(behaviour, 200)

    def accept(self, key, ending):
        with self.lock:
            self.behaviours["202"] += 1
            self.jobs[f"/jobs/{key}"] = [
                *random.Random(f"{self.seed} {len(self.jobs)}").choice(POLLS),
                (200, {"state": ending}),
            ]
        return f"/jobs/{key}"

    def poll(self, path):
        with self.lock:
            self.behaviours["poll"] += 1
            answers = self.jobs[path]
            return answers.pop(0) if len(answers) > 1 else answers[0]

    @contextmanager
    def withholding_replies(self):
        self.replying.clear()
        try:
            yield
        finally:
            self.replying.set()
