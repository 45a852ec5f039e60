"""Which rows a job uses, and which of them are held out."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self, TypedDict

import numpy as np
import polars as pl

from cardiorules.errors import InputError
from cardiorules.rules.conditions import Condition, all_hold
from cardiorules.rules.patient_set import PatientSet
from cardiorules.rules.resolving import resolve_conditions
from cardiorules.runtime.arrays import Flags, Ints, shuffled_order, tally
from cardiorules.runtime.values import Value
from cardiorules.study.adjusters import Adjusters
from cardiorules.study.events import check_adjusters_known, has_outcome, has_time, read_outcome
from cardiorules.study.outcome import Outcome, no_outcome
from cardiorules.study.outcome_option import OutcomeOption
from cardiorules.study.repeats import refuse_repeated_patients, repeated_rows
from cardiorules.study.unknown_outcomes import check_outcome_values
from cardiorules.tables.table import Table


class ClassSize(TypedDict):
    value: Value
    rows: int


class CohortSummary(TypedDict):
    rows: int
    mined: int
    held_out: int
    left_out: dict[str, int]
    """Rows by their first reason: `by_where`, `repeated`, `incomplete`, `no_outcome`, `no_time`, `no_adjuster`."""
    classes: list[ClassSize]


@dataclass(frozen=True)
class Cohort:
    """The patients of a job, with their outcome, split into those that are mined and those that are tested."""

    table: Table
    outcome: Outcome
    left_out: dict[str, int] = field(default_factory=dict)
    """How many of the table's rows are not used, by reason."""
    holdout: float = 0.0
    seed: int = 0
    fixed_holdout: Flags | None = None
    """The held-out rows of a cross-validation fold."""
    unlabelled: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    """Rows left out only for having no outcome."""

    @cached_property
    def rows(self) -> Ints:
        """The table rows that are used, mined and held out alike."""
        return np.flatnonzero(self.outcome.labels >= 0)

    @cached_property
    def class_sizes(self) -> Ints:
        """How many used rows each class has."""
        return tally(self.outcome.labels, len(self.outcome.names))

    @cached_property
    def held_sizes(self) -> Ints:
        """How many rows of each class are held out. Each class keeps a row to mine."""
        if self.fixed_holdout is not None:
            return tally(self.outcome.labels[self.fixed_holdout], len(self.outcome.names))
        rounded = np.floor(self.class_sizes * self.holdout + 0.5).astype(np.int64)
        return np.minimum(rounded, np.maximum(self.class_sizes - 1, 0))

    @cached_property
    def mined_size(self) -> int:
        """The number of mined rows, known without laying them out."""
        return int(self.class_sizes.sum() - self.held_sizes.sum())

    @cached_property
    def mined(self) -> PatientSet:
        """The rows in which rules are sought."""
        return self._patients(~self._is_held if self.holdout else None)

    @cached_property
    def tested(self) -> PatientSet:
        """The rows on which rules are tested: the held-out ones, or else the mined ones again."""
        return self._patients(self._is_held) if self.holdout else self.mined

    def shuffled(self, number: int) -> Self:
        """The same patients with their outcomes dealt at random. Each `number` gives another deal."""
        return replace(self, outcome=self.outcome.shuffled(self.seed, number))

    def aiming_at(self, targets: Sequence[int]) -> Self:
        """The same cohort, with rules sought for these classes."""
        return replace(self, outcome=replace(self.outcome, targets=targets))

    def summary(self) -> CohortSummary:
        """The cohort as a rule set describes it."""
        sizes = zip(self.outcome.names, self.class_sizes.tolist(), strict=True)
        return CohortSummary(
            rows=self.table.rows,
            mined=self.mined_size,
            held_out=int(self.held_sizes.sum()),
            left_out=dict(self.left_out),
            classes=[ClassSize(value=name, rows=size) for name, size in sizes] if self.outcome.column else [],
        )

    @cached_property
    def _is_held(self) -> Flags:
        if self.fixed_holdout is not None:
            return self.fixed_holdout
        rows = self.rows[shuffled_order(len(self.rows), self.seed)]
        labels = self.outcome.labels[rows]
        is_held = np.zeros(self.table.rows, np.bool_)
        for label, size in enumerate(self.held_sizes):
            is_held[rows[labels == label][:size]] = True
        return is_held

    def _patients(self, chosen: Flags | None) -> PatientSet:
        labels = self.outcome.labels
        if chosen is not None:
            labels = np.where(chosen, labels, np.int32(-1))
        return PatientSet(self.table, labels, len(self.outcome.names))


def make_cohort(
    table: Table,
    outcome: OutcomeOption | None,
    where: Sequence[Condition],
    one_row_per: str | None,
    complete_in: Sequence[str] = (),
    adjusters: Adjusters | None = None,
    distinct_patients: bool = False,
) -> Cohort:
    """Choose a job's rows, and count those that are left out for each reason.

    Args:
        table: The patients.
        outcome: What to predict. Rows in which it or its time is missing are left out.
        where: Conditions that every row must meet.
        one_row_per: A column for each of whose values only the first row is kept.
        complete_in: Columns in which a row must have a value.
        adjusters: What to adjust for. Rows in which one of them is missing are left out.
        distinct_patients: Whether the caller vouches that each row is of another patient.
    """
    selected = all_hold(resolve_conditions(where, table, "where"), table)
    _require_rows(selected, "where", "No row is left to use.")

    firsts = selected
    if one_row_per is not None:
        firsts = selected & ~repeated_rows(table, table.find(one_row_per, "one_row_per"), selected)

    complete = _with_values_in(table, complete_in, firsts)
    _require_rows(complete, "missing", "No row is complete. `exclude` the emptiest columns, or use `keep`.")

    labelled = complete & has_outcome(table, outcome) if outcome else complete
    _require_rows(labelled, "outcome.column", "No row that is used has an outcome.")
    remaining = {"by_where": selected, "repeated": firsts, "incomplete": complete, "no_outcome": labelled}

    used = labelled
    if outcome and outcome.times:
        used = remaining["no_time"] = has_time(table, outcome, used)
    if outcome and adjusters:
        adjustable = _with_values_in(table, [column.name for column in adjusters.columns], used)
        check_adjusters_known(table, outcome, used, adjustable)
        used = remaining["no_adjuster"] = adjustable
    if outcome:
        check_outcome_values(table, outcome, used)
    if not distinct_patients:
        refuse_repeated_patients(table, used, outcome.columns if outcome else ())

    sizes = [table.rows, *(int(np.count_nonzero(rows)) for rows in remaining.values())]
    return Cohort(
        table,
        read_outcome(table, outcome, used, adjusters) if outcome else no_outcome(used),
        left_out=dict(zip(remaining, (-np.diff(sizes)).tolist(), strict=True)),
        unlabelled=np.flatnonzero(complete & ~labelled),
    )


def _require_rows(rows: Flags, option: str, message: str) -> None:
    if not rows.any():
        raise InputError(option, message)


def _with_values_in(table: Table, names: Sequence[str], among: Flags) -> Flags:
    known = [table.series(name).is_not_null() for name in names if table.has_gaps(name)]
    if not known:
        return among
    all_known: Flags = pl.select(pl.all_horizontal(known)).to_series().to_numpy()
    return among & all_known
