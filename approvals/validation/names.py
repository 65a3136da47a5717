"""Expressions name currencies, kinds, agents and connections as text. One that is misspelt would never match."""

import re
from collections.abc import Iterator
from typing import Any

from django.utils.translation import gettext as _

from approvals.cel import evaluate
from approvals.kinds import BUILT_IN
from approvals.kinds.tool_call import TOOL_CALL
from approvals.models import Check, Kind, Rule
from approvals.rules.gaps import in_terms_of_currency
from approvals.validation import refuse
from formats import money
from tenants.consistency import Inconsistent
from tenants.models import Connection, Principal

TEST_OF_AGENT = re.compile(rf"(?<![\w.])agent\s*\.\s*\w+\(\s*{evaluate.TEXT}\s*\)")


def _texts(source: str, variable: str) -> set[str]:
    return {found[2] for found in evaluate.compared_texts(source, variable)}


def validate_compared_texts(field: str, source: str, kind: Kind) -> None:
    # Without an amount, the currency is empty.
    if codes := _texts(in_terms_of_currency(source, kind), "currency") - {"", *money.DIGITS}:
        raise refuse(
            field, _("“%s” would never match. A currency is its ISO 4217 code in capitals, such as EUR.") % min(codes)
        )
    kinds = (_texts(source, "kind") | _texts(source, "family")) - {TOOL_CALL, *BUILT_IN}
    if unknown := kinds - set(Kind.objects.filter(name__in=kinds).values_list("name", flat=True)):
        raise refuse(field, _("There is no kind named %s.") % min(unknown))
    agents = _texts(source, "agent")
    if unknown := agents - set(Principal.objects.filter(member=None, name__in=agents).values_list("name", flat=True)):
        raise refuse(field, _("There is no agent named %s.") % min(unknown))


def rule_naming(agent: Principal) -> Rule | None:
    rules = Rule.objects.filter(is_active=True)
    return next((rule for rule in rules if rule.agent_id == agent.pk or agent.name in _texts(rule.when, "agent")), None)


def _conditions() -> Iterator[tuple[Rule | Check, str]]:
    yield from ((rule, "when") for rule in Rule.objects.exclude(when=""))
    yield from ((check, "holds") for check in Check.objects.select_related("kind"))


def _may_hold_for(agent: str, source: str) -> bool:
    return evaluate.may_hold(source, evaluate.context({"agent": agent}))


def following_agents_name(old: str, new: str) -> list[Rule | Check]:
    """The rules and checks that name the agent, changed to name it anew and not yet saved."""
    changed = []
    for row, field in _conditions():
        before = after = getattr(row, field)
        for found in reversed(evaluate.compared_texts(before, "agent")):
            if found[2] == old:
                after = after[: found.start(2)] + new + after[found.end(2) :]
        # A test such as agent.startsWith("trial-") cannot be rewritten, so it has to come out as it did.
        tests = [(before, after), *((found[0], found[0]) for found in TEST_OF_AGENT.finditer(before))]
        if any(_may_hold_for(old, was) != _may_hold_for(new, now) for was, now in tests):
            raise refuse("name", _("“%s” goes by this name, and would stop applying. Change that first.") % row)
        if after != before:
            setattr(row, field, after)
            changed.append(row)
    return changed


def guard_connections_name(instance: Connection, **kwargs: Any) -> None:
    """Waiting calls keep the old name in their payloads, so a rule cannot simply follow."""
    old = (
        Connection.of_all_tenants().filter(pk=instance.pk).values_list("name", flat=True).first()
        if instance.pk
        else None
    )
    for rule in Rule.objects.exclude(when="") if old not in (None, instance.name) else ():
        names = _texts(rule.when, "payload.connection")
        if old in names and instance.name not in names:
            raise Inconsistent(_("“%s” goes by this name, and would stop applying. Change that first.") % rule)
