"""The thresholds that findings may use on a numeric column, beside the job's own cuts."""

from collections.abc import Iterator, Sequence

import numpy as np

from cardiorules.runtime.arrays import Floats

_QUANTILES = (0.05, 0.1, 0.25, 0.375, 0.5, 0.625, 0.75, 0.9, 0.95)
_FAR_QUANTILES = (0.0125, 0.025, 0.975, 0.9875)
_FINE_QUANTILES = tuple(twentieths / 20 for twentieths in range(1, 20))
_MOST_GRADES = 12


def single_cuts(ordered: Floats) -> list[float]:
    """For a term of its own: each grade of a short scale, or else quantiles of the column's sorted known values."""
    steps = np.flatnonzero(ordered[1:] != ordered[:-1])
    if len(steps) < _MOST_GRADES:
        return [float(grade) for grade in ordered[steps + 1]]
    return list(_round_quantiles(ordered, _QUANTILES))


def far_cuts(ordered: Floats, floor: int) -> list[float]:
    """Cuts far out in both tails of a column's sorted known values. The outermost leave just `floor` patients."""
    cuts = list(_round_quantiles(ordered, _FAR_QUANTILES))
    if len(ordered) > 2 * floor:
        # Among ties, the next value up is the one that leaves the whole floor below it.
        above_floor = min(int(np.searchsorted(ordered, ordered[floor - 1], side="right")), len(ordered) - 1)
        cuts += [float(ordered[above_floor]), float(ordered[-floor])]
    return cuts


def fine_cuts(ordered: Floats) -> list[float]:
    """For moving a conjunction's cut: every twentieth of the column's sorted known values."""
    return list(_round_quantiles(ordered, _FINE_QUANTILES))


def _round_quantiles(ordered: Floats, quantiles: Sequence[float]) -> Iterator[float]:
    """A cut at each quantile, rounded to about a thirtieth of the values' spread so that it reads well."""
    low, high = ordered[[len(ordered) // 20, -1 - len(ordered) // 20]]
    # The spread itself may be too large for a float.
    tenth_of_spread = 2 * ((high / 2 - low / 2) / 10)
    decimals = -int(np.floor(np.log10(tenth_of_spread))) if tenth_of_spread > 0 else None
    # Where most values are the least, as with packs a day, the next one up is the cut that matters.
    above_least = min(int(np.searchsorted(ordered, ordered[0], side="right")), len(ordered) - 1)
    for quantile in quantiles:
        position = int(quantile * len(ordered))
        if position <= above_least or decimals is None:
            yield float(ordered[max(position, above_least)])
        else:
            yield round(float(ordered[position]), decimals)
