"""The list of runs."""

from collections import defaultdict
from typing import Any

from django.db.models import Case, F, When, Window
from django.db.models.functions import RowNumber
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from agents.models import HostedRun, Run, Span
from approvals.models import Proposal
from approvals.tenant_config import TenantConfig, config_of
from pages.access import member_view
from pages.frame import frame
from pages.runs.figures import figures_of
from pages.runs.filters import RunForm
from tenants.models import Member

PAGE = 50


def _rows(runs: list[Run], config: TenantConfig) -> list[dict[str, Any]]:
    ids = [run.pk for run in runs]
    agents_first = Case(When(kind=Span.Kind.AGENT, then=0), default=1)
    place = Window(RowNumber(), partition_by=F("run"), order_by=[agents_first.asc(), F("started_at").asc()])
    titles = dict(Span.objects.filter(run__in=ids).annotate(place=place).filter(place=1).values_list("run", "name"))
    hosted = {row.pk: row for row in HostedRun.objects.filter(pk__in=ids).only("state")}
    proposals = defaultdict(list)
    made = list(Proposal.objects.filter(trace_id__in=[run.trace_id for run in runs]).order_by("created_at"))
    for proposal in made:
        proposals[proposal.trace_id].append(proposal)
    figures = figures_of(runs, made)
    return [
        {
            "figures": figures[run.pk],
            "run": run,
            "hosted": hosted.get(run.pk),
            "title": titles.get(run.pk),
            "agent": config.name_of(run.agent_id),
            "proposals": (own := proposals[run.trace_id]),
            "line": config.line_of(own[0]).sentence if own else "",
        }
        for run in runs
    ]


@require_safe
@member_view
def page(request: HttpRequest, member: Member) -> HttpResponse:
    config = config_of(member.tenant)
    form = RunForm(request.GET, config)
    runs = list(form.runs()[: PAGE + 1]) if form.is_valid() else []
    context = {"form": form, "rows": _rows(runs[:PAGE], config), "before": runs[PAGE - 1].pk if runs[PAGE:] else None}
    context["has_any"] = bool(runs) or Run.objects.exists()
    status = 400 if form.errors else 200
    return render(request, "pages/runs/runs.html", frame(member, config) | context | {"tab": "runs"}, status=status)
