"""The queue, "Needs attention" and the history: as whole pages, and as the rows that an open page lacks."""

from typing import Any
from uuid import UUID

from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods

from approvals.errors import Invalid
from approvals.lifecycle.batches import LARGEST_BATCH
from approvals.models import Drill, Effect, Proposal
from approvals.oversight.haste import Pace, pace_of
from approvals.tenant_config import config_of
from formats.durations import span_of
from pages.access import member_view
from pages.frame import frame
from pages.listings import Listing
from pages.queue import drill_card
from pages.queue.batch import recent_batches
from pages.queue.card import Card, cards_of
from pages.queue.drill_rows import drills_among
from pages.queue.panel import OpenCard
from tenants.models import Member

MOST_SHOWN = 2000


def _ids(request: HttpRequest, name: str) -> set[UUID]:
    try:
        return {UUID(text) for text in request.POST.get(name, "").split(",")[:MOST_SHOWN] if text}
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


@csrf_exempt  # A post only reads. A token would stop an open page once its person has signed in anew in another tab.
@require_http_methods(["GET", "HEAD", "POST"])
@member_view
def page(request: HttpRequest, member: Member, name: str) -> HttpResponse:
    """A post names the rows that an open page has, and gets what it lacks."""
    config, is_catching_up = config_of(member.tenant), request.method == "POST"
    listing = Listing.of(name, member, config, request.GET)
    try:
        rows, next_cursor = listing.page(only_positions=is_catching_up)
    except Invalid as error:
        raise BadRequest(str(error)) from error
    context: dict[str, Any] = frame(member, config, listing) | {"listing": listing, "next_cursor": next_cursor}
    if name == "queue":
        context |= _above_the_queue(listing)
    elif not (listing.cursor or next_cursor):  # Counting would only repeat the search.
        context["total"] = len(rows)
    else:
        context["total"] = listing.count() if listing.kind or name == "history" else context["counts"][name]
    pace = context["pace"] = pace_of(member)
    shown = _ids(request, "shown")
    # A page that is not in use tells of new rows on the desktop, which a drill must never set off.
    may_add = "Mehet-Unattended" not in request.headers
    drills = drills_among(rows, listing, shown=shown, is_last_page=not next_cursor, may_add=may_add)
    if is_catching_up:
        lacking = _what_the_page_lacks(request, listing, rows, drills, pace)
        return render(request, "pages/queue/catch_up.html", context | lacking)
    by_name = {kind.name: kind for kind in config.kinds.values()}
    context["kinds"] = [k for k in by_name.values() if k.is_active or k.is_tool_call or k.name == listing.kind]
    cards = _with_drills(
        cards_of(rows, member, config, pace),
        [drill_card.card_of(each, member, config, pace) for each in drills],
        listing,
    )
    return render(request, "pages/queue/list.html", context | {"cards": cards})


def _with_drills(cards: list[Card], drills: list[Card], listing: Listing) -> list[Card]:
    if not drills:
        return cards
    return sorted(cards + drills, key=lambda card: listing.position_of(card.proposal), reverse=listing.order.descending)


def _what_the_page_lacks(
    request: HttpRequest, listing: Listing, rows: list[Proposal], drills: list[Drill], pace: Pace
) -> dict[str, Any]:
    member, config = listing.member, listing.config
    shown, opened = _ids(request, "shown"), _ids(request, "open")
    changed, on_page = _ids(request, "changed"), {row.pk for row in rows}
    lacking = Proposal.objects.filter(pk__in=changed | (on_page - shown))
    proposals = sorted(lacking, key=listing.position_of, reverse=listing.order.descending)
    cards = [
        OpenCard(card) if card.proposal.pk in opened else card for card in cards_of(proposals, member, config, pace)
    ]
    # An id that is no proposal's is a drill's, which may have been decided on another page.
    unknown = changed - {each.pk for each in proposals}
    others = drill_card.placed_drills(member).filter(pk__in=unknown) if unknown else []
    made_up = [
        drill_card.card_of(each, member, config, pace)
        for each in [*others, *(each for each in drills if each.pk not in shown)]
    ]
    made_up = [drill_card.opened(card) if card.proposal.pk in opened else card for card in made_up]
    # A row that more urgent ones have pushed off the page stays. It is still in the list.
    gone = shown - on_page - {each.pk for each in proposals if each.is_settled and listing.name == "queue"}
    staying = listing.proposals().filter(pk__in=gone).values_list("pk", flat=True) if gone else []
    return {
        "cards": _with_drills(cards, made_up, listing),
        "staying": {*staying, *on_page, *(drill.pk for drill in drills)},
    }
