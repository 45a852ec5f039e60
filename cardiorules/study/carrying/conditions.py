"""A condition of the first job as the condition that picks out the same patients in the new table."""

import math
from collections.abc import Sequence

import numpy as np

from cardiorules.errors import InputError, listed
from cardiorules.rules.conditions import Condition
from cardiorules.rules.resolving import resolve_condition
from cardiorules.runtime.arrays import Floats
from cardiorules.runtime.values import Value, loose_key, plain_number
from cardiorules.study.carrying.counterparts import Counterpart, Counterparts, NotCarriedError, ask_for_values
from cardiorules.study.carrying.likeness import Meanings
from cardiorules.tables.column import Column
from cardiorules.tables.sketch import known_numbers, precision_of
from cardiorules.tables.table import Table

_FACTORS_DIFFER_BY = 1e-4
"""As a share. Laboratories convert units with factors of four or five digits."""


def carry(condition: Condition, counterparts: Counterparts) -> Condition:
    """The condition in the new table's name, unit and coding. Raises `NotCarriedError`."""
    table = counterparts.table
    if condition.op == "exists":
        return _resolved(condition, table)
    counterpart = counterparts.of(condition.column)
    sketch = counterparts.sketch(condition.column)
    if counterpart.meanings is not None:
        return _recoded(condition, sketch.levels or list(counterpart.meanings), counterpart, table)
    if counterpart.factor != 1:
        condition = _converted(condition, sketch.precision, counterpart, table)
    return _resolved(condition._replace(column=counterpart.column), table)


def _resolved(condition: Condition, table: Table) -> Condition:
    try:
        return resolve_condition(condition, table, "")
    except InputError as error:
        raise NotCarriedError(f"{condition.text} does not apply to this dataset. {error.message}") from None


def _recoded(condition: Condition, levels: Sequence[Value], counterpart: Counterpart, table: Table) -> Condition:
    """A condition on a column with these first `levels`, as one on the new levels that mean the same."""
    meanings = counterpart.meanings or {}
    meeting = _meeting(condition, levels)
    others = [level for level in levels if level not in meeting]
    inside = {own for level in meeting for own in meanings.get(level, ())}
    outside = {own for level in others for own in meanings.get(level, ())}

    named = others if condition.op == "!=" else meeting
    unclear = [level for level in named if level not in meanings]
    if unclear or inside & outside:
        problem = f"has no clear equivalent of {listed(unclear)}" if unclear else "does not tell those patients apart"
        remedy = ask_for_values(condition.column, counterpart.column, levels)
        raise NotCarriedError(f"For {condition.text}, {counterpart.column!r} {problem}. {remedy}")

    renamed = condition._replace(column=counterpart.column)
    present = table.categories(counterpart.column).levels or ()
    alike = _with_its_operator(renamed, meanings, table)
    if alike and {*_meeting(alike, present)} & (inside | outside) == inside:
        return alike
    if condition.op == "!=" and len(outside) == 1:
        return Condition(counterpart.column, "!=", *outside)
    if inside:
        values = tuple(sorted(inside))
        return renamed._replace(op="in", value=values) if len(values) > 1 else renamed._replace(op="=", value=values[0])
    # Nobody here has such a level, so it has no spelling.
    if len(present) == 1:
        return renamed._replace(op="!=", value=present[0])
    return renamed._replace(op="=", value=f"({condition.text})")


def _with_its_operator(condition: Condition, meanings: Meanings, table: Table) -> Condition | None:
    """The condition with at most its values respelt, if the new column can take that. A trend needs its cut."""
    is_a_cut = condition.compares_numbers or condition.compares_grades
    if is_a_cut and condition.column in table.ordered:
        equivalents = [meanings.get(value, ()) for value in condition.values]
        if any(len(own) != 1 for own in equivalents):
            return None
        values = tuple(own[0] for own in equivalents)
        return condition._replace(value=values if condition.is_plural else values[0])
    if is_a_cut and (condition.compares_grades or not table.is_numeric(condition.column)):
        return None
    # To Python, 1 and True are equal, but a rule's text and id tell them apart.
    is_one_coding = all(repr(own[0]) == repr(level) and len(own) == 1 for level, own in meanings.items() if own)
    return condition if is_one_coding else None


def _meeting(condition: Condition, levels: Sequence[Value]) -> list[Value]:
    """Those of a column's levels that meet the condition."""
    if condition.compares_numbers:
        keys = [math.nan if isinstance(key, str) else key for key in map(loose_key, levels)]
        column = Column(condition.column, np.array(keys, np.float64))
    else:
        column = Column(condition.column, np.arange(len(levels)), tuple(levels))
    return [level for level, meets in zip(levels, condition.holds(column), strict=True) if meets]


def _converted(condition: Condition, precision: float | None, counterpart: Counterpart, table: Table) -> Condition:
    """A comparison in the new unit. `precision` is that of the first column, if it is known."""
    if not condition.compares_numbers:
        raise NotCarriedError(f"{condition.text} names exact values, and {counterpart.column!r} is in another unit.")
    if precision is None:
        precision = precision_of(np.array(condition.values, np.float64))
    values = known_numbers(table, counterpart.column)
    # A patient at the cut is above it for `>=`, `<` and both ends of a range, and below it for `>` and `<=`.
    side = -1 if condition.op in (">", "<=") else 1
    factor = counterpart.factor
    cuts = [side * _cut_for(side * float(cut) * factor, precision * factor, side * values) for cut in condition.values]
    spelt = tuple(map(plain_number, cuts))
    return condition._replace(value=spelt if condition.is_plural else spelt[0])


def _cut_for(exact: float, first_precision: float, values: Floats) -> float:
    """A short number for `values >= exact`, under which a patient at the cut stays above it though it was rounded.

    200 mg/dL of cholesterol is 5.172 mmol/L, which a table has as 5.17. `first_precision` is in the new unit.
    """
    rounding = max(precision_of(values) / 2, _FACTORS_DIFFER_BY * abs(exact))
    lowest = exact - min(rounding, first_precision / 2) - 1e-12 * abs(exact)
    above = np.count_nonzero(values >= lowest)
    for digits in range(3, 17):
        for nearby in (exact, lowest):
            cut = float(f"{nearby:.{digits}g}")
            if np.count_nonzero(values >= cut) == above:
                return cut
    return lowest
