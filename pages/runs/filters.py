"""Which runs a page covers. The choices live in its URL."""

import re
from datetime import datetime
from typing import Any

from django import forms
from django.db.models import Q, QuerySet
from django.utils.translation import gettext_lazy as _

from agents.models import Run, Span
from approvals.matching import any_of, matching, pattern_of
from approvals.models import Proposal
from approvals.search_text import with_id
from approvals.tenant_config import TenantConfig
from formats.search_terms import Phrase, phrases_in
from formats.spellings import ANY_SPACE, any_spelling
from pages.periods import PERIODS, PeriodForm

WITH_SPANS = {
    "refusals": Q(status=Span.Status.REFUSED),
    "errors": Q(status=Span.Status.ERROR),
    "unpriced": Q(kind=Span.Kind.MODEL, cost=None),
}
SEARCHED = ("name", "model", "code", "note", "input", "output")
BETWEEN_WORDS = rf"[^a-zA-Z0-9 ]*{ANY_SPACE}[^a-zA-Z0-9 ]*"
SHORTEST_TRACE_START = 6  # A shorter number would start some trace id by chance.
HAVING = [
    ("", _("All runs")),
    ("proposals", _("With a proposal")),
    ("refusals", _("With a refusal")),
    ("errors", _("With an error")),
    ("unpriced", _("With an unpriced call")),
]


# These are no correlated subqueries, for which SQLite would read all of a tenant's rows once for each run.
def _with_spans(condition: Q, among: QuerySet[Run]) -> Q:
    return Q(pk__in=Span.objects.filter(condition, run__in=among).values("run"))


def _with_proposals(condition: Q, among: QuerySet[Run]) -> Q:
    return Q(trace_id__in=Proposal.objects.filter(condition, trace_id__in=among.values("trace_id")).values("trace_id"))


def runs_of(since: datetime | None, agent_id: int | None) -> QuerySet[Run]:
    """The runs that the list shows and the usage page counts."""
    runs = Run.objects.filter(created_at__gte=since) if since else Run.objects.all()
    if not agent_id:
        return runs
    own = Q(agent=agent_id)
    return runs.filter(own | _with_spans(own, runs) | _with_proposals(Q(proposer=agent_id), runs))


def _with_phrase(phrase: Phrase, among: QuerySet[Run], config: TenantConfig) -> Q:
    """Each phrase of a search may be in another of the run's spans or proposals."""
    text = " ".join(term.text for term in phrase)
    pattern = pattern_of(phrase[0]) if len(phrase) == 1 else BETWEEN_WORDS.join(any_spelling(t.text) for t in phrase)
    found = Q(agent__in=[pk for pk, name in config.agent_names.items() if re.search(pattern, name)])
    found |= _with_proposals(with_id(text) | matching([phrase], config), among)
    found |= _with_spans(any_of(Q((f"{field}__regex", pattern)) for field in SEARCHED), among)
    if words := phrase[0].words if len(phrase) == 1 else ():
        found |= Q(*(_with_phrase((word,), among, config) for word in words))
    return found | Q(trace_id__startswith=text.lower()) if len(text) >= SHORTEST_TRACE_START else found


class RunForm(PeriodForm):
    days = forms.ChoiceField(label=_("Period"), choices=[*PERIODS, ("all", _("Any time"))], required=False)
    having = forms.ChoiceField(label=_("Runs"), choices=HAVING, required=False)
    q = forms.CharField(label=_("Search"), required=False, max_length=200, widget=forms.SearchInput)
    before = forms.IntegerField(required=False, min_value=1, max_value=2**62)

    def __init__(self, query: Any, config: TenantConfig) -> None:
        super().__init__(query, config)
        self.config = config
        self.fields["q"].widget.attrs["placeholder"] = _("Trace id, tool, order or any text")

    def runs(self) -> QuerySet[Run]:
        chosen = self.cleaned_data
        if pasted := re.fullmatch(r"(?:00-)?([0-9a-f]{32})(?:-[0-9a-f]{16}-[0-9a-f]{2})?", chosen["q"].lower()):
            return Run.objects.filter(trace_id=pasted[1])
        since = None if chosen["days"] == "all" else self.since
        runs, among = runs_of(since, self.agent_id), runs_of(since, None)
        if last := chosen["before"] and Run.objects.filter(pk=chosen["before"]).first():
            runs = runs.filter(Q(created_at__lt=last.created_at) | Q(id__lt=last.pk), created_at__lte=last.created_at)
        if having := chosen["having"]:
            runs = runs.filter(
                _with_spans(WITH_SPANS[having], among) if having in WITH_SPANS else _with_proposals(Q(), among)
            )
        searched = (_with_phrase(phrase, among, self.config) for phrase in phrases_in(chosen["q"]))
        return runs.filter(*searched).order_by("-created_at", "-id")
