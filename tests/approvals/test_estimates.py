from datetime import timedelta
from random import Random
from statistics import fmean
from uuid import UUID

import pytest

from approvals.oversight.estimates import estimate
from approvals.oversight.recent import Approval
from approvals.oversight.sampling import lot_of, probability

SHARE = 0.05


def approval(minor, seconds=10, *, member=1, batch=None):
    return Approval(minor, "EUR", member, timedelta(seconds=seconds), batch)


@pytest.fixture(scope="module")
def population():
    """Approvals with amounts as skewed as a shop's, each with its probability of being drawn."""
    dice = Random(1)
    approvals = [approval(int(dice.lognormvariate(8, 1.2)) + 1, dice.lognormvariate(1.2, 1)) for _ in range(1500)]
    return [(each, probability(SHARE, [each], approvals[:200])) for each in approvals]


def test_the_mean_probability_is_the_share_and_none_is_far_below_it(population):
    chances = [chance for _approval, chance in population]
    assert fmean(chances) == pytest.approx(SHARE, rel=0.1)
    assert min(chances) > SHARE / 4


def test_money_and_quick_approvals_are_drawn_more_often():
    def chance(*approvals):
        return probability(SHARE, approvals, [approval(1000)] * 10) / SHARE

    assert [chance(approval(minor)) for minor in (None, 1000, 3000, 10**9)] == pytest.approx([1, 1, 2, 5])
    quick = [approval(1000, 1), approval(1000, batch=UUID(int=1)), approval(1000, member=None)]
    assert [*map(chance, quick), chance(approval(1000, 1), approval(1000, 20))] == pytest.approx([2, 2, 2, 1])


def test_lots_are_spread_evenly():
    assert fmean(lot_of(UUID(int=number)) < 0.25 for number in range(2000)) == pytest.approx(0.25, abs=0.05)


@pytest.mark.parametrize(
    "error_rate",
    [
        pytest.param(lambda each: 0.01, id="rare"),
        pytest.param(lambda each: 0.1, id="even"),
        pytest.param(lambda each: 0.4 if each.amount_minor > 15_000 else 0.01, id="with large amounts"),
        pytest.param(lambda each: 0.25 if each.amount_minor < 1500 else 0.01, id="with small amounts"),
    ],
)
def test_the_estimate_is_centred_on_the_true_rate_and_its_interval_covers_it(population, error_rate):
    dice = Random(2)
    units = [(dice.random() < error_rate(each), chance) for each, chance in population]
    truth = fmean(is_wrong for is_wrong, _chance in units)
    found = [estimate([unit for unit in units if dice.random() < unit[1]]) for _ in range(600)]
    assert fmean(each.low <= truth <= each.high for each in found) >= 0.95
    assert fmean(each.rate for each in found) == pytest.approx(truth, abs=0.006)
    assert fmean(each.high - each.low for each in found) < 0.2


def test_equal_weights_give_wilsons_interval():
    """The textbook values of Wilson's interval with the continuity correction."""
    found = [estimate([(number < hits, 0.5) for number in range(size)]) for hits, size in [(81, 263), (0, 20)]]
    assert [(round(each.low, 4), round(each.high, 4)) for each in found] == [(0.2535, 0.3682), (0, 0.2005)]
