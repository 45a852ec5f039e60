"""Each patient's expected events under the adjusters alone, and their sum over a rule's patients.

A test that is done mostly in the sick leaves known patients in whom the adjusters have other effects than in all. Any
column that follows an adjuster would then seem to add to it. So a rule on such columns gets a fit of its own known
patients.
"""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cardiorules.rules.conditions import Condition
from cardiorules.rules.covers import Conjunctions
from cardiorules.rules.patient_set import PatientSet
from cardiorules.rules.totals import WeightedPatients
from cardiorules.rules.unknowns import Unknowns
from cardiorules.runtime.arrays import Codes, Flags, Floats, Ints
from cardiorules.runtime.runner import Runner

_TELLING_Z = 3.0
_TELLING_SHARE = 0.02
"""Gaps tell if the known patients' events are off by so many standard errors, and by this share of those expected."""
_MOST_KEPT_ROWS = 20_000_000
"""Over all the fits of known patients that are kept for another use."""


class BareFit(NamedTuple):
    """Some patients under the adjusters alone. Each array goes by patient."""

    had_event: Flags
    linear: Floats
    expected: Floats


class Baseline:
    """The expected events of some patients.

    Args:
        patients: The patients.
        fit: Fits the adjusters to some table rows.
    """

    def __init__(self, patients: PatientSet, fit: Callable[[Ints], BareFit]) -> None:
        self.patients = patients
        self._fit = fit
        self.of_all = fit(patients.rows)
        self.expected = self._by_row(patients.rows, self.of_all.expected)
        self._weighted = WeightedPatients(patients, self.expected)
        self._tells: dict[Condition, bool] = {}
        self._refits: dict[frozenset[Condition], WeightedPatients] = {}

    def total(self, rules: Conjunctions, runner: Runner, within: Flags | None = None) -> Floats:
        """For each rule, the expected events of its patients, or of those whose table rows `within` flags."""
        unknowns = Unknowns.of(rules.conditions, self.patients.table)
        tells = np.array([*map(self._gaps_tell, unknowns.conditions), False])
        if not tells.any():
            return self._weighted.total(rules, runner, within)

        telling_column_of = np.where(tells[unknowns.column_of], unknowns.column_of, np.int32(-1))
        sets = Unknowns(unknowns.conditions, telling_column_of).sets_of(rules.antecedents, np.zeros_like(rules.classes))
        ends = np.cumsum(np.bincount(sets.of_rule))
        totals = np.empty(len(rules))
        for columns, positions in zip(sets.columns, np.split(np.argsort(sets.of_rule), ends), strict=False):
            known = frozenset(unknowns.conditions[column] for column in columns if column >= 0)
            totals[positions] = self._among(known).total(rules.take(positions), runner.quiet(), within)
        return totals

    def _among(self, known: frozenset[Condition]) -> WeightedPatients:
        """The patients' expected events by a fit of those who meet these conditions."""
        if known in self._refits:
            return self._refits[known]
        table = self.patients.table
        rows = self.patients.rows
        for condition in known:
            rows = rows[condition.rows_in(table)[rows]]
        if len(rows) in (0, self.patients.size):
            return self._weighted
        refit = WeightedPatients(self.patients, self._by_row(rows, self._fit(rows).expected), may_band=False)
        if len(self._refits) * table.rows < _MOST_KEPT_ROWS:
            self._refits[known] = refit
        return refit

    def _gaps_tell(self, known: Condition) -> bool:
        """Whether the patients who meet `known` have other events than expected, in all or in a third of the risks."""
        thirds = self._thirds
        if thirds is None:
            return False
        if known not in self._tells:
            is_known = known.rows_in(self.patients.table)[self.patients.rows]

            def sums(values: Floats | Flags) -> Floats:
                by_third = np.bincount(thirds, values, 3)
                return np.append(by_third, by_third.sum())

            expected = sums(self.of_all.expected * is_known)
            expected_of_all = np.maximum(sums(self.of_all.expected), 1e-9)
            share = expected / expected_of_all
            off = np.abs(sums(self.of_all.had_event & is_known) - share * sums(self.of_all.had_event))
            error = np.sqrt(np.maximum(expected * (1 - share), 0))
            self._tells[known] = bool((off > np.maximum(_TELLING_Z * error, _TELLING_SHARE * expected)).any())
        return self._tells[known]

    @cached_property
    def _thirds(self) -> Codes | None:
        """By patient: which third of the risks theirs is in. None if all have the same risk."""
        linear = self.of_all.linear
        if linear.min() == linear.max():
            return None
        return np.searchsorted(np.quantile(linear, [1 / 3, 2 / 3]), linear).astype(np.int32)

    def _by_row(self, rows: Ints, values: Floats) -> Floats:
        by_row = np.zeros(self.patients.table.rows)
        by_row[rows] = values
        return by_row
