"""Which proposals may be approved in a batch. A `batch` rule only permits, so it never warns or holds anything up."""

from collections.abc import Iterable

import cel
from django.utils.translation import gettext as _

from approvals.cel import evaluate
from approvals.models import Effect, Proposal, Rule
from approvals.tenant_config import TenantConfig


def _allows(rule: Rule, proposal: Proposal, scope: cel.Context) -> bool:
    if not rule.checks_read <= proposal.facts.keys():
        return False
    try:
        # Without a customer the total is only that of the subject, which would pass for a small one.
        if not proposal.customer and any(evaluate.reads(source, "customer_total_30d") for source in rule.conditions):
            return False
        return all(evaluate.holds(source, scope) for source in rule.conditions)
    except evaluate.ExpressionError:
        return False


def allowing_a_batch(rules: Iterable[Rule], proposal: Proposal, scope: cel.Context) -> list[Rule]:
    return [rule for rule in rules if rule.effect == Effect.BATCH and _allows(rule, proposal, scope)]


def why_it_needs_a_look(proposal: Proposal, config: TenantConfig) -> str:
    """What keeps a proposal out of a batch, whatever the rules allow."""
    if proposal.flags:
        return _("It has a warning, so it needs a review of its own.")
    if proposal.questions:
        return _("Someone has asked the agent about it, so it needs a review of its own.")
    if (proposal.checks_digest and proposal.checked_at is None) or config.checks_awaited(proposal):
        return _("Its checks have not answered yet.")
    if not config.line_of(proposal).is_complete:
        return _("Its line does not show all its terms, so it needs a review of its own.")
    return ""


def why_not_in_a_batch(proposal: Proposal, config: TenantConfig) -> str:
    if proposal.is_batchable:
        return ""
    return why_it_needs_a_look(proposal, config) or _("No rule allows approving it in a batch.")
