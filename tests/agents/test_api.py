import uuid
from datetime import datetime

import jsonschema
import pytest
from django.db import OperationalError
from django.test import Client

from agents.access import keys
from agents.api.long_poll import HeldResponse
from agents.models import Agent, Key
from approvals.kinds import BUILT_IN
from tests.approvals.support import ago, answered, decided, withdraw
from tests.support.documents import complaint_closure, contract_change, key_of, refund

TRACE, SPAN = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"


def listed(company, agent="bot", **query):
    return company.api(agent).get("/api/v1/proposals", query).json()


def ids(proposals):
    return [proposal["id"] for proposal in proposals]


def status_with(secret):
    return Client().get("/api/v1/kinds", headers={"Authorization": f"Bearer {secret}"}).status_code


@pytest.mark.parametrize("build", [refund, contract_change, complaint_closure])
def test_a_submission_comes_back_at_once_and_waits_for_a_person(acme, hook, build):
    body = build() | {"metadata": {"ticket": [1, None, {"ő": 1.5}]}}
    response = acme.post(body)
    proposal = response.json()
    expected = body | {"state": "pending", "settled": False, "version": 1, "sequence": 1, "approvals_needed": 1}
    expected |= dict.fromkeys(["original_payload", "result", "error", "after", "trace_id"])
    assert response.status_code == 201
    assert {name: proposal[name] for name in expected} == expected
    assert proposal["flags"] == proposal["decisions"] == []
    assert proposal["url"].endswith(f"/t/acme/proposals/{proposal['id']}/")
    assert acme.api().get(response["Location"]).json() == proposal
    assert acme.work(proposal)["state"] == "pending"
    assert hook.requests == []


def test_ordinary_spellings_are_understood(acme):
    body = refund(12.5, order_id=1042, currency=" eur", customer_id=None, customer_name="") | {"after": None}
    payload = acme.submit(body)["payload"]
    assert payload == {"order_id": "1042", "amount": "12.50", "currency": "EUR", "reason": "Arrived damaged"}


@pytest.mark.parametrize("again", ["k-1", '"k-1"'])
def test_the_same_key_and_body_give_the_same_proposal_even_once_it_is_settled(acme, again):
    body = refund()
    first = acme.work(acme.approve(acme.submit(body, headers={"Idempotency-Key": "k-1"})))
    repeat = acme.post(body, headers={"Idempotency-Key": again})
    assert (repeat.status_code, repeat.json()) == (200, first)


@pytest.mark.parametrize(
    "other", [refund("1.00", order_id="A"), refund(order_id="B"), {"rationale": "x"}, {"metadata": {"a": 1}}]
)
def test_a_key_is_refused_for_another_body(acme, other):
    body, headers = refund(order_id="A"), {"Idempotency-Key": "k-1"}
    first = acme.submit(body, headers=headers)
    response = acme.post(body | other, headers=headers)
    assert (response.status_code, response.json()["errors"][0]["path"]) == (422, "Idempotency-Key")
    assert listed(acme)["items"] == [first]


def test_another_key_or_another_agent_makes_another_proposal(acme):
    body = refund()
    senders = [("bot", "k-1"), ("bot", "k-2"), ("other-bot", "k-1")]
    made = [acme.submit(body, agent=agent, headers={"Idempotency-Key": key}) for agent, key in senders]
    assert len(set(ids(made))) == 3


def test_without_a_key_an_equal_payload_is_a_repeat_until_the_first_is_settled(acme):
    first = acme.submit(refund("12.50", order_id="7"))
    respelt = refund(12.5, order_id=7, currency="eur")
    repeat = acme.post(respelt)
    assert (repeat.status_code, repeat.json()["id"]) == (200, first["id"])
    assert acme.submit(respelt, agent="other-bot")["id"] != first["id"]
    withdraw(acme, first)
    assert acme.submit(respelt)["id"] != first["id"]


def test_without_a_key_an_action_that_may_have_happened_is_not_proposed_twice(acme, hook):
    body = refund()
    unknown = answered(acme, hook, 500, body)
    assert acme.post(body).json() == unknown


@pytest.mark.parametrize("amount", ["100.00", "60.00"])
def test_without_a_key_both_payloads_of_an_edited_proposal_are_repeats(acme, amount):
    edited = decided(acme, "edit", acme.submit(refund("100.00", order_id="A")), amount="60.00")
    assert acme.post(refund(amount, order_id="A")).json()["id"] == edited["id"]
    assert acme.submit(refund("61.00", order_id="A"))["id"] != edited["id"]


@pytest.mark.parametrize("same_moment", [False, True])
def test_pages_hold_each_proposal_once_while_new_ones_arrive(acme, same_moment):
    made, moment = [acme.submit() for _ in range(6)], ago()
    for proposal in made if same_moment else []:
        acme.set(proposal, created_at=moment)
    pages = [listed(acme, limit=2)]
    while pages[-1]["next_cursor"]:
        acme.submit()
        pages.append(listed(acme, limit=2, cursor=pages[-1]["next_cursor"]))
    oldest_first = sorted(ids(made)) if same_moment else ids(made)
    assert ids(item for page in pages for item in page["items"]) == oldest_first[::-1]
    assert len(pages) == 3


def test_the_list_can_be_narrowed_to_a_state(acme):
    pending, approved = acme.submit(), acme.approve(acme.submit())
    assert listed(acme, state="pending") == {"items": [pending], "next_cursor": None}
    assert listed(acme, state="approved")["items"] == [approved]


def test_only_a_pending_proposal_can_be_withdrawn(acme):
    pending, approved = acme.submit(), acme.approve(acme.submit())
    gone = withdraw(acme, pending).json()
    assert (gone["state"], gone["settled"], gone["decisions"]) == ("withdrawn", True, [])
    assert [withdraw(acme, proposal).status_code for proposal in (pending, approved)] == [409, 409]
    assert acme.decide("approve", pending).status_code == 409
    assert acme.get(approved) == approved


def test_an_agent_lists_and_proposes_only_the_kinds_granted_to_it(acme):
    acme.submit(complaint_closure())
    acme.reconfigure(agents=[{"name": "bot", "kinds": ["refund"]}])
    [kind] = acme.api().get("/api/v1/kinds").json()["items"]
    assert kind["name"] == "refund"
    assert set(kind["schema"]["required"]) == {"order_id", "amount", "currency", "reason"}
    assert acme.post(complaint_closure()).status_code == 403


def test_openapi_has_an_example_of_each_kind_that_is_accepted(acme, client):
    operation = client.get("/api/v1/openapi.json").json()["paths"]["/api/v1/proposals"]["post"]
    content = operation["requestBody"]["content"]["application/json"]
    assert content["examples"].keys() == BUILT_IN.keys()
    for example in content["examples"].values():
        jsonschema.validate(example["value"], content["schema"])
        assert acme.submit(example["value"])["payload"] == example["value"]["payload"]
    assert list(operation["responses"]["422"]["content"]) == ["application/problem+json"]


@pytest.mark.parametrize("header", ["", "Bearer", "Bearer wrong", "Bearer é", f"Basic {key_of('acme')}"])
def test_a_request_without_a_valid_key_gets_401(acme, client, header):
    one = f"proposals/{acme.submit()['id']}"
    routes = [("GET", "kinds"), ("GET", "proposals"), ("GET", one), ("POST", "proposals"), ("POST", f"{one}/withdraw")]
    for method, path in routes:
        response = client.generic(method, f"/api/v1/{path}", headers={"Authorization": header})
        assert (response.status_code, response["Content-Type"]) == (401, "application/problem+json")


def test_a_signed_in_person_is_no_agent(acme):
    assert acme.browser().get("/api/v1/proposals").status_code == 401


def test_keys_overlap_until_one_is_revoked_and_are_stored_hashed(acme):
    old, new = key_of("acme"), keys.new_secret()
    with acme.scope():
        key = Key(tenant=acme.tenant, agent=Agent.objects.get(name="bot"))
        keys.set_secret(key, new)
        key.save()
        assert (status_with(old), status_with(new)) == (200, 200)
        keys.revoke(Key.objects.get(digest=keys.digest_of(old)))
        assert (status_with(old), status_with(new)) == (401, 200)
        assert new not in str(list(Key.objects.values()))
        assert Key.objects.get(pk=key.pk).last_used_at is not None


def test_the_key_of_a_removed_agent_stops_working(acme):
    acme.reconfigure(agents=acme.document["agents"][1:], prune=True)
    assert (status_with(key_of("acme")), status_with(key_of("acme", "other-bot"))) == (401, 200)


@pytest.mark.parametrize("same_tenant", [True, False])
def test_to_any_other_agent_a_proposal_does_not_exist(acme, new_company, same_tenant):
    proposal = acme.submit()
    company, agent = (acme, "other-bot") if same_tenant else (new_company(), "bot")
    for wait in (0, 5):
        response = company.api(agent).get(f"/api/v1/proposals/{proposal['id']}", {"wait": wait})
        assert response.json() == company.api(agent).get(f"/api/v1/proposals/{uuid.uuid4()}").json()
        assert response.status_code == 404
    assert withdraw(company, proposal, agent).status_code == 404
    assert company.post(refund() | {"after": proposal["id"]}, agent=agent).json()["errors"][0]["path"] == "after"
    assert listed(company, agent)["items"] == []
    assert acme.get(proposal) == proposal


@pytest.mark.parametrize(("asked", "granted"), [(None, 259200), (60, 60), (10**30, 259200)])
def test_an_agent_may_ask_for_less_time_but_not_for_more(acme, asked, granted):
    proposal = acme.submit(refund() | {"expires_in": asked})
    lifetime = datetime.fromisoformat(proposal["expires_at"]) - datetime.fromisoformat(proposal["created_at"])
    assert lifetime.total_seconds() == granted


@pytest.mark.parametrize(
    ("header", "trace_id"),
    [
        (f"00-{TRACE}-{SPAN}-01", TRACE),
        (f"01-{TRACE}-{SPAN}-01-more", TRACE),
        (f"ff-{TRACE}-{SPAN}-01", None),
        (f"00-{'0' * 32}-{SPAN}-01", None),
        (f"00-{TRACE}-{'0' * 16}-01", None),
        ("nonsense", None),
    ],
)
def test_a_well_formed_traceparent_follows_the_proposal_to_its_target(acme, hook, header, trace_id):
    assert acme.work(acme.approve(acme.submit(headers={"traceparent": header})))["trace_id"] == trace_id
    assert hook.requests[0].headers["traceparent"] == (trace_id and f"00-{TRACE}-{SPAN}-01")


@pytest.mark.parametrize(("status", "held"), [(429, True), (200, False), (400, False), (500, False)])
def test_an_answer_is_held_until_the_proposal_is_settled_or_unknown(acme, hook, status, held):
    response = acme.api().get(f"/api/v1/proposals/{answered(acme, hook, status)['id']}", {"wait": 50})
    assert isinstance(response, HeldResponse) is held


def test_a_lost_database_is_a_503_that_invites_a_repeat(acme, monkeypatch):
    def lost(secret):
        raise OperationalError

    monkeypatch.setattr(keys, "authenticate", lost)
    response = acme.post(refund())
    assert (response.status_code, response["Retry-After"]) == (503, "2")
