"""Blood pressures written as `120/80`, which become two columns."""

import re
from collections.abc import Collection
from dataclasses import replace

import polars as pl

from cardiorules.readers.reading import Reading
from cardiorules.readers.text_column import TextColumn
from cardiorules.tables.naming import name_key
from cardiorules.tables.notices import Notice

_PRESSURE = r"^(?P<systolic>[0-9]{1,3}) ?[/\\] ?(?P<diastolic>[0-9]{1,3}) ?(?i:mm ?hg)?$"
_UNIT_IN_NAME = re.compile(r"[ _,]*[(\[]?mm ?hg[)\]]?$", re.IGNORECASE)
_PLAIN_NAMES = {"bloodpressure", "nibp", "rr", "ta", "pa", "blutdruck", "sbpdbp", "sysdia", "systolicdiastolic"}
_SAMPLE_SPELLINGS = 200


def split_pressures(column: TextColumn, taken: Collection[str], reading: Reading) -> list[TextColumn]:
    """Split a column of blood pressures into the systolic and the diastolic. Any other column gives an empty list.

    Args:
        column: The column.
        taken: The names of the table's columns.
        reading: Is told of the new columns.
    """
    if not _holds_pressures(column.spellings.drop_nulls().head(_SAMPLE_SPELLINGS)):
        return []
    parts = column.spellings.str.extract_groups(_PRESSURE).struct.unnest()
    # A number by itself is a systolic pressure. Other text stays, to be refused as in any column of numbers.
    systolic = parts["systolic"].fill_null(column.spellings)
    halves = [column.respelt(systolic), column.respelt(parts["diastolic"])]
    names = _names_of_halves(column.name, taken)
    message = f"{column.name!r} holds blood pressures, and was read as {names[0]!r} and {names[1]!r}."
    reading.notices.append(Notice("split-pressures", message, names[0]))
    return [replace(half, name=name) for half, name in zip(halves, names, strict=True)]


def _holds_pressures(spellings: pl.Series) -> bool:
    """Tell pressures from dates, visual acuities and scores out of ten, by their size."""
    if spellings.str.contains(_PRESSURE).sum() <= len(spellings) / 2:
        return False
    pairs = spellings.str.extract_groups(_PRESSURE).struct.unnest().drop_nulls().cast(pl.Int32)
    is_usual = pairs["systolic"].is_between(60, 300) & pairs["diastolic"].is_between(20, 200)
    is_usual &= pairs["systolic"] > pairs["diastolic"]
    return is_usual.sum() >= 0.7 * pairs.height


def _names_of_halves(name: str, taken: Collection[str]) -> list[str]:
    stem = _UNIT_IN_NAME.sub("", name)
    names = [f"{stem}_systolic", f"{stem}_diastolic"]
    if name_key(stem) in _PLAIN_NAMES and not {"bp_systolic", "bp_diastolic"} & set(taken):
        # Under these names they are recognised as concepts.
        names = ["bp_systolic", "bp_diastolic"]
    while set(names) & set(taken):
        names = [f"{half}_2" for half in names]
    return names
