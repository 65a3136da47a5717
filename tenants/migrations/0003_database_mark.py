from typing import Any

from django.db import migrations


def mark(apps: Any, schema_editor: Any) -> None:
    value = ""
    if schema_editor.connection.vendor == "postgresql":
        with schema_editor.connection.cursor() as cursor:
            cursor.execute("CREATE MATERIALIZED VIEW tenants_database_mark AS SELECT gen_random_uuid()::text AS mark")
            cursor.execute("SELECT mark FROM tenants_database_mark")
            [value] = cursor.fetchone()
    apps.get_model("tenants", "Origin").objects.update_or_create(pk=1, defaults={"mark": value})


def unmark(apps: Any, schema_editor: Any) -> None:
    if schema_editor.connection.vendor == "postgresql":
        schema_editor.execute("DROP MATERIALIZED VIEW tenants_database_mark")


class Migration(migrations.Migration):
    dependencies = [("tenants", "0002_safe_defaults")]

    operations = [migrations.RunPython(mark, unmark)]
