"""Filling missing values from the other columns. It is never given the outcome, and learns from chosen rows alone."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cardiorules.errors import InputError
from cardiorules.runtime.arrays import Array, Floats, Ints, with_constant
from cardiorules.tables.column import Column
from cardiorules.tables.gaussian import CELLS_A_BATCH, Gaussian

MAX_TERMS = 400
_MOST_LEVELS = 20
"""A column with more is filled with its commonest level, and predicts no other."""
_LEARNING_ROWS = 20_000


def count_terms(levels: int | None) -> int:
    """How many terms of the model a column takes, given its number of `levels`, or None for numbers."""
    if levels is None:
        return 1
    return levels - 1 if 1 < levels <= _MOST_LEVELS else 0


def check_width(terms: int) -> None:
    """Raise an `InputError` if a model of this many terms would be too slow to fit."""
    if terms > MAX_TERMS:
        raise InputError(
            "missing",
            f"Over {MAX_TERMS} columns and levels are too many to model. Use `mean_mode`, or `include` fewer.",
        )


def fill(columns: Sequence[Column], rows: Ints, method: str, seed: int = 0) -> list[Column]:
    """Fill the gaps in every row of the columns.

    Args:
        columns: The columns to fill, which also predict each other.
        rows: The rows to learn from.
        method: `mean_mode`, `regression`, `em`, or `multiple` for one random completion.
        seed: The seed of that random completion.

    Returns:
        The columns in the same order. One with no known value in `rows` keeps its gaps.
    """
    coders = [_Coder.learn(column, rows) for column in columns]
    modelled = [coder for coder in coders if coder.terms]
    if method == "mean_mode" or not modelled or all(column.known.all() for column in columns):
        return [coder.with_typical() for coder in coders]
    filled = _fill_by_model(modelled, rows, method, seed)
    return [filled[coder.column.name] if coder.terms else coder.with_typical() for coder in coders]


def _fill_by_model(coders: list["_Coder"], rows: Ints, method: str, seed: int) -> dict[str, Column]:
    random = np.random.default_rng(seed) if method == "multiple" else None
    # A model from resampled rows makes the completions differ by what is not known about the model, too.
    learning_rows = random.choice(rows, len(rows)) if random else rows
    step = 1 + len(learning_rows) // _LEARNING_ROWS
    learning_terms = _encode(coders, learning_rows[::step])
    term_ends = np.cumsum([coder.terms for coder in coders])
    model = _Regressions.fit(learning_terms, term_ends) if method == "regression" else Gaussian.by_em(learning_terms)

    filled = {coder.column.name: coder.column.with_values(coder.column.values.copy()) for coder in coders}
    is_complete = np.logical_and.reduce([coder.column.known for coder in coders])
    incomplete_rows = np.flatnonzero(~is_complete)
    batches = 1 + len(incomplete_rows) * term_ends[-1] // CELLS_A_BATCH
    for batch in np.array_split(incomplete_rows, batches):
        terms = _encode(coders, batch)
        guesses = model.complete(terms, random).values if isinstance(model, Gaussian) else model.predict(terms)
        for coder, column_guesses in zip(coders, np.hsplit(guesses, term_ends[:-1]), strict=True):
            column = coder.column
            gaps = ~column.with_values(column.values[batch]).known
            filled[column.name].values[batch[gaps]] = coder.decode(column_guesses[gaps])
    return filled


def _encode(coders: list["_Coder"], rows: Ints) -> Floats:
    return np.hstack([coder.encode(rows) for coder in coders])


@dataclass(frozen=True)
class _Regressions:
    """A ridge regression of each column's terms on those of all the others, whose own gaps count as their means."""

    coefficients: Floats
    """A column for each predicted term, and a row for each predictor, the constant last."""

    @classmethod
    def fit(cls, terms: Floats, term_ends: Ints) -> "_Regressions":
        """Fit each column on the rows where it is known. `term_ends` has the end of each column's terms."""
        design = with_constant(np.nan_to_num(terms))
        width = design.shape[1]
        all_products = design.T @ design
        coefficients = np.zeros((width, terms.shape[1]))
        for start, stop in zip([0, *term_ends[:-1]], term_ends, strict=True):
            unknown_rows = design[np.isnan(terms[:, start])]
            products = all_products - unknown_rows.T @ unknown_rows
            predictors = np.r_[0:start, stop:width]
            penalised = products[np.ix_(predictors, predictors)] + np.eye(len(predictors))
            coefficients[predictors, start:stop] = np.linalg.solve(penalised, products[predictors, start:stop])
        return cls(coefficients)

    def predict(self, terms: Floats) -> Floats:
        """Every term of every row, as the other columns predict it."""
        return with_constant(np.nan_to_num(terms)) @ self.coefficients


@dataclass(frozen=True)
class _Coder:
    """A column as standardised terms: one for a number, and one for each level of a category but the first."""

    column: Column
    seen: Array
    """Its known values on the learning rows."""
    mean: Floats
    scale: Floats

    @classmethod
    def learn(cls, column: Column, rows: Ints) -> "_Coder":
        """The coder that standardises the column on these rows. It has no terms if the column cannot be modelled."""
        seen = column.values[rows[column.known[rows]]]
        levels = None if column.levels is None else len(column.levels)
        if not len(seen) or not count_terms(levels):
            return cls(column, seen, mean=np.empty(0), scale=np.empty(0))
        if levels is None:
            deviation = seen.std()
            return cls(column, seen, mean=seen.mean(keepdims=True), scale=np.array([deviation if deviation else 1]))
        shares = np.bincount(seen, minlength=levels)[1:] / len(seen)
        variances = np.maximum(shares * (1 - shares), 1e-3)
        return cls(column, seen, mean=shares, scale=np.sqrt(variances))

    @property
    def terms(self) -> int:
        """The number of its terms."""
        return len(self.mean)

    def encode(self, rows: Ints) -> Floats:
        """The terms of these rows, with NaN for missing."""
        values = self.column.values[rows, np.newaxis]
        if self.column.levels is not None:
            indicators = values == np.arange(1, self.terms + 1)
            values = np.where(values < 0, np.nan, indicators)
        return np.asarray((values - self.mean) / self.scale)

    def decode(self, terms: Floats) -> Array:
        """The values that terms stand for: a number within the range seen, or the code of the likeliest level."""
        values = terms * self.scale + self.mean
        if self.column.levels is None:
            return np.asarray(values[:, 0].clip(self.seen.min(), self.seen.max()))
        share_of_first_level = 1 - values.sum(axis=1)
        return np.asarray(np.column_stack([share_of_first_level, values]).argmax(axis=1))

    def with_typical(self) -> Column:
        """The column with its mean, or its commonest level, in every gap."""
        column = self.column
        if not len(self.seen):
            return column
        typical = self.seen.mean() if column.levels is None else np.bincount(self.seen).argmax()
        values = np.where(column.known, column.values, typical)
        return column.with_values(values.astype(column.values.dtype))
