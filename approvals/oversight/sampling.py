"""Which proposals get a spot check. Much money and a quick approval make one more likely, and none is ruled out."""

import hmac
from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean
from uuid import UUID

from django.conf import settings

from approvals.oversight.haste import TOO_FAST
from approvals.oversight.recent import Approval
from infra.encryption import key_for

# Weights that differ more would find more money, but widen the interval of every estimate.
LEAST_WEIGHT, MOST_WEIGHT = 0.5, 5.0
QUICK_FACTOR = 2


def _is_quick(approval: Approval) -> bool:
    """Nobody looked at it alone if a rule or a batch approved it. In Slack, no look is measured."""
    if approval.member_id is None or approval.batch:
        return True
    return approval.looked is None or approval.looked < TOO_FAST


def probability(share: float, approvals: Sequence[Approval], recent: Sequence[Approval]) -> float:
    """For a proposal with these `approvals`. Over proposals like the `recent` ones, its mean is about `share`."""
    if share >= 1 or not approvals or not recent:
        return share
    amounts = defaultdict(list)
    for each in recent:
        if each.amount_minor:
            amounts[each.currency].append(each.amount_minor)
    means = {currency: fmean(each) for currency, each in amounts.items()}

    def weight(approval: Approval) -> float:
        mean = means.get(approval.currency)
        relative = approval.amount_minor / mean if approval.amount_minor and mean else 1
        money = min(LEAST_WEIGHT + (1 - LEAST_WEIGHT) * relative, MOST_WEIGHT)
        return money * (QUICK_FACTOR if _is_quick(approval) else 1)

    # One careful approver is enough for a proposal not to count as quick.
    return min(share * min(map(weight, approvals)) / fmean(map(weight, recent)), 1.0)


def lot_of(proposal_id: UUID) -> float:
    """A number from 0 up to 1 that nobody can foresee. An action that is retried gets no second chance by it."""
    mac = hmac.digest(key_for("spot_checks.lots", settings.SECRET_KEY), proposal_id.bytes, "sha256")
    return int.from_bytes(mac[:6]) / 2**48
