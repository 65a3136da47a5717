import pytest

from agents.models import Callback
from mehet.privacy import erasure
from tests.admin.pages import Inputs, rows
from tests.approvals.support import codes, decided, history, standing
from tests.support import gateway
from tests.support.commands import command
from tests.support.documents import complaint_closure, contract_change, key_of, refund, webhook
from tests.support.files import uploaded

QUESTION = "Were <both> items damaged?"


@pytest.fixture
def shop(new_company, hook):
    kinds = ["refund", "contract_change", "complaint_closure"]
    agents = [{"name": name, "key": key_of("shop", name), "kinds": kinds} for name in ("bot", "other-bot")]
    agents[0] |= {"answers_questions": True, "callback": "inbox"}
    rules = [
        {"name": "Large", "when": "amount > 500", "require": {"approvals": 2}},
        {"name": "Absurd", "when": "amount > 9000", "reject": "Far too much"},
    ]
    connections = [webhook("payouts", f"{hook.url}/pay"), webhook("inbox", f"{hook.url}/inbox")]
    return new_company("shop", agents=agents, rules=rules, connections=connections)


def asked(shop, body=None):
    return decided(shop, "ask", shop.submit(body), question=QUESTION)


def answer(shop, proposal, agent="bot", text="Only one.", **fields):
    path = f"/api/v1/proposals/{proposal['id']}/answer"
    return shop.api(agent).post(path, {"text": text, **fields}, content_type="application/json")


def test_a_question_reaches_the_agent_and_its_answer_the_card(shop):
    proposal = asked(shop)
    [question] = proposal["questions"]
    assert question | {"at": 0} == {
        "id": 1,
        "text": QUESTION,
        "by": "lead@example.com",
        "at": 0,
        "answer": None,
        "answered_at": None,
    }
    assert (
        "Waits for an answer" in shop.page().text,
        '"type": "proposal.question"' in rows(shop, Callback)[0].body,
    ) == (True, True)
    answered = answer(shop, proposal, attachments=[uploaded(shop)]).json()
    assert (answered["questions"][0]["answer"], answered["version"], len(answered["attachments"])) == (
        "Only one.",
        1,
        1,
    )
    page = shop.page(f"proposals/{proposal['id']}/").text
    assert [
        text for text in ("Lead asked:", "&lt;both&gt;", "Only one.", "It added:", ">Answered<") if text not in page
    ] == []
    assert ("/approve" in shop.page().text, history(shop, proposal)) == (False, ["submitted", "asked", "answered"])


def test_only_a_wait_for_a_question_ends_with_one(shop):
    path = f"/api/v1/proposals/{asked(shop)['id']}?wait=30"
    assert [hasattr(shop.api().get(path + until), "hold") for until in ("", "&until=question")] == [True, False]


def test_revised_terms_are_a_new_version_and_nobodys_approval(shop, hook):
    body = refund("600")
    proposal = decided(shop, "ask", shop.approve(shop.submit(body)), "colleague", question=QUESTION)
    revised = answer(shop, proposal, payload=body["payload"] | {"amount": 50}).json()
    assert (revised["state"], revised["version"], standing(revised), codes(revised)) == ("pending", 2, [], [])
    assert "<del><bdi>€600.00</bdi></del> → <b><bdi>€50.00</bdi></b>" in shop.page(f"proposals/{proposal['id']}/").text
    assert shop.decide("approve", proposal).status_code == 409
    assert {shop.post(each).json()["id"] for each in (body, body | {"payload": revised["payload"]})} == {proposal["id"]}
    assert shop.work(shop.approve(revised))["state"] == "executed"
    assert hook.requests[0].json["data"]["payload"]["amount"] == "50.00"


@pytest.mark.parametrize(
    ("body", "change", "path"),
    [
        (refund(), {"order_id": "other"}, "payload.order_id"),
        (refund(), {"currency": "USD"}, "payload.currency"),
        (refund(), {"customer_id": "C-9"}, "payload.customer_id"),
        (refund(payment_id="P-1"), {"payment_id": None}, "payload.payment_id"),
        (refund(), {"amount": "1.005"}, "payload.amount"),
        (refund(), {"amount": "9001"}, "payload"),
        (contract_change(), {"changes": [{"field": "seats", "from": "90.00", "to": "1"}]}, "payload.changes"),
    ],
)
def test_a_revision_follows_the_rules_of_an_edit_and_a_refused_one_stores_nothing(shop, body, change, path):
    proposal = asked(shop, body)
    assert answer(shop, proposal, payload=body["payload"] | change).json()["errors"][0]["path"] == path
    assert shop.get(proposal) == proposal


@pytest.mark.parametrize(
    ("body", "change"),
    [
        (contract_change(), {"changes": [{"field": "monthly_fee", "from": "90.00", "to": "80.00"}]}),
        (complaint_closure(), {"reply": "Sorry"}),
        (complaint_closure(reply="Hello"), {"reply": None}),
    ],
)
def test_every_editable_term_can_be_revised(shop, body, change):
    revised = answer(shop, asked(shop, body), payload=body["payload"] | change).json()
    assert ({name: revised["payload"].get(name) for name in change}, revised["version"]) == (change, 2)
    assert "<del>" in shop.page(f"proposals/{revised['id']}/").text


def test_one_question_is_open_at_a_time_and_a_retried_answer_cannot_take_the_next(shop):
    proposal = asked(shop)
    assert len(decided(shop, "ask", proposal, question=QUESTION)["questions"]) == 1
    refused = shop.decide("ask", proposal, "colleague", question="And the box?")
    assert (refused.status_code, 'value="And the box?"' in refused.text) == (409, True)
    assert [answer(shop, proposal, question=1).status_code for _ in range(2)] == [200, 409]
    decided(shop, "ask", proposal, question="And the box?")
    assert [answer(shop, proposal, question=number).status_code for number in (1, 2)] == [409, 200]


def test_anyone_may_decide_meanwhile_and_an_undo_reopens_the_question(shop):
    approved = shop.approve(asked(shop), "colleague")
    assert (approved["state"], answer(shop, approved).status_code) == ("approved", 409)
    assert answer(shop, decided(shop, "undo", approved)).status_code == 200


def test_who_may_ask_and_who_may_answer(shop):
    mute = shop.submit(agent="other-bot")
    assert (
        shop.decide("ask", mute, question="Why?").status_code,
        "form=ask" in shop.page(f"proposals/{mute['id']}/").text,
    ) == (409, False)
    proposal = shop.submit()
    assert [
        shop.decide("ask", proposal, who, question=text).status_code
        for who, text in [("auditor", "Why?"), ("lead", " ")]
    ] == [403, 422]
    assert answer(shop, proposal).status_code == 409
    decided(shop, "ask", proposal, question="Why?")
    assert [answer(shop, proposal, "other-bot").status_code, answer(shop, proposal, text=" ").status_code] == [404, 422]


def test_a_kind_offers_its_own_questions(shop):
    shop.reconfigure(kinds=[shop.document["kinds"][0] | {"questions": ["Was it returned?"]}])
    page = shop.page(f"proposals/{shop.submit()['id']}/?form=ask").text
    assert ('value="Was it returned?"' in page, "photo or a document" in page) == (True, False)


def test_it_is_answered_over_mcp_by_an_agent_that_answers(new_gate):
    gate = new_gate(answers_questions=True)
    assert ("answer_question" in gateway.listed(gate), "answer_question" in gateway.listed(gate, "other-bot")) == (
        True,
        False,
    )
    proposal = decided(gate, "ask", gateway.call(gate, "propose_refund", refund()["payload"]).output, question=QUESTION)
    revision = {"id": proposal["id"], "text": "One.", "payload": proposal["payload"] | {"amount": "5"}}
    assert gateway.call(gate, "answer_question", revision).output["payload"]["amount"] == "5.00"
    assert gateway.call(gate, "answer_question", revision).code == "refused"


def test_erasure_takes_the_questions(shop):
    proposal = asked(shop, refund(customer_id="C-7"))
    shop.work(shop.approve(answer(shop, proposal, text="She lives in Pécs").json()))
    command("erase", "shop", "C-7", "--yes")
    assert (shop.get(proposal)["questions"], "Pécs" in shop.page(f"proposals/{proposal['id']}/").text) == ([], False)


def test_a_proposal_that_was_asked_about_leaves_batches_for_good(shop):
    shop.reconfigure(rules=[{"name": "Small", "kind": "refund", "when": "amount < 500", "batch": True}])
    plain, doubted = shop.submit(), asked(shop)
    answer(shop, doubted)
    selection = [f"{each['id']}:{shop.get(each)['version']}" for each in (plain, doubted)]
    shop.browser().post("/t/shop/approve-many", {"proposal": selection})
    assert [shop.get(each)["state"] for each in (plain, doubted)] == ["approved", "pending"]


def revised(shop, proposal, amount, **fields):
    return answer(shop, proposal, payload=proposal["payload"] | {"amount": amount}, **fields)


def test_a_revision_does_not_overwrite_an_edit_that_the_agent_has_not_seen(shop):
    proposal = asked(shop, refund("800"))
    decided(shop, "edit", proposal, amount="600")
    refused = revised(shop, proposal, "700", version=proposal["version"])
    assert (refused.status_code, shop.get(proposal)["payload"]["amount"]) == (422, "600.00")


def test_a_stale_edit_form_does_not_bring_back_what_the_agent_corrected(shop):
    proposal = asked(shop, refund("400"))
    revised(shop, proposal, "50")
    form = shop.decide("edit", proposal, amount="400.00", reason="Another reason")
    assert form.status_code == 409
    assert (Inputs(form).values["amount"], Inputs(form).values["reason"].strip()) == ("50.00", "Another reason")


def test_revised_terms_that_are_sent_again_after_an_edit_are_the_same_proposal(shop):
    proposal = asked(shop, body := refund("800"))
    decided(shop, "edit", revised(shop, proposal, "700").json(), amount="600")
    again = shop.post(body | {"payload": body["payload"] | {"amount": "700"}})
    assert (again.status_code, again.json()["id"]) == (200, proposal["id"])


def test_the_agent_hears_again_of_a_question_that_an_undo_brings_back(shop):
    proposal = asked(shop)
    decided(shop, "undo", decided(shop, "approve", proposal))
    assert ["proposal.question" in each.body for each in rows(shop, Callback)] == [True, True]


def test_the_history_finds_the_words_of_questions_and_edits(shop):
    waiting, answered, edited = asked(shop), asked(shop), decided(shop, "edit", shop.submit(), amount="5")
    answer(shop, answered)
    for words, wanted in [("Waits for an answer", waiting), ("Answered", answered), ("Edited from", edited)]:
        page = shop.browser().get("/t/shop/history/", {"q": words}).text
        assert [each for each in (waiting, answered, edited) if each["id"] in page] == [wanted]


@pytest.mark.parametrize("customer", ["1", "42"])
def test_a_short_id_is_not_found_in_the_numbers_and_times_of_a_case(shop, customer):
    talk = [{"from": "customer", "text": "It broke.", "at": "2031-02-01T09:42:00Z"}]
    body = {"kind": "refund", "payload": {"order_id": "XYZ", "amount": "7", "currency": "EUR", "reason": "Broken"}}
    proposal = decided(shop, "reject", asked(shop, body | {"conversation": talk}), reason="No")
    with shop.scope():
        assert erasure.find(customer, []).proposals == []
        assert [str(row.pk) for row in erasure.find("broke", []).proposals] == [proposal["id"]]
