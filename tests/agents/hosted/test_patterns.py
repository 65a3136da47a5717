import json
import threading

import pytest

from tests.agents.hosted.support import SUMMARY, spans
from tests.support.documents import refund
from tests.support.fake_model import Calls, plan
from tests.support.gateway import GRANTS

REPORT = {"succeeded": True, "report": "Done"}
FIND = {"name": "customer", "tool": "crm__find", "arguments": {"id": "input.id"}}
SUMMARISE = {"name": "short", "prompt": "Summarise.", "arguments": {"of": "steps.customer.found"}, "output": SUMMARY}
NOTE = {"name": "note", "tool": "crm__add_note", "arguments": {"id": "steps.short.summary"}}


def test_a_workflow_takes_its_steps_in_order_with_one_model_call(host, model, crm):
    model.plays({"summary": "Short"})
    run = host(bot=GRANTS | {"steps": [FIND, SUMMARISE, NOTE]}).run({"id": "C-7"})
    assert run["output"] == {"customer": {"found": "C-7"}, "short": {"summary": "Short"}, "note": {"found": "Short"}}
    [asked] = model.asked
    assert (asked.tools, asked.said_by("user")) == ([], ['{"of": "C-7"}'])
    assert crm.called() == ["find", "add_note"]


def test_a_workflow_branches_on_a_rejection_and_needs_no_model(host, crm):
    payload = {name: json.dumps(value) for name, value in refund()["payload"].items()}
    steps = [
        {"name": "pay", "propose": "refund", "arguments": payload},
        FIND | {"when": 'steps.pay.state == "executed"'},
        NOTE | {"arguments": {"id": "steps.pay.decisions[0].reason"}},
    ]
    shop = host(bot=GRANTS | {"kinds": ["refund"], "steps": steps, "model": None})
    run = shop.run({})
    shop.company.decide("reject", shop.awaited(run), reason="Too late")
    run = shop.work(run)
    assert (run["state"], run["output"]["customer"], run["output"]["note"]) == ("done", None, {"found": "Too late"})


@pytest.mark.parametrize(("given", "code"), [({}, "bad_expression"), ({"id": 5.5}, "bad_arguments")])
def test_a_step_that_fails_stops_the_workflow_and_is_named(host, crm, given, code):
    run = host(bot=GRANTS | {"steps": [FIND, SUMMARISE, NOTE]}).run(given)
    assert (run["state"], run["error"]["code"], crm.calls) == ("failed", code, [])
    assert run["error"]["message"].startswith("Step customer: ")


@pytest.mark.parametrize(("context", "sees_results"), [("full", True), ("filtered", False)])
def test_a_handoff_changes_instructions_tools_and_identity_for_good(host, model, context, sees_results):
    shop = host(
        bot={"reads": ["crm"], "handoffs": [{"to": "booking", "context": context}]},
        booking={"writes": GRANTS["writes"]},
    )
    hand_over, note = Calls("transfer_to_booking", {"request": "Book it"}), Calls("crm__add_note", {"id": "N"})
    model.plays(Calls("crm__find", {"id": "PRIVATE"}), hand_over, note, "Booked.", "Goodbye.")
    run = shop.run("A visit, please")
    assert (run["output"], run["agent"]) == ("Booked.", "booking")
    first = model.asked[2]
    assert (first.instructions, "crm__find" in first.tools) == ("You are booking.", False)
    assert first.said_by("user") == ["A visit, please", '{"handed_over_by": "bot", "message": {"request": "Book it"}}']
    assert ("PRIVATE" in first.prompt) == sees_results
    assert [span["name"] for span in spans(run, "handoff")] == ["bot → booking"]
    assert [span["agent"] for span in spans(run, "tool")] == ["bot", "booking"]
    assert "booking" not in str(shop.events(run))
    assert (shop.say(run, "Thanks")["output"], model.asked[-1].instructions) == ("Goodbye.", "You are booking.")


def test_a_handoffs_message_must_fit_the_receivers_schema(host, model):
    shop = host(bot={"handoffs": [{"to": "booking"}]}, booking={"input": SUMMARY})
    model.respond = lambda asked: Calls("transfer_to_booking", {"request": "Book it"})
    run = shop.run()
    assert (run["error"]["code"], len(model.asked), spans(run, "handoff")) == ("malformed_output", 2, [])


def test_workers_see_only_their_task_and_tools_and_independent_ones_overlap(host, model):
    shop = host(bot={"workers": ["finder", "noter"]}, finder={"reads": ["crm"]}, noter={})
    together = threading.Barrier(2, timeout=20)

    def respond(asked):
        if asked.instructions == "You are bot.":
            return (
                "All done."
                if asked.results
                else Calls("run_plan", plan(("a", "finder"), ("b", "noter"), ("c", "noter", "a")))
            )
        if "Do c" not in asked.prompt:
            together.wait()
        return Calls("answer", REPORT) if asked.tools else REPORT

    model.respond = respond
    run = shop.run("A SECRET of the caller")
    assert (run["output"], model.asked[-1].results) == ("All done.", [dict.fromkeys("abc", REPORT)])
    workers = {json.loads(a.said_by("user")[0])["task"]["request"]: a for a in model.asked[1:-1]}
    assert {task: asked.tools for task, asked in workers.items()} == {
        "Do a": ["crm__find", "answer"],
        "Do b": [],
        "Do c": [],
    }
    assert json.loads(workers["Do c"].said_by("user")[0])["results_before"] == {"a": REPORT}
    assert not any("SECRET" in asked.prompt for asked in workers.values())


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (plan(("a", "stranger")), "is not one of"),
        (plan(("a", "worker", "b"), ("b", "worker", "a")), "No earlier task has the id b."),
        (plan(("a", "worker"), ("a", "worker")), "an id of its own"),
        ({"tasks": [{"id": "a", "worker": "worker", "task": "Just chat"}]}, "a.task"),
    ],
)
def test_a_malformed_plan_is_retried_once_and_starts_no_worker(host, model, bad, cause):
    model.respond = lambda asked: Calls("run_plan", bad)
    run = host(bot={"workers": ["worker"]}, worker={}).run()
    assert (run["error"]["code"], len(model.asked), len(spans(run, "agent"))) == ("malformed_output", 2, 1)
    assert cause in run["error"]["message"]


def test_while_one_worker_waits_the_others_finish_and_none_works_twice(host, model, crm):
    noter = {"writes": GRANTS["writes"], "steps": [NOTE | {"arguments": {"id": "input.request"}}]}
    shop = host(bot={"workers": ["payer", "noter"]}, payer={"kinds": ["refund"]}, noter=noter)

    def respond(asked):
        if asked.instructions == "You are bot.":
            return (
                "Paid."
                if asked.results
                else Calls("run_plan", plan(("a", "payer"), ("b", "noter"), ("c", "noter", "a")))
            )
        return Calls("answer", REPORT) if asked.results else Calls("propose_refund", refund()["payload"])

    model.respond = respond
    run = shop.run()
    assert [call.arguments["id"] for call in crm.calls] == ["Do b"]
    shop.execute(shop.awaited(run, "payer"), "payer")
    run = shop.work(run)
    assert (run["output"], [call.arguments["id"] for call in crm.calls]) == ("Paid.", ["Do b", "Do c"])
    assert (len(model.asked), len(spans(run, "agent"))) == (4, 4)
    assert all(span["ended_at"] for span in run["spans"])


def test_a_filtered_handoff_keeps_typed_answers(host, model):
    shop = host(bot={"handoffs": [{"to": "booking"}], "output": SUMMARY}, booking={})
    model.plays(
        Calls("answer", {"summary": "Which day?"}), Calls("transfer_to_booking", {"request": "Monday"}), "Booked."
    )
    shop.say(shop.run(), "Monday")
    assert model.asked[-1].said_by("assistant") == ['{"summary":"Which day?"}']


def test_a_workflow_reads_json_that_a_tool_sent_as_text(host, crm):
    del crm.tools["find"]["outputSchema"]
    crm.script.append({"content": [{"type": "text", "text": '{"found": "C-9"}'}]})
    steps = [FIND, NOTE | {"arguments": {"id": "steps.customer.found"}}]
    assert host(bot=GRANTS | {"steps": steps, "model": None}).run({"id": "C-7"})["output"]["note"] == {"found": "C-9"}
