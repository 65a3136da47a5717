from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("agents", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="hostedrun",
            name="is_on_hold",
            field=models.BooleanField(default=False),
        ),
    ]
