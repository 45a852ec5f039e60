"""Regression as the shortlist needs it: many small fits, each starting from the one before.

`Regression` is logistic. `cox.CoxRegression` changes the likelihood, and keeps the rest.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit

from cardiorules.runtime.arrays import Array, Codes, Flags, Floats, Ints

WEAK_PRIOR = 1 / 5**2
"""The precision of a normal prior on each coefficient that only keeps it finite where a term separates the classes."""
NO_PRIOR = 1e-6
"""Too weak to move an estimate, but enough to keep the equations solvable."""
_LONGEST_STEP = 1.5
_MOST_STEPS = 60
_MOST_HALVINGS = 20
_SLIGHT_OVERSHOOT = 0.01
"""If a step ends going downhill by less than this share of its first slope, the likelihood need not be checked."""
_VALUES_A_BLOCK = 2**16
_ROWS_TO_START_FROM = 30_000


class Fit(NamedTuple):
    """A fitted regression. Where the weights have a row for each of several fits, so has everything here."""

    coefficients: Floats
    information: Floats
    """The inverse of the coefficients' covariance."""
    log_likelihood: Floats
    """With the prior's penalty."""
    residuals: Floats
    """By patient: the events seen less those expected."""
    variances: Floats
    """By patient: of their number of events."""

    def errors(self) -> Floats:
        """The standard error of each coefficient."""
        covariance = np.linalg.inv(self.information)
        return np.asarray(np.sqrt(np.abs(np.diagonal(covariance, axis1=-2, axis2=-1))))


class Slopes(NamedTuple):
    """What one of Newton's steps needs to know of the likelihood."""

    residuals: Floats
    variances: Floats
    information: Floats
    log_likelihood: Floats | None = None
    """Where it comes at no further cost."""


class _Point(NamedTuple):
    """Where a fit has got to."""

    coefficients: Floats
    linear: Floats
    slopes: Slopes
    gradient: Floats


class Rate(NamedTuple):
    """The share of some patients who have the event."""

    value: float
    patients: float
    """How many patients, all followed to the end, would give it as precisely."""


@dataclass(frozen=True, kw_only=True)
class Regression:
    """Some patients' events, ready to be regressed on any design."""

    had_event: Flags
    weights: Floats
    """How often each patient counts. With a row of weights for each, several fits run at once."""
    adjusters: Floats
    """By term and patient: what every model of these patients allows for. It may have no term."""

    @classmethod
    def unadjusted(cls, had_event: Flags, weights: Floats | None = None) -> "Regression":
        """Patients with no adjusters, who each count once unless they have `weights`."""
        weights = np.ones(len(had_event)) if weights is None else weights
        return cls(had_event=had_event, weights=weights, adjusters=np.empty((0, len(had_event))))

    def resampled(self, random: np.random.Generator) -> Self:
        """The same patients drawn with replacement, as in a bootstrap."""
        size = len(self.weights)
        return replace(self, weights=np.bincount(random.integers(0, size, size), minlength=size).astype(np.float64))

    def take(self, positions: Ints) -> Self:
        """The patients at these positions, which may repeat."""
        return replace(
            self,
            had_event=self.had_event[positions],
            weights=self.weights[positions],
            adjusters=self.adjusters.take(positions, axis=1),
        )

    def coarsened(self, most: int) -> Self:
        """The same patients, with at most about `most` different `outcome_codes`."""
        return self

    def outcome_codes(self) -> Codes:
        """A number for each patient, which is the same for those to whom the same happened."""
        return self.had_event.astype(np.int32)

    def rate(self, among: Flags) -> Rate:
        """The event's rate among the flagged patients; NaN if there are none."""
        weights = self.weights[among]
        patients = float(weights.sum())
        return Rate(float(weights @ self.had_event[among]) / patients if patients else np.nan, patients)

    def first_intercept(self) -> float:
        """The intercept of a model with no other term."""
        events = self.weights @ self.had_event
        return float(np.log((events + 0.5) / (self.weights.sum() - events + 0.5)))

    def bare_design(self) -> Floats:
        """A row of ones, and then the adjusters."""
        return np.vstack([np.ones(len(self.had_event)), self.adjusters])

    def bare_fit(self) -> Fit:
        """The fit of `bare_design`."""
        design = self.bare_design()
        start = np.zeros(len(design))
        start[0] = self.first_intercept()
        every = len(self.weights) // _ROWS_TO_START_FROM
        if every > 2 and len(self.adjusters):
            # An even sample's fit is near, and spares most of the passes over all patients.
            sample = self.take(np.arange(0, len(self.weights), every)).bare_fit()
            start = sample.coefficients if sample.errors()[1:].max() < 1 else start
        return self.fit(design, start, np.full(len(design), NO_PRIOR))

    def expected_events(self, linear: Floats) -> Floats:
        """Each patient's expected number of events, given their linear predictor."""
        return np.asarray(expit(linear))

    def fit(
        self, design: Floats, start: Floats, prior: Floats, offset: Floats | None = None, close_enough: float = 1e-3
    ) -> Fit:
        """Fit by Newton's method, with steps of limited length, each halved until the likelihood has risen.

        Args:
            design: By term and patient. The first term is the intercept.
            start: The coefficients to start from.
            prior: For each coefficient, the precision of a normal prior around 0.
            offset: By patient: a fixed part of the linear predictor.
            close_enough: The fit ends when a further step would gain less than half of this in log-likelihood.
        """
        prior_information = np.diag(prior)

        def point_at(coefficients: Floats) -> _Point:
            linear = coefficients @ design if offset is None else coefficients @ design + offset
            slopes = self._slopes(design, linear)
            return _Point(coefficients, linear, slopes, slopes.residuals @ design.T - prior * coefficients)

        def height_of(point: _Point) -> Floats:
            known = point.slopes.log_likelihood
            log_likelihood = self._log_likelihood(point.linear) if known is None else known
            return np.asarray(log_likelihood - point.coefficients**2 @ prior / 2)

        def move(origin: _Point, step: Array) -> _Point:
            # A patient far out on a skewed column makes a full step overshoot, and the next one more so.
            for _ in range(_MOST_HALVINGS):
                reached = point_at(origin.coefficients + step)
                went_too_far = np.vecdot(reached.gradient + _SLIGHT_OVERSHOOT * origin.gradient, step) < 0
                if went_too_far.any():
                    went_too_far &= height_of(reached) < height_of(origin) - close_enough
                if not went_too_far.any():
                    break
                step = np.where(went_too_far[..., np.newaxis], step / 2, step)
            return reached

        point = point_at(start)
        for steps_left in reversed(range(_MOST_STEPS)):
            information = point.slopes.information + prior_information
            step = np.linalg.solve(information, point.gradient[..., np.newaxis])[..., 0]
            gain = np.vecdot(point.gradient, step)
            step /= np.maximum(np.abs(step).max(axis=-1, keepdims=True) / _LONGEST_STEP, 1)
            if gain.max() < close_enough or not steps_left:
                break
            point = move(point, step)

        # The last, small step is taken without another pass over the patients.
        slopes = point.slopes
        return Fit(
            point.coefficients + step, information, height_of(point) + gain / 2, slopes.residuals, slopes.variances
        )

    def _slopes(self, design: Floats, linear: Floats) -> Slopes:
        chances = _chances(linear)
        residuals = self.weights * (self.had_event - chances)
        variances = self.weights * chances * (1 - chances)
        return Slopes(residuals, variances, weighted_products(design, variances))

    def _log_likelihood(self, linear: Floats) -> Floats:
        chance_of_what_happened = _chances(np.where(self.had_event, linear, -linear))
        return np.asarray(np.vecdot(self.weights, np.log(chance_of_what_happened)))


def _chances(log_odds: Floats) -> Floats:
    # numpy's `exp` works on several values at once, which scipy's `expit` does not.
    return np.asarray(1 / (1 + np.exp(np.minimum(-log_odds, 690))))


def weighted_products(design: Floats, weights: Array) -> Floats:
    """For each pair of terms, the weighted sum of their products over the patients."""
    products = np.zeros((*weights.shape[:-1], len(design), len(design)))
    if weights.ndim == 2 and len(weights) >= len(design) - 1:
        # With many fits it pays to multiply the terms once for all.
        first, second = np.triu_indices(len(design))
        products[:, first, second] = products[:, second, first] = weights @ (design[first] * design[second]).T
        return products

    roots = np.sqrt(weights)[..., np.newaxis, :]
    # In blocks that stay in the cache. A matrix times its own transpose takes half the work of any other product.
    size = max(_VALUES_A_BLOCK // len(design), 1)
    for start in range(0, design.shape[1], size):
        block = slice(start, start + size)
        scaled = design[:, block] * roots[..., block]
        products += scaled @ scaled.mT
    return products


def keeping_the_rarer(patients: Ints, had_event: Flags, most: int) -> Ints:
    """At most so many of some patients, who are in random order, with up to half from the rarer side. Ascending."""
    rarer, commoner = sorted([patients[had_event], patients[~had_event]], key=len)
    rarer = rarer[: most // 2]
    return np.sort(np.concatenate([rarer, commoner[: most - len(rarer)]]))
