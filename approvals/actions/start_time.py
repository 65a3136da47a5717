"""When an approved action may start, by its kind's `not_before`."""

import re
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from django.utils import timezone

from approvals.cel import evaluate
from approvals.cel.variables import action_variables
from approvals.models import Proposal
from approvals.tenant_config import TenantConfig

FURTHEST = timedelta(days=100 * 365)


def as_time(value: object, zone: str) -> datetime | None:
    """A day begins at midnight in the tenant's time zone. Raises ExpressionError."""
    try:
        if isinstance(value, str):
            is_day = re.fullmatch(r"\d{4}-\d\d-\d\d", value)
            value = (
                datetime.combine(date.fromisoformat(value), time(), ZoneInfo(zone))
                if is_day
                else datetime.fromisoformat(value)
            )
        if value is None or (isinstance(value, datetime) and value.tzinfo and value - timezone.now() < FURTHEST):
            return value
    except (ValueError, OverflowError):
        pass
    raise evaluate.ExpressionError(
        "not_before needs a day such as 2031-02-01, or a time with a zone, within 100 years."
    )


def start_time(proposal: Proposal, config: TenantConfig) -> datetime | None:
    """None if it need not wait. Raises ExpressionError."""
    if not (source := config.kind_of(proposal).action_not_before):
        return None
    start = as_time(
        evaluate.evaluate(source, evaluate.context(action_variables(proposal, config))), config.tenant.timezone
    )
    return start if start and start > timezone.now() else None
