"""The real product in processes of its own: embedded, or scaled out when the tests are."""

import json
import os
import socket
import subprocess
import sys
import time
import uuid
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import httpx2
import yaml

from tests.support import brokers, migrated
from tests.support.documents import key_of, refund

ROOT = Path(__file__).parents[2]
MANAGE = [sys.executable, str(ROOT / "manage.py")]


def until(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "It did not come about in time."
        time.sleep(0.05)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def is_up(url):
    with suppress(httpx2.TransportError):
        return httpx2.get(f"{url}/healthz", trust_env=False).status_code == 200
    return False


class LiveMehet:
    def __init__(self, folder, *, is_empty=False, **env):
        self.folder, self.port, self.processes = folder, free_port(), []
        self.url, self.program = f"http://127.0.0.1:{self.port}", MANAGE
        self.log = folder / "mehet.log"
        self.env = os.environ | {"MEHET_DATA_DIR": str(folder / "data"), "MEHET_ALLOWED_NETWORKS": "127.0.0.0/8"}
        self.env |= {"MEHET_BASE_URL": self.url} | env
        brokers.take(self.env)
        self.database = f"live_{uuid.uuid4().hex}" if self.env.get("DATABASE_URL") else None
        if self.database:
            template = "template1" if is_empty else migrated.postgresql_template()
            migrated.administer(f"CREATE DATABASE {self.database} TEMPLATE {template}")
            self.env["DATABASE_URL"] = migrated.url_of(self.database)
        elif not is_empty:
            migrated.copy_sqlite_to(folder / "data/mehet.sqlite3")

    def command(self, *arguments, **env):
        return subprocess.run(
            [*self.program, *arguments], env=self.env | env, capture_output=True, text=True, timeout=120
        )

    def start(self):
        commands = [["serve", "--port", str(self.port)], *([["worker"]] if self.env.get("REDIS_URL") else [])]
        with self.log.open("a") as log:
            self.processes = [
                subprocess.Popen([*self.program, *c], env=self.env, stdout=log, stderr=log) for c in commands
            ]
        until(lambda: is_up(self.url) or self.processes[0].poll() is not None, 90)
        assert is_up(self.url), self.log.read_text()

    def kill(self):
        for process in self.processes:
            process.kill()
            process.wait()

    def apply(self, document, *flags):
        path = self.folder / "tenant.yaml"
        path.write_text(yaml.safe_dump(document))
        self.succeed("apply", str(path), *flags)
        return LiveTenant(self, document["tenant"]["slug"])

    def succeed(self, *arguments):
        done = self.command(*arguments)
        assert done.returncode == 0, done.stderr

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *error):
        self.kill()
        brokers.give_back(self.env)
        if self.database:
            migrated.administer(f"DROP DATABASE {self.database} WITH (FORCE)")


class SharedMehet(LiveMehet):
    """For many tests, each of which applies a tenant file."""

    def __enter__(self):
        self.program = [sys.executable, "-m", "tests.support.quick_hashes"]
        self.env["PYTHONPATH"] = str(ROOT)
        command, pipes = [sys.executable, "-m", "tests.support.resident"], subprocess.PIPE
        self.resident = subprocess.Popen(command, cwd=ROOT, env=self.env, stdin=pipes, stdout=pipes, text=True)
        return super().__enter__()

    def succeed(self, *arguments):
        print(json.dumps(arguments), file=self.resident.stdin, flush=True)
        error = json.loads(self.resident.stdout.readline())
        assert error is None, error

    def __exit__(self, *error):
        self.resident.kill()
        self.resident.communicate()
        super().__exit__(*error)


class LiveTenant:
    def __init__(self, mehet, slug):
        self.slug, self.url = slug, f"{mehet.url}/t/{slug}/"
        headers = {"Authorization": f"Bearer {key_of(slug)}"}
        self.api = httpx2.Client(base_url=f"{mehet.url}/api/v1", headers=headers, trust_env=False, timeout=60)

    def submit(self, body=None):
        response = self.api.post("/proposals", json=body or refund())
        assert response.status_code == 201, response.text
        return response.json()

    def get(self, proposal):
        return self.api.get(f"/proposals/{proposal['id']}").json()

    def reaches(self, proposal, state, seconds=20):
        return until(lambda: (now := self.get(proposal))["state"] == state and now, seconds)


class Person:
    """Signs in and posts forms, as a browser without JavaScript does."""

    def __init__(self, url, email, password):
        self.http = httpx2.Client(base_url=url, trust_env=False, timeout=30)
        self.http.get("/accounts/login/")
        response = self.post("/accounts/login/", login=email, password=password)
        assert response.status_code == 302, response.text

    def post(self, path, **fields):
        return self.http.post(path, data={"csrfmiddlewaretoken": self.http.cookies["csrftoken"], **fields})

    def decide(self, action, proposal, **fields):
        return self.post(urlsplit(proposal["url"]).path + action, version=proposal["version"], **fields)
