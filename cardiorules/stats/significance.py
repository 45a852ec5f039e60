"""P-values, corrected for all that the search could have chosen."""

import math
from dataclasses import dataclass

import numpy as np

from cardiorules.errors import InputError
from cardiorules.rules.counts import Counts
from cardiorules.runtime.arrays import Array, Floats, group_rows
from cardiorules.runtime.compiled import kernel
from cardiorules.runtime.runner import Runner
from cardiorules.stats.fisher import log_p_values
from cardiorules.tables.notices import Notice

_TIE = 1e-9

ASSUMED_CHOSEN_BEFORE = Notice(
    "family-assumed",
    "The rules are assumed chosen before these data were seen, so the correction counts only them. "
    "If they were picked from a search of these data, send its size as `family_size`.",
)


@dataclass(frozen=True)
class Ranked:
    """The p-values of many rules. Many share their counts, so tests and corrections work on the distinct values."""

    log_p: Floats
    """Distinct and ascending."""
    rank: Array
    """Each rule's position in `log_p`."""

    @classmethod
    def of(cls, log_p: Floats) -> "Ranked":
        """Rank one ln p for each rule."""
        return cls(*np.unique(log_p, return_inverse=True))

    @property
    def by_rule(self) -> Floats:
        """Each rule's ln p."""
        return self.log_p[self.rank]

    def adjusted(self, correction: str, family_size: float) -> Floats:
        """Each rule's corrected p-value.

        Args:
            correction: `holm`, `bh` or `none`.
            family_size: How many tests to correct for. Those that are not among the rules count as p = 1, which
                errs safely.
        """
        tied = np.bincount(self.rank, minlength=len(self.log_p))
        as_small = np.cumsum(tied)
        if correction == "holm":
            remaining = float(family_size) - (as_small - tied)
            log_adjusted = np.maximum.accumulate(self.log_p + np.log(remaining))
        elif correction == "bh":
            scaled = self.log_p + np.log(float(family_size) / as_small)
            log_adjusted = np.minimum.accumulate(scaled[::-1])[::-1]
        else:
            log_adjusted = self.log_p
        return np.asarray(np.exp(np.minimum(log_adjusted, 0))[self.rank])


@dataclass(frozen=True)
class Correction:
    """How one job's p-values are corrected, and the level that they must then reach."""

    method: str
    alpha: float
    family_size: int | None
    """None where nobody can say how many rules could have been chosen. Nothing is then judged."""
    by_chance: Floats | None = None
    """For `permutation`: the smallest ln p of each shuffle."""

    def adjust(self, ranked: Ranked) -> Floats:
        """Each rule's corrected p-value; NaN where there is no family."""
        if self.family_size is None:
            return np.full(len(ranked.rank), np.nan)
        if self.by_chance is None:
            return ranked.adjusted(self.method, self.family_size)
        as_good = np.searchsorted(np.sort(self.by_chance), ranked.log_p + _TIE, side="right")
        # The real outcome counts as one of the shuffles, which makes the test exact.
        adjusted: Floats = (1 + as_good) / (1 + len(self.by_chance))
        return adjusted[ranked.rank]

    @property
    def log_critical_p(self) -> float:
        """The ln p at which one rule is significant on its own, whatever the others show."""
        if self.by_chance is not None:
            shuffles_allowed = math.floor(self.alpha * (len(self.by_chance) + 1) + _TIE)
            return float(np.sort(self.by_chance)[shuffles_allowed - 1] - _TIE)
        if self.method == "none":
            return math.log(self.alpha)
        return math.log(self.alpha) - math.log(self.family_size or 1)


def fisher_test(counts: Counts, runner: Runner) -> Ranked:
    """Fisher's one-sided exact test of each rule's four counts, on the runner's threads."""
    groups, firsts = group_rows(*counts.cells)
    distinct = counts.take(firsts)
    parts = runner.in_slices(lambda part: log_p_values(*distinct.take(part).cells), len(firsts), smallest=1024)
    ranked = Ranked.of(np.concatenate(parts))
    return Ranked(ranked.log_p, ranked.rank[groups])


def check_family_size(family_size: int | None, rules: int) -> None:
    """Refuse a stated family that is smaller than the number of `rules` sent."""
    if family_size is not None and family_size < rules:
        raise InputError("family_size", f"The family includes the {rules} rules sent, so it cannot be smaller.")


@kernel
def chi_square_p(statistics: Floats) -> Floats:
    """The upper tail of each chi-square statistic at one degree of freedom."""
    result = np.empty(len(statistics))
    for rule, statistic in enumerate(statistics):
        # Rules in order often share their counts.
        repeated = rule > 0 and statistic == statistics[rule - 1]
        result[rule] = result[rule - 1] if repeated else math.erfc(math.sqrt(statistic / 2))
    return result
