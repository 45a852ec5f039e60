"""Which rows a job uses, their classes, and which of them are held out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from cardiorules.errors import InputError, listed
from cardiorules.rules.conditions import Condition, all_hold, find_level, resolve_conditions
from cardiorules.rules.patient_set import PatientSet
from cardiorules.runtime.arrays import Codes, Flags, Ints, shuffled_order, tally
from cardiorules.runtime.values import Value
from cardiorules.tables.profile import names_a_patient
from cardiorules.tables.table import Table

MAX_CLASSES = 100


@dataclass(frozen=True)
class Outcome:
    column: str | None
    """None for a job without an outcome, whose rows are all of one class."""
    labels: Codes
    """Each table row's class, or -1 where the row is not used."""
    names: Sequence[Value]
    consequents: Sequence[tuple[Condition, ...]]
    targets: Sequence[int]
    """The classes that rules may predict."""
    event: int | None = None
    """The class that `outcome.value` names."""


@dataclass(frozen=True)
class Cohort:
    table: Table
    outcome: Outcome
    left_out: Mapping[str, int]
    holdout: float = 0.0
    seed: int = 0
    fixed_holdout: Flags | None = None
    """The held-out rows of a cross-validation fold."""
    unlabelled: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    """Rows left out only for having no outcome."""

    @cached_property
    def rows(self) -> Ints:
        return np.flatnonzero(self.outcome.labels >= 0)

    @cached_property
    def class_sizes(self) -> Ints:
        return tally(self.outcome.labels, len(self.outcome.names))

    @cached_property
    def held_sizes(self) -> Ints:
        """Each class keeps a row to mine."""
        if self.fixed_holdout is not None:
            return tally(self.outcome.labels[self.fixed_holdout], len(self.outcome.names))
        rounded = np.floor(self.class_sizes * self.holdout + 0.5).astype(np.int64)
        return np.minimum(rounded, np.maximum(self.class_sizes - 1, 0))

    @cached_property
    def mined_size(self) -> int:
        return int(self.class_sizes.sum() - self.held_sizes.sum())

    @cached_property
    def mined(self) -> PatientSet:
        return self._sample(~self._held if self.holdout else None)

    @cached_property
    def tested(self) -> PatientSet:
        return self._sample(self._held) if self.holdout else self.mined

    def shuffled(self, number: int) -> "Cohort":
        """The same patients with their outcomes dealt at random."""
        labels = self.outcome.labels.copy()
        labels[self.rows] = labels[self.rows[shuffled_order(len(self.rows), self.seed, stream=1 + number)]]
        return replace(self, outcome=replace(self.outcome, labels=labels))

    def to_json(self) -> dict[str, Any]:
        sizes = zip(self.outcome.names, self.class_sizes.tolist(), strict=True)
        return {
            "rows": self.table.rows,
            "mined": self.mined_size,
            "held_out": int(self.held_sizes.sum()),
            "left_out": dict(self.left_out),
            "classes": [{"value": name, "rows": size} for name, size in sizes if self.outcome.column],
        }

    @cached_property
    def _held(self) -> Flags:
        if self.fixed_holdout is not None:
            return self.fixed_holdout
        rows = self.rows[shuffled_order(len(self.rows), self.seed)]
        labels, held = self.outcome.labels[rows], np.zeros(self.table.rows, np.bool_)
        for label, size in enumerate(self.held_sizes):
            held[rows[labels == label][:size]] = True
        return held

    def _sample(self, chosen: Flags | None) -> PatientSet:
        labels = self.outcome.labels if chosen is None else np.where(chosen, self.outcome.labels, np.int32(-1))
        return PatientSet(self.table, labels, len(self.outcome.names))


def make_cohort(
    table: Table,
    outcome: Mapping[str, Any] | None,
    where: Sequence[Mapping[str, Any]],
    one_row_per: str | None,
    complete_in: Sequence[str] = (),
) -> Cohort:
    """Rows with a gap in any column of `complete_in` are left out."""
    used, sizes = all_hold(resolve_conditions(map(Condition.from_json, where), table, "where"), table), [table.rows]

    def narrow(option: str, keep: Flags | bool, message: str) -> None:
        np.logical_and(used, keep, out=used)
        sizes.append(int(np.count_nonzero(used)))
        if not sizes[-1]:
            raise InputError(option, message)

    def known(names: Sequence[str]) -> Flags | bool:
        gappy = [table.series(name).is_not_null() for name in names if table.has_gaps(name)]
        return pl.select(pl.all_horizontal(gappy)).to_series().to_numpy() if gappy else True

    narrow("where", True, "No row is left to use.")
    narrow("one_row_per", one_row_per is None or ~_repeats(table, table.find(one_row_per, "one_row_per"), used), "")
    narrow("missing", known(complete_in), "No row is complete. `exclude` the emptiest columns, or use `keep`.")
    selected = used.copy()
    narrow("outcome.column", known([outcome["column"]] if outcome else []), "No row that is used has an outcome.")
    _refuse_repeated_patients(table, used)
    left_out = dict(zip(("by_where", "repeated", "incomplete", "no_outcome"), (-np.diff(sizes)).tolist(), strict=True))
    classes = _class_outcome(table, outcome["column"], outcome["value"], used) if outcome else no_outcome(used)
    return Cohort(table, classes, left_out, unlabelled=np.flatnonzero(selected & ~used))


def no_outcome(used: Flags) -> Outcome:
    return Outcome(None, used.astype(np.int32) - 1, ["all"], [()], [0])


def _refuse_repeated_patients(table: Table, used: Flags) -> None:
    for name in table.names:
        if names_a_patient(name) and (repeats := np.count_nonzero(_repeats(table, name, used))):
            raise InputError(
                "one_row_per",
                f"{name!r} repeats a patient in {repeats} rows, and the tests need a row a patient. Choose one visit "
                f'with `where`, or keep the first row of each with "one_row_per": "{name}".',
            )


def _repeats(table: Table, name: str, among: Flags) -> Flags:
    repeats, values = np.zeros(table.rows, np.bool_), table.series(name).filter(pl.Series(among))
    repeats[among] = (~values.is_first_distinct() & values.is_not_null()).to_numpy()
    return repeats


def _class_outcome(table: Table, name: str, value: Value | None, used: Flags) -> Outcome:
    column = table.categories(name)
    levels = column.levels or ()
    labels = np.where(used, column.values, np.int32(-1))
    present = np.flatnonzero(tally(labels, len(levels))).tolist()
    if len(present) < 2:
        found = f"only the value {listed(levels[code] for code in present)}" if present else "no values"
        raise InputError("outcome.column", f"{name!r} has {found} in the rows used, so there is nothing to predict.")
    if value is None:
        if len(levels) > MAX_CLASSES:
            remedy = "Choose a column of classes, or name one value in `outcome.value`."
            raise InputError("outcome.column", f"{name!r} has more than {MAX_CLASSES} values. {remedy}")
        return Outcome(name, labels, levels, [(Condition(name, "=", level),) for level in levels], present)
    wanted = find_level(value, table, name, "outcome.value")
    event = levels.index(wanted)
    if event not in present:
        raise InputError("outcome.value", f"No row that is used has {name} = {wanted}.")
    if len(levels) == 2:
        return Outcome(name, labels, levels, [(Condition(name, "=", level),) for level in levels], [event], event)
    sides = [(Condition(name, "!=", wanted),), (Condition(name, "=", wanted),)]
    return Outcome(name, np.where(used, labels == event, np.int32(-1)), [f"not {wanted}", wanted], sides, [1], 1)
