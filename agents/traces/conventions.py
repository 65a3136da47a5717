"""Reads a span's attributes under their GenAI or OpenInference names. Other attributes are dropped."""

import re
from collections.abc import Mapping
from typing import Any

from agents.models import Span
from agents.traces.recording import content, label
from agents.traces.token_counts import token_counts
from tenants.models import Tenant

KINDS = {
    **dict.fromkeys(["chat", "generate_content", "text_completion", "embeddings", "llm", "embedding"], Span.Kind.MODEL),
    **dict.fromkeys(["invoke_agent", "invoke_workflow", "agent"], Span.Kind.AGENT),
    **dict.fromkeys(["execute_tool", "tool"], Span.Kind.TOOL),
    **dict.fromkeys(["agent_handoff", "handoff"], Span.Kind.HANDOFF),
}
OPERATION = ("gen_ai.operation.name", "openinference.span.kind")
TOOL = ("gen_ai.tool.name", "tool.name")
MODELS = ("gen_ai.response.model", "gen_ai.request.model", "llm.model_name", "embedding.model_name")
PROVIDER = ("gen_ai.provider.name", "gen_ai.system", "llm.provider", "llm.system")
INPUT = ("gen_ai.input.messages", "gen_ai.tool.call.arguments", "input.value")
OUTPUT = ("gen_ai.output.messages", "gen_ai.tool.call.result", "output.value", "final_result")
FLATTENED = re.compile(r"llm\.(input|output)_messages\.([0-9]{1,6})\.message\.(.+)")


def _first(attributes: Mapping[str, Any], names: tuple[str, ...], default: Any = None) -> Any:
    return next((attributes[name] for name in names if attributes.get(name) not in (None, "")), default)


def _messages(attributes: Mapping[str, Any], direction: str) -> list[dict[str, Any]] | None:
    """OpenInference spreads a list of messages over many attributes."""
    messages: dict[int, dict[str, Any]] = {}
    for name, value in attributes.items():
        if (found := FLATTENED.fullmatch(name)) and found[1] == direction:
            messages.setdefault(int(found[2]), {})[found[3]] = value
    return [messages[position] for position in sorted(messages)] or None


def _kind(name: str, attributes: Mapping[str, Any]) -> Span.Kind:
    operation = str(_first(attributes, OPERATION, "")).lower()
    if not operation and _first(attributes, MODELS):
        return Span.Kind.MODEL
    kind = KINDS.get(operation, Span.Kind.STEP)
    # OpenInference has no kind for a handoff, and reports one as a tool by this name.
    return Span.Kind.HANDOFF if kind == Span.Kind.TOOL and name.startswith("handoff to ") else kind


def describe(span: Span, attributes: Mapping[str, Any], tenant: Tenant) -> None:
    span.kind = _kind(span.name, attributes)
    given = _messages(attributes, "input") or _first(attributes, INPUT)
    if tenant.store_content and (instructions := attributes.get("gen_ai.system_instructions")):
        given = f"{content(instructions, tenant)}\n{content(given, tenant)}"
    span.input = content(given, tenant)
    span.output = content(_messages(attributes, "output") or _first(attributes, OUTPUT), tenant)
    if span.kind == Span.Kind.TOOL:
        span.tool = label(_first(attributes, TOOL, span.name))
    if span.kind == Span.Kind.MODEL:  # An agent's span repeats the sum of its calls, which would count them twice.
        span.model, span.provider = label(_first(attributes, MODELS, "")), label(_first(attributes, PROVIDER, ""))
        vars(span).update(token_counts(attributes, span.model))
