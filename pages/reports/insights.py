"""How the queue is doing: volume, waiting, money, agents, and signs of rubber-stamping."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import date, timedelta
from typing import Any
from urllib.parse import urlencode

from django.db.models import Count, F, Q, QuerySet, Window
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
from formats.durations import lasting
from pages.access import member_view
from pages.charts import Columns, percentiles, stacked
from pages.frame import frame
from pages.periods import PeriodForm
from pages.reports.events import IS_EDITED, Events, approved_since, events_since, overdue_since
from pages.reports.money import money_rows
from pages.reports.oversight import catch_rates, error_rates
from tenants.models import Member

AT_A_GLANCE = timedelta(seconds=1)
IN_A_ROW = timedelta(seconds=2)
MOST_REASONS = 3
MOST_EDITS_READ = 1000
VERDICTS = ("approved", "edited", "rejected")


class InsightsForm(PeriodForm):
    usual = "30"


def _share(part: int, whole: int) -> int:
    return round(100 * part / whole) if whole else 0


def _a_day(events: Sequence[Events], days: dict[date, str], series: list[tuple[str, str]]) -> Columns:
    counts: Counter[tuple[date, str]] = Counter()
    for each in events:
        counts[each.day, "undecided" if each.name in (State.EXPIRED, State.WITHDRAWN) else each.name] += each.count
    return Columns([(label, [counts[day, name] for name, _label in series]) for day, label in days.items()], series)


def _record(events: Sequence[Events]) -> dict[str, Any]:
    """How many were proposed and decided, and each verdict's share of the decided."""
    counts: Counter[str] = Counter()
    for each in events:
        counts[each.name] += each.count
    decided = sum(counts[name] for name in VERDICTS)
    return {name: _share(counts[name], decided) for name in VERDICTS} | {
        "proposed": counts["proposed"],
        "decided": decided,
        "bar": stacked([(name, counts[name]) for name in VERDICTS], decided),
    }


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


def _agents(
    events: Sequence[Events], edited: QuerySet[Proposal], decisions: QuerySet[Decision], config: TenantConfig
) -> list[dict[str, Any]]:
    reasons: defaultdict[int, Counter[str]] = defaultdict(Counter)
    rejections = decisions.filter(verdict=Verdict.REJECT).exclude(reason="")
    counted = rejections.values_list("proposal__proposer", "reason").annotate(times=Count("pk")).order_by("-times")
    for agent_id, reason, times in counted[:MOST_EDITS_READ]:
        reasons[agent_id][reason] = times
    fields: defaultdict[int, Counter[str]] = defaultdict(Counter)
    edits: Any = edited.order_by("-approved_at").values_list("proposer", "original_payload", "payload")
    for agent_id, before, after in edits[:MOST_EDITS_READ]:
        fields[agent_id].update(label_of(name) for name in {**before, **after} if before.get(name) != after.get(name))
    by_agent = defaultdict(list)
    for each in events:
        if each.name in ("proposed", *VERDICTS):
            by_agent[each.agent_id].append(each)
    rows = [
        _record(own)
        | {"name": config.name_of(agent_id)}
        | {"reasons": reasons[agent_id].most_common(MOST_REASONS), "fields": fields[agent_id].most_common(MOST_REASONS)}
        for agent_id, own in by_agent.items()
    ]
    return sorted(rows, key=lambda row: (-row["proposed"], row["name"]))


def _team(decisions: QuerySet[Decision], config: TenantConfig) -> list[dict[str, Any]]:
    approving = Q(verdict=Verdict.APPROVE)
    before = Window(Lag("at"), partition_by=F("member"), order_by="at")
    hurried = decisions.filter(approving, batch=None).annotate(before=before).filter(before__gt=F("at") - IN_A_ROW)
    in_a_row = Counter(hurried.values_list("member", flat=True))
    looks = percentiles(decisions.filter(batch=None).exclude(looked=None), "member", F("looked"))
    rows: list[Any] = list(
        decisions.values("member").annotate(
            total=Count("pk"),
            approvals=Count("pk", filter=approving),
            glanced=Count("pk", filter=approving & Q(looked__lt=AT_A_GLANCE, batch=None)),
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
    proposals, decisions = Proposal.objects.all(), Decision.objects.filter(at__gte=form.since, voided=False).order_by()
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
    events, by_people = events_since(proposals, form.since), decisions.filter(member__isnull=False)
    team, overdue = _team(by_people, config), overdue_since(proposals, form.since)
    outcomes = zip((*VERDICTS, "undecided"), [_("Approved"), _("Edited"), _("Rejected"), _("Undecided")], strict=True)
    period = {"since": first.isoformat(), "until": max(days).isoformat(), "agent": form.cleaned_data["agent"]}
    context |= {
        "has_figures": bool(events or team or overdue),
        "totals": _record(events) | {"overdue": overdue},
        "waited": percentiles(by_people, "tenant", F("waited")).get(member.tenant_id, [None, None]),
        "volume": _a_day(events, days, [("proposed", _("Proposed"))]),
        "outcomes": _a_day(events, days, list(outcomes)),
        "waiting": _waiting(by_people, days),
        "money": money_rows(events, config, period),
        "agents": _agents(events, approved_since(proposals, form.since).filter(IS_EDITED), decisions, config),
        "team": team,
        "error_rates": error_rates(form.since, form.agent_id, config),
        "drills": None if form.agent_id else catch_rates(form.since, member, config),
        "decisions_query": urlencode(period | {"date": "decided"}),
    }
    return render(request, "pages/reports/insights.html", context)
