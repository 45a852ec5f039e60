"""Fitting each of many rules by itself, given the adjusters, among the patients in whom its columns are known."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from cardiorules.rules.covers import Conjunctions
from cardiorules.rules.patient_set import PatientSet
from cardiorules.rules.totals import counts_by_cell, known_rules
from cardiorules.runtime.arrays import Codes, Floats, Ints, shuffled_order
from cardiorules.runtime.runner import Runner
from cardiorules.stats.cells import Cells, merge_into_cells
from cardiorules.stats.cox import CoxRegression
from cardiorules.stats.effects import RuleFits
from cardiorules.stats.regression import Regression, keeping_the_rarer

_FEWEST_CELLS = 2048
_FEWEST_SAMPLED = 10_000
_SAMPLED_A_CELL = 10
_MOST_SAMPLED_VALUES = 4_000_000
"""Patients times terms, which bounds a fit's memory and time."""
_CELLS_A_BATCH = 2**15
"""Cells times rules. A batch of this size stays in the processor's cache."""


class ByCell(NamedTuple):
    """By rule and cell."""

    covered: Codes
    others: Codes


class CellCounter:
    """Counts rules' patients in each of some cells.

    Args:
        patients: The patients.
        rows: The table rows that count, all of them among the patients.
        cells: The cell of each of those rows.
        cell_count: The number of cells.
    """

    def __init__(self, patients: PatientSet, rows: Ints, cells: Codes, cell_count: int) -> None:
        self._patients = patients
        self._cell_count = cell_count
        self._sizes = np.bincount(cells, minlength=cell_count).astype(np.int32)
        self._cells = np.full(patients.table.rows, -1, np.int32)
        self._cells[rows] = cells
        self._by_slot = patients.by_slot(self._cells)

    def _cells_of(self, part: PatientSet) -> Codes:
        return self._by_slot if part is self._patients else part.by_slot(self._cells)

    def count(self, rules: Conjunctions) -> ByCell:
        """Each rule's covered patients in each cell, and its other known ones."""
        covered = counts_by_cell(rules, self._patients, self._cells_of, self._cell_count)
        known, known_of_rule = known_rules(rules, self._patients)
        if (known.antecedents < 0).all():
            return ByCell(covered, self._sizes - covered)
        known_by_cell = counts_by_cell(known, self._patients, self._cells_of, self._cell_count)
        return ByCell(covered, known_by_cell[known_of_rule] - covered)

    def batches(self, rules: Conjunctions) -> list[Conjunctions]:
        """The rules in batches that are worth counting together."""
        size = max(_CELLS_A_BATCH // self._cell_count, 1)
        return [rules.take(slice(start, start + size)) for start in range(0, len(rules), size)]


class RuleFitter:
    """Fits rules to some patients.

    If they are too many to fit one by one and too unlike to merge, a sample of them is fitted. That biases no ratio,
    and its interval is as wide as the sample makes it.

    Args:
        regression: The patients' outcomes and adjusters.
        patients: A set that includes them.
        rows: Their table rows.
        most_cells: How finely to tell the patients apart. With as many cells as patients, fits are exact.
    """

    def __init__(self, regression: Regression, patients: PatientSet, rows: Ints, most_cells: int) -> None:
        cells = merge_into_cells(regression, max(most_cells, _FEWEST_CELLS))
        if cells is None:
            affordable = min(_SAMPLED_A_CELL * most_cells, _MOST_SAMPLED_VALUES // len(regression.adjusters))
            sample = _sample(regression, max(affordable, _FEWEST_SAMPLED))
            cells = Cells(regression.take(sample), np.arange(len(sample), dtype=np.int32))
            rows = rows[sample]
        self._cells = cells.regression
        self._bare = self._cells.bare_fit()
        self.counter = CellCounter(patients, rows, cells.of_patient, len(self._cells.weights))

    def fit(self, rules: Conjunctions) -> RuleFits:
        """The regressions of one of the counter's `batches`."""
        return RuleFits(self._cells, self._bare, *self.counter.count(rules))

    def fit_all(self, rules: Conjunctions, read: Callable[[RuleFits], Sequence[Floats]], runner: Runner) -> Floats:
        """Fit any number of rules on the runner's threads. Returns a row for each array that `read` takes from fits."""
        return np.hstack(runner.map(lambda batch: np.array(read(self.fit(batch))), self.counter.batches(rules)))


def _sample(regression: Regression, size: int) -> Ints:
    """The positions of `size` of the patients at most, ascending."""
    order = shuffled_order(len(regression.had_event), seed=0)
    if isinstance(regression, CoxRegression):
        return np.sort(order[:size])
    return keeping_the_rarer(order, regression.had_event[order], size)
