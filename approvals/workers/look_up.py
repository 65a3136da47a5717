"""Asks whether an action happened. It only reads."""

from uuid import UUID

from approvals import lifecycle
from approvals.cel import evaluate
from approvals.cel.variables import action_variables
from approvals.models import Lookup, Proposal, State
from approvals.tenant_config import TenantConfig, current_config
from connectors.base import Call
from connectors.outcomes import Done, Outcome, Refused


def look_up(tenant_id: int, proposal_id: UUID) -> None:
    if proposal := lifecycle.start_lookup(proposal_id):
        found = _ask(proposal, current_config(tenant_id))
        lifecycle.finish_lookup(current_config(tenant_id), proposal, found)


def _ask(proposal: Proposal, config: TenantConfig) -> Outcome | None:
    connector = proposal.connection.connector  # The one that it was sent to, wherever its kind goes now.
    found = connector.look_up(Call(**(proposal.call or {})["request"])) if connector.can_look_up else None
    lookup = config.lookups.get(proposal.kind_id)
    if isinstance(found, Done | Refused) or proposal.state == State.EXECUTED:
        return found
    if lookup is None or not lookup.connection.is_active or proposal.erased_at:
        return found
    try:
        return _ask_tool(lookup, proposal, config)
    except evaluate.ExpressionError:
        return None  # An answer of another shape is how many systems say "nothing here".


def _ask_tool(lookup: Lookup, proposal: Proposal, config: TenantConfig) -> Done | None:
    known = action_variables(proposal, config)
    arguments = evaluate.arguments(lookup.arguments, evaluate.context(known))
    answer = lookup.connection.connector.read(
        Call(tool=lookup.tool, arguments=arguments, traceparent=proposal.traceparent)
    )
    if isinstance(answer, Done) and evaluate.holds(lookup.holds, evaluate.context(known | {"facts": answer.result})):
        return answer
    return None
