"""The thresholds that every algorithm has, for those whose search does not apply them as it goes."""

import numpy as np

from cardiorules.rules.counts import Counts
from cardiorules.runtime.arrays import Ints
from cardiorules.study.plan import Plan


def passing(plan: Plan, counts: Counts, lengths: Ints) -> Ints:
    """The positions of the rules, with these counts and numbers of conditions, that meet the plan's thresholds."""
    spec = plan.spec
    kept = (counts.n11 >= plan.min_events) & (counts.covered >= (spec.min_patients or 0))
    if spec.min_confidence:
        kept &= counts.n11 / np.maximum(counts.covered, 1) >= spec.min_confidence
    if spec.max_conditions:
        kept &= lengths <= spec.max_conditions
    return np.flatnonzero(kept)
