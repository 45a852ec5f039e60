"""Warnings about a table: what the caller should know before trusting its rules."""

from dataclasses import dataclass

import numpy as np

from cardiorules.tables.concepts import QUANTITIES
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
    message = f"{profile.name!r} {WHY_LEFT_OUT[profile.role]}, so it is not mined unless `include` names it."
    return Notice("left-out", message, profile.name)


def concept_notices(table: Table, concepts: Concepts) -> list[Notice]:
    notices = [Notice("concept-not-mapped", message) for message in concepts.unresolved.values()]
    for concept, binding in concepts.bindings.items():
        if concept in QUANTITIES:
            (low, high), values = QUANTITIES[concept].possible, binding.read(table)
            if count := np.count_nonzero((values < low) | (values > high)):
                message = (
                    f"{binding.column!r} is outside {low} to {high} {QUANTITIES[concept].standard_unit} in {count} "
                    "rows. They get no risk from it. If such a value means unknown, leave the cell empty instead."
                )
                notices.append(Notice("impossible-values", message, binding.column))
    return notices
