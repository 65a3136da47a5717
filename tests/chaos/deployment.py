"""Mehet in one of its two ways of running, with its tenants and their targets."""

import os
import secrets
import sys
from pathlib import Path

import yaml

from tests.chaos.processes import Process
from tests.chaos.services import Postgres, Redis
from tests.chaos.targets import TIMEOUT_SECONDS, Target
from tests.support.documents import member, tenant_file, webhook
from tests.support.live import MANAGE, free_port, is_up, until

ROOT = Path(__file__).parents[2]
SUPERVISORS = ("anna", "bela")
# With no undo window the web process tells the broker itself. With one, the sweepers do.
UNDO_SECONDS = {"prompt": 0, "patient": 1}
KINDS = IDEMPOTENT, PLAIN, DEFERRED = "refund", "voucher", "credit"  # Each has a target of its own name.
JOB = {
    "pending": "reply.status == 202",
    "done": 'reply.body.state == "paid"',
    "refused": 'reply.body.state == "declined"',
}


class Deployment:
    def __init__(self, folder, seed, *, scaled, sabotage=None):
        self.folder, self.scaled = folder, scaled
        self.program = [sys.executable, "-m", "tests.chaos.sabotage", sabotage] if sabotage else MANAGE
        self.targets = {
            kind: Target(kind, seed, idempotent=kind == IDEMPOTENT, defers=kind == DEFERRED) for kind in KINDS
        }
        # Whatever the caller's shell names, the run must reach only what it started.
        foreign = ("MEHET_", "DATABASE_URL", "REDIS_URL", "EMAIL_URL", "DJANGO_", "CELERY_", "OTEL_", "PG")
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(foreign)} | {
            "MEHET_DATA_DIR": str(folder / "data"),
            "MEHET_ALLOWED_NETWORKS": "127.0.0.1/32",
            "MEHET_SECRET_KEY": secrets.token_urlsafe(48),
        }
        self.urls, self.workers = {}, []

    def _process(self, name, *arguments):
        env = self.env | {"PGAPPNAME": name}
        return Process(name, [*self.program, *arguments], self.folder, env=env, cwd=ROOT).start()

    def start(self):
        if self.scaled:
            self.postgres, self.redis = Postgres(self.folder), Redis(self.folder)
            self.postgres.start()
            self.redis.start()
            self.env |= {"DATABASE_URL": self.postgres.url, "REDIS_URL": self.redis.url}
        for number in range(2 if self.scaled else 1):
            port = free_port()
            self.urls[self._process(f"web-{number}", "serve", "--port", str(port))] = f"http://127.0.0.1:{port}"
        self.webs = list(self.urls)
        self.workers = [self._process(f"worker-{n}", "worker") for n in range(3)] if self.scaled else self.webs
        for slug in UNDO_SECONDS:
            self.apply(slug)
        for process in self.processes:
            self._await(process)

    @property
    def processes(self):
        return list(dict.fromkeys([*self.webs, *self.workers]))

    def apply(self, slug, rules=()):
        connections = [
            webhook(name, target.url, idempotent=target.idempotent, timeout_seconds=TIMEOUT_SECONDS)
            for name, target in self.targets.items()
        ]
        kinds = [
            {"name": IDEMPOTENT, "connection": IDEMPOTENT},
            {"name": PLAIN, "extends": "refund", "connection": PLAIN},
            {"name": DEFERRED, "extends": "refund", "connection": DEFERRED, "outcome": JOB},
        ]
        members = [*(member(name) for name in SUPERVISORS), member("admin", ["admin"])]
        document = tenant_file(
            slug,
            "",
            undo_seconds=UNDO_SECONDS[slug],
            members=members,
            connections=connections,
            kinds=kinds,
            rules=list(rules),
        )
        path = self.folder / f"{slug}.yaml"
        path.write_text(yaml.safe_dump(document))
        self._command("apply", "--prune", str(path))

    def _command(self, *arguments):
        process = self._process(arguments[0], *arguments)
        assert process.child.wait(180) == 0, process.output()

    def back_up(self):
        if self.scaled:
            self.postgres.dump(self.folder / "backup")
        else:
            self._command("backup", str(self.folder / "backup"))

    def restore(self):
        for process in self.processes:
            process.crash()
        if self.scaled:
            self.postgres.restore(self.folder / "backup")
        else:
            for file in (self.folder / "data").glob("mehet.sqlite3*"):
                file.unlink()
            (self.folder / "backup").rename(self.folder / "data/mehet.sqlite3")
        for process in self.processes:
            process.start()
        for process in self.processes:
            self._await(process)

    def _await(self, process):
        def is_ready():
            assert process.is_running, f"{process.name} did not start: {process.output()[-2000:]}"
            return is_up(self.urls[process]) if process in self.urls else "is running" in process.output()

        until(is_ready, 120)

    def revive(self, process):
        self._await(process.start())

    def stop(self):
        for process in self.processes + ([self.redis.process, self.postgres.process] if self.scaled else []):
            process.kill()
