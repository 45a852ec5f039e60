"""The conditions that a search may combine, and how large that search is. Nothing here reads the outcome."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise
from math import comb

import numpy as np

from cardiorules.rules.conditions import Condition
from cardiorules.runtime.arrays import Floats
from cardiorules.runtime.values import plain_number

MAX_RULES = 5_000_000
MAX_WORK = 2 * 10**11
"""In words counted: about a minute of one thread."""
WORK_A_CANDIDATE = 40
LONGEST = 24
"""All subsets of a frequent antecedent are frequent, so a longer one proves the search over budget."""


def choose_cuts(values: Floats, clinical: Sequence[float]) -> list[float]:
    """The clinical cuts that split these values, or else their quartiles."""
    values = np.sort(values)
    values = values[: np.searchsorted(values, np.nan)]
    if not len(values):
        return []
    if splitting := [cut for cut in clinical if values[0] < cut <= values[-1]]:
        return splitting
    # Cuts are observed values, so they print briefly. One tied with the minimum moves up to the next value.
    above_minimum = np.searchsorted(values, values[0], side="right")
    positions = np.maximum(len(values) * np.arange(1, 4) // 4, above_minimum)
    return sorted(set(values[positions[positions < len(values)]].tolist()))


def cut_conditions(column: str, cuts: Iterable[float], binning: str) -> list[Condition]:
    ends = [plain_number(cut) for cut in sorted(set(cuts))]
    if binning == "thresholds" or not ends:
        return [Condition(column, op, cut) for cut in ends for op in ("<", ">=")]
    ranges = [Condition(column, "in_range", pair) for pair in pairwise(ends)]
    return [Condition(column, "<", ends[0]), *ranges, Condition(column, ">=", ends[-1])]


def antecedents_by_length(conditions_a_column: Iterable[int], max_conditions: int) -> list[int]:
    """How many antecedents there are of each length from 0, with at most one condition a column."""
    by_length = [1] + [0] * max_conditions
    for size, columns in Counter(conditions_a_column).items():
        ways = [comb(columns, taken) * size**taken for taken in range(max_conditions + 1)]
        by_length = combined(by_length, ways)
    return by_length


def combined(left: Sequence[int], right: Sequence[int]) -> list[int]:
    """The ways to choose from both, by total length."""
    return [sum(left[length - part] * right[part] for part in range(length + 1)) for length in range(len(left))]


def search_space(conditions_a_column: Iterable[int], max_conditions: int) -> int:
    return sum(antecedents_by_length(conditions_a_column, min(max_conditions, LONGEST))) - 1


def affordable(rules: float, work: float) -> bool:
    return rules <= MAX_RULES and work <= MAX_WORK
