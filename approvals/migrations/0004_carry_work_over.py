from typing import Any

from django.db import migrations
from django.db.models import Exists, Max, OuterRef
from django.utils import timezone

from formats.ids import id_key

BATCH = 2000


def fill_keys(apps: Any, schema_editor: Any) -> None:
    rows = apps.get_model("approvals", "Proposal").objects.order_by("pk").values_list("pk", "subject", "customer")
    field = rows.model._meta.pk
    batch = list(rows[:BATCH])
    while batch:
        with schema_editor.connection.cursor() as cursor:
            cursor.executemany(
                "UPDATE approvals_proposal SET subject_key = %s, customer_key = %s WHERE id = %s",
                [
                    (id_key(subject), id_key(customer), field.get_db_prep_value(pk, schema_editor.connection))
                    for pk, subject, customer in batch
                ],
            )
        batch = list(rows.filter(pk__gt=batch[-1][0])[:BATCH])


def reassess_what_waits(apps: Any, schema_editor: Any) -> None:
    waiting = apps.get_model("approvals", "Proposal").objects.filter(state__in=["pending", "approved"])
    approvals = apps.get_model("approvals", "Decision").objects.filter(verdict="approve", voided=False)
    waiting.update(is_outdated=True)
    waiting.filter(Exists(approvals.filter(proposal=OuterRef("pk")))).update(is_carried_over=True)
    # A check that must hold may have been stored as a mere warning. Those with approvals are checked before they go.
    for pk, flags in list(waiting.filter(is_carried_over=False).exclude(checks_digest="").values_list("pk", "flags")):
        if any(flag["code"] == "check_failed" for flag in flags):
            waiting.filter(pk=pk).update(check_at=timezone.now())


def start_alerts_at_each_chains_head(apps: Any, schema_editor: Any) -> None:
    progress = apps.get_model("approvals", "AlertProgress")
    heads = apps.get_model("tenants", "Seal").objects.values_list("tenant").annotate(Max("number"))
    progress.objects.bulk_create(progress(tenant_id=tenant_id, noted=head) for tenant_id, head in heads)


class Migration(migrations.Migration):
    dependencies = [("approvals", "0003_safe_defaults")]

    operations = [
        migrations.RunPython(step, migrations.RunPython.noop)
        for step in (fill_keys, reassess_what_waits, start_alerts_at_each_chains_head)
    ]
