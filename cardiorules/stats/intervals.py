"""95% confidence intervals. They take no account of the rule having been picked from many."""

import numpy as np

from cardiorules.rules.counts import Counts
from cardiorules.runtime.arrays import Array, Floats
from cardiorules.stats.measures import MEASURES

Z95 = 1.959963984540054
"""The 0.975 quantile of the normal distribution."""

Interval = tuple[Floats, Floats]
"""The lower ends and the upper ends, by rule."""


def intervals(counts: Counts) -> dict[str, Interval]:
    """The intervals of the rules with these `counts`, by the name of each measure that has one."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return {
            "confidence": wilson(counts),
            "relative_risk": _relative_risk(counts),
            "odds_ratio": _odds_ratio(counts),
        }


def wilson(counts: Counts) -> Interval:
    """Wilson's score interval for the confidence of the rules with these `counts`."""
    low, high = wilson_of(counts.n11, counts.covered)
    return _including(MEASURES["confidence"].of(counts), low, high, ceiling=1)


def wilson_of(events: Array, patients: Array) -> Interval:
    """Wilson's score interval for the rate of `events` among `patients`."""
    with np.errstate(divide="ignore", invalid="ignore"):
        half_width = Z95 * np.sqrt(events * (patients - events) / patients + Z95**2 / 4)
    centre = events + Z95**2 / 2
    scale = patients + Z95**2
    return (centre - half_width) / scale, (centre + half_width) / scale


def _relative_risk(counts: Counts) -> Interval:
    """Katz's interval for the relative risk."""
    a, b, c, d = _cells_without_zeros(counts)
    risk_if_covered = a / (a + b)
    risk_otherwise = c / (c + d)
    log_variance = 1 / a - 1 / (a + b) + 1 / c - 1 / (c + d)
    return _ratio_interval(MEASURES["relative_risk"].of(counts), risk_if_covered / risk_otherwise, log_variance)


def _odds_ratio(counts: Counts) -> Interval:
    """Woolf's interval for the odds ratio."""
    a, b, c, d = _cells_without_zeros(counts)
    centre = a * d / (b * c)
    log_variance = 1 / a + 1 / b + 1 / c + 1 / d
    return _ratio_interval(MEASURES["odds_ratio"].of(counts), centre, log_variance)


def _cells_without_zeros(counts: Counts) -> list[Array]:
    """The four cells with Haldane's correction, which adds half a patient to each if any of them is empty."""
    has_empty_cell = np.minimum.reduce(counts.cells) == 0
    correction = np.where(has_empty_cell, 0.5, 0.0)
    return [cell + correction for cell in counts.cells]


def _ratio_interval(estimate: Floats, centre: Floats, log_variance: Floats) -> Interval:
    """The interval of a ratio whose logarithm is normal. `centre` is the estimate after Haldane's correction."""
    factor = np.exp(Z95 * np.sqrt(log_variance))
    return _including(estimate, centre / factor, centre * factor, ceiling=np.inf)


def _including(estimate: Floats, low: Floats, high: Floats, ceiling: float) -> Interval:
    """The interval from `low` to `high`, widened to include the estimate and kept between 0 and `ceiling`.

    So an estimate of 0 or infinity is an end of its interval, and an undefined one has no interval.
    """
    return np.clip(low, 0, estimate), np.clip(high, estimate, ceiling)
