import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import approvals.models.proposal


class Migration(migrations.Migration):
    dependencies = [
        ("approvals", "0010_slack_and_push"),
        ("tenants", "0008_oversight"),
    ]

    operations = [
        migrations.CreateModel(
            name="Allowance",
            fields=[
                (
                    "member",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="tenants.member",
                    ),
                ),
                ("left", models.JSONField(default=dict)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Drill",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=approvals.models.proposal.new_id, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("payload", models.JSONField()),
                ("rationale", models.TextField(blank=True)),
                ("check_results", models.JSONField(default=list)),
                ("verified_name", models.CharField(blank=True, max_length=200)),
                ("is_batchable", models.BooleanField(default=False)),
                ("flaw", models.JSONField()),
                ("created_at", models.DateTimeField(null=True)),
                ("due_at", models.DateTimeField(null=True)),
                ("placed_at", models.DateTimeField(null=True)),
                (
                    "result",
                    models.CharField(
                        blank=True,
                        choices=[("caught", "Caught"), ("missed", "Missed"), ("set_aside", "Set Aside")],
                        max_length=10,
                    ),
                ),
                ("decided_at", models.DateTimeField(null=True)),
                ("is_named", models.BooleanField(default=False)),
            ],
            options={
                "verbose_name": "drill",
                "verbose_name_plural": "drills",
            },
        ),
        migrations.CreateModel(
            name="Reconciliation",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("first_day", models.DateField()),
                ("last_day", models.DateField()),
                ("by", models.CharField(max_length=254)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("due_at", models.DateTimeField(null=True)),
                ("attempts", models.PositiveIntegerField(default=0)),
                ("reading", models.JSONField(null=True)),
                ("report", models.JSONField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="SpotCheck",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("probability", models.FloatField()),
                ("by_people", models.BooleanField()),
                ("drawn_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("is_wrong", models.BooleanField(null=True)),
                ("reason", models.TextField(blank=True)),
                ("answered_at", models.DateTimeField(null=True)),
            ],
            options={
                "verbose_name": "spot check",
                "verbose_name_plural": "spot checks",
            },
        ),
        migrations.AddIndex(
            model_name="proposal",
            index=models.Index(
                condition=models.Q(("approved_at__isnull", False)),
                fields=["kind", "currency", "approved_at"],
                name="proposal_usual",
            ),
        ),
        migrations.AddField(
            model_name="allowance",
            name="tenant",
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name="+", to="tenants.tenant"),
        ),
        migrations.AddField(
            model_name="drill",
            name="kind",
            field=models.ForeignKey(
                db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="approvals.kind"
            ),
        ),
        migrations.AddField(
            model_name="drill",
            name="member",
            field=models.ForeignKey(
                db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="tenants.member"
            ),
        ),
        migrations.AddField(
            model_name="drill",
            name="proposer",
            field=models.ForeignKey(
                db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="tenants.principal"
            ),
        ),
        migrations.AddField(
            model_name="drill",
            name="tenant",
            field=models.ForeignKey(
                db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="tenants.tenant"
            ),
        ),
        migrations.AddField(
            model_name="reconciliation",
            name="member",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="tenants.member",
            ),
        ),
        migrations.AddField(
            model_name="reconciliation",
            name="tenant",
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name="+", to="tenants.tenant"),
        ),
        migrations.AddField(
            model_name="spotcheck",
            name="checker",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="tenants.member",
            ),
        ),
        migrations.AddField(
            model_name="spotcheck",
            name="proposal",
            field=models.OneToOneField(
                on_delete=django.db.models.deletion.PROTECT, related_name="+", to="approvals.proposal"
            ),
        ),
        migrations.AddField(
            model_name="spotcheck",
            name="tenant",
            field=models.ForeignKey(
                db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="tenants.tenant"
            ),
        ),
        migrations.AddIndex(
            model_name="drill",
            index=models.Index(condition=models.Q(("result", "")), fields=["member", "placed_at"], name="drill_open"),
        ),
        migrations.AddIndex(
            model_name="drill",
            index=models.Index(fields=["tenant", "decided_at"], name="drill_by_time"),
        ),
        migrations.AddConstraint(
            model_name="drill",
            constraint=models.UniqueConstraint(
                condition=models.Q(("placed_at", None)), fields=("member",), name="one_unplaced_drill"
            ),
        ),
        migrations.AddConstraint(
            model_name="reconciliation",
            constraint=models.UniqueConstraint(
                condition=models.Q(("due_at__isnull", False)), fields=("tenant",), name="one_reconciliation_at_a_time"
            ),
        ),
        migrations.AddIndex(
            model_name="spotcheck",
            index=models.Index(fields=["tenant", "drawn_at"], name="spot_check_by_time"),
        ),
        migrations.AddIndex(
            model_name="spotcheck",
            index=models.Index(condition=models.Q(("is_wrong", None)), fields=["tenant", "id"], name="spot_check_open"),
        ),
        migrations.AddConstraint(
            model_name="spotcheck",
            constraint=models.CheckConstraint(
                condition=models.Q(("probability__gt", 0), ("probability__lte", 1)), name="spot_check_probability"
            ),
        ),
    ]
