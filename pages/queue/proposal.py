"""One proposal: a page of its own, or its row with the panel open."""

from collections.abc import Mapping
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe

from approvals.errors import Refusal
from approvals.models import Proposal
from approvals.tenant_config import config_of
from pages.access import is_htmx, member_view
from pages.frame import frame
from pages.queue.card import cards_of
from pages.queue.panel import OpenCard
from tenants.models import Member


@require_safe
@member_view
def page(request: HttpRequest, member: Member, proposal_id: UUID) -> HttpResponse:
    proposal = get_object_or_404(Proposal.objects.all(), pk=proposal_id)
    return show(request, member, proposal, with_panel=True, form=request.GET.get("form", ""))


def show(
    request: HttpRequest,
    member: Member,
    proposal: Proposal,
    *,
    with_panel: bool,
    form: str = "",
    typed: Mapping[str, str] | None = None,
    refusal: Refusal | None = None,
    notice: str = "",
) -> HttpResponse:
    config = config_of(member.tenant)
    [card] = cards_of([proposal], member, config)
    if with_panel or not is_htmx(request):
        card = OpenCard(card, form, typed, refusal)
    context = {"card": card, "refusal": refusal, "notice": notice}
    status = refusal.status if refusal else 200
    if is_htmx(request):
        return render(request, "pages/queue/answer.html", context, status=status)
    return render(request, "pages/queue/proposal.html", frame(member, config) | context, status=status)
