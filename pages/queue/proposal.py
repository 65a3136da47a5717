"""One proposal: a page of its own, or its row with the panel open."""

from collections.abc import Mapping
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe

from approvals.errors import Refusal
from approvals.models import Drill, Proposal
from approvals.oversight.haste import pace_of
from approvals.tenant_config import config_of
from pages.access import is_htmx, member_view
from pages.frame import frame
from pages.queue import drill_card, queries
from pages.queue.address import queue_came_from
from pages.queue.card import cards_of
from pages.queue.panel import OpenCard
from tenants.models import Member


@require_safe
@member_view
def page(request: HttpRequest, member: Member, proposal_id: UUID) -> HttpResponse:
    form = request.GET.get("form", "")
    if proposal := queries.by_id(proposal_id):
        return show(request, member, proposal, with_panel=True, form=form)
    drill = get_object_or_404(drill_card.placed_drills(member), pk=proposal_id)
    return show(request, member, drill, with_panel=True, form=form)


def show(
    request: HttpRequest,
    member: Member,
    shown: Proposal | Drill,
    *,
    with_panel: bool,
    form: str = "",
    typed: Mapping[str, str] | None = None,
    refusal: Refusal | None = None,
    notice: str = "",
) -> HttpResponse:
    config, pace = config_of(member.tenant), pace_of(member)
    is_open = with_panel or not is_htmx(request)
    if isinstance(shown, Drill):
        card = drill_card.card_of(shown, member, config, pace)
        card = drill_card.opened(card, form, typed, refusal) if is_open else card
    else:
        [card] = cards_of([shown], member, config, pace)
        card = OpenCard(card, form, typed, refusal) if is_open else card
    context = {"card": card, "pace": pace, "refusal": refusal, "notice": notice}
    context["queue_address"] = queue_came_from(request, member)
    status = refusal.status if refusal else 200
    if is_htmx(request):
        return render(request, "pages/queue/answer.html", context, status=status)
    return render(request, "pages/queue/proposal.html", frame(member, config) | context, status=status)
