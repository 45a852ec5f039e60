"""What every miner returns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from cardiorules.rules.conditions import Condition
from cardiorules.rules.counts import Counts
from cardiorules.rules.covers import Conjunctions, Covers
from cardiorules.rules.itemsets import ItemSets
from cardiorules.rules.tree_view import TreeView
from cardiorules.runtime.arrays import Array
from cardiorules.tables.notices import Notice


@dataclass(frozen=True)
class MinedRules:
    rules: Conjunctions
    counts: Counts
    """On the rows that were searched."""
    family_size: int | None
    """How many rules the search could have chosen there; None where nobody can say."""
    family: Callable[[], Conjunctions] | None = None
    """Every rule that the search could keep under some outcome, where that is more than `rules`."""
    shortcut: Covers | None = None
    """A faster way to the rules' covers than their bitsets."""
    consequents: Sequence[Sequence[Condition]] | None = None
    """What the rules' classes stand for, where the job has no outcome."""
    columns: dict[str, Array] = field(default_factory=dict)
    facts: dict[str, Any] = field(default_factory=dict)
    tree: TreeView | None = None
    itemsets: ItemSets | None = None
    warnings: Sequence[Notice] = ()

    @property
    def covers(self) -> Covers:
        return self.shortcut or self.rules
