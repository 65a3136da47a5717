"""A private PostgreSQL and a private Redis, on loopback."""

import os
import shutil
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import psycopg
import redis

from tests.chaos.processes import Process
from tests.support.live import free_port, until


def _postgres_programs():
    places = sorted(Path("/usr/lib/postgresql").glob("*/bin"), key=lambda path: float(path.parent.name), reverse=True)
    if shutil.which("pg_config"):
        places.insert(0, Path(subprocess.check_output(["pg_config", "--bindir"], text=True).strip()))
    for place in places:
        if (place / "initdb").exists():
            return place
    raise FileNotFoundError("The crash test needs PostgreSQL's server programs.")


class Postgres:
    def __init__(self, folder):
        programs, port, home = _postgres_programs(), free_port(), folder / "postgres"
        self.url = f"postgres://mehet@127.0.0.1:{port}/postgres"
        home.mkdir()
        options = {"cwd": home}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            shutil.chown(home, "postgres")
            options |= {"user": "postgres", "group": "postgres", "extra_groups": []}
        layout = ["-D", "data", "-U", "mehet", "-A", "trust", "-E", "UTF8", "--locale=C.UTF-8", "--no-sync"]
        initdb = Process("initdb", [programs / "initdb", *layout], folder, fatal=signal.SIGTERM, **options).start()
        assert initdb.child.wait() == 0, initdb.output()
        command = [programs / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", str(port), "-k", ""]
        # SIGQUIT ends it with its children and with no checkpoint, so each start is a crash recovery.
        self.process = Process("postgres", command, folder, fatal=signal.SIGQUIT, **options)

    def connect(self):
        return psycopg.connect(self.url, autocommit=True, connect_timeout=5)

    def dump(self, file):
        subprocess.run([_postgres_programs() / "pg_dump", "-Fc", "-f", file, self.url], check=True)

    def restore(self, file):
        with psycopg.connect(self.url, dbname="template1", autocommit=True) as database:
            database.execute("DROP DATABASE postgres WITH (FORCE)")
            database.execute("CREATE DATABASE postgres")
        subprocess.run([_postgres_programs() / "pg_restore", "-d", self.url, file], check=True)

    def _answers(self):
        with suppress(psycopg.OperationalError), self.connect():
            return True

    def start(self):
        self.process.start()
        until(self._answers, 60)


class Redis:
    def __init__(self, folder):
        port = free_port()
        self.url = f"redis://127.0.0.1:{port}/0"
        command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", "", "--dir", folder]
        self.process = Process("redis", command, folder)
        self.client = redis.Redis.from_url(self.url, socket_timeout=5)

    def answers(self):
        with suppress(redis.RedisError), redis.Redis.from_url(self.url, socket_timeout=0.3) as client:
            return client.ping()

    def messages(self):
        return sum(self.client.llen(queue) for queue in self.client.scan_iter(_type="list"))

    def start(self):
        self.process.start()
        until(self.answers)
