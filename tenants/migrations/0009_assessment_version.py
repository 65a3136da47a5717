from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("tenants", "0008_oversight"),
    ]

    operations = [
        migrations.AddField(
            model_name="tenant",
            name="assessment_version",
            field=models.BigIntegerField(default=0, editable=False),
        ),
        migrations.RunSQL("UPDATE tenants_tenant SET assessment_version = config_version", migrations.RunSQL.noop),
    ]
