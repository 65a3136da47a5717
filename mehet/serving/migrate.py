"""Brings the database up to date, safely when several processes start at once."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.core.management import CommandError, call_command
from django.db import OperationalError, connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock

from mehet.restore.hold import hold_if_restored
from tenants.audit.triggers import protect_audit_events

ADVISORY_LOCK = 0x6D65686574  # "mehet"


@contextmanager
def _alone() -> Iterator[None]:
    if connection.vendor != "postgresql":
        with FileLock(settings.DATA_DIR / "migrate.lock"):
            yield
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [ADVISORY_LOCK])
        try:
            yield
        finally:
            cursor.execute("SELECT pg_advisory_unlock(%s)", [ADVISORY_LOCK])


def _is_behind() -> bool:
    executor = MigrationExecutor(connection)
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))


def require_migrated() -> None:
    """For commands that work on what is there."""
    if _is_behind():
        raise CommandError("This database is empty or older. Check MEHET_DATA_DIR and DATABASE_URL, or migrate.")


def migrate() -> None:
    try:
        with _alone():
            if _is_behind():
                call_command("migrate", interactive=False, verbosity=0)
            protect_audit_events()  # An earlier run may have died just before these two steps.
            call_command("createcachetable", verbosity=0)
            hold_if_restored()
    except OperationalError as error:
        raise CommandError(f"Cannot use the database (see DATABASE_URL): {error}") from error
