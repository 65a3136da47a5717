import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("approvals", "0002_outcome"),
        ("tenants", "0002_safe_defaults"),
    ]

    operations = [
        migrations.CreateModel(
            name="AlertProgress",
            fields=[
                (
                    "tenant",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="tenants.tenant",
                    ),
                ),
                ("noted", models.BigIntegerField(default=0)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.RemoveIndex(
            model_name="proposal",
            name="proposal_customer",
        ),
        migrations.RemoveIndex(
            model_name="proposal",
            name="proposal_subject",
        ),
        migrations.AddField(
            model_name="proposal",
            name="customer_key",
            field=models.CharField(blank=True, max_length=200),
        ),
        migrations.AddField(
            model_name="proposal",
            name="is_carried_over",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="proposal",
            name="is_on_hold",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="proposal",
            name="is_outdated",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="proposal",
            name="restored_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="proposal",
            name="subject_key",
            field=models.CharField(blank=True, max_length=200),
        ),
        migrations.AddField(
            model_name="proposal",
            name="tool_digest",
            field=models.CharField(blank=True, max_length=64),
        ),
        migrations.AddField(
            model_name="proposal",
            name="waived_flags",
            field=models.JSONField(null=True),
        ),
        migrations.AddIndex(
            model_name="proposal",
            index=models.Index(fields=["customer_key", "created_at"], name="proposal_customer"),
        ),
        migrations.AddIndex(
            model_name="proposal",
            index=models.Index(fields=["subject_key", "tenant"], name="proposal_subject"),
        ),
        migrations.AddIndex(
            model_name="proposal",
            index=models.Index(
                condition=models.Q(("is_outdated", True)), fields=["due_at"], name="proposal_to_reassess"
            ),
        ),
        migrations.AddIndex(
            model_name="proposal",
            index=models.Index(
                condition=models.Q(("is_on_hold", True)), fields=["tenant", "created_at"], name="proposal_on_hold"
            ),
        ),
    ]
