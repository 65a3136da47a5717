"""Checks a key and reserves a step in one statement, on the event loop and a database connection of its own.

The ordinary way takes a thread, a pooled connection and a transaction, which together cost more than a read itself.
The shortcut only ever says yes. When it does not, it has counted nothing, and the ordinary way judges the call.
So it may be stricter than `keys.authenticate` and `budgets.take_step`, and must never be more lenient.
"""

import asyncio
import re
import sqlite3
import time
from abc import ABC, abstractmethod
from typing import Any

import psycopg
from django.db import DEFAULT_DB_ALIAS, connections
from django.db.backends.base.base import BaseDatabaseWrapper
from django.utils import timezone

from agents import budgets
from agents.models import Agent
from tenants.outages import DATABASE_LOST

PATIENCE = 0.05  # Seconds. A statement that waits for a lock or a frozen server must not hold up other calls.

# As in `budgets`, the meter is locked before the run. Its hour and day, and the run's limits, are left as they are.
RUN = """
    INSERT INTO agents_run AS kept
        (tenant_id, trace_id, agent_id, created_at, steps, charged, step_limit, cost_limit, strikes)
    SELECT tenant_id, :trace_id, agent_id, :now, 1, 0, :steps_per_run, :cost_per_run, '{{}}' FROM agents_meter
    WHERE agent_id = :agent AND :steps_per_run > 0 AND :cost_per_run > 0
        AND hour = :hour AND steps < :steps_per_hour AND day = :day AND charged < :cost_per_day
        AND EXISTS (SELECT 1 FROM agents_key WHERE digest = :digest AND agent_id = :agent AND revoked_at IS NULL)
        AND EXISTS (SELECT 1 FROM tenants_tenant WHERE id = :tenant AND config_version = :version)
    {lock}
    ON CONFLICT (tenant_id, trace_id) DO UPDATE SET steps = kept.steps + 1
    WHERE kept.steps < kept.step_limit AND kept.step_limit <= excluded.step_limit
        AND kept.charged < kept.cost_limit AND kept.cost_limit <= excluded.cost_limit AND kept.strikes = '{{}}'
    RETURNING id
"""
METER = "UPDATE agents_meter SET steps = steps + 1 {source} WHERE agent_id = :agent"


class Shortcut(ABC):
    """Its commits do not wait for the disk, so it is only for reads. It connects when it is first used."""

    def __init__(self, database: BaseDatabaseWrapper) -> None:
        self.database = database

    async def reserve(self, agent: Agent, digest: str, trace_id: str) -> int | None:
        """The run's id, if the key is good, the tenant is configured as `agent` has it, and every limit has room."""
        tenant, now = agent.tenant, timezone.now()
        hour, day = budgets.periods_of(agent, now)
        caller = {"agent": agent.pk, "digest": digest, "tenant": tenant.pk, "version": tenant.config_version}
        moment = {"now": self.database.ops.adapt_datetimefield_value(now), "hour": hour, "day": day}
        try:
            with self.database.wrap_database_errors:
                return await self._count({"trace_id": trace_id, **caller, **moment, **budgets.limits_of(agent)})
        except DATABASE_LOST:  # If only the answer was lost, the step will count twice, which is the safe side.
            return None

    @abstractmethod
    async def _count(self, values: dict[str, Any]) -> int | None: ...

    @abstractmethod
    async def aclose(self) -> None: ...


class _OnPostgres(Shortcut):
    BOTH = f"WITH run AS ({RUN.format(lock='FOR NO KEY UPDATE')}) {METER.format(source='FROM run')} RETURNING run.id"
    COUNT = re.sub(r":(\w+)", r"%(\1)s", BOTH)

    def __init__(self, database: BaseDatabaseWrapper) -> None:
        super().__init__(database)
        self.cursor: psycopg.AsyncCursor[tuple[int]] | None = None
        self.turn, self.turn_began = asyncio.Lock(), time.monotonic()

    async def _count(self, values: dict[str, Any]) -> int | None:
        if not await self._take_turn():
            return None
        try:
            self.cursor = self.cursor or await self._connect()
            await self.cursor.execute(self.COUNT, values)
            row = await self.cursor.fetchone()
        except psycopg.Error:
            await self.aclose()
            raise
        finally:
            self.turn.release()
        return row[0] if row else None

    async def _take_turn(self) -> bool:
        patience = self.turn_began + PATIENCE - time.monotonic() if self.turn.locked() else PATIENCE
        try:
            async with asyncio.timeout(patience):
                await self.turn.acquire()
        except TimeoutError:
            return False
        self.turn_began = time.monotonic()
        return True

    async def _connect(self) -> psycopg.AsyncCursor[tuple[int]]:
        given = self.database.get_connection_params()
        own: dict[str, Any] = {"cursor_factory": None, "options": f"{given['options']} -c synchronous_commit=off"}
        return (await psycopg.AsyncConnection.connect(**given | own, autocommit=True)).cursor()

    async def aclose(self) -> None:
        if cursor := self.cursor:
            self.cursor = None
            await cursor.connection.close()


class _OnSqlite(Shortcut):
    """It blocks the loop, so it waits for no other writer and leaves checkpoints to the other connections."""

    COUNT_RUN, COUNT_METER = RUN.format(lock=""), METER.format(source="")
    db: sqlite3.Connection | None = None

    async def _count(self, values: dict[str, Any]) -> int | None:
        self.db = self.db or self._connect()
        with self.db:
            if rows := self.db.execute(self.COUNT_RUN, values).fetchall():
                self.db.execute(self.COUNT_METER, values)
        return rows[0][0] if rows else None

    def _connect(self) -> sqlite3.Connection:
        db = sqlite3.connect(self.database.settings_dict["NAME"], timeout=0, isolation_level="IMMEDIATE", uri=True)
        db.executescript("PRAGMA synchronous=NORMAL; PRAGMA wal_autocheckpoint=0")
        return db

    async def aclose(self) -> None:
        if self.db:
            self.db.close()


def open_shortcut() -> Shortcut:
    database = connections[DEFAULT_DB_ALIAS]
    return _OnPostgres(database) if database.vendor == "postgresql" else _OnSqlite(database)
