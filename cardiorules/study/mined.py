"""What every algorithm returns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NotRequired, TypedDict

from cardiorules.rules.column import RuleColumn
from cardiorules.rules.conditions import Condition
from cardiorules.rules.counts import Counts
from cardiorules.rules.covers import Conjunctions, Covers
from cardiorules.rules.itemsets import ItemSets
from cardiorules.rules.tree_view import TreeView
from cardiorules.runtime.arrays import Array
from cardiorules.tables.notices import Notice

if TYPE_CHECKING:
    from cardiorules.study.carrying.claims import Claims


class Streaming(TypedDict):
    """What a later job needs to extend a rule set with new columns."""

    digest: str
    """Of the table's values, to prove that the old columns have not changed."""
    conditions_a_column: list[list[int]]
    """Pairs: a number of conditions, and how many columns offered that many."""
    related_columns: NotRequired[list[str]]
    """Those with a condition that goes with the outcome, and so may join a later column's."""


@dataclass(frozen=True)
class MinedRules:
    """The rules that a search found, and what the later steps must know about how it found them."""

    rules: Conjunctions
    counts: Counts
    """On the rows that were searched."""
    family_size: int | None
    """How many rules the search could have chosen there; None where nobody can say."""
    family: Callable[[], Conjunctions] | None = None
    """Lists every rule that the search could keep under some outcome, where that is more than `rules`."""
    fast_covers: Covers | None = None
    """A faster way to the rules' patients than their bitsets."""
    consequents: Sequence[Sequence[Condition]] | None = None
    """What the rules' classes stand for, where the job has no outcome."""
    columns: Mapping[RuleColumn, Array] = field(default_factory=dict)
    """What else the algorithm reports of each rule."""
    predicts_as: Literal["list", "set"] | None = None
    """For rules that are a classifier as they stand: the first match decides, or all matches vote."""
    tree: TreeView | None = None
    itemsets: ItemSets | None = None
    streaming: Streaming | None = None
    claims: "Claims | None" = None
    """Where the rules are an earlier rule set's findings: what each of those claimed."""
    warnings: Sequence[Notice] = ()

    @property
    def covers(self) -> Covers:
        """The fastest way to count these rules on other rows."""
        return self.fast_covers or self.rules
