"""Warns of an amount that is far above what people have approved, unless a check has verified it."""

import math
import re
from datetime import datetime, timedelta

from django.utils import timezone

from approvals.cel import evaluate
from approvals.flags import Flag
from approvals.models import COMMITTED, Check, Kind, Proposal
from approvals.tenant_config import TenantConfig
from formats.messages import Message

CODE = "unusual_amount"
# These three were chosen on the first half of the year that `benchmarks.decisions` replays.
FEWEST, MOST = 50, 500  # Earlier approvals.
TIMES_THE_MEDIAN = 2  # Where nearly all amounts are the same, a little more is not far above them.
CACHED_FOR = timedelta(seconds=10)
MOST_CACHED = 10_000

# By the configuration's version, the kind and the currency: an amount that is known to be usual, and until when.
_usual: dict[tuple[int, int, str], tuple[int, datetime]] = {}


def _largest_usual(draft: Proposal) -> int | None:
    """None without enough history. What a rule approved says nothing of what people find right."""
    same = Proposal.objects.filter(kind=draft.kind_id, currency=draft.currency, approved_at__isnull=False)
    approved = same.filter(state__in=COMMITTED, approvals_needed__gt=0).exclude(pk=draft.pk).order_by("-approved_at")
    amounts = sorted(each or 0 for each in approved.values_list("amount_minor", flat=True)[:MOST])
    if len(amounts) < FEWEST:
        return None
    return max(amounts[math.ceil(0.99 * len(amounts)) - 1], TIMES_THE_MEDIAN * amounts[len(amounts) // 2])


def _is_unusual(draft: Proposal, amount: int) -> bool:
    """The cache only ever clears an amount, so a warning always rests on the history as it stands."""
    key, now = (draft.config_version, draft.kind_id, draft.currency), timezone.now()
    usual, until = _usual.get(key, (0, now))
    if amount <= usual and now < until:
        return False
    largest = _largest_usual(draft)
    if len(_usual) > MOST_CACHED:
        _usual.clear()
    _usual[key] = (amount if largest is None else largest, now + CACHED_FOR)
    return largest is not None and amount > largest


def _reads_amount(check: Check, kind: Kind) -> bool:
    field = re.escape(kind.shape.amount_field)
    in_payload = re.compile(rf"""payload\s*(\.\s*{field}\b|\[\s*["']{field}["'])""")
    return any(
        in_payload.search(source) or evaluate.reads(source, "amount") or evaluate.reads(source, "amount_minor")
        for source in (check.holds, *check.arguments.values())
    )


def _is_verified(draft: Proposal, config: TenantConfig) -> bool:
    kind, passed = config.kind_of(draft), {each["check"] for each in draft.check_results if each["outcome"] == "passed"}
    return any(check.fingerprint in passed and _reads_amount(check, kind) for check in config.checks_of(kind))


def unusual_amount(stored: Proposal, draft: Proposal, config: TenantConfig, *, entering: bool) -> list[Flag]:
    """It is judged on entering the queue, so that later approvals of others change no card."""
    if draft.amount_minor is None or _is_verified(draft, config):
        return []
    if not entering:
        return [flag for flag in stored.flags if flag["code"] == CODE]
    if not _is_unusual(draft, draft.amount_minor):
        return []
    if draft.family == "refund":
        return [Flag(code=CODE, message=Message("Larger than 99 in 100 refunds so far"))]
    return [Flag(code=CODE, message=Message("Larger than 99 in 100 of its kind so far"))]
