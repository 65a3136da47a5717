"""One run, and one of its spans."""

from http import HTTPStatus

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils import timezone
from django.views.decorators.http import require_safe

from agents.access.budgets import NO_LIMIT
from agents.models import HostedRun, Run, Span
from agents.traces import proposals
from agents.traces.ingest import MOST_SPANS_IN_A_RUN
from agents.traces.reading import MOST_PROPOSALS, Trace
from approvals.errors import Refusal
from approvals.models import Proposal, State
from approvals.tenant_config import config_of
from formats.json_values import json_or_none
from formats.messages import translated
from pages.access import is_htmx, member_view
from pages.frame import frame
from pages.runs.conversation import conversation_in, indented
from pages.runs.figures import figures_of
from pages.runs.waterfall import Waterfall
from tenants.models import Member


@require_safe
@member_view
def page(request: HttpRequest, member: Member, trace_id: str) -> HttpResponse:
    run = get_object_or_404(Run.objects.all(), trace_id=trace_id)
    seen = request.GET.get("seen", "")
    if seen.isdecimal() and len(seen) < 10 and HostedRun.objects.filter(pk=run.pk, last_event=seen).exists():
        return HttpResponse(status=HTTPStatus.NO_CONTENT)
    return show(request, member, run)


def show(
    request: HttpRequest, member: Member, run: Run, *, refusal: Refusal | None = None, draft: str = ""
) -> HttpResponse:
    config, conversation = config_of(member.tenant), conversation_in(run)
    trace = Trace(run, config, characters=1)
    waterfall = Waterfall(trace.spans, timezone.now())
    agents = {span.agent_id: config.name_of(span.agent_id) for span in trace.spans}
    context = {
        "tab": "runs",
        "run": run,
        "title": next((span for span in trace.spans if span.kind == Span.Kind.AGENT), next(iter(trace.spans), "")),
        "totals": trace.totals,
        "figures": figures_of([run], trace.proposals)[run.pk],
        "waterfall": waterfall,
        "rows": [(row, agents[row.span.agent_id] if len(agents) > 1 else "") for row in waterfall.rows],
        "agents": agents.values(),
        "proposals": [(proposal, config.line_of(proposal).sentence) for proposal in trace.proposals],
        "step_limit": run.step_limit if run.step_limit < NO_LIMIT else None,
        "cost_limit": run.cost_limit if run.cost_limit < NO_LIMIT else None,
        "most_spans": MOST_SPANS_IN_A_RUN if trace.is_full else None,
    }
    context |= conversation | {"refusal": refusal, "draft": draft}
    return render(
        request, "pages/runs/run.html", frame(member, config) | context, status=refusal.status if refusal else 200
    )


def _output(span: Span) -> str:
    """That of a proposal's span is often just the state that followed it."""
    is_state = span.pk is None and span.kind != Span.Kind.DECISION and span.output in State.values
    return str(State(span.output).label) if is_state else translated(span.output)


def _readable(text: str) -> str:
    parsed = json_or_none(text)
    return indented(parsed) if isinstance(parsed, dict | list) else text


@require_safe
@member_view
def span_page(request: HttpRequest, member: Member, trace_id: str, span_id: str) -> HttpResponse:
    config, run = config_of(member.tenant), get_object_or_404(Run.objects.all(), trace_id=trace_id)
    span = Span.objects.filter(run=run, span_id=span_id).first()
    if span is None:
        made = Proposal.objects.filter(trace_id=trace_id).order_by("created_at")[:MOST_PROPOSALS]
        span = next((each for each in proposals.spans_of(list(made), config) if each.span_id == span_id), None)
    if span is None:
        raise Http404
    context = {"tab": "runs", "run": run, "span": span, "tenant": member.tenant, "agent": config.name_of(span.agent_id)}
    context |= {"input": _readable(span.input), "output": _readable(_output(span))}
    if is_htmx(request):
        return render(request, "pages/runs/span_details.html", context)
    return render(request, "pages/runs/span.html", frame(member, config) | context)
