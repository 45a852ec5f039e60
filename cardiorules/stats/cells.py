"""Patients merged into cells, so that fitting a rule costs the same in any cohort.

Patients with the same adjusters and outcome share a cell, which changes no result. Where that leaves too many cells,
near neighbours share one too, and stand at its mean. With several numbers as adjusters, no neighbours may be near
enough. Merging them anyway would leave some of the confounding in, so it is not done.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cardiorules.runtime.arrays import Codes, Floats, group_keys, group_rows
from cardiorules.stats.regression import Regression

_FEWEST_OUTCOME_CODES = 32
_MOST_CELLS = 16_384
"""To get neighbours that are near enough, there may be so many cells, however few were asked for."""
_NEAR_ENOUGH = 0.015
_AS_GOOD_AS_EQUAL = 2e-4
"""Both are the variance that is left within the groups, along an axis that had a variance of 1."""
_ROWS_TO_CHOOSE_BY = 20_000
_RISK_FIRST = 3.0
"""How much more a difference in risk counts than one in a single adjuster."""


class Cells(NamedTuple):
    """A regression with a row for each cell."""

    regression: Regression
    """Each cell's weight is its number of patients."""
    of_patient: Codes


def merge_into_cells(regression: Regression, wanted: int) -> Cells | None:
    """The regression's patients in about `wanted` cells, or in more if it takes more. None if it takes too many."""
    groups = _groups_of_equals(regression.adjusters)
    cells, firsts = group_rows(groups, regression.outcome_codes())
    if len(firsts) > wanted:
        group_count = int(groups.max()) + 1
        # Time and the adjusters share the cells, and neither takes more than it can use.
        regression = regression.coarsened(max(wanted // group_count, _FEWEST_OUTCOME_CODES, int(wanted**0.5) // 2))
        codes = regression.outcome_codes()
        code_count = int(codes.max()) + 1
        if group_count * code_count > wanted and len(regression.adjusters):
            most_groups = max(wanted, _MOST_CELLS) // code_count
            neighbours = _groups_of_neighbours(regression, wanted // code_count, most_groups)
            if neighbours is None and group_count > most_groups:
                return None
            groups = groups if neighbours is None else neighbours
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


def _groups_of_neighbours(regression: Regression, wanted: int, most: int) -> Codes | None:
    """Halve all groups at their mean, again and again, each time along the axis on which they still vary most.

    That goes on beyond `wanted` groups only until they are near enough. None if `most` groups are not.
    """
    few = slice(None, None, 1 + len(regression.had_event) // _ROWS_TO_CHOOSE_BY)
    sample = regression.take(np.arange(len(regression.had_event))[few])
    # The sample shows cheaply whether it can be done.
    if few.step > 2 and _groups_of_neighbours(sample, wanted, most) is None:
        return None
    risk = sample.bare_fit().coefficients[1:] @ regression.adjusters
    axes = [_RISK_FIRST * risk / (risk.std() or 1), *regression.adjusters]

    groups = np.zeros(len(risk), np.int32)
    count = 1
    while True:
        variances = [_variance_within(axis[few], groups[few]) for axis in axes]
        allowed = _AS_GOOD_AS_EQUAL if 2 * count <= wanted else _NEAR_ENOUGH
        if max(variances) < allowed:
            return groups
        is_above = _from_group_means(axes[int(np.argmax(variances))], groups) > 1e-9
        groups, firsts = group_rows(groups, is_above)
        if len(firsts) == count or len(firsts) > most:
            return None
        count = len(firsts)


def _variance_within(values: Floats, groups: Codes) -> float:
    degrees_of_freedom = len(values) - int(np.count_nonzero(np.bincount(groups)))
    return float(np.sum(_from_group_means(values, groups) ** 2) / max(degrees_of_freedom, 1))


def _from_group_means(values: Floats, groups: Codes) -> Floats:
    means = np.bincount(groups, values) / np.maximum(np.bincount(groups), 1)
    return np.asarray(values - means[groups])
