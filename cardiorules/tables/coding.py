"""How one column holds a concept: the unit of a quantity, or the values that mean true and false for a flag."""

import json
import re
from collections.abc import Mapping
from typing import NamedTuple, cast

from cardiorules.clinical.concept_types import NO_WORDS, YES_WORDS, Flag, Quantity
from cardiorules.errors import InputError, listed
from cardiorules.runtime.values import Value, loose_key
from cardiorules.tables.column import Column
from cardiorules.tables.naming import name_key
from cardiorules.tables.table import Table

UNIT_SUFFIX = re.compile(r"(mgdl|mmoll|mmol|mmhg|kgm2|kgm|years|yrs)$")
"""A unit at the end of a column's `name_key`."""

_UNIT_OF_SUFFIX = {"mgdl": "mg/dL", "mmoll": "mmol/L", "mmol": "mmol/L"}
_UNKNOWN_WORDS = {"unknown", "u", "not recorded", "not known", "missing", "other", "refused", "declined"}


class Coding(NamedTuple):
    """The values of a column that mean true, and those that mean false."""

    true: tuple[Value, ...]
    false: tuple[Value, ...]


def unit_of(table: Table, name: str, quantity: Quantity, stated: str | None) -> str:
    """The unit in which a column holds a quantity: as stated, as its name says, or as its median suggests.

    Args:
        table: The table of patients.
        name: The column's name.
        quantity: The concept that it holds.
        stated: The unit that the caller gave, if any.

    Raises:
        InputError: The column's values do not fit the stated unit, or fit no unit.
    """
    concept = quantity.name
    where = f"concepts.{concept}"
    if not table.is_numeric(name):
        raise InputError(where, f"{concept} needs a numeric column, and {name!r} holds categories.")
    if stated is None:
        declared = _unit_in_name(name, quantity)
    else:
        declared = quantity.find_unit(stated)
        if declared is None:
            raise InputError(where, f"The unit of {concept} is one of {listed(quantity.units)}, not {stated!r}.")

    values = table.series(name)
    # Zero and negative numbers are codes for a missing value.
    median = cast(float | None, values.filter(values > 0).median())
    if declared:
        low, high = quantity.possible
        if median is None or low <= median * quantity.units[declared].factor <= high:
            return declared
        raise InputError(where, f"The median of {name!r} is {median:g}, which is not possible in {declared}.")
    for spelling, unit in quantity.units.items():
        low, high = unit.usual_median
        if median is not None and low <= median <= high:
            return spelling
    example = json.dumps({concept: {"column": name, "unit": quantity.standard_unit}})
    raise InputError(
        where,
        f"The values of {name!r} are not usual for {concept} in {' or '.join(quantity.units)}. "
        f'If that is what it holds, send "concepts": {example}.',
    )


def _unit_in_name(name: str, quantity: Quantity) -> str | None:
    suffix = UNIT_SUFFIX.search(name_key(name))
    if suffix is None or suffix[0] not in _UNIT_OF_SUFFIX:
        return None
    return quantity.find_unit(_UNIT_OF_SUFFIX[suffix[0]])


def stated_coding(column: Column, flag: Flag, stated: Mapping[str, Value | list[Value]]) -> Coding:
    """The coding that the caller gave, in the column's own spelling.

    Args:
        column: The column, as categories.
        flag: The concept that it holds.
        stated: From each of the flag's labels to the value or values that mean it.
    """
    where = f"concepts.{flag.name}"
    if any(label not in stated for label in flag.labels):
        raise InputError(where, f"Give the values for both of {listed(flag.labels)}.")
    true, false = (_as_levels(column, stated[label]) for label in flag.labels)
    if set(true) & set(false):
        raise InputError(where, "One value cannot mean both.")
    levels = column.levels or ()
    mapped = {*true, *false}
    absent = mapped - set(levels)
    unmapped = set(levels) - mapped
    # A value may be absent (a cohort of men), but next to an unmapped one it is more likely mistyped.
    if absent and unmapped:
        shown = listed(sorted(absent, key=str))
        raise InputError(where, f"{column.name!r} has no value {shown}. It has {listed(levels)}.")
    return Coding(true, false)


def _as_levels(column: Column, wanted: Value | list[Value]) -> tuple[Value, ...]:
    """The levels that the values mean. A value that means none stays as it is."""
    values = wanted if isinstance(wanted, list) else [wanted]
    levels = column.levels or ()
    spelt = []
    for value in values:
        code = column.code_of(value)
        spelt.append(value if code is None else levels[code])
    return tuple(spelt)


def usual_coding(column: Column, flag: Flag) -> Coding:
    """The coding of a `column` whose levels are all usual words for the `flag`, or for "unknown".

    Raises:
        InputError: The levels do not settle it. The message has a mapping to check and send.
    """
    levels = column.levels or ()
    true_words, false_words = _usual_words(column.name, flag)
    true = tuple(level for level in levels if loose_key(level) in true_words)
    false = tuple(level for level in levels if loose_key(level) in false_words)
    understood = true + false
    if understood and all(level in understood or loose_key(level) in _UNKNOWN_WORDS for level in levels):
        return Coding(true, false)
    # The likeliest coding has 1 for true.
    guessed_levels = sorted(levels[:2], key=lambda level: level != 1)
    guess = {"column": column.name, **dict(zip(flag.labels, guessed_levels, strict=False))}
    true_label, false_label = flag.labels
    raise InputError(
        f"concepts.{flag.name}",
        f"The values of {column.name!r} ({listed(levels, 5)}) do not say which is {true_label} and which is "
        f'{false_label}. Check your coding, then send it as in "concepts": {json.dumps({flag.name: guess})}.',
    )


def _usual_words(name: str, flag: Flag) -> tuple[frozenset[Value], frozenset[Value]]:
    """The words for true and for false. Yes and no give the sex only in a column such as `male` or `is_female`."""
    if flag.name != "sex" or not name_key(name).endswith("male"):
        return flag.true_words, flag.false_words
    # Here "f" could be female as well as false.
    yes = YES_WORDS - {"t"}
    no = NO_WORDS - {"f"}
    if name_key(name).endswith("female"):
        return flag.true_words | no, flag.false_words | yes
    return flag.true_words | yes, flag.false_words | no
