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
    """Many rules share their counts, so tests and corrections work on the distinct p-values."""

    log_p: Floats
    """Distinct and ascending."""
    rank: Array
    """Each rule's position in `log_p`."""

    @classmethod
    def of(cls, log_p: Floats) -> "Ranked":
        return cls(*np.unique(log_p, return_inverse=True))

    def adjusted(self, correction: str, family_size: float) -> Floats:
        """For each rule. Members of the family that are not among the rules count as p = 1, which errs safely."""
        tied = np.bincount(self.rank, minlength=len(self.log_p))
        last = np.cumsum(tied)
        if correction == "holm":
            log_adjusted = np.maximum.accumulate(self.log_p + np.log(float(family_size) - (last - tied)))
        elif correction == "bh":
            log_adjusted = np.minimum.accumulate((self.log_p + np.log(float(family_size) / last))[::-1])[::-1]
        else:
            log_adjusted = self.log_p
        return np.asarray(np.exp(np.minimum(log_adjusted, 0))[self.rank])


def fisher_test(counts: Counts, runner: Runner) -> Ranked:
    groups, firsts = group_rows(*counts.cells)
    distinct = counts.take(firsts)
    parts = runner.in_slices(lambda at: log_p_values(*distinct.take(at).cells), len(firsts), smallest=1024)
    ranked = Ranked.of(np.concatenate(parts))
    return Ranked(ranked.log_p, ranked.rank[groups])


def significance_columns(
    ranked: Ranked, correction: str, alpha: float, family_size: float | None, shuffled: Floats | None = None
) -> dict[str, Array]:
    """`shuffled` has the smallest ln p of each shuffle, for `permutation`. Without a family nothing is judged."""
    if family_size is None:
        adjusted = np.full(len(ranked.rank), np.nan)
    elif shuffled is not None:
        # The real outcome counts as one of the shuffles, which makes the test exact.
        as_good = np.searchsorted(np.sort(shuffled), ranked.log_p + _TIE, side="right")
        adjusted = ((1 + as_good) / (1 + len(shuffled)))[ranked.rank]
    else:
        adjusted = ranked.adjusted(correction, family_size)
    return {"log_p": ranked.log_p[ranked.rank], "p_adjusted": adjusted, "stage": (adjusted <= alpha).astype(np.int8)}


def log_critical_p(correction: str, alpha: float, family_size: float | None, shuffled: Floats | None) -> float:
    """The ln p at which one rule is significant on its own, whatever the others show."""
    if shuffled is not None:
        return float(np.sort(shuffled)[math.floor(alpha * (len(shuffled) + 1) + _TIE) - 1] - _TIE)
    return math.log(alpha) - (0 if correction == "none" else math.log(family_size or 1))


def check_family_size(family_size: int | None, rules: int) -> None:
    if family_size is not None and family_size < rules:
        raise InputError("family_size", f"The family includes the {rules} rules sent, so it cannot be smaller.")


@kernel
def chi_square_p(statistics: Floats) -> Floats:
    """The upper tail at one degree of freedom."""
    result = np.empty(len(statistics))
    for rule, statistic in enumerate(statistics):
        # Rules in order often share their counts.
        repeated = rule > 0 and statistic == statistics[rule - 1]
        result[rule] = result[rule - 1] if repeated else math.erfc(math.sqrt(statistic / 2))
    return result
