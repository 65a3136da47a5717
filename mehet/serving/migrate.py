"""Brings the database up to date, safely when several processes start at once."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.core.management import CommandError, call_command
from django.db import OperationalError, connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock

from infra.db.postgresql import TIMEOUT, Connection
from mehet.restore.hold import hold_if_restored
from tenants.audit.triggers import protect_audit_events

ADVISORY_LOCK = 0x6D65686574  # "mehet"


@contextmanager
def _alone() -> Iterator[None]:
    if connection.vendor != "postgresql":
        with FileLock(settings.DATA_DIR / "migrate.lock"):
            yield
        return
    # Behind a pooler a lock lasts only for a transaction, so a connection of its own keeps one open.
    with connect_to_postgresql() as holder:
        while True:
            with holder.transaction():
                holder.execute(f"SET LOCAL {TIMEOUT} = 0")
                if holder.execute("SELECT pg_try_advisory_xact_lock(%s)", [ADVISORY_LOCK]).fetchone() == (True,):
                    yield
                    return
            time.sleep(0.2)  # Waiting inside the database would use up the pooler's sessions.


def connect_to_postgresql() -> Connection:
    """Outside Django's pool, which reports every cause of failure as a timeout."""
    with connection.wrap_database_errors:
        return Connection.connect(**connection.get_connection_params())


def is_behind() -> bool:
    executor = MigrationExecutor(connection)
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))


def is_ahead() -> bool:
    """Whether a newer version has migrated the database."""
    loader = MigrationExecutor(connection).loader
    known = {*loader.disk_migrations, *(key for each in loader.disk_migrations.values() for key in each.replaces)}
    return any(app in loader.migrated_apps and (app, name) not in known for app, name in loader.applied_migrations)


def require_migrated() -> None:
    """For commands that work on what is there."""
    if is_behind():
        raise CommandError("This database is empty or older. Check MEHET_DATA_DIR and DATABASE_URL, or migrate.")


def migrate() -> None:
    try:
        with _alone():
            if is_behind():
                call_command("migrate", interactive=False, verbosity=0)
            protect_audit_events()  # An earlier run may have died just before these two steps.
            call_command("createcachetable", verbosity=0)
            hold_if_restored()
    except OperationalError as error:
        raise CommandError(f"Cannot use the database (see DATABASE_URL): {error}") from error
