import sys


def current_traceparent() -> str | None:
    """The current OpenTelemetry span as a W3C header. A program that never imported that library has no span."""
    if (trace := sys.modules.get("opentelemetry.trace")) is None:
        return None
    span = trace.get_current_span().get_span_context()
    return f"00-{span.trace_id:032x}-{span.span_id:016x}-{span.trace_flags:02x}" if span.is_valid else None
