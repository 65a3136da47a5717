"""Moves SQLite's write-ahead log into the database, with every writer shut out.

Before 3.51.3, SQLite can lose committed writes when one connection checkpoints as another writes. Its automatic
checkpoints run beside writers, and even TRUNCATE does once it has waited in vain for the lock. So Mehet holds the write
lock on one connection, and checkpoints on another.
"""

import sqlite3
import time
from contextlib import closing
from pathlib import Path

from django.db import connection, transaction

from mehet.environment import LARGEST_LOG

HEADER_BYTES, FRAME_HEADER_BYTES = 32, 24
WIPING_SECONDS = 30


def _log() -> Path:
    return Path(f"{Path(connection.settings_dict['NAME']).resolve()}-wal")


def _checkpoint() -> int:
    """Returns how many bytes of the log are in use. The caller holds the write lock."""
    with closing(sqlite3.connect(connection.settings_dict["NAME"])) as other:
        _busy, frames, _moved = other.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()
        [page_size] = other.execute("PRAGMA page_size").fetchone()
    return int(HEADER_BYTES + frames * (FRAME_HEADER_BYTES + page_size))


def checkpoint_if_due() -> None:
    if connection.vendor == "sqlite" and _log().exists() and _log().stat().st_size > LARGEST_LOG:
        with transaction.atomic():
            _checkpoint()
        _restart(keeping=LARGEST_LOG)


def _restart(*, keeping: int) -> None:
    """The first write after a whole checkpoint starts the log anew, and cuts its file down to the size limit."""
    with connection.cursor() as cursor:
        cursor.execute(f"PRAGMA journal_size_limit={keeping}")
        cursor.execute("PRAGMA user_version=0")
        cursor.execute(f"PRAGMA journal_size_limit={LARGEST_LOG}")


def _generation() -> bytes:
    with _log().open("rb") as file:
        return file.read(HEADER_BYTES)


def wipe_log() -> bool:
    """Leaves no earlier version of a page in the log. A long reader, such as a backup, can keep it from that."""
    if connection.vendor != "sqlite" or connection.in_atomic_block:
        return True
    connection.ensure_connection()
    before, ends_at = _generation(), time.monotonic() + WIPING_SECONDS
    while time.monotonic() < ends_at:
        with transaction.atomic():
            if _checkpoint() >= _log().stat().st_size and _generation() != before:
                return True
        _restart(keeping=0)
        time.sleep(0.02)
    return False
