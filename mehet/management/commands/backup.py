import sqlite3
from argparse import ArgumentParser
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from django.core.management import BaseCommand, CommandError
from django.db import DatabaseError, connection

from mehet.serving.migrate import require_migrated
from tenants import restore_detection
from tenants.audit import audit_log
from tenants.models import Tenant


def _write(file: Path) -> None:
    """The file gets its name only once it is whole, marked as a backup, and on the disk."""
    with TemporaryDirectory(dir=file.parent, prefix=".mehet-backup-") as folder:
        (draft := Path(folder) / "draft").touch(mode=0o600)
        with connection.cursor() as cursor:
            cursor.execute("VACUUM INTO %s", [str(draft)])
        with closing(sqlite3.connect(draft)) as copy:
            restore_detection.mark_as_backup(copy)  # Its commit syncs the whole file.
        draft.rename(file)


class Command(BaseCommand):
    help = "Copies the SQLite database to a new file. Mehet can go on serving meanwhile."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *args: Any, file: Path, **options: Any) -> None:
        if connection.vendor != "sqlite":
            raise CommandError("For PostgreSQL, use pg_dump.")
        require_migrated()
        if file.exists():
            raise CommandError(f"Cannot create {file}: File exists.")
        try:
            _write(file)
        except (OSError, DatabaseError, sqlite3.Error) as error:
            raise CommandError(f"Cannot create {file}: {getattr(error, 'strerror', None) or error}.") from error
        for tenant in Tenant.objects.all():
            audit_log.record_export(tenant, "backup", "sqlite", by="mehet backup")
        self.stdout.write(f"Wrote {file}. Keep the secret key too, and somewhere else.")
