"""Moves proposals between queues as members' limits are used up, given back, and renewed with time."""

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone
from django_scopes import scope

from approvals.assessment.running_limits import SUBJECT_WINDOW, Spending
from approvals.models import Allowance, Decision, Proposal, State, Verdict
from approvals.tenant_config import current_config
from formats import money
from tenants.models import Member

DAILY_INTERVAL_SECONDS = 2
SUBJECT_INTERVAL_SECONDS = 3600


def follow_daily() -> None:
    capped = Member.of_all_tenants().filter(is_active=True, is_supervisor=True).exclude(daily_limits={})
    for tenant_id in set(capped.values_list("tenant", flat=True)):
        with scope(tenant=tenant_id):
            _follow_daily(tenant_id)


def _follow_daily(tenant_id: int) -> None:
    config = current_config(tenant_id)
    spending, stored = Spending(config), dict(Allowance.objects.values_list("member", "left"))
    for pk, member in config.supervisors.items():
        left = {currency: spending.left_today(member, currency) or 0 for currency in member.daily_limits}
        if left == (before := stored.get(pk, {})):
            continue
        with transaction.atomic():
            for currency, now in left.items():
                low, high = sorted([now, before.get(currency, money.to_minor(member.daily_limits[currency], currency))])
                # Only these have come into reach or gone out of it.
                _outdate(Proposal.objects.filter(currency=currency, amount_minor__gt=low, amount_minor__lte=high))
            Allowance.objects.bulk_create(
                [Allowance(tenant_id=tenant_id, member_id=pk, left=left)],
                update_conflicts=True,
                update_fields=["left"],
                unique_fields=["member"],
            )


def follow_subjects() -> None:
    """An approval stops counting on its subject after 30 days, which may bring a waiting proposal into reach."""
    limited = Member.of_all_tenants().filter(is_active=True, is_supervisor=True, is_limited=True)
    for tenant_id in set(limited.values_list("tenant", flat=True)):
        with scope(tenant=tenant_id), transaction.atomic():
            aged_out = Decision.objects.filter(
                verdict=Verdict.APPROVE,
                proposal__subject_key=OuterRef("subject_key"),
                at__range=(OuterRef("created_at") - SUBJECT_WINDOW, timezone.now() - SUBJECT_WINDOW),
            )
            _outdate(Proposal.objects.exclude(subject_key="").filter(Exists(aged_out)))


def _outdate(proposals: QuerySet[Proposal]) -> None:
    """One that is locked is being assessed anyway."""
    free = proposals.filter(state=State.PENDING).select_for_update(no_key=True, skip_locked=True).values("pk")
    Proposal.objects.filter(pk__in=free).update(is_outdated=True)
