"""A risk score refitted to one cohort: a logistic regression of its events on the score's log odds."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from cardiorules.runtime.arrays import Flags, Floats
from cardiorules.stats.regression import Regression


@dataclass(frozen=True)
class Recalibration:
    """The fitted line, on the score's own log odds."""

    intercept: float
    slope: float

    def chances(self, risks: Floats) -> Floats:
        """The chance of this cohort's event for patients to whom the score gives these risks."""
        return np.asarray(expit(self.intercept + self.slope * log_odds_of(risks)))


def recalibrate(risks: Floats, had_event: Flags) -> Recalibration | None:
    """Fit the line to patients with these risks and events. None where either is the same for everyone."""
    score = log_odds_of(risks)
    if had_event.all() or not had_event.any() or np.ptp(score) == 0:
        return None
    centre = float(score.mean())
    regression = Regression(had_event=had_event, weights=np.ones(len(score)), adjusters=(score - centre)[np.newaxis])
    at_centre, slope = regression.bare_fit().coefficients.tolist()
    return Recalibration(at_centre - slope * centre, slope)


def log_odds_of(risks: Floats) -> Floats:
    """The log odds of some risks. They stay finite at 0 and 1."""
    return np.asarray(logit(np.clip(risks, 1e-9, 1 - 1e-9)))
