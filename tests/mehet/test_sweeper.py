"""The sweep's one statement has to notice each kind of work, and a save has to cause only the work that it needs."""

from datetime import timedelta

import pytest
from django.utils import timezone

from approvals import lifecycle
from mehet.serving.sweeper import Step, Sweeper
from tenants.audit import sealing
from tenants.models import Tenant
from tests.support.documents import key_of, member

PAST = timezone.now() - timedelta(minutes=1)


def steps_with_work():
    sweeper, taken = Sweeper(), []
    named = {f"{step.run.__module__.split('.')[-1]}.{step.run.__name__}": step for step in sweeper.steps if step.rows}
    sweeper.steps = [Step(lambda name=name: taken.append(name), step.rows) for name, step in named.items()]
    sweeper.sweep()
    return set(taken) - {"sealing.dispatch_due", "schedule.note_news"}


def test_with_nothing_due_it_takes_no_step(acme):
    acme.submit(), acme.carry_out()
    assert steps_with_work() == set()


@pytest.mark.parametrize(
    ("values", "step"),
    [
        ({"run_at": PAST}, "dispatch_due_actions"),
        ({"run_at": PAST, "lease": "0" * 32}, "lapse_leases"),
        ({"check_at": PAST}, "dispatch_due_checks"),
        ({"look_at": PAST}, "dispatch_due_lookups"),
        ({"expires_at": PAST}, "expire_undecided"),
        ({"due_at": PAST}, "escalate_overdue"),
        ({"is_outdated": True}, "refresh_outdated"),
        ({"config_version": 0}, "follow_configuration"),
        ({"config_version": 0, "state": "approved", "not_before": PAST}, "follow_configuration"),
    ],
)
def test_it_notices_what_is_due_on_a_proposal(acme, values, step):
    acme.set(acme.submit(), **values)
    assert steps_with_work() == {f"sweep.{step}"}


def test_it_notices_events_to_seal_and_seals_to_tell_of(acme, monkeypatch):
    queued = []
    monkeypatch.setattr(sealing, "enqueue", lambda task, **options: queued.append(task))
    acme.submit()
    Sweeper().sweep()
    assert queued == [sealing.SEAL]
    sealing.seal_all()
    told = []
    monkeypatch.setattr("alerts.schedule._note", lambda *arguments: told.append(arguments))
    Sweeper().sweep()
    assert (queued, len(told)) == ([sealing.SEAL], 1)


def with_member(company, **more):
    return {"members": [member("lead") | more, *company.document["members"][1:]]}


def with_tenant(company, **more):
    return {"tenant": company.document["tenant"] | more}


def with_agent(company, **more):
    bot, other = company.document["agents"]
    return {"agents": [bot | more, other]}


@pytest.mark.parametrize(
    ("section", "values", "reassessed"),
    [
        (with_tenant, {"name": "Renamed", "undo_seconds": 30, "retention_days": 90}, 0),
        (with_member, {"name": "Renamed", "roles": ["supervisor", "auditor"]}, 0),
        (with_agent, {"limits": {"requests_per_minute": 99}, "key": key_of("another")}, 0),
        (with_tenant, {"timezone": "Europe/Budapest"}, 1),
        (with_member, {"limits": {"EUR": "5"}}, 1),
        (with_member, {"teams": ["finance"]}, 1),
    ],
)
def test_only_a_change_that_an_assessment_reads_has_proposals_reassessed(
    acme, monkeypatch, section, values, reassessed
):
    acme.submit()
    refreshed = []
    monkeypatch.setattr(lifecycle, "refresh", lambda config, pk: refreshed.append(pk))
    assert acme.reconfigure(**section(acme, **values))
    Sweeper().sweep()
    assert len(set(refreshed)) == reassessed


def test_saving_a_tenant_that_was_read_earlier_lowers_no_version(acme):
    stale = Tenant.objects.get()
    acme.reconfigure(**with_member(acme, limits={"EUR": "5"}))
    latest = Tenant.objects.get().assessment_version
    stale.save()
    assert Tenant.objects.get().assessment_version == latest > stale.assessment_version
