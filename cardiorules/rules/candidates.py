"""The conditions that a search may combine, and how large that search is. Nothing here reads the outcome."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

from cardiorules.arrays import Floats
from cardiorules.rules.conditions import Condition
from cardiorules.tables.column import plain_number

MAX_RULES = 5_000_000
MAX_WORK = 2 * 10**11
"""In words counted: about a minute of one thread."""
WORK_A_CANDIDATE = 40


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


def search_space(conditions_a_column: Iterable[int], max_conditions: int) -> int:
    """How many antecedents there are, with at most one condition a column."""
    by_length = [1] + [0] * max_conditions
    for count in conditions_a_column:
        for length in range(max_conditions, 0, -1):
            by_length[length] += count * by_length[length - 1]
    return sum(by_length) - 1


def affordable_length(conditions_a_column: Sequence[int], rows: int, classes: int, targets: int) -> int:
    """The default `max_conditions`: within the budget even if nothing is pruned."""
    words = rows // 64 + classes + WORK_A_CANDIDATE
    for length in (3, 2):
        space = search_space(conditions_a_column, length)
        if space * targets <= MAX_RULES and space * words <= MAX_WORK:
            return length
    return 1
