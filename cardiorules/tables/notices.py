"""Warnings about a table: what the caller should know before trusting its rules."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from cardiorules.clinical.concepts import QUANTITIES
from cardiorules.runtime.arrays import Flags
from cardiorules.tables.mapping import Concepts
from cardiorules.tables.profile import WHY_LEFT_OUT, Profile
from cardiorules.tables.table import Table


@dataclass(frozen=True)
class Notice:
    code: str
    message: str
    column: str | None = None


def left_out_notice(profile: Profile) -> Notice | None:
    if profile.role == "predictor":
        return None
    message = (
        f'{profile.name!r} {WHY_LEFT_OUT[profile.role]}, so it is not mined unless `include` lists it or is "all".'
    )
    return Notice("left-out", message, profile.name)


def concept_notices(table: Table, concepts: Concepts) -> list[Notice]:
    unmapped = [Notice("concept-not-mapped", message) for message in concepts.unresolved.values()]
    return unmapped + [notice for _, _, notice in _impossible_values(table, concepts)]


def without_impossible_values(table: Table, concepts: Concepts) -> tuple[Table, list[Notice]]:
    """A pressure of 999 means "not measured", so it must not meet `sbp >= 140`."""
    found = list(_impossible_values(table, concepts))
    for name, rows, _ in found:
        table = table.blanking(name, rows)
    return table, [notice for _, _, notice in found]


def _impossible_values(table: Table, concepts: Concepts) -> Iterator[tuple[str, Flags, Notice]]:
    for concept, binding in concepts.bindings.items():
        if concept in QUANTITIES:
            (low, high), values = QUANTITIES[concept].possible, binding.read(table)
            impossible = (values < low) | (values > high)
            if count := np.count_nonzero(impossible):
                message = (
                    f"{binding.column!r} is outside {low} to {high} {QUANTITIES[concept].standard_unit} in {count} "
                    'rows. Such a value is never scored, and is mined as missing unless `include` is "all".'
                )
                yield binding.column, impossible, Notice("impossible-values", message, binding.column)
