import pytest
from django.core.management import call_command
from django.db import IntegrityError, connection, models, transaction

from tenants.audit.triggers import REFUSAL, TABLE
from tenants.models import AuditEvent, AuditText
from tests.admin.pages import rows


def assert_append_only():
    replace = f"INSERT OR REPLACE INTO {TABLE} SELECT * FROM {TABLE}"
    special = replace if connection.vendor == "sqlite" else f"TRUNCATE {TABLE} CASCADE"
    for statement in (f"UPDATE {TABLE} SET action = 'other'", f"DELETE FROM {TABLE}", special):
        with pytest.raises(IntegrityError, match=REFUSAL), transaction.atomic(), connection.cursor() as cursor:
            cursor.execute(statement)


def test_the_database_refuses_to_change_or_delete_an_event(committing, acme):
    assert_append_only()


def test_it_still_refuses_after_a_migration_has_rebuilt_the_table(committing, acme):
    before = rows(acme, AuditEvent)
    narrow, wide = AuditEvent._meta.get_field("action"), models.CharField(max_length=61)
    wide.set_attributes_from_name("action")
    wide.model = AuditEvent
    for old, new in ((narrow, wide), (wide, narrow)):
        with connection.schema_editor() as editor:
            editor.alter_field(AuditEvent, old, new)
    if connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            assert cursor.execute("SELECT name FROM sqlite_master WHERE type = 'trigger'").fetchall() == []
    call_command("migrate", verbosity=0)
    assert_append_only()
    assert rows(acme, AuditEvent) == before


def test_personal_text_can_be_erased_without_touching_the_events(acme):
    events = rows(acme, AuditEvent)
    assert "lead@example.com" in str([text.content for text in rows(acme, AuditText)])
    assert "lead@example.com" not in str([vars(event) for event in events])
    with acme.scope():
        AuditText.objects.all().delete()
    assert list(acme.browser("admin").get("/admin/tenants/auditevent/").context["cl"].result_list) == events[::-1]
