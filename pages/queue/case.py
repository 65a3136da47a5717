"""The case behind a proposal, for its panel: what was said, the files, and the questions to the agent."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.utils.translation import gettext as _

from approvals.editing import changed_terms
from approvals.kinds.base import Term
from approvals.kinds.line import as_text
from formats import money
from formats.file_types import SHOWN_BY_BROWSERS
from pages.queue.card import Card


@dataclass(frozen=True)
class Talk:
    source: str  # The connection that it comes from, or nothing if it is the agent's word.
    messages: list[dict[str, Any]]


def _time(text: str | None) -> datetime | None:
    """A year that no clock shows would overflow in the reader's time zone."""
    moment = datetime.fromisoformat(text) if text else None
    return moment if moment and 1 < moment.year < 9999 else None


class Case:
    def __init__(self, card: Card) -> None:
        self.card, self.proposal = card, card.proposal

    @property
    def talks(self) -> list[Talk]:
        speakers = {"customer": _("Customer"), "agent": _("Agent"), "staff": _("Staff")}
        found = [(result["connection"], result.get("messages")) for result in self.proposal.check_results]
        return [
            Talk(source, [each | {"who": speakers.get(each["from"], ""), "at": _time(each["at"])} for each in messages])
            for source, messages in [*found, ("", self.proposal.conversation)]
            if messages
        ]

    @property
    def files(self) -> list[dict[str, Any]]:
        base = f"/t/{self.card.config.tenant.slug}/attachments/"
        return [
            each | {"url": base + each["id"], "is_photo": each["content_type"] in SHOWN_BY_BROWSERS}
            for each in self.proposal.attachments
        ]

    @property
    def questions(self) -> list[dict[str, Any]]:
        files = {each["id"]: each for each in self.files}
        return [
            each
            | {
                "who": self.card.config.name_of(each["member"]),
                "files": [files[name] for name in each.get("attachments", []) if name in files],
                "changes": self._changes(**each["revision"]) if "revision" in each else [],
            }
            for each in self.proposal.questions
        ]

    def _changes(self, before: dict[str, Any], after: dict[str, Any]) -> list[tuple[str, str, str]]:
        def shown(term: Term, value: Any) -> str:
            if term.control == "amount" and self.proposal.currency and money.PLAIN_DECIMAL.fullmatch(as_text(value)):
                return money.display(value, self.proposal.currency)
            return "—" if value is None else as_text(value)

        terms = changed_terms(self.card.kind, before, after)
        return [(term.label, shown(term, was), shown(term, term.value)) for term, was in terms]

    @property
    def picks(self) -> list[str]:
        usual = [
            _("What exactly did the customer ask for?"),
            _("How did you work out these terms?"),
            _("Is there a photo or a document?"),
        ]
        return list(self.card.kind.questions or usual)
