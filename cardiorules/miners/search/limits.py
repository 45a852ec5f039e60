"""The limits that decide which rules a search keeps, and where it may stop looking."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cardiorules.runtime.arrays import Floats, Ints

ALL = 0
"""The mode that keeps every rule that meets the thresholds."""
IMPROVING = 1
"""The mode that keeps a rule only if it is more confident than each shorter rule on the search's path to it.

Only shorter rules with the same known patients count, since the confidence of another may differ among those.
"""
FIRST_TO_QUALIFY = 2
"""The mode that is like IMPROVING, and also keeps no extension of a rule that it has kept.

It suits no space with unknown patients, where a rule that qualifies may no longer do so among those of its extension.
"""


class Limits(NamedTuple):
    """What a rule must reach to be kept. This is a named tuple so that kernels can take it."""

    targets: Ints
    """The classes that rules may predict."""
    min_events: Ints
    """For each target, the fewest covered patients of that class."""
    min_confidence: Floats
    """For each target, the lowest share of the covered patients who are of that class."""
    min_covered: int
    """The fewest covered patients."""
    max_conditions: int
    """The most conditions in an antecedent, where each counts for its `size`."""
    mode: int
    """ALL, IMPROVING or FIRST_TO_QUALIFY."""
    min_quality: float
    """The lowest quality of a subgroup, which is (events - covered x rate) / rows. At 0, quality is not checked."""
    rates: Floats
    """For the quality: for each target, the lowest share that it can have among a rule's known patients."""
    rows: int
    """For the quality: the number of patients."""
    by_root: bool
    """For the quality: whether it is also divided by the square root of covered / rows."""

    @classmethod
    def plain(
        cls,
        targets: Sequence[int],
        min_covered: int,
        max_conditions: int,
        min_events: int = 0,
        min_confidence: float = 0.0,
    ) -> "Limits":
        """Limits that keep all rules that meet the thresholds. Each parameter sets its field, for all targets alike."""
        return cls(
            targets=np.array(targets),
            min_events=np.full(len(targets), min_events),
            min_confidence=np.full(len(targets), float(min_confidence)),
            min_covered=min_covered,
            max_conditions=max_conditions,
            mode=ALL,
            min_quality=0.0,
            rates=np.zeros(len(targets)),
            rows=0,
            by_root=False,
        )
