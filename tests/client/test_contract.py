"""What the client promises. Every test runs against the fake and a real server, with both clients."""

import io
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime
from decimal import Decimal

import anyio
import httpx2
import pytest

from mehet_client import (
    AsyncMehet,
    Conflict,
    Edited,
    Invalid,
    Mehet,
    NotExecuted,
    NotFound,
    OutcomeUnknown,
    StillOpen,
    TooLarge,
    verify_callback,
)
from mehet_client.testing import FakeKind, FakeMehet
from tests.client.support import blocking, payload, through
from tests.support.documents import (
    BUILT_IN,
    PASSWORD,
    SECRET,
    complaint_closure,
    contract_change,
    key_of,
    tenant_file,
    unique,
    webhook,
)
from tests.support.live import Person, until
from tests.support.targets import HttpTarget, Reply

TRACE = "4bf92f3577b34da6a3ce929d0e0e4736"
PATIENCE = 60
VOUCHER = {
    "name": "voucher",
    "connection": "payouts",
    "schema": {
        "type": "object",
        "required": ["code"],
        "properties": {"code": {"type": "string"}, "uses": {"type": "integer"}},
    },
    "line": "Send voucher {code}",
    "fields": {"subject": "code"},
}


class RealMehet:
    """A live server behind the methods of FakeMehet."""

    secret = SECRET

    def __init__(self, live, hook, inbox):
        self.url, self.inbox, self.replies, slug = live.url, inbox, {}, unique("client")
        self.key = key_of(slug)
        hook.answer = lambda request: self.replies.get(request.json["data"]["id"], Reply(200))
        agent = {"name": "bot", "key": self.key, "kinds": [*BUILT_IN, "voucher"]}
        document = tenant_file(slug, hook.url, agents=[agent | {"answers_questions": True, "callback": "inbox"}])
        document["connections"].append(webhook("inbox", inbox.url))
        document["kinds"].append(VOUCHER)
        self.tenant = live.apply(document)
        self.lead = Person(live.url, "lead@example.com", PASSWORD)

    def client(self):
        return Mehet(self.url, self.key)

    def async_client(self):
        return AsyncMehet(self.url, self.key)

    @property
    def callbacks(self):
        return [(request.body, request.headers) for request in self.inbox.requests]

    def _post(self, action, proposal, /, **fields):
        response = self.lead.decide(action, self.tenant.get(proposal.raw), **fields)
        assert response.status_code == 302, response.text

    def approve(self, proposal, outcome="executed", result=None):
        self.replies[proposal.id] = Reply({"executed": 200, "failed": 422, "unknown": 500}[outcome], result)
        self._post("approve", proposal)

    def edit(self, proposal, **changes):
        self._post("edit", proposal, **changes)

    def reject(self, proposal, reason):
        self._post("reject", proposal, reason=reason)

    def ask(self, proposal, question):
        self._post("ask", proposal, question=question)

    def resolve(self, proposal, outcome):
        self._post("resolve", proposal, outcome=outcome, reason="The ledger says so")


@pytest.fixture(scope="module")
def real(live):
    with HttpTarget() as hook, HttpTarget() as inbox:
        yield RealMehet(live, hook, inbox)


@pytest.fixture(params=["fake", pytest.param("real", marks=pytest.mark.live)])
def server(request, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    if request.param == "real":
        return request.getfixturevalue("real")
    return FakeMehet(kinds=[FakeKind("voucher", ["code"], ["uses"])], patience=PATIENCE)


@pytest.fixture(params=["client", "async_client"])
def mehet(request, server):
    with blocking(getattr(server, request.param)()) as client:
        yield client


def faulty(call, *args, **kwargs):
    with pytest.raises(Invalid) as refusal:
        call(*args, **kwargs)
    assert all(path in str(refusal.value) for path in refusal.value.errors)
    return set(refusal.value.errors)


def test_a_refund_is_proposed_approved_and_executed(server, mehet):
    terms = payload()
    proposal = mehet.propose("refund", terms, metadata={"ticket": 1}, traceparent=f"00-{TRACE}-{'a' * 16}-01")
    assert (proposal.state, proposal.payload, proposal.metadata) == ("pending", terms, {"ticket": 1})
    assert (proposal.trace_id, proposal.created_at.utcoffset().total_seconds()) == (TRACE, 0)
    with pytest.raises(StillOpen):
        mehet.wait(proposal, timeout=0.02).require_executed()

    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(mehet.wait, proposal.id, timeout=PATIENCE)
        server.approve(proposal, result={"reference": "R-1"})
    done = waiting.result().require_executed()
    assert (done.settled, done.result, done.changes, done.error) == (True, {"reference": "R-1"}, {}, None)
    assert [decision.verdict for decision in done.decisions] == ["approve"]
    assert done.sequence > proposal.sequence
    assert done.raw.keys() == vars(done).keys() - {"raw"}


def test_an_edit_is_hard_to_overlook(server, mehet, caplog):
    server.edit(proposal := mehet.propose("refund", payload()), amount="40")
    done = mehet.wait(proposal, PATIENCE)
    assert (done.state, done.version, done.changes) == ("executed", 2, {"amount": ("129.90", "40.00")})
    with pytest.raises(Edited, match=r"changed amount from '129.90' to '40.00'"):
        done.require_executed()
    assert done.require_executed(allow_edit=True).payload["amount"] == "40.00"
    assert f"edited amount of proposal {done.id}" in caplog.text


def test_a_rejection_has_its_reason_and_is_not_true(server, mehet):
    server.reject(proposal := mehet.propose("refund", payload()), "Refunded last week")
    done = mehet.wait(proposal, PATIENCE)
    with pytest.raises(NotExecuted, match=r"is rejected.*Refunded last week"):
        done.require_executed()
    with pytest.raises(TypeError, match="neither true nor false"):
        bool(done)


def test_unknown_ends_a_wait_and_is_no_failure(server, mehet, caplog):
    server.approve(proposal := mehet.propose("refund", payload()), outcome="unknown")
    with pytest.raises(OutcomeUnknown, match="Do not propose it again") as raised:
        mehet.wait(proposal, PATIENCE).require_executed()
    assert not isinstance(raised.value, NotExecuted)
    assert not raised.value.proposal.settled
    assert "may or may not" in caplog.text
    server.resolve(proposal, "executed")
    assert mehet.get(proposal).state == "executed"


def test_a_later_proposal_follows_the_one_before_it(server, mehet):
    for outcome, state in [("executed", "executed"), ("failed", "withdrawn")]:
        first = mehet.propose("refund", payload())
        second = mehet.propose("complaint_closure", complaint_closure()["payload"], after=first)
        server.approve(second)
        assert mehet.get(second).state == "approved"
        server.approve(first, outcome=outcome)
        assert (mehet.wait(second, PATIENCE).state, mehet.get(first).state) == (state, outcome)
    assert mehet.get(first).error.message


def test_a_key_of_ones_own_makes_a_repeat_the_same_proposal(mehet):
    terms, key = payload(), unique("rendelés ő")
    first = mehet.propose("refund", terms, idempotency_key=key)
    assert mehet.propose("refund", terms, idempotency_key=key).id == first.id
    assert mehet.propose("refund", terms).id != first.id
    for other in (key, "", "k" * 256):
        assert faulty(mehet.propose, "refund", payload(), idempotency_key=other) == {"Idempotency-Key"}


def test_values_arrive_exactly_and_a_preview_stores_nothing(mehet):
    terms = payload(amount=Decimal("999999999999.99"))
    shown = mehet.preview("refund", terms)
    assert mehet.list(subject=terms["order_id"]) == []
    proposal = mehet.propose("refund", terms)
    assert (shown.line, shown.payload, proposal.payload["amount"]) == (
        proposal.line,
        proposal.payload,
        "999999999999.99",
    )

    for amount, currency, stored in [(Decimal("1E+2"), "eur", "100.00"), (19.9, "EUR", "19.90"), (5, "JPY", "5")]:
        given = payload(amount=amount, currency=currency, order_id=7, payment_id=None)
        assert mehet.preview("refund", given).payload == payload(amount=stored, currency=currency.upper(), order_id="7")
    change = contract_change(effective_date=date(2031, 2, 1))["payload"]
    assert mehet.preview("contract_change", change).payload == change | {"effective_date": "2031-02-01"}


def test_errors_name_their_fields(mehet):
    for amount in ("-1", "0", "1,50", "1.005", "12.000", 0.1 + 0.2, Decimal("NaN"), True):
        assert faulty(mehet.preview, "refund", payload(amount=amount)) == {"payload.amount"}, amount
    misspelt = payload(reason=None, resaon="Damaged", order_id=" ")
    assert faulty(mehet.propose, "refund", misspelt) == {"payload.reason", "payload.resaon", "payload.order_id"}
    assert faulty(mehet.propose, "contract_change", contract_change(amount="5")["payload"]) == {"payload.currency"}
    assert faulty(mehet.propose, "refnud", payload()) == {"kind"}
    assert faulty(mehet.propose, "refund", "{}") == {"payload"}
    assert faulty(mehet.propose, "refund", payload(), after=uuid.uuid4()) == {"after"}
    assert faulty(mehet.propose, "refund", payload(), attachments=[str(uuid.uuid4())]) == {"attachments.0"}
    assert faulty(mehet.propose, "refund", payload(), conversation=[{"from": "user", "text": "Hi"}]) == {
        "conversation.0.from"
    }
    assert faulty(mehet.list, subject="") == {"subject"}
    assert faulty(mehet.list, state="done") == {"state"}
    for missing in (uuid.uuid4(), "../kinds", ""):
        with pytest.raises(NotFound):
            mehet.wait(missing)
    with pytest.raises(TypeError, match="not a dict"):
        mehet.get({"id": str(uuid.uuid4())})


def test_a_tenants_own_kind_is_listed_and_proposed(mehet):
    required = {kind.name: set(kind.schema["required"]) for kind in mehet.kinds()}
    assert required == {
        "refund": payload().keys(),
        "contract_change": contract_change()["payload"].keys(),
        "complaint_closure": complaint_closure()["payload"].keys(),
        "voucher": {"code"},
    }
    proposal = mehet.propose("voucher", {"code": unique("V"), "uses": 2})
    assert (proposal.payload["uses"], mehet.list(subject=proposal.payload["code"])) == (2, [proposal])


def test_a_list_keeps_its_filters_over_pages(mehet, monkeypatch):
    monkeypatch.setattr("mehet_client.operations.LARGEST_PAGE", 2)
    customer = unique("C")
    mehet.propose("refund", payload())
    oldest, middle = (mehet.propose("refund", payload(customer_id=customer)) for _ in range(2))
    newest = mehet.propose("complaint_closure", complaint_closure(customer_id=customer)["payload"])
    mehet.withdraw(middle)

    def ids(**filters):
        return [each.id for each in mehet.list(customer=f"#{customer.lower()}", **filters)]

    assert ids() == ids(limit=3) == [newest.id, middle.id, oldest.id]
    assert (ids(limit=1), ids(limit=0)) == ([newest.id], [])
    assert ids(kind="refund", state="pending") == ids(subject=oldest.payload["order_id"]) == [oldest.id]


def test_only_a_pending_proposal_can_be_withdrawn(server, mehet):
    pending, rejected = mehet.propose("refund", payload()), mehet.propose("refund", payload())
    server.reject(rejected, "No")
    assert [mehet.withdraw(pending).state for _ in range(2)] == ["withdrawn"] * 2
    with pytest.raises(Conflict, match="rejected"):
        mehet.withdraw(rejected)


def test_the_case_goes_with_a_proposal(mehet, tmp_path):
    (path := tmp_path / "levél.txt").write_bytes(b"It came cracked.\r\n")
    note = mehet.upload(path)
    assert (note.name, note.content_type, note.size) == ("levél.txt", "text/plain", 18)
    with path.open("rb") as file:
        assert (
            mehet.upload(file)
            == mehet.upload(str(path))
            == mehet.upload(bytearray(path.read_bytes()), "levél.txt")
            == note
        )
    evidence = [{"label": "Photo", "url": "https://files.example.com/1.jpg"}]
    said = {"from": "customer", "text": "It came cracked.", "at": datetime(2031, 2, 1, tzinfo=UTC)}
    proposal = mehet.propose(
        "refund", payload(), attachments=[note], evidence=evidence, conversation=[said], rationale="Cracked"
    )
    assert (proposal.attachments, proposal.evidence, proposal.rationale) == ([note], evidence, "Cracked")
    assert datetime.fromisoformat(proposal.conversation[0]["at"]) == said["at"]
    assert faulty(mehet.upload, b"") == faulty(mehet.upload, b"<html></html>", "page.html") == {"file"}


def test_the_async_client_outlives_an_event_loop(server):
    mehet = server.async_client()
    proposal = anyio.run(mehet.propose, "refund", payload())
    assert anyio.run(mehet.withdraw, proposal).state == "withdrawn"
    anyio.run(mehet.aclose)


def test_a_file_over_the_limit_is_refused(server):
    with server.client() as mehet, pytest.raises(TooLarge):
        mehet.upload(b"x" * (13 * 1024 * 1024))


def test_a_question_is_heard_and_answered_with_new_terms(server, mehet):
    proposal = mehet.propose("refund", terms := payload())
    with pytest.raises(Conflict):
        mehet.answer(proposal, "Nobody asked.")
    server.ask(proposal, "Were both damaged?")
    asked = mehet.wait(proposal, PATIENCE, until="question")
    assert (asked.open_question.text, "Were both damaged?" in asked.summary) == ("Were both damaged?", True)
    assert faulty(mehet.answer, asked, "Another order.", payload=payload()) == {"payload.order_id"}

    note = mehet.upload(b"One is fine.", "note.txt")
    revised = mehet.answer(asked, "Only one.", payload=terms | {"amount": Decimal("64.95")}, attachments=[note])
    assert (revised.version, revised.open_question, revised.attachments) == (2, None, [note])
    server.ask(proposal, "Which one?")
    with pytest.raises(Conflict):
        mehet.answer(asked, "Only one.")
    assert [each.answer for each in mehet.answer(proposal.id, "The red.").questions] == ["Only one.", "The red."]
    server.approve(proposal)
    assert mehet.wait(proposal, PATIENCE).require_executed().payload["amount"] == "64.95"


def test_callbacks_tell_of_a_question_and_of_the_end(server, mehet):
    server.ask(proposal := mehet.propose("refund", payload()), "Why?")
    server.reject(proposal, "No answer")

    def heard():
        callbacks = [verify_callback(body, headers, server.secret) for body, headers in server.callbacks]
        return {each.type: each.proposal for each in callbacks if each.proposal.id == proposal.id}

    until(lambda: len(heard()) == 2)
    assert heard()["proposal.question"].open_question.text == "Why?"
    assert heard()["proposal.settled"] == mehet.get(proposal)


@pytest.mark.parametrize("flavour", [Mehet, AsyncMehet])
def test_each_write_happens_once_though_its_first_reply_is_lost(server, flavour, monkeypatch):
    monkeypatch.setattr("mehet_client.retries.FIRST_DELAY", 0)
    lost, terms = [], payload()

    def losing_first_replies(request):
        response = direct._http.send(request)
        if request.method == "POST" and request.url not in lost:
            lost.append(request.url)
            if request.url.path.endswith("/answer"):
                server.ask(proposal, "And the other?")
            raise httpx2.ReadError("The connection was reset.")
        return httpx2.Response(
            response.status_code, content=response.content, headers={"Content-Type": response.headers["Content-Type"]}
        )

    address = {"url": server.url, "key": server.key} if isinstance(server, RealMehet) else {}
    with server.client() as direct, blocking(through(losing_first_replies, flavour, **address)) as mehet:
        note = mehet.upload(io.BytesIO(b"It came cracked."), "note.txt")
        assert (note.size, note) == (16, direct.upload(b"It came cracked.", "note.txt"))
        proposal = mehet.propose("refund", terms)
        server.ask(proposal, "Is one damaged?")
        assert [each.answer for each in mehet.answer(proposal, " Yes. ").questions] == ["Yes.", None]
        assert [mehet.withdraw(proposal)] == direct.list(subject=terms["order_id"])
    assert len(lost) == 4
