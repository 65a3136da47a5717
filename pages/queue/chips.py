"""The short labels on a row: what was checked, who is needed, and what became of it."""

from dataclasses import dataclass
from typing import Literal

from django.utils.text import capfirst
from django.utils.translation import gettext as _

from approvals.models import State
from pages.queue.card import Card


@dataclass(frozen=True)
class Chip:
    text: str
    tone: Literal["plain", "ok", "warn", "bad", "news"] = "plain"


def chips_of(card: Card) -> list[Chip]:
    if not card.is_pending:
        return [_state_chip(card)]
    return [chip for chip in (_question_chip(card), _fact_chip(card), _authority_chip(card)) if chip]


def _question_chip(card: Card) -> Chip | None:
    if not (questions := card.proposal.questions):
        return None
    if card.proposal.is_asked:
        return Chip(_("Waits for an answer"))
    return Chip(_("Answered, with new terms") if "revision" in questions[-1] else _("Answered"), "news")


def _fact_chip(card: Card) -> Chip | None:
    proposal, flags = card.proposal, card.flags
    if flags:
        more = f" +{len(flags) - 1}" if len(flags) > 1 else ""
        return Chip(card.told(flags[0]["message"]) + more, "bad" if card.obstacle else "warn")
    if not proposal.checks_digest:
        return None
    if proposal.checked_at is None or card.awaits_checks:
        return Chip(_("Not checked yet") if proposal.unreachable_since else _("Checking…"))
    return Chip(
        next((card.told(result["text"]) for result in proposal.check_results if result["text"]), _("Checked")), "ok"
    )


def _authority_chip(card: Card) -> Chip | None:
    if card.proposal.is_stuck:
        # Where some can still give an approval, "nobody" would contradict their button.
        return Chip(_("Too few approvers") if card.authority.candidates else _("Nobody can approve"), "bad")
    given = len(card.authority.standing)
    needed, notes = given + card.authority.outstanding, []
    if needed > 1:
        notes.append(_("%(given)d of %(needed)d approvals") % {"given": given, "needed": needed})
    if card.authority.missing_teams and card.authority.outstanding == 1:
        notes.append(_("needs %s") % card.config.team_names(card.authority.missing_teams))
    if card.can_reject and card.holder and card.holder != card.member:
        notes.append(_("for %s") % card.holder.name)
    if starts := card.starts:
        notes.append(_("not before %s") % starts)
    if card.proposal.passed_to_id:
        notes.append(_("passed to %s") % card.config.team_names([card.proposal.passed_to_id]))
    if card.proposal.is_escalated and card.kind.escalate_to_id:
        notes.append(_("escalated to %s") % card.config.team_names([card.kind.escalate_to_id]))
    return Chip(capfirst(" · ".join(notes))) if notes else None


def _state_chip(card: Card) -> Chip:
    proposal = card.proposal
    match proposal.state:
        case State.EXECUTING if proposal.accepted_at:
            return Chip(_("Sent, waiting for %s") % card.target)
        case State.APPROVED | State.EXECUTING if card.config.is_paused_or_suspended(proposal) and not proposal.lease:
            return Chip(_("Approved · paused"), "warn")
        case State.APPROVED if proposal.is_scheduled:
            return Chip(_("Scheduled for %s") % card.starts)
        case State.APPROVED if proposal.run_at is None:
            return Chip(_("Approved · waits for an earlier proposal"))
        case State.APPROVED if proposal.unreachable_since and not card.undo_seconds_left:
            return Chip(_("Approved · waits until it can be checked"))
        case State.EXECUTING:
            return Chip(_("Sending…") if proposal.lease else _("No luck yet · trying again"))
        case State.EXECUTED if proposal.error:
            return Chip(_("Carried out, with a notice"), "warn")
        case State.EXECUTED if proposal.needs_attention:
            return Chip(_("It happened after all"), "warn")
        case State.EXECUTED if proposal.is_provisional:
            return Chip(_("Accepted · pending at %s") % card.target)
        case State.EXECUTED:
            return Chip(" · ".join(filter(None, [str(card.kind.shape.done), proposal.reference[:40]])), "ok")
        case State.FAILED:
            return Chip(_("Failed · it did not happen"), "bad")
        case State.UNKNOWN:
            return Chip(_("Unknown · it may have happened"), "warn")
    return Chip(proposal.get_state_display())
