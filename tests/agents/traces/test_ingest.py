import gzip
import json
import zlib

import pytest
from django.db import OperationalError
from django.test import Client
from google.rpc.status_pb2 import Status
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.trace import TracerProvider

from agents.models import Span
from tests.admin.pages import rows
from tests.support.gateway import call, new_trace, run_of
from tests.support.spans import CACHED, CLAUDE, batch, chat, report, span

OPENINFERENCE = {
    "openinference.span.kind": "LLM",
    "llm.provider": "anthropic",
    "llm.model_name": "claude-sonnet-4-5",
    "llm.token_count.prompt": 1000,
    "llm.token_count.prompt_details.cache_read": 600,
    "llm.token_count.prompt_details.cache_write": 100,
    "llm.token_count.completion": 50,
}
RENAMED = {name.replace("cache_creation", "cache_write"): count for name, count in CACHED.items()}
OWN_MODEL = {"gen_ai.request.model": "our-own-model"}
TOTALS = ("input_tokens", "cache_read_tokens", "cache_write_tokens", "output_tokens", "cost", "unpriced_calls")


def counted(given, read, written, **more):
    counts = {"input_tokens": given, "output_tokens": 50, read: 600, written: 100} | more
    return CLAUDE | {f"gen_ai.usage.{name}": count for name, count in counts.items()}


def totals(company, trace):
    run = run_of(company, trace)
    return [run[name] for name in TOTALS]


def post(company, body, content_type="application/json", **headers):
    return company.api().post("/v1/traces", body, content_type=content_type, headers=headers)


@pytest.mark.parametrize(
    "attributes",
    [
        CLAUDE | CACHED,
        CLAUDE | RENAMED,
        OPENINFERENCE,
        CLAUDE | CACHED | {"gen_ai.provider.name": "a-proxy"},
        CLAUDE | CACHED | {"gen_ai.usage.input_tokens": 300},
        counted(1000, "cache_read_input_tokens", "cache_creation_input_tokens", total_tokens=1050),
        counted(300, "cache_read_input_tokens", "cache_write_input_tokens", total_tokens=1050),
        counted(1000, "details.cache_read_tokens", "details.cache_write_tokens"),
        counted(1000, "input_tokens.cached", "input_tokens.cache_write"),
        CLAUDE | {name: str(count) for name, count in CACHED.items()},
    ],
)
def test_each_convention_gives_the_same_tokens_and_cost(acme, attributes):
    report(acme, span(trace := new_trace(), "call", attributes))
    assert totals(acme, trace) == [1000, 600, 100, 50, "0.002205", 0]
    assert rows(acme, Span)[0].saved == 3_750_000 - 2_205_000


@pytest.mark.parametrize("pack", [None, gzip.compress, zlib.compress])
def test_protobuf_from_the_sdk(acme, pack):
    sent = TracerProvider().get_tracer("test").start_span("chat", attributes=CLAUDE | CACHED | {"list": [1, 2]})
    sent.end()
    body = encode_spans([sent]).SerializeToString()
    headers = {"Content-Encoding": "gzip" if pack is gzip.compress else "deflate"} if pack else {}
    response = post(acme, pack(body) if pack else body, "application/x-protobuf", **headers)
    assert (response.status_code, response["Content-Type"], response.content) == (200, "application/x-protobuf", b"")
    assert run_of(acme, f"{sent.context.trace_id:032x}")["cost"] == "0.002205"


def test_any_order_and_any_repeat_give_the_same_run(acme):
    trace = new_trace()
    root = span(trace.upper(), "invoke_agent a", CACHED | {"gen_ai.operation.name": "invoke_agent"}, seconds=5)
    child = chat(trace, parent=root, unknownField=1)
    for sent in ([child], [root, child, child], [root]):
        assert report(acme, *sent) == {}
    found = [(each["kind"], each["parent_span_id"]) for each in run_of(acme, trace)["spans"]]
    assert found == [("agent", None), ("model", root["spanId"])]
    assert totals(acme, trace) == [1000, 600, 100, 50, "0.002205", 0]


def test_an_unpriced_call_is_not_free(acme):
    report(acme, chat(trace := new_trace(), OWN_MODEL), span(trace, "no counts", CLAUDE))
    assert totals(acme, trace)[-2:] == [None, 2]
    report(acme, chat(trace))
    assert totals(acme, trace)[-2:] == ["0.002205", 2]


def test_a_tenants_own_price_serves_for_earlier_and_later_calls_of_that_tenant(acme, new_company):
    other, earlier, later = new_company(), new_trace(), new_trace()
    for company in (acme, other):
        report(company, chat(earlier, OWN_MODEL))
    acme.reconfigure(prices=[{"name": "our-own-model", "input": 2, "output": "10", "cache_read": 0.2}])
    report(acme, chat(later, OWN_MODEL))
    assert [run_of(acme, trace)["cost"] for trace in (earlier, later)] == ["0.00142"] * 2
    assert {row.saved for row in rows(acme, Span)} == {1_080_000}
    assert run_of(other, earlier)["cost"] is None


def test_inputs_and_outputs_are_kept_under_either_convention_and_cut_to_size(acme):
    trace = new_trace()
    flat = {f"llm.input_messages.{n}.message.content": f"m{n}" for n in (10, 2)} | {
        "output.value": "a\0" + "b" * 40_000
    }
    report(acme, chat(trace, {"gen_ai.input.messages": "[1]", "gen_ai.output.messages": "[2]"}), span(trace, "x", flat))
    first, second = rows(acme, Span)
    assert (first.input, first.output) == ("[1]", "[2]")
    assert json.loads(second.input) == [{"content": "m2"}, {"content": "m10"}]
    assert second.output == "a\ufffd" + "b" * 31_998 + "… (8002 more characters)"


def test_a_tenant_can_switch_content_off(gate):
    gate.reconfigure(tenant=gate.document["tenant"] | {"store_content": False})
    trace, secret = new_trace(), "a secret"
    said = dict.fromkeys(["gen_ai.input.messages", "gen_ai.system_instructions", "output.value", "other"], secret)
    report(gate, chat(trace, said, status={"code": 2, "message": secret}))
    for arguments in ({"id": secret}, {"id": [secret]}):
        call(gate, "crm__find", arguments, trace)
    call(gate, "crm__delete", {"id": secret}, trace)
    assert secret not in str([vars(row) for row in rows(gate, Span)]) + str(run_of(gate, trace))
    assert run_of(gate, trace)["cost"] == "0.002205"


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"traceId": "ab"}, "16 bytes"),
        ({"spanId": "0" * 16}, "not all of them zero"),
        ({"parentSpanId": "ab"}, "parent"),
        ({"startTimeUnixNano": 0}, "start time"),
        ({"attributes": chat("", {"gen_ai.usage.input_tokens": -5})["attributes"]}, "token count"),
        ({"attributes": chat("", {"gen_ai.usage.output_tokens": 2**62})["attributes"]}, "token count"),
    ],
)
def test_a_bad_span_is_left_out_alone(acme, fault, cause):
    trace = new_trace()
    partial = report(acme, chat(trace) | fault, chat(trace))["partialSuccess"]
    assert (partial["rejectedSpans"], cause in partial["errorMessage"]) == ("1", True)
    assert len(run_of(acme, trace)["spans"]) == 1


def test_a_run_and_a_request_hold_only_so_many_spans(acme, monkeypatch):
    monkeypatch.setattr("agents.traces.ingest.MOST_SPANS_IN_A_RUN", 2)
    trace = new_trace()
    assert report(acme, *(chat(trace) for _ in range(3)))["partialSuccess"]["rejectedSpans"] == "1"
    assert post(acme, batch(*[{}] * 10_001)).status_code == 413


@pytest.mark.parametrize(
    ("body", "headers", "status"),
    [
        (b"[]", {}, 400),
        (b"{", {}, 400),
        (b"[" * 100_000, {}, 400),
        (b'{"resourceSpans": 5}', {}, 400),
        (json.dumps(batch({"traceId": "not hex"})), {}, 400),
        (json.dumps(batch({"name": "\ud800"})), {}, 400),
        (b"{}", {"Content-Encoding": "gzip"}, 400),
        (gzip.compress(b"{}")[:-4], {"Content-Encoding": "gzip"}, 400),
        (b"{}", {"Content-Encoding": "br"}, 415),
    ],
    ids=range(9),
)
def test_a_bad_body_names_its_cause(acme, body, headers, status):
    response = post(acme, body, **headers)
    assert (response.status_code, bool(response.json()["message"])) == (status, True)


def test_refusals_come_in_the_requests_format(acme, monkeypatch):
    response = Client().post("/v1/traces", b"x", content_type="application/x-protobuf")
    assert (response.status_code, "agent key" in Status.FromString(response.content).message) == (401, True)
    assert post(acme, b"\xff", "application/x-protobuf").status_code == 400
    assert post(acme, b"{}", "text/plain").status_code == 415

    def down(*args):
        raise OperationalError

    monkeypatch.setattr("agents.traces.ingest.store", down)
    assert post(acme, b"{}").status_code == 503


@pytest.mark.parametrize(
    "attributes", [{"gen_ai.operation.name": "agent_handoff"}, {"openinference.span.kind": "TOOL"}]
)
def test_a_handoff_is_recognised_under_either_convention(acme, attributes):
    report(acme, span(trace := new_trace(), "handoff to billing", attributes))
    assert [each["kind"] for each in run_of(acme, trace)["spans"]] == ["handoff"]


def test_a_run_says_when_its_totals_are_not_whole(acme, monkeypatch):
    report(acme, span(trace := new_trace()), span(trace))
    assert not run_of(acme, trace)["full"]
    monkeypatch.setattr("agents.traces.reading.MOST_SPANS_IN_A_RUN", 1)
    assert run_of(acme, trace)["full"]


@pytest.mark.parametrize(
    "attributes",
    [
        counted(5000, "cache_read_input_tokens", "cache_creation_input_tokens"),
        counted(5000, "cache_read.input_tokens", "cache_creation.input_tokens", total_tokens=5750),
    ],
)
def test_anthropics_count_of_input_gets_the_cache_added_even_where_it_is_the_larger(acme, attributes):
    report(acme, span(trace := new_trace(), "call", attributes))
    assert totals(acme, trace)[:3] == [5700, 600, 100]


def test_an_exporters_full_batch_of_long_prompts_is_taken(acme):
    tracer = TracerProvider().get_tracer("test")
    with tracer.start_as_current_span("run") as root:
        sent = [
            tracer.start_span("chat", attributes=CLAUDE | CACHED | {"input.value": "x" * 20_000}) for _ in range(512)
        ]
    body = encode_spans(sent).SerializeToString()
    assert len(body) > 8 * 2**20
    assert post(acme, gzip.compress(body), "application/x-protobuf", **{"Content-Encoding": "gzip"}).status_code == 200
    assert totals(acme, f"{root.get_span_context().trace_id:032x}")[0] == 512_000


def test_a_body_of_tiny_parts_is_refused_before_it_is_read(acme, monkeypatch):
    monkeypatch.setattr("agents.api.otlp.MOST_JSON_OBJECTS", 1000)
    assert post(acme, b"\n\0" * 3_000_000, "application/x-protobuf").status_code == 413
    assert post(acme, {"resourceSpans": [{}] * 1001}).status_code == 413
