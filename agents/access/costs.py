"""Costs are whole billionths of a US dollar. The limits and the price list both count in these terms."""

from datetime import datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

from django.db.models import QuerySet
from django.utils import timezone

from agents.models import Span
from tenants.models import Tenant

BILLION = 10**9
# As `unpriced_calls`, for the prepared SQL of each step.
UNPRICED = "cost IS NULL AND kind = 'model' AND NOT (input_tokens = 0 AND output_tokens = 0)"


def dollars(cost: int) -> str:
    return format((Decimal(cost) / BILLION).normalize(), "f")


def unpriced_calls() -> QuerySet[Span]:
    """Those that a price would put a figure on. A call without token counts has none under any price."""
    return Span.objects.filter(kind=Span.Kind.MODEL, cost=None).exclude(input_tokens=0, output_tokens=0)


def midnight_of(tenant: Tenant) -> datetime:
    return timezone.localtime(timezone=ZoneInfo(tenant.timezone)).replace(hour=0, minute=0, second=0, microsecond=0)
