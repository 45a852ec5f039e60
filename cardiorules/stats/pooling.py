"""Estimates from tables with their gaps filled. Several completions are pooled by Rubin's rules."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit, stdtr, stdtrit

from cardiorules.rules.column import RuleColumn, Values
from cardiorules.rules.counts import Counts
from cardiorules.runtime.arrays import Floats
from cardiorules.stats import columns


class Pooled(NamedTuple):
    estimate: Floats
    margin: Floats
    """Half the width of the 95% interval."""
    p_value: Floats
    """One-sided."""
    missing_information: Floats
    """The share of the variance that is due to the gaps."""


def filled_columns(completions: Sequence[Counts]) -> dict[RuleColumn, Values]:
    """Each rule's estimates, from its counts on each completed table.

    One completion gets no interval: it would treat its guesses as measurements.
    """
    # By cell, completion and rule.
    cells = np.array([counts.cells for counts in completions], np.float64).transpose(1, 0, 2)
    means = tuple(cell.mean(axis=0) for cell in cells)
    with np.errstate(invalid="ignore"):
        confidence = means[0] / (means[0] + means[1])
    results: dict[RuleColumn, Values] = {columns.FILLED_COUNTS: means, columns.FILLED_CONFIDENCE: confidence}
    if len(completions) == 1:
        return results

    a, b, c, d = cells + 0.5 * (cells.min(axis=0) == 0)
    odds = rubin(np.log(a / b), 1 / a + 1 / b)
    ratio = rubin(np.log(a * d / (b * c)), 1 / a + 1 / b + 1 / c + 1 / d)
    return results | {
        columns.FILLED_CONFIDENCE_INTERVAL: (expit(odds.estimate - odds.margin), expit(odds.estimate + odds.margin)),
        columns.FILLED_ODDS_RATIO: np.exp(ratio.estimate),
        columns.FILLED_ODDS_RATIO_INTERVAL: (
            np.exp(ratio.estimate - ratio.margin),
            np.exp(ratio.estimate + ratio.margin),
        ),
        columns.FILLED_P_VALUE: ratio.p_value,
        columns.FILLED_MISSING_INFORMATION: ratio.missing_information,
    }


def rubin(estimates: Floats, variances: Floats) -> Pooled:
    """Pool estimates and their variances, which have a row a completion, by Rubin's rules."""
    completions = len(estimates)
    estimate = estimates.mean(axis=0)
    between = (1 + 1 / completions) * estimates.var(axis=0, ddof=1)
    total = variances.mean(axis=0) + between
    freedom = (completions - 1) / np.maximum(between / total, 1e-4) ** 2
    error = np.sqrt(total)
    return Pooled(estimate, stdtrit(freedom, 0.975) * error, stdtr(freedom, -estimate / error), between / total)
