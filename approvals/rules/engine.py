"""All matching rules apply, so the strictest wins and their order does not matter."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import cel

from approvals.cel import evaluate
from approvals.cel.variables import variables
from approvals.flags import Flag
from approvals.models import Effect, Proposal, Rule
from approvals.rules.batching import allowing_a_batch
from approvals.tenant_config import TenantConfig
from formats.messages import Message


@dataclass
class Ruling:
    applied: list[Rule] = field(default_factory=list)
    flags: list[Flag] = field(default_factory=list)
    approvals: int = 1
    teams: set[int] = field(default_factory=set)
    rejected_by: Rule | None = None
    approved_by: Rule | None = None
    batch_rules: list[Rule] = field(default_factory=list)  # Kept apart from `applied`, since they demand nothing.


def matches(rule: Rule, scope: cel.Context) -> bool:
    """Raises ExpressionError."""
    return all(evaluate.holds(source, scope) for source in rule.conditions)


def judge(rules: Iterable[Rule], scope: cel.Context, *, needs_person: bool) -> Ruling:
    ruling, matching = Ruling(), []
    for rule in rules:
        try:
            if rule.effect != Effect.BATCH and matches(rule, scope):
                matching.append((rule, False))
        except evaluate.ExpressionError:
            matching.append((rule, True))
    for rule, is_broken in sorted(matching, key=lambda pair: pair[0].name):
        _apply(rule, ruling, is_broken=is_broken)
    if needs_person or any(rule.effect != Effect.AUTO_APPROVE for rule in ruling.applied) or ruling.flags:
        ruling.approved_by = None
        ruling.applied = [rule for rule in ruling.applied if rule.effect != Effect.AUTO_APPROVE]
    return ruling


def ruling_on(proposal: Proposal, rules: Sequence[Rule], config: TenantConfig, *, needs_person: bool) -> Ruling:
    """A rule is left out until the checks that it reads have answered. Until then, nothing can be approved."""
    if not rules:
        return Ruling()
    if awaited := config.checks_awaited(proposal):
        rules, needs_person = [rule for rule in rules if not rule.checks_read & awaited], True
    scope = evaluate.context(variables(proposal, config))
    ruling = judge(rules, scope, needs_person=needs_person)
    if not ruling.approved_by:
        ruling.batch_rules = allowing_a_batch(rules, proposal, scope)
    return ruling


def _apply(rule: Rule, ruling: Ruling, *, is_broken: bool) -> None:
    """A rule that cannot be evaluated keeps its demands, and neither rejects nor approves."""
    if is_broken:
        message = Message("The rule “{name}” could not be evaluated", name=rule.name)
        ruling.flags.append(Flag(code="rule_error", message=message, source=rule.name))
        if rule.effect != Effect.REQUIRE:
            return
    ruling.applied.append(rule)
    match rule.effect:
        case Effect.REQUIRE:
            ruling.approvals = max(ruling.approvals, rule.approvals)
            ruling.teams.update([rule.team_id] if rule.team_id else [])
        case Effect.WARN:
            ruling.flags.append(Flag(code="rule", message=rule.message, source=rule.name))
        case Effect.REJECT:
            ruling.flags.append(Flag(code="rule", message=rule.message, source=rule.name, blocks=True))
            ruling.rejected_by = ruling.rejected_by or rule
        case Effect.AUTO_APPROVE:
            ruling.approved_by = ruling.approved_by or rule
