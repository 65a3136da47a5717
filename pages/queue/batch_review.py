"""What a batch would hold, and what it would leave out. It only reads: each decision checks all of this again."""

import re
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from urllib.parse import urlencode
from uuid import UUID

from django.utils.translation import gettext as _

from approvals.assessment.assess import ON_HOLD
from approvals.errors import Invalid
from approvals.lifecycle.batches import LARGEST_BATCH, Selection
from approvals.models import Proposal, Verdict
from approvals.rules.batching import why_not_in_a_batch
from approvals.tenant_config import TenantConfig
from formats import money
from formats.messages import translated
from pages.listings import Listing
from pages.queue.card import Card, cards_of
from pages.queue.drill_card import drill_cards
from tenants.models import Member

SELECTED = re.compile(r"([0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}):([0-9]{1,9})")
MOST_TRIED = 4 * LARGEST_BATCH  # A queue also holds some that its reader only watches, and cannot approve.


@dataclass(frozen=True)
class LeftOut:
    proposal_id: UUID
    card: Card | None
    why: str


def selection_in(fields: Iterable[str]) -> Selection:
    selection: dict[UUID, int] = {}
    for text in fields:
        found = SELECTED.fullmatch(text.strip())
        if found is None or selection.setdefault(UUID(found[1]), int(found[2])) != int(found[2]):
            raise Invalid(
                [("proposal", _("Name each proposal once, as its id, a colon and the version that you saw."))]
            )
    return selection


def all_allowed(listing: Listing) -> Selection:
    """The first of a list that its reader can approve together."""
    allowed = listing.order.rows(listing.proposals().filter(is_batchable=True, is_stuck=False), None)
    cards = [card for card in cards_of(list(allowed[:MOST_TRIED]), listing.member, listing.config) if card.can_approve]
    return {card.proposal.pk: card.proposal.version for card in cards[:LARGEST_BATCH]}


def _cards_by_id(ids: Iterable[UUID], member: Member, config: TenantConfig) -> dict[UUID, Card]:
    return {card.proposal.pk: card for card in cards_of(list(Proposal.objects.filter(pk__in=ids)), member, config)}


def named(reasons: Mapping[UUID, str], member: Member, config: TenantConfig) -> list[LeftOut]:
    cards = _cards_by_id(reasons, member, config)
    return [LeftOut(pk, cards.get(pk), why) for pk, why in reasons.items()]


def _field(card: Card) -> str:
    return f"{card.proposal.pk}:{card.proposal.version}"


class Review:
    def __init__(self, selection: Selection, verdict: str, back: str, member: Member, config: TenantConfig) -> None:
        self.selection, self.is_approval, self.back = selection, verdict == Verdict.APPROVE, back
        self.shown_at = str(time.time_ns() // 1_000_000)
        self.cards: list[Card] = []
        self.left_out: list[LeftOut] = []
        cards = _cards_by_id(selection, member, config)
        drills = drill_cards(selection.keys() - cards.keys(), member, config)
        for pk, version in selection.items():
            if pk in drills:
                self.left_out.append(LeftOut(pk, drills[pk], _("This one has to be decided by itself.")))
            elif why := self._why_left_out(cards[pk], version) if pk in cards else _("There is no such proposal."):
                self.left_out.append(LeftOut(pk, cards.get(pk), why))
            else:
                self.cards.append(cards[pk])

    def _why_left_out(self, card: Card, version: int) -> str:
        proposal = card.proposal
        if not card.is_pending:
            return _("That cannot be done, because the proposal is %(state)s.") % {
                "state": proposal.get_state_display().lower()
            }
        if proposal.version != version:
            return _("The proposal has changed since you saw it. Look at it again.")
        if proposal.is_on_hold:
            return translated(ON_HOLD)
        if not self.is_approval:
            return ""
        if card.holder is None:
            return str(card.authority.refusal_for(card.member))
        if self._is_over_today(card, card.member):
            return _("With those before it, this is above what is left of your daily limit.")
        if self._is_over_today(card, card.holder):
            return _("With those before it, this is above what is left of the daily limit of %s.") % card.holder
        return why_not_in_a_batch(proposal, card.config)

    def _is_over_today(self, card: Card, person: Member) -> bool:
        """A stand-in's approval counts toward the daily limits of both."""
        if (left := card.authority.left_today(person)) is None:
            return False
        theirs = (each.proposal for each in [*self.cards, card] if person in (each.member, each.holder))
        return sum(each.amount_minor or 0 for each in theirs if each.currency == card.proposal.currency) > left

    def _query(self, fields: Iterable[str], verdict: str) -> str:
        return "?" + urlencode({"verdict": verdict, "back": self.back, "proposal": list(fields)}, doseq=True)

    @property
    def fields(self) -> list[str]:
        return [_field(card) for card in self.cards]

    @property
    def lines(self) -> list[tuple[Card, str]]:
        """Each card, with the address of this review without it."""
        verdict, fields = Verdict.APPROVE if self.is_approval else Verdict.REJECT, self.fields
        return [(card, self._query((each for each in fields if each != _field(card)), verdict)) for card in self.cards]

    @property
    def as_rejection(self) -> str:
        return self._query((f"{pk}:{version}" for pk, version in self.selection.items()), Verdict.REJECT)

    @property
    def total(self) -> str:
        return money.display_sums((card.proposal.amount_minor, card.proposal.currency) for card in self.cards)

    @property
    def reject_reasons(self) -> list[str]:
        """Those that every kind in the batch offers."""
        offered = [card.kind.reject_reasons for card in self.cards]
        return [reason for reason in offered[0] if all(reason in each for each in offered)] if offered else []
