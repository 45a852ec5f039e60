"""Warnings about a table: what the caller should know before trusting its rules."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cardiorules.clinical.concepts import QUANTITIES
from cardiorules.clinical.models import PREFERRED
from cardiorules.runtime.arrays import Flags
from cardiorules.tables.mapping import Concepts
from cardiorules.tables.profile import WHY_LEFT_OUT, Profile
from cardiorules.tables.remedies import best_remedy, why_no_score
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
    remedy = best_remedy(PREFERRED, concepts)
    # Where one mapping is all that the score lacks, its own warning has spelt the option out.
    is_said = len(remedy.option) == 1 and remedy.option.keys() <= concepts.unresolved.keys()
    if remedy.absent and remedy.is_complete and not is_said:
        notices.insert(0, Notice("risk-needs-option", f"No Framingham risk yet: {why_no_score(PREFERRED, concepts)}"))
    return notices


def withheld_notices(concepts: Concepts) -> list[Notice]:
    """A warning for each column that the caller mapped to a concept in vain."""
    return [
        Notice(
            "concept-withheld",
            f"{column!r} is not read as {binding.concept}: it is part of the outcome, or is not known before it.",
            column,
        )
        for column, binding in concepts.withheld.items()
        if binding.concept in concepts.given
    ]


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
    # An outcome such as `sbp >= 140` holds no concept, but a pressure of 999 is no event either.
    for binding in [*concepts.bindings.values(), *concepts.withheld.values()]:
        if binding.concept not in QUANTITIES:
            continue
        quantity = QUANTITIES[binding.concept]
        low, high = quantity.possible
        values = binding.read(table)
        rows = (values < low) | (values > high)
        if count := np.count_nonzero(rows):
            message = (
                f"{binding.column!r} is outside {low} to {high} {quantity.standard_unit} in {count} "
                'rows. Such a value is never scored, and is mined as missing unless `include` is "all".'
            )
            yield _ImpossibleValues(binding.column, rows, Notice("impossible-values", message, binding.column))
