"""The rows on which columns are screened, and a column's counts on them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import Self

import numpy as np
from scipy.special import gammaln

from cardiorules.runtime.arrays import Array, Flags, Floats, Ints
from cardiorules.study.leaks.words import EVENT_FREE, REVERSIBLE
from cardiorules.study.outcome import MAX_CLASSES, Outcome
from cardiorules.tables.column import Column, as_categories, as_numbers
from cardiorules.tables.table import Table

_FEW_CLASSES = 7
_FEWEST_OF_A_CLASS = 100
_CELLS_A_BLOCK = 500_000


@dataclass(frozen=True)
class Tally:
    """A column's patients, counted by value and class."""

    values: Array
    """The distinct values, ascending."""
    cells: Ints
    """A row for each value, and a column for each class."""
    unknown: Ints
    """By class: the patients without a value."""
    is_numeric: bool

    @classmethod
    def of(cls, column: Column, labels: Ints, classes: int) -> Self:
        """Count a column, given each of its patients' class in `labels` and the number of `classes`."""
        known = column.known
        values, positions = np.unique(column.values[known], return_inverse=True)
        cells = np.bincount(positions * classes + labels[known], minlength=len(values) * classes)
        unknown = np.bincount(labels[~known], minlength=classes)
        return cls(values, cells.reshape(-1, classes), unknown, column.levels is None)

    def against_rest(self, label: int) -> Self:
        """The counts with two classes: all the others as 0, and `label` as 1."""
        cells = np.column_stack([self.cells.sum(axis=1) - self.cells[:, label], self.cells[:, label]])
        unknown = np.array([self.unknown.sum() - self.unknown[label], self.unknown[label]])
        return replace(self, cells=cells, unknown=unknown)

    @property
    def runs_from_zero(self) -> bool:
        """Whether the values could be times since baseline: many, none negative, and the least near zero."""
        return self.is_numeric and len(self.values) >= 10 and 0 <= self.values[0] <= 0.2 * self.values[-1]

    def shortness(self) -> tuple[float, float]:
        """Of two classes: the chance that class 1 has the lower value of a pair, and that chance's z-score."""
        others, members = self.cells.sum(axis=0).tolist()
        if not others or not members:
            return 0.5, 0.0
        others_above = others - self.cells[:, 0].cumsum() + self.cells[:, 0] / 2
        chance = float(others_above @ self.cells[:, 1]) / (others * members)
        untied = 1 - float(((self.cells.sum(axis=1) / (others + members)) ** 3).sum())
        variance = untied * (others + members + 1) / (12 * others * members)
        return chance, (chance - 0.5) / variance**0.5 if variance > 0 else 0.0


def surprise(cells: Ints) -> float:
    """Minus the log of the chance that a shuffle gives just this crosstab."""
    margins = gammaln(cells.sum(axis=0) + 1).sum() + gammaln(cells.sum(axis=1) + 1).sum()
    return float(gammaln(cells.sum() + 1) + gammaln(cells + 1).sum() - margins)


@dataclass(frozen=True)
class Sample:
    """Some patients of each class of an outcome. A large class is thinned evenly, and a small one is kept whole."""

    table: Table
    outcome_column: str
    rows: Ints
    labels: Ints
    """The class of each of `rows`. The classes that `outcome.value` pools are kept apart."""
    shares: Floats
    """By class: its share of the patients before thinning."""
    singled_out: Sequence[int]
    """The classes that are each compared with the rest. Of many classes none is, as a sign may well define one."""
    has_one_event: bool
    """Whether the job is about one class against the rest."""
    event_free: frozenset[int] = frozenset()
    """The classes, such as "no" and "alive", that cannot be the event."""
    _columns: dict[str, Column] = field(default_factory=dict)

    def column(self, name: str) -> Column:
        """A column's values in the sampled rows. It is kept for the next call."""
        if name not in self._columns:
            self._columns[name] = self._read(name)
        return self._columns[name]

    def blocks(self, names: Iterable[str]) -> Iterator[list[Column]]:
        """The named columns in the sampled rows, as many at a time as take little memory."""
        remaining = iter(names)
        width = max(_CELLS_A_BLOCK // len(self.rows), 1)
        while block := list(islice(remaining, width)):
            yield [self._columns.get(name) or self._read(name) for name in block]

    def _read(self, name: str) -> Column:
        if self._is_small_part:
            series = self.table.series(name).gather(self.rows)
            return as_numbers(series) if self.table.is_numeric(name) else as_categories(series)
        column = self.table.column(name)
        return column.with_values(column.values[self.rows])

    @cached_property
    def _is_small_part(self) -> bool:
        return self.table.rows > 10_000 + 2 * len(self.rows)

    def tally(self, column: Column) -> Tally:
        """The counts of one of this sample's columns, by the outcome's classes."""
        return Tally.of(column, self.labels, len(self.shares))

    def with_flag_as_outcome(self, name: str, is_set: Flags) -> "Sample":
        """The same patients, classed by the flag `name`, which `is_set` for some of them."""
        labels = is_set.astype(np.int64)
        shares = np.bincount(labels, minlength=2) / len(labels)
        return Sample(self.table, name, self.rows, labels, shares, [1], True, _columns=self._columns)


def draw_sample(table: Table, outcome: Outcome, rows: Ints, most: int) -> Sample:
    """A sample of about `most` of the table's `rows` or fewer, with an equal allowance for each class of `outcome`."""
    assert outcome.column is not None
    labels = outcome.labels[rows]
    levels = outcome.names
    event = outcome.event
    if event is not None and outcome.consequents[event][0].op == "=":
        unpooled = table.categories(outcome.column)
        all_levels = unpooled.levels or ()
        if len(levels) < len(all_levels) <= MAX_CLASSES:
            event = all_levels.index(levels[event])
            labels = unpooled.values[rows]
            levels = all_levels

    sizes = np.bincount(labels, minlength=len(levels))
    present = np.flatnonzero(sizes).tolist()
    allowance = max(most // len(present), _FEWEST_OF_A_CLASS)
    chosen = np.concatenate([_evenly(np.flatnonzero(labels == label), allowance) for label in present])

    singled_out = present if event is None else [event]
    if len(present) == 2:
        singled_out = present[1:]
    elif len(present) > _FEW_CLASSES:
        singled_out = []
    event_free = {label for label in present if str(levels[label]).casefold() in EVENT_FREE}
    return Sample(
        table,
        outcome.column,
        rows[chosen],
        labels[chosen].astype(np.int64),
        shares=sizes / len(rows),
        singled_out=singled_out,
        has_one_event=event is not None or len(present) == 2,
        event_free=frozenset(() if REVERSIBLE.search(outcome.column.casefold()) else event_free),
    )


def _evenly(positions: Ints, most: int) -> Ints:
    if len(positions) <= most:
        return positions
    return positions[np.arange(most) * len(positions) // most]
