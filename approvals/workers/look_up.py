"""Asks whether an action happened. It only reads."""

from dataclasses import replace
from uuid import UUID

from approvals import lifecycle
from approvals.actions.interpret_reply import judged_poll
from approvals.cel import evaluate
from approvals.cel.variables import action_variables
from approvals.models import Lookup, Proposal, State
from approvals.tenant_config import TenantConfig, current_config
from connectors.base import Call
from connectors.outcomes import Done, Indeterminate, Outcome, Refused
from formats.messages import Message
from tenants.audit.audit_log import digest


def look_up(tenant_id: int, proposal_id: UUID) -> None:
    if proposal := lifecycle.start_lookup(current_config(tenant_id), proposal_id):
        found = _ask(proposal, current_config(tenant_id))
        lifecycle.finish_lookup(current_config(tenant_id), proposal, found)


def _ask(proposal: Proposal, config: TenantConfig) -> Outcome | None:
    found, lookup = _ask_target(proposal, config), config.lookups.get(proposal.kind_id)
    if isinstance(found, Done | Refused) or proposal.state == State.EXECUTED or proposal.accepted_at:
        return found
    if lookup is None or not lookup.connection.is_active or proposal.erased_at:
        return found
    try:
        return _ask_tool(lookup, proposal, config)
    except evaluate.ExpressionError:
        return None  # An answer of another shape is how many systems say "nothing here".


def _ask_target(proposal: Proposal, config: TenantConfig) -> Outcome | None:
    connector = proposal.connection.connector  # The one that it was sent to, wherever its kind goes now.
    call, kind = Call(**(proposal.poll or proposal.call or {})["request"]), config.kind_of(proposal)
    if proposal.poll and proposal.poll["address"] != digest(proposal.connection.url):
        return None  # Another server may have another job of the same number.
    if connector.can_look_up:
        return connector.look_up(call)
    # The kind's expressions fit only its own connection, and a tool may have stopped being read-only.
    if (
        not proposal.poll
        or kind.connection_id != proposal.connection_id
        or not (call.location or connector.is_read(call.tool))
    ):
        return None
    found = judged_poll(connector.read(replace(call, traceparent=proposal.traceparent)), kind)
    if isinstance(found, Refused) and proposal.poll["follows_doubt"]:  # It may refuse because the first one worked.
        return Indeterminate(found.code, Message("{rest} An earlier attempt may have worked.", rest=found.message))
    return found


def _ask_tool(lookup: Lookup, proposal: Proposal, config: TenantConfig) -> Done | None:
    known = action_variables(proposal, config)
    arguments = evaluate.arguments(lookup.arguments, evaluate.context(known))
    answer = lookup.connection.connector.read(
        Call(tool=lookup.tool, arguments=arguments, traceparent=proposal.traceparent)
    )
    if isinstance(answer, Done) and evaluate.holds(lookup.holds, evaluate.context(known | {"facts": answer.result})):
        return answer
    return None
