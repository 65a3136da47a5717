from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("approvals", "0015_repeat_indexes")]

    operations = [migrations.RenameField(model_name="decision", old_name="is_disowned", new_name="still_counts")]
