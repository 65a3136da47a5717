import hashlib
from typing import Any

from django.db import migrations, models


def fill_keys(apps: Any, schema_editor: Any) -> None:
    pending = (
        apps.get_model("approvals", "Proposal").objects.using(schema_editor.connection.alias).filter(state="pending")
    )
    for audience in pending.exclude(audience="*").values_list("audience", flat=True).distinct():
        key = int.from_bytes(hashlib.sha256(audience.encode()).digest()[:7]) + 1
        pending.filter(audience=audience).update(audience_key=key)


class Migration(migrations.Migration):
    dependencies = [
        ("approvals", "0011_oversight"),
        ("tenants", "0009_assessment_version"),
    ]

    operations = [
        migrations.RemoveIndex(
            model_name="proposal",
            name="proposal_customer",
        ),
        migrations.AddField(
            model_name="proposal",
            name="audience_key",
            field=models.BigIntegerField(default=0),
        ),
        migrations.AddIndex(
            model_name="proposal",
            index=models.Index(
                condition=models.Q(("state", "pending")),
                fields=["tenant", "audience_key", "due_at", "id"],
                name="proposal_audience",
            ),
        ),
        migrations.AddIndex(
            model_name="proposal",
            index=models.Index(
                fields=[
                    "customer_key",
                    "family",
                    "currency",
                    "state",
                    "created_at",
                    "tenant",
                    "subject_key",
                    "amount_minor",
                    "id",
                ],
                name="proposal_customer_total",
            ),
        ),
        migrations.AddIndex(
            model_name="proposal",
            index=models.Index(fields=["customer_key", "amount_minor", "created_at"], name="proposal_same_payment"),
        ),
        migrations.AddIndex(
            model_name="decision", index=models.Index(fields=["member", "at"], name="decision_by_member")
        ),
        migrations.RunPython(fill_keys, migrations.RunPython.noop),
    ]
