"""Patients with several rows, whom the tests would count several times."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from cardiorules.errors import InputError
from cardiorules.runtime.arrays import Flags
from cardiorules.tables.patient_key import find_patient_key
from cardiorules.tables.table import Table


def refuse_repeated_patients(table: Table, used: Flags, outcome_columns: Sequence[str]) -> None:
    """Refuse a job if a patient has several of its rows.

    Args:
        table: The patients.
        used: By table row: whether the job uses it.
        outcome_columns: The columns of the job's outcome.
    """
    name = find_patient_key(table, used, outcome_columns)
    if name is None:
        return
    repeats = np.count_nonzero(repeated_rows(table, name, used))
    raise InputError(
        "one_row_per",
        f"{name!r} repeats a patient in {repeats} rows, and the tests need a row a patient. Choose one visit "
        f'with `where`, or keep the first row of each with "one_row_per": "{name}". If each row is in fact another '
        'patient, send "distinct_patients": true.',
    )


def repeated_rows(table: Table, name: str, among: Flags) -> Flags:
    """By table row: whether an earlier row, of those flagged in `among`, has the same value in the column `name`."""
    values = table.series(name).filter(pl.Series(among))
    repeats = np.zeros(table.rows, np.bool_)
    repeats[among] = (~values.is_first_distinct() & values.is_not_null()).to_numpy()
    return repeats
