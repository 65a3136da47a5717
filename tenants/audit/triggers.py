"""Triggers that make the audit log append-only.

They are no migration: SQLite drops a table's triggers whenever a migration rebuilds it.
So they are put back after every `migrate`.
"""

from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections, transaction

TABLE = "tenants_auditevent"
REFUSAL = "audit events are append-only"

SQLITE_TRIGGERS = {
    "audit_no_update": f"BEFORE UPDATE ON {TABLE}",
    "audit_no_delete": f"BEFORE DELETE ON {TABLE}",
    # INSERT OR REPLACE fires neither of the others.
    "audit_no_replace": f"BEFORE INSERT ON {TABLE} WHEN NEW.id IN (SELECT id FROM {TABLE} WHERE id = NEW.id)",  # noqa: S608
}
POSTGRESQL_TRIGGER = f"""
    CREATE OR REPLACE FUNCTION audit_refuse() RETURNS trigger LANGUAGE plpgsql AS
    $$ BEGIN RAISE integrity_constraint_violation USING MESSAGE = '{REFUSAL}'; END $$;
    CREATE TRIGGER audit_append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON {TABLE}
    FOR EACH STATEMENT EXECUTE FUNCTION audit_refuse();
"""


def protect_audit_events(using: str = DEFAULT_DB_ALIAS, **kwargs: Any) -> None:
    connection = connections[using]
    if TABLE not in connection.introspection.table_names():
        return
    with transaction.atomic(using), connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            for name, when in SQLITE_TRIGGERS.items():
                cursor.execute(
                    f"CREATE TRIGGER IF NOT EXISTS {name} {when} BEGIN SELECT RAISE(ABORT, '{REFUSAL}'); END"
                )
            return
        cursor.execute(
            "SELECT 1 FROM pg_trigger WHERE tgname = 'audit_append_only' AND tgrelid = %s::regclass", [TABLE]
        )
        if cursor.fetchone() is None:
            cursor.execute(POSTGRESQL_TRIGGER)
