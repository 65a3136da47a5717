from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("approvals", "0013_word_index")]

    operations = [
        migrations.AddField(model_name="decision", name="is_disowned", field=models.BooleanField(default=False))
    ]
