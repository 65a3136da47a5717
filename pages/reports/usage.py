"""Cost and latency by agent, model and tool."""

from datetime import datetime, timedelta
from typing import Any

from django.db.models import Count, F, Q, QuerySet, Sum
from django.db.models.functions import TruncDate, TruncHour
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.utils.formats import date_format
from django.utils.translation import gettext as _
from django.views.decorators.http import require_safe

from agents.models import Span
from approvals.tenant_config import config_of
from pages.access import member_view
from pages.charts import Columns, percentiles, stacked
from pages.frame import frame
from pages.periods import PeriodForm
from pages.runs.filters import WITH_SPANS, runs_of
from pages.templatetags.traces import usd
from tenants.models import Member

MOST_ROWS = 25
MODEL_CALL = Q(kind=Span.Kind.MODEL)
GATEWAY_CALL = Q(kind=Span.Kind.TOOL, is_reported=False) & ~Q(tool="")
SUMS = {
    "calls": Count("pk"),
    "model_calls": Count("pk", filter=MODEL_CALL),
    "spent": Sum("cost"),
    "savings": Sum("saved", default=0),
    "tokens_in": Sum("input_tokens", default=0),
    "tokens_out": Sum("output_tokens", default=0),
    "tokens_cached": Sum("cache_read_tokens", default=0),
    **{name: Count("pk", filter=condition) for name, condition in WITH_SPANS.items()},
}


def _latencies(spans: QuerySet[Span], key: str) -> dict[Any, list[timedelta]]:
    timed = spans.filter(~Q(status=Span.Status.REFUSED), ended_at__isnull=False).exclude(tool="get_proposal")
    return percentiles(timed, key, F("ended_at") - F("started_at"))


def _with_share(row: dict[str, Any]) -> dict[str, Any]:
    return row | {"cache_share": round(100 * row["tokens_cached"] / row["tokens_in"]) if row["tokens_in"] else None}


def _table(spans: QuerySet[Span], key: str, names: dict[Any, str] | None = None) -> list[dict[str, Any]]:
    grouped = spans.values(key).annotate(**SUMS).order_by(F("spent").desc(nulls_last=True), "-calls", key)
    rows, latencies = [_with_share(dict(row)) for row in grouped[:MOST_ROWS]], _latencies(spans, key)
    dearest = max(((row["spent"] or 0) + max(row["savings"], 0) for row in rows), default=0)
    slowest = max((latencies[row[key]][1].total_seconds() for row in rows if row[key] in latencies), default=0)
    for row in rows:
        row["name"] = names[row[key]] if names else row[key] or _("(not named)")
        row["cost_bar"] = stacked([("spent", row["spent"] or 0), ("saved", row["savings"])], dearest)
        row["median"], row["slow"] = median, slow = latencies.get(row[key], (None, None))
        if median is not None and slow is not None:
            row["time_bar"] = stacked(
                [("usual", median.total_seconds()), ("slow", (slow - median).total_seconds())], slowest
            )
    return rows


def _over_time(calls: QuerySet[Span], since: datetime) -> Columns:
    days = (timezone.localdate() - since.date()).days + 1
    by_period = calls.values(period=TruncHour("started_at") if days == 1 else TruncDate("started_at"))
    sums = by_period.annotate(spent=Sum("cost", default=0), savings=Sum("saved"))
    periods = (
        [since + timedelta(hours=n) for n in range(24)]
        if days == 1
        else [since.date() + timedelta(n) for n in range(days)]
    )
    found = {row["period"]: (row["spent"], row["savings"]) for row in sums}
    rows = [(date_format(period, "H:i" if days == 1 else _("j M")), found.get(period, (0, 0))) for period in periods]
    return Columns(rows, [("spent", _("Spent")), ("saved", _("Saved by the cache"))], usd)


@require_safe
@member_view
def page(request: HttpRequest, member: Member) -> HttpResponse:
    config = config_of(member.tenant)
    form = PeriodForm(request.GET, config)
    context = frame(member, config) | {"tab": "usage", "form": form}
    if not form.is_valid():
        return render(request, "pages/reports/usage.html", context, status=400)
    spans = Span.objects.filter(MODEL_CALL | GATEWAY_CALL, started_at__gte=form.since)
    spans = spans.filter(agent=form.agent_id) if form.agent_id else spans
    context |= {
        "totals": _with_share(spans.aggregate(**SUMS)) | {"runs": runs_of(form.since, form.agent_id).count()},
        "over_time": _over_time(spans.filter(MODEL_CALL), form.since),
        "by_agent": _table(spans, "agent", config.names),
        "by_model": _table(spans.filter(MODEL_CALL), "model"),
        "by_tool": _table(spans.filter(GATEWAY_CALL), "tool"),
    }
    return render(request, "pages/reports/usage.html", context)
