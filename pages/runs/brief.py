"""The part of a run that led to a proposal, for its panel."""

from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe

from agents.models import Span
from agents.traces.ingest import MOST_SPANS_IN_A_RUN
from agents.traces.reading import Totals
from agents.traces.twins import twins_among
from approvals.models import Proposal
from pages.access import member_view
from tenants.models import Member

MOST_IN_BRIEF = 30


@require_safe
@member_view
def page(request: HttpRequest, member: Member, proposal_id: UUID) -> HttpResponse:
    proposal = get_object_or_404(Proposal.objects.all(), pk=proposal_id)
    calls = Span.objects.filter(
        run__trace_id=proposal.trace_id, kind__in=[Span.Kind.MODEL, Span.Kind.TOOL, Span.Kind.HANDOFF]
    )
    spans = list(calls.defer("input", "output", "note").order_by("-started_at", "-id")[:MOST_SPANS_IN_A_RUN])
    twins = twins_among(spans)  # Among all of them, since the call that made this proposal has a twin too.
    found = [
        span
        for span in spans
        if span.started_at <= proposal.created_at and span.pk not in twins and span.proposal_id != proposal.pk
    ]
    context = {"steps": found[:MOST_IN_BRIEF][::-1], "earlier": len(found[MOST_IN_BRIEF:]), "totals": Totals.of(found)}
    return render(request, "pages/runs/brief.html", context)
