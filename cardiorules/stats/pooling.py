"""Estimates from tables with their gaps filled."""

from collections.abc import Sequence

import numpy as np

from cardiorules.rules.column import RuleColumn, Values
from cardiorules.rules.counts import Counts
from cardiorules.stats import columns


def filled_columns(completions: Sequence[Counts]) -> dict[RuleColumn, Values]:
    """Each rule's mean counts over the completed tables, and the confidence that those give.

    There is no interval or test. Filling never sees the outcome, so it pulls every rule towards no effect, and an
    interval around that would miss the truth.
    """
    # By cell, completion and rule.
    cells = np.array([counts.cells for counts in completions], np.float64).transpose(1, 0, 2)
    means = tuple(cell.mean(axis=0) for cell in cells)
    with np.errstate(invalid="ignore"):
        confidence = means[0] / (means[0] + means[1])
    return {columns.FILLED_COUNTS: means, columns.FILLED_CONFIDENCE: confidence}
