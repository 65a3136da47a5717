import pytest

from mehet.tenantfile.reading import FileError
from tests.approvals.support import decided
from tests.support.documents import refund
from tests.support.fake_model import Calls
from tests.support.gateway import GRANTS
from tests.support.targets import Reply

BOT = GRANTS | {"kinds": ["refund"], "answers_questions": True}


def propose():
    return Calls("propose_refund", refund()["payload"])


def asked(shop, run, question="Were both damaged?"):
    proposal = decided(shop.company, "ask", shop.awaited(run), question=question)
    return shop.work(run), shop.company.get(proposal)


def test_a_run_brings_its_conversation_and_is_not_asked_for_it(host, model):
    shop = host(bot=BOT)
    model.plays("Which order?", propose(), "Refunded.")
    run = shop.say(shop.run("It came cracked"), {"order": "A-1"})
    said = [(each["from"], each["text"]) for each in shop.awaited(run)["conversation"]]
    assert said == [("customer", "It came cracked"), ("agent", "Which order?"), ("customer", '{"order": "A-1"}')]
    assert [word for word in ("conversation", "attachments", "answer_question") if word in model.asked[0].prompt] == []


def test_it_answers_by_itself_with_reads_only_and_goes_on_waiting(host, model, crm):
    shop = host(bot=BOT)
    answer = Calls("answer", {"text": "Only one.", "changes": {"amount": "50.00"}})
    model.plays(propose(), Calls("crm__find", {"id": "C-1"}), answer, "Refunded.")
    run, proposal = asked(shop, shop.run("It came cracked"))
    assert (run["state"], proposal["questions"][0]["answer"], proposal["payload"]["amount"]) == (
        "waiting",
        "Only one.",
        "50.00",
    )
    assert (sorted(model.asked[1].tools), "It came cracked" in model.asked[1].prompt) == (["answer", "crm__find"], True)
    heard = [event["text"] for event in shop.events(run) if event["event"] == "holding"]
    assert (sum("colleague" in text for text in heard), "Only one" in str(shop.events(run))) == (1, False)
    shop.execute(proposal)
    shop.work(run)
    assert "Were both damaged" not in model.asked[-1].prompt
    assert (shop.work(run)["output"], model.asked[-1].results[0]["payload"]["amount"], crm.called()) == (
        "Refunded.",
        "50.00",
        ["find"],
    )


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        (400, "bot could not answer:"),
        (Calls("answer", {"text": "Less.", "changes": {"amount": "-1"}}), "Mehet refused that"),
    ],
)
def test_trouble_with_the_answer_is_told_and_ends_no_run(host, model, reply, said):
    shop = host(bot=BOT)
    model.plays(propose(), reply, Calls("answer", {"text": "Yes."}))
    run, proposal = asked(shop, shop.run())
    assert (run["state"], proposal["version"]) == ("waiting", 1)
    assert said in shop.company.browser().get(proposal["url"]).text
    assert asked(shop, run, "Are you sure?")[1]["questions"][1]["answer"] == "Yes."


def test_a_run_that_no_longer_waits_cannot_be_asked(host, model, hook):
    shop = host(bot=BOT)
    model.plays(propose(), "It failed.")
    proposal = shop.awaited(run := shop.run())
    hook.script.append(Reply(422))
    failed = shop.company.work(shop.company.approve(proposal))
    shop.work(run)
    refused = shop.company.decide("ask", decided(shop.company, "retry", failed), question="Why?")
    assert (refused.status_code, shop.company.get(proposal)["questions"]) == (409, [])


def test_a_workflow_without_a_model_cannot_promise_answers(host):
    with pytest.raises(FileError, match="answers_questions: A hosted agent needs a model"):
        host(bot=BOT | {"model": None, "instructions": None, "steps": [{"name": "find", "tool": "crm__find"}]})
