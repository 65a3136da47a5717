import time
from decimal import Decimal

import pytest

from agents.models import Agent, ModelPrice
from mehet.tenantfile.reading import FileError
from tests.support.documents import refund
from tests.support.fake_model import Calls, plan
from tests.support.gateway import GRANTS

UNPRICED = {"model": {"connection": "llm", "name": "nobody-knows-it"}}


@pytest.mark.parametrize(("limits", "calls"), [({"steps_per_run": 5}, 5), ({}, 7)], ids=["its own", "the default"])
def test_two_agents_that_hand_over_to_each_other_are_stopped(host, model, monkeypatch, limits, calls):
    monkeypatch.setattr("agents.hosted.commands.DEFAULT_STEPS", 7)
    shop = host(bot={"handoffs": [{"to": "other"}], "limits": limits}, other={"handoffs": [{"to": "bot"}]})
    model.respond = lambda asked: Calls(asked.tools[0], {"request": "Yours"})
    run = shop.run()
    assert (run["state"], run["error"]["code"], len(model.asked)) == ("failed", "steps_per_run", calls)


@pytest.mark.parametrize(
    ("limits", "code", "calls"),
    # Each call reserves ten cents, and the planner's has cost two.
    [({"steps_per_run": 3}, "steps_per_run", 3), ({"cost_per_run": "0.25"}, "cost_per_run", 3)],
)
def test_parallel_workers_cannot_overshoot(host, model, limits, code, calls):
    shop = host(bot={"workers": ["worker"], "limits": limits}, worker={})

    def respond(asked):
        if asked.tools:
            return Calls("run_plan", plan(*((name, "worker") for name in "abcdef")))
        time.sleep(3)
        return {"succeeded": True, "report": ""}

    model.respond = respond
    run = shop.run()
    assert (run["error"]["code"], run["steps"]) == (code, calls)
    assert len(model.asked) <= calls


def test_the_count_goes_on_after_a_pause(host, model):
    shop = host(bot=GRANTS | {"kinds": ["refund"], "limits": {"steps_per_run": 3}})
    model.plays(Calls("propose_refund", refund()["payload"]), Calls("crm__find", {"id": "C-1"}))
    run = shop.run()
    shop.execute(shop.awaited(run))
    run = shop.work(run)
    assert (run["error"]["code"], run["steps"], len(model.asked)) == ("steps_per_run", 3, 2)


def test_a_days_cost_holds_across_runs_and_only_what_was_used_stays_charged(host, model):
    shop = host(bot={"limits": {"cost_per_day": "0.13"}})
    model.respond = lambda asked: "Hello."
    assert [(shop.run()["error"] or {}).get("code") for _ in range(3)] == [None, None, "cost_per_day"]


@pytest.mark.parametrize(
    "agents",
    [
        {"bot": UNPRICED | {"limits": {"cost_per_day": "1"}}},
        {"bot": {"workers": ["worker"], "limits": {"cost_per_run": "1"}}, "worker": UNPRICED},
        {"bot": UNPRICED | {"handoffs": [{"to": "other"}]}, "other": {"limits": {"cost_per_run": "1"}}},
    ],
)
def test_an_unpriced_model_under_a_cost_limit_is_refused(host, agents):
    with pytest.raises(FileError, match="nobody-knows-it has no price"):
        host(**agents)


def test_a_model_that_loses_its_price_is_not_called(host, model):
    shop = host(bot={})
    with shop.company.scope():
        Agent.objects.update(cost_per_run=Decimal(1))
        ModelPrice.objects.get().delete()
    assert (shop.run()["error"]["code"], model.asked) == ("unpriced_model", [])


def test_a_prompt_is_reserved_at_its_dearest_price(host, model):
    shop = host(bot={"limits": {"cost_per_run": "0.05"}})
    shop.company.reconfigure(prices=[{"name": "small", "input": "1000", "output": "0", "cache_write": "0"}])
    assert (shop.run("x" * 1000)["error"]["code"], model.asked) == ("cost_per_run", [])
