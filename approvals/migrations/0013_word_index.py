from contextlib import suppress
from typing import Any

from django.db import DatabaseError, migrations, models, transaction
from django.db.models.functions import Replace

STROKED = {"ł": "l", "ø": "o", "đ": "d", "ħ": "h", "ı": "i"}


def store_plain_letters(apps: Any, schema_editor: Any) -> None:
    proposals = apps.get_model("approvals", "Proposal").objects.using(schema_editor.connection.alias)
    for stroked, plain in STROKED.items():
        replaced = Replace("search_text", models.Value(stroked), models.Value(plain))
        proposals.filter(search_text__contains=stroked).update(search_text=replaced)


def index_words(apps: Any, schema_editor: Any) -> None:
    """A host may forbid the extension. That must not stop an upgrade, since a search is then only slower."""
    if schema_editor.connection.vendor == "postgresql":
        with suppress(DatabaseError), transaction.atomic(schema_editor.connection.alias):
            schema_editor.execute("CREATE EXTENSION IF NOT EXISTS pg_trgm")
            schema_editor.execute(
                "CREATE INDEX proposal_words ON approvals_proposal USING gin (search_text gin_trgm_ops)"
            )


class Migration(migrations.Migration):
    dependencies = [("approvals", "0012_queue_and_customer_indexes")]

    operations = [
        migrations.AddIndex(
            model_name="proposal", index=models.Index(fields=["kind", "created_at", "id"], name="proposal_by_kind")
        ),
        migrations.RunPython(index_words, migrations.RunPython.noop),
        migrations.RunPython(store_plain_letters, migrations.RunPython.noop),
    ]
