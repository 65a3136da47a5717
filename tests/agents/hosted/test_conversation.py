import pytest

from tests.agents.hosted.support import MODEL_KEY, SUMMARY, spans
from tests.support import gateway
from tests.support.fake_model import Calls
from tests.support.gateway import GRANTS

FIND = Calls("crm__find", {"id": "C-1"})


def test_the_model_is_offered_the_gateways_tools_and_all_is_one_trace(host, model, crm):
    shop = host(bot=GRANTS | {"kinds": ["refund"]})
    model.plays(FIND, "Found you.")
    run = shop.run("Who am I?")
    assert (run["state"], run["output"], run["error"], run["steps"]) == ("done", "Found you.", None, 3)
    assert model.asked[0].tools == [name for name in gateway.listed(shop.company) if name != "get_proposal"]
    assert (model.asked[0].instructions, model.asked[0].said_by("user")) == ("You are bot.", ["Who am I?"])
    assert model.asked[0].headers["authorization"] == f"Bearer {MODEL_KEY}"
    assert model.asked[1].results == [{"found": "C-1"}]
    top, *below = run["spans"]
    assert [(span["kind"], span["parent_span_id"]) for span in below] == [
        (k, top["span_id"]) for k in ("model", "tool", "model")
    ]
    assert run["trace_id"] in crm.calls[0].traceparent
    assert (run["output_tokens"], run["cost"]) == (40, "0.04")


def test_each_prompt_starts_with_the_one_before_and_the_cache_shows(host, model):
    shop = host(bot=GRANTS | {"model": {"connection": "llm", "name": "gpt-4o-mini"}})
    model.plays(Calls("crm__find", {"zebra": 1, "id": "C-1"}), "Found you.", "Goodbye.")
    run = shop.say(shop.run(), "Thanks")
    assert (run["state"], run["output"]) == ("done", "Goodbye.")
    for before, after in zip(model.asked, model.asked[1:], strict=False):
        assert after.prompt.startswith(before.prompt.removesuffix("]]"))
    assert run["cache_read_tokens"] > run["input_tokens"] / 2
    assert "Saved by the cache" in shop.company.page(f"runs/{run['trace_id']}/").text


def test_anthropic_is_asked_to_cache_and_never_gets_the_servers_own_key(host, model, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "the-servers-own")
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "the-servers-own")
    shop = host(bot=GRANTS | {"model": {"connection": "llm", "name": "claude-haiku-4-5"}})
    llm = {"name": "llm", "type": "model", "api": "anthropic", "url": model.url, "token": ""}
    shop.company.reconfigure(connections=[llm])
    model.plays(FIND, "Found you.")
    run = shop.run()
    assert (run["output"], model.asked[1].results) == ("Found you.", [{"found": "C-1"}])
    assert run["cache_read_tokens"] > 0
    assert "the-servers-own" not in str(model.asked[0].headers)


@pytest.mark.parametrize(
    ("grants", "good", "bad"),
    [
        ({}, {"summary": "Fine"}, {"summary": 5}),
        (GRANTS, Calls("answer", {"summary": "Fine"}), Calls("answer", {"summary": 5})),
    ],
    ids=["by grammar", "by tool"],
)
def test_a_malformed_output_is_retried_once(host, model, grants, good, bad):
    shop = host(bot=grants | {"output": SUMMARY})
    model.plays(bad, good, bad, bad)
    assert shop.run()["output"] == {"summary": "Fine"}
    failed = shop.run()
    assert (failed["state"], failed["error"]["code"], len(model.asked)) == ("failed", "malformed_output", 4)
    assert "is not of type" in failed["error"]["message"]
    assert spans(failed, "agent")[0]["code"] == "malformed_output"


def test_a_tool_that_is_not_granted_is_never_reached(host, model, crm):
    model.respond = lambda asked: Calls("crm__pay", {"id": "C-1"})
    assert host(bot=GRANTS).run()["state"] == "failed"
    assert crm.calls == []


def test_bad_arguments_go_back_to_the_model_and_then_close_the_tool(host, model, crm):
    model.plays(Calls("crm__find", {}), Calls("crm__find", {}), FIND, "I could not.")
    run = host(bot=GRANTS).run()
    assert [span["code"] for span in spans(run, "tool")] == ["bad_arguments", "tool_closed", "tool_closed"]
    assert "one more try" in str(model.asked[1].results)
    assert (run["state"], crm.calls) == ("done", [])


def test_a_providers_refusal_fails_the_run_costs_nothing_and_shows_no_key(host, model):
    shop = host(bot={})
    model.plays(401)
    run = shop.run()
    assert (run["state"], run["error"]["code"]) == ("failed", "model_error")
    assert "answered 401" in run["error"]["message"]
    details = shop.company.page(f"runs/{run['trace_id']}/spans/{spans(run, 'model')[0]['span_id']}/").text
    assert ("Refused Bearer [hidden]" in details, MODEL_KEY in details) == (True, False)
    with shop.company.scope():
        assert shop.rows(run).get().run.charged == 0


def test_a_model_at_an_address_that_is_not_allowed_is_not_called(host, model, settings):
    shop = host(bot={})
    settings.ALLOWED_NETWORKS = []
    assert (shop.run()["error"]["code"], model.asked) == ("model_error", [])


def test_a_models_connection_can_be_tried(host):
    shop = host(bot={})
    with shop.company.scope():
        assert shop.rows(shop.start()).get().agent.hosting.connection.connector.test().result == "It listed its models."


def test_one_mistake_made_twice_at_once_still_leaves_one_more_try(host, model, crm):
    model.plays(Calls("crm__find", {}) + Calls("crm__find", {}), FIND, "Found you.")
    assert (host(bot=GRANTS).run()["output"], crm.called()) == ("Found you.", ["find"])


def test_each_try_of_a_busy_model_is_a_step(host, model, monkeypatch):
    monkeypatch.setattr("agents.hosted.model_calls.RETRY_PAUSES", (0, 0))
    shop = host(bot={})
    model.plays(429, 503, "Hello.", 500, 500, 500)
    assert [(run["state"], run["steps"]) for run in (shop.run(), shop.run())] == [("done", 3), ("failed", 3)]


def test_a_name_with_a_dot_is_adapted_and_still_reaches_its_tool(host, model, crm):
    crm.tools["notes.add"] = crm.tools["add_note"]
    model.respond = lambda asked: "Noted." if asked.results else Calls(asked.tools[0], {"id": "N"})
    host(bot={"writes": {"crm__notes.add": "allow"}}).run()
    assert ("." in model.asked[0].tools[0], crm.called()) == (False, ["notes.add"])


def test_an_answer_is_checked_as_json_schema_means_it(host, model):
    properties = {"price": {"multipleOf": 0.01}, "name": {"pattern": r"^(?!x)\p{L}+$"}}
    shop = host(bot=GRANTS | {"output": {"properties": properties}})
    model.plays(Calls("answer", {"price": 19.991}), Calls("answer", {"price": 19.99, "name": "Kék"}))
    assert shop.run()["output"] == {"price": 19.99, "name": "Kék"}
    assert "not a multiple" in model.asked[1].prompt
