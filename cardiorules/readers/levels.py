"""The order of a column's levels: as the uploader states it, as the file declares it, or as their words show it."""

import csv
from collections.abc import Sequence

import polars as pl

from cardiorules.errors import InputError, listed, suggestion
from cardiorules.readers.names import name_matcher
from cardiorules.readers.reading import Reading
from cardiorules.readers.scales import evident_order
from cardiorules.readers.text_column import TextColumn
from cardiorules.runtime.values import loose_key
from cardiorules.tables.notices import Notice
from cardiorules.tables.words import label_says_unknown

_FEWEST_GRADES = 3
"""Between two levels, a threshold says no more than `=` does."""
_MOST_EVIDENT_GRADES = 50


def with_declared_levels(frame: pl.DataFrame, reading: Reading) -> pl.DataFrame:
    """Note the levels that the frame's enums declare, and turn those with gaps or untidy levels back into text."""
    untidy = []
    for name, dtype in frame.schema.items():
        # A format that declares its types, as ARFF does, has said so already.
        if not isinstance(dtype, pl.Enum) or name in reading.declared_text or dtype.categories.is_empty():
            continue
        levels = dtype.categories
        reading.declared_text.add(name)
        reading.declared_levels[name] = levels.to_list()
        spellings = TextColumn.from_series(levels, reading.options).spellings
        if not spellings.equals(levels) or spellings.str.to_lowercase().n_unique() < len(levels):
            untidy.append(name)
    return frame.cast(dict.fromkeys(untidy, pl.String)) if untidy else frame


def with_ordered_levels(frame: pl.DataFrame, reading: Reading) -> pl.DataFrame:
    """Put the levels of a typed frame in order, and tell `reading` in which columns that order means low to high."""
    stated = dict(_parse_order(text, frame.columns) for text in reading.options.ordered)
    wanted_unordered = name_matcher(reading.options.categorical)
    columns = []
    graded = []
    for name, dtype in frame.schema.items():
        if not isinstance(dtype, pl.Enum):
            if name in stated and not dtype.is_numeric():
                raise InputError("ordered", f"{name!r} does not hold a few categories, so it cannot be ordered.")
            continue
        levels = dtype.categories.to_list()
        if name in reading.declared_levels:
            levels = _sorted_like(levels, reading.declared_levels[name])
        grades = None
        if name in stated or not (wanted_unordered(name) or name in reading.unordered):
            grades = _grades(name, levels, stated.get(name), reading)
        if grades:
            graded.append(name)
            levels = grades
        if levels != dtype.categories.to_list():
            columns.append(_with_levels(frame[name], levels))
    reading.ordered = set(graded)
    if graded:
        reading.choices["ordered"] = graded
    return frame.with_columns(columns) if columns else frame


def _parse_order(text: str, names: Sequence[str]) -> tuple[str, list[str]]:
    """Split `pain:none,some,bad` into a column and its levels. A column's name may have colons, or stand alone."""
    ends = [len(text), *(position for position, character in enumerate(text) if character == ":")]
    for end in ends:
        for name in filter(name_matcher([text[:end]]), names):
            cells = next(csv.reader([" ".join(text[end + 1 :].splitlines())], skipinitialspace=True), [])
            return name, [cell.strip() for cell in cells]
    wanted = text.partition(":")[0]
    raise InputError("ordered", f"There is no column {wanted!r}. {suggestion(wanted, names)}")


def _sorted_like(levels: Sequence[str], order: Sequence[str]) -> list[str]:
    """Sort levels as `order` has them, whatever their case. Any that it lacks come last."""
    places = {loose_key(level): place for place, level in enumerate(order)}
    return sorted(levels, key=lambda level: places.get(loose_key(level), len(order)))


def _grades(name: str, levels: list[str], stated: list[str] | None, reading: Reading) -> list[str] | None:
    """Find a column's levels from low to high, or None if they have no such order.

    Args:
        name: The column.
        levels: Its levels, in the file's order if the file has one.
        stated: The uploader's order. It is empty if the uploader only named the column, and None if not even that.
        reading: Says what the file declares, and is told of a level for unknown that is left out.
    """
    if stated:
        known = set(map(loose_key, stated))
        unplaced = sum(loose_key(level) not in known for level in levels)
        if unplaced or len(known) < len(stated):
            # The values are not shown, since the column may be one of names.
            cause = f"The order of {name!r} must have each of its values once, and it lacks {unplaced} of them."
            raise InputError("ordered", f"{cause} Send `missing=` with any that mean unknown.")
        return _sorted_like(levels, stated)

    # "Unknown" has no place on a scale: at its end, it would count as the worst grade.
    real = set(map(loose_key, reading.options.not_missing))
    unknown = [level for level in levels if label_says_unknown(level) and loose_key(level) not in real]
    grades: list[str] | None = [level for level in levels if level not in unknown]
    is_named = stated is not None
    is_declared = name in reading.ordered or (is_named and name in reading.declared_levels)
    if grades and not is_declared:
        grades = evident_order(grades) if len(grades) <= _MOST_EVIDENT_GRADES else None
    if is_named and not grades:
        raise InputError("ordered", f"The file gives {name!r} no order. State it, as in `ordered={name}:low,mid,high`.")
    if not grades or len(grades) < _FEWEST_GRADES:
        return None
    if unknown:
        message = f"{name!r} is a scale, on which {listed(unknown)} was read as missing."
        reading.notices.append(Notice("labelled-missing", message, name))
    return grades


def _with_levels(series: pl.Series, levels: list[str]) -> pl.Series:
    """Recode an enum to other levels. A value that is not among them becomes missing."""
    assert isinstance(series.dtype, pl.Enum)
    recoded = series.dtype.categories.cast(pl.Enum(levels), strict=False)
    return recoded.gather(series.to_physical()).alias(series.name)
