from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.apps import apps
from django.core.management import BaseCommand, CommandError
from django.core.management.color import no_style
from django.db import DatabaseError, connection, connections, transaction
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import BinaryField, Model

from mehet.serving.migrate import migrate
from tenants import restore_detection
from tenants.models import Origin, Tenant, User

SOURCE = "source"
MADE_BY_MIGRATING = ("auth", "contenttypes", "admin")


def _copy(model: type[Model]) -> None:
    """Table by table, because dumpdata cuts times to milliseconds, which would break the audit chain."""
    fields, quote = model._meta.local_concrete_fields, connection.ops.quote_name
    rows = model._base_manager.using(SOURCE).order_by().values_list(*(field.attname for field in fields))
    columns = ", ".join(quote(field.column or "") for field in fields)
    with (
        connection.cursor() as cursor,
        cursor.copy(f"COPY {quote(model._meta.db_table)} ({columns}) FROM STDIN") as copy,
    ):
        has_files = any(isinstance(field, BinaryField) for field in fields)
        for row in rows.iterator(chunk_size=1 if has_files else None):
            copy.write_row(
                [field.get_db_prep_save(value, connection) for field, value in zip(fields, row, strict=True)]
            )


class Command(BaseCommand):
    help = "Copies a SQLite database into the empty PostgreSQL database of DATABASE_URL, all or nothing."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *args: Any, file: Path, **options: Any) -> None:
        if connection.vendor != "postgresql" or not file.is_file():
            raise CommandError("Set DATABASE_URL to the PostgreSQL database, and name an existing SQLite file.")
        migrate()
        if Tenant.objects.exists() or User.objects.exists():
            raise CommandError("The PostgreSQL database is not empty.")
        source = {"ENGINE": "django.db.backends.sqlite3", "NAME": file}
        connections.settings[SOURCE] = connections.configure_settings({"default": source})["default"]
        models = [
            model
            for model in apps.get_models(include_auto_created=True)
            if model._meta.app_label not in MADE_BY_MIGRATING
        ]
        try:
            if len({frozenset(MigrationRecorder(each).applied_migrations()) for each in connections.all()}) > 1:
                raise CommandError("The file is of another version. Run `mehet migrate` on it first.")
            with transaction.atomic(), connection.cursor() as cursor:
                cursor.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
                cursor.execute("TRUNCATE tenants_heartbeat, tenants_origin")
                for model in models:
                    _copy(model)
                for statement in connection.ops.sequence_reset_sql(no_style(), models):
                    cursor.execute(statement)
                if not Origin.objects.filter(
                    mark=restore_detection.BACKUP
                ).exists():  # Importing a backup is a restore.
                    restore_detection.adopt()
        except DatabaseError as error:
            raise CommandError(f"Nothing was copied: {error}") from error
        self.stdout.write(f"Copied {Tenant.objects.count()} tenants. Use the same secret key as before.")
