"""A regression of the outcome on some terms, and what adding or removing a term would do to it."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

import numpy as np

from cardiorules.review.findings.terms import Gaps, Term, TermValues
from cardiorules.runtime.arrays import Floats
from cardiorules.stats.regression import NO_PRIOR, WEAK_PRIOR, Regression, weighted_products

_FLAT_PRIOR = 1e-8


class Model:
    """A fitted regression. It never changes: its methods give other models.

    Args:
        values: The patients' values.
        regression: Their events.
        terms: The terms beside the intercept.
        more_gaps: Gaps to allow for beside those of the terms.
        start: Coefficients to start the fit from, by term. None stands for the intercept, and a number for one
            of the regression's adjusters.
        prior: The precision of the prior on the coefficients of the terms and gaps.
    """

    def __init__(
        self,
        values: TermValues,
        regression: Regression,
        terms: Sequence[Term] = (),
        more_gaps: Iterable[Gaps] = (),
        start: Mapping[Term | Gaps | int | None, float] | None = None,
        prior: float = WEAK_PRIOR,
    ) -> None:
        self.values = values
        self.regression = regression
        self.terms = tuple(dict.fromkeys(terms))
        self.gaps = tuple(dict.fromkeys(filter(None, [*map(values.gaps, self.terms), *more_gaps])))
        self.prior = prior
        self.design = values.design([*self.terms, *self.gaps], regression.adjusters)

        adjusters = range(len(regression.adjusters))
        keys = [None, *self.terms, *self.gaps, *adjusters]
        start = start or {None: regression.first_intercept()}
        priors = np.full(len(keys), prior)
        priors[0] = _FLAT_PRIOR
        priors[len(keys) - len(adjusters) :] = NO_PRIOR
        self._priors = priors
        self.fit = regression.fit(self.design, np.array([start.get(key, 0.0) for key in keys]), priors)
        self.coefficients = dict(zip(keys, self.fit.coefficients.tolist(), strict=True))

    def having(self, terms: Sequence[Term], more_gaps: Iterable[Gaps] = ()) -> "Model":
        """The model of the same patients with these terms instead."""
        return Model(self.values, self.regression, terms, more_gaps, self.coefficients, self.prior)

    def without(self, term: Term) -> "Model":
        """The model without one of its terms."""
        return self.having([other for other in self.terms if other != term])

    def adding(self, term: Term) -> tuple["Model", float]:
        """The model with one more term, and the term's gain: its likelihood ratio statistic where it is known."""
        larger = self.having([*self.terms, term])
        baseline = self if set(larger.gaps) == set(self.gaps) else self.having(self.terms, larger.gaps)
        return larger, _likelihood_ratio(larger, baseline)

    def gain_of(self, terms: Sequence[Term]) -> float:
        """What some of the model's terms add to the others, as a likelihood ratio statistic."""
        smaller = self.having([other for other in self.terms if other not in terms], self.gaps)
        return _likelihood_ratio(self, smaller)

    def error_of(self, term: Term) -> float:
        """The standard error of a term's coefficient."""
        return float(self._errors[1 + self.terms.index(term)])

    @cached_property
    def information_of_counts(self) -> Floats:
        """The information if each patient's events varied by themselves. In Cox's model they nearly do."""
        return np.asarray(weighted_products(self.design, self.fit.variances) + np.diag(self._priors))

    @cached_property
    def _errors(self) -> Floats:
        return self.fit.errors()


def _likelihood_ratio(larger: Model, smaller: Model) -> float:
    return max(2 * float(larger.fit.log_likelihood - smaller.fit.log_likelihood), 0.0)


class TermBatch:
    """Many terms as one matrix, so that a single product estimates what each would add to a model.

    Unless `with_gaps` is off, each term is judged among the patients in whom it is known.
    """

    def __init__(self, values: TermValues, terms: Sequence[Term], with_gaps: bool = True) -> None:
        self._count = len(terms)
        gaps_of_term = [values.gaps(term) if with_gaps else Gaps() for term in terms]
        row_of_gaps = {gaps: row for row, gaps in enumerate(dict.fromkeys(gaps_of_term), len(terms))}
        self._gap_rows = np.array([row_of_gaps[gaps] for gaps in gaps_of_term], np.int64)

        self._matrix = np.zeros((len(terms) + len(row_of_gaps), len(values.rows)), np.float32)
        everything: list[Term | Gaps] = [*terms, *row_of_gaps]
        for row, term in enumerate(everything):
            if term:  # The row for having no gaps stays 0.
                self._matrix[row] = values.compute(term)
        self._trend_rows = [row for row, term in enumerate(terms) if term.trend]
        self._trend_squares = self._matrix[self._trend_rows] ** 2

    def z_scores(self, model: Model) -> Floats:
        """Rao's score test of each term, given the model's terms and the term's own gaps. The sign is the effect's."""
        fit = model.fit
        weighted = np.vstack([fit.residuals, model.design * fit.variances], dtype=np.float32)
        sums = (self._matrix @ weighted.T).astype(np.float64)
        scores = sums[:, 0]
        # A flag is its own square, so its sum with the intercept's row is its sum of squares.
        squares = sums[:, 1].copy()
        squares[self._trend_rows] = self._trend_squares @ weighted[1]

        # Take out the part of each term that the model's terms explain.
        whitening = np.linalg.inv(np.linalg.cholesky(model.information_of_counts))
        explained = sums[:, 1:] @ whitening.T
        variances = squares - (explained**2).sum(axis=1)

        # Then take out the part that its gaps explain. No patient is in both a term and its gaps.
        terms = slice(self._count)
        covariances = -(explained[terms] * explained[self._gap_rows]).sum(axis=1)
        slopes = covariances / (variances[self._gap_rows].clip(0) + model.prior)
        scores = scores[terms] - slopes * scores[self._gap_rows]
        variances = variances[terms] - slopes * covariances
        is_new = variances > 1e-3 * squares[terms]
        return np.where(is_new, scores / np.sqrt(variances.clip(0) + model.prior), 0.0)
