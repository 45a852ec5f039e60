"""Which of a table's values belong to so few patients that they are those patients' own."""

from collections.abc import Collection, Iterable
from functools import lru_cache

import numpy as np
import polars as pl

from cardiorules.clinical.concepts import FLAGS
from cardiorules.runtime.arrays import tally
from cardiorules.runtime.values import Value, loose_key
from cardiorules.tables.naming import may_name_a_patient, names_a_patient
from cardiorules.tables.roles import RARE_TEXT
from cardiorules.tables.table import Table

FEWEST_SHARING = 5
"""A value that fewer patients have is rare."""

_PLAIN_ANSWERS = frozenset(word for flag in FLAGS.values() for word in (*flag.true_words, *flag.false_words))


def is_plain(value: Value) -> bool:
    """Whether `value` is an answer such as yes, 0 or female, which is nobody's own however few gave it."""
    return isinstance(value, bool) or value == RARE_TEXT or loose_key(value) in _PLAIN_ANSWERS


def shared_values(table: Table, name: str) -> set[Value]:
    """The values in the column `name` of the `table` that are not rare."""
    if not table.is_items(name) and _patient_key(table) is None:
        # A row is then a patient, and a job has the column's codes at hand.
        column = table.categories(name)
        levels = column.levels or ()
        rows = tally(column.values.astype(np.int32), len(levels))
        return {level for level, count in zip(levels, rows.tolist(), strict=True) if count >= FEWEST_SHARING}
    counts = _patients_by_value(table, name)
    return {value for value, patients in counts.items() if patients >= FEWEST_SHARING}


def rare_among(
    texts: Collection[str],
    tables: Iterable[Table],
    columns: Collection[str] | None = None,
    rare_elsewhere: Collection[str] = (),
) -> set[str]:
    """The texts that some patients have, but in no column enough of them.

    Args:
        texts: What to look for.
        tables: Where to look.
        columns: The columns of notes, identifiers and dates to read, which can be long. By default, all.
        rare_elsewhere: Texts that a few patients of other tables have.
    """
    wanted = {text for text in texts if not is_plain(text)}
    rare: set[Value] = set(rare_elsewhere)
    not_rare: set[Value] = set()
    for table in tables if wanted else ():
        not_rare.update(table.names)
        for name in table.names:
            if table.is_numeric(name):
                continue
            if columns is not None and name not in columns and table.profile(name).is_private:
                continue
            for value, patients in _patients_by_value(table, name, wanted).items():
                # The levels of a scale are its own, and rules need their order.
                is_rare = patients < FEWEST_SHARING and name not in table.ordered
                (rare if is_rare else not_rare).add(value)
    return wanted & (rare - not_rare)


def _patients_by_value(table: Table, name: str, wanted: Collection[str] | None = None) -> dict[Value, int]:
    """How many patients have each value of a column, or each of the `wanted` texts. Their rows count once."""
    series = table.series(name)
    frame = pl.DataFrame({"value": series, "patient": _patients_of(table)}).lazy()
    if table.is_items(name):
        frame = frame.explode("value")
    declared = series.dtype.categories.to_list() if isinstance(series.dtype, pl.Enum) else []
    if wanted is not None:
        frame = frame.with_columns(pl.col("value").cast(pl.String)).filter(pl.col("value").is_in(list(wanted)))
        declared = [level for level in declared if level in wanted]
    counted = frame.drop_nulls("value").group_by("value").agg(pl.col("patient").n_unique()).collect()
    # A level that the file only declares may be of a patient whose row was taken out.
    return dict.fromkeys(declared, 0) | dict(counted.iter_rows())


def _patients_of(table: Table) -> pl.Series:
    """Something that differs from patient to patient, by row. A row without an identifier counts as a patient."""
    row_numbers = pl.int_range(table.rows, dtype=pl.UInt64, eager=True)
    key = _patient_key(table)
    if key is None:
        return row_numbers
    identifiers = table.series(key)
    return identifiers.hash().zip_with(identifiers.is_not_null(), row_numbers)


def _patient_key(table: Table) -> str | None:
    for name in _key_names(tuple(table.names)):
        if not table.is_items(name) and table.profile(name).role == "identifier":
            return name
    return None


@lru_cache(maxsize=4)
def _key_names(names: tuple[str, ...]) -> list[str]:
    """The names that a patient's identifier may have, the surest first."""
    return [*filter(names_a_patient, names), *filter(may_name_a_patient, names)]
