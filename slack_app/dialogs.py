"""The dialogs that one member opens from a card."""

import time
from collections.abc import Iterator

from django.utils.translation import gettext as _

from approvals.lifecycle.preconditions import LONGEST_REASON
from pages.queue.card import Card
from pages.queue.panel import Panel
from slack_app import blocks, cards
from slack_app.blocks import Block
from tenants.audit.audit_log import digest

MOST_REASONS = 100


def _metadata(card: Card, version: int) -> str:
    return f"{card.proposal.pk}:{version}:{time.time_ns() // 1_000_000}"


def notice(words: object, link: Block | None = None) -> Block:
    shown = [blocks.section(words), *([{"type": "section", "text": link}] if link else [])]
    return blocks.dialog("Mehet", shown, close=_("Close"))


def _labelled(label: object, words: object) -> str:
    """Further lines are marked, so that none can pass for another speaker's or another field's."""
    return "\n│ ".join(f"{label} {words}".splitlines())


def _terms(panel: Panel) -> Iterator[str]:
    unchecked = f" ({_('The agent’s word; not checked')})"
    for change in panel.changes:
        steps = [f"{change['before'] or '—'}{unchecked}", *filter(None, [change["proposed"]]), change["after"] or "—"]
        yield _labelled(f"{change['label']}:", " → ".join(steps))
    for detail in panel.details:
        value = f"{detail.was} → {detail.value}" if detail.was else detail.value
        yield _labelled(f"{detail.label}:", value + (unchecked if detail.is_claim else ""))
    yield from (f"{relation} {other.line.sentence}" for relation, other in panel.related)


def _exchanges(panel: Panel) -> Iterator[str]:
    yield from (_labelled(f"{moment.sentence}:", moment.note) for moment in panel.notes)
    agent = {"who": panel.proposer}
    for question in panel.case.questions:
        yield _labelled(_("%(who)s asked:") % question, question["text"])
        if not question["answered_at"]:
            yield _("Waiting for an answer. You can still decide.")
        elif question.get("trouble") == "no_answer":
            yield _labelled(_("%(who)s could not answer:") % agent, question["answer"])
        else:
            yield _labelled(_("%(who)s answered:") % agent, question["answer"])
        if question.get("trouble") == "terms_refused":
            yield _("It tried to change the terms, and Mehet refused that. They are as shown here.")
        yield from (_labelled(f"{label}:", f"{before} → {after}") for label, before, after in question["changes"])


def _parts(panel: Panel) -> Iterator[tuple[str, list[str]]]:
    card, proposal, agent = panel.card, panel.proposal, {"agent": panel.proposer}
    yield "", [card.line.sentence, *cards.warnings_of(card), *cards.chips(card), *_exchanges(panel)]
    yield _("Terms"), [*_terms(panel), *filter(None, [panel.customer_past])]
    yield _("Checked"), cards.facts_of(card)
    evidence = [f"{each['label']} {each['url']}".strip() for each in proposal.evidence]
    yield _("%(agent)s says") % agent, [*filter(None, [proposal.rationale]), *evidence]
    for talk in panel.case.talks:
        told = _("The conversation, as %(agent)s tells it") % agent
        title = _("Latest messages in %(where)s") % {"where": talk.source} if talk.source else told
        yield title, [_labelled(f"{message['who']}:", message["text"]) for message in talk.messages]


def review(card: Card) -> Block:
    """It offers Approve only if it shows all that the page would. Otherwise it links to the page."""
    shown: list[Block] = []
    parts = [(title, texts) for title, texts in _parts(Panel(card)) if texts]
    for title, texts in parts:
        shown += [{"type": "header", "text": blocks.text(title, 150)}] if title else []
        shown += map(blocks.section, texts)
    is_whole = all(blocks.fits(each) for _title, texts in parts for each in texts)
    if card.proposal.attachments or not is_whole or len(shown) + 2 > blocks.MOST_IN_A_DIALOG:
        return notice(_("This case has files, or is too long for Slack. Review it on its page."), cards.page_link(card))
    if not card.can_approve:
        shown.append(blocks.section(_why_not(card)))
    shown.append({"type": "context", "elements": [cards.page_link(card)]})
    submit = (_("Approve anyway") if card.flags else _("Approve")) if card.can_approve else ""
    metadata = _metadata(card, card.proposal.version)
    return blocks.dialog(
        _("Review"), shown, close=_("Close"), submit=submit, callback_id="approve", private_metadata=metadata
    )


def _why_not(card: Card) -> str:
    if not card.member.is_supervisor:
        return _("Only a supervisor can decide proposals.")
    if card.awaits_checks:
        return _("Its checks have not answered yet. Wait for them, and look at it again.")
    return str(card.authority.refusal_for(card.member)) if card.holder is None else _("It cannot be approved as it is.")


def reject(card: Card, version: int) -> Block:
    def field(name: str, label: str, element: Block, *, is_optional: bool) -> Block:
        element |= {"action_id": name}
        return {
            "type": "input",
            "block_id": name,
            "label": blocks.text(label),
            "element": element,
            "optional": is_optional,
        }

    reasons = card.kind.reject_reasons[:MOST_REASONS]
    options = [{"text": blocks.text(each, blocks.LONGEST_LABEL), "value": pick_of(each)} for each in reasons]
    shown = [blocks.section(card.line.sentence), blocks.small(_("Why reject it? The agent receives the reason."))]
    shown += (
        [field("pick", _("Reason"), {"type": "static_select", "options": options}, is_optional=True)] if options else []
    )
    typed = {"type": "plain_text_input", "multiline": True, "max_length": LONGEST_REASON}
    shown.append(
        field("reason", _("Or type another reason") if options else _("Reason"), typed, is_optional=bool(options))
    )
    metadata = _metadata(card, version)
    return blocks.dialog(
        _("Reject"), shown, close=_("Cancel"), submit=_("Reject"), callback_id="reject", private_metadata=metadata
    )


def pick_of(reason: str) -> str:
    """A digest, since a value is short, and an admin may reorder the reasons while the dialog is open."""
    return digest(reason)[:16]
