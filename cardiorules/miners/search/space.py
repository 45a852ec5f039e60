"""The conditions that a search combines, and which of them may stand together."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cardiorules.rules.conditions import Condition
from cardiorules.rules.patient_set import PatientSet
from cardiorules.runtime.arrays import Ints, tally
from cardiorules.runtime.runner import Runner
from cardiorules.study.plan import Plan
from cardiorules.tables.items import lineage


@dataclass(frozen=True)
class Space:
    sample: PatientSet
    conditions: list[Condition]

    @classmethod
    def of(cls, plan: Plan, runner: Runner, names: Sequence[str] | None = None) -> "Space":
        """The conditions on the plan's columns, or on `names`."""
        names = plan.predictors if names is None else names
        by_column = runner.quiet().map(lambda name: _worth_a_bitset(plan, name), names)
        return cls(plan.searched.mined, [condition for conditions in by_column for condition in conditions])

    def keeping(self, wanted: Callable[[Condition], bool]) -> "Space":
        return Space(self.sample, list(filter(wanted, self.conditions)))

    @cached_property
    def costs(self) -> Ints:
        return np.array([condition.size for condition in self.conditions], np.int64)

    @cached_property
    def spans(self) -> Ints:
        """Two conditions may stand together unless their spans overlap: those on one column do, and so does an item
        with its ancestors."""
        hierarchy = self.sample.table.hierarchy
        paths: list[tuple[str, ...]] = []
        for column, op, value in self.conditions:
            paths.append((column, *reversed(list(lineage(str(value), hierarchy)))) if op == "contains" else (column,))
        # In sorted order a path is followed at once by all that extend it.
        distinct = sorted(set(paths))
        start = {path: at for at, path in enumerate(distinct)}
        stop = {path[: length + 1]: at + 1 for at, path in enumerate(distinct) for length in range(len(path))}
        return np.array([(start[path], stop[path]) for path in paths], np.int64).reshape(-1, 2)


def _worth_a_bitset(plan: Plan, name: str) -> list[Condition]:
    """Of a column with many levels or items, only those that enough patients have."""
    conditions, sample = plan.conditions_on(name), plan.searched.mined
    if len(conditions) <= 16 or conditions[0].compares_numbers:
        return conditions
    if sample.table.is_items(name):
        items = sample.table.items(name)
        codes = items.column.values[sample.labels[items.rows] >= 0]
    else:
        codes = sample.table.categories(name).values[sample.rows]
    sizes = tally(codes.astype(np.int32), len(conditions))
    return [conditions[level] for level in np.flatnonzero(sizes >= plan.floor).tolist()]
