"""Warnings about a table: what the caller should know before trusting its rules."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cardiorules.clinical.concepts import QUANTITIES
from cardiorules.runtime.arrays import Flags
from cardiorules.tables.mapping import Concepts
from cardiorules.tables.profile import WHY_LEFT_OUT, Profile
from cardiorules.tables.table import Table


@dataclass(frozen=True)
class Notice:
    """A warning for the caller, with the column that it concerns, if any."""

    code: str
    message: str
    column: str | None = None


class _ImpossibleValues(NamedTuple):
    """The cells of one column that no patient could have."""

    column: str
    rows: Flags
    notice: Notice


def left_out_notice(profile: Profile) -> Notice | None:
    """The warning that a column is not mined by default, or None if it is."""
    if profile.role == "predictor":
        return None
    why = WHY_LEFT_OUT[profile.role]
    message = f'{profile.name!r} {why}, so it is not mined unless `include` lists it or is "all".'
    return Notice("left-out", message, profile.name)


def concept_notices(table: Table, concepts: Concepts) -> list[Notice]:
    """The warnings about a table's concepts: those that could not be mapped, and those with impossible values."""
    notices = [Notice("concept-not-mapped", message) for message in concepts.unresolved.values()]
    notices += [impossible.notice for impossible in _impossible_values(table, concepts)]
    return notices


def without_impossible_values(table: Table, concepts: Concepts) -> tuple[Table, list[Notice]]:
    """A copy of the table in which the impossible values of its concepts are missing, and the warnings about them.

    A pressure of 999 means "not measured", so it must not meet `sbp >= 140`.
    """
    cleaned = table
    notices = []
    for impossible in _impossible_values(table, concepts):
        cleaned = cleaned.blanking(impossible.column, impossible.rows)
        notices.append(impossible.notice)
    return cleaned, notices


def _impossible_values(table: Table, concepts: Concepts) -> Iterator[_ImpossibleValues]:
    for concept, binding in concepts.bindings.items():
        if concept not in QUANTITIES:
            continue
        quantity = QUANTITIES[concept]
        low, high = quantity.possible
        values = binding.read(table)
        rows = (values < low) | (values > high)
        if count := np.count_nonzero(rows):
            message = (
                f"{binding.column!r} is outside {low} to {high} {quantity.standard_unit} in {count} "
                'rows. Such a value is never scored, and is mined as missing unless `include` is "all".'
            )
            yield _ImpossibleValues(binding.column, rows, Notice("impossible-values", message, binding.column))
