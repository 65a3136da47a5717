"""Builds the request that carries a proposal out."""

from approvals.cel import evaluate
from approvals.cel.variables import action_variables
from approvals.models import Proposal
from approvals.schemas import decisions_of
from approvals.tenant_config import TenantConfig
from connectors import webhook
from connectors.base import Call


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
