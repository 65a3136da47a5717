import django.core.validators
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("agents", "0004_sessions_and_repeats"),
    ]

    operations = [
        migrations.AlterField(
            model_name="agent",
            name="requests_per_minute",
            field=models.PositiveIntegerField(
                default=12000,
                validators=[django.core.validators.MinValueValidator(1)],
                verbose_name="requests per minute",
            ),
        ),
    ]
