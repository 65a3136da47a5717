import json
from datetime import timedelta

import pytest
from django.core.management import CommandError
from django.db import connection

from tenants.audit import audit_log, keys
from tenants.audit.sealing import event_document, link_digest, seal_all
from tenants.audit.triggers import SQLITE_TRIGGERS, TABLE
from tenants.models import AuditEvent, AuditText, Seal, SealingProgress
from tests.admin.pages import rows
from tests.support.commands import command
from tests.support.documents import refund


@pytest.fixture
def chain(acme, new_company):
    """With the triggers gone, as someone who owns the database could arrange."""
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("SET CONSTRAINTS ALL IMMEDIATE")
        for name in SQLITE_TRIGGERS if connection.vendor == "sqlite" else [f"audit_append_only ON {TABLE}"]:
            cursor.execute(f"DROP TRIGGER {name}")
    acme.carry_out()
    new_company("other").submit()
    acme.carry_out()
    seal_all()
    with acme.scope():
        yield acme


def approval():
    return AuditEvent.objects.filter(action="proposal.approved").earliest("id")


def change(event):
    AuditEvent.objects.filter(pk=event.pk).update(actor=None)


def change_and_rehash(event):
    change(event)
    seal = Seal.objects.get(event_id=event.pk)
    previous = Seal.objects.get(number=seal.number - 1).digest
    seal.digest = link_digest(previous, seal.number, event_document(approval()), True, seal.sealed_at)
    seal.save()


def add_text(event):
    AuditText.objects.create(tenant_id=event.tenant_id, event=event, content={"reason": "Forged"})


@pytest.mark.parametrize(
    ("tamper", "finding"),
    [
        (change, "Event {} .* was changed"),
        (change_and_rehash, "Event {} .* not signed by this key"),
        (add_text, "Event {} .* the text beside it"),
        (lambda event: AuditEvent.objects.filter(pk=event.pk).delete(), "Event {},.* is missing"),
        (lambda event: Seal.objects.filter(event_id=event.pk).delete(), "Number [0-9]+ in the chain is missing"),
    ],
)
def test_the_first_event_at_fault_is_named(chain, tamper, finding):
    assert command("verify_audit").count("events are intact") == 2
    event = approval()
    tamper(event)
    AuditEvent.objects.filter(pk=AuditEvent.objects.latest("id").pk).update(action="later.fault")
    with pytest.raises(CommandError, match="^acme: " + finding.format(event.pk)):
        command("verify_audit")


@pytest.mark.parametrize(("action", "is_sealed"), [("forged", False), ("forged", True), ("proposal.approved", True)])
def test_an_inserted_event_is_named_even_if_it_is_a_copy(chain, action, is_sealed):
    event = approval()
    event.pk, event.action = None, action
    event.save()
    if is_sealed:
        seal_all()
    with pytest.raises(CommandError, match=f"Event {event.pk} .* was inserted"):
        command("verify_audit", "acme")


def test_an_event_that_commits_late_is_still_sealed(chain):
    late, _next = (audit_log.record(chain.tenant, "tried", tenant_id=chain.tenant.pk) for _ in range(2))
    AuditEvent.objects.filter(pk=late.pk).delete()
    seal_all()
    late.save(force_insert=True)
    assert "intact" in command("verify_audit", "acme")
    seal_all()
    assert Seal.objects.latest("number").event_id == late.pk
    assert not any(first <= late.pk <= last for first, last, _ in SealingProgress.objects.get().gaps)


def test_numbers_that_the_database_rewrites_are_no_fault(chain):
    audit_log.record(chain.tenant, "tried", tenant_id=chain.tenant.pk, text={"n": [1e23, 1.0, -0.0, 1e-7, "ő"]})
    seal_all()
    assert f"{len(rows(chain, AuditEvent))} events are intact" in command("verify_audit", "acme")


def test_an_export_verifies_offline_and_an_earlier_one_reveals_a_cut_tail(chain, tmp_path, django_assert_num_queries):
    earlier, later, key = tmp_path / "earlier", tmp_path / "later", command("audit_key").strip()
    earlier.write_bytes(b"".join(chain.page("audit.jsonl", "auditor")))
    last = Seal.objects.latest("number")
    AuditEvent.objects.filter(pk=last.event_id).delete()
    last.delete()
    later.write_bytes(b"".join(chain.page("audit.jsonl", "auditor")))  # The command would seal its own event first.
    with django_assert_num_queries(0):
        assert "intact" in command("verify_audit", "--export", later, "--public-key", key)
    for source in (["--export", later, "--public-key", key], []):
        with pytest.raises(CommandError, match=f"from number {last.number} on are missing"):
            command("verify_audit", *source, "--against", earlier)
    chain.submit(refund())
    seal_all()
    with pytest.raises(CommandError, match="The chain was rewritten"):
        command("verify_audit", "--against", earlier)


@pytest.mark.parametrize(
    ("edit", "finding"),
    [
        (lambda lines: lines[:-1], "its header counts"),
        (lambda lines: [*lines[:3], *lines[2:]], "was inserted"),
        (lambda lines: [lines[0].replace("lead@", "else@"), *lines[1:]], "header was changed"),
        (lambda lines: [*lines[:3], json.dumps({"number": 3})], "Line 4"),
        (lambda lines: [], "is empty"),
    ],
)
def test_an_edited_export_is_refused(chain, tmp_path, edit, finding):
    (tmp_path / "export").write_text("\r\n".join(edit(command("export_audit", "acme").splitlines())))
    with pytest.raises(CommandError, match=finding):
        command("verify_audit", "--export", tmp_path / "export", "--public-key", keys.public_key())


def test_a_late_seal_and_a_backlog_are_reported(chain, monkeypatch):
    chain.submit()
    assert "1 more wait to be sealed" in command("verify_audit", "acme")
    monkeypatch.setattr("tenants.audit.verifying.LATE", timedelta(seconds=-5))
    assert "cut there and sealed again" in command("verify_audit", "acme")
