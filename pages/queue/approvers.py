"""The part of the panel that says which rules applied, who has approved, and who still can."""

from django.utils.text import get_text_list
from django.utils.translation import gettext as _

from approvals.rules.wording import demand
from pages.queue.card import Card

MOST_NAMED = 8


class Approvers:
    def __init__(self, card: Card) -> None:
        self.card = card

    @property
    def rules(self) -> list[tuple[str, str]]:
        """A rule may have changed since a proposal settled, so only its name is given then."""
        current = self.card.config.rules if self.card.is_pending else {}
        return [(name, demand(current[name]) if name in current else "") for name in self.card.proposal.rules_applied]

    @property
    def given(self) -> str:
        standing = [each for each in self.card.decisions if each in self.card.authority.standing]
        return get_text_list([*map(self.card.name_on, standing)], _("and"))

    @property
    def missing_teams(self) -> str:
        return self.card.config.team_names(self.card.authority.missing_teams)

    @property
    def possible(self) -> str:
        candidates = self.card.authority.candidates
        if len(candidates) > 1 and len(candidates) == len(self.card.config.supervisors):
            return _("Any supervisor")
        names = [
            self.card.config.acting_for(each.name, None if holder == each else holder.pk) for each, holder in candidates
        ]
        more = [_("%d others") % (len(names) - MOST_NAMED)] if len(names) > MOST_NAMED else []
        return get_text_list([*names[:MOST_NAMED], *more], _("or"))

    @property
    def why_not_you(self) -> str:
        card = self.card
        return str(card.authority.refusal_for(card.member)) if card.can_reject and card.holder is None else ""
