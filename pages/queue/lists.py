"""The queue, "Needs attention" and the history: as whole pages, and as the rows that an open page lacks."""

from typing import Any
from uuid import UUID

from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.http import require_safe

from approvals.errors import Invalid
from approvals.lifecycle.batches import LARGEST_BATCH
from approvals.models import Effect, Proposal
from approvals.tenant_config import config_of
from formats.durations import span_of
from pages.access import is_htmx, member_view
from pages.frame import frame
from pages.listings import Listing
from pages.queue.batch import recent_batches
from pages.queue.card import cards_of
from pages.queue.panel import OpenCard
from tenants.models import Member

MOST_SHOWN = 200


def _ids(request: HttpRequest, name: str) -> set[UUID]:
    try:
        return {UUID(text) for text in request.GET.get(name, "").split(",")[:MOST_SHOWN] if text}
    except ValueError as error:
        raise BadRequest(f"{name} must list proposal ids.") from error


def _above_the_queue(listing: Listing) -> dict[str, Any]:
    totals = listing.totals
    if listing.filters:
        listing.filters.offer_currencies(totals.currencies)
    oldest = None if listing.is_of_scheduled else totals.oldest
    return {
        "total": totals.count,
        "longest_wait": span_of(timezone.now() - oldest) if oldest else "",
        "batches": recent_batches(listing.member, listing.config) if listing.is_selectable else [],
        "has_batch_rule": any(rule.effect == Effect.BATCH for rule in listing.config.rules.values()),
        "largest_batch": LARGEST_BATCH,
    }


@require_safe
@member_view
def page(request: HttpRequest, member: Member, name: str) -> HttpResponse:
    config = config_of(member.tenant)
    listing = Listing.of(name, member, config, request.GET)
    try:
        rows, next_cursor = listing.page()
    except Invalid as error:
        raise BadRequest(str(error)) from error
    context: dict[str, Any] = frame(member, config) | {"listing": listing, "next_cursor": next_cursor}
    if name == "queue":
        context |= _above_the_queue(listing)
    else:
        context["total"] = listing.count() if listing.kind or name == "history" else context["counts"][name]
    if is_htmx(request):
        return render(request, "pages/queue/catch_up.html", context | _what_the_page_lacks(request, listing, rows))
    by_name = {kind.name: kind for kind in config.kinds.values()}
    context["kinds"] = [k for k in by_name.values() if k.is_active or k.is_tool_call or k.name == listing.kind]
    return render(request, "pages/queue/list.html", context | {"cards": cards_of(rows, member, config)})


def _what_the_page_lacks(request: HttpRequest, listing: Listing, rows: list[Proposal]) -> dict[str, Any]:
    shown, opened = _ids(request, "shown"), _ids(request, "open")
    changed = shown if "all" in request.GET else _ids(request, "changed")
    cards = cards_of(
        [*Proposal.objects.filter(pk__in=changed), *(r for r in rows if r.pk not in shown)],
        listing.member,
        listing.config,
    )
    cards = [OpenCard(card) if card.proposal.pk in opened else card for card in cards]
    staying = listing.proposals().filter(pk__in=shown).values_list("pk", flat=True)
    return {"cards": cards, "staying": {*staying, *(row.pk for row in rows)}}
