"""Evidence for choosing a flag's coding: how the patients with each code differ in other columns."""

from collections.abc import Iterator

import numpy as np

from cardiorules.clinical.concept_types import Flag
from cardiorules.runtime.arrays import Floats
from cardiorules.runtime.values import loose_key
from cardiorules.tables.headers import MAPPABLE, find_candidates
from cardiorules.tables.table import Table

_FEWEST_PATIENTS = 5
"""A mean of fewer would all but show their values."""
_MOST_CLUES = 3
_TELLING = {
    "sex": ("height", "weight", "smoker", "hdl", "cigarettes"),
    "smoker": ("cigarettes",),
    "diabetes": ("glucose", "bmi", "age"),
    "treated_bp": ("hypertension", "sbp", "age"),
    "hypertension": ("sbp", "treated_bp", "age"),
    "lvh": ("sbp", "age"),
    "prior_cvd": ("age", "sbp"),
}
"""For each flag, the concepts in which its two groups usually differ, the most telling first."""
_LOWER_WHERE_TRUE = ("hdl",)


def clues_to_coding(table: Table, name: str, flag: Flag) -> str:
    """Sentences on the patients with each code of the column `name`, and on what is usual for the `flag`."""
    column = table.categories(name)
    telling = list(_telling_columns(table, name, flag))[:_MOST_CLUES]
    descriptions = []
    for code, level in enumerate(column.levels or ()):
        has_code = column.values == code
        figures = [f"{np.count_nonzero(has_code):,} rows"]
        for concept, other, values in telling:
            known = values[has_code & ~np.isnan(values)]
            if len(known) >= _FEWEST_PATIENTS:
                is_flag = isinstance(MAPPABLE[concept], Flag)
                figures.append(f"{other!r} in {known.mean():.0%}" if is_flag else f"mean {other!r} {known.mean():.3g}")
        descriptions.append(f"{level!r} has {', '.join(figures)}")

    sentences = [f"To choose by: {'; '.join(descriptions)}."]
    usual = [f"{'lower' if concept in _LOWER_WHERE_TRUE else 'higher'} {other!r}" for concept, other, _ in telling]
    if usual:
        sentences.append(f"The code for {flag.labels[0]} usually has {', '.join(usual)}.")
    return " ".join(sentences)


def _telling_columns(table: Table, name: str, flag: Flag) -> Iterator[tuple[str, str, Floats]]:
    """Each telling concept that the table has, with its column and that column's values."""
    candidates = find_candidates(table, taken=[name])
    for concept in _TELLING.get(flag.name, ()):
        for other in candidates.get(concept, ()):
            values = _values_of(table, other, concept)
            if values is not None:
                yield concept, other, values
                break


def _values_of(table: Table, name: str, concept: str) -> Floats | None:
    """A quantity in whatever unit it has, or a flag as 0 and 1. None where the column is plainly neither."""
    profile = table.profile(name)
    if profile.role != "predictor" or profile.type == "items":
        return None
    kind = MAPPABLE[concept]
    if not isinstance(kind, Flag):
        is_measured = profile.type == "numeric" and profile.distinct is None
        return table.numbers(name).values if is_measured else None
    if profile.distinct is None:
        return None
    column = table.categories(name)
    meaning = dict.fromkeys(kind.true_words, 1.0) | dict.fromkeys(kind.false_words, 0.0)
    meanings = [meaning.get(loose_key(level), np.nan) for level in column.levels or ()]
    if not {0.0, 1.0} <= set(meanings):
        return None
    # A missing cell has the code -1, which picks the last entry.
    flags: Floats = np.array([*meanings, np.nan])[column.values]
    return flags
