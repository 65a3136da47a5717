import json
from datetime import timedelta
from functools import partial

import pytest
from django.apps import apps
from django.contrib.sessions.models import Session
from django.core.management import CommandError
from django.db.models.deletion import Collector
from django.utils import timezone
from django_scopes import scopes_disabled

from agents.models import Run, Span
from mehet.privacy.retention import apply_retention
from mehet.serving.sweeper import Sweeper
from tenants.audit import audit_log
from tenants.audit.sealing import seal_all
from tenants.models import Tool
from tests.admin.pages import add_callback, rows
from tests.approvals.support import answered, decided
from tests.support import gateway, spans
from tests.support.commands import command
from tests.support.documents import complaint_closure, contract_change, refund
from tests.support.targets import Reply

WHO = {"customer_id": "C-77", "customer_name": "Zsófia Example"}


def everything_stored():
    models = [model for model in apps.get_models() if model._meta.app_label in ("agents", "approvals", "tenants")]
    return str([list(model._base_manager.values_list()) for model in models]).casefold()


def test_nothing_of_the_customer_is_left_and_the_books_and_the_chain_stand(gate, hook):
    kinds = [{"name": name, "connection": "payouts"} for name in ("refund", "contract_change", "complaint_closure")]
    gate.reconfigure(kinds=kinds, agents=[gateway.agent("gate", kinds=[kind["name"] for kind in kinds])])
    trace = gateway.new_trace()
    gateway.call(gate, "crm__find", {"id": "zsofia@example.org"}, trace)
    gateway.call(gate, "crm__find", {"id": "Asking about C-77."})
    paid = gateway.call(gate, "propose_refund", refund(**WHO)["payload"] | {"rationale": "Zsófia rang"}, trace).output
    gate.decide("note", paid, reason="Zsófia is upset")
    hook.script.append(Reply(200, {"reference": "R-9", "to": "Zsófia"}))
    add_callback(gate, gate.work(decided(gate, "edit", paid, amount="50", reason="For Zsófia")))
    held = gateway.call(gate, "crm__delete", {"id": "C-77"}).output
    same_order = gate.submit(refund(order_id=paid["payload"]["order_id"], reason="Zsófia again"))
    others = [
        gate.submit(contract_change(**WHO)),
        gate.submit(complaint_closure(**WHO, reply="Dear Zsófia")),
        held,
        same_order,
    ]
    stranger = gate.submit(refund(customer_id="C-770", customer_name="Someone Else"))
    with pytest.raises(CommandError, match="not over yet"):
        command("erase", "gate", "C-77", "--yes")
    for proposal in others:
        decided(gate, "reject", proposal, reason="Not for Zsófia")
    seal_all()

    assert ("Found 5 proposals and 3 runs" in command("erase", "gate", "C-77"), "zsófia" in everything_stored()) == (
        True,
        True,
    )
    assert command("erase", "gate", "C-77", "--yes") == "Erased 5 proposals and 3 runs.\n"
    left = everything_stored().replace("c-770", "")
    assert [word for word in ("zsófia", "zsofia", "c-77") if word in left] == []
    assert gate.get(stranger) == stranger
    assert ",129.90,50.00,50.00," in b"".join(gate.page("history.csv", data={"q": "R-9"})).decode()
    assert {gate.page(f"proposals/{each['id']}/").status_code for each in [paid, *others]} == {200}
    assert gate.page(f"runs/{trace}/").status_code == 200
    seal_all()
    assert "was erased" in command("verify_audit")


def test_retention_takes_only_what_is_old_and_over(gate):
    gate.reconfigure(tenant={"slug": "gate", "retention_days": 40, "undo_seconds": 0})
    old, recent, waiting = gate.carry_out(refund(**WHO)), gate.carry_out(refund(**WHO)), gate.submit(refund(**WHO))
    long_ago = timezone.now() - timedelta(days=41)
    gate.set(old, created_at=long_ago, settled_at=long_ago)
    for proposal in (recent, waiting):
        gate.set(proposal, created_at=long_ago)
    traces = [gateway.new_trace() for _ in range(2)]
    for trace in traces:
        gateway.call(gate, "crm__find", trace=trace)
    with gate.scope():
        Run.objects.filter(trace_id=traces[0]).update(created_at=long_ago)
        apply_retention(gate.tenant.pk)
    assert [gate.get(each)["payload"]["customer_id"] for each in (old, recent, waiting)] == ["[erased]", "C-77", "C-77"]
    assert [run.trace_id for run in rows(gate, Run)] == traces[1:]
    seal_all()
    assert "intact" in command("verify_audit")


def test_an_escaped_name_is_found_and_another_customers_order_is_not(gate):
    gateway.call(gate, "crm__find", {"id": json.dumps("Dear\tZsófia")})
    gate.submit(refund(order_id="1042", customer_id="7"))
    decided(gate, "reject", gate.submit(refund() | {"metadata": {"caller": "Zsófia"}}), reason="No")
    assert "Found 1 proposals and 1 runs" in command("erase", "gate", "1042", "--also", "Zsófia")


def test_every_spelling_is_erased_and_listed(gate):
    for spelling in ("C-77", "#c–77"):
        gate.carry_out(refund(customer_id=spelling))
    assert command("erase", "gate", "c-77", "--yes") == "The id is spelt: #c–77, C-77\nErased 2 proposals and 0 runs.\n"


def test_a_mention_on_another_customers_card_goes_and_the_rest_stays(gate):
    theirs = partial(refund, customer_id="D-1", customer_name="Someone Else")
    rejected = gate.submit(theirs() | {"rationale": "ZSOFIA  Example paid"})
    gate.decide("note", rejected, reason="Ask Zsófia Example")
    gate.decide("note", rejected, reason="Rang twice")
    decided(gate, "reject", rejected, reason="This order is Zsófia Example's, #c–77")
    waiting = gate.submit(theirs("5", reason="A gift from C-77"))

    said = command("erase", "gate", "C-77", "--also", "Zsófia Example", "--yes")
    assert f"{waiting['id']}  Its terms still mention them" in said
    assert gate.get(rejected)["decisions"][0]["reason"] == "This order is [erased]'s, #[erased]"
    assert "Rang twice" in gate.page(f"proposals/{rejected['id']}/").text
    assert gate.work(gate.approve(waiting))["payload"] == waiting["payload"]
    command("erase", "gate", "C-77", "--yes")
    assert gate.get(waiting)["payload"] == waiting["payload"] | {"reason": "A gift from [erased]"}
    assert [word for word in ("zsófia", "zsofia", "c-77", "c–77") if word in everything_stored()] == []
    seal_all()
    assert "intact" in command("verify_audit")


def test_erasure_leaves_another_customers_terms_as_they_would_be_sent(acme, hook):
    changes = [{"field": "fee", "from": "90", "to": "75"}, {"field": "payer", "from": None, "to": "C-77"}]
    done = acme.carry_out(contract_change(customer_id="D-1", changes=changes))
    unknown = answered(acme, hook, 500, refund(customer_id="D-2", reason="A gift from C-77"))
    failed = decided(acme, "resolve", unknown, outcome="failed", reason="Not seen")
    assert command("erase", "acme", "75", "--yes") == "Erased 0 proposals and 0 runs.\n"
    assert f"{done['id']}  One of its own terms matches" in command("erase", "acme", "C-77", "--yes")
    assert acme.get(done)["payload"] == done["payload"]
    acme.work(acme.approve(decided(acme, "retry", failed)))
    assert hook.requests[-1].body == hook.requests[-2].body


def test_retention_takes_a_failure_that_nobody_dismissed(gate, hook):
    gate.reconfigure(tenant={"slug": "gate", "retention_days": 40, "undo_seconds": 0})
    failed, long_ago = answered(gate, hook, 422, refund(**WHO)), timezone.now() - timedelta(days=41)
    gate.set(failed, created_at=long_ago, settled_at=long_ago)
    with gate.scope():
        apply_retention(gate.tenant.pk)
    assert ("zsófia" in everything_stored(), gate.row(failed).needs_attention) == (False, False)


def test_a_tool_that_was_named_after_its_span_loses_that_name(gate):
    spans.report(gate, spans.span(gateway.new_trace(), "ring C-77", {"openinference.span.kind": "TOOL"}))
    command("erase", "gate", "C-77", "--yes")
    assert "c-77" not in everything_stored()


def test_retention_takes_what_an_admin_tried_a_tool_with(gate, monkeypatch):
    gate.reconfigure(tenant={"slug": "gate", "retention_days": 40})
    with gate.scope():
        audit_log.record(Tool(pk=1), "tried", tenant_id=gate.tenant.pk, text={"arguments": {"id": "C-77"}})
        apply_retention(gate.tenant.pk)
        assert "c-77" in everything_stored()
        later = timezone.now() + timedelta(days=41)
        monkeypatch.setattr("django.utils.timezone.now", lambda: later)
        apply_retention(gate.tenant.pk)
    assert "c-77" not in everything_stored()


def test_spans_are_deleted_without_being_loaded(db):
    with scopes_disabled():
        assert Collector("default").can_fast_delete(Span.objects.all())


def test_the_sweep_clears_expired_sessions(db):
    Session.objects.create(session_key="old", expire_date=timezone.now() - timedelta(days=1))
    Sweeper().sweep()
    assert not Session.objects.exists()
