"""Filling missing values from the other columns. It is never given the outcome, and learns from `rows` alone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from cardiorules.errors import InputError
from cardiorules.runtime.arrays import Floats, Ints, group_rows, with_constant
from cardiorules.tables.column import Column

MAX_TERMS = 400
_MOST_LEVELS = 20
"""A column with more is filled with its commonest level, and predicts no other."""
_LEARNING_ROWS = 20_000
_CELLS_A_BATCH = 2**21


@dataclass(frozen=True)
class Gaussian:
    mean: Floats
    covariance: Floats

    @classmethod
    def by_em(cls, values: Floats) -> "Gaussian":
        """Expectation-maximisation. `values` are on about a unit scale, with NaN for missing."""
        model = cls(np.zeros(values.shape[1]), np.eye(values.shape[1]))
        for _ in range(200):
            filled, doubt = model.complete(values)
            before, model = model, cls.of(filled, doubt)
            if max(np.abs(model.covariance - before.covariance).max(), np.abs(model.mean - before.mean).max()) < 2e-4:
                break
        return model

    @classmethod
    def of(cls, values: Floats, doubt: Floats | float = 0.0) -> "Gaussian":
        centred, terms = values - values.mean(axis=0), values.shape[1]
        # A few imagined rows of unrelated columns keep the estimate stable when rows are few or columns repeat.
        prior = terms / 2
        return cls(values.mean(axis=0), (centred.T @ centred + doubt + prior * np.eye(terms)) / (len(values) + prior))

    def complete(self, values: Floats, random: np.random.Generator | None = None) -> tuple[Floats, Floats]:
        """Gaps as their conditional means, or drawn around them; and the sum of the gaps' conditional covariances."""
        precision, gaps, terms = np.linalg.inv(self.covariance), np.isnan(values), values.shape[1]
        centred, doubt = np.where(gaps, 0, values - self.mean), np.zeros(terms * terms)
        pulls = centred @ precision
        for rows, missing, pattern in _by_pattern(gaps):
            covariances = np.linalg.inv(precision[missing[:, :, np.newaxis], missing[:, np.newaxis, :]])
            places = rows[:, np.newaxis], missing[pattern]
            centred[places] = -np.einsum("rij,rj->ri", covariances[pattern], pulls[places])
            if random:
                noise = random.standard_normal(places[1].shape)
                centred[places] += np.einsum("rij,rj->ri", np.linalg.cholesky(covariances)[pattern], noise)
            cells = missing[:, :, np.newaxis] * terms + missing[:, np.newaxis, :]
            weighted = covariances * np.bincount(pattern)[:, np.newaxis, np.newaxis]
            doubt += np.bincount(cells.ravel(), weighted.ravel(), len(doubt))
        return centred + self.mean, doubt.reshape(terms, terms)


def _by_pattern(gaps: np.ndarray) -> Iterator[tuple[Ints, Ints, np.ndarray]]:
    """Batches of rows with equally many gaps: the rows, their distinct sets of gaps, and which set each row has."""
    sizes = gaps.sum(axis=1)
    for size in np.unique(sizes[sizes > 0]):
        alike = np.flatnonzero(sizes == size)
        for rows in np.array_split(alike, min(len(alike), 1 + len(alike) * size * size // _CELLS_A_BATCH)):
            pattern, firsts = group_rows(*np.packbits(gaps[rows], axis=1).T)
            yield rows, np.nonzero(gaps[rows[firsts]])[1].reshape(-1, size), pattern


def count_terms(levels: int | None) -> int:
    return 1 if levels is None else levels - 1 if 1 < levels <= _MOST_LEVELS else 0


def check_width(terms: int) -> None:
    if terms > MAX_TERMS:
        raise InputError(
            "missing",
            f"Over {MAX_TERMS} columns and levels are too many to model. Use `mean_mode`, or `include` fewer.",
        )


def fill(columns: Sequence[Column], rows: Ints, method: str, seed: int = 0) -> list[Column]:
    """`method` is mean_mode, regression, em, or multiple for one random completion."""
    coders = [_Coder.learn(column, rows) for column in columns]
    modelled = [coder for coder in coders if coder.terms and method != "mean_mode"]
    gappy = any(not column.known.all() for column in columns)
    if not modelled or not gappy:
        return [coder.with_typical() for coder in coders]
    random = np.random.default_rng(seed) if method == "multiple" else None
    # A model from resampled rows makes the completions differ by what is not known about the model, too.
    learning = random.choice(rows, len(rows)) if random else rows
    learning = learning[:: 1 + len(learning) // _LEARNING_ROWS]
    known = np.hstack([coder.encode(learning) for coder in modelled])
    ends = np.cumsum([coder.terms for coder in modelled])
    model = _regressions(known, ends) if method == "regression" else Gaussian.by_em(known)
    filled = {coder.column.name: coder.column.values.copy() for coder in modelled}
    incomplete = np.flatnonzero(~np.logical_and.reduce([coder.column.known for coder in modelled]))
    for batch in np.array_split(incomplete, 1 + len(incomplete) * ends[-1] // _CELLS_A_BATCH):
        values = np.hstack([coder.encode(batch) for coder in modelled])
        guesses = (
            model.complete(values, random)[0]
            if isinstance(model, Gaussian)
            else with_constant(np.nan_to_num(values)) @ model
        )
        for coder, own in zip(modelled, np.hsplit(guesses, ends[:-1]), strict=True):
            gaps = ~coder.column.with_values(coder.column.values[batch]).known
            filled[coder.column.name][batch[gaps]] = coder.decode(own[gaps])
    return [
        coder.column.with_values(filled[coder.column.name]) if coder.column.name in filled else coder.with_typical()
        for coder in coders
    ]


def _regressions(values: Floats, ends: Ints) -> Floats:
    """Each column's terms on all the others, from the rows where it is known; the others' own gaps count as means."""
    design, lines = with_constant(np.nan_to_num(values)), np.zeros((values.shape[1] + 1, values.shape[1]))
    products = design.T @ design
    for start, stop in zip([0, *ends[:-1]], ends, strict=True):
        absent = design[np.isnan(values[:, start])]
        own, others = products - absent.T @ absent, np.r_[0:start, stop : len(lines)]
        lines[others, start:stop] = np.linalg.solve(
            own[np.ix_(others, others)] + np.eye(len(others)), own[others, start:stop]
        )
    return lines


@dataclass(frozen=True)
class _Coder:
    """A column as standardised terms: a number is one, and a category one for each level but the first."""

    column: Column
    seen: np.ndarray
    """Its known values on the learning rows."""
    mean: Floats
    scale: Floats

    @classmethod
    def learn(cls, column: Column, rows: Ints) -> "_Coder":
        seen = column.values[rows[column.known[rows]]]
        if not len(seen) or not count_terms(None if column.levels is None else len(column.levels)):
            return cls(column, seen, np.empty(0), np.empty(0))
        if column.levels is None:
            return cls(column, seen, seen.mean(keepdims=True), np.array([seen.std() or 1]))
        shares = np.bincount(seen, minlength=len(column.levels))[1:] / len(seen)
        return cls(column, seen, shares, np.sqrt(np.maximum(shares * (1 - shares), 1e-3)))

    @property
    def terms(self) -> int:
        return len(self.mean)

    def encode(self, rows: Ints) -> Floats:
        values = self.column.values[rows, np.newaxis]
        if self.column.levels is not None:
            values = np.where(values < 0, np.nan, values == np.arange(1, self.terms + 1))
        return np.asarray((values - self.mean) / self.scale)

    def decode(self, terms: Floats) -> np.ndarray:
        values = terms * self.scale + self.mean
        if self.column.levels is None:
            return np.asarray(values[:, 0].clip(self.seen.min(), self.seen.max()))
        return np.asarray(np.column_stack([1 - values.sum(axis=1), values]).argmax(axis=1))

    def with_typical(self) -> Column:
        if not len(self.seen):
            return self.column
        typical = self.seen.mean() if self.column.levels is None else np.bincount(self.seen).argmax()
        return self.column.with_values(
            np.where(self.column.known, self.column.values, typical).astype(self.column.values.dtype)
        )
