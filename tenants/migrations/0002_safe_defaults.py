import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("tenants", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="AppliedFile",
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
                ("encrypted_values", models.TextField()),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Origin",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("mark", models.CharField(blank=True, max_length=36)),
            ],
        ),
        migrations.AddField(
            model_name="member",
            name="is_invited",
            field=models.BooleanField(default=False, editable=False),
        ),
        migrations.AddField(
            model_name="tenant",
            name="restored_at",
            field=models.DateTimeField(editable=False, null=True),
        ),
        migrations.AlterField(
            model_name="standin",
            name="absent",
            field=models.ForeignKey(
                limit_choices_to={"is_active": True, "is_invited": False, "is_supervisor": True},
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="tenants.member",
                verbose_name="who is away",
            ),
        ),
        migrations.AlterField(
            model_name="standin",
            name="deputy",
            field=models.ForeignKey(
                limit_choices_to={"is_active": True, "is_invited": False, "is_supervisor": True},
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="tenants.member",
                verbose_name="who stands in",
            ),
        ),
    ]
