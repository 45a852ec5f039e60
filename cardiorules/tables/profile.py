"""What a column holds, and whether it is worth mining."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import polars as pl

from cardiorules.runtime.arrays import Array
from cardiorules.runtime.values import Value, plain_number

Role = Literal["predictor", "identifier", "text", "date", "constant", "empty"]

LISTED_LEVELS = 50
_HEAD_ROWS = 1000
_FEWEST_IDENTIFIERS = 20
_PATIENT_ID = re.compile(
    r"(patient|pat|pt|subject|subj|person|participant|rand|study)(id|no|nr|num|number|code|key)"
    r"|patient|subject|participant|mrn|medicalrecordnumber|nhs(no|number)|ssn|pid|usubjid|id"
)
_OTHER_ID_WORDS = {"id", "uuid", "guid", "index", "idx", "row", "record", "unnamed", "key", "serial", "case"}
_DATE_WORDS = {"date", "dob", "birthdate", "datum"}
_SERIAL_DAYS = (3000, 73000)
"""Spreadsheets count days from 1900, and a date that loses its format shows that count."""
_DATE = r"^(\d{4}[-/.]\d{1,2}[-/.]\d{1,2}|\d{1,2}[-/. ](\d{1,2}|[A-Za-z]{3,9})[-/. ]\d{2,4})([T ].*)?$"

WHY_LEFT_OUT: dict[Role, str] = {
    "identifier": "looks like an identifier",
    "text": "is free text, with a different value in most rows",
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


@lru_cache(maxsize=2**15)
def name_words(name: str) -> list[str]:
    """The words of a column's name, in lower case: `sysBP (mmHg)` has sys, bp, mm and hg."""
    return [word.casefold() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[^\WA-Z\d_]+|\d+", name)]


def name_key(name: str) -> str:
    """A column's name in lower case and without separators: `Sys_BP` is `sysbp`."""
    return "".join(name_words(name))


def names_a_patient(name: str) -> bool:
    """Whether a column's name is a usual one for a patient's identifier."""
    return _PATIENT_ID.fullmatch(name_key(name)) is not None


def names_diagnoses(name: str) -> bool:
    """Whether a column's name is a usual one for diagnosis codes.

    Such codes may look like numbers, but must stay text: in ICD-9, 410.1 and 410.10 differ.
    """
    words = [word for word in name_words(name) if not word.isdigit() and word not in ("code", "cm", "primary", "main")]
    return words in (["icd"], ["dx"], ["diag"], ["diagnosis"])


def profile_of(series: pl.Series) -> Profile:
    """Summarise a column, and decide its role."""
    missing = series.null_count()
    values = series.drop_nulls() if missing else series
    if series.dtype.is_numeric():
        return _numeric_profile(series.name, values.to_numpy(), missing)
    if isinstance(series.dtype, pl.List):
        distinct_items = values.explode().drop_nulls().n_unique()
        return Profile(series.name, "items", missing, "predictor", distinct=distinct_items)
    return _categorical_profile(values, missing)


def _numeric_profile(name: str, values: Array, missing: int) -> Profile:
    if not len(values):
        return Profile(name, "numeric", missing, "empty", distinct=0)
    low = plain_number(values.min().item())
    high = plain_number(values.max().item())
    if low == high:
        return Profile(name, "numeric", missing, "constant", distinct=1, min=low, max=high)
    first_day, last_day = _SERIAL_DAYS
    if _DATE_WORDS.intersection(name_words(name)) and first_day < low and high < last_day:
        return Profile(name, "numeric", missing, "date")
    distinct_in_head = len(set(values[:_HEAD_ROWS].tolist()))
    if distinct_in_head <= 2 and ((values == low) | (values == high)).all():
        return Profile(name, "numeric", missing, "predictor", distinct=2, min=low, max=high)
    if _numbers_identify(name, values, distinct_in_head, span=high - low):
        return Profile(name, "numeric", missing, "identifier")
    return Profile(name, "numeric", missing, "predictor", min=low, max=high)


def _numbers_identify(name: str, values: Array, distinct_in_head: int, span: float) -> bool:
    """Whether a column of numbers looks like an identifier, by its name or by its values."""
    if distinct_in_head < _FEWEST_IDENTIFIERS:
        return False
    if names_a_patient(name):
        return True
    head = values[:_HEAD_ROWS]
    often_repeats = distinct_in_head < 0.9 * len(head)
    if often_repeats or (head % 1).any() or "age" in name_words(name):
        return False
    if _OTHER_ID_WORDS.intersection(name_words(name)):
        return True
    too_long_to_be_measured = head.min() >= 1e6
    if too_long_to_be_measured or _is_running_number(values, span):
        return pl.Series(values).n_unique() == len(values)
    return False


def _is_running_number(values: Array, span: float) -> bool:
    """Whether the values leave hardly a number out, or rise all the way down a long column."""
    if span < 1.1 * len(values):
        return True
    return len(values) >= 100 and bool((values[1:] > values[:-1]).all())


def _categorical_profile(values: pl.Series, missing: int) -> Profile:
    distinct = values.unique(maintain_order=True)
    if isinstance(values.dtype, pl.Enum):
        levels = values.dtype.categories
    elif values.dtype == pl.Categorical:
        levels = distinct.cast(pl.String).sort()
    else:
        levels = distinct.sort()
    role = _categorical_role(distinct, len(values))
    # Identifiers and notes belong to single patients, so they are not shown.
    is_shown = role in ("predictor", "constant") and len(levels) <= LISTED_LEVELS
    shown_levels = levels.to_list() if is_shown else None
    return Profile(values.name, "categorical", missing, role, distinct=len(distinct), levels=shown_levels)


def _categorical_role(distinct: pl.Series, rows: int) -> Role:
    if len(distinct) == 0:
        return "empty"
    if len(distinct) == 1:
        return "constant"
    if len(distinct) < _FEWEST_IDENTIFIERS:
        return "predictor"
    head = distinct.head(_HEAD_ROWS).cast(pl.String)
    if head.str.contains(_DATE).sum() > 0.9 * len(head):
        return "date"
    if names_a_patient(distinct.name):
        return "identifier"
    if len(distinct) > rows / 2:
        mostly_phrases = head.str.contains(" ").sum() > len(head) / 2
        return "text" if mostly_phrases else "identifier"
    return "predictor"
