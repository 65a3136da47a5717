"""How the queue is doing: volume, waiting, money, agents, and signs of rubber-stamping."""

from collections import Counter, defaultdict
from datetime import date, timedelta
from typing import Any

from django.db.models import Count, F, Q, QuerySet, Sum, Window
from django.db.models.functions import Lag, TruncDate
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.utils.formats import date_format
from django.utils.translation import gettext as _
from django.views.decorators.http import require_safe

from approvals.kinds.base import label_of
from approvals.models import Decision, Proposal, State, Verdict
from approvals.tenant_config import TenantConfig, config_of
from formats import money
from formats.durations import lasting
from pages.access import member_view
from pages.charts import Columns, percentiles, stacked
from pages.frame import frame
from pages.periods import PeriodForm
from tenants.models import Member

AT_A_GLANCE = timedelta(seconds=1)
IN_A_ROW = timedelta(seconds=2)
MOST_REASONS = 3
MOST_EDITS_READ = 1000
REJECTED = Q(state=State.REJECTED)
APPROVED = Q(state__in=[State.APPROVED, State.EXECUTING, State.EXECUTED, State.FAILED, State.UNKNOWN])
EDITED = APPROVED & Q(original_payload__isnull=False)
OUTCOMES = {"approved": APPROVED & Q(original_payload__isnull=True), "edited": EDITED, "rejected": REJECTED}
OUTCOMES["undecided"] = ~APPROVED & ~REJECTED
COUNTS = {name: Count("pk", filter=condition) for name, condition in OUTCOMES.items()} | {"total": Count("pk")}


class InsightsForm(PeriodForm):
    usual = "30"


def _series() -> list[tuple[str, str]]:
    return list(zip(OUTCOMES, [_("Approved"), _("Edited"), _("Rejected"), _("Undecided")], strict=True))


def _share(part: int, whole: int) -> int:
    return round(100 * part / whole) if whole else 0


def _volume(proposals: QuerySet[Proposal], days: dict[date, str]) -> Columns:
    found: dict[date, Any] = {
        row["day"]: row for row in proposals.values(day=TruncDate("created_at")).annotate(**COUNTS)
    }
    return Columns(
        [(label, [found.get(day, {}).get(name, 0) for name in OUTCOMES]) for day, label in days.items()], _series()
    )


def _waiting(decisions: QuerySet[Decision], days: dict[date, str]) -> Columns:
    found = percentiles(decisions.annotate(day=TruncDate("at")), "day", F("waited"))
    rows = [
        (label, [round(time.total_seconds()) for time in found.get(day, [timedelta()] * 2)])
        for day, label in days.items()
    ]
    series = [("usual", _("Median")), ("slow", _("95th percentile"))]
    return Columns(
        rows, series, lambda seconds: lasting(timedelta(seconds=seconds)) if seconds else "—", are_levels=True
    )


def _money(proposals: QuerySet[Proposal]) -> list[dict[str, Any]]:
    sums = (
        proposals.exclude(amount_minor=None)
        .values("currency")
        .order_by("currency")
        .annotate(
            approved=Sum("amount_minor", filter=APPROVED, default=0),
            edited=Sum(F("proposed_minor") - F("amount_minor"), filter=EDITED, default=0),
            rejected=Sum("amount_minor", filter=REJECTED, default=0),
        )
    )
    rows = []
    for row in sums:
        parts = [(name, row[name]) for name in ("approved", "edited", "rejected")]
        shown = {name: money.display_minor(minor, row["currency"]) for name, minor in parts}
        rows.append(
            shown | {"currency": row["currency"], "bar": stacked(parts, sum(max(minor, 0) for _name, minor in parts))}
        )
    return rows


def _agents(proposals: QuerySet[Proposal], config: TenantConfig) -> list[dict[str, Any]]:
    reasons: defaultdict[int, Counter[str]] = defaultdict(Counter)
    rejections = Decision.objects.filter(proposal__in=proposals.filter(REJECTED), verdict=Verdict.REJECT).exclude(
        reason=""
    )
    counted = rejections.values_list("proposal__proposer", "reason").annotate(times=Count("pk")).order_by("-times")
    for agent_id, reason, times in counted[:MOST_EDITS_READ]:
        reasons[agent_id][reason] = times
    fields: defaultdict[int, Counter[str]] = defaultdict(Counter)
    edits: Any = proposals.filter(EDITED).order_by("-created_at").values_list("proposer", "original_payload", "payload")
    for agent_id, before, after in edits[:MOST_EDITS_READ]:
        fields[agent_id].update(label_of(name) for name in {**before, **after} if before.get(name) != after.get(name))
    rows: list[Any] = list(proposals.values("proposer").annotate(**COUNTS))
    return [
        {name: _share(row[name], row["total"]) for name in OUTCOMES}
        | {"name": config.name_of(row["proposer"]), "total": row["total"]}
        | {"bar": stacked([(name, row[name]) for name in OUTCOMES], row["total"])}
        | {
            "reasons": reasons[row["proposer"]].most_common(MOST_REASONS),
            "fields": fields[row["proposer"]].most_common(MOST_REASONS),
        }
        for row in sorted(rows, key=lambda row: -row["total"])
    ]


def _team(decisions: QuerySet[Decision], config: TenantConfig) -> list[dict[str, Any]]:
    approving = Q(verdict=Verdict.APPROVE)
    before = Window(Lag("at"), partition_by=F("member"), order_by="at")
    hurried = decisions.filter(approving).annotate(before=before).filter(before__gt=F("at") - IN_A_ROW)
    in_a_row = Counter(hurried.values_list("member", flat=True))
    looks = percentiles(decisions.exclude(looked=None), "member", F("looked"))
    rows: list[Any] = list(
        decisions.values("member").annotate(
            total=Count("pk"),
            approvals=Count("pk", filter=approving),
            glanced=Count("pk", filter=approving & Q(looked__lt=AT_A_GLANCE)),
            warned=Count("pk", filter=approving & Q(over_warning=True)),
        )
    )
    return [
        row
        | {"name": config.name_of(row["member"]), "share": _share(row["approvals"], row["total"])}
        | {"in_a_row": in_a_row[row["member"]], "look": looks.get(row["member"], [None])[0]}
        | {
            "bar": stacked(
                [("rejected", row["glanced"]), ("undecided", row["approvals"] - row["glanced"])], row["approvals"]
            )
        }
        for row in sorted(rows, key=lambda row: -row["total"])
    ]


@require_safe
@member_view
def page(request: HttpRequest, member: Member) -> HttpResponse:
    config = config_of(member.tenant)
    form = InsightsForm(request.GET, config)
    context = frame(member, config) | {"tab": "insights", "form": form}
    if not form.is_valid():
        return render(request, "pages/reports/insights.html", context, status=400)
    proposals = Proposal.objects.filter(created_at__gte=form.since)
    decisions = Decision.objects.filter(at__gte=form.since, member__isnull=False)
    if form.agent_id:
        proposals, decisions = (
            proposals.filter(proposer=form.agent_id),
            decisions.filter(proposal__proposer=form.agent_id),
        )
    first = form.since.date()
    days = {
        day: date_format(day, _("j M"))
        for day in (first + timedelta(n) for n in range((timezone.localdate() - first).days + 1))
    }
    totals = proposals.aggregate(**COUNTS, overdue=Count("pk", filter=Q(is_escalated=True) | Q(state=State.EXPIRED)))
    context |= {
        "total": totals["total"],
        "shares": {name: _share(count, totals["total"]) for name, count in totals.items()},
        "waited": percentiles(decisions, "tenant", F("waited")).get(member.tenant_id, [None, None]),
        "volume": _volume(proposals, days),
        "waiting": _waiting(decisions, days),
        "money": _money(proposals),
        "agents": _agents(proposals, config),
        "team": _team(decisions, config),
        "first_day": first.isoformat(),
    }
    return render(request, "pages/reports/insights.html", context)
