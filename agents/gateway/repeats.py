"""Makes a direct write once for each call id and arguments, where its server has no idempotency key to do so."""

from agents.gateway.connection_tools import Relayed
from agents.gateway.offers import Answer
from agents.models import Agent, Span
from connectors.base import Call
from connectors.tool_results import result_of
from formats.json_values import json_or_none
from tenants.audit.audit_log import digest


def key_of(offer: Relayed, call_id: str, arguments: dict[str, object]) -> str:
    if not call_id or offer.is_read:
        return ""
    key = digest([call_id, offer.connection.pk, offer.tool.name, arguments])
    return "" if offer.connection.connector.carries_key(Call(key=key)) else key


def answer_to_repeat(agent: Agent, key: str, offer: Relayed, run_id: int) -> Answer | None:
    """Call it under the lock of the agent's meter, so that two such calls are judged one after the other."""
    if (first := Span.objects.filter(agent=agent.pk, write_key=key).exclude(write_key="").first()) is None:
        return None
    said = "This very call was made before, and was not made again."
    if first.ended_at is None or first.status != Span.Status.OK:
        return Answer.refusal("repeated", f"{said} It may have acted, so tell a person.")
    # In another run, what it picked or opened on a stateful server is not there.
    if not first.output or (first.run_id != run_id and offer.connection.connector.keeps_sessions):
        return Answer.refusal("repeated", f"{said} It succeeded then. To make it anew, use another call id.")
    return Answer(result_of(json_or_none(first.output), first.output), note=said)


def release(span: Span) -> None:
    Span.objects.filter(pk=span.pk).update(write_key="")
