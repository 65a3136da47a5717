"""The page on which supervisors and auditors look again at what others approved."""

from http import HTTPStatus

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe

from approvals import lifecycle
from approvals.errors import Invalid, Refusal
from approvals.models import SpotCheck
from approvals.tenant_config import config_of
from pages.access import member_view
from pages.frame import frame
from pages.queue.card import Card
from pages.queue.panel import OpenCard
from tenants.models import Member

MOST_OPEN = 5
MOST_FINDINGS = 20


@require_safe
@member_view
def page(request: HttpRequest, member: Member) -> HttpResponse:
    return _show(request, member)


@require_POST
@member_view
def answer(request: HttpRequest, member: Member, check_id: int) -> HttpResponse:
    try:
        check = lifecycle.answer_spot_check(
            member, check_id, answer=request.POST.get("answer", ""), reason=request.POST.get("reason", "")
        )
    except SpotCheck.DoesNotExist:
        raise Http404 from None
    except Refusal as refusal:
        return _show(request, member, refusal, check_id if isinstance(refusal, Invalid) else None)
    messages.info(request, _("Recorded as wrong. The action stands.") if check.is_wrong else _("Recorded as right."))
    return redirect("spot_checks", member.tenant.slug)


def _show(
    request: HttpRequest, member: Member, refusal: Refusal | None = None, invalid_id: int | None = None
) -> HttpResponse:
    config = config_of(member.tenant)
    # The oldest come first and the rest are out of sight, because picking the easy ones would bias the estimate.
    waiting = lifecycle.spot_checks_for(member).select_related("proposal").order_by("pk")[:MOST_OPEN]
    wrong = SpotCheck.objects.filter(is_wrong=True).select_related("proposal", "checker").order_by("-drawn_at")
    context = {
        "tab": "spot_checks",
        "waiting": [(check, OpenCard(Card(check.proposal, member, config))) for check in waiting],
        "findings": [(check, Card(check.proposal, member, config)) for check in wrong[:MOST_FINDINGS]],
        "refusal": refusal,
        "invalid_id": invalid_id if any(check.pk == invalid_id for check in waiting) else None,
        "typed_reason": request.POST.get("reason", ""),
    }
    status = refusal.status if refusal else HTTPStatus.OK
    return render(request, "pages/queue/spot_checks.html", frame(member, config) | context, status=status)
