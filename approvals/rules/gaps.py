"""Says so on the card where rules cannot apply: they know other currencies, or a total has no customer to go by."""

import re
from collections.abc import Sequence
from functools import lru_cache

from approvals.cel import evaluate
from approvals.flags import Flag
from approvals.models import Effect, Kind, Proposal, Rule
from approvals.tenant_config import TenantConfig
from formats import money
from formats.messages import Message

Conditions = tuple[str, ...]
AMOUNTS = ("amount", "amount_minor", "subject_total", "customer_total_30d")


def in_terms_of_currency(source: str, kind: Kind) -> str:
    """The payload's own currency field is the variable `currency` by another name."""
    field = re.escape(kind.fields.get("currency", "currency"))
    return re.sub(rf"""(?<![\w.])(?<!has\()payload\s*(\.\s*{field}\b|\[\s*["']{field}["']\s*\])""", "currency", source)


@lru_cache(maxsize=4096)
def _may_hold(conditions: Conditions, **known: str) -> bool:
    scope = evaluate.context(known)
    return all(evaluate.may_hold(source, scope) for source in conditions)


@lru_cache(maxsize=4096)
def _reads(conditions: Conditions, variable: str) -> bool:
    try:
        return any(evaluate.reads(source, variable) for source in conditions)
    except evaluate.ExpressionError:  # It has a flag of its own.
        return False


def _is_uncovered(rules: Sequence[Conditions], currency: str, known: dict[str, str]) -> bool:
    by_currency = [rule for rule in rules if _reads(rule, "currency")]
    if any(_may_hold(rule, currency=currency, **known) for rule in by_currency):
        return False
    # A rule such as `currency != "EUR"` names the euro, so it leaves it out on purpose.
    named = (
        {text[2] for source in rule for text in evaluate.compared_texts(source, "currency")} for rule in by_currency
    )
    return any(currency not in currencies for currencies in named)


def gaps_in(rules: Sequence[Rule], proposal: Proposal, config: TenantConfig) -> list[Flag]:
    if proposal.amount_minor is None:
        return []
    kind, agent = config.kind_of(proposal), config.name_of(proposal.proposer_id)
    known, flags = {"agent": agent, "kind": kind.name, "family": kind.family}, []
    rules = [rule for rule in rules if rule.effect != Effect.BATCH]
    each = [(rule, tuple(in_terms_of_currency(source, kind) for source in rule.conditions)) for rule in rules]
    relevant = [(rule, conditions) for rule, conditions in each if _may_hold(conditions, **known)]
    strict = [conditions for rule, conditions in relevant if rule.effect in (Effect.REQUIRE, Effect.REJECT)]
    if _is_uncovered(strict, proposal.currency, known):
        flags.append(
            Flag(
                code="uncovered_currency",
                message=Message("No rule covers amounts in {currency}", currency=proposal.currency),
            )
        )
    if not proposal.customer and any(_reads(conditions, "customer_total_30d") for _rule, conditions in relevant):
        flags.append(Flag(code="no_customer", message=Message("It names no customer, so their total is not known")))
    return flags


def understated(rules: Sequence[Rule], proposal: Proposal, config: TenantConfig) -> list[Flag]:
    """Limits and rules read the amount that the agent states, where the target's own figure may be larger."""
    recipe = config.kind_of(proposal).recipe
    if not (worth := recipe and recipe.worth and recipe.worth(proposal.facts)):
        return []
    amount, currency = worth
    if proposal.amount_minor is None:
        is_guarded = any(_reads(tuple(rule.conditions), name) for rule in rules for name in AMOUNTS)
        if not (is_guarded or any(member.is_limited for member in config.supervisors.values())):
            return []
    elif currency == proposal.currency and money.from_minor(proposal.amount_minor, currency) >= amount:
        return []
    message = Message("It moves {amount}, but limits and rules see less", amount=f"{amount} {currency}")
    return [Flag(code="understated_amount", message=message)]
