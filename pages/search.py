"""Which proposals the history and its exports cover. The choices live in the URL."""

import datetime
from contextlib import suppress
from typing import Any
from uuid import UUID

from django import forms
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone
from django.utils.functional import cached_property
from django.utils.translation import gettext_lazy as _

from approvals.models import Decision, Proposal, State, Verdict
from approvals.search_text import containing, with_id
from approvals.tenant_config import TenantConfig

DATES = [("created", _("Proposed")), ("settled", _("Settled"))]
MOST_NAMED = 500


class DayField(forms.DateField):
    """Only as the date input sends it, since 01/02/2031 is another day in each country."""

    widget = forms.DateInput({"type": "date"})
    input_formats = ["%Y-%m-%d"]
    default_error_messages = {"invalid": _("Must be a date written as YYYY-MM-DD.")}

    def validate(self, value: datetime.date | None) -> None:
        if value and not 1970 <= value.year < 9999:
            raise forms.ValidationError(self.error_messages["invalid"])


def _midnight(day: datetime.date) -> datetime.datetime:
    return datetime.datetime.combine(day, datetime.time(), timezone.get_current_timezone())


class HistoryForm(forms.Form):
    q = forms.CharField(label=_("Search"), required=False, max_length=200, widget=forms.SearchInput)
    state = forms.ChoiceField(label=_("State"), required=False, choices=[("", _("All states")), *State.choices])
    kind = forms.ChoiceField(label=_("Kind"), required=False)
    agent = forms.ChoiceField(label=_("Agent"), required=False)
    approver = forms.ChoiceField(label=_("Approver"), required=False)
    date = forms.ChoiceField(label=_("Which date"), required=False, choices=DATES)
    since = DayField(label=_("First day"), required=False)
    until = DayField(label=_("Last day"), required=False)
    in_text = forms.BooleanField(required=False, widget=forms.HiddenInput)

    def __init__(self, query: Any, config: TenantConfig) -> None:
        super().__init__(query)
        self.config = config
        self.fields["q"].widget.attrs["placeholder"] = _("Order, customer, reference or any text")
        choices = {
            "kind": [("", _("All kinds")), *{kind.name: kind.shape.label for kind in config.kinds.values()}.items()],
            "agent": [("", _("All agents")), *((name, name) for name in config.agent_names.values())],
            "approver": [("", _("All approvers")), *((each.handle, each.name) for each in config.members.values())],
        }
        for name, options in choices.items():
            self.fields[name].choices = options  # type: ignore[attr-defined]

    def clean(self) -> None:
        since, until = self.cleaned_data.get("since"), self.cleaned_data.get("until")
        if since and until and until < since:
            self.add_error("until", _("It is before the first day."))

    @property
    def is_narrowed(self) -> bool:
        return bool(self.errors) or any(value for name, value in self.cleaned_data.items() if name != "date")

    @property
    def _as_an_id(self) -> list[Q]:
        text = self.cleaned_data.get("q", "")
        if not text or self.cleaned_data["in_text"]:
            return []
        spellings = {text, text.upper(), text.lower()}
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
        if chosen["agent"]:
            found = found.filter(
                proposer__in=[pk for pk, name in config.agent_names.items() if name == chosen["agent"]]
            )
        if chosen["approver"]:
            approvals = Decision.objects.filter(proposal=OuterRef("pk"), verdict=Verdict.APPROVE, voided=False)
            found = found.filter(Exists(approvals.filter(by=chosen["approver"])))
        column = f"{chosen['date'] or 'created'}_at"
        if chosen["since"]:
            found = found.filter(**{f"{column}__gte": _midnight(chosen["since"])})
        if chosen["until"]:
            found = found.filter(**{f"{column}__lt": _midnight(chosen["until"] + datetime.timedelta(days=1))})
        return found
