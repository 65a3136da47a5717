"""Sends Mehet's own spans to an OTLP collector, if the standard OTEL variables name one. Never their content."""

import os
from collections.abc import Iterable
from datetime import datetime
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any

from agents.models import Agent, Span

if TYPE_CHECKING:
    from opentelemetry.sdk.trace import SpanProcessor

ENDPOINTS = ("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "OTEL_EXPORTER_OTLP_ENDPOINT")
PROTOCOLS = ("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", "OTEL_EXPORTER_OTLP_PROTOCOL")
OPERATIONS = {Span.Kind.AGENT: "invoke_agent", Span.Kind.MODEL: "chat", Span.Kind.TOOL: "execute_tool"}


@cache
def is_on() -> bool:
    is_off = (
        os.environ.get("OTEL_SDK_DISABLED", "").lower() == "true" or os.environ.get("OTEL_TRACES_EXPORTER") == "none"
    )
    return not is_off and any(os.environ.get(name) for name in ENDPOINTS)


def _exporter() -> Any:
    """Every receiver of OTLP over HTTP takes protobuf, so `http/json` gets that too."""
    protocol = next((value for name in PROTOCOLS if (value := os.environ.get(name, "").strip())), "")
    package = "grpc" if protocol.lower() == "grpc" else "http"
    return import_module(f"opentelemetry.exporter.otlp.proto.{package}.trace_exporter").OTLPSpanExporter()


@cache
def _pipeline() -> tuple["SpanProcessor", Any]:
    from opentelemetry.sdk.resources import OTELResourceDetector, Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    # Not the global provider, which would also gather the spans of every library. It flushes at exit.
    provider = TracerProvider(
        resource=Resource.create({"service.name": "mehet"}).merge(OTELResourceDetector().detect())
    )
    provider.add_span_processor(processor := BatchSpanProcessor(_exporter()))
    return processor, provider.resource


def _attributes(span: Span, agent: Agent) -> dict[str, Any]:
    attributes = {
        "mehet.tenant": agent.tenant.slug,
        "mehet.span.kind": str(span.kind),
        "mehet.proposal.id": span.proposal_id and str(span.proposal_id),
        "error.type": span.code,
        "gen_ai.agent.name": agent.name,
        "gen_ai.operation.name": OPERATIONS.get(Span.Kind(span.kind)),
        "gen_ai.tool.name": span.tool,
        "gen_ai.provider.name": span.provider,
        "gen_ai.request.model": span.model,
        "gen_ai.usage.input_tokens": span.input_tokens,
        "gen_ai.usage.output_tokens": span.output_tokens,
        "gen_ai.usage.cache_read.input_tokens": span.cache_read_tokens,
        "gen_ai.usage.cache_write.input_tokens": span.cache_write_tokens,
    }
    return {name: value for name, value in attributes.items() if value}


def _nanoseconds(moment: datetime) -> int:
    return round(moment.timestamp() * 1e6) * 1000


def send(spans: Iterable[Span], trace_id: str, agent: Agent) -> None:
    if not is_on():
        return
    from opentelemetry.sdk.trace import ReadableSpan
    from opentelemetry.trace import SpanContext, Status, StatusCode, TraceFlags

    def context(span_id: str) -> SpanContext:
        return SpanContext(int(trace_id, 16), int(span_id, 16), False, TraceFlags(TraceFlags.SAMPLED))

    processor, resource = _pipeline()
    for span in spans:
        processor.on_end(
            ReadableSpan(
                span.name,
                context(span.span_id),
                parent=context(span.parent_span_id) if span.parent_span_id else None,
                resource=resource,
                attributes=_attributes(span, agent),
                status=Status(StatusCode.UNSET if span.status == Span.Status.OK else StatusCode.ERROR),
                start_time=_nanoseconds(span.started_at),
                end_time=_nanoseconds(span.ended_at or span.started_at),
            )
        )
