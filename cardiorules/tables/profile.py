"""What a column holds, and whether it is worth mining."""

from dataclasses import dataclass
from typing import Literal

import polars as pl

from cardiorules.runtime.arrays import Array
from cardiorules.runtime.values import Value
from cardiorules.tables import naming
from cardiorules.tables.bounds import as_shown
from cardiorules.tables.roles import HEAD_ROWS, MANY_VALUES, Role, role_of_categories, role_of_numbers
from cardiorules.tables.words import ANSWERS, word_key

LISTED_LEVELS = 50
PRIVATE_ROLES = ("identifier", "text", "date")
"""The values of these columns could point to one patient, so no profile, message or report lists them."""

WHY_LEFT_OUT: dict[Role, str] = {
    "identifier": "looks like an identifier",
    "text": "is free text",
    "date": "holds dates",
    "constant": "has one value",
    "empty": "has no values",
}


@dataclass(frozen=True)
class Profile:
    """A summary of one column. Its `role` says whether it is mined by default: only a predictor is."""

    name: str
    type: Literal["numeric", "categorical", "items"]
    missing: int
    role: Role
    distinct: int | None = None
    """Counted for categories, and for numbers that take at most two values."""
    levels: list[Value] | None = None
    """The categories, where they are few and say nothing about single patients."""
    min: float | None = None
    max: float | None = None
    label: str | None = None
    """What the file says the column is, as SPSS, Stata and SAS files do."""
    unit: str | None = None
    """The unit that the file states under the header or in the cells, as it is spelt there."""
    ordered: bool = False
    """Whether the categories run from low to high, so that rules cut them at thresholds."""

    @property
    def is_private(self) -> bool:
        """Whether the column's values must not be shown, because they could point to one patient."""
        if self.role in PRIVATE_ROLES:
            return True
        if self.type == "numeric":
            return self.role == "constant" and self.min is None
        return self.type == "categorical" and self.levels is None and 0 < (self.distinct or 0) <= LISTED_LEVELS


def names_diagnoses(name: str) -> bool:
    """Whether a column's name is a usual one for diagnosis codes.

    Such codes may look like numbers, but must stay text: in ICD-9, 410.1 and 410.10 differ.
    """
    words = [
        word for word in naming.name_words(name) if not word.isdigit() and word not in ("code", "cm", "primary", "main")
    ]
    return words in (["icd"], ["dx"], ["diag"], ["diagnosis"])


def profile_of(series: pl.Series, is_ordered: bool = False) -> Profile:
    """Summarise a column, and decide its role. One that `is_ordered` holds grades, however few its rows."""
    missing = series.null_count()
    values = series.drop_nulls() if missing else series
    if series.dtype.is_numeric():
        return _numeric_profile(series.name, values.to_numpy(), missing)
    if isinstance(series.dtype, pl.List):
        distinct_items = values.explode().drop_nulls().n_unique()
        return Profile(series.name, "items", missing, "predictor", distinct=distinct_items)
    return _categorical_profile(values, missing, is_ordered)


def _numeric_profile(name: str, values: Array, missing: int) -> Profile:
    if not len(values):
        return Profile(name, "numeric", missing, "empty", distinct=0)
    least = values.min().item()
    greatest = values.max().item()
    low = as_shown(least)
    high = as_shown(greatest)
    if least == greatest:
        is_personal = naming.names_personal_details(name) or naming.names_a_date(name)
        shown = None if is_personal else low
        return Profile(name, "numeric", missing, "constant", distinct=1, min=shown, max=shown)
    role = role_of_numbers(name, values, low, high)
    if role != "predictor":
        return Profile(name, "numeric", missing, role)
    head = values[:HEAD_ROWS]
    has_two_values = ((head == low) | (head == high)).all() and ((values == low) | (values == high)).all()
    return Profile(name, "numeric", missing, role, distinct=2 if has_two_values else None, min=low, max=high)


def _categorical_profile(values: pl.Series, missing: int, is_ordered: bool) -> Profile:
    distinct = values.unique(maintain_order=True)
    role = role_of_categories(distinct, len(values))
    if is_ordered and role in PRIVATE_ROLES and len(distinct) < MANY_VALUES:
        role = "predictor"
    levels = None
    is_shown = role in ("predictor", "constant") and len(distinct) <= LISTED_LEVELS
    if is_shown and (is_ordered or not _could_be_names(distinct, len(values))):
        levels = _levels(values, distinct)
    return Profile(values.name, "categorical", missing, role, distinct=len(distinct), levels=levels)


def _could_be_names(distinct: pl.Series, rows: int) -> bool:
    """Whether no value repeats, so that too few `rows` have one to tell categories from names."""
    name = distinct.name
    is_a_plain_group = naming.names_a_group(name) and len(naming.name_words(name)) == 1
    if len(distinct) < rows or naming.names_a_concept(name) or is_a_plain_group:
        return False
    return not all(word_key(value) in ANSWERS for value in distinct)


def _levels(values: pl.Series, distinct: pl.Series) -> list[Value]:
    if isinstance(values.dtype, pl.Enum) and len(values.dtype.categories) <= LISTED_LEVELS:
        return values.dtype.categories.to_list()
    if values.dtype == pl.Categorical:
        distinct = distinct.cast(pl.String)
    return distinct.sort().to_list()
