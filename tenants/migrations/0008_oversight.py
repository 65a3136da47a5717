import django.core.validators
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("tenants", "0007_single_sign_on"),
    ]

    operations = [
        migrations.AddField(
            model_name="member",
            name="daily_limits",
            field=models.JSONField(
                blank=True,
                default=dict,
                help_text="The most to approve in one day, one per line: EUR: 5000. Other currencies have no daily limit.",
                verbose_name="daily limits",
            ),
        ),
        migrations.AddField(
            model_name="tenant",
            name="drill_one_in",
            field=models.PositiveIntegerField(
                blank=True,
                help_text="With 50, about one card in fifty is made up and wrong. The queue says that drills are on. Empty: none.",
                null=True,
                validators=[
                    django.core.validators.MinValueValidator(5),
                    django.core.validators.MaxValueValidator(10000),
                ],
                verbose_name="decisions for each drill",
            ),
        ),
        migrations.AddField(
            model_name="tenant",
            name="drills_show_names",
            field=models.BooleanField(
                default=False,
                help_text="Every member then sees each person's catch rate, for drills from now on.",
                verbose_name="show drill results by name",
            ),
        ),
        migrations.AddField(
            model_name="tenant",
            name="spot_check_share",
            field=models.FloatField(
                blank=True,
                help_text="With 0.05, about one in twenty approved actions gets a second look afterwards. Empty: none.",
                null=True,
                validators=[
                    django.core.validators.MinValueValidator(0.001),
                    django.core.validators.MaxValueValidator(1),
                ],
                verbose_name="share for spot checks",
            ),
        ),
    ]
