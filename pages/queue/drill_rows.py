"""Which drills stand among the rows of a queue, and where."""

from collections.abc import Collection, Sequence
from uuid import UUID

from approvals.drills import running
from approvals.models import Drill, Proposal, State
from pages.listings import Listing
from pages.queue.drill_card import card_of


def drills_among(
    rows: Sequence[Proposal], listing: Listing, *, shown: Collection[UUID], is_last_page: bool, may_add: bool
) -> list[Drill]:
    """`shown` is what the page has already.

    A drill enters a page only beside a real row. The counts leave it out, so alone it would give itself away.
    """
    if not listing.is_selectable or listing.show == "stuck":
        return []
    waiting = [row for row in rows if row.state == State.PENDING]
    arriving = [row for row in waiting if row.pk not in shown] if may_add else []
    drills = []
    for drill in running.open_drills(listing.member, listing.config):
        if drill.pk in shown:
            drills.append(drill)
        elif arriving and (drill.placed_at or running.place(drill, _neighbour(arriving, shown))):
            card, last = card_of(drill, listing.member, listing.config), None if is_last_page else waiting[-1]
            # The member's limits may have changed or run out since it was invented.
            if listing.admits(card.proposal) and _is_on_page(card.proposal, listing, last) and card.can_approve:
                drills.append(drill)
    return drills


def _neighbour(arriving: Sequence[Proposal], shown: Collection[UUID]) -> Proposal:
    return arriving[0] if shown else running.DICE.choice(arriving)


def _is_on_page(facade: Proposal, listing: Listing, last: Proposal | None) -> bool:
    def is_before(one: str, other: str) -> bool:
        return one > other if listing.order.descending else one < other

    position = listing.position_of(facade)
    is_past_start = not listing.cursor or is_before(listing.cursor, position)
    return is_past_start and (last is None or is_before(position, listing.position_of(last)))
