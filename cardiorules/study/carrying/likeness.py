"""Whether two columns of one name hold the same thing, as far as a rule set can tell without its table."""

from collections.abc import Sequence

import numpy as np

from cardiorules.clinical.concept_types import NO_WORDS, YES_WORDS
from cardiorules.rules.table import RuleTable
from cardiorules.runtime.arrays import Floats
from cardiorules.runtime.values import Value, loose_key
from cardiorules.tables.column import Column
from cardiorules.tables.sketch import percentiles_of

Meanings = dict[Value, tuple[Value, ...]]
"""From each level of the first table's column to the levels that mean the same in the new one."""

_MOST_TIMES_AS_WIDE = 3
_LARGEST_SHIFT = 0.5
"""In the share of patients who are below a cut."""


def same_levels(first: Sequence[Value], new: Column) -> Meanings | None:
    """The first column's levels in the spelling of the `new` one. None if the two do not seem to share a coding."""
    levels = new.levels or ()
    codes = {level: new.code_of(level) for level in first}
    meanings: Meanings = {level: () if code is None else (levels[code],) for level, code in codes.items()}
    shared = sum(code is not None for code in codes.values())
    if shared == len(levels):
        return meanings
    if all(_yes_or_no(level) is not None for level in [*first, *levels]):
        return {level: tuple(own for own in levels if _yes_or_no(own) == _yes_or_no(level)) for level in first}

    keys = [loose_key(level) for level in [*first, *levels]]
    if any(isinstance(key, str) for key in keys):
        # A word says what it means. One that is lacking beside strange ones may be among those, spelt otherwise.
        return {level: own for level, own in meanings.items() if own} or None
    # A count or a grade may go further in one cohort. Codes that start elsewhere are another coding.
    first_codes = np.array(keys[: len(first)], np.float64)
    new_codes = np.array(keys[len(first) :], np.float64)
    goes_further = first_codes.min() == new_codes.min() and np.ptp(new_codes) <= 2 * np.ptp(first_codes)
    return meanings if goes_further and len(first) > 2 and 2 * shared > len(first) else None


def _yes_or_no(level: Value) -> bool | None:
    if loose_key(level) in YES_WORDS:
        return True
    return False if loose_key(level) in NO_WORDS else None


def other_scale(first: Sequence[float], values: Floats) -> str | None:
    """What suggests that the `values` are on another scale than a column with the `first` percentiles, if anything."""
    first_low, first_median, first_high = first
    low, median, high = percentiles_of(values)
    lie_apart = not low <= first_median <= high and not first_low <= median <= first_high
    narrower, wider = sorted([high - low, first_high - first_low])
    if not lie_apart and not 0 < _MOST_TIMES_AS_WIDE * narrower < wider:
        return None
    return f"most values were from {first_low:g} to {first_high:g}, and here they are from {low:g} to {high:g}"


def other_scale_by_rules(rule_table: RuleTable, name: str, values: Floats) -> str | None:
    """The same for a rule set without sketches, from its rules on the column `name` and the patients they covered."""
    rules = rule_table.rules
    cuts = {number: one for number, one in enumerate(rules.conditions) if one.column == name and one.compares_numbers}
    column = Column(name, values)
    shares = {number: float(cut.holds(column).mean()) for number, cut in cuts.items()}
    if cuts and all(share in (0, 1) for share in shares.values()):
        return "none of the first job's cuts divides these patients"

    alone = rule_table.take(np.flatnonzero((rules.lengths == 1) & np.isin(rules.antecedents[:, 0], list(cuts))))
    first_shares = alone.counts.covered / np.maximum(alone.counts.n, 1)
    for number, first_share in zip(alone.rules.antecedents[:, 0].tolist(), first_shares.tolist(), strict=True):
        if abs(shares[number] - first_share) > _LARGEST_SHIFT:
            return f"{cuts[number].text} held in {first_share:.0%} of the patients, and here in {shares[number]:.0%}"
    return None
