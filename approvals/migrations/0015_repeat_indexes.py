from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("approvals", "0014_disowned_approvals"),
        ("tenants", "0009_assessment_version"),
    ]

    operations = [
        migrations.RemoveIndex(
            model_name="proposal",
            name="proposal_repeat",
        ),
        migrations.RemoveIndex(
            model_name="proposal",
            name="proposal_edited",
        ),
        migrations.RemoveIndex(
            model_name="proposal",
            name="proposal_revised",
        ),
        migrations.AddIndex(
            model_name="proposal",
            index=models.Index(
                condition=models.Q(("settled_at", None)), fields=["repeat_digest"], name="proposal_same_payload"
            ),
        ),
        migrations.AddIndex(
            model_name="proposal",
            index=models.Index(
                condition=models.Q(
                    ("settled_at", None),
                    models.Q(("original_payload__isnull", False), ("is_revised", True), _connector="OR"),
                ),
                fields=["subject"],
                name="proposal_changed_payload",
            ),
        ),
    ]
