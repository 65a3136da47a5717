import itertools
import re
from collections.abc import Iterator
from typing import Any

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from approvals.cel import evaluate
from approvals.cel.variables import sample_variables
from approvals.kinds import BUILT_IN
from approvals.kinds.tool_call import TOOL_CALL
from approvals.models import Effect, Kind, Rule
from approvals.validation import refuse
from approvals.validation.kind import validate_names
from approvals.validation.names import validate_compared_texts
from formats import money

MOST_WORDS = 8


def validate_rule(rule: Rule) -> None:
    kinds = _kinds_covered(rule)
    _validate_amounts(rule)
    if rule.kind and rule.currency and not any(sample_variables(kind)["currency"] for kind in kinds):
        raise refuse("kind", _("This kind has no amount, so the rule would never apply."))
    _validate_effect(rule, kinds)
    if not rule.when:
        return
    try:
        evaluate.compiled(rule.when)
    except evaluate.ExpressionError as error:
        raise refuse("when", str(error)) from error
    for kind in kinds:
        validate_compared_texts("when", rule.when, kind)
    if rule.kind == TOOL_CALL:  # Each tool has arguments of its own, so no sample would do.
        return
    for kind in kinds:
        if rule.checks_read:
            validate_names("when", rule.when, sample_variables(kind))
            continue
        try:
            for sample in _samples(rule.when, kind):
                evaluate.holds(rule.when, evaluate.context(sample))
        except evaluate.ExpressionError as error:
            cause = _("It fails on a sample %(kind)s. %(why)s") % {"kind": kind, "why": error}
            hint = " " + _("Or name the kind that the rule is for.") if len(kinds) > 1 and not rule.kind else ""
            raise refuse("when", cause + hint) from error


def _kinds_covered(rule: Rule) -> list[Kind]:
    kinds = [kind for kind in Kind.objects.all() if rule.covers(kind) and (kind.is_active or rule.kind)]
    if not kinds and rule.kind not in ("", TOOL_CALL, *BUILT_IN):
        raise refuse("kind", _("There is no kind named %s.") % rule.kind)
    return kinds or [Kind(name=rule.kind or "refund")]


def _samples(source: str, kind: Kind) -> Iterator[dict[str, Any]]:
    """CEL skips the rest of a condition that is already decided, so one sample would leave much untried."""
    sample = sample_variables(kind)
    words = list(dict.fromkeys(re.findall(r"""["']([\w-]+)["']""", source)))[:MOST_WORDS]
    currencies = [word for word in words if re.fullmatch("[A-Z]{3}", word)] if sample["currency"] else []
    for currency, agent, size in itertools.product([sample["currency"], *currencies], ["", *words], (1, 10**9)):
        sizes = {"amount": float(size), "amount_minor": size * 100}
        sizes |= {"subject_total": float(size), "customer_total_30d": float(size)}
        yield sample | {"currency": currency, "agent": agent} | (sizes if currency else {})


def _validate_amounts(rule: Rule) -> None:
    fields = [name for name in ("amount_above", "customer_total_above") if getattr(rule, name)]
    if fields and not rule.currency:
        raise refuse("currency", _("An amount needs its currency."))
    for name in ["currency", *fields] if rule.currency else []:
        try:
            value = getattr(rule, name)
            if name == "currency":
                rule.currency = money.currency_code(value)
            else:
                setattr(rule, name, format(money.parse_amount(value, rule.currency, may_be_zero=True), "f"))
        except ValueError as error:
            raise refuse(name, str(error)) from error


def _validate_effect(rule: Rule, kinds: list[Kind]) -> None:
    has_demand, has_message = rule.approvals != 1 or bool(rule.team_id), rule.effect in (Effect.WARN, Effect.REJECT)
    if has_demand and rule.effect != Effect.REQUIRE:
        raise ValidationError(_("A rule has one effect. Approvers and a team go only with “require”."))
    if has_message and not rule.message:
        raise refuse("message", _("Say why, for whoever reads it."))
    if rule.message and not has_message:
        raise refuse("message", _("A message goes only with a warning or a rejection."))
    for name in ("amount_above", "customer_total_above") if rule.effect == Effect.BATCH else ():
        if getattr(rule, name):
            cause = _("This would let large amounts into batches. Write a ceiling as the expression: amount <= 25")
            raise refuse(name, cause)
    if rule.effect == Effect.AUTO_APPROVE and rule.kind == TOOL_CALL:
        raise refuse("kind", _("A held call always needs a person. To let it run, grant the tool as “allow”."))
    if rule.effect == Effect.AUTO_APPROVE and (not rule.kind or any(kind.family in BUILT_IN for kind in kinds)):
        cause = _("Name one of your own kinds. Refunds, contract changes and complaint closures always need a person.")
        raise refuse("kind", cause)
