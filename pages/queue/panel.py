"""What opens under a row: the terms in full, the agent's words, the timeline and the forms."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import urlsplit

from django.db.models import Q
from django.utils import timezone
from django.utils.functional import cached_property
from django.utils.translation import gettext as _

from approvals.editing import input_name, typed_form
from approvals.errors import Conflict, Invalid, Refusal
from approvals.kinds.base import Term, label_of
from approvals.kinds.line import as_text
from approvals.kinds.tool_call import written
from approvals.models import Proposal, State
from formats import money
from formats.durations import span_of
from formats.hidden_text import has_hidden
from pages.queue import queries
from pages.queue.approvers import Approvers
from pages.queue.card import Card
from pages.queue.case import Case
from pages.queue.customer_past import past_of
from pages.queue.timeline import Moment, timeline

LONG_TEXT = 60  # Characters from which a value gets a paragraph of its own.
LONGEST_JSON = 4000
MOST_RELATED = 10


@dataclass(frozen=True)
class Detail:
    label: str
    value: str
    was: str = ""
    link: str = ""
    is_claim: bool = False

    @property
    def is_long(self) -> bool:
        return len(self.value) + len(self.was) > LONG_TEXT


@dataclass(frozen=True)
class Input:
    name: str
    term: Term
    text: str
    error: str
    stored: str  # What it says now, where a refused form holds something else.


def host_of_link(url: str) -> str:
    """The host that a link leads to, or nothing where the text must not become a link."""
    try:
        parts = urlsplit(url)
        plain = url.lower().startswith(("http://", "https://")) and not has_hidden(url) and "\\" not in url
        return (parts.hostname or "").encode("idna").decode() if plain and not any(map(str.isspace, url)) else ""
    except ValueError:
        return ""


def _pretty(value: object) -> str:
    text = json.dumps(value, indent=2, ensure_ascii=False)
    return text if len(text) <= LONGEST_JSON else text[:LONGEST_JSON] + "\n…"


class Panel:
    def __init__(
        self, card: Card, form: str = "", typed: Mapping[str, str] | None = None, refusal: Refusal | None = None
    ) -> None:
        self.card, self.proposal, self.typed, self.refusal = card, card.proposal, typed or {}, refusal
        self.case = Case(card)
        # A refused form is shown again whatever has happened, so that nothing typed is lost.
        offered = {"edit": self.can_edit, "reject": card.can_reject, "note": self.can_note, "pass": bool(self.teams)}
        offered |= {"correct": self.can_correct, "ask": self.card.can_ask}
        if form == "resolve" and self.can_correct:
            form = "correct"
        self.form = form if form in offered and (offered[form] or (refusal and typed)) else ""

    @property
    def can_edit(self) -> bool:
        is_open = self.card.can_reject and not self.proposal.sent_under_key
        return is_open and bool(self.card.kind.editable_terms(self.proposal.payload))

    @property
    def can_note(self) -> bool:
        return self.card.member.is_supervisor and not self.proposal.erased_at

    @property
    def can_correct(self) -> bool:
        return self.can_note and self.proposal.state == State.EXECUTED

    @property
    def teams(self) -> list[str]:
        """Those that it can be passed to."""
        teams = self.card.config.teams.items() if self.card.can_reject else ()
        return [
            name for pk, name in teams if pk != self.proposal.passed_to_id and self.card.authority.candidates_in(pk)
        ]

    @property
    def notes(self) -> list[Moment]:
        return [moment for moment in self.timeline if moment.is_remark and moment.note]

    @property
    def proposer(self) -> str:
        return self.card.config.name_of(self.proposal.proposer_id)

    @property
    def action(self) -> str:
        """The button promises the action only where this approval is the last."""
        authority = self.card.authority
        if authority.outstanding > 1:
            given = len(authority.standing)
            return _("Give approval %(nth)d of %(all)d") % {"nth": given + 1, "all": given + authority.outstanding}
        return self.card.kind.shape.action(self.proposal.payload)

    @property
    def details(self) -> list[Detail]:
        kind, payload = self.card.kind, self.proposal.payload
        if kind.is_tool_call:
            target = [Detail(label_of(name), payload[name]) for name in ("connection", "tool")]
            return target + [Detail(written(name), written(value)) for name, value in payload["arguments"].items()]
        original = self.proposal.original_payload or payload
        order = [name for name in {**kind.shape.sample(), **original, **payload} if name in original or name in payload]
        return [
            Detail(
                label_of(name),
                self._shown(name, payload),
                was=(self._shown(name, original) or "—") if original.get(name) != payload.get(name) else "",
                link=kind.link_to_subject(payload) if name == kind.shape.subject_field else "",
                is_claim=name == "customer_name",
            )
            for name in order
            if not (name == "changes" and self.changes)
        ]

    def _shown(self, name: str, payload: dict[str, object]) -> str:
        if name == self.card.kind.shape.amount_field and name in payload and self.proposal.currency:
            return money.display(str(payload[name]), self.proposal.currency)
        return as_text(payload.get(name, ""))

    @property
    def changes(self) -> list[dict[str, str]]:
        if self.proposal.family != "contract_change":
            return []
        proposed = (self.proposal.original_payload or self.proposal.payload)["changes"]
        return [
            {
                "label": label_of(change["field"]),
                "before": "" if change["from"] is None else as_text(change["from"]),
                "after": "" if change["to"] is None else as_text(change["to"]),
                "proposed": as_text(first["to"]) if first["to"] != change["to"] else "",
            }
            for change, first in zip(self.proposal.payload["changes"], proposed, strict=True)
        ]

    @property
    def approvers(self) -> Approvers:
        return Approvers(self.card)

    @property
    def facts(self) -> list[tuple[str, str]]:
        pairs = (pair for result in self.proposal.check_results for pair in result["facts"])
        return list(dict.fromkeys((label_of(path.replace(".", " ")), value) for path, value in pairs))

    @property
    def checked_in(self) -> str:
        return ", ".join(dict.fromkeys(result["connection"] for result in self.proposal.check_results))

    @property
    def checked_ago(self) -> str:
        return span_of(timezone.now() - self.proposal.checked_at) if self.proposal.checked_at else ""

    @property
    def customer_total(self) -> str:
        proposal = self.proposal
        has_others = proposal.customer and proposal.customer_total_minor > (proposal.amount_minor or 0)
        return money.display_minor(proposal.customer_total_minor, proposal.currency) if has_others else ""

    @cached_property
    def customer_past(self) -> str:
        return past_of(self.proposal) if self.card.is_pending else ""

    @property
    def related(self) -> list[tuple[str, Card]]:
        proposal, card = self.proposal, self.card
        if not (proposal.after_id or proposal.trace_id or queries.has_followers(proposal)):
            return []
        near = (
            Q(after=proposal) | Q(pk=proposal.after_id) | (Q(trace_id=proposal.trace_id) if proposal.trace_id else Q())
        )
        others = Proposal.objects.filter(near).exclude(pk=proposal.pk).order_by("created_at")[:MOST_RELATED]

        def relation(other: Proposal) -> str:
            if other.pk == proposal.after_id:
                return _("Comes after:")
            return _("Comes before:") if other.after_id == proposal.pk else _("Same run:")

        return [(relation(other), Card(other, card.member, card.config)) for other in others]

    @property
    def evidence(self) -> list[dict[str, str]]:
        return [item | {"host": host_of_link(item["url"])} for item in self.proposal.evidence]

    @property
    def result(self) -> str:
        return "" if self.proposal.result is None else _pretty(self.proposal.result)

    @cached_property
    def timeline(self) -> list[Moment]:
        return timeline(self.proposal, self.card.config)

    @property
    def errors(self) -> dict[str, str]:
        return dict(self.refusal.errors) if isinstance(self.refusal, Invalid) else {}

    @property
    def inputs(self) -> list[Input]:
        inputs = []
        for term in self.card.kind.editable_terms(self.proposal.payload):
            text = self.typed.get(term.name, typed_form(term))
            stored = typed_form(term) if isinstance(self.refusal, Conflict) and text != typed_form(term) else ""
            inputs.append(Input(input_name(term), term, text, self.errors.get(term.name, ""), stored))
        return inputs


class OpenCard(Card):
    """A row with its panel under it."""

    def __init__(
        self, card: Card, form: str = "", typed: Mapping[str, str] | None = None, refusal: Refusal | None = None
    ) -> None:
        super().__init__(card.proposal, card.member, card.config, card.spending, card.pace)
        self.decisions = card.decisions
        self.panel = Panel(self, form, typed, refusal)
