"""Mehet as it is measured: one web process and one worker, ten rules, and no undo window."""

import itertools
import json
import os
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psycopg

from benchmarks.rules import rules
from benchmarks.table.load import Http, Receiver, seconds
from tests.support.documents import PASSWORD, key_of, refund, tenant_file
from tests.support.live import LiveMehet, Person

RELEASE = Path(".venv/release").absolute()  # `make bench` installs 0.1.0 there.
UNLIMITED = {"requests_per_minute": 10**8, "pending_proposals": 10**8}


@dataclass(frozen=True)
class Row:
    measure: str
    found: str
    target: str
    is_met: bool


class Subject:
    def __init__(self, live: Any, receiver: Receiver) -> None:
        self.live, self.receiver, self.cases = live, receiver, itertools.count(1)
        agents = [{"name": "bot", "key": key_of("bench"), "kinds": ["refund"], "limits": UNLIMITED}]
        ten = [rule | {"require": {"approvals": 1}} for rule in rules()[:10]]
        file = tenant_file("bench", receiver.url, idempotent=True, agents=agents, rules=ten)
        file["connections"][0]["timeout_seconds"] = 15
        self.file = file
        live.apply(file)
        cookies = dict(Person(live.url, "lead@example.com", PASSWORD).http.cookies)
        self.cookie = "; ".join(f"{name}={value}" for name, value in cookies.items())
        self.api = Http(live.url, {"Authorization": f"Bearer {key_of('bench')}"})
        self.lead = Http(live.url, {"Cookie": self.cookie, "X-CSRFToken": cookies["csrftoken"]})

    def submit(self, customer: str = "", order: str = "") -> str:
        ids = {"order_id": order or uuid.uuid4().hex, "customer_id": customer or uuid.uuid4().hex}
        body = refund(reason=f"Arrived damaged, case {next(self.cases)}", **ids)
        return str(json.loads(self.api("/api/v1/proposals", body))["id"])

    def approve(self, proposal_id: str) -> None:
        self.lead(f"/t/bench/proposals/{proposal_id}/approve", "version=1")

    def deliver(self, proposal_id: str) -> None:
        self.approve(proposal_id)
        self.receiver.wait_for(proposal_id)

    def cycle(self) -> None:
        self.deliver(self.submit())

    def decision_to_delivery(self) -> float:
        proposal_id = self.submit()
        return seconds(lambda: self.deliver(proposal_id))

    def cpu_seconds(self) -> float:
        """Of the web process and the worker."""
        stats = [Path(f"/proc/{process.pid}/stat").read_text() for process in self.live.processes]
        return sum(int(ticks) for stat in stats for ticks in stat.split()[13:15]) / os.sysconf("SC_CLK_TCK")

    def sql(self, statement: str) -> list[Any]:
        with psycopg.connect(self.live.env["DATABASE_URL"], autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else []

    def settle(self) -> None:
        """So that none of its work falls into another contestant's round."""
        while self.sql(
            "SELECT 1 FROM tenants_auditevent WHERE id > (SELECT last_event_id FROM tenants_sealingprogress) LIMIT 1"
        ):
            time.sleep(0.1)


@contextmanager
def running(receiver: Receiver, *, released: bool = False) -> Iterator[Subject]:
    with tempfile.TemporaryDirectory() as folder:
        live = LiveMehet(Path(folder), is_empty=released)
        if released:
            live.program = [str(RELEASE / "bin/mehet")]
        with live:
            yield Subject(live, receiver)
