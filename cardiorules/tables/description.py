"""What a caller should know about a table before mining it."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import NotRequired, TypedDict

import numpy as np

from cardiorules.runtime.values import Json
from cardiorules.tables.mapping import map_concepts
from cardiorules.tables.notices import Notice, concept_notices, left_out_notice
from cardiorules.tables.patient_key import find_patient_key
from cardiorules.tables.profile import Profile
from cardiorules.tables.table import Table


class TableDescription(TypedDict):
    """A dataset's description, as it is stored and as the API gives it."""

    rows: int
    columns: list[Json]
    """The fields of each column's `Profile`, and its `missing_share`. Most have no `label` and no `ordered`."""
    concepts: Json
    """From each recognised concept to its entry in a job's `concepts`."""
    warnings: list[Json]
    """The fields of each `Notice`."""
    reading: NotRequired[Json]
    """How the file was read. An upload adds it."""


def describe_table(table: Table, notices: Sequence[Notice] = ()) -> TableDescription:
    """Describe a table's columns and concepts, and warn of what could mislead.

    Args:
        table: The table of patients.
        notices: The warnings from reading its file, which come first.

    Returns:
        A `TableDescription`, as the JSON object that is stored with a dataset.
    """
    profiles = [table.profile(name) for name in table.names]
    concepts = map_concepts(table)
    warnings = list(notices)
    for profile in profiles:
        if left_out := left_out_notice(profile):
            warnings.append(left_out)
    if key := find_patient_key(table, np.ones(table.rows, np.bool_)):
        warnings.append(_repeated_patients(table, key))
        profiles = [replace(profile, levels=None) if profile.name == key else profile for profile in profiles]
    warnings += concept_notices(table, concepts)
    return TableDescription(
        rows=table.rows,
        columns=[_describe_column(profile, table.rows) for profile in profiles],
        concepts=concepts.to_json(),
        warnings=[asdict(notice) for notice in warnings],
    )


def _describe_column(profile: Profile, rows: int) -> Json:
    column = vars(profile) | {"missing_share": profile.missing / rows}
    for name in ("label", "unit", "ordered"):
        if not column[name]:
            del column[name]
    return column


def _repeated_patients(table: Table, key: str) -> Notice:
    identifiers = table.series(key).drop_nulls()
    message = (
        f"{key!r} has {identifiers.n_unique()} patients in {len(identifiers)} rows. "
        "A job needs a row a patient, through `where` or `one_row_per`."
    )
    return Notice("repeated-patients", message, key)
