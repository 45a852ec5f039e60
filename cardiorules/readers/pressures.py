"""Blood pressures written as `120/80`, which become two columns."""

import re
from collections.abc import Collection
from dataclasses import replace

from cardiorules.readers.reading import Reading
from cardiorules.readers.text_column import TextColumn
from cardiorules.tables.naming import name_key
from cardiorules.tables.notices import Notice

_PRESSURE = r"^(?P<systolic>[0-9]{1,3}) ?[/\\] ?(?P<diastolic>[0-9]{1,3}) ?(?i:mm ?hg)?$"
_UNIT_IN_NAME = re.compile(r"[ _,]*[(\[]?mm ?hg[)\]]?$", re.IGNORECASE)
_PLAIN_NAMES = {"bloodpressure", "nibp", "rr", "ta", "pa", "blutdruck", "sbpdbp", "sysdia", "systolicdiastolic"}


def split_pressures(column: TextColumn, taken: Collection[str], reading: Reading) -> list[TextColumn]:
    """Split a column of blood pressures into the systolic and the diastolic. Any other column gives an empty list.

    Args:
        column: The column.
        taken: The names of the table's columns.
        reading: Is told of the new columns.
    """
    if not _holds_pressures(column.first_spellings):
        return []
    parts = column.spellings.str.extract_groups(_PRESSURE).struct.unnest()
    # A number by itself is a systolic pressure. Other text stays, to be refused as in any column of numbers.
    systolic = parts["systolic"].fill_null(column.spellings)
    halves = [column.respelt(systolic), column.respelt(parts["diastolic"])]
    names = _names_of_halves(column.name, taken)
    message = f"{column.name!r} holds blood pressures, and was read as {names[0]!r} and {names[1]!r}."
    reading.notices.append(Notice("split-pressures", message, names[0]))
    return [replace(half, name=name) for half, name in zip(halves, names, strict=True)]


def _holds_pressures(spellings: list[str]) -> bool:
    """Tell pressures from dates, visual acuities and scores out of ten, by their size."""
    matches = [re.match(_PRESSURE, spelling) for spelling in spellings]
    pairs = [(int(match["systolic"]), int(match["diastolic"])) for match in matches if match]
    usual = [systolic for systolic, diastolic in pairs if 60 <= systolic <= 300 and 20 <= diastolic < systolic]
    return len(pairs) > len(spellings) / 2 and len(usual) >= 0.7 * len(pairs)


def _names_of_halves(name: str, taken: Collection[str]) -> list[str]:
    stem = _UNIT_IN_NAME.sub("", name)
    names = [f"{stem}_systolic", f"{stem}_diastolic"]
    if name_key(stem) in _PLAIN_NAMES and not {"bp_systolic", "bp_diastolic"} & set(taken):
        # Under these names they are recognised as concepts.
        names = ["bp_systolic", "bp_diastolic"]
    while set(names) & set(taken):
        names = [f"{half}_2" for half in names]
    return names
