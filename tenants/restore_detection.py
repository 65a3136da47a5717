"""Tells a restored copy of the database from the original. The row in `Origin` then has another mark than the database.

On PostgreSQL the database's mark is a random value in a materialized view. A restore of pg_dump computes such a view
anew, while a restart, a failover and pg_upgrade keep it. On SQLite the mark is empty, and `mehet backup` changes the
row in its copy.
"""

import sqlite3

from django.db import connection

from infra.db import sql
from tenants.models import Origin

BACKUP = "backup"


def _mark() -> str:
    return "(SELECT mark FROM tenants_database_mark)" if connection.vendor == "postgresql" else "''"


def is_restored() -> bool:
    return bool(sql.run(f"SELECT 1 FROM tenants_origin WHERE mark <> {_mark()}", []))  # noqa: S608


def adopt() -> None:
    """From now on, this database counts as the original."""
    [(mark,)] = sql.run(f"SELECT {_mark()}", [])
    Origin(1, mark).save()


def mark_as_backup(copy: sqlite3.Connection) -> None:
    with copy:
        copy.execute("INSERT OR REPLACE INTO tenants_origin VALUES (1, ?)", [BACKUP])
