"""What a model call cost, in billionths of a US dollar. These are estimates from list prices."""

from collections.abc import Mapping
from contextlib import suppress
from decimal import Decimal
from functools import lru_cache
from typing import Any

from django.db.models import F, OuterRef, QuerySet, Subquery, Sum
from django.db.models.functions import Coalesce

from agents.access.costs import BILLION, midnight_of, unpriced_calls
from agents.models import Meter, ModelPrice, Run, Span
from tenants.models import Tenant

MILLION = 10**6
TOKENS = ("input_tokens", "cache_read_tokens", "cache_write_tokens", "output_tokens")


@lru_cache(maxsize=256)
def own_prices(tenant: Tenant, config_version: int) -> Mapping[str, ModelPrice]:
    return {price.name: price for price in ModelPrice.objects.all()}


def _at_own_price(price: ModelPrice, total: Any, read: Any, written: Any, output: Any) -> Any:
    """A thousand times the cost. The counts may be numbers or columns."""

    def rate(usd: Decimal | None) -> int:
        return int((price.input if usd is None else usd) * MILLION)

    cached = read * rate(price.cache_read) + written * rate(price.cache_write)
    return (total - read - written) * rate(price.input) + cached + output * rate(price.output)


def _at_list_price(span: Span, counts: list[int]) -> int | None:
    from genai_prices import Usage, calc_price  # Its table takes a while to load, and few processes need it.

    usage = Usage(**dict[str, Any](zip(TOKENS, counts, strict=True)))
    # A client for one provider's protocol often reports that provider, whoever made the model.
    for provider in dict.fromkeys([span.provider or None, None]):
        with suppress(LookupError):
            price = calc_price(usage, span.model, provider_id=provider, genai_request_timestamp=span.started_at)
            return round(price.total_price * BILLION)
    return None


def set_cost(span: Span, tenant: Tenant) -> None:
    """Leaves it unpriced if its model is unknown."""
    price = own_prices(tenant, tenant.config_version).get(span.model)

    def cost_of(*counts: int) -> int | None:
        return _at_own_price(price, *counts) // 1000 if price else _at_list_price(span, [*counts])

    span.cost = cost_of(*(getattr(span, name) for name in TOKENS)) if span.model else None
    if span.cost is not None and (span.cache_read_tokens or span.cache_write_tokens):
        span.saved = (cost_of(span.input_tokens, 0, 0, span.output_tokens) or 0) - span.cost


def price_earlier_calls(instance: ModelPrice, **kwargs: Any) -> None:
    """Those that had a price keep it. The others have stopped their agents, and now count against the limits."""
    cost = _at_own_price(instance, *map(F, TOKENS)) / 1000
    uncached = _at_own_price(instance, F("input_tokens"), 0, 0, F("output_tokens")) / 1000
    unpriced, midnight = unpriced_calls().filter(model=instance.name), midnight_of(instance.tenant)

    def sum_of(calls: QuerySet[Span], owner: str) -> Coalesce:
        own = calls.filter(**{owner: OuterRef("pk")}).values(owner).annotate(total=Sum(cost))
        return Coalesce(Subquery(own.values("total")), 0)

    # Meters come before runs, as in `agents.access.budgets`.
    today = sum_of(unpriced.filter(started_at__gte=midnight), "agent")
    Meter.objects.filter(day=midnight.toordinal()).update(charged=F("charged") + today)
    Run.objects.filter(pk__in=unpriced.values("run")).update(charged=F("charged") + sum_of(unpriced, "run"))
    unpriced.update(cost=cost, saved=uncached - cost)
