"""The checks of what Mehet runs on."""

import sqlite3
from collections.abc import Iterator
from datetime import timedelta

from django.conf import settings
from django.db import DatabaseError, connection
from django.utils import timezone
from kombu.exceptions import KombuError
from redis import RedisError

from infra.db import sql
from mehet.celery import build_app
from mehet.doctor.finding import Finding
from mehet.serving.migrate import connect_to_postgresql, is_ahead, is_behind
from tenants import heartbeat
from tenants.models import AuditEvent

LARGEST_SKEW = timedelta(seconds=2)  # Undo windows and leases are a few seconds long.
INDEX_WORDS = (
    "CREATE EXTENSION IF NOT EXISTS pg_trgm; DROP INDEX IF EXISTS proposal_words; and then, by itself: "
    "CREATE INDEX CONCURRENTLY proposal_words ON approvals_proposal USING gin (search_text gin_trgm_ops);"
)
SYNCHRONISE = "Synchronise the clock of every machine with NTP."


def _server() -> str:
    if connection.vendor == "sqlite":
        return f"SQLite {sqlite3.sqlite_version} in {connection.settings_dict['NAME']}"
    with connect_to_postgresql() as own:
        version = str(own.info.parameter_status("server_version")).split()[0]
        if own.execute("SHOW transaction_read_only").fetchone() == ("on",):
            raise DatabaseError("It is read-only, as a replica is.")
        return f"PostgreSQL {version}{' behind a pooler' if own.is_pooled else ''}"


def database() -> Finding:
    try:
        server, is_old, is_newer = _server(), is_behind(), is_ahead()
    except DatabaseError as error:
        is_sqlite = connection.vendor == "sqlite"
        remedy = "Check MEHET_DATA_DIR." if is_sqlite else "Check DATABASE_URL, and that the primary server is running."
        return Finding("PROBLEM", "Database", str(error), remedy)
    if is_newer:
        remedy = "Install that version here too, or restore the backup from before the upgrade."
        return Finding("PROBLEM", "Database", f"{server} was migrated by a newer version of Mehet.", remedy)
    if is_old:
        remedy = "Check that this is the database that you mean. `mehet serve` then migrates it."
        return Finding("PROBLEM", "Database", f"{server} is empty, or of an older version.", remedy)
    return Finding("ok", "Database", f"{server}, up to date")


def word_index() -> Iterator[Finding]:
    # An interrupted CREATE INDEX CONCURRENTLY leaves an index that is not valid.
    valid = "SELECT 1 FROM pg_index WHERE indexrelid = to_regclass('proposal_words') AND indisvalid"
    if connection.vendor == "postgresql" and not sql.run(valid, []):
        found = "The index of words, which needs the extension pg_trgm, is missing. A search reads every proposal."
        yield Finding("note", "Database", found, f"As a database administrator, run: {INDEX_WORDS}")


def broker() -> Iterator[Finding]:
    if not settings.REDIS_URL:
        yield Finding("ok", "Broker", "Inside `mehet serve`, since REDIS_URL is not set")
        return
    try:
        with build_app().connection_for_write() as own:
            own.default_channel.client.set("mehet:doctor", "", ex=1)  # type: ignore[attr-defined]
        yield Finding("ok", "Broker", "Redis answers")
    except (KombuError, RedisError) as error:
        yield Finding("PROBLEM", "Broker", str(error), "Check REDIS_URL, and that Redis is running and takes writes.")


def worker() -> Iterator[Finding]:
    if heartbeat.is_alive():
        yield Finding("ok", "Worker", "It takes tasks")
        return
    found = f"None has taken a task in the last {heartbeat.SILENCE.seconds} s, so nothing is checked or carried out."
    scaled_out = "Start `mehet worker` with the same DATABASE_URL and REDIS_URL."
    yield Finding("PROBLEM", "Worker", found, scaled_out if settings.REDIS_URL else "Start `mehet serve`.")


def clock() -> Iterator[Finding]:
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            before = timezone.now()
            [theirs] = cursor.execute("SELECT clock_timestamp()").fetchone()
        if (skew := max(before - theirs, theirs - timezone.now())) > LARGEST_SKEW:
            found = f"This machine and the database are {skew.total_seconds():.0f} s apart."
            yield Finding("PROBLEM", "Clock", found, SYNCHRONISE)
            return
    last = AuditEvent.of_all_tenants().order_by("pk").last()
    if last and (ahead := last.at - timezone.now()) > LARGEST_SKEW:
        yield Finding(
            "PROBLEM", "Clock", f"The last event is {ahead.total_seconds():.0f} s in the future.", SYNCHRONISE
        )
    else:
        yield Finding("ok", "Clock", "It agrees with the database")
