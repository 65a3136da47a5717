from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("approvals", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="kind",
            name="outcome",
            field=models.JSONField(
                blank=True,
                default=dict,
                help_text="How the target says retry, refused and done. One line each, such as “done: reply.body.state == 'paid'”. The values are CEL over reply.status, reply.headers and reply.body.",
                verbose_name="outcome",
            ),
        ),
    ]
