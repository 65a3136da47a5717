from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from functools import partial

import pytest

from agents.access import keys
from agents.gateway.access import access_of
from tests.support import spans
from tests.support.documents import key_of
from tests.support.gateway import call, listed, new_trace, run_of
from tests.support.live import until
from tests.support.races import at_once


def test_every_call_is_a_step_until_the_run_has_none_left(new_gate, crm):
    gate, trace = new_gate(limits={"steps_per_run": 3}), new_trace()
    codes = [call(gate, name, None, trace).code for name in ("crm__find", "nothing", "crm__find", "crm__add_note")]
    assert (codes, crm.called()) == (["", "unknown_tool", "", "steps_per_run"], ["find", "find"])
    run = run_of(gate, trace)
    assert (run["steps"], [span["status"] for span in run["spans"]]) == (3, ["ok", "refused", "ok", "refused"])
    assert not call(gate, "crm__find", None, new_trace()).code


def test_a_runs_limit_is_shared_by_all_its_agents(new_gate):
    gate, trace = new_gate(limits={"steps_per_run": 2}), new_trace()
    codes = [call(gate, "crm__find", None, trace, agent=who).code for who in ("other-bot", "bot", "other-bot")]
    assert codes == ["", "", "steps_per_run"]


def test_new_trace_ids_do_not_escape_the_hourly_limit(new_gate, monkeypatch):
    gate = new_gate(limits={"steps_per_hour": 2})
    for hour in (9, 10):
        monkeypatch.setattr("django.utils.timezone.now", lambda hour=hour: datetime(2031, 2, 1, hour, 59, tzinfo=UTC))
        assert [call(gate, "crm__find").code for _ in range(3)] == ["", "", "steps_per_hour"]
    assert not call(gate, "crm__find", agent="other-bot").code


def test_reported_cost_stops_the_run_and_then_the_day(new_gate):
    gate, trace = new_gate(limits={"cost_per_run": "0.004", "cost_per_day": "0.006"}), new_trace()
    first = spans.chat(trace)
    spans.report(gate, first, first)
    spans.report(gate, first)
    assert not call(gate, "crm__find", None, trace).code
    spans.report(gate, spans.chat(trace), agent="other-bot")
    assert call(gate, "crm__find", None, trace).output.startswith("This run has reached its limit of $0.004.")
    assert not call(gate, "crm__find").code
    spans.report(gate, spans.chat(new_trace()), spans.chat(new_trace(), start=1_700_000_000))
    assert call(gate, "crm__find").code == "cost_per_day"


def test_the_day_ends_at_the_tenants_midnight(new_gate, monkeypatch):
    gate = new_gate(limits={"cost_per_day": "0.001"})
    gate.reconfigure(tenant=gate.document["tenant"] | {"timezone": "Europe/Budapest"})
    now = datetime(2031, 2, 1, 22, 59, tzinfo=UTC)
    monkeypatch.setattr("django.utils.timezone.now", lambda: now)
    spans.report(gate, spans.chat(new_trace()))
    assert call(gate, "crm__find").code == "cost_per_day"
    now = now.replace(hour=23, minute=0)
    assert not call(gate, "crm__find").code


@pytest.mark.parametrize("limit", ["steps_per_run", "steps_per_hour"])
def test_parallel_calls_cannot_overshoot(committing, new_gate, crm, limit, monkeypatch):
    gate, trace = new_gate(limits={limit: 5}), new_trace()
    now = datetime.now(UTC)
    monkeypatch.setattr("django.utils.timezone.now", lambda: now)
    codes = at_once(*[lambda: call(gate, "crm__find", None, trace if limit == "steps_per_run" else None).code] * 12)
    assert (sorted(codes), len(crm.calls)) == ([""] * 5 + [limit] * 7, 5)


def test_the_same_span_sent_at_once_is_charged_once(committing, new_gate):
    gate, trace = new_gate(limits={"cost_per_run": "0.003"}), new_trace()
    sent = spans.chat(trace)
    at_once(*(partial(spans.report, gate, sent, agent=agent) for agent in ["bot", "other-bot"] * 3))
    assert not call(gate, "crm__find", None, trace).code
    assert run_of(gate, trace)["cost"] == "0.002205"


def test_a_hanging_server_gets_only_its_share_of_calls(committing, gate, crm, monkeypatch):
    monkeypatch.setattr("agents.gateway.tool_call.MOST_FOR_A_CONNECTION", 2)
    listed(gate)
    crm.released.clear()
    with ThreadPoolExecutor(1) as pool:
        hanging = pool.submit(at_once, *[lambda: call(gate, "crm__find").code] * 2)
        until(lambda: len(crm.calls) == 2)
        assert call(gate, "crm__find").code == "busy"
        crm.released.set()
    assert hanging.result() == ["", ""]


def test_a_tool_that_another_call_has_just_discovered_is_found(gate):
    with gate.scope():
        before = access_of(keys.authenticate(key_of(gate.slug)))
        listed(gate)
        assert "crm__find" in before.for_calling("crm__find")[0].offers


@pytest.mark.parametrize("limit", ["cost_per_run", "cost_per_day"])
def test_a_model_without_a_price_stops_an_agent_under_a_cost_limit_and_counts_once_it_has_one(new_gate, limit):
    gate, trace = new_gate(limits={limit: "0.50"}), new_trace()
    unpriced = {"gen_ai.request.model": "prod-eu", "gen_ai.usage.input_tokens": 1_000_000}
    spans.report(gate, spans.span(trace, attributes=unpriced))
    refused = call(gate, "crm__find", trace=trace)
    assert (refused.code, "prod-eu" in refused.output) == ("unpriced_model", True)
    assert call(gate, "crm__find", agent="other-bot").code == ""
    gate.reconfigure(prices=[{"name": "prod-eu", "input": "0.30", "output": "1"}])
    assert call(gate, "crm__find", trace=trace).code == ""
    spans.report(gate, spans.span(trace, attributes=unpriced))
    assert call(gate, "crm__find", trace=trace).code == limit
