"""95% intervals. They take no account of the rule having been picked from many."""

import numpy as np

from cardiorules.rules.counts import Counts
from cardiorules.runtime.arrays import Array, Floats
from cardiorules.stats.measures import MEASURES

Z95 = 1.959963984540054
Interval = tuple[Floats, Floats]


def intervals(counts: Counts) -> dict[str, Interval]:
    with np.errstate(divide="ignore", invalid="ignore"):
        return {
            "confidence": wilson(counts),
            "relative_risk": _relative_risk(counts),
            "odds_ratio": _odds_ratio(counts),
        }


def wilson(counts: Counts) -> Interval:
    with np.errstate(divide="ignore", invalid="ignore"):
        half_width = Z95 * np.sqrt(counts.n11 * counts.n10 / counts.covered + Z95**2 / 4)
    centre, scale = counts.n11 + Z95**2 / 2, counts.covered + Z95**2
    return _spanning(MEASURES["confidence"].of(counts), (centre - half_width) / scale, (centre + half_width) / scale, 1)


def _relative_risk(counts: Counts) -> Interval:
    """Katz's interval on the logarithm."""
    a, b, c, d = _without_zeros(counts)
    variance = 1 / a - 1 / (a + b) + 1 / c - 1 / (c + d)
    return _around(MEASURES["relative_risk"].of(counts), a / (a + b) / (c / (c + d)), variance)


def _odds_ratio(counts: Counts) -> Interval:
    """Woolf's interval on the logarithm."""
    a, b, c, d = _without_zeros(counts)
    return _around(MEASURES["odds_ratio"].of(counts), a * d / (b * c), 1 / a + 1 / b + 1 / c + 1 / d)


def _without_zeros(counts: Counts) -> list[Array]:
    """Haldane's correction: half a patient more in each cell of a table that has an empty one."""
    half = 0.5 * (np.minimum.reduce(counts.cells) == 0)
    return [cell + half for cell in counts.cells]


def _around(estimate: Floats, centre: Floats, log_variance: Floats) -> Interval:
    factor = np.exp(Z95 * np.sqrt(log_variance))
    return _spanning(estimate, centre / factor, centre * factor, np.inf)


def _spanning(estimate: Floats, low: Floats, high: Floats, ceiling: float) -> Interval:
    """An estimate of 0 or infinity is an end of its interval, and an undefined one has no interval."""
    return np.clip(low, 0, estimate), np.clip(high, estimate, ceiling)
