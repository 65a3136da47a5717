"""What a small model on llama.cpp did, played again by the scripted one."""

import json

import pytest

from agents.hosted.model_schemas import portable
from tests.agents.hosted.support import SUMMARY, spans
from tests.support.documents import refund
from tests.support.fake_model import Calls, CutOff, plan

REFUNDER = {"kinds": ["refund"]}


def parameters(asked, name):
    return next(tool["function"]["parameters"] for tool in asked.body["tools"] if tool["function"]["name"] == name)


def test_the_model_gets_only_what_it_needs_to_propose_and_the_limits_still_hold(host, model):
    model.plays(Calls("propose_refund", refund()["payload"] | {"rationale": "x" * 20_001}), "Sorry.")
    run = host(bot=REFUNDER).run()
    fields = parameters(model.asked[0], "propose_refund")["properties"]
    assert (model.asked[0].tools, "idempotency_key" in fields) == (["propose_refund"], False)
    assert ("maxLength" in fields["rationale"], "A-10442" in model.asked[0].prompt) == (False, False)
    assert fields["rationale"]["description"].endswith("At most 20000 characters.")
    assert [span["code"] for span in spans(run, "tool")] == ["bad_arguments"]


@pytest.mark.parametrize("grants", [{}, REFUNDER], ids=["by grammar", "by tool"])
def test_an_answers_pattern_is_put_into_words_and_still_holds(host, model, grants):
    output = {"required": ["code"], "properties": {"code": {"type": "string", "pattern": "[0-9]"}}}
    model.plays(*(Calls("answer", said) if grants else said for said in ({"code": "A"}, {"code": "A1"})))
    assert host(bot=grants | {"output": output}).run()["output"] == {"code": "A1"}
    sent = json.dumps(model.asked[0].body)
    assert ('"pattern"' in sent, "regular expression [0-9]" in sent) == (False, True)


@pytest.mark.parametrize("pattern", ["[A-Z]+", r"^\d{4}$", r"^\p{L}+$", "^(?!x).*$", "^[a-z]{1,3000}$", "^a$|^b$"])
def test_a_pattern_that_makes_no_grammar_becomes_words_at_any_depth(pattern):
    def nested(field):
        return {"$defs": {"pattern": {"anyOf": [{"items": field}]}}, "default": {"pattern": pattern}}

    words = {"description": f"Must match the regular expression {pattern}"}
    assert portable(nested({"pattern": pattern})) == nested(words)


def test_plain_patterns_and_small_bounds_stay():
    schema = {"items": {"pattern": "^[^ ][A-Za-z0-9_-]{1,40}$", "maxLength": 200}, "maxItems": 12}
    assert portable(schema) == schema


def test_the_model_hears_what_a_rejection_means_and_not_who_decided(host, model):
    shop = host(bot=REFUNDER)
    model.plays(Calls("propose_refund", refund()["payload"]), "Sorry.")
    run = shop.run()
    proposal = shop.awaited(run)
    shop.company.decide("reject", proposal, reason="Too late")
    shop.work(run)
    [told] = model.asked[1].results
    assert (told["state"], told["decisions"]) == ("rejected", [{"verdict": "reject", "reason": "Too late"}])
    assert "Nothing was done." in told["meaning"]
    assert [secret for secret in ("lead@example.com", proposal["url"]) if secret in model.asked[1].prompt] == []


def test_workers_that_take_the_same_input_share_one_schema(host, model):
    model.plays("Hello.")
    host(bot={"workers": ["a", "b", "c"]}, a={}, b={"input": SUMMARY}, c={}).run()
    task = parameters(model.asked[0], "run_plan")["properties"]["tasks"]["items"]["properties"]["task"]
    assert [shape["description"] for shape in task["anyOf"]] == ["For a, c.", "For b."]


@pytest.mark.parametrize("cut", [CutOff("You paid"), Calls("run_plan", CutOff('{"tasks": [{"id": "a", "worker":'))])
def test_a_reply_that_was_cut_off_is_retried_once_and_never_used(host, model, cut):
    shop = host(bot={"workers": ["worker"]}, worker={})
    model.plays(cut, "Short.", cut, cut)
    assert shop.run()["output"] == "Short."
    assert "cut off" in model.asked[1].prompt
    failed = shop.run()
    assert (failed["output"], failed["error"]["code"]) == (None, "malformed_output")
    assert "max_tokens" in failed["error"]["message"]


def test_a_timeout_is_named(host, model, monkeypatch):
    async def too_slow(*arguments):
        raise TimeoutError

    monkeypatch.setattr("agents.hosted.model_calls.RETRY_PAUSES", ())
    monkeypatch.setattr("pydantic_ai.models.wrapper.WrapperModel.request", too_slow)
    assert "timeout of 60 s" in host(bot={}).run()["error"]["message"]


def test_tasks_that_share_an_id_all_run_and_after_means_each_of_them(host, model):
    report, tasks = {"succeeded": True, "report": "Done"}, plan(("S-1", "a"), ("S-1", "b", "S-1"), ("end", "a", "S-1"))
    model.plays(Calls("run_plan", tasks), report, report, report, "Done.")
    assert host(bot={"workers": ["a", "b"]}, a={}, b={}).run()["output"] == "Done."
    given = [list(json.loads(asked.said_by("user")[0]).get("results_before", {})) for asked in model.asked[1:4]]
    assert given == [[], ["S-1"], ["S-1", "S-1.2"]]
    assert list(model.asked[4].results[0]) == ["S-1", "S-1.2", "end"]


def test_after_is_asked_for_and_a_plan_without_it_still_runs(host, model):
    tasks = [{"id": "1", "worker": "a", "task": {"request": "Check order S-3"}}]
    model.plays(Calls("run_plan", {"tasks": tasks}), {"succeeded": True, "report": "Done"}, "Done.")
    assert host(bot={"workers": ["a"]}, a={}).run()["output"] == "Done."
    assert "after" in parameters(model.asked[0], "run_plan")["properties"]["tasks"]["items"]["required"]


def test_a_worker_may_report_in_text_unless_it_has_an_output_schema(host, model):
    shop = host(bot={"workers": ["a", "b"]}, a=REFUNDER, b=REFUNDER | {"output": SUMMARY})
    tasks, typed = plan(("1", "a"), ("2", "b", "1")), {"summary": "Cracked"}
    model.plays(Calls("run_plan", tasks), "It is cracked.", "It is cracked.", Calls("answer", typed), "Done.")
    assert shop.run()["output"] == "Done."
    assert [asked.body["tool_choice"] for asked in model.asked[1:3]] == ["auto", "required"]
    assert model.asked[-1].results == [{"1": {"succeeded": None, "report": "It is cracked."}, "2": typed}]
