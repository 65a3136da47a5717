"""The part of a run that led to a proposal, for its panel."""

from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe

from agents.models import Span
from agents.traces.ingest import MOST_SPANS_IN_A_RUN
from agents.traces.reading import Totals
from approvals.models import Proposal
from pages.access import member_view
from tenants.models import Member

MOST_IN_BRIEF = 30


@require_safe
@member_view
def page(request: HttpRequest, member: Member, proposal_id: UUID) -> HttpResponse:
    proposal = get_object_or_404(Proposal.objects.all(), pk=proposal_id)
    spans = Span.objects.filter(run__trace_id=proposal.trace_id, started_at__lte=proposal.created_at)
    # An agent reports its own side of each gateway call too, and Mehet's record is the one to trust.
    steps = spans.filter(kind__in=[Span.Kind.MODEL, Span.Kind.HANDOFF]) | spans.filter(
        kind=Span.Kind.TOOL, is_reported=False
    )
    found = list(steps.defer("input", "output", "note").order_by("-started_at")[:MOST_SPANS_IN_A_RUN])
    found = [span for span in found if span.proposal_id != proposal.pk]
    context = {"steps": found[:MOST_IN_BRIEF][::-1], "earlier": len(found[MOST_IN_BRIEF:]), "totals": Totals.of(found)}
    return render(request, "pages/runs/brief.html", context)
