"""A process that stalls in a transaction loses its session, and a lost database is tried again soon."""

import os
import time

import psycopg
import pytest
from django.db import InterfaceError, InternalError, OperationalError, connection, transaction
from psycopg_pool import ConnectionPool, PoolTimeout

from agents.access import keys
from approvals import lifecycle
from approvals.workers import execute
from infra.db.connections import release_database
from infra.db.errors import DATABASE_DOWN
from infra.db.postgresql import TIMEOUT
from mehet import environment
from tests.approvals.support import answered
from tests.support import migrated
from tests.support.documents import refund
from tests.support.live import until
from tests.support.marks import on_postgres

each_loss = pytest.mark.parametrize("loss", [OperationalError, InterfaceError, InternalError])


def options_for(monkeypatch, folder, query=""):
    monkeypatch.setattr(environment.env, "ENVIRON", {"DATABASE_URL": f"postgres://db.example.com/mehet{query}"})
    return environment.database(folder, pool_size=2)["OPTIONS"]


@on_postgres
def test_a_stalled_transaction_is_ended_and_counts_as_a_lost_database(committing):
    with pytest.raises(DATABASE_DOWN), transaction.atomic(), connection.cursor() as cursor:  # noqa: PT012
        assert cursor.execute("SHOW idle_in_transaction_session_timeout").fetchone() == ("10s",)
        cursor.execute("SET LOCAL idle_in_transaction_session_timeout = 200")
        time.sleep(1)
        cursor.execute("SELECT 1")
    release_database()
    with connection.cursor() as cursor:
        assert cursor.execute("SELECT 1").fetchone() == (1,)


def setting_with(monkeypatch, folder, query, name):
    options = options_for(monkeypatch, folder, query)
    with options["pool"]["connection_class"].connect(os.environ["DATABASE_URL"], options=options.get("options")) as own:
        return own.execute(f"SHOW {name}").fetchone()[0]


@on_postgres
@pytest.mark.parametrize(("query", "timeout"), [("", "10s"), (f"?options=-c%20{TIMEOUT}%3D7s", "7s")])
def test_an_operators_own_session_option_wins(monkeypatch, tmp_path, query, timeout):
    assert setting_with(monkeypatch, tmp_path, query, TIMEOUT) == timeout


@on_postgres
def test_a_role_in_the_url_is_assumed(monkeypatch, tmp_path):
    migrated.administer('DROP ROLE IF EXISTS "app owner"; CREATE ROLE "app owner"')
    assert setting_with(monkeypatch, tmp_path, "?assume_role=app%20owner", "role") == "app owner"


def test_the_pool_does_not_back_off_for_as_long_as_the_outage_lasts(monkeypatch, tmp_path):
    class Refusing(psycopg.Connection):
        @classmethod
        def connect(cls, *args, **kwargs):
            tries.append(time.monotonic())
            raise psycopg.OperationalError

    tries, given_up = [], []
    options = options_for(monkeypatch, tmp_path)["pool"]
    with ConnectionPool(reconnect_failed=given_up.append, **options | {"connection_class": Refusing}) as pool:
        until(lambda: len(given_up) == options["min_size"], 10)
        tries.clear()
        with pytest.raises(PoolTimeout):
            pool.getconn(timeout=0.1)
        until(lambda: tries, 2)


@each_loss
def test_the_api_answers_503(acme, monkeypatch, loss):
    def lost(secret):
        raise loss

    monkeypatch.setattr(keys, "authenticate", lost)
    assert acme.post(refund()).status_code == 503


@each_loss
def test_an_outcome_is_kept_until_it_can_be_recorded(acme, hook, monkeypatch, loss):
    def lost_once(*args):
        monkeypatch.setattr(lifecycle, "record_outcome", record)
        raise loss

    record = lifecycle.record_outcome
    monkeypatch.setattr(lifecycle, "record_outcome", lost_once)
    monkeypatch.setattr(execute, "RECORDING_PAUSES", (0, 0))
    assert answered(acme, hook, 200)["state"] == "executed"
