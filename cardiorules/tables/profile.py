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
_SAMPLE_ROWS = 1000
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
    name: str
    type: Literal["numeric", "categorical", "items"]
    missing: int
    role: Role
    distinct: int | None = None
    """Counted for categories, and for numbers that take at most two values."""
    levels: list[Value] | None = None
    min: float | None = None
    max: float | None = None


@lru_cache(maxsize=2**15)
def name_words(name: str) -> list[str]:
    """`sysBP (mmHg)` is sys, bp, mm, hg."""
    return [word.casefold() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[^\WA-Z\d_]+|\d+", name)]


def names_a_patient(name: str) -> bool:
    return _PATIENT_ID.fullmatch("".join(name_words(name))) is not None


def names_diagnoses(name: str) -> bool:
    """Such a column may hold codes that look like numbers: in ICD-9, 410.1 and 410.10 differ."""
    words = [word for word in name_words(name) if not word.isdigit() and word not in ("code", "cm", "primary", "main")]
    return words in (["icd"], ["dx"], ["diag"], ["diagnosis"])


def profile_of(series: pl.Series) -> Profile:
    missing = series.null_count()
    values = series.drop_nulls() if missing else series
    if series.dtype.is_numeric():
        return _numeric_profile(series.name, values.to_numpy(), missing)
    if isinstance(series.dtype, pl.List):
        return Profile(series.name, "items", missing, "predictor", values.explode().drop_nulls().n_unique())
    present = values.unique(maintain_order=True)
    if isinstance(series.dtype, pl.Enum):
        levels = series.dtype.categories
    else:
        levels = present.cast(pl.String).sort() if series.dtype == pl.Categorical else present.sort()
    role = _categorical_role(present, len(values))
    # Identifiers and notes belong to single patients, so they are not shown.
    shown = role in ("predictor", "constant") and len(levels) <= LISTED_LEVELS
    return Profile(series.name, "categorical", missing, role, len(present), levels.to_list() if shown else None)


def _numeric_profile(name: str, values: Array, missing: int) -> Profile:
    if not len(values):
        return Profile(name, "numeric", missing, "empty", distinct=0)
    low, high = plain_number(values.min().item()), plain_number(values.max().item())
    if low == high:
        return Profile(name, "numeric", missing, "constant", 1, min=low, max=high)
    if _DATE_WORDS.intersection(name_words(name)) and _SERIAL_DAYS[0] < low and high < _SERIAL_DAYS[1]:
        return Profile(name, "numeric", missing, "date")
    sampled = len(set(values[:_SAMPLE_ROWS].tolist()))
    if sampled <= 2 and ((values == low) | (values == high)).all():
        return Profile(name, "numeric", missing, "predictor", 2, min=low, max=high)
    if sampled >= _FEWEST_IDENTIFIERS and (
        names_a_patient(name) or _numbers_identify(name, values, sampled, high - low)
    ):
        return Profile(name, "numeric", missing, "identifier")
    return Profile(name, "numeric", missing, "predictor", min=low, max=high)


def _numbers_identify(name: str, values: Array, sampled: int, span: float) -> bool:
    head = values[:_SAMPLE_ROWS]
    if sampled < 0.9 * len(head) or (head % 1).any() or "age" in name_words(name):
        return False
    if _OTHER_ID_WORDS.intersection(name_words(name)):
        return True
    # Without a telling name: a running number, or codes too long to be a measurement.
    running = span < 1.1 * len(values) or (len(values) >= 100 and (values[1:] > values[:-1]).all())
    return bool(running or head.min() >= 1e6) and pl.Series(values).n_unique() == len(values)


def _categorical_role(present: pl.Series, rows: int) -> Role:
    if len(present) < 2:
        return "constant" if len(present) else "empty"
    if len(present) < _FEWEST_IDENTIFIERS:
        return "predictor"
    sample = present.head(_SAMPLE_ROWS).cast(pl.String)
    if sample.str.contains(_DATE).sum() > 0.9 * len(sample):
        return "date"
    if names_a_patient(present.name):
        return "identifier"
    if len(present) > rows / 2:
        return "text" if sample.str.contains(" ").sum() > len(sample) / 2 else "identifier"
    return "predictor"
