"""Columns whose values follow the outcome more closely than anything known beforehand could.

Each test asks for a pattern with next to no exception, and for so many patients that no shuffle would show it.
"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import Enum, auto

import numpy as np
from scipy.special import entr

from cardiorules.runtime.arrays import Flags, Ints
from cardiorules.study.leaks.names import Kind, meaning_of
from cardiorules.study.leaks.sample import Sample, Tally, surprise
from cardiorules.tables.column import Column
from cardiorules.tables.relevance import total_entropy

_EXCEPTIONS = 0.01
_BEYOND_CHANCE = 20.0
"""In nats: two shuffles in a billion."""
_BEYOND_CHANCE_FOR_A_DISEASE = 12.0
_FEW_VALUES = 12
_FEWEST_RESTATED = 10
_RARE = 0.3
_MANY_PATIENTS = 30
_QUANTILES = 8
_GROUPS = 16


class Pattern(Enum):
    """A way in which a column's values give the outcome away."""

    RESTATES = auto()
    KNOWN_IN_ONE_CLASS = auto()
    CENSORED = auto()
    IMPLIES = auto()
    NESTED = auto()


def find_patterns(sample: Sample, names: Iterable[str]) -> Iterator[tuple[str, Pattern]]:
    """The named columns that give the sample's outcome away, each with the way in which it does."""
    for block in sample.blocks(names):
        for position in np.flatnonzero(_worth_a_look(block, sample)):
            column = block[position]
            pattern = pattern_of(column.name, sample.tally(column), sample)
            if pattern:
                yield column.name, pattern


def flag_patterns(names: Sequence[str], having: Ints, sizes: Ints, sample: Sample) -> dict[str, Pattern]:
    """The flags among `names` that give the outcome away. Of each class's `sizes` patients, `having` have the flag."""
    cells = np.stack([sizes - having, having], axis=1)
    patterns = {}
    for position in np.flatnonzero(_bears_on_outcome(cells)).tolist():
        tally = Tally(np.arange(2), cells[position], np.zeros_like(sizes), is_numeric=False)
        pattern = pattern_of(names[position], tally, sample)
        if pattern:
            patterns[names[position]] = pattern
    return patterns


def _bears_on_outcome(cells: Ints) -> Flags:
    """By column: whether its groups tell anything of the class. `cells` counts patients by column, group and class."""
    if not cells.any():
        return np.zeros(len(cells), np.bool_)
    entropy_left = entr(cells).sum(axis=(1, 2)) - entr(cells.sum(axis=2)).sum(axis=1)
    explained = total_entropy(cells[0].sum(axis=0, keepdims=True)) - entropy_left
    is_telling: Flags = explained > _BEYOND_CHANCE / 2
    return is_telling


def _worth_a_look(columns: Sequence[Column], sample: Sample) -> Flags:
    """By column: whether it has to do with the outcome at all. Taking all at once keeps wide tables quick."""
    values = np.array([column.values for column in columns], np.float64)
    is_numeric = np.array([column.levels is None for column in columns])
    groups = np.empty(values.shape, np.int64)
    groups[is_numeric] = _coarse_groups(values[is_numeric])
    groups[~is_numeric] = np.minimum(values[~is_numeric] + 1, _GROUPS - 1)

    classes = len(sample.shares)
    groups += _GROUPS * np.arange(len(columns))[:, np.newaxis]
    cells = np.bincount((groups * classes + sample.labels).ravel(), minlength=len(columns) * _GROUPS * classes)
    cells = cells.reshape(len(columns), _GROUPS, classes)
    has_many_levels = np.array([len(column.levels or ()) >= _GROUPS for column in columns])
    is_worth_it: Flags = _bears_on_outcome(cells) | has_many_levels
    return is_worth_it


def _coarse_groups(values: np.ndarray) -> np.ndarray:
    """Each value's quantile within its row of the matrix. Gaps are group 0, and the highest value has its own."""
    ordered = np.sort(values, axis=1)
    last_known = np.maximum(np.count_nonzero(~np.isnan(values), axis=1, keepdims=True) - 1, 0)
    edges = np.take_along_axis(ordered, last_known * np.arange(_QUANTILES + 1) // _QUANTILES, axis=1)
    groups = (values > edges[:, :1]).astype(np.int8)
    for edge in edges.T:
        groups += values >= edge[:, np.newaxis]
    return groups


def pattern_of(name: str, tally: Tally, sample: Sample) -> Pattern | None:
    """The way in which the column of this `name` and `tally` gives the sample's outcome away, if it does."""
    kind = meaning_of(name).kind
    splits = {label: tally.against_rest(label) for label in sample.singled_out}
    if kind is not Kind.BASELINE and _is_censored_by_outcome(splits, sample):
        return Pattern.CENSORED
    if len(sample.shares) > 2 and _restates(tally):
        return Pattern.RESTATES
    for label, split in splits.items():
        # A finding may well tell one of several classes from the others. Only a flag that does is a regrouping.
        if (sample.has_one_event or len(split.cells) == 2) and _restates(split):
            return Pattern.RESTATES
        if is_known_in_one_class(split):
            return Pattern.KNOWN_IN_ONE_CLASS
        # Whoever had the disease before counts as having it: that is no leak.
        if kind is Kind.BASELINE or not sample.has_one_event:
            continue
        if kind is Kind.DISEASE and _is_nested(split):
            return Pattern.NESTED
        if _implies_a_rare_class(split, float(sample.shares[label])):
            return Pattern.IMPLIES
    return None


def _restates(tally: Tally) -> bool:
    """Whether the class can be read off the column's levels, or off cuts of its numbers."""
    cells = tally.cells[:, tally.cells.any(axis=0)]
    sizes = cells.sum(axis=0)
    if len(sizes) < 2 or sizes.sum() < tally.unknown.sum():
        return False
    if not tally.is_numeric or len(cells) <= _FEW_VALUES:
        errors = int(sizes.sum() - cells.max(axis=1).sum())
        freedom = len(cells) * math.log(len(sizes))
    else:
        errors = _errors_of_cuts(cells)
        freedom = math.lgamma(len(sizes) + 1)
    outside_largest_class = sizes.sum() - sizes.max()
    if outside_largest_class < _FEWEST_RESTATED or errors > _EXCEPTIONS * outside_largest_class:
        return False
    return surprise(np.diag(sizes)) - freedom - errors * math.log(sizes.sum()) > _BEYOND_CHANCE


def _errors_of_cuts(cells: Ints) -> int:
    """The patients on the wrong side of the best cut between each class and the next higher one."""
    mean_ranks = np.arange(len(cells)) @ cells / cells.sum(axis=0)
    in_lower_classes = cells[:, np.argsort(mean_ranks)].cumsum(axis=1)
    lower = in_lower_classes[:, :-1]
    higher = in_lower_classes[:, -1:] - lower
    errors = lower.sum(axis=0) - lower.cumsum(axis=0) + higher.cumsum(axis=0)
    return int(errors.min(axis=0).sum())


def is_known_in_one_class(split: Tally) -> bool:
    """Whether, of two classes, one has next to no patient with a value."""
    known = split.cells.sum(axis=0)
    rates = known / np.maximum(known + split.unknown, 1)
    return (
        bool(rates.min() <= _EXCEPTIONS * rates.max()) and surprise(np.array([known, split.unknown])) > _BEYOND_CHANCE
    )


def _is_censored_by_outcome(splits: Mapping[int, Tally], sample: Sample) -> bool:
    """Whether the event-free pile up at a column's highest value. Where the sick do, it is an assay's upper limit."""
    for label, split in splits.items():
        if label in sample.event_free:
            sides = [1]
        elif sample.event_free:
            sides = [0]
        elif meaning_of(sample.outcome_column).kind is Kind.PLAIN:
            sides = [int(sample.shares[label] > 0.5)]
        else:
            sides = [0, 1]
        if any(is_censored(split, side) for side in sides):
            return True
    return False


def is_censored(split: Tally, event_free: int) -> bool:
    """Whether, of two classes, the class `event_free` piles up at the end of a span that the other hardly reaches."""
    if not split.runs_from_zero or len(split.values) <= _FEW_VALUES:
        return False
    at_end = split.cells[-1]
    earlier = split.cells[:-1].sum(axis=0)
    rates = at_end / np.maximum(at_end + earlier, 1)
    if rates[event_free] < 0.25 or rates[1 - event_free] > 0.03 * rates[event_free]:
        return False
    # Events come at any time, whereas a capped measurement stays near its cap.
    events = split.cells[:, 1 - event_free]
    is_spread = events[split.values < split.values[-1] / 3].sum() >= 0.1 * events.sum()
    return bool(is_spread) and surprise(np.array([at_end, earlier])) > _BEYOND_CHANCE


def _is_nested(split: Tally) -> bool:
    """Whether a flag is a part of the outcome, or the outcome a part of the flag."""
    if len(split.cells) != 2 or split.cells.min() > 0:
        return False
    return surprise(split.cells) > _BEYOND_CHANCE_FOR_A_DISEASE


def _implies_a_rare_class(split: Tally, share: float) -> bool:
    """Whether many patients have some level, and all are in a rare class. Class 1 has that `share` of patients."""
    is_a_scale = split.is_numeric and len(split.cells) > 2
    if is_a_scale or _RARE < share < 1 - _RARE:
        return False
    rare = int(share <= _RARE)
    pure_levels = split.cells[split.cells[:, 1 - rare] == 0]
    if not len(pure_levels) or pure_levels.max() < _MANY_PATIENTS:
        return False
    largest = pure_levels[pure_levels[:, rare].argmax()]
    return surprise(np.array([largest, split.cells.sum(axis=0) - largest])) > _BEYOND_CHANCE
