"""Which rows a job uses, their classes, and which of them are held out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from cardiorules.arrays import Codes, Flags, Ints, shuffled_order, tally
from cardiorules.errors import InputError, listed
from cardiorules.rules.conditions import Condition, all_hold, find_level
from cardiorules.rules.sample import Sample
from cardiorules.tables.column import Value
from cardiorules.tables.profile import names_a_patient
from cardiorules.tables.table import Table

MAX_CLASSES = 100


@dataclass(frozen=True)
class Outcome:
    column: str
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

    @cached_property
    def rows(self) -> Ints:
        return np.flatnonzero(self.outcome.labels >= 0)

    @cached_property
    def class_sizes(self) -> Ints:
        return tally(self.outcome.labels, len(self.outcome.names))

    @cached_property
    def held_sizes(self) -> Ints:
        """Each class keeps a row to mine."""
        rounded = np.floor(self.class_sizes * self.holdout + 0.5).astype(np.int64)
        return np.minimum(rounded, np.maximum(self.class_sizes - 1, 0))

    @property
    def mined_size(self) -> int:
        return int(self.class_sizes.sum() - self.held_sizes.sum())

    @cached_property
    def mined(self) -> Sample:
        return self._sample(~self._held if self.holdout else None)

    @cached_property
    def tested(self) -> Sample:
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
            "classes": [{"value": name, "rows": size} for name, size in sizes],
        }

    @cached_property
    def _held(self) -> Flags:
        rows = self.rows[shuffled_order(len(self.rows), self.seed)]
        labels, held = self.outcome.labels[rows], np.zeros(self.table.rows, np.bool_)
        for label, size in enumerate(self.held_sizes):
            held[rows[labels == label][:size]] = True
        return held

    def _sample(self, chosen: Flags | None) -> Sample:
        labels = self.outcome.labels if chosen is None else np.where(chosen, self.outcome.labels, np.int32(-1))
        return Sample(self.table, labels, len(self.outcome.names))


def choose_rows(
    table: Table, where: Sequence[Condition], one_row_per: str | None, has_outcome: Flags
) -> tuple[Flags, dict[str, int]]:
    """The rows to use, and how many were left out for each reason."""
    selected = all_hold(where, table)
    usable = selected & has_outcome
    used = usable if one_row_per is None else usable & ~_repeats(table, one_row_per, usable)
    if not selected.any():
        raise InputError("where" if where else "dataset_id", "No row is left to use.")
    for name in table.names:
        if names_a_patient(name) and (repeats := np.count_nonzero(_repeats(table, name, used))):
            raise InputError(
                "one_row_per",
                f"{name!r} repeats a patient in {repeats} rows, and the tests need a row a patient. Choose one visit "
                f'with `where`, or keep the first row of each with "one_row_per": "{name}".',
            )
    sizes = [table.rows, *(int(np.count_nonzero(rows)) for rows in (selected, usable, used))]
    return used, dict(zip(("by_where", "no_outcome", "repeated"), (-np.diff(sizes)).tolist(), strict=True))


def _repeats(table: Table, name: str, among: Flags) -> Flags:
    repeats, values = np.zeros(table.rows, np.bool_), table.series(name).filter(pl.Series(among))
    repeats[among] = (~values.is_first_distinct() & values.is_not_null()).to_numpy()
    return repeats


def class_outcome(table: Table, name: str, value: Value | None, used: Flags) -> Outcome:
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
