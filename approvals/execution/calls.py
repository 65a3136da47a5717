"""Builds the request that carries a proposal out."""

from approvals import expressions
from approvals.models import Proposal
from approvals.policy import Policy
from approvals.representation import decisions_of
from approvals.variables import action_variables
from tenants.connections import webhook
from tenants.connections.base import Call


def build_call(proposal: Proposal, policy: Policy) -> Call:
    kind = policy.kind_of(proposal)
    if kind.is_tool_call:
        tool, given = proposal.payload["tool"], proposal.payload["arguments"]
        known = policy.tool_of(proposal)
        definition = known.accepted if known and kind.connection.connector.defines_own_tools else None
        return Call(
            key=proposal.key, tool=tool, arguments=given, traceparent=proposal.traceparent, definition=definition
        )
    if not kind.connection.connector.has_tools:
        data = {
            "id": str(proposal.pk),
            "kind": kind.name,
            "payload": proposal.payload,
            "decisions": [decision.model_dump(mode="json") for decision in decisions_of(proposal, policy)],
        }
        return Call(key=proposal.key, body=webhook.message("proposal.execute", data), traceparent=proposal.traceparent)
    arguments = proposal.payload
    if kind.action_arguments:
        arguments = expressions.arguments(
            kind.action_arguments, expressions.context(action_variables(proposal, policy))
        )
    return Call(
        key=proposal.key,
        tool=kind.action_tool,
        arguments=arguments,
        errors_are_refusals=kind.errors_are_refusals,
        traceparent=proposal.traceparent,
    )
