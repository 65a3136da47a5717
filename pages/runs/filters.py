"""Which runs a page covers. The choices live in its URL."""

import re
from typing import Any

from django import forms
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils.translation import gettext_lazy as _

from agents.models import Run, Span
from approvals.models import Proposal
from approvals.search_text import with_id
from approvals.tenant_config import TenantConfig
from pages.periods import PERIODS, PeriodForm

WITH_SPANS = {
    "refusals": Q(status=Span.Status.REFUSED),
    "errors": Q(status=Span.Status.ERROR),
    "unpriced": Q(kind=Span.Kind.MODEL, cost=None),
}
HAVING = [
    ("", _("All runs")),
    ("proposals", _("With a proposal")),
    ("refusals", _("With a refusal")),
    ("errors", _("With an error")),
    ("unpriced", _("With an unpriced call")),
]


def _matching(text: str, *fields: str) -> Q:
    """Whatever the case. SQLite's LIKE, the faster way, knows the case of ASCII letters only."""
    lookup, value = ("icontains", text) if text.isascii() else ("iregex", re.escape(text))
    return Q(*((f"{field}__{lookup}", value) for field in fields), _connector=Q.OR)


class RunForm(PeriodForm):
    days = forms.ChoiceField(label=_("Period"), choices=[*PERIODS, ("all", _("Any time"))], required=False)
    having = forms.ChoiceField(label=_("Runs"), choices=HAVING, required=False)
    q = forms.CharField(label=_("Search"), required=False, max_length=200, widget=forms.SearchInput)
    before = forms.IntegerField(required=False, min_value=1, max_value=2**62)

    def __init__(self, query: Any, config: TenantConfig) -> None:
        super().__init__(query, config)
        self.fields["q"].widget.attrs["placeholder"] = _("Trace id, tool, order or any text")

    def runs(self) -> QuerySet[Run]:
        chosen, runs = self.cleaned_data, Run.objects.order_by("-created_at", "-id")
        if pasted := re.fullmatch(r"(?:00-)?([0-9a-f]{32})(?:-[0-9a-f]{16}-[0-9a-f]{2})?", chosen["q"].lower()):
            return runs.filter(trace_id=pasted[1])
        spans, proposals = (
            Span.objects.filter(run=OuterRef("pk")),
            Proposal.objects.filter(trace_id=OuterRef("trace_id")),
        )
        if chosen["days"] != "all":
            runs = runs.filter(created_at__gte=self.since)
        if last := chosen["before"] and Run.objects.filter(pk=chosen["before"]).first():
            runs = runs.filter(Q(created_at__lt=last.created_at) | Q(id__lt=last.pk), created_at__lte=last.created_at)
        if self.agent_id:
            runs = runs.filter(Q(agent=self.agent_id) | Exists(spans.filter(agent=self.agent_id)))
        if chosen["having"]:
            runs = runs.filter(
                Exists(spans.filter(WITH_SPANS[chosen["having"]]) if chosen["having"] in WITH_SPANS else proposals)
            )
        if text := chosen["q"]:
            in_spans = _matching(text, "name", "input", "output")
            about = with_id(text)
            runs = runs.filter(
                Q(trace_id__startswith=text.lower()) | Exists(spans.filter(in_spans)) | Exists(proposals.filter(about))
            )
        return runs
