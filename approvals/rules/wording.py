"""A rule as a sentence."""

from django.utils.text import get_text_list
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from approvals.kinds import BUILT_IN
from approvals.kinds.base import label_of
from approvals.models import Effect, Rule
from formats import money


def _conditions(rule: Rule) -> list[str]:
    conditions = []
    if rule.agent:
        conditions.append(_("it comes from %s") % rule.agent.name)
    if rule.amount_above:
        conditions.append(_("the amount is above %s") % money.display(rule.amount_above, rule.currency))
    if rule.customer_total_above:
        total = money.display(rule.customer_total_above, rule.currency)
        conditions.append(_("the customer's total over 30 days is above %s") % total)
    if rule.currency and not (rule.amount_above or rule.customer_total_above):
        conditions.append(_("it is in %s") % rule.currency)
    if rule.when:
        expression = " ".join(rule.when.split())
        # After "and", a bare "a || b" would read as if b alone were enough.
        conditions.append(f"({expression})" if conditions and "||" in expression else expression)
    return conditions


def demand(rule: Rule) -> str:
    match rule.effect:
        case Effect.WARN:
            return _("gets the warning “%s”") % rule.message
        case Effect.REJECT:
            return _("is rejected with the reason “%s”") % rule.message
        case Effect.AUTO_APPROVE:
            return _("is approved without a person")
        case Effect.BATCH:
            return _("may be approved in a batch")
    if rule.team is None:
        return ngettext("needs %d approver", "needs %d different approvers", rule.approvals) % rule.approvals
    return ngettext(
        "needs %(count)d approver from %(team)s",
        "needs %(count)d different approvers, at least one from %(team)s",
        rule.approvals,
    ) % {"count": rule.approvals, "team": rule.team.name}


def sentence(rule: Rule) -> str:
    conditions = _conditions(rule)
    template = _("Every %(kind)s %(demand)s if %(conditions)s.") if conditions else _("Every %(kind)s %(demand)s.")
    return template % {
        "kind": str(BUILT_IN[rule.kind].label if rule.kind in BUILT_IN else label_of(rule.kind)).lower()
        or _("proposal"),
        "demand": demand(rule),
        "conditions": get_text_list(list(conditions), _("and")),
    }
