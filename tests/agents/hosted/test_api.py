import time

import pytest

from mehet.privacy.runs import erase_run
from tests.agents.hosted.support import SUMMARY
from tests.mehet.test_erasure import everything_stored
from tests.support.commands import command
from tests.support.documents import refund
from tests.support.fake_model import Calls


def told(events):
    return [
        (event["event"], event.get("text") or event.get("state") or event.get("output") or event["input"])
        for event in events
    ]


def test_the_first_phrase_is_there_before_any_worker_and_more_follow(host, model, monkeypatch):
    monkeypatch.setattr("agents.hosted.worker.PHRASE_SECONDS", 0.1)
    shop = host(bot={"holding_phrases": ["Egy pillanat.", "Mindjárt."]})
    run = shop.start()
    assert told(shop.events(run)) == [("message", "Hello"), ("holding", "Egy pillanat."), ("state", "running")]
    model.respond = lambda asked: time.sleep(1) or "Szia."
    shop.work(run)
    later = shop.events(run, **{"Last-Event-ID": "3"})
    assert told([*later[:2], *later[-2:]]) == [
        ("holding", "Mindjárt."),
        ("holding", "Egy pillanat."),
        ("output", "Szia."),
        ("state", "done"),
    ]
    assert shop.company.api().get(f"/api/v1/runs/{run['trace_id']}/events?after={later[-1]['id']}").status_code == 204


def test_a_message_during_the_wait_is_answered_afterwards(host, model):
    shop = host(bot={"kinds": ["refund"]})
    model.plays(Calls("propose_refund", refund()["payload"]), "Refunded.", "As I said.")
    run = shop.say(shop.run(), "Any news?")
    shop.execute(shop.awaited(run))
    assert (shop.work(run)["state"], shop.work(run)["state"]) == ("running", "done")
    assert [event["output"] for event in shop.events(run) if "output" in event] == ["Refunded.", "As I said."]


def test_cancelling_withdraws_what_is_pending_and_ends_the_conversation(host, model):
    shop = host(bot={"kinds": ["refund"]})
    model.plays(Calls("propose_refund", refund()["payload"]))
    run = shop.run()
    proposal, path = shop.awaited(run), f"/{run['trace_id']}"
    assert [shop.post(f"{path}/cancel").json()["state"] for _ in range(2)] == ["cancelled"] * 2
    assert (shop.company.get(proposal)["state"], shop.work(run, lapse=True)["state"]) == ("withdrawn", "cancelled")
    assert shop.post(f"{path}/messages", {"input": "Hello?"}).status_code == 409


def test_a_repeated_request_starts_one_run_and_adds_one_message(host):
    shop, key = host(bot={}), {"Idempotency-Key": "one"}
    first, again, other = (shop.post("", {"input": text}, **key) for text in ("A", "A", "B"))
    assert (first.status_code, again.status_code, other.status_code) == (201, 200, 422)
    assert first.json()["trace_id"] == again.json()["trace_id"]
    path = f"/{first.json()['trace_id']}/messages"
    assert [shop.post(path, {"input": text}, **key).status_code for text in ("C", "C", "D")] == [200, 200, 422]
    assert [event["input"] for event in shop.events(first.json()) if "input" in event] == ["A", "C"]
    assert [shop.post(path, {"input": "More"}).status_code for _ in range(10)] == [200] * 9 + [409]


def test_bad_input_is_refused_with_its_place(host):
    shop = host(bot={}, typed={"input": SUMMARY})
    for agent, body, path in [
        *(("bot", {"input": given}, "input") for given in (" ", 5, None, "\0", "x" * 100_001)),
        ("bot", {"input": "Hi", "inptu": 1}, "inptu"),
        ("typed", {"input": {}}, "input.summary"),
    ]:
        assert [error["path"] for error in shop.post("", body, agent).json()["errors"]] == [path]


def test_only_a_hosted_agent_starts_runs_and_only_its_own_are_open_to_it(host):
    shop = host(bot={}, other={}, outside={"model": None, "instructions": ""})
    path = f"/{shop.start()['trace_id']}"
    assert shop.post("", {"input": "Hi"}, "outside").status_code == 403
    posts = [shop.post(path + end, {"input": "Hi"}, "other") for end in ("/messages", "/cancel")]
    gets = [shop.company.api("other").get(f"/api/v1/runs{path}{end}") for end in ("", "/events")]
    assert {response.status_code for response in [*posts, *gets]} == {404}


@pytest.mark.parametrize(("who", "status"), [("admin", 302), ("lead", 403)])
def test_only_an_admin_talks_from_the_page_and_all_stays_text(host, model, who, status):
    shop = host(bot={})
    model.plays("<img src=x>")
    page = f"runs/{shop.run('<script>')['trace_id']}/"
    shown = shop.company.page(page, who).text
    assert ("&lt;img src=x&gt;" in shown, "&lt;script&gt;" in shown, "<textarea" in shown) == (
        True,
        True,
        who == "admin",
    )
    assert (
        shop.company.browser(who).post(f"/t/{shop.company.slug}/{page}talk", {"message": "More"}).status_code == status
    )


def test_erasing_a_customer_takes_the_conversation_too(host, model):
    shop = host(bot={})
    model.plays("Hello, Zsófia.")
    run = shop.run("I am Zsófia")
    assert (
        command("erase", shop.company.slug, "C-77", "--also", "zsofia", "--yes") == "Erased 0 proposals and 1 runs.\n"
    )
    assert ("zsófia" in everything_stored(), shop.company.page(f"runs/{run['trace_id']}/").status_code) == (False, 200)


def test_the_stream_of_an_erased_run_ends(host, model):
    shop = host(bot={})
    model.plays("Hello.")
    run = shop.run()
    with shop.company.scope():
        erase_run(shop.rows(run).get().run)
    stream = shop.company.api().get(f"/api/v1/runs/{run['trace_id']}/events")
    assert (stream.status_code, stream.seconds) == (200, 0)
