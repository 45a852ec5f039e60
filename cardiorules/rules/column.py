"""What one result about a rule is. `stats.registry` holds them all."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Literal

from cardiorules.rules.counts import CELLS, Expected
from cardiorules.runtime.arrays import Array

if TYPE_CHECKING:
    from cardiorules.rules.table import RuleTable

Kind = Literal["number", "count", "flag", "label", "json", "interval", "counts", "mean_counts", "expected"]
"""A `flag` holds 0 and 1, and a `label` positions in its `labels`; in both, -1 is null. A `json` column holds lists or
objects, and is sparse. The last four kinds take several arrays."""

Values = Array | tuple[Array, ...]


@dataclass(frozen=True, eq=False)
class RuleColumn:
    """A result that rules may carry. JSON, exports, sorting, filters and the contract all follow from it."""

    name: str
    """In storage, exports, sorting and filters."""
    place: str | None = None
    """Its dotted path in a rule's JSON; None where it is not shown there."""
    description: str = ""
    _: KW_ONLY
    kind: Kind = "number"
    direction: Literal["higher", "lower"] | None = None
    """Which way is stronger. A column that has one can be sorted and filtered on."""
    derive: Callable[[RuleTable], Values | None] | None = None
    """For a column that is not stored: computes it from those that are, or gives None where they are absent."""
    labels: Callable[[RuleTable], Sequence[str]] | None = None
    sorts_as: RuleColumn | None = None
    """Another column with the same order and better precision."""
    nullable: bool = True
    optional: bool = False
    """Whether JSON leaves it out, instead of showing null, for a rule set that does not have it."""
    exported: bool = True

    @property
    def flat_names(self) -> tuple[str, ...]:
        """The names of its arrays: `x_interval` has `x_low` and `x_high`, and `x_counts` has `x_n11` and so on."""
        if self.kind == "interval":
            stem = self.name.removesuffix("interval")
            return f"{stem}low", f"{stem}high"
        if self.kind in ("counts", "mean_counts"):
            stem = self.name.removesuffix("counts")
            return tuple(stem + cell for cell in CELLS)
        if self.kind == "expected":
            return tuple(f"{self.name}_{side}" for side in Expected._fields)
        return (self.name,)


@dataclass(frozen=True)
class Section:
    """An object inside a rule's JSON, which holds the columns whose places begin with its own."""

    place: str
    schema_name: str
    """In the contract."""
    description: str = ""
    _: KW_ONLY
    needs: RuleColumn | None = None
    """The section is null for a rule that has no value in this column."""
    optional: bool = False
    """Whether JSON leaves it out, instead of showing null, for a rule set that does not have it."""
