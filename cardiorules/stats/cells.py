"""Patients merged into cells, so that fitting a rule costs the same in any cohort.

Patients with the same adjusters and outcome share a cell, which changes no result. Where that leaves too many cells,
near neighbours share one too, and stand at its mean.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cardiorules.runtime.arrays import Codes, Floats, group_keys, group_rows
from cardiorules.stats.regression import Regression

_FEWEST_OUTCOME_CODES = 32
_CLOSE_ENOUGH = 2e-4
"""The variance that may be left within the groups, along an axis that had a variance of 1."""
_ROWS_TO_CHOOSE_BY = 10_000
_RISK_FIRST = 3.0
"""How much more a difference in risk counts than one in a single adjuster."""


class Cells(NamedTuple):
    """A regression with a row for each cell."""

    regression: Regression
    """Each cell's weight is its number of patients."""
    of_patient: Codes


def merge_into_cells(regression: Regression, most: int) -> Cells:
    """The regression's patients in at most about `most` cells."""
    groups = _groups_of_equals(regression.adjusters)
    cells, firsts = group_rows(groups, regression.outcome_codes())
    if len(firsts) > most:
        group_count = int(groups.max()) + 1
        # Time and the adjusters share the cells, and neither takes more than it can use.
        regression = regression.coarsened(max(most // group_count, _FEWEST_OUTCOME_CODES, int(most**0.5) // 2))
        codes = regression.outcome_codes()
        most_groups = most // (int(codes.max()) + 1)
        if group_count > most_groups:
            groups = _groups_of_neighbours(regression, most_groups)
        cells, firsts = group_rows(groups, codes)

    sizes = np.bincount(cells).astype(np.float64)
    means = [np.bincount(cells, term) / sizes for term in regression.adjusters]
    merged = regression.take(firsts)
    return Cells(replace(merged, weights=sizes, adjusters=np.array(means).reshape(merged.adjusters.shape)), cells)


def _groups_of_equals(adjusters: Floats) -> Codes:
    """Number the patients so that those with the same adjusters have the same number."""
    # Only equal patients agree on an arbitrary mixture of their terms.
    mixture = np.sqrt(np.arange(2, len(adjusters) + 2) + np.pi) @ adjusters
    groups, _ = group_keys(np.round(mixture * 1e10).astype(np.int64).view(np.uint64))
    return groups


def _groups_of_neighbours(regression: Regression, most: int) -> Codes:
    """Halve all groups at their mean, again and again, each time along the axis on which they still vary most."""
    every = 1 + len(regression.had_event) // (10 * _ROWS_TO_CHOOSE_BY)
    sample = regression.take(np.arange(0, len(regression.had_event), every))
    risk = sample.bare_fit().coefficients[1:] @ regression.adjusters
    axes = [_RISK_FIRST * risk / (risk.std() or 1), *regression.adjusters]

    groups = np.zeros(len(risk), np.int32)
    count = 1
    few = slice(None, None, 1 + len(risk) // _ROWS_TO_CHOOSE_BY)
    while 2 * count <= most:
        variances = [np.mean(_from_group_means(axis[few], groups[few]) ** 2) for axis in axes]
        if max(variances) < _CLOSE_ENOUGH:
            break
        is_above = _from_group_means(axes[int(np.argmax(variances))], groups) > 1e-9
        groups, firsts = group_rows(groups, is_above)
        if len(firsts) == count:
            break
        count = len(firsts)
    return groups


def _from_group_means(values: Floats, groups: Codes) -> Floats:
    means = np.bincount(groups, values) / np.maximum(np.bincount(groups), 1)
    return np.asarray(values - means[groups])
