"""The columns that a job adjusts for, as terms of a regression: categories as flags, and numbers as smooth curves."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from cardiorules.errors import InputError
from cardiorules.runtime.arrays import Floats, Ints
from cardiorules.runtime.compiled import kernel
from cardiorules.runtime.runner import one_blas_thread
from cardiorules.stats.recalibration import log_odds_of
from cardiorules.tables.column import Column
from cardiorules.tables.naming import name_key
from cardiorules.tables.table import Table

MOST_TERMS = 100
EVENTS_A_TERM = 5
_TERMS_FOR_CURVES = 60
"""Curves bend less freely if the adjusters would otherwise take more terms, or leave fewer events for each."""
_MOST_VALUES_AS_LEVELS = 5
_NAMED_FOR_CODES = re.compile(
    r"(study|trial)?(site|center|centre|hospital|clinic|practice|ward|region|country|race|ethnicity|cohort|batch)"
    r"(id|code|no|nr|num|number)?"
)
"""Numbers in such a column have no order, so no curve runs through them."""
_KNOTS = (
    (2000, (0.025, 0.1833, 0.3417, 0.5, 0.6583, 0.8167, 0.975)),
    (200, (0.05, 0.275, 0.5, 0.725, 0.95)),
    (60, (0.05, 0.35, 0.65, 0.95)),
    (0, (0.1, 0.5, 0.9)),
)
"""From the fewest events to the quantiles at which a curve may bend. They are Harrell's."""
_MOST_ROWS_FOR_KNOTS = 50_000
_FARTHEST_OUTLIER = 25
"""In spans of the knots. A curve is flat beyond it, since one wild value would otherwise drown all the others."""
_REDUNDANT = 1e-9
"""A term is dropped if the earlier ones leave less than this share of its variance."""

Form = Literal["curve", "levels", "redundant"]


class Design(NamedTuple):
    """The adjusters of some patients."""

    terms: Floats
    """By term and patient. Each has a mean of 0 and a variance of 1, and none is correlated with another."""
    forms: dict[str, Form]
    """How each column entered. A `redundant` one is constant, or follows from those before it."""


@dataclass(frozen=True)
class Adjusters:
    """Some columns, each with a value in every row that the job uses."""

    columns: Sequence[Column] = ()
    _longest: list[tuple[Ints, int, Design]] = field(default_factory=list, init=False, repr=False, compare=False)
    """The arguments and the result of the call to `design` with the most rows. Several steps of a job repeat it."""

    @classmethod
    def of(cls, table: Table, names: Sequence[str], categorical: Sequence[str]) -> "Adjusters":
        """The named columns of a table. Those that are `categorical` are levels even if they hold numbers."""
        columns = []
        for name in names:
            if table.is_items(name):
                raise InputError("adjust_for", f"{name!r} holds baskets, not one value a patient.")
            has_few_values = (table.profile(name).distinct or np.inf) <= _MOST_VALUES_AS_LEVELS
            if name in table.risk_columns:
                columns.append(score_column(name, table.numbers(name).values))
            elif name in categorical or has_few_values or _NAMED_FOR_CODES.fullmatch(name_key(name)):
                columns.append(table.categories(name))
            else:
                columns.append(table.column(name))
        for column in columns:
            if len(column.levels or ()) > MOST_TERMS:
                message = f"{column.name!r} has more than {MOST_TERMS} values, which is too many to adjust for."
                raise InputError("adjust_for", message)
        return cls(columns)

    def design(self, rows: Ints, events: int) -> Design:
        """The terms for these table rows. The more `events` they had, the more freely a curve may bend."""
        for kept_rows, kept_events, kept in self._longest:
            if kept_rows is rows and kept_events == events:
                return kept
        with one_blas_thread():
            design = self._design(rows, events)
        if all(len(rows) >= len(kept_rows) for kept_rows, _, _ in self._longest):
            self._longest[:] = [(rows, events, design)]
        return design

    def _design(self, rows: Ints, events: int) -> Design:
        quantiles = self._knots(events)
        forms: dict[str, Form] = {column.name: "redundant" for column in self.columns}
        raw = np.empty((self._most_terms(quantiles), len(rows)))
        owners: list[Column] = []
        for column in self.columns:
            for term in _terms_of(column, rows, quantiles):
                raw[len(owners)] = term
                owners.append(column)
        raw = raw[: len(owners)]
        if not owners:
            return Design(raw, forms)

        raw -= raw.mean(axis=1, keepdims=True)
        covariance = raw @ raw.T / len(rows)
        # Gram and Schmidt's method, on the covariances: each mixture is what one term adds to those before it.
        mixtures = np.empty((0, len(raw)))
        for position, column in enumerate(owners):
            mixture = np.eye(len(raw))[position] - mixtures @ covariance[position] @ mixtures
            variance = mixture @ covariance @ mixture
            if variance > _REDUNDANT * covariance[position, position]:
                mixtures = np.vstack([mixtures, mixture / np.sqrt(variance)])
                forms[column.name] = "curve" if column.levels is None else "levels"
        return Design(mixtures @ raw, forms)

    def _knots(self, events: int) -> Sequence[float]:
        """The quantiles at which curves may bend. Many adjusters get fewer each."""
        affordable = min(_TERMS_FOR_CURVES, events / EVENTS_A_TERM)
        for fewest, quantiles in _KNOTS:
            if events >= fewest and self._most_terms(quantiles) <= affordable:
                break
        return quantiles

    def _most_terms(self, quantiles: Sequence[float]) -> int:
        return sum(max(len(quantiles if column.levels is None else column.levels) - 1, 0) for column in self.columns)


def score_column(name: str, risks: Floats) -> Column:
    """A risk score as an adjuster: its log odds, on which the outcome's are nearly straight."""
    return Column(name, log_odds_of(risks))


def _terms_of(column: Column, rows: Ints, quantiles: Sequence[float]) -> Iterator[np.ndarray]:
    values = column.values[rows]
    if column.levels is not None:
        for code in np.flatnonzero(np.bincount(values))[1:]:
            yield values == code
    elif values.min() < values.max():
        yield from _natural_spline(values, quantiles)


def _natural_spline(values: Floats, quantiles: Sequence[float]) -> Iterator[Floats]:
    """The terms of a curve that is cubic between its knots and straight beyond them. The first is the line."""
    sample = values[:: 1 + len(values) // _MOST_ROWS_FOR_KNOTS]
    knots = np.unique(np.quantile(sample, quantiles))
    if len(knots) < 3:
        # Most patients share a value, as with cigarettes a day.
        knots = np.unique(np.quantile(np.unique(sample), quantiles))
    width = knots[-1] - knots[0] or np.ptp(values)
    scaled = ((values - knots[0]) / width).clip(-_FARTHEST_OUTLIER, _FARTHEST_OUTLIER)
    knots = (knots - knots[0]) / width
    yield scaled

    for knot in knots[:-2]:
        yield _bend(scaled, knot, knots[-2])


@kernel
def _bend(values: Floats, knot: float, last_but_one: float) -> Floats:
    """The term that lets a natural spline bend at one knot. Its last knot is at 1."""
    term = np.empty(len(values))
    for row, value in enumerate(values):
        past_own = min(max(value, knot), 1.0) - knot
        past_other = min(max(value, last_but_one), 1.0) - last_but_one
        # Beyond the last knot, the cubes cancel but for a line. Spelt out, an outlier loses no digits.
        line = 3 * (last_but_one - knot) * max(value - 1, 0.0)
        term[row] = past_own**3 / (1 - knot) - past_other**3 / (1 - last_but_one) + line
    return term
