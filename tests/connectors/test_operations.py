"""Forms, placeholders in a query, GraphQL, and requests that could never be sent."""

from urllib.parse import parse_qsl, urlsplit

import pytest

from connectors.outcomes import seconds_to_wait
from connectors.rest.operations import BadArgument, Operation
from mehet.tenantfile.reading import FileError
from tests.approvals.support import codes, messages
from tests.support.documents import key_of, refund
from tests.support.targets import Reply

MUTATION = "mutation($id: ID!, $cents: Int!) { pay: refund(id: $id, cents: $cents) { id userErrors { message } } }"
GRAPHQL = {
    "refund": {"request": "POST /graphql", "graphql": MUTATION},
    "get_order": {"request": "POST /graphql", "graphql": "query($id: ID!) { order(id: $id) { paid } }"},
}
CHECK = {"connection": "erp", "tool": "get_order", "arguments": {"id": "payload.order_id"}, "on_fail": "reject"}
CHECK |= {"holds": "amount <= double(facts.order.paid)"}


@pytest.fixture
def build(new_company, hook):
    def build(operations, read_tools=(), writes=None, **kind):
        erp = {"name": "erp", "type": "http", "url": hook.url, "operations": operations, "read_tools": [*read_tools]}
        arguments = {"id": "payload.order_id", "cents": "amount_minor"}
        kinds = [{"name": "refund", "connection": "erp", "tool": "refund", "arguments": arguments} | kind]
        agents = [{"name": "bot", "key": key_of("shop"), "kinds": ["refund"], "writes": writes or {}}]
        return new_company("shop", connections=[erp], kinds=kinds, agents=agents)

    return build


def test_a_form_is_sent_as_a_form(build, hook):
    arguments = {"id": "payload.order_id", "why": "payload.reason", "urgent": "true", "tags": '["a", "b"]'}
    arguments["lines"] = '[{"sku": "X", "count": 2}]'
    company = build({"refund": {"request": "POST /refunds", "encoding": "form"}}, arguments=arguments)
    assert company.carry_out(refund(order_id="A-1", reason="Törött & id=2"))["state"] == "executed"
    [sent] = hook.requests
    assert sent.headers["Content-Type"] == "application/x-www-form-urlencoded"
    assert sorted(parse_qsl(sent.body.decode())) == [
        *[("id", "A-1"), ("lines[0][count]", "2"), ("lines[0][sku]", "X")],
        *[("tags", "a"), ("tags", "b"), ("urgent", "true"), ("why", "Törött & id=2")],
    ]


def test_a_placeholder_in_the_query_is_escaped_and_leaves_the_body(build, hook):
    build({"refund": "POST /refunds?order=name:{id}&v=2"}).carry_out(refund("5", order_id="INV/7&v=3#"))
    [sent] = hook.requests
    assert (parse_qsl(urlsplit(sent.path).query), sent.json) == (
        [("order", "name:INV/7&v=3#"), ("v", "2")],
        {"cents": 500},
    )


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("GET /orders?$filter=Id%20eq%20'{id}'", "1' or Id ne '"),
        ("DELETE /orders?id={id}", " "),
        ("DELETE /orders?id={id}", None),
        ("GET /orders?id={id}", ["1", "2"]),
        ({"request": "GET /orders/{id}", "allow_slashes": True}, "a/../b"),
        ({"request": "GET /orders/{id}", "allow_slashes": True}, "/a"),
    ],
)
def test_a_value_that_would_change_the_meaning_of_the_address_is_refused(written, value):
    with pytest.raises(BadArgument):
        Operation.parse(written).request({"id": value})


def test_an_order_number_with_slashes_cannot_be_approved_until_the_operation_allows_them(build, hook):
    company = build({"refund": "POST /orders/{id}/refunds"})
    proposal = company.submit(refund(order_id="INV/2031/0047"))
    assert messages(proposal) == [
        "It cannot be sent. id goes into the path, so it needs a plain value without a slash."
    ]
    assert (company.decide("approve", proposal).status_code, "/approve" in company.page().text) == (422, False)
    operations = {"refund": {"request": "POST /orders/{id}/refunds", "allow_slashes": True}}
    company.reconfigure(connections=[company.document["connections"][0] | {"operations": operations}])
    assert company.work(company.approve(company.get(proposal)))["state"] == "executed"
    assert [each.path for each in hook.requests] == ["/orders/INV%2F2031%2F0047/refunds"]


def test_arguments_that_cannot_be_built_block_the_card(build):
    company = build({"refund": "POST /refunds"}, arguments={"payment": "payload.payment_id"})
    assert (codes(company.submit(refund())), codes(company.submit(refund(payment_id="P-1")))) == (["unsendable"], [])


@pytest.fixture
def graph(build, hook):
    def answer(request):
        is_write = request.json["query"].startswith("mutation")
        return Reply(200, {"data": {"pay": {"id": "re-1", "userErrors": []}} if is_write else {"order": {"paid": 100}}})

    hook.answer = answer
    return build(GRAPHQL, ["get_order"], checks=[CHECK])


def test_graphql_reads_and_writes_share_one_address(graph, hook):
    assert graph.check(graph.submit(refund("100.01")))["state"] == "rejected"
    done = graph.work(graph.approve(graph.check(graph.submit(refund("100", order_id='A") { x')))))
    assert (done["state"], done["result"]) == ("executed", {"pay": {"id": "re-1", "userErrors": []}})
    assert hook.requests[-1].json == {"query": MUTATION, "variables": {"id": 'A") { x', "cents": 10000}}


@pytest.mark.parametrize(
    "body",
    [{"data": {"pay": {"userErrors": [{"message": "Too much"}]}}}, {"errors": [{"message": "No"}], "data": None}],
)
def test_a_mutation_that_reports_errors_is_not_executed(graph, hook, body):
    proposal = graph.approve(graph.check(graph.submit(refund("5"))))
    hook.script.extend([Reply(200, {"data": {"order": {"paid": 100}}}), Reply(200, body)])
    assert graph.work(proposal)["state"] == "unknown"


@pytest.mark.parametrize(
    "body",
    [
        {},
        b"",
        {"data": None},
        *(
            {"data": {"pay": each}}
            for each in (None, False, {"refund": None, "userErrors": []}, {"__typename": "NoFundsError"})
        ),
    ],
)
def test_a_mutation_without_a_result_is_not_executed(graph, hook, body):
    proposal = graph.approve(graph.check(graph.submit(refund("5"))))
    hook.script.extend([Reply(200, {"data": {"order": {"paid": 100}}}), Reply(200, body)])
    assert graph.work(proposal)["state"] == "unknown"


@pytest.mark.parametrize(
    ("error", "text"),
    [("Access denied", "Not checked: erp refused."), ("Throttled", "Not checked: erp is out of reach")],
)
def test_a_querys_errors_are_no_facts(graph, hook, error, text):
    hook.script.append(Reply(200, {"data": {"order": {"paid": 100}}, "errors": [{"message": error}]}))
    proposal = graph.check(graph.submit(refund("5")))
    assert (proposal["state"], messages(proposal)[0].startswith(text)) == ("pending", True)


def test_no_other_operation_reaches_the_mutation_that_needs_a_person(build):
    def granting(document):
        return build(GRAPHQL | {"other": document}, writes={"erp__other": "allow"})

    for document in ("mutation { other: refund(id: 1) { id } }", "mutation { ...F } fragment F on M { a }", ""):
        with pytest.raises(FileError, match="refund"):
            granting({"request": "POST /graphql", "graphql": document})
    assert granting({"request": "POST /graphql", "graphql": "mutation { addNote { id } }"}).tenant


@pytest.mark.parametrize(
    ("operation", "options", "cause"),
    [
        ({"request": "GET /r", "encoding": "form"}, {}, "operations: refund: A form needs POST"),
        ({"request": "POST /r", "encoding": "xml"}, {}, "operations: refund: encoding: "),
        ({"request": "POST /r", "query": "{ a }"}, {}, "operations: refund: query: "),
        ({"request": "POST /r", "graphql": "mutation {"}, {}, "operations: refund: This is not valid GraphQL"),
        ({"request": "POST /r", "graphql": "query { a } mutation { b }"}, {}, "exactly one query or mutation"),
        ("POST /r?{id}=1", {}, "operations: refund: In a query"),
        ("POST /r?view={view}", {}, "arguments: The operation needs view"),
        (GRAPHQL["refund"], {"read_tools": ["refund"]}, "read_tools: refund is a mutation"),
        (GRAPHQL["refund"], {"arguments": {"id": "key"}}, "arguments: The operation needs cents"),
        (GRAPHQL["get_order"], {}, "arguments: The GraphQL has no variable cents"),
    ],
)
def test_a_wrong_operation_is_refused_by_name(build, operation, options, cause):
    with pytest.raises(FileError, match=cause):
        build({"refund": operation}, **options)


@pytest.mark.parametrize(
    ("header", "seconds"), [("7", 7), ("7.0", 7), (" 0.5 ", 0.5), ("soon", 0), ("nan", 0), ("²", 0)]
)
def test_retry_after_may_have_decimals(header, seconds):
    assert seconds_to_wait(header) == seconds


@pytest.mark.parametrize(
    ("action", "other"),
    [
        ("POST /orders/{id}/refunds", {"request": "POST /orders/{id}", "allow_slashes": True}),
        ({"request": "POST /orders/{id}/refunds", "allow_slashes": True}, "POST /orders/{a}/{b}/refunds"),
        ("POST /orders/{id}/refunds", {"request": "POST /orders/{id}/refunds", "graphql": "{ a }"}),
    ],
)
def test_neither_slashes_nor_a_dummy_query_lead_to_the_action(build, action, other):
    with pytest.raises(FileError, match="carries out refund"):
        build({"refund": action, "other": other}, writes={"erp__other": "allow"})
