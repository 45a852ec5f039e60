"""The conditions that a search combines, and which of them may stand together."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cardiorules.rules.conditions import Condition
from cardiorules.rules.patient_set import PatientSet
from cardiorules.rules.unknowns import Unknowns
from cardiorules.runtime.arrays import Ints, tally
from cardiorules.runtime.runner import Runner
from cardiorules.study.plan import Plan
from cardiorules.tables.items import lineage

_FEW_CONDITIONS = 16
"""A column with no more conditions than this gets all its bitsets, without a count to find the rare ones first."""


@dataclass(frozen=True)
class Space:
    """The patients that a search counts, and the conditions that it combines."""

    patients: PatientSet
    conditions: list[Condition]

    @classmethod
    def of(cls, plan: Plan, runner: Runner, names: Sequence[str] | None = None) -> "Space":
        """The space of a job: its mined patients, and the conditions on its columns.

        Args:
            plan: The job's plan.
            runner: Shares out the columns.
            names: The columns to use. By default they are the plan's predictors.
        """
        if names is None:
            names = plan.predictors
        by_column = runner.quiet().map(lambda name: _worth_a_bitset(plan, name), names)
        conditions = [condition for on_column in by_column for condition in on_column]
        return cls(plan.searched.mined, conditions)

    def keeping(self, wanted: Callable[[Condition], bool]) -> "Space":
        """The same space with only the conditions for which `wanted` is true."""
        return Space(self.patients, list(filter(wanted, self.conditions)))

    @cached_property
    def unknowns(self) -> Unknowns:
        """The columns of the conditions that are not known in every patient."""
        return Unknowns.of(self.conditions, self.patients.table)

    @cached_property
    def costs(self) -> Ints:
        """What each condition counts for against `max_conditions`."""
        return np.array([condition.size for condition in self.conditions], np.int64)

    @cached_property
    def spans(self) -> Ints:
        """A range for each condition, as a row of start and stop. Conditions whose ranges overlap exclude each other.

        Conditions on one column exclude each other, except for items, which exclude only their own ancestors and
        descendants. So each condition gets a path: its column, and for an item the way down the hierarchy to it. In
        sorted order a path is followed at once by all that extend it, and together they make up its span.
        """
        paths = [self._path(condition) for condition in self.conditions]
        start_of = {}
        stop_of = {}
        for position, path in enumerate(sorted(set(paths))):
            start_of[path] = position
            for length in range(1, len(path) + 1):
                stop_of[path[:length]] = position + 1
        spans = [(start_of[path], stop_of[path]) for path in paths]
        return np.array(spans, np.int64).reshape(-1, 2)

    def _path(self, condition: Condition) -> tuple[str, ...]:
        """The condition's column and, for an item, its ancestors from the top down and then the item itself."""
        if condition.op != "contains":
            return (condition.column,)
        upwards = list(lineage(str(condition.value), self.patients.table.hierarchy))
        return (condition.column, *reversed(upwards))


def _worth_a_bitset(plan: Plan, name: str) -> list[Condition]:
    """The conditions on a column. If it has many levels or items, those that too few patients have are left out."""
    conditions = plan.conditions_on(name)
    patients = plan.searched.mined
    if len(conditions) <= _FEW_CONDITIONS or conditions[0].op not in ("=", "contains"):
        return conditions

    if patients.table.is_items(name):
        items = patients.table.items(name)
        codes = items.column.values[patients.labels[items.rows] >= 0]
    else:
        codes = patients.table.categories(name).values[patients.rows]
    # There is one condition for each level, in the order of the codes.
    sizes = tally(codes.astype(np.int32), len(conditions))
    frequent = np.flatnonzero(sizes >= plan.floor)
    return [conditions[level] for level in frequent.tolist()]
