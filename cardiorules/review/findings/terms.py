"""The terms of the shortlist's regression, and their values for the patients that it is fitted on."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from cardiorules.rules.conditions import Condition
from cardiorules.runtime.arrays import Flags, Floats, Ints
from cardiorules.tables.bounds import as_shown
from cardiorules.tables.column import Column
from cardiorules.tables.table import Table

Gaps = frozenset[str]
"""Some columns with unknown values. As a term, it marks the patients who lack any of them."""

Variable = tuple[str, str]
"""What a term is about: a column, and for a basket one of its items."""


class Trend(NamedTuple):
    """A straight line along a numeric column. It is flat beyond `low` and `high`, so that outliers do not tilt it."""

    column: str
    low: float
    high: float
    mean: float
    deviation: float

    def standardised(self, values: Floats) -> Floats:
        """The values in standard deviations from the mean; 0 where they are unknown."""
        return np.asarray(np.nan_to_num((values.clip(self.low, self.high) - self.mean) / self.deviation))

    @property
    def step(self) -> float:
        """A round amount of about one standard deviation, for saying how steep the line is."""
        power = 10.0 ** np.floor(np.log10(self.deviation))
        steps = [float(f"{multiple * power:.1g}") for multiple in (1, 2, 5, 10)]
        return min(steps, key=lambda step: abs(np.log(step / self.deviation)))


class Term(NamedTuple):
    """Either a flag for the patients who meet some conditions, or a trend."""

    conditions: tuple[Condition, ...] = ()
    trend: Trend | None = None

    @property
    def columns(self) -> list[str]:
        """The columns that it reads."""
        return [self.trend.column] if self.trend else [condition.column for condition in self.conditions]

    @property
    def variables(self) -> frozenset[Variable]:
        """What it is about."""
        if self.trend:
            return frozenset([(self.trend.column, "")])
        return frozenset(map(variable_of, self.conditions))

    @property
    def is_conjunction(self) -> bool:
        """Whether it has several conditions."""
        return len(self.conditions) > 1

    def shorter(self) -> list["Term"]:
        """The flags that have all of its conditions but one."""
        return [Term(tuple(kept for kept in self.conditions if kept != dropped)) for dropped in self.conditions]


def variable_of(condition: Condition) -> Variable:
    """What a condition is about."""
    return condition.column, "" if condition.tests_a_cell else condition.text


def opposite_of(condition: Condition, table: Table) -> Condition | None:
    """The condition that the other patients with a known value meet, if there is a simple one."""
    if condition.op in ("<", "<=", ">", ">="):
        return condition.negated()
    if condition.op != "=":
        return None
    others = [level for level in table.categories(condition.column).levels or () if level != condition.value]
    return condition._replace(value=others[0]) if len(others) == 1 else condition.negated()


def has_gaps_read_as_no(table: Table, name: str) -> bool:
    """Whether some patients count, but meet neither a condition on this column nor its opposite."""
    return table.has_gaps(name) and not table.has_unknowns(name)


class TermValues:
    """The values of terms for some rows of a table. Each is worked out once.

    A term is 0 for a patient in whom it is unknown. A model gives such patients a term of their own, its `gaps`, so
    that the term's effect is measured among the others alone.
    """

    def __init__(self, table: Table, rows: Ints) -> None:
        self.table = table
        self.rows = rows
        self._columns: dict[tuple[str, bool], Column] = {}
        self._flags: dict[Condition, Flags] = {}
        self._values: dict[Term | Gaps, Floats] = {}
        self._unknown: dict[str, Flags | None] = {}

    def column(self, name: str, as_numbers: bool) -> Column:
        """A column's values for these rows, as numbers or as categories."""
        if (name, as_numbers) not in self._columns:
            whole = self.table.numbers(name) if as_numbers else self.table.categories(name)
            self._columns[name, as_numbers] = whole.with_values(whole.values[self.rows])
        return self._columns[name, as_numbers]

    def meeting(self, conditions: Iterable[Condition]) -> Flags:
        """Which rows meet all the conditions."""
        return np.asarray(np.logical_and.reduce([self._meeting_one(condition) for condition in conditions]))

    def _meeting_one(self, condition: Condition) -> Flags:
        if condition not in self._flags:
            if condition.tests_a_cell:
                self._flags[condition] = condition.holds(self.column(condition.column, condition.compares_numbers))
            else:
                self._flags[condition] = condition.rows_in(self.table)[self.rows]
        return self._flags[condition]

    def trend_along(self, name: str) -> Trend | None:
        """The line between a numeric column's 1st and 99th percentile; None if they are equal."""
        values = self.column(name, as_numbers=True).values
        values = values[~np.isnan(values)]
        if not len(values):
            return None
        ends = np.quantile(values, [0.01, 0.99], method="nearest").tolist()
        low, high = (float(as_shown(end)) for end in ends)
        if low == high:
            return None
        clipped = values.clip(low, high)
        return Trend(name, low, high, float(clipped.mean()), float(clipped.std()))

    def gaps(self, term: Term) -> Gaps:
        """Those of a term's columns that are unknown in some of these rows."""
        return frozenset(name for name in term.columns if self._unknown_in(name) is not None)

    def _unknown_in(self, name: str) -> Flags | None:
        if name not in self._unknown:
            self._unknown[name] = None
            if self.table.has_unknowns(name):
                is_unknown = self.table.series(name).is_null().to_numpy()[self.rows]
                self._unknown[name] = is_unknown if is_unknown.any() else None
        return self._unknown[name]

    def compute(self, term: Term | Gaps) -> Flags | Floats:
        """A term's value in each row, without keeping it."""
        if isinstance(term, frozenset):
            return np.asarray(np.logical_or.reduce([self._unknown[name] for name in term]))  # type: ignore[arg-type]
        if term.trend:
            return term.trend.standardised(self.column(term.trend.column, as_numbers=True).values)
        return self.meeting(term.conditions)

    def design(self, terms: Sequence[Term | Gaps], adjusters: Floats) -> Floats:
        """A row of ones, a row for each term, and then the rows of the `adjusters`."""
        for term in terms:
            if term not in self._values:
                self._values[term] = self.compute(term).astype(np.float64)
        return np.array([np.ones(len(self.rows)), *(self._values[term] for term in terms), *adjusters])
