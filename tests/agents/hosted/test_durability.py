import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from agents.hosted import worker
from agents.hosted.journal import Journal
from agents.models import Agent
from approvals.models import Proposal
from tenants.models import Tenant
from tests.admin.pages import Inputs, rows, send
from tests.agents.hosted.support import SUMMARY
from tests.support.commands import command
from tests.support.documents import refund
from tests.support.fake_model import Calls, plan
from tests.support.gateway import GRANTS
from tests.support.live import until
from tests.support.targets import Reply

BOT = GRANTS | {"kinds": ["refund"]}
NOTE = Calls("crm__add_note", {"id": "N-1"})


def propose():
    return Calls("propose_refund", refund()["payload"])


def test_a_run_resumes_once_and_knows_the_edit(host, model, crm):
    shop = host(bot=BOT)
    model.plays(NOTE + propose(), "Refunded.")
    run = shop.run()
    proposal = shop.awaited(run)
    assert (shop.work(run, lapse=True)["state"], proposal["trace_id"]) == ("waiting", run["trace_id"])
    shop.company.decide("edit", proposal, amount="40.00")
    assert shop.work(run, lapse=True)["state"] == "waiting"
    shop.company.work(proposal)
    assert [shop.work(run, lapse=True)["state"] for _ in range(2)] == ["done", "done"]
    outcome = model.asked[1].results[1]
    assert (outcome["state"], outcome["payload"]["amount"], outcome["original_payload"]["amount"]) == (
        "executed",
        "40.00",
        "129.90",
    )
    assert (len(model.asked), crm.called(), len(rows(shop.company, Proposal))) == (2, ["add_note"], 1)


def test_only_the_first_settling_reaches_the_run(host, model, hook):
    shop = host(bot=BOT)
    model.plays(propose(), "It failed.")
    run = shop.run()
    hook.script.append(Reply(422))
    failed = shop.company.work(shop.company.approve(shop.awaited(run)))
    shop.company.decide("retry", failed)
    shop.execute(shop.company.get(failed))
    assert (shop.work(run)["state"], model.asked[1].results[0]["state"]) == ("done", "failed")


def test_a_rules_rejection_is_an_answer_at_once(host, model):
    shop = host(bot=BOT)
    shop.company.reconfigure(rules=[{"name": "Never", "reject": "Not today."}])
    model.plays(propose(), "Sorry.")
    assert (shop.run()["output"], model.asked[1].results[0]["decisions"][0]["reason"]) == ("Sorry.", "Not today.")


def test_a_decision_just_before_the_pause_is_not_missed(host, model, monkeypatch):
    shop, pause = host(bot=BOT), worker._wait

    def late(journal):
        shop.company.decide("reject", {"id": Proposal.objects.get().pk, "version": 1}, reason="No")
        pause(journal)

    monkeypatch.setattr(worker, "_wait", late)
    model.plays(propose(), "Sorry.")
    assert shop.work(shop.run())["output"] == "Sorry."


def test_a_change_of_the_definition_does_not_derail_a_waiting_run(host, model, crm):
    steps = [{"name": name, "tool": f"crm__{name}", "arguments": {"id": "'C-1'"}} for name in ("add_note", "delete")]
    shop = host(bot=BOT | {"steps": steps})
    run = shop.run({})
    [bot] = shop.company.document["agents"]
    shop.company.reconfigure(agents=[bot | {"steps": [steps[0] | {"name": "renamed"}]}])
    shop.execute(shop.awaited(run))
    assert (sorted(shop.work(run)["output"]), crm.called()) == (["add_note", "delete"], ["add_note", "delete"])


@pytest.mark.parametrize("crash_at", range(1, 10))
def test_a_crash_at_any_record_repeats_no_write_and_no_proposal(host, model, crm, monkeypatch, crash_at):
    shop, write, count = host(bot=BOT), Journal.write, iter(range(1, 100))
    proposing = propose()
    model.respond = lambda asked: [NOTE, proposing, "Done."][len(asked.results)]

    def dying(*args, **kwargs):
        if next(count) == crash_at:
            raise worker.DATABASE_DOWN[0]
        return write(*args, **kwargs)

    monkeypatch.setattr(Journal, "write", dying)
    run, crashes = shop.start(), 0
    while run["state"] != "done":
        try:
            run = shop.work(run, lapse=True)
        except worker.DATABASE_DOWN:
            crashes += 1
        if (run := shop.get(run))["state"] == "waiting":
            shop.company.decide("reject", shop.awaited(run), reason="No")
        assert run["error"] is None
    assert (crm.called(), len(rows(shop.company, Proposal)), crashes) == (["add_note"], 1, 1)
    assert ("may have acted" in str(model.asked[-1].results[0])) == (crash_at == 5)


@pytest.fixture
def in_background():
    def run(work):
        try:
            return work()
        finally:
            connection.close()

    with ThreadPoolExecutor() as threads:
        yield lambda work: threads.submit(run, work)


def test_a_worker_that_has_lost_its_lease_can_do_nothing_more(host, model, crm, in_background):
    shop, thaw = host(bot=BOT), threading.Event()

    def respond(asked):
        if len(model.asked) == 1:
            thaw.wait(30)
        return "Done." if asked.results else NOTE

    model.respond = respond
    run = shop.start()
    frozen = in_background(lambda: shop.work(run))
    until(lambda: model.asked)
    assert shop.work(run)["state"] == "running"  # A second delivery finds it taken.
    assert shop.work(run, lapse=True)["state"] == "done"
    thaw.set()
    frozen.result()
    assert (crm.called(), [event["event"] for event in shop.events(run)].count("output")) == (["add_note"], 1)


def test_cancelling_stops_a_run_in_the_middle_of_a_model_call(host, model, crm):
    shop = host(bot=BOT)
    run = shop.start()

    def respond(asked):
        shop.post(f"/{run['trace_id']}/cancel")
        connection.close()
        return NOTE + propose()

    model.respond = respond
    assert (shop.work(run)["state"], crm.calls, rows(shop.company, Proposal)) == ("cancelled", [], [])


def test_a_suspended_agents_run_waits_and_loses_nothing(host, model):
    shop = host(bot={})
    model.plays("Hello.")
    run = shop.start()
    for is_suspended, state in [(True, "running"), (False, "done")]:
        with shop.company.scope():
            Agent.objects.update(is_suspended=is_suspended)
        assert (shop.work(run, lapse=True)["state"], len(model.asked)) == (state, int(not is_suspended))


def test_a_brake_on_one_worker_costs_the_others_nothing(host, model, crm):
    noter = {
        "writes": GRANTS["writes"],
        "steps": [
            {"name": "note", "tool": NOTE.name, "arguments": {"id": "input.results_before.size() == 0 ? 'A' : 'B'"}}
        ],
    }
    shop = host(bot={"workers": ["noter", "thinker"]}, noter=noter, thinker={})
    model.plays(
        Calls("run_plan", plan(("a", "noter"), ("b", "thinker"), ("c", "noter", "b"))),
        {"succeeded": True, "report": ""},
        "Done.",
    )
    Tenant.objects.update(is_paused=True)
    run = shop.start()
    assert [shop.work(run, lapse=True)["steps"] for _ in range(3)] == [2, 2, 2]
    with shop.company.scope():
        Agent.objects.filter(name="thinker").update(is_active=False)  # It has finished, so it is not missed.
    tenant = Tenant.objects.get()
    tenant.is_paused = False
    tenant.save()
    assert (shop.work(run, lapse=True)["output"], sorted(call.arguments["id"] for call in crm.calls)) == (
        "Done.",
        ["A", "B"],
    )


def test_an_answer_beside_a_proposal_does_not_outlive_a_rejection(host, model):
    shop = host(bot=BOT | {"output": SUMMARY})
    model.plays(propose() + Calls("answer", {"summary": "Refunded"}), Calls("answer", {"summary": "Refused"}))
    run = shop.run()
    shop.company.decide("reject", shop.awaited(run), reason="No")
    assert shop.work(run)["output"] == {"summary": "Refused"}


@pytest.mark.parametrize("answer", [{"structuredContent": {"found": 5}}, {"isError": True}])
def test_a_write_that_may_have_acted_is_refused_a_second_time(host, model, crm, answer):
    crm.script.append({"content": [], **answer})
    model.plays(NOTE, NOTE, "I will tell a person.")
    assert (host(bot=BOT).run()["state"], crm.called()) == ("done", ["add_note"])


@pytest.mark.parametrize(("may_go_on", "state", "calls"), [(True, "done", ["add_note"]), (False, "cancelled", [])])
def test_a_run_in_a_restored_backup_stands_still_until_an_admin_decides(host, model, crm, may_go_on, state, calls):
    shop = host(bot=BOT)
    model.plays(NOTE, "Noted.")
    run = shop.start()
    command("hold")
    assert (shop.work(run, lapse=True)["state"], crm.calls) == ("running", [])
    boss = shop.company.browser("admin")
    page = boss.get("/admin/restored/")
    send(boss, page, is_compared="on", go_on=may_go_on and Inputs(page).values["runs"])
    assert (shop.work(run, lapse=True)["state"], crm.called()) == (state, calls)
