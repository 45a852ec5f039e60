"""The conditions that a search may combine, and how large that search is. Nothing here reads the outcome."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise
from math import comb

import numpy as np

from cardiorules.rules.conditions import Condition
from cardiorules.runtime.arrays import Floats
from cardiorules.runtime.values import plain_number
from cardiorules.tables.bounds import decidable_cuts
from cardiorules.tables.column import Column

MAX_RULES = 5_000_000
"""The most rules that a search may find."""
MAX_WORK = 2 * 10**11
"""The most work that a search may do, in 64-bit words counted. It is about a minute of one thread."""
WORK_A_CANDIDATE = 40
"""The fixed cost of trying one antecedent, in the same unit."""
MOST_GRADE_CUTS = 7
"""The most thresholds that a search tries on ordered categories."""
LONGEST = 24
"""The most conditions in an antecedent.

All subsets of a frequent antecedent are frequent, so a longer one proves that the search is over budget.
"""


def choose_cuts(values: Floats, clinical: Sequence[float]) -> list[float]:
    """The places at which to cut a numeric column: the clinical cuts that split it, or else its quartiles.

    Args:
        values: The column's values, with NaN where one is missing.
        clinical: The cuts that clinicians use for this column, if any.
    """
    ordered = np.sort(values)
    known = ordered[: np.searchsorted(ordered, np.nan)]  # NaN sorts last.
    if len(known) == 0:
        return []
    splitting = [cut for cut in decidable_cuts(clinical, known[0], known[-1]) if known[0] < cut <= known[-1]]
    if splitting:
        return splitting

    # A quartile is an observed value, so it prints briefly. One that ties with the minimum would split nothing off,
    # so it moves up to the next value.
    quartiles = len(known) * np.arange(1, 4) // 4
    first_above_minimum = np.searchsorted(known, known[0], side="right")
    positions = np.maximum(quartiles, first_above_minimum)
    cuts = known[positions[positions < len(known)]]
    return decidable_cuts(sorted(set(cuts.tolist())), known[0], known[-1])


def cut_conditions(column: str, cuts: Iterable[float], binning: str) -> list[Condition]:
    """The conditions that cuts give on a numeric column.

    Args:
        column: The column's name.
        cuts: The cuts, in any order.
        binning: With "thresholds", each cut gives `<` and `>=`. Otherwise the cuts bound ranges that do not overlap.
    """
    ends = [plain_number(cut) for cut in sorted(set(cuts))]
    if not ends:
        return []
    if binning == "thresholds":
        return [Condition(column, op, cut) for cut in ends for op in ("<", ">=")]
    ranges = [Condition(column, "in_range", pair) for pair in pairwise(ends)]
    return [Condition(column, "<", ends[0]), *ranges, Condition(column, ">=", ends[-1])]


def grade_cuts(ranks: Column, most: int = MOST_GRADE_CUTS) -> list[Condition]:
    """The conditions `>=` that split an ordered column: one at each of its levels, or at quartiles if those are many.

    Args:
        ranks: The column's ranks in the mined rows.
        most: The most cuts to make level by level.
    """
    cuts = np.unique(ranks.values[ranks.known])[1:].tolist()
    if len(cuts) > most:
        cuts = choose_cuts(ranks.values, clinical=())
    assert ranks.grades is not None
    return [Condition(ranks.name, ">=", ranks.grades[int(cut)]) for cut in cuts]


def antecedents_by_length(conditions_a_column: Iterable[int], max_conditions: int) -> list[int]:
    """The number of antecedents of each length from 0, where an antecedent has at most one condition on a column.

    Args:
        conditions_a_column: How many conditions each column offers.
        max_conditions: The greatest length to count.
    """
    by_length = [1] + [0] * max_conditions
    # Columns that offer equally many conditions are counted together: choose the columns, then a condition on each.
    for offered, columns in Counter(conditions_a_column).items():
        ways = [comb(columns, length) * offered**length for length in range(max_conditions + 1)]
        by_length = combined(by_length, ways)
    return by_length


def combined(left: Sequence[int], right: Sequence[int]) -> list[int]:
    """The number of antecedents of each length that join one part from each of two groups of columns.

    Args:
        left: The number of antecedents of each length, from 0, on the first group. The result is as long as this.
        right: The same for the second group.
    """
    by_length = []
    for length in range(len(left)):
        by_length.append(sum(left[length - from_right] * right[from_right] for from_right in range(length + 1)))
    return by_length


def search_space(conditions_a_column: Iterable[int], max_conditions: int) -> int:
    """The number of antecedents with at least one condition. The parameters are those of `antecedents_by_length`."""
    by_length = antecedents_by_length(conditions_a_column, min(max_conditions, LONGEST))
    return sum(by_length[1:])


def affordable(rules: float, work: float) -> bool:
    """Whether a search that finds this many rules and does this much work stays within the budget."""
    return rules <= MAX_RULES and work <= MAX_WORK
