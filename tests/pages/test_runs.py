import re
import time
from datetime import UTC, datetime, timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from agents.models import Span
from pages.runs.waterfall import Waterfall
from pages.templatetags.traces import usd
from tests.support.documents import refund
from tests.support.gateway import call, new_trace
from tests.support.spans import chat, report, span

START = datetime(2031, 2, 1, tzinfo=UTC)
MARKUP = "<img src=x onerror=alert(1)>"


def shown(company, **query):
    return re.findall(r'data-run="(\w+)"', company.page("runs/", data=query).text)


def test_runs_are_found_by_id_text_subject_agent_and_outcome(gate, new_gate):
    read, refused, proposed, unpriced = traces = [new_trace() for _ in range(4)]
    call(gate, "crm__find", {"id": "Blue Kettle"}, read)
    call(gate, "crm__pay", None, refused, agent="other-bot")
    gate.submit(refund(order_id="A-77"), headers={"traceparent": f"00-{proposed}-{'c' * 16}-01"})
    report(gate, chat(unpriced, {"gen_ai.request.model": "ours"}))
    call(new_gate(), "crm__find", {"id": "Blue Kettle"})
    assert shown(gate) == traces[::-1]
    for query, expected in [
        ({"q": f" 00-{read.upper()}-{'c' * 16}-01 "}, read),
        ({"q": read[:9]}, read),
        ({"q": "blue kettle"}, read),
        ({"q": "a-77"}, proposed),
        ({"agent": "other-bot"}, refused),
        ({"having": "refusals"}, refused),
        ({"having": "proposals", "days": "all"}, proposed),
        ({"having": "unpriced", "days": "1"}, unpriced),
    ]:
        assert shown(gate, **query) == [expected], query


def test_a_search_ignores_the_case_of_any_letter_and_is_no_pattern(gate):
    call(gate, "crm__find", {"id": "Tükör (2+1)"}, read := new_trace())
    gate.submit(refund(order_id="Ü-77"), headers={"traceparent": f"00-{(proposed := new_trace())}-{'c' * 16}-01"})
    found = [shown(gate, q=text) for text in ("TÜKÖR (2+1", "ü-77", "tük.r", "ü-78")]
    assert found == [[read], [proposed], [], []]


def test_the_list_has_pages(acme):
    report(acme, *(chat(new_trace()) for _ in range(52)))
    before = acme.page("runs/").context["before"]
    assert len({*shown(acme), *shown(acme, before=before)}) == len(shown(acme)) + len(shown(acme, before=before)) == 52


@pytest.mark.parametrize("path", ["runs/?days=x", "runs/?q=%00", "runs/?before=1e99", "usage/?agent=nobody"])
def test_a_bad_filter_is_named(acme, path):
    response = acme.page(path)
    assert (response.status_code, "notice bad" in response.text) == (400, True)


def test_what_an_agent_reports_stays_text_on_every_page(gate):
    trace = new_trace()
    sent = chat(trace, dict.fromkeys(["gen_ai.request.model", "input.value", "error.type"], MARKUP), status={"code": 2})
    report(gate, sent | {"name": MARKUP})
    pages = [gate.page("runs/").text]
    proposal = call(gate, "crm__delete", {"id": MARKUP}, trace).output
    paths = [
        "runs/",
        f"runs/{trace}/",
        f"runs/{trace}/spans/{sent['spanId']}/",
        "usage/",
        f"proposals/{proposal['id']}/steps/",
    ]
    for text in pages + [gate.page(path).text for path in paths]:
        assert ("&lt;img" in text, "<img" in text) == (True, False)


def test_no_page_has_a_query_for_each_span_or_run(gate):
    def queries(size):
        trace = new_trace()
        own = [span(trace, "find", {"gen_ai.operation.name": "execute_tool"}) for _ in range(size)]
        report(gate, *own, *(chat(trace) for _ in range(size)), *(chat(new_trace()) for _ in range(size)))
        made = [call(gate, "propose_refund", refund()["payload"], trace).output for _ in range(size)]
        with CaptureQueriesContext(connection) as captured:
            for path in ("runs/?q=chat", f"runs/{trace}/", "usage/", f"proposals/{made[-1]['id']}/steps/"):
                assert gate.page(path).status_code == 200
            assert gate.api().get(f"/api/v1/runs/{trace}").status_code == 200
        return len(captured)

    queries(1)
    assert queries(12) <= queries(1) + 2  # A key's last use is noted once a minute.


def test_usage_adds_up_by_agent_model_and_tool(gate):
    now = time.time()
    report(gate, *(chat(new_trace(), seconds=seconds, start=now) for seconds in range(1, 21)))
    report(gate, chat(new_trace(), {"gen_ai.request.model": "ours"}, start=now), agent="other-bot")
    report(
        gate,
        chat(new_trace(), start=now - 40 * 86400),
        span(new_trace(), "x", {"gen_ai.operation.name": "execute_tool"}),
    )
    for arguments in (None, {}):
        call(gate, "crm__find", arguments)
    for days in ("1", "30"):
        page = gate.page("usage/", data={"days": days}).context
        claude, ours = page["by_model"]
        assert [claude[name] for name in ("calls", "spent", "savings", "cache_share")] == [
            20,
            44_100_000,
            30_900_000,
            60,
        ]
        assert [round(claude[name].total_seconds()) for name in ("median", "slow")] == [10, 19]
        assert (ours["spent"], ours["unpriced"]) == (None, 1)
        assert [(row["name"], row["calls"]) for row in page["by_agent"]] == [("bot", 22), ("other-bot", 1)]
        assert [(row["name"], row["calls"], row["refusals"]) for row in page["by_tool"]] == [("crm__find", 2, 1)]
        assert page["over_time"].top == "$0.075"


@pytest.mark.parametrize(
    ("cost", "text"),
    [(None, "unpriced"), (0, "$0.00"), (30, "$0.00000003"), (2_205_000, "$0.0022"), (1234 * 10**9, "$1,234.00")],
)
def test_a_cheap_call_never_looks_free(cost, text):
    assert usd(cost) == text


def drawn(name, kind, start, end, parent=""):
    times = {"started_at": START + timedelta(seconds=start), "ended_at": START + timedelta(seconds=end)}
    return Span(pk=1, span_id=name, parent_span_id=parent, name=name, kind=kind, **times)


def test_a_long_wait_is_drawn_short_and_parallel_work_side_by_side():
    spans = [
        drawn("a", "tool", 0, 1),
        drawn("b", "model", 0, 1),
        drawn("w", "wait", 1, 3601),
        drawn("e", "execution", 3601, 3602),
    ]
    waterfall = Waterfall(spans, START)
    places = [(round(float(row.start[:-1])), round(float(row.size[:-1]))) for row in waterfall.rows]
    assert places == [(0, 43), (0, 43), (43, 13), (57, 43)]
    assert [pause.lasted for pause in waterfall.pauses] == [timedelta(hours=1)]


def test_a_run_in_which_nothing_has_ended_has_no_time(gate):
    call(gate, "crm__find", None, trace := new_trace())
    with gate.scope():
        Span.objects.update(ended_at=None)
    assert "<dt>Time</dt><dd>—</dd>" in gate.page(f"runs/{trace}/").text


def test_missing_circular_and_endless_parents_lose_no_span():
    odd = [drawn("x", "step", 0, 0, "y"), drawn("y", "step", 0, 0, "x"), drawn("z", "step", 0, 0, "z")]
    chain = [drawn(str(n), "step", 0, 0, str(n - 1)) for n in range(5000)]
    assert [row.span.name for row in Waterfall(odd + chain, START).rows] == [span.name for span in chain + odd]


def test_a_panel_shows_the_steps_up_to_the_proposal(gate):
    trace = new_trace()
    report(gate, chat(trace), span(trace, "its own record", {"gen_ai.operation.name": "execute_tool"}))
    call(gate, "crm__find", None, trace)
    proposal = call(gate, "propose_refund", refund()["payload"], trace).output
    call(gate, "crm__add_note", None, trace)
    steps = gate.page(f"proposals/{proposal['id']}/steps/").context["steps"]
    assert [step.name for step in steps] == ["chat claude-sonnet-4-5", "its own record", "crm__find"]
