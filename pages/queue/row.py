"""A card as the ready texts of its row. A queue has fifty rows, and a template is slow at working things out."""

import html
import re
from functools import cache
from typing import Any

from django.utils.safestring import SafeString, mark_safe
from django.utils.text import Truncator
from django.utils.translation import get_language
from django.utils.translation import gettext as _

from approvals.kinds.line import Line, Part
from pages.listings import Listing
from pages.queue.card import Card
from pages.queue.chips import chips_of

LONGEST_REASON = 300
SHORT_ID = re.compile(r"(?=.*-)\S{1,16}")  # A browser would break it after its dash.


@cache
def _labels(language: str) -> dict[str, str]:
    return {
        "approve": _("Approve"),
        "reject": _("Reject"),
        "edit": _("Edit"),
        "ask": _("Ask the agent…"),
        "undo": _("Undo"),
        "review": _("Review"),
        "details": _("Details"),
        "close": _("Close"),
        "claim": _("The agent’s word; not checked"),
        "select": _("Select: %(line)s"),
    }


def _part(part: Part) -> str:
    text = html.escape(part.text)
    if part.role == "claim":
        return f'<bdi class="claim" title="{html.escape(_labels(get_language())["claim"])}">{text}</bdi>'
    if part.role == "words":
        return text
    return f'<bdi class="{part.role}{" whole" if SHORT_ID.fullmatch(part.text) else ""}">{text}</bdi>'


def marked_up(line: Line) -> SafeString:
    return mark_safe("".join(map(_part, line.parts)))  # noqa: S308  # Each part escapes its text.


def _button(card: Card) -> str:
    can_approve = card.can_approve
    if can_approve and not card.needs_review and not card.is_slowed:
        return "approve"
    if card.has_own_approval:
        return "undo"
    return "review" if can_approve or card.can_recover or (card.can_reject and card.obstacle) else "details"


def row_of(card: Card, listing: Listing | None = None) -> dict[str, Any]:
    """Without a listing it answers a click, and has to fit any list."""
    proposal, reason, labels = card.proposal, card.line.reason, _labels(get_language())
    is_open = card.can_reject and not card.can_undo
    is_selectable = is_open and (not listing or listing.is_selectable)
    return {
        "id": str(proposal.pk),
        "url": mark_safe(card.url),  # noqa: S308  # It is made of a slug and an id.
        "sequence": str(proposal.sequence),
        "version": str(proposal.version),
        "state": proposal.state,
        "pace": "hasty" if card.pace.is_hasty else "calm",
        "position": listing.position_of(proposal) if listing else "",
        "select": labels["select"] % {"line": card.line.sentence} if is_selectable else "",
        "is_batchable": proposal.is_batchable and card.can_approve,
        "line": marked_up(card.line),
        "reason": Truncator(reason).chars(LONGEST_REASON) if len(reason) > LONGEST_REASON else reason,
        "edited_from": card.proposed_amount,
        "notes": proposal.notes,
        "chips": chips_of(card),
        "undo_seconds": str(card.undo_seconds_left or ""),
        "decided_by": card.decided_by,
        "is_overdue": card.is_overdue,
        "clock": card.clock,
        "has_dates": not listing or listing.name == "history",
        "is_open": is_open,
        "can_ask": card.can_ask,
        "button": _button(card),
        "labels": labels,
        "has_panel": hasattr(card, "panel"),
        "cause": card.cause,
    }
