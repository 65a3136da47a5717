"""How a person narrows and sorts the queue. The choices live in the URL."""

import math
from collections.abc import Collection
from decimal import Decimal
from typing import Any

from django import forms
from django.db.models import Q, QuerySet
from django.utils.translation import gettext_lazy as _

from approvals.models import Proposal
from approvals.paging import LARGEST_FIRST, NEWEST_FIRST, OLDEST_FIRST, SMALLEST_FIRST, Order
from approvals.search_text import containing, with_id
from approvals.tenant_config import TenantConfig
from formats import money

SORTS = {
    "oldest": (_("Oldest first"), OLDEST_FIRST),
    "newest": (_("Newest first"), NEWEST_FIRST),
    "largest": (_("Largest first"), LARGEST_FIRST),
    "smallest": (_("Smallest first"), SMALLEST_FIRST),
}
WARNINGS = [("", _("Warning or none")), ("yes", _("With a warning")), ("no", _("Without a warning"))]


def _amount_field(label: Any) -> forms.CharField:
    attributes = {"placeholder": label, "inputmode": "decimal", "autocomplete": "off"}
    return forms.CharField(label=label, required=False, max_length=40, widget=forms.TextInput(attributes))


class QueueForm(forms.Form):
    q = forms.CharField(label=_("Search"), required=False, max_length=200, widget=forms.SearchInput)
    sort = forms.ChoiceField(label=_("Order of the rows"), required=False)
    min = _amount_field(_("Amount from"))
    max = _amount_field(_("Amount up to"))
    currency = forms.CharField(label=_("Currency"), required=False, widget=forms.Select)
    agent = forms.ChoiceField(label=_("Agent"), required=False)
    warning = forms.ChoiceField(label=_("Warning"), required=False, choices=WARNINGS)

    def __init__(self, query: Any, config: TenantConfig, *, is_of_scheduled: bool) -> None:
        super().__init__(query)
        self.config = config
        self.fields["q"].widget.attrs["placeholder"] = _("Search")
        usual = _("Soonest first") if is_of_scheduled else _("Most urgent first")
        choices = {
            "sort": [("", usual), *((name, label) for name, (label, _order) in SORTS.items())],
            "agent": [("", _("All agents")), *((name, name) for name in sorted(config.agent_names.values()))],
        }
        for name, options in choices.items():
            self.fields[name].choices = options  # type: ignore[attr-defined]

    def offer_currencies(self, waiting: Collection[str]) -> None:
        codes = sorted({*waiting, self._chosen.get("currency", "")} - {""})
        self.fields["currency"].widget.choices = [("", _("All currencies")), *((code, code) for code in codes)]

    def clean_currency(self) -> str:
        try:
            return str(self.cleaned_data["currency"] and money.currency_code(self.cleaned_data["currency"]))
        except ValueError as error:
            raise forms.ValidationError(str(error)) from error

    def clean(self) -> None:
        chosen = self.cleaned_data
        for name in ("min", "max"):
            if typed := chosen.pop(name, ""):
                try:
                    plain = money.as_plain(typed, chosen.get("currency", ""))
                    chosen[name] = money.parse_amount(plain, may_be_zero=True)
                except ValueError as error:
                    self.add_error(name, str(error))
        if "min" in chosen and "max" in chosen and chosen["max"] < chosen["min"]:
            self.add_error("max", _("It is below the lowest amount."))

    @property
    def _chosen(self) -> dict[str, Any]:
        """The fields that are filled in and valid."""
        self.is_valid()
        return {name: value for name, value in self.cleaned_data.items() if value != ""}

    @property
    def order(self) -> Order | None:
        return SORTS[self._chosen["sort"]][1] if "sort" in self._chosen else None

    @property
    def is_narrowed(self) -> bool:
        return bool(self.errors or self._chosen.keys() - {"sort"})

    @property
    def uses_more_than_search(self) -> bool:
        return bool(self.errors or self._chosen.keys() - {"q"})

    def proposals(self) -> QuerySet[Proposal]:
        if not self.is_valid():
            return Proposal.objects.none()
        chosen, found = self._chosen, Proposal.objects.all()
        if "q" in chosen:
            found = found.filter(with_id(chosen["q"]) | containing(chosen["q"]))
        if "currency" in chosen:
            found = found.filter(currency=chosen["currency"])
        if "min" in chosen or "max" in chosen:
            found = found.filter(_between(chosen.get("min", Decimal(0)), chosen.get("max", Decimal(money.LIMIT))))
        if "agent" in chosen:
            agents = self.config.agent_names.items()
            found = found.filter(proposer__in=[pk for pk, name in agents if name == chosen["agent"]])
        if "warning" in chosen:
            found = found.exclude(flags=[]) if chosen["warning"] == "yes" else found.filter(flags=[])
        return found

    def admits(self, proposal: Proposal) -> bool:
        """As `proposals`, for one that is not in the database."""
        chosen = self._chosen
        amount = money.from_minor(proposal.amount_minor, proposal.currency) if proposal.amount_minor else None
        own = {
            "currency": proposal.currency,
            "agent": self.config.name_of(proposal.proposer_id),
            "warning": "yes" if proposal.flags else "no",
        }
        return (
            self.is_valid()
            and all(chosen.get(name, value) == value for name, value in own.items())
            and chosen.get("q", "").casefold() in str(self.config.line_of(proposal)).casefold()
            and ("min" not in chosen or (amount is not None and amount >= chosen["min"]))
            and ("max" not in chosen or (amount is not None and amount <= chosen["max"]))
        )


def _between(lowest: Decimal, highest: Decimal) -> Q:
    """The amount as it is written, in any currency. Its minor units depend on the currency's decimals."""
    ranges = [
        Q(
            currency__in=[code for code, its_digits in money.DIGITS.items() if its_digits == digits],
            amount_minor__range=(math.ceil(lowest.scaleb(digits)), math.floor(highest.scaleb(digits))),
        )
        for digits in sorted(set(money.DIGITS.values()))
    ]
    return Q(*ranges, _connector=Q.OR)
