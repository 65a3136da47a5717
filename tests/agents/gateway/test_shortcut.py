"""The shortcut's statement, against `budgets.take_step`, which it must never be more lenient than."""

import asyncio
from contextlib import suppress
from copy import copy
from datetime import UTC, datetime
from decimal import Decimal

import pytest
from anyio.from_thread import start_blocking_portal
from django.db import connection, transaction
from django.db.models import F

from agents import budgets, keys
from agents.gateway.shortcut import open_shortcut
from agents.models import Agent, Key, Meter, Run
from agents.traces.pricing import BILLION
from tenants.models import Tenant
from tests.support.documents import key_of
from tests.support.gateway import new_trace
from tests.support.marks import on_postgres
from tests.support.races import at_once

NOW = datetime(2031, 2, 1, 9, 30, tzinfo=UTC)
LIMITS = {"steps_per_run": 10, "steps_per_hour": 20, "cost_per_run": "1", "cost_per_day": "2"}


class Setting:
    """An agent that has taken one step of one run."""

    def __init__(self, gate, loop):
        self.gate, self.loop, self.shortcut, self.trace = gate, loop, open_shortcut(), new_trace()
        self.agent, self.digest = copy(keys.authenticate(key_of(gate.slug))), keys.digest_of(key_of(gate.slug))
        self.take_step()

    def take_step(self, trace=None):
        with self.gate.scope(), suppress(budgets.OverLimit), transaction.atomic():
            return budgets.take_step(self.agent, trace or self.trace).run_id

    def start(self, trace=None):
        return self.loop.start_task_soon(self.shortcut.reserve, self.agent, self.digest, trace or self.trace)

    def reserve(self, trace=None):
        return self.start(trace).result(30)


@pytest.fixture
def setting(committing, new_gate, monkeypatch):
    monkeypatch.setattr("django.utils.timezone.now", lambda: NOW)
    gate = new_gate(limits=LIMITS)
    with start_blocking_portal() as loop, gate.scope():
        setting = Setting(gate, loop)
        yield setting
        loop.call(setting.shortcut.aclose)


def counts():
    runs = [run | {"id": None} for run in Run.objects.order_by("pk").values()]  # A rollback can use up an id.
    return list(Meter.objects.values()), runs


def counts_after_the_ordinary_step(setting, trace):
    with transaction.atomic():
        assert setting.take_step(trace)
        after = counts()
        transaction.set_rollback(True)
    return after


def test_up_to_the_last_of_every_limit_it_counts_what_the_ordinary_step_would(setting):
    Meter.objects.update(steps=18, charged=2 * BILLION - 1)
    Run.objects.update(steps=9, charged=BILLION - 1)
    for trace in (setting.trace, new_trace()):
        expected = counts_after_the_ordinary_step(setting, trace)
        assert setting.reserve(trace) == Run.objects.get(trace_id=trace).pk
        assert counts() == expected


def test_it_counts_for_an_agent_without_limits(setting):
    vars(setting.agent).update(dict.fromkeys(LIMITS))
    expected = counts_after_the_ordinary_step(setting, trace := new_trace())
    assert setting.reserve(trace)
    assert counts() == expected


def test_it_counts_nothing_where_there_is_more_to_do_than_add_one(setting):
    cases = {
        "the hour's steps are used": (Meter, "steps", 20),
        "the day's money is spent": (Meter, "charged", 2 * BILLION),
        "a new hour": (Meter, "hour", F("hour") - 1),
        "a new day": (Meter, "day", F("day") - 1),
        "the run's steps are used": (Run, "steps", 10),
        "the run's money is spent": (Run, "charged", BILLION),
        "another agent has lowered the run's steps": (Run, "step_limit", 1),
        "another agent has lowered the run's money": (Run, "cost_limit", 0),
        "this agent would lower the run's steps": (Run, "step_limit", 11),
        "this agent would lower the run's money": (Run, "cost_limit", BILLION + 1),
        "a tool has had bad arguments": (Run, "strikes", {"crm__find": [1, ""]}),
        "the key is revoked": (Key, "revoked_at", NOW),
        "the key is another agent's": (Key, "agent_id", Agent.objects.get(name="other-bot").pk),
        "the configuration has changed": (Tenant, "config_version", F("config_version") + 1),
    }
    for case, (model, field, value) in cases.items():
        rows = model.objects.filter(digest=setting.digest) if model is Key else model.objects.all()
        original = rows.values(field).get()
        rows.update(**{field: value})
        before = counts()
        assert (setting.reserve(), counts()) == (None, before), case
        rows.update(**original)
    assert setting.reserve()


@pytest.mark.parametrize(("limit", "nothing"), [("steps_per_run", 0), ("cost_per_run", Decimal(0))])
def test_it_starts_no_run_that_has_no_room_at_all(setting, limit, nothing):
    setattr(setting.agent, limit, nothing)
    before = counts()
    assert (setting.reserve(new_trace()), counts()) == (None, before)


@pytest.mark.parametrize(("is_one_run", "limit"), [(True, 10), (False, 20)])
def test_processes_that_race_by_both_ways_cannot_overshoot(setting, is_one_run, limit):
    def trace():
        return setting.trace if is_one_run else new_trace()

    async def as_another_process():
        shortcut = open_shortcut()
        granted = [await shortcut.reserve(setting.agent, setting.digest, trace()) for _ in range(limit)]
        await shortcut.aclose()
        return granted

    jobs = [lambda: asyncio.run(as_another_process())] * 6 + [
        lambda: [setting.take_step(trace()) for _ in range(limit)]
    ]
    granted = [run_id for answers in at_once(*jobs) for run_id in answers if run_id]
    assert 1 + len(granted) == Meter.objects.get().steps == sum(run.steps for run in Run.objects.all()) == limit


def test_a_locked_meter_holds_up_one_call_at_most(setting):
    assert setting.reserve()
    with transaction.atomic():
        Meter.objects.update(steps=20)
        first, second = setting.start(), setting.start()
        assert second.result(30) is None
    assert first.result(30) is None
    assert (Meter.objects.get().steps, Run.objects.get().steps) == (20, 2)


@on_postgres
def test_a_statement_that_waits_too_long_for_its_lock_is_given_up_and_never_counts(setting):
    with transaction.atomic():
        Meter.objects.update(steps=1)
        assert setting.reserve() is None
    assert (setting.take_step() is not None, Meter.objects.get().steps) == (True, 2)


@on_postgres
def test_a_server_that_says_nothing_is_cut_off(setting, monkeypatch):
    assert setting.reserve()
    setting.loop.call(setting.shortcut.cursor.execute, "SET statement_timeout = 0")
    monkeypatch.setattr("agents.gateway.shortcut.DEADLINE_SECONDS", 0.1)
    with transaction.atomic():
        Meter.objects.update(steps=20)
        assert setting.reserve() is None


@on_postgres
def test_after_its_session_was_ended_it_says_so_rests_and_connects_again(setting, caplog):
    assert setting.reserve()
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_terminate_backend(%s, 10000)", [setting.shortcut.cursor.connection.info.backend_pid])
    assert [setting.reserve() for _ in range(3)] == [None] * 3
    assert caplog.text.count("Reads go the slower way") == 1
    setting.shortcut.rests_until = 0
    assert setting.reserve()
    assert Run.objects.get().steps == 3
