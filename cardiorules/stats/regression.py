"""Logistic regression, as the shortlist needs it: many small fits, each starting from the one before."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit

from cardiorules.runtime.arrays import Flags, Floats

WEAK_PRIOR = 1 / 5**2
"""The precision of a normal prior on each coefficient that only keeps it finite where a term separates the classes."""
_LONGEST_STEP = 1.5
_CLOSE_ENOUGH = 1e-3
"""Twice the log-likelihood that a further step would gain."""


class Fit(NamedTuple):
    """A fitted regression."""

    coefficients: Floats
    information: Floats
    """The inverse of the coefficients' covariance."""
    log_likelihood: float
    """With the prior's penalty."""
    residuals: Floats
    """By patient: the events seen less those expected."""
    variances: Floats
    """By patient: of their number of events."""

    def errors(self) -> Floats:
        """The standard error of each coefficient."""
        return np.asarray(np.sqrt(np.diag(np.linalg.inv(self.information))))


@dataclass(frozen=True)
class Regression:
    """Some patients' events, ready to be regressed on any design."""

    had_event: Flags
    weights: Floats
    """How often each patient counts."""

    def resampled(self, random: np.random.Generator) -> Self:
        """The same patients drawn with replacement, as in a bootstrap."""
        size = len(self.weights)
        return replace(self, weights=np.bincount(random.integers(0, size, size), minlength=size).astype(np.float64))

    def first_intercept(self) -> float:
        """The intercept of a model with no other term."""
        events = self.weights @ self.had_event
        return float(np.log((events + 0.5) / (self.weights.sum() - events + 0.5)))

    def fit(self, design: Floats, start: Floats, prior: Floats) -> Fit:
        """Fit by Newton's method, with steps of limited length.

        Args:
            design: By term and patient.
            start: The coefficients to start from.
            prior: For each coefficient, the precision of a normal prior around 0.
        """
        coefficients = start.copy()
        for _ in range(60):
            log_odds = coefficients @ design
            chances = expit(log_odds)
            residuals = self.weights * (self.had_event - chances)
            variances = self.weights * chances * (1 - chances)
            information = (design * variances) @ design.T + np.diag(prior)
            gradient = design @ residuals - prior * coefficients
            step = np.linalg.solve(information, gradient)
            gain = float(gradient @ step)
            if gain < _CLOSE_ENOUGH:
                break
            coefficients += step / max(np.abs(step).max() / _LONGEST_STEP, 1)

        chance_of_what_happened = np.where(self.had_event, chances, 1 - chances)
        log_likelihood = self.weights @ np.log(np.maximum(chance_of_what_happened, 1e-300))
        penalty = prior @ coefficients**2 / 2
        # The last, small step is taken without another pass over the patients.
        return Fit(coefficients + step, information, float(log_likelihood - penalty + gain / 2), residuals, variances)
