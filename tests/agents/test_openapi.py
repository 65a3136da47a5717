"""Sends requests generated from the OpenAPI document, valid and not, and holds each answer to that document."""

import pytest
import schemathesis
from django.core.handlers.wsgi import WSGIHandler
from django.db import connection
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from tests.approvals.support import answered, decided
from tests.support.documents import complaint_closure, contract_change, key_of, refund

CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_headers_conformance,
    checks.response_schema_conformance,
]
OPERATIONS = [
    "POST /proposals",
    "POST /proposals/preview",
    "GET /proposals",
    "GET /proposals/{id}",
    "POST /proposals/{id}/withdraw",
    "POST /proposals/{id}/answer",
    "POST /attachments",
    "GET /kinds",
    "GET /runs/{trace_id}",
    "POST /runs",
    "POST /runs/{trace_id}/messages",
    "POST /runs/{trace_id}/cancel",
    "GET /runs/{trace_id}/events",
]
seeded = settings(
    max_examples=25,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
    phases=[Phase.generate],
)


@pytest.fixture
def spec(db, monkeypatch):
    # Or the end of each request would close the connection that holds the test's transaction.
    monkeypatch.setattr(connection, "close_if_unusable_or_obsolete", lambda: None)
    return schemathesis.openapi.from_wsgi("/api/v1/openapi.json", WSGIHandler(), config=schemathesis.Config())


def operation_of(spec, name):
    method, path = name.split()
    return spec[f"/api/v1{path}"][method]


def send(case, key=None):
    if isinstance(case.query, dict) and "wait" in case.query:
        case.query["wait"] = 0
    return case.call_and_validate(headers={"Authorization": f"Bearer {key or key_of('acme')}"}, checks=CHECKS)


def in_many_states(company, hook):
    return [
        company.submit(contract_change()),
        company.approve(company.submit(complaint_closure())),
        decided(company, "edit", company.submit(), amount="5"),
        decided(company, "reject", company.submit(), reason="Too late"),
        *(answered(company, hook, status) for status in (200, 422, 429, 500)),
    ]


def test_no_operation_is_left_out(spec):
    assert {result.ok().label.replace("/api/v1", "") for result in spec.get_all_operations()} == set(OPERATIONS)


@pytest.mark.parametrize("mode", GenerationMode)
@pytest.mark.parametrize("name", [name for name in OPERATIONS if name != "GET /kinds"])  # It takes no input.
def test_every_answer_is_as_documented(acme, spec, name, mode):
    @seeded
    @given(operation_of(spec, name).as_strategy(mode))
    def run(case):
        send(case)

    run()


@pytest.mark.parametrize("start", [refund, contract_change, complaint_closure])
def test_any_payload_that_follows_its_kinds_schema_is_answered_as_documented(acme, spec, start):
    """A kind's name and its payload seldom match by chance, so here they are made to."""
    valid, statuses = start(), set()
    document = copy_with_payload_of(spec, acme, valid["kind"])

    @seeded
    @given(operation_of(document, "POST /proposals").as_strategy(), st.booleans())
    def run(case, is_mended):
        if is_mended:  # A schema cannot say what a currency or an amount is.
            known = {"currency": "EUR", "amount": "12.50"}
            case.body = {"kind": valid["kind"], "payload": case.body["payload"] | valid["payload"]}
            case.body["payload"] |= known if "amount" in case.body["payload"] else {}
        statuses.add(send(case).status_code)

    run()
    assert 201 in statuses


def copy_with_payload_of(spec, company, kind):
    document = company.api().get("/api/v1/openapi.json").json()
    listed = {item["name"]: item["schema"] for item in company.api().get("/api/v1/kinds").json()["items"]}
    body = document["paths"]["/api/v1/proposals"]["post"]["requestBody"]["content"]["application/json"]
    body["schema"]["properties"] |= {"kind": {"const": kind}, "payload": listed[kind]}
    narrowed = schemathesis.openapi.from_dict(document, config=schemathesis.Config())
    narrowed.app, narrowed.location = spec.app, spec.location
    return narrowed


def test_proposals_in_many_states_and_the_kinds_are_shown_as_documented(acme, hook, spec):
    def status(name, **parts):
        return send(operation_of(spec, name).Case(**parts)).status_code

    paths = [{"id": proposal["id"]} for proposal in in_many_states(acme, hook)]
    assert {status("GET /proposals/{id}", path_parameters=path) for path in paths} == {200}
    assert [status("POST /proposals/{id}/withdraw", path_parameters=path) for path in paths] == [200, *[409] * 7]
    assert (status("GET /proposals", query={"limit": 3}), status("GET /kinds")) == (200, 200)


@pytest.mark.parametrize("name", OPERATIONS)
def test_a_wrong_key_is_refused_as_documented(acme, spec, name):
    values = {"id": acme.submit()["id"], "trace_id": "a" * 32}
    path = {key: value for key, value in values.items() if f"{{{key}}}" in name}
    assert send(operation_of(spec, name).Case(path_parameters=path), "not-a-key").status_code == 401
