"""A proposal as a Slack message. Everyone in a channel sees the same one, so who may decide is judged at the click."""

from typing import Any

from django.conf import settings
from django.utils.text import Truncator
from django.utils.translation import gettext as _

from approvals.models import Proposal, State
from approvals.tenant_config import TenantConfig
from formats.messages import translated
from pages.queue.card import Card
from pages.queue.chips import chips_of
from pages.queue.panel import Panel
from slack_app import blocks
from slack_app.blocks import Block
from tenants.models import Member

MOST_WARNINGS = 5  # A card with a warning says Review, and the dialog shows them all.
MOST_FACTS = 10
LONGEST_REASON = 300


def shared_card(proposal: Proposal, config: TenantConfig) -> Card:
    return Card(proposal, Member(), config)


def needs_review(card: Card) -> bool:
    """The page's row has room to point at a note. Here only the dialog shows it."""
    return card.needs_review or bool(card.proposal.notes) or not blocks.fits(card.line.sentence)


def reference(card: Card) -> str:
    return f"{card.proposal.pk}:{card.proposal.version}"


def page_link(card: Card) -> Block:
    return blocks.link(settings.BASE_URL + card.url, _("Open in Mehet"))


def heading(card: Card) -> list[Block]:
    claims = [part.text for part in card.line.parts if part.role == "claim"]
    unchecked = [blocks.small(_("“%s” is the agent’s word, and not checked.") % claims[0])] if claims else []
    return [blocks.section(card.line.sentence), *([] if card.proposal.erased_at else unchecked)]


def facts_of(card: Card) -> list[str]:
    panel = Panel(card)
    facts = [f"{label}: {translated(value, card.proposal.currency)}" for label, value in panel.facts]
    return facts + ([f"{_('Customer’s 30 days in Mehet')}: {panel.customer_total}"] if panel.customer_total else [])


def warnings_of(card: Card) -> list[str]:
    return [f"⚠ {card.told(flag['message'])}" for flag in card.flags]


def _buttons(card: Card) -> list[Block]:
    if not card.is_pending or card.proposal.is_on_hold:
        return []
    buttons = [blocks.button(_("Reject…"), "reject", reference(card))]
    if needs_review(card):
        buttons.insert(0, blocks.button(_("Review"), "review", reference(card)))
    elif card.authority.candidates and not card.awaits_checks:
        buttons.insert(0, blocks.button(_("Approve"), "approve", reference(card), "primary"))
    return [{"type": "actions", "elements": buttons}]


def chips(card: Card) -> list[str]:
    """Without those of warnings, which are shown in full."""
    words = [_("Edited from %(amount)s") % {"amount": card.proposed_amount}] if card.proposed_amount else []
    has_warnings = card.is_pending and card.flags
    return words + [chip.text for chip in chips_of(card) if not (has_warnings and chip.tone in ("warn", "bad"))]


def _standing(card: Card) -> Block:
    words = chips(card)
    words += [_("by %(who)s") % {"who": card.decided_by}] if card.decided_by else []
    approvers = [card.name_on(each) for each in card.decisions if card.is_pending and each.is_standing_approval]
    words += [_("Approved so far by %s") % ", ".join(approvers)] if approvers else []
    words += [_("Overdue")] if card.is_overdue and not card.proposal.is_on_hold else []
    words += [card.cause] if card.proposal.needs_attention and card.cause else []
    block = blocks.section(" · ".join(words) or _("Waits for a decision"))
    if card.proposal.state == State.APPROVED or approvers:
        # It stands apart, where the second click of a double click cannot land on it.
        block["accessory"] = blocks.button(_("Undo"), "undo", reference(card))
    return block


def message_of(card: Card) -> dict[str, Any]:
    shown, agent = heading(card), card.config.name_of(card.proposal.proposer_id)
    if card.line.reason and not card.proposal.erased_at:  # It is labelled, or it could pass for a checked fact.
        said = _("%(agent)s says") % {"agent": agent}
        shown.append(blocks.small(f"{said}: “{Truncator(card.line.reason).chars(LONGEST_REASON)}”"))
    if card.is_pending:
        shown += map(blocks.section, warnings_of(card)[:MOST_WARNINGS])
        facts = " · ".join(facts_of(card)[:MOST_FACTS])
        shown += [blocks.section(f"{_('Checked')}: {facts}")] if facts else []
    proposer = blocks.text(agent)
    shown += [_standing(card), *_buttons(card), {"type": "context", "elements": [proposer, page_link(card)]}]
    return {"text": blocks.text(card.line.sentence)["text"], "blocks": shown, "parse": "none"}
