"""A customer's earlier proposals of the same family, in a sentence."""

from django.utils import timezone
from django.utils.formats import date_format
from django.utils.text import Truncator
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from approvals.models import Decision, Proposal, Verdict
from formats import money
from formats.hidden_text import one_line
from formats.messages import translated
from pages.queue import queries

MOST_COUNTED = 1000
LONGEST_REASON = 120


def _approved(count: int, sums: str, *, is_refund: bool) -> str:
    if not count:
        return (
            _("No earlier refund to this customer.") if is_refund else _("None was approved for this customer before.")
        )
    if is_refund:
        said = ngettext("This customer has had %(count)s refund", "This customer has had %(count)s refunds", count)
    else:
        said = ngettext("This customer has had %(count)s approved", "This customer has had %(count)s approved", count)
    said %= {"count": f"{count}+" if count == MOST_COUNTED else count}
    return f"{said}, {_('%s in all') % sums}." if sums else f"{said}."


def _last_rejection(proposal: Proposal) -> Decision | None:
    others = Proposal.objects.filter(customer_key=proposal.customer_key, family=proposal.family).exclude(pk=proposal.pk)
    return Decision.objects.filter(proposal__in=others, verdict=Verdict.REJECT).order_by("at").last()


def past_of(proposal: Proposal) -> str:
    if not proposal.customer_key:
        return ""
    amounts = queries.approved_for_customer(proposal, MOST_COUNTED)
    said = _approved(len(amounts), money.display_sums(amounts), is_refund=proposal.family == "refund")
    if queries.customer_has_rejected(proposal) and (last := _last_rejection(proposal)):
        reason = Truncator(one_line(translated(last.reason))).chars(LONGEST_REASON)
        rejection = {"day": date_format(timezone.localtime(last.at), _("j M Y")), "reason": reason}
        said += " " + _("The last rejection was on %(day)s: “%(reason)s”") % rejection
    return said
