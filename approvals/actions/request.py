"""Builds the request that carries a proposal out."""

import copy
from contextlib import suppress
from typing import Any

from approvals.actions.start_time import start_time
from approvals.cel import evaluate
from approvals.cel.variables import action_variables
from approvals.check_names import checks_in
from approvals.flags import Flag
from approvals.models import Proposal
from approvals.schemas import decisions_of
from approvals.tenant_config import TenantConfig
from connectors import webhook
from connectors.base import Call
from formats.hidden_text import one_line
from formats.messages import Message

LONGEST_CAUSE = 200


def build_call(proposal: Proposal, config: TenantConfig) -> Call:
    kind = config.kind_of(proposal)
    if kind.is_tool_call:
        tool, given = proposal.payload["tool"], proposal.payload["arguments"]
        known = config.tool_of(proposal)
        definition = known.accepted if known and kind.connection.connector.defines_own_tools else None
        return Call(
            key=proposal.key, tool=tool, arguments=given, traceparent=proposal.traceparent, definition=definition
        )
    if not kind.connection.connector.has_tools:
        data = {
            "id": str(proposal.pk),
            "kind": kind.name,
            "payload": proposal.payload,
            "decisions": [decision.model_dump(mode="json") for decision in decisions_of(proposal, config)],
        }
        return Call(key=proposal.key, body=webhook.message("proposal.execute", data), traceparent=proposal.traceparent)
    arguments = proposal.payload
    if kind.action_arguments:
        arguments = evaluate.arguments(kind.action_arguments, evaluate.context(action_variables(proposal, config)))
    return Call(
        key=proposal.key,
        tool=kind.action_tool,
        arguments=arguments,
        errors_are_refusals=kind.errors_are_refusals,
        traceparent=proposal.traceparent,
    )


def _objection_to_repeating(proposal: Proposal, config: TenantConfig, call: Call) -> str:
    """A key never meets another request, so a retry sends the stored one, whatever the card shows now."""
    kind = config.kind_of(proposal)
    if not proposal.call or proposal.call["target"] != kind.target_digest:
        return ""
    sent = proposal.call["request"]["arguments"]
    checked = [name for name, source in kind.action_arguments.items() if checks_in([source])]
    if all(sent.get(name) == call.arguments.get(name) for name in checked):
        return ""
    return Message(
        "It was sent once with other facts, and may have been acted on. Reject it, and have it proposed anew."
    )


def objections_to_request(proposal: Proposal, config: TenantConfig) -> list[Flag]:
    """Tries the request out beforehand, so that nobody approves one that could only fail."""
    connector = config.kind_of(proposal).connection.connector
    if config.checks_awaited(proposal):
        return []
    try:
        start_time(proposal, config)
        call = build_call(proposal, config) if connector.has_tools else None
        cause = (connector.objection_to(call) or _objection_to_repeating(proposal, config, call)) if call else ""
    except evaluate.ExpressionError as error:
        cause = one_line(str(error))[:LONGEST_CAUSE]
    return (
        [Flag(code="unsendable", message=Message("It cannot be sent. {rest}", rest=cause), blocks=True)]
        if cause
        else []
    )


def rests_on_other_facts(proposal: Proposal, config: TenantConfig, facts: dict[str, Any]) -> bool:
    """Whether these facts would change its line or its request, after someone could have seen those."""
    kind = config.kind_of(proposal)
    if not kind.checks_read & proposal.facts.keys() & facts.keys():
        return False
    known = action_variables(proposal, config)
    sources = [source for source in (*kind.action_arguments.values(), kind.action_not_before) if checks_in([source])]

    def shown_with(facts: dict[str, Any]) -> list[Any]:
        draft, scope = copy.copy(proposal), evaluate.context(known | {"checks": facts})
        draft.facts, values = facts, []
        with suppress(evaluate.ExpressionError):
            for source in sources:
                values.append(evaluate.evaluate(source, scope))
        return [config.line_of(draft), *values]

    return shown_with(facts | proposal.facts) != shown_with(proposal.facts | facts)
