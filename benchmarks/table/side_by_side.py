import json
import os
import statistics
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import psycopg

from benchmarks.table.load import ROUNDS, Http, Receiver, per_second, seconds
from benchmarks.table.subject import Row, running
from tests.support.documents import refund
from tests.support.live import free_port, is_listening, until

PEERS = Path(".venv/peers/bin").absolute()


class PrimaryPath:
    def __init__(self, url: str, receiver: Receiver) -> None:
        self.http, self.receiver, self.target = Http(url), receiver, Http(receiver.url)

    def submit(self) -> str:
        body = {"run_id": uuid.uuid4().hex, "call_id": "1", "tool": "refund", "arguments": refund()["payload"]}
        return str(json.loads(self.http("/api/approvals", body))["approval_id"])

    def deliver(self, approval_id: str) -> None:
        path = f"/api/approvals/{approval_id}"
        self.http(f"{path}/decision", {"approved": True, "reviewer": "lead@example.com"})
        self.http(f"{path}/redeem", {"nonce": json.loads(self.http(path))["grant"]["nonce"]})
        self.target("/", {"data": {"id": approval_id}})
        self.receiver.wait_for(approval_id)

    def cycle(self) -> None:
        self.deliver(self.submit())

    def decision_to_delivery(self) -> float:
        return seconds(partial(self.deliver, self.submit()))


def _database(name: str, *statements: str) -> str:
    with psycopg.connect(os.environ["DATABASE_URL"], autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    url = os.environ["DATABASE_URL"].replace("postgres:", "postgresql:").rpartition("/")[0] + f"/{name}"
    with psycopg.connect(url) as connection:
        for statement in statements:
            connection.execute(statement)
    return url


def _started(stack: ExitStack, command: list[Any], env: Mapping[str, str], **options: Any) -> Any:
    process = stack.enter_context(
        subprocess.Popen(command, env=os.environ | {"LANGSMITH_TRACING": "false"} | dict(env), **options)
    )
    stack.callback(process.kill)
    return process


def _primary_path(stack: ExitStack, receiver: Receiver) -> PrimaryPath:
    port, folder = free_port(), stack.enter_context(tempfile.TemporaryDirectory())
    settings = {"DATABASE_URL": _database("primarypath"), "PORT": str(port), "LOG_LEVEL": "warning"}
    settings |= {"RATE_LIMIT_PER_MINUTE": "0", "AGENT_WRITE_RATE_PER_MINUTE": "100000000"}
    settings["SIGNING_KEY_PATH"] = f"{folder}/key.pem"  # Without one it issues no grant to redeem.
    env = {f"PRIMARYPATH_{name}": value for name, value in settings.items()} | {"HOME": folder}
    _started(
        stack, [PEERS / "primarypath-server"], env, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    until(lambda: is_listening(port), 90)
    return PrimaryPath(f"http://127.0.0.1:{port}", receiver)


def _floor(stack: ExitStack) -> Callable[[], object]:
    port, env = (
        free_port(),
        {"DATABASE_URL": _database("floor", "CREATE TABLE floor (id serial PRIMARY KEY, body text)")},
    )
    command = [
        sys.executable,
        "-m",
        "uvicorn",
        "benchmarks.table.floor:application",
        f"--port={port}",
        "--log-level=error",
    ]
    _started(stack, command, env)
    until(lambda: is_listening(port), 90)
    return partial(Http(f"http://127.0.0.1:{port}"), "/", refund())


def _in_process(stack: ExitStack, name: str, receiver: Receiver) -> Callable[[], float]:
    command = [PEERS / "python", "-m", "benchmarks.table.in_process", name, _database(name), receiver.url]
    process = _started(stack, command, {}, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def one_round() -> float:
        before = receiver.count
        print(file=process.stdin, flush=True)
        rate = float(process.stdout.readline())
        assert receiver.count - before >= rate, f"{name} did not deliver"
        return rate

    return one_round


def _median_time(work: Callable[[], float]) -> float:
    return 1000 * statistics.median(work() for _ in range(25))


def measure(receiver: Receiver) -> list[Row]:
    with ExitStack() as stack:
        ours, theirs = stack.enter_context(running(receiver)), _primary_path(stack, receiver)
        released = stack.enter_context(running(receiver, released=True))
        rounds: dict[str, Callable[[], float]] = {
            "old submit": partial(per_second, released.submit),
            "old cycle": partial(per_second, released.cycle),
            "submit": partial(per_second, ours.submit),
            "their submit": partial(per_second, theirs.submit),
            "floor": partial(per_second, _floor(stack)),
            "cycle": partial(per_second, ours.cycle),
            "their cycle": partial(per_second, theirs.cycle),
            "langgraph": _in_process(stack, "langgraph", receiver),
            "dbos": _in_process(stack, "dbos", receiver),
            "click": partial(_median_time, ours.decision_to_delivery),
            "their click": partial(_median_time, theirs.decision_to_delivery),
        }
        found: dict[str, list[float]] = {name: [] for name in rounds}
        for _ in range(1 + ROUNDS):  # They take turns, and the first round warms up.
            for name, one_round in rounds.items():
                found[name].append(one_round())
                ours.settle()
                released.settle()
    old_submit, old_cycle, submit, their_submit, floor, cycle, their_cycle, langgraph, dbos, click, their_click = (
        statistics.median(values[1:]) for values in found.values()
    )
    return [
        Row(
            "Submissions per second",
            f"{submit:.0f}; 0.1.0 {old_submit:.0f}, Primary Path {their_submit:.0f}, the floor {floor:.0f}",
            "1.5 × Primary Path",
            submit >= 1.5 * their_submit,
        ),
        Row(
            "Whole cycles per second",
            f"{cycle:.0f}; 0.1.0 {old_cycle:.0f}, Primary Path {their_cycle:.0f}, "
            f"LangGraph {langgraph:.0f}, DBOS {dbos:.0f}",
            "1.4 × Primary Path",
            cycle >= 1.4 * their_cycle,
        ),
        Row(
            "Click to delivery",
            f"{click:.1f} ms; Primary Path {their_click:.1f} ms",
            "1.5 × Primary Path at most",
            click <= 1.5 * their_click,
        ),
    ]
