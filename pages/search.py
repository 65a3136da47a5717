"""Which proposals the history and its exports cover. The choices live in the URL."""

import datetime
from contextlib import suppress
from typing import Any
from uuid import UUID

from django import forms
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils.functional import cached_property
from django.utils.translation import gettext_lazy as _

from approvals.models import Decision, Proposal, State, Verdict
from approvals.search_text import containing, with_id
from approvals.tenant_config import TenantConfig
from formats import money
from pages.periods import midnight

DATES = [("created", _("Proposed")), ("decided", _("Decided")), ("approved", _("Approved")), ("settled", _("Settled"))]
MOST_NAMED = 500
WAS_APPROVED = Q(approved_at__isnull=False) & ~Q(state__in=[State.REJECTED, State.WITHDRAWN])


class DayField(forms.DateField):
    """Only as the date input sends it, since 01/02/2031 is another day in each country."""

    widget = forms.DateInput({"type": "date"})
    input_formats = ["%Y-%m-%d"]
    default_error_messages = {"invalid": _("Must be a date written as YYYY-MM-DD.")}

    def validate(self, value: datetime.date | None) -> None:
        if value and not 1970 <= value.year < 9999:
            raise forms.ValidationError(self.error_messages["invalid"])


class HistoryForm(forms.Form):
    q = forms.CharField(label=_("Search"), required=False, max_length=200, widget=forms.SearchInput)
    state = forms.ChoiceField(label=_("State"), required=False, choices=[("", _("All states")), *State.choices])
    kind = forms.ChoiceField(label=_("Kind"), required=False)
    agent = forms.ChoiceField(label=_("Agent"), required=False)
    approver = forms.ChoiceField(label=_("Approver"), required=False)
    currency = forms.ChoiceField(label=_("Currency"), required=False)
    date = forms.ChoiceField(label=_("Which date"), required=False, choices=DATES)
    since = DayField(label=_("First day"), required=False)
    until = DayField(label=_("Last day"), required=False)
    in_text = forms.BooleanField(label=_("Search all text too"), required=False)

    def __init__(self, query: Any, config: TenantConfig) -> None:
        super().__init__(query)
        self.config = config
        self.fields["q"].widget.attrs["placeholder"] = _("Order, customer, amount or any text")
        choices = {
            "kind": [("", _("All kinds")), *{kind.name: kind.shape.label for kind in config.kinds.values()}.items()],
            "agent": [("", _("All agents")), *((name, name) for name in config.agent_names.values())],
            "approver": [("", _("All approvers")), *((each.handle, each.name) for each in config.members.values())],
        }
        # Only a link from a sum of money sets it, so its list holds just that currency.
        linked = [(code, code) for code in [query.get("currency")] if code in money.DIGITS]
        choices["currency"] = [("", _("All currencies")), *linked]
        for name, options in choices.items():
            self.fields[name].choices = options  # type: ignore[attr-defined]

    def clean(self) -> None:
        since, until = self.cleaned_data.get("since"), self.cleaned_data.get("until")
        if since and until and until < since:
            self.add_error("until", _("It is before the first day."))

    @property
    def is_narrowed(self) -> bool:
        return bool(self.errors) or any(
            value for name, value in self.cleaned_data.items() if (name, value) != ("date", "created")
        )

    @property
    def _as_an_id(self) -> list[Q]:
        text = self.cleaned_data.get("q", "")
        if not text or self.cleaned_data["in_text"]:
            return []
        spellings = {spelt for each in (text, text.lstrip("# ")) for spelt in (each, each.upper(), each.lower())}
        lookups = [Q(reference__in=spellings) & ~Q(reference="")]
        lookups.append(with_id(text))
        with suppress(ValueError):
            lookups += [Q(pk=UUID(text)), Q(trace_id=UUID(text).hex)]
        return lookups

    @cached_property
    def ids_named(self) -> list[UUID]:
        """The proposals of which the search is an id. Indexes find them, where a text has to be read in every row."""
        ids = Proposal.objects.values_list("pk", flat=True)
        return [pk for lookup in self._as_an_id for pk in ids.filter(lookup)[:MOST_NAMED]]

    def _matching(self) -> QuerySet[Proposal]:
        if self.ids_named:
            return Proposal.objects.filter(
                Q(pk__in=self.ids_named) if len(self.ids_named) < MOST_NAMED else Q(*self._as_an_id, _connector=Q.OR)
            )
        return Proposal.objects.filter(containing(self.cleaned_data["q"]))

    def proposals(self) -> QuerySet[Proposal]:
        if not self.is_valid():
            return Proposal.objects.none()
        chosen, config, found = self.cleaned_data, self.config, self._matching()
        if chosen["state"]:
            found = found.filter(state=chosen["state"])
        if chosen["kind"]:
            found = found.filter(kind__in=[pk for pk, kind in config.kinds.items() if kind.name == chosen["kind"]])
        if chosen["currency"]:
            found = found.filter(currency=chosen["currency"])
        if chosen["agent"]:
            found = found.filter(
                proposer__in=[pk for pk, name in config.agent_names.items() if name == chosen["agent"]]
            )
        standing = Decision.objects.filter(proposal=OuterRef("pk"), voided=False)
        if chosen["approver"]:
            person = next(pk for pk, member in config.members.items() if member.handle == chosen["approver"])
            in_their_name = Q(member=person) | Q(on_behalf_of=person)
            found = found.filter(Exists(standing.filter(in_their_name, verdict=Verdict.APPROVE)))
        if chosen["date"] == "decided":
            return found.filter(Exists(standing.filter(self._in_period("at"))))
        if chosen["date"] == "approved":
            found = found.filter(WAS_APPROVED)
        return found.filter(self._in_period(f"{chosen['date'] or 'created'}_at"))

    def _in_period(self, column: str) -> Q:
        since, until, period = self.cleaned_data["since"], self.cleaned_data["until"], Q((f"{column}__isnull", False))
        if since:
            period &= Q((f"{column}__gte", midnight(since)))
        if until:
            period &= Q((f"{column}__lt", midnight(until + datetime.timedelta(days=1))))
        return period
