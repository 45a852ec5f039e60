"""What a term must gain to enter the model: the more of its kind were tried, the more.

A price is a value of the likelihood ratio statistic. `alpha` is shared out between the kinds of term, and within a kind
between its members (Webb's layered critical values). So a flag or a trend is cheap, and a triple is dear.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

from scipy.special import log_ndtr, ndtri_exp

from cardiorules.study.plan import Plan

_PLAIN_SHARE = 0.5
_CUT_SHARE = 0.2
_GROUP_SHARE = 0.1
_CONJUNCTION_SHARE = 0.2


@dataclass(frozen=True)
class Prices:
    """The price of each kind of term in one search."""

    plain: float
    """Of a trend, a level or an item."""
    cut: float
    group: Callable[[int], float]
    """Of any group of a column's levels, by their number."""
    conjunction: Callable[[int], float]
    """By its length."""


@dataclass(frozen=True)
class TermCounts:
    """How many single terms of each kind the columns offer."""

    plain: int
    cuts: int
    grouped_columns: int


def log_p_of(gain: float) -> float:
    """The two-sided ln p of a likelihood ratio statistic with one degree of freedom."""
    return float(math.log(2) + log_ndtr(-math.sqrt(gain)))


def gain_for(log_p: float) -> float:
    """The likelihood ratio statistic with this two-sided ln p."""
    return float(ndtri_exp(min(log_p, 0) - math.log(2)) ** 2)


def search_prices(plan: Plan, family_size: int | None, offered: TermCounts | None, regressions: int) -> Prices:
    """The prices that keep the chance of any false finding within the job's `alpha`.

    Args:
        plan: The job.
        family_size: How many rules its search could have chosen, if that is known.
        offered: The single terms, where they come from the columns and not from the mined rules.
        regressions: How many classes get a shortlist of their own.
    """
    spec = plan.spec
    log_alpha = math.log(spec.alpha / regressions)

    def price(share: float, log_size: float) -> float:
        if spec.correction == "none":
            return gain_for(math.log(spec.alpha))
        return gain_for(log_alpha + math.log(share) - max(log_size, 0))

    if not spec.algorithm.chooses_columns:
        # The caller's rules are one family, whatever their lengths. Each can enter with one sign only.
        flat = price(1, math.log((family_size or 1) / 2))
        return Prices(flat, flat, lambda _levels: flat, lambda _length: flat)

    log_conditions = math.log(max(_conditions_tried(plan, family_size), 1))

    def conjunction(length: int) -> float:
        # Each length has half the share of the one before. A conjunction can enter with one sign only.
        log_size = length * log_conditions - math.lgamma(length + 1) - math.log(2)
        return price(_CONJUNCTION_SHARE / 2 ** (length - 1), log_size)

    if offered is None:
        # Half of the conditions are the other half's opposites.
        single = price(_PLAIN_SHARE + _CUT_SHARE, log_conditions - math.log(2))
        return Prices(single, single, lambda _levels: single, conjunction)

    def group(levels: int) -> float:
        return price(_GROUP_SHARE, math.log(max(offered.grouped_columns, 1)) + (levels - 1) * math.log(2))

    plain = price(_PLAIN_SHARE, math.log(max(offered.plain, 1)))
    cut = price(_CUT_SHARE, math.log(max(offered.cuts, 1)))
    return Prices(plain, max(cut, plain), group, conjunction)


def _conditions_tried(plan: Plan, family_size: int | None) -> float:
    """About how many conditions the job's search combined."""
    if family_size is None:
        offered = sum(plan.conditions_a_column())
        # A tree finds its own cuts, among many more than the quartiles.
        return offered if plan.spec.algorithm.combines_fixed_conditions else 3 * offered
    # K conditions make about K^L / L! rules of length L. No rule is longer than the table is wide.
    has_only_cells = not plan.table.links and not any(map(plan.table.is_items, plan.eligible))
    longest = min(plan.longest_rule, max(len(plan.eligible), 1) if has_only_cells else 6)
    antecedents = max(family_size / len(plan.cohort.outcome.targets), 1)
    estimate = math.exp((math.log(antecedents) + math.lgamma(longest + 1)) / longest)
    return max(estimate, 2 * len(plan.eligible))
