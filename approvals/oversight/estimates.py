"""A rate and its 95% interval, from a sample whose members were drawn with unequal probabilities."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

Z = 1.96


@dataclass(frozen=True)
class Estimate:
    size: int
    hits: int
    rate: float
    low: float
    high: float


def estimate(sample: Sequence[tuple[bool, float]]) -> Estimate | None:
    """Each pair is whether it is a hit, and the probability with which it was drawn.

    The rate is Hájek's: each result stands for 1 / probability others. The interval is Wilson's, for the size of a
    plain sample that would be as precise. Two formulas give that size, and each is too large in some cases: Kish's
    if the hits have the large weights, and the one from the variance if there are few hits. The smaller one is used.
    """
    if not sample:
        return None
    weighted = [(is_hit, 1 / probability) for is_hit, probability in sample]
    total, hits = sum(weight for _hit, weight in weighted), sum(is_hit for is_hit, _weight in weighted)
    rate = sum(weight for is_hit, weight in weighted if is_hit) / total
    size = total**2 / sum(weight**2 for _hit, weight in weighted)
    if 0 < hits < len(sample):
        variance = sum((weight * (is_hit - rate)) ** 2 for is_hit, weight in weighted) / total**2
        size = min(size, rate * (1 - rate) / variance)
    return Estimate(len(sample), hits, rate, _lower_bound(rate, size), 1 - _lower_bound(1 - rate, size))


def _lower_bound(rate: float, size: float) -> float:
    """With the continuity correction, without which the interval is too short for rare hits."""
    rate = max(rate - 1 / (2 * size), 0)
    spread = Z * math.sqrt(rate * (1 - rate) / size + (Z / (2 * size)) ** 2)
    return max((rate + Z**2 / (2 * size) - spread) / (1 + Z**2 / size), 0) if rate else 0
