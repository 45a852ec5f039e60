"""The tests of events against those expected, and the shortcuts for large jobs."""

import itertools

import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import binom, hypergeom, nchypergeom_fisher

from cardiorules.stats.excess import Side, chi_squares, log_p_of_excess
from tests.approximations import FLAGS, confounded_table, error_of_bands, error_of_cells
from tests.regressions import assert_effect, given, logistic
from tests.support import condition
from tests.timed_simulations import EVENT

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning:cardiorules")


def _sides(seen, events, patients, expected):
    """A rule for each number of events `seen` inside. The other arguments are pairs for the inside and the outside."""
    return [
        Side(own, np.full(len(seen), size), np.full(len(seen), float(mean)))
        for own, size, mean in zip((seen, events - seen), patients, expected, strict=True)
    ]


def _assert_tails(sides, log_chances, is_timed):
    log_tails = np.logaddexp.accumulate(log_chances[::-1])[::-1] - logsumexp(log_chances)
    log_ps = log_p_of_excess(*sides, is_timed)
    assert log_ps == pytest.approx(log_tails, rel=1e-9, abs=1e-8)
    # A shuffle skips the exact test of any rule that this bound rules out.
    slack = np.log(4 * (sides[0].patients + sides[1].patients)) / 2
    assert (log_ps >= -chi_squares(*sides, is_timed).clip(0) - slack).all()


@pytest.mark.parametrize(("events", "share"), list(itertools.product((1, 12, 5000), (1e-5, 0.03, 0.5, 0.999))))
def test_with_follow_up_the_tail_is_binomial(events, share):
    seen = np.arange(events + 1)
    sides = _sides(seen, events, (events, events), (7 * share, 7 * (1 - share)))
    _assert_tails(sides, binom.logpmf(seen, events, share), is_timed=True)


@pytest.mark.parametrize("risks", [(0.1, 0.1), (0.6, 0.05), (0.001, 0.3), (0.999, 0.5)])
@pytest.mark.parametrize(("inside", "outside", "events"), [(1, 9, 3), (40, 10, 45), (300, 20_000, 2500), (50, 50, 100)])
def test_with_adjusters_the_tail_is_fishers_noncentral(inside, outside, events, risks):
    seen = np.arange(max(events - outside, 0), min(inside, events) + 1)
    odds = risks[0] / (1 - risks[0]) / (risks[1] / (1 - risks[1]))
    # scipy's own distribution underflows in the far tail.
    log_chances = hypergeom.logpmf(seen, inside + outside, inside, events) + seen * np.log(odds)
    chances = nchypergeom_fisher.pmf(seen, inside + outside, inside, events, odds)
    assert np.exp(log_chances - logsumexp(log_chances)) == pytest.approx(chances, abs=1e-7)
    sides = _sides(seen, events, (inside, outside), (inside * risks[0], outside * risks[1]))
    _assert_tails(sides, log_chances, is_timed=False)


@pytest.mark.parametrize("is_timed", [False, True])
def test_banded_sums_are_nearly_exact(is_timed):
    share, errors = error_of_bands(25_000, 2, is_timed)
    assert 0 < share < 2e-4
    assert errors < 0.01


@pytest.mark.parametrize(("adjusters", "is_timed"), [(0, True), (1, False), (1, True), (2, False)])
def test_merged_cells_give_nearly_exact_ratios(adjusters, is_timed):
    share, errors = error_of_cells(15_000, adjusters, is_timed, wanted=2048)
    assert share < 0.01
    assert errors < 0.2


@pytest.mark.parametrize("is_timed", [False, True])
def test_patients_who_are_unlike_are_not_merged(is_timed):
    assert error_of_cells(40_000, 5, is_timed, wanted=2048) is None


def test_a_sample_of_unlike_patients_leaves_no_confounding(monkeypatch):
    frame = confounded_table(40_000, 5, is_timed=False)
    adjusters = [f"a{at}" for at in range(5)]
    rules = [[condition(name, "=", 1)] for name in FLAGS[:2]]
    whole = given(frame, EVENT, rules, adjust_for=adjusters)
    assert_effect(whole[0]["effect"], logistic(frame, [FLAGS[0], *adjusters]).effect, within=0.03)

    monkeypatch.setattr("cardiorules.review.estimates._WORK_FOR_LEADING_RULES", 1)
    for exact, sampled in zip(whole, given(frame, EVENT, rules, adjust_for=adjusters), strict=True):
        low, high = sampled["effect"]["interval"]
        assert low < exact["effect"]["value"] < high
        assert high / low > exact["effect"]["interval"][1] / exact["effect"]["interval"][0]
