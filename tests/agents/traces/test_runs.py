"""A run as the API shows it, and as it is exported."""

from concurrent.futures import ThreadPoolExecutor

import grpc
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTraceServiceRequest,
    ExportTraceServiceResponse,
)
from opentelemetry.proto.collector.trace.v1.trace_service_pb2_grpc import (
    TraceServiceServicer,
    add_TraceServiceServicer_to_server,
)

from agents.traces import export
from tests.support.documents import refund
from tests.support.gateway import call, new_trace, run_of
from tests.support.spans import chat, report
from tests.support.targets import HttpTarget, Reply


def outline(company, trace):
    return [(span["name"], span["status"], bool(span["ended_at"])) for span in run_of(company, trace)["spans"]]


def test_a_run_goes_on_through_the_wait_the_decision_and_the_execution(gate):
    proposal = call(gate, "propose_refund", refund()["payload"], trace := new_trace()).output
    assert outline(gate, trace) == [("propose_refund", "ok", True), ("wait for a person", "unfinished", False)]
    gate.work(gate.approve(proposal))
    proposing, *rest = run_of(gate, trace)["spans"]
    assert [span["name"] for span in rest] == [
        "wait for a person",
        "approved refund",
        "wait to be sent",
        "execute refund",
    ]
    assert {(span["parent_span_id"], span["proposal_id"]) for span in rest} == {(proposing["span_id"], proposal["id"])}
    assert rest[-1]["output"] == '{"reference": "R-1"}'


def test_a_proposal_over_rest_has_its_run_before_any_span_arrives(acme, hook):
    trace = new_trace()
    hook.script.append(Reply(422, "No such order"))
    acme.work(acme.approve(acme.submit(headers={"traceparent": f"00-{trace}-{'c' * 16}-01"})))
    last = run_of(acme, trace.upper())["spans"][-1]
    assert (last["kind"], last["status"], last["code"]) == ("execution", "error", "refused")
    assert "No such order" in last["output"]


def test_a_rejection_shows_its_reason(gate):
    proposal = call(gate, "propose_refund", refund()["payload"], trace := new_trace()).output
    gate.decide("reject", proposal, reason="Too late")
    last = run_of(gate, trace)["spans"][-1]
    assert (last["name"], last["status"], last["output"]) == ("rejected refund", "refused", "Too late")


def test_a_trace_id_opens_nothing_of_another_agent_or_tenant(gate, acme):
    call(gate, "crm__delete", {"id": "private"}, trace := new_trace())
    for reader in (gate.api("other-bot"), acme.api()):
        assert reader.get(f"/api/v1/runs/{trace}").status_code == 404
    report(gate, chat(trace), agent="other-bot")
    report(acme, chat(trace))
    assert "private" in str(run_of(gate, trace))
    assert "private" not in str(shared := run_of(gate, trace, "other-bot"))
    assert (len(shared["spans"]), len(run_of(acme, trace)["spans"])) == (3, 1)
    assert gate.api().get("/api/v1/runs/%00").status_code == 404


def test_own_spans_go_to_the_collector_that_the_standard_variables_name(
    gate, monkeypatch, request, django_capture_on_commit_callbacks
):
    with HttpTarget() as collector:
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.url)
        monkeypatch.setenv("OTEL_SERVICE_NAME", "approvals")
        for cached in (export.is_on, export._pipeline):
            cached.cache_clear()
            request.addfinalizer(cached.cache_clear)
        report(gate, chat(trace := new_trace()))
        proposal = call(gate, "propose_refund", refund(reason="private")["payload"], trace).output
        with django_capture_on_commit_callbacks(execute=True):
            gate.decide("reject", proposal, reason="private")
        export._pipeline()[0].shutdown()
    assert {sent.path for sent in collector.requests} == {"/v1/traces"}
    assert not any(b"private" in sent.body for sent in collector.requests)
    groups = [
        group for sent in collector.requests for group in ExportTraceServiceRequest.FromString(sent.body).resource_spans
    ]
    assert "approvals" in [pair.value.string_value for pair in groups[0].resource.attributes]
    spans = {(span.trace_id.hex(), span.name) for group in groups for span in group.scope_spans[0].spans}
    assert spans == {(trace, name) for name in ("propose_refund", "wait for a person", "rejected refund")}


def test_own_spans_go_by_grpc_where_the_variable_says_so(gate, monkeypatch, request):
    received = []

    class Collector(TraceServiceServicer):
        def Export(self, sent, context):
            received.extend(span.name for span in sent.resource_spans[0].scope_spans[0].spans)
            return ExportTraceServiceResponse()

    server = grpc.server(ThreadPoolExecutor(1))
    add_TraceServiceServicer_to_server(Collector(), server)
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", f"http://127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}")
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc")
    monkeypatch.setenv("no_grpc_proxy", "127.0.0.1")
    server.start()
    request.addfinalizer(lambda: server.stop(0).wait())
    for cached in (export.is_on, export._pipeline):
        cached.cache_clear()
        request.addfinalizer(cached.cache_clear)
    call(gate, "crm__find")
    export._pipeline()[0].shutdown()
    assert received == ["crm__find"]
