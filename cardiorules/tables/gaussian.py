"""A multivariate normal model that is fitted to values with gaps, and completes them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cardiorules.runtime.arrays import Codes, Flags, Floats, Ints, group_rows

CELLS_A_BATCH = 2**21
_MOST_ITERATIONS = 200
_TOLERANCE = 2e-4


class Completion(NamedTuple):
    """Values with their gaps filled."""

    values: Floats
    uncertainty: Floats
    """The sum over the rows of the conditional covariances of their gaps."""


class _Batch(NamedTuple):
    """Rows that have equally many gaps."""

    rows: Ints
    patterns: Ints
    """The distinct sets of gaps, each as a row of the terms that are missing."""
    pattern_of_row: Codes


@dataclass(frozen=True)
class Gaussian:
    """A normal distribution of several terms. Values have a row for each patient and a column for each term."""

    mean: Floats
    covariance: Floats

    @classmethod
    def by_em(cls, values: Floats) -> "Gaussian":
        """Fit by expectation-maximisation to `values` that are on about a unit scale, with NaN for missing."""
        terms = values.shape[1]
        model = cls(np.zeros(terms), np.eye(terms))
        for _ in range(_MOST_ITERATIONS):
            previous = model
            model = cls._fitted_to(previous.complete(values))
            covariance_change = np.abs(model.covariance - previous.covariance).max()
            mean_change = np.abs(model.mean - previous.mean).max()
            if max(covariance_change, mean_change) < _TOLERANCE:
                break
        return model

    @classmethod
    def _fitted_to(cls, completion: Completion) -> "Gaussian":
        rows, terms = completion.values.shape
        mean = completion.values.mean(axis=0)
        centred = completion.values - mean
        # A few imagined rows of unrelated columns keep the estimate stable when rows are few or columns repeat.
        imagined_rows = terms / 2
        scatter = centred.T @ centred + completion.uncertainty + imagined_rows * np.eye(terms)
        return cls(mean, scatter / (rows + imagined_rows))

    def complete(self, values: Floats, random: np.random.Generator | None = None) -> Completion:
        """Fill each gap with its mean given the rest of its row.

        Args:
            values: The values, with NaN for missing.
            random: With a generator, each gap is drawn around that mean instead.
        """
        terms = values.shape[1]
        precision = np.linalg.inv(self.covariance)
        gaps = np.isnan(values)
        centred = np.where(gaps, 0, values - self.mean)
        # How strongly the known values of each row pull on each term.
        pulls = centred @ precision
        uncertainty = np.zeros(terms * terms)
        for rows, patterns, pattern_of_row in _batches(gaps):
            # The covariance of a pattern's gaps, given the rest, is the inverse of their block of the precision.
            block_rows = patterns[:, :, np.newaxis]
            block_columns = patterns[:, np.newaxis, :]
            covariances = np.linalg.inv(precision[block_rows, block_columns])

            missing_terms = patterns[pattern_of_row]
            gap_cells = (rows[:, np.newaxis], missing_terms)
            centred[gap_cells] = -np.einsum("rij,rj->ri", covariances[pattern_of_row], pulls[gap_cells])
            if random:
                noise = random.standard_normal(missing_terms.shape)
                centred[gap_cells] += np.einsum("rij,rj->ri", np.linalg.cholesky(covariances)[pattern_of_row], noise)

            block_cells = block_rows * terms + block_columns
            weighted = covariances * np.bincount(pattern_of_row)[:, np.newaxis, np.newaxis]
            uncertainty += np.bincount(block_cells.ravel(), weighted.ravel(), len(uncertainty))
        return Completion(centred + self.mean, uncertainty.reshape(terms, terms))


def _batches(gaps: Flags) -> Iterator[_Batch]:
    """The rows that have gaps, in batches that can each be solved as one stack of matrices."""
    gap_counts = gaps.sum(axis=1)
    for count in np.unique(gap_counts[gap_counts > 0]):
        alike = np.flatnonzero(gap_counts == count)
        batches = min(len(alike), 1 + len(alike) * count * count // CELLS_A_BATCH)
        for rows in np.array_split(alike, batches):
            pattern_of_row, first_rows = group_rows(*np.packbits(gaps[rows], axis=1).T)
            _, missing_terms = np.nonzero(gaps[rows[first_rows]])
            yield _Batch(rows, missing_terms.reshape(-1, count), pattern_of_row)
