"""The list of runs, a run's page, the usage page and a card tell the same story."""

import json
import time
from datetime import timedelta

import pytest
from django.utils import timezone, translation

from tests.approvals.support import decided
from tests.pages.reading import words_in
from tests.pages.test_authority import name_stand_in, shop  # noqa: F401
from tests.pages.test_runs import shown
from tests.support.documents import refund
from tests.support.gateway import call, new_trace, run_of
from tests.support.spans import chat, report, span

FAILED = {"status": {"code": 2, "message": "Timed out"}}
HUNGARIAN = {"Accept-Language": "hu"}


@pytest.fixture(autouse=True)
def _back_to_english():
    yield
    translation.deactivate()


def tool(trace, name, **more):
    attributes = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": name}
    return span(trace, f"execute_tool {name}", attributes, **more)


def proposed_in(company, trace, body=None, **options):
    return company.submit(body, headers={"traceparent": f"00-{trace}-{'c' * 16}-01"}, **options)


def figures(company, trace):
    [listed] = company.page("runs/", data={"q": trace}).context["rows"]
    return listed["figures"], company.page(f"runs/{trace}/").context["figures"]


def steps(company, proposal):
    page = company.page(f"proposals/{proposal['id']}/steps/")
    return [(step.name, step.is_reported) for step in page.context["steps"]]


def test_a_run_is_found_by_its_title_without_accents_and_in_any_order(gate):
    read, titled, escaped = new_trace(), new_trace(), new_trace()
    call(gate, "crm__find", {"id": "Tükör O’Brien Straße"}, read)
    report(gate, span(read, "Ügyfélszolgálat triage"))
    proposed_in(gate, titled, refund(order_id="A-10442", customer_name="Kovács Éva"))
    report(gate, chat(escaped, {"input.value": json.dumps({"text": "Őrlő\nМосква 😀 नमस्ते"})}), agent="other-bot")
    for expected, texts in [
        ([read], ["tukor", "o'brien TÜKÖR", "triage ugyfelszolgalat", "strasse", "triage find", '"tukor o\'brien"']),
        ([titled], ["Refund €129.90 to Kovács Éva for order A-10442", "eva kovacs", "129,90", "visszatérítése"]),
        ([escaped], ["orlo", "москва", "😀", "नमस्ते", '"őrlő москва"', "other-bot", "sonnet"]),
        ([], ["tukor kovacs", '"o\'brien tukor"', "€12"]),
    ]:
        assert {text: shown(gate, q=text) for text in texts} == dict.fromkeys(texts, expected)


def test_a_runs_time_and_steps_are_the_same_in_the_list_and_on_its_page(acme):
    trace, start = new_trace(), time.time() - 60
    report(acme, chat(trace, start=start, seconds=11.2), *(tool(trace, name, start=start + 1) for name in "ab"))
    listed, own = figures(acme, trace)
    assert (listed, round(own.took.total_seconds(), 1), own.steps) == (own, 11.2, 3)
    proposal = decided(acme, "reject", proposed_in(acme, trace), reason="No")
    acme.set(proposal, created_at=own.started_at, settled_at=own.started_at + timedelta(seconds=20.6))
    assert ["20.6 s" in acme.page(path).text for path in ("runs/", f"runs/{trace}/")] == [True, True]


def test_a_run_with_only_a_waiting_proposal_has_a_time(acme):
    acme.set(proposed_in(acme, trace := new_trace()), created_at=timezone.now() - timedelta(minutes=5))
    assert [round(each.took.total_seconds() / 60) for each in figures(acme, trace)] == [5, 5]


def test_steps_that_were_only_reported_do_not_look_like_a_limit_used_up(new_gate):
    gate, trace = new_gate(limits={"steps_per_run": 2}), new_trace()
    report(gate, *(tool(trace, name) for name in "abc"))
    assert "Steps 3 0 toward the limit of 2" in words_in(gate.page(f"runs/{trace}/"))


def test_usage_counts_the_runs_that_the_list_shows(gate):
    proposed_in(gate, shared := new_trace())
    assert "Runs 1" in words_in(gate.page("usage/"))
    proposed_in(gate, shared, agent="other-bot")
    report(gate, chat(new_trace()), tool(new_trace(), "own"))
    call(gate, "crm__find", agent="other-bot")
    for query, count in [({}, 4), ({"agent": "bot", "days": "1"}, 3), ({"agent": "other-bot"}, 2)]:
        assert (gate.page("usage/", data=query).context["totals"]["runs"], len(shown(gate, **query))) == (count, count)


def test_a_card_shows_reported_calls_as_the_agents_word(acme):
    report(acme, tool(trace := new_trace(), "get_order", seconds=2), tool(trace, "get_photo", **FAILED))
    page = acme.page(f"proposals/{proposed_in(acme, trace)['id']}/steps/")
    assert ("get_order reported" in words_in(page), "get_photo reported Error" in words_in(page)) == (True, True)
    assert (page.text.count('class="claim"'), "Mehet saw no" in page.text) == (2, False)


@pytest.mark.parametrize(
    "sides",
    [
        lambda trace: [tool(trace, "crm__find")],
        lambda trace: [tool(trace, "mcp__mehet__crm__find", start=time.time() - 30)],
        lambda trace: [tool(trace, "crm__find", start=time.time() + 30)],
        lambda trace: [tool(trace, "look up the customer", spanId="a" * 16)],
        lambda trace: [tool(trace, "crm__find", start=time.time() - 1, seconds=60, **FAILED)],
        lambda trace: [outer := tool(trace, "crm__find"), tool(trace, "crm__find", parent=outer)],
    ],
    ids=["same name", "prefix", "clock ahead", "parent", "timeout", "nested"],
)
def test_a_call_that_both_sides_recorded_counts_once(gate, sides):
    report(gate, *sides(trace := new_trace()))
    call(gate, "crm__find", None, trace)
    assert steps(gate, proposed_in(gate, trace)) == [("crm__find", False)]
    assert [each.steps for each in figures(gate, trace)] == [1, 1]


def test_a_try_that_never_reached_the_gateway_is_shown_and_the_proposing_call_is_not(gate):
    trace = new_trace()
    report(gate, tool(trace, "crm__find", start=time.time() - 3, seconds=0.1, **FAILED))
    report(gate, tool(trace, "crm__find", start=time.time() - 9), tool(trace, "propose_refund"))
    call(gate, "crm__find", None, trace)
    proposal = call(gate, "propose_refund", refund()["payload"], trace).output
    page = gate.page(f"proposals/{proposal['id']}/steps/")
    assert [(step.status, step.is_reported) for step in page.context["steps"]] == [("error", True), ("ok", False)]


def test_a_runs_page_names_whom_a_stand_in_acted_for(shop):  # noqa: F811
    name_stand_in(shop, "lead", "Junior")
    shop.approve(proposed_in(shop, trace := new_trace()), "junior")
    assert "approved refund Junior for Lead" in words_in(shop.page(f"runs/{trace}/"))


def test_mehets_own_spans_are_hungarian_for_people_and_english_for_programs(acme):
    acme.work(acme.approve(proposed_in(acme, trace := new_trace())))
    page = acme.page(f"runs/{trace}/", headers=HUNGARIAN)
    names = [
        "várakozás emberi döntésre",
        "visszatérítés jóváhagyva",
        "várakozás a küldésre",
        "visszatérítés végrehajtása",
    ]
    assert [name for name in names if name not in page.text] == []
    assert ("wait for" in page.text, "approved refund" in page.text) == (False, False)
    spans = acme.api().get(f"/api/v1/runs/{trace}", headers=HUNGARIAN).json()["spans"]
    english = ["wait for a person", "approved refund", "wait to be sent", "execute refund"]
    assert [each["name"] for each in spans] == [each["name"] for each in run_of(acme, trace)["spans"]] == english
    wait = acme.page(f"runs/{trace}/spans/{spans[0]['span_id']}/", headers=HUNGARIAN)
    assert (names[0] in wait.text, wait.context["output"]) == (True, "Jóváhagyva")
