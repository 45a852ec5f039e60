"""Measurements written with more than their number: `45%`, `140 mmHg`, `>60`, `90+`."""

import re
from collections import Counter
from typing import NamedTuple

import polars as pl

from cardiorules.errors import InputError, listed
from cardiorules.readers.limit_values import with_stand_ins
from cardiorules.readers.numbers import holds_numbers, parse_spellings
from cardiorules.readers.reading import Reading
from cardiorules.readers.text_column import TextColumn
from cardiorules.tables.notices import Notice

_AMOUNT = r"(?:[kmµμunpf]?(?:g|mol|l|iu|u|eq)|mcg|dl|cc|cells|beats|breaths|(?:[x\u00d7*] ?)?10[\^*]?[0-9³⁶⁹]{1,2})"
_PER = r"(?: ?/ ?(?:[dmµμu]?l|min|h|hr|d|day|24 ?h|kg|g|m?mol|mm[3³]|(?:1[.,]73 ?)?m\^?[2²]))"
_UNIT = (
    rf"(?i:{_AMOUNT}{_PER}*|{_PER}+|%|mm ?hg|kpa|bpm|[cm]?m[2²]?|c?m/s|lbs?|kgs|in|ms|msec|s|sec|mv|mets?|°? ?[cf]|°"
    r"|y|yrs?|years?(?: old)?|y/?o|months?|weeks?|days?|d|h|hrs?|hours?|mins?|minutes?|[€$£])"
)
_FLAG = r"HH?|LL?|\*{1,2}|[↑↓]|\([HL]\)"
"""A laboratory's marks beside a result that is high or low."""
_MEASUREMENT = (
    r"^(?P<op>[<>]=?|=[<>]|[≤≥⩽⩾]|(?i:(?:less|more|greater) than|under|over|below|above))? ?(?P<currency>[€$£])? ?"
    rf"(?P<number>[-\u2212+]?[0-9.,](?:[0-9.,' ]*[0-9])?)(?P<plus> ?\+)? ?(?P<unit>{_UNIT}|{_FLAG})?"
    r"(?P<last_plus> ?\+| (?i:(?:or|and) (?:more|over|older|above|higher)))?$"
)
_OPS = {
    **dict.fromkeys(["<", "less than", "under", "below"], "<"),
    **dict.fromkeys([">", "more than", "greater than", "over", "above"], ">"),
    **dict.fromkeys(["<=", "=<", "≤", "⩽"], "<="),
    **dict.fromkeys([">=", "=>", "≥", "⩾"], ">="),
}
_SAME_UNITS = {
    **dict.fromkeys(["y", "yr", "yrs", "year", "yo", "y/o", "yearsold", "yearold"], "years"),
    **{"month": "months", "week": "weeks", "day": "days", "d": "days", "lbs": "lb", "kgs": "kg", "msec": "ms"},
    **{"hour": "h", "hours": "h", "hr": "h", "hrs": "h", "minute": "min", "minutes": "min", "mins": "min"},
    **{"beats/min": "bpm", "/min": "bpm", "°c": "c", "°f": "f", "sec": "s", "met": "mets"},
}
_GRADE_LETTERS = {"c", "d", "f", "g", "h", "l", "m", "s", "u", "y"}
"""Units that are also the letters of stages and of wards, as in `3C`."""
_FEW_NUMBERS = 10


class Measurements(NamedTuple):
    """A column of numbers as text. `ops` and `units` have an entry a spelling, or are None if all are plain."""

    column: TextColumn
    """With the bare numbers as its spellings."""
    is_wanted: bool
    """Whether the uploader asked for numbers, so that those in a rarer unit are missing and not refused."""
    ops: pl.Series | None = None
    """How the value compares with its number, such as `>`. Null where it is the number."""
    units: pl.Series | None = None


def find_measurements(column: TextColumn, reading: Reading, is_wanted: bool) -> Measurements | None:
    """Take the units and limits off a column's numbers. Return None if it has none, or is not one of measurements.

    Args:
        column: The column.
        reading: The file's reading.
        is_wanted: Whether the uploader asked for the column as numbers.

    Raises:
        InputError: The column is one of measurements, but has other text too.
    """
    if not (is_wanted or _begins_with_measurements(column)) or not column.is_stray.any():
        return None
    parts = _split(column)
    is_dressed = parts["op"].is_not_null() | parts["unit"].is_not_null()
    if not is_dressed.any():
        return None
    bare = column.respelt(parts["number"].zip_with(is_dressed, column.spellings))
    found = Measurements(bare, is_wanted, parts["op"], parts["unit"])
    if is_wanted:
        return found

    # Bands such as `<50` and `>=50` have no exact numbers between them.
    exact_numbers = bare.spellings.filter(bare.is_number & parts["op"].is_null()).n_unique()
    if exact_numbers < 2:
        return None
    unit_keys = set(map(_unit_key, parts["unit"].drop_nulls().unique()))
    may_be_levels = len(unit_keys) > 1 or bool(unit_keys & _GRADE_LETTERS) or bare.is_stray.any()
    if may_be_levels and exact_numbers <= _FEW_NUMBERS:
        return None
    return found if holds_numbers(bare, reading) else None


def read_measurements(found: Measurements, reading: Reading) -> pl.Series:
    """Parse measurements, and return the number for each spelling.

    Args:
        found: The measurements.
        reading: Is told of the column's unit and its limits.

    Raises:
        InputError: The cells are in several units.
    """
    numbers = parse_spellings(found.column, reading)
    if found.units is not None and found.units.is_not_null().any():
        numbers = _in_one_unit(numbers, found.units, found, reading)
    if found.ops is not None:
        numbers = with_stand_ins(numbers.cast(pl.Float64), found.ops, found.column, reading)
    return numbers


def _begins_with_measurements(column: TextColumn) -> bool:
    measurements = [spelling for spelling in column.first_spellings if re.match(_MEASUREMENT, spelling)]
    return 2 * len(measurements) >= len(column.first_spellings)


def _split(column: TextColumn) -> pl.DataFrame:
    """The op, number and unit of each spelling that is no plain number. Each is null where it has none."""
    strays = column.spellings.set(~column.is_stray, None)
    parts = strays.str.extract_groups(_MEASUREMENT).struct.unnest()
    has_plus = pl.col("plus").is_not_null() | pl.col("last_plus").is_not_null()
    # Several values with a plus, as in 1+, 2+ and 3+, are grades.
    if parts.filter(has_plus)["number"].n_unique() > 1:
        parts = parts.select(pl.when(~has_plus).then(pl.all()))
    op = pl.col("op").str.to_lowercase().replace(_OPS)
    return parts.select(
        "number", op=pl.when(has_plus).then(pl.lit(">=")).otherwise(op), unit=pl.coalesce("unit", "currency")
    )


def _unit_key(unit: str) -> str:
    key = unit.casefold().replace(" ", "").replace("μ", "u").replace("mcg", "ug").replace("²", "2").replace("^", "")
    return _SAME_UNITS.get(key, key)


def _in_one_unit(numbers: pl.Series, units: pl.Series, found: Measurements, reading: Reading) -> pl.Series:
    """The numbers that are in the column's commonest unit, which is recorded as a unit under its header would be."""
    name = found.column.name
    spellings = units.drop_nulls().unique().sort()
    rows_by_unit = Counter({unit: found.column.count_rows(units == unit) for unit in spellings})
    # As litres and hours, L and H would be beside nearly every number.
    has_bare_numbers = found.column.count_rows(numbers.is_not_null()) > 1.25 * rows_by_unit.total()
    if has_bare_numbers and all(re.fullmatch(_FLAG, spelling) for spelling in spellings):
        message = f"The laboratory's flags beside {rows_by_unit.total()} numbers of {name!r} were left out."
        reading.notices.append(Notice("flags-dropped", message, name))
        return numbers
    unit = rows_by_unit.most_common(1)[0][0]
    other_units = [other for other in rows_by_unit if _unit_key(other) != _unit_key(unit)]
    is_other = units.is_in(other_units).fill_null(False)
    others = listed(other_units)
    if not other_units:
        is_other = _bare_on_another_scale(numbers, units)
        others = "bare numbers of another size"

    if is_other.any():
        cause = f"{name!r} has {unit!r}, but {others} in {found.column.count_rows(is_other)} cells."
        if not found.is_wanted:
            remedy = "Convert them to one unit, or send `numeric=` with the column to read those cells as missing."
            raise InputError("file", f"{cause} {remedy}")
        reading.notices.append(Notice("mixed-units", f"{cause} Those were read as missing.", name))
    reading.choices.setdefault("units", {})[name] = unit
    return numbers.set(is_other, None)


def _bare_on_another_scale(numbers: pl.Series, units: pl.Series) -> pl.Series:
    """Whether each number is one without a unit, if those are all far from the rest, as 0.45 is from 45%."""
    is_bare = units.is_null() & (numbers > 0).fill_null(False)
    bare = numbers.filter(is_bare).sort()
    dressed = numbers.filter(units.is_not_null() & (numbers > 0)).sort()
    if bare.is_empty() or len(dressed) < 3:
        return is_bare & False
    typical = bare[len(bare) // 2]
    is_apart = bool(typical < dressed[0] / 4 or typical > dressed[-1] * 4)
    return is_bare & is_apart
