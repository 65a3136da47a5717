"""Behind PgBouncer, and with Redis on a socket."""

import os
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import pytest
from django.db import connection

from infra.db.postgresql import TIMEOUT, Connection
from mehet.celery import build_app
from mehet.serving import migrate
from tests.support.documents import PASSWORD, refund, tenant_file
from tests.support.live import LiveMehet, Person, until
from tests.support.marks import on_postgres
from tests.support.pgbouncer import pgbouncer
from tests.support.races import at_once


@pytest.fixture(scope="module")
def pooled():
    with pgbouncer() as through:
        yield through


@on_postgres
def test_behind_a_pooler_each_transaction_has_the_timeout_and_no_session_keeps_it(pooled):
    with Connection.connect(pooled(os.environ["DATABASE_URL"])) as own:
        own.autocommit = False
        assert own.execute(f"SHOW {TIMEOUT}").fetchone() == ("10s",)
        own.commit()
        own.autocommit = True
        assert {own.execute(f"SHOW {TIMEOUT}").fetchone() for _ in range(8)} == {("0",)}


@on_postgres
def test_behind_a_pooler_only_one_holds_the_migration_lock(pooled, monkeypatch):
    def hold():
        with migrate._alone():
            holders.append(1)
            with Connection.connect(url) as other:
                other.execute("SELECT pg_sleep(0.3)")
            return holders.pop() + len(holders)

    url, holders = pooled(os.environ["DATABASE_URL"]), []
    monkeypatch.setattr(migrate, "connect_to_postgresql", partial(Connection.connect, url))
    assert at_once(*[hold] * 5) == [1] * 5


@pytest.fixture
def redis_socket():
    with tempfile.TemporaryDirectory() as folder:  # The test's own folder has too long a path for a socket.
        path = Path(folder) / "redis.sock"
        command = ["redis-server", "--port", "0", "--unixsocket", path, "--save", ""]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            until(path.exists)
            yield f"unix://{path}?db=3"
            process.kill()


@pytest.mark.live
@pytest.mark.skipif(connection.vendor != "postgresql", reason="needs PostgreSQL")
def test_a_new_installation_works_behind_pgbouncer_with_redis_on_a_socket(tmp_path, pooled, redis_socket, hook):
    mehet = LiveMehet(tmp_path, is_empty=True)
    shared_redis = mehet.env["REDIS_URL"]
    mehet.env |= {"DATABASE_URL": pooled(mehet.env["DATABASE_URL"]), "REDIS_URL": redis_socket}
    with mehet:  # The server and the worker both set out to migrate.
        try:
            shop, lead = mehet.apply(tenant_file("shop", hook.url)), Person(mehet.url, "lead@example.com", PASSWORD)
            proposals = at_once(*(partial(shop.submit, refund(f"{n}", customer_id="C-1")) for n in range(1, 13)))
            for proposal in proposals:
                assert lead.decide("approve", shop.get(proposal)).status_code == 302
                shop.reaches(proposal, "executed")
            assert (len(hook.requests), lead.http.get(shop.url).status_code) == (12, 200)
            mehet.succeed("verify-audit", "shop")
            examined = mehet.command("doctor")
            assert (examined.returncode, "behind a pooler" in examined.stdout) == (0, True), examined.stdout
            assert "Traceback" not in mehet.log.read_text()
        finally:
            mehet.env["REDIS_URL"] = shared_redis


@pytest.mark.parametrize(
    ("url", "place"),
    [
        ("redis://cache.example.com?db=2", {"host": "cache.example.com", "db": 2}),
        ("redis://:p%40ss@cache.example.com/4", {"password": "p@ss", "db": 4}),
        ("unix:///run/redis.sock", {"path": "/run/redis.sock", "db": 0}),
        ("unix://:p%40ss@/run/redis.sock?db=1", {"path": "/run/redis.sock", "password": "p@ss", "db": 1}),
    ],
)
def test_the_broker_reads_a_redis_url_as_the_other_clients_do(settings, monkeypatch, url, place):
    settings.REDIS_URL = url
    monkeypatch.setattr("kombu.transport.redis.Channel.client", property(lambda self: Silent()))
    transport = build_app().connection_for_write().transport
    assert place.items() <= transport.Channel(transport)._connparams().items()


class Silent:
    """In place of a Redis client, so that nothing is connected to."""

    def ping(self):
        return True
