"""Checks a key and reserves a step in one statement, on the event loop and a database connection of its own.

The ordinary way takes a thread, a pooled connection and a transaction, which together cost more than a read itself.
The shortcut only ever says yes. When it does not, the ordinary way judges the call. So it may be stricter than
`keys.authenticate` and `budgets.take_step`, and must never be more lenient. A step counts twice only if the database's
answer is lost. Its commits are not synced, so it is only for reads.
"""

import asyncio
import logging
import re
import socket
import sqlite3
import time
from abc import ABC, abstractmethod
from contextlib import suppress
from functools import partial
from typing import Any

import psycopg
from django.db import DEFAULT_DB_ALIAS, connections
from django.db.backends.base.base import BaseDatabaseWrapper
from django.utils import timezone

from agents import budgets
from agents.models import Agent

logger = logging.getLogger(__name__)

DEADLINE_SECONDS = 2
REST_SECONDS = 10  # After a failure, so that a database with no connection to spare is not asked at every read.

# It declines where the meter's hour or day, or the run's limits, would have to change. The version of the
# configuration vouches for the agent's grants and standing. As in `budgets`, the meter is locked before the run.
RUN = """
    INSERT INTO agents_run AS kept
        (tenant_id, trace_id, agent_id, created_at, steps, charged, step_limit, cost_limit, strikes)
    SELECT tenant_id, :trace_id, agent_id, :now, 1, 0, :steps_per_run, :cost_per_run, '{{}}' FROM agents_meter
    WHERE agent_id = :agent AND :steps_per_run > 0 AND :cost_per_run > 0
        AND hour = :hour AND steps < :steps_per_hour AND day = :day AND charged < :cost_per_day
        AND EXISTS (SELECT 1 FROM agents_key WHERE digest = :digest AND agent_id = :agent AND revoked_at IS NULL)
        AND EXISTS (SELECT 1 FROM tenants_tenant WHERE id = :tenant AND config_version = :version)
        AND NOT EXISTS ({unpriced} AND :cost_per_day < {no_limit} AND agent_id = :agent)
    {lock}
    ON CONFLICT (tenant_id, trace_id) DO UPDATE SET steps = kept.steps + 1
    WHERE kept.steps < kept.step_limit AND kept.step_limit <= excluded.step_limit
        AND kept.charged < kept.cost_limit AND kept.cost_limit <= excluded.cost_limit AND kept.strikes = '{{}}'
        AND NOT EXISTS ({unpriced} AND kept.cost_limit < {no_limit} AND run_id = kept.id)
    RETURNING id
"""
UNPRICED = """
    SELECT 1 FROM agents_span
    WHERE tenant_id = :tenant AND kind = 'model' AND cost IS NULL AND input_tokens + output_tokens > 0
"""
run_statement = partial(RUN.format, unpriced=UNPRICED, no_limit=budgets.NO_LIMIT)
METER = "UPDATE agents_meter SET steps = steps + 1 {source} WHERE agent_id = :agent"


class Shortcut(ABC):
    """It connects when it is first used."""

    def __init__(self, database: BaseDatabaseWrapper) -> None:
        self.database = database

    async def reserve(self, agent: Agent, digest: str, trace_id: str) -> int | None:
        """The run's id, if the key is good, the tenant is configured as `agent` has it, and every limit has room."""
        tenant, now = agent.tenant, timezone.now()
        hour, day = budgets.periods_of(agent, now)
        caller = {"agent": agent.pk, "digest": digest, "tenant": tenant.pk, "version": tenant.config_version}
        moment = {"now": self.database.ops.adapt_datetimefield_value(now), "hour": hour, "day": day}
        return await self._count({"trace_id": trace_id, **caller, **moment, **budgets.limits_of(agent)._asdict()})

    @abstractmethod
    async def _count(self, values: dict[str, Any]) -> int | None: ...

    @abstractmethod
    async def aclose(self) -> None: ...


def _cut(connection: psycopg.AsyncConnection[Any]) -> None:
    """Cancelling a statement would not do: psycopg waits for the server to confirm that."""
    with suppress(OSError, psycopg.Error), socket.socket(fileno=socket.dup(connection.fileno())) as line:
        line.shutdown(socket.SHUT_RDWR)


class _OnPostgres(Shortcut):
    """It serves one call at a time, so that a statement that waits for a lock holds up no other."""

    BOTH = f"WITH run AS ({run_statement(lock='FOR NO KEY UPDATE')}) {METER.format(source='FROM run')} RETURNING run.id"
    COUNT = re.sub(r":(\w+)", r"%(\1)s", BOTH)
    cursor: psycopg.AsyncCursor[tuple[int]] | None = None
    is_busy = False
    rests_until = 0.0

    async def _count(self, values: dict[str, Any]) -> int | None:
        if self.is_busy or time.monotonic() < self.rests_until:
            return None
        self.is_busy = True
        try:
            return await self._execute(values)
        except psycopg.Error as error:
            logger.warning("Reads go the slower way for %d s: %s", REST_SECONDS, error)
            self.rests_until = time.monotonic() + REST_SECONDS
            await self.aclose()
            return None
        finally:
            self.is_busy = False

    async def _execute(self, values: dict[str, Any]) -> int | None:
        cursor = self.cursor = self.cursor or await self._connect()
        deadline = asyncio.get_running_loop().call_later(DEADLINE_SECONDS, _cut, cursor.connection)
        try:
            await cursor.execute(self.COUNT, values)
        finally:
            deadline.cancel()
        row = await cursor.fetchone()
        return row[0] if row else None

    async def _connect(self) -> psycopg.AsyncCursor[tuple[int]]:
        given = self.database.get_connection_params()
        # The server gives up first, or a statement that was cut off could still count once it gets its lock.
        session = f"-c synchronous_commit=off -c statement_timeout={DEADLINE_SECONDS / 2}s"
        own: dict[str, Any] = {"cursor_factory": None, "options": f"{given['options']} {session}"}
        return (await psycopg.AsyncConnection.connect(**given | own, autocommit=True)).cursor()

    async def aclose(self) -> None:
        if cursor := self.cursor:
            self.cursor = None
            await cursor.connection.close()


class _OnSqlite(Shortcut):
    """It blocks the loop, so it waits for no other writer and leaves checkpoints to the other connections.

    It still syncs the log's header when it is the first to write after a checkpoint.
    """

    COUNT_RUN, COUNT_METER = run_statement(lock=""), METER.format(source="")
    db: sqlite3.Connection | None = None

    async def _count(self, values: dict[str, Any]) -> int | None:
        try:
            self.db = self.db or self._connect()
            with self.db:
                if rows := self.db.execute(self.COUNT_RUN, values).fetchall():
                    self.db.execute(self.COUNT_METER, values)
        except sqlite3.OperationalError:  # Mostly another writer. The ordinary way reports anything worse.
            return None
        return rows[0][0] if rows else None

    def _connect(self) -> sqlite3.Connection:
        given = self.database.settings_dict
        db = sqlite3.connect(given["NAME"], timeout=0, isolation_level="IMMEDIATE", uri=True)
        db.executescript(f"{given['OPTIONS']['init_command']}; PRAGMA synchronous=NORMAL; PRAGMA wal_autocheckpoint=0")
        return db

    async def aclose(self) -> None:
        if db := self.db:
            self.db = None
            db.close()


def open_shortcut() -> Shortcut:
    database = connections[DEFAULT_DB_ALIAS]
    return _OnPostgres(database) if database.vendor == "postgresql" else _OnSqlite(database)
