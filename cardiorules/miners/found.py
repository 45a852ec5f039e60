"""What every miner returns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cardiorules.arrays import Array, Ints
from cardiorules.plan import Plan
from cardiorules.rules.covers import Conjunctions, Covers
from cardiorules.tables.notices import Notice
from cardiorules.trees.view import TreeView


@dataclass(frozen=True)
class Found:
    rules: Conjunctions
    events: Ints
    covered: Ints
    covers: Covers
    family_size: int | None
    """How many rules the search could have chosen on the mined rows; None where nobody can say."""
    family: Callable[[], Conjunctions] | None = None
    """Every antecedent that the search could keep under some outcome, where that is more than `rules`."""
    columns: dict[str, Array] = field(default_factory=dict)
    tree: TreeView | None = None
    warnings: Sequence[Notice] = ()


def passing(plan: Plan, events: Ints, covered: Ints, lengths: Ints) -> Ints:
    """Which of a miner's rules meet the job's thresholds."""
    spec = plan.spec
    kept: Any = (events >= plan.min_events) & (covered >= (spec.min_patients or 0))
    if spec.min_confidence:
        kept &= events / np.maximum(covered, 1) >= spec.min_confidence
    if spec.max_conditions:
        kept &= lengths <= spec.max_conditions
    return np.flatnonzero(kept)
