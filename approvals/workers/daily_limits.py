"""Moves proposals between queues as daily limits are used up, given back, and renewed at midnight."""

from django.db import transaction
from django_scopes import scope

from approvals.assessment.running_limits import Spending
from approvals.models import Allowance, Proposal, State
from approvals.tenant_config import current_config
from formats import money
from tenants.models import Member

INTERVAL_SECONDS = 2


def follow() -> None:
    capped = Member.of_all_tenants().filter(is_active=True, is_supervisor=True).exclude(daily_limits={})
    for tenant_id in set(capped.values_list("tenant", flat=True)):
        with scope(tenant=tenant_id):
            _follow(tenant_id)


def _follow(tenant_id: int) -> None:
    config = current_config(tenant_id)
    spending, stored = Spending(config), dict(Allowance.objects.values_list("member", "left"))
    for pk, member in config.supervisors.items():
        left = {currency: spending.left_today(member, currency) or 0 for currency in member.daily_limits}
        if left == (before := stored.get(pk, {})):
            continue
        with transaction.atomic():
            for currency, now in left.items():
                low, high = sorted([now, before.get(currency, money.to_minor(member.daily_limits[currency], currency))])
                _outdate(currency, low, high)
            Allowance.objects.bulk_create(
                [Allowance(tenant_id=tenant_id, member_id=pk, left=left)],
                update_conflicts=True,
                update_fields=["left"],
                unique_fields=["member"],
            )


def _outdate(currency: str, low: int, high: int) -> None:
    """Only these have come into reach or gone out of it. One that is locked is being assessed anyway."""
    crossed = Proposal.objects.filter(
        state=State.PENDING, currency=currency, amount_minor__gt=low, amount_minor__lte=high
    )
    free = crossed.select_for_update(no_key=True, skip_locked=True).values("pk")
    Proposal.objects.filter(pk__in=free).update(is_outdated=True)
