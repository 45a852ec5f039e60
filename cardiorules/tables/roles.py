"""Telling predictors from identifiers, row numbers, dates and free text, by a column's name and its values."""

import re
from collections.abc import Callable
from typing import Literal

import numpy as np
import polars as pl

from cardiorules.runtime.arrays import Array
from cardiorules.tables import naming
from cardiorules.tables.words import ANSWERS, word_key

Role = Literal["predictor", "identifier", "text", "date", "constant", "empty"]

RARE_TEXT = "(other text)"
"""The level that reading gives to free text among categories."""
HEAD_ROWS = 1000
MANY_VALUES = 20
"""With this many distinct values, a column's values can show what it is without help from its name."""

_SERIAL_DAYS = (3000, 73000)
"""Spreadsheets count days from 1900, and a date that loses its format shows that count."""
_RECENT_DATES = (
    (10_000, 52_000),  # Days as R, Stata, SAS and spreadsheets count them.
    (6e8, 2.6e9),  # Seconds since 1970 or 1960.
    (1.2e10, 1.45e10),  # Seconds as SPSS counts them.
    (6e11, 2.6e12),  # Milliseconds.
)
_WIDEST_DATE_RATIO = 1.6
"""Counted from a distant day, a study's dates lie close together. Measurements of that size vary severalfold."""
_TIES_EXPECTED = 12
_MONTH = r"(?:jan|feb|m[aä]r|apr|ma[yi]|jun|jul|aug|sep|o[ck]t|nov|de[cz]|ene|abr|ago|dic|f[eé]v|avr|jui|ao|déc)\w*\.?"
_DATE = re.compile(
    rf"(\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?([-/. ])\d\d?\2\d{{2,4}}|\d\d?[-/. ]*{_MONTH}[-/. ]?\d{{2,4}}"
    rf"|{_MONTH} \d\d?, \d{{4}})([T :].*)?$",
    re.IGNORECASE,
)
_PERSONAL_VALUE = re.compile(r"\d{3}-\d{2}-\d{4}|\d{3} \d{3} \d{4}|[^@\s]{1,64}@[^@\s]+|[0-9a-fA-F-]{32,36}")
"""A social security or NHS number, an email address or a UUID."""


def role_of_numbers(name: str, values: Array, low: float, high: float) -> Role:
    """The role of a column of numbers that is not constant.

    Args:
        name: The column's name.
        values: Its known values, in the table's order.
        low: The least of them.
        high: The greatest.
    """
    head = values[:HEAD_ROWS]
    distinct = len(set(head.tolist()))
    if _are_dates(name, head, low, high):
        return "date"
    is_flag = low >= 0 and high <= 2 and distinct <= 2
    if not is_flag and identifies_by_name(name, distinct, len(head)):
        return "identifier"
    is_whole = not (head % 1).any()
    if is_whole and not naming.names_a_measurement(name) and _number_the_rows(name, values, distinct, high - low):
        return "identifier"
    return "predictor"


def identifies_by_name(name: str, distinct: int, rows: int) -> bool:
    """Whether a column with this name, and `distinct` values in its `rows`, identifies people."""
    if naming.names_personal_details(name):
        return True
    if not naming.may_name_a_patient(name):
        return False
    # A few values in many rows, as of a `study_code` for three trials, are groups.
    fewest = 8 if naming.may_name_a_few_groups(name) else 3
    return distinct >= fewest or (distinct >= 2 and rows <= 5 * distinct)


def _are_dates(name: str, head: Array, low: float, high: float) -> bool:
    first_day, last_day = _SERIAL_DAYS
    is_named = naming.names_a_date(name)
    if is_named and first_day < low and high < last_day:
        return True
    if low >= 19000101 and high <= 21001231 and _are_years_months_and_days(head):
        return True
    if not any(first <= low and high <= last for first, last in _RECENT_DATES):
        return False
    if is_named:
        return True
    if naming.names_a_measurement(name) or naming.names_codes(name) or naming.names_a_numbering(name):
        return False
    return high < _WIDEST_DATE_RATIO * low and len(np.unique(head)) >= 5


def _are_years_months_and_days(numbers: Array) -> bool:
    months = numbers // 100 % 100
    days = numbers % 100
    return bool(((months >= 1) & (months <= 12) & (days >= 1) & (days <= 31)).all())


def _number_the_rows(name: str, values: Array, distinct_in_head: int, span: float) -> bool:
    """Whether whole numbers only label the rows, or the cases that the rows belong to."""
    head = values[:HEAD_ROWS]
    steps = np.diff(head.astype(np.float64))
    is_distinct = distinct_in_head == len(head)
    is_named = naming.names_an_identifier(name) or naming.names_a_numbering(name)
    if distinct_in_head < MANY_VALUES:
        counts_up = len(head) >= 3 and bool((steps == 1).all())
        if naming.names_row_numbers(name) and name.casefold() != "x":
            return is_distinct and len(head) >= 5
        return (is_named and counts_up) or (naming.names_an_identifier(name) and is_distinct and len(head) >= 5)

    # Tables that were stacked start their numbering again.
    if np.mean(steps == 1) >= 0.9:
        return True
    if naming.names_an_identifier(name) and not naming.names_a_kind(name):
        return True
    if distinct_in_head < 0.9 * len(head):
        return False
    if is_named:
        return True
    # Measurements this close together would tie, as birthdays do.
    expected_ties = len(values) ** 2 / (2 * span)
    too_long_to_be_measured = head.min() >= 1e6
    rises_all_the_way = len(values) >= 100 and bool((steps > 0).all())
    is_suspect = naming.names_row_numbers(name) or too_long_to_be_measured or rises_all_the_way
    if is_distinct and (is_suspect or span < 1.1 * len(values) or expected_ties >= _TIES_EXPECTED):
        return pl.Series(values).n_unique() == len(values)
    return False


def role_of_categories(distinct: pl.Series, rows: int) -> Role:
    """The role of a column of categories.

    Args:
        distinct: Its distinct values, under the column's name.
        rows: The number of rows in which it has a value.
    """
    if len(distinct) == 0:
        return "empty"
    name = distinct.name
    head = [str(value) for value in distinct.head(HEAD_ROWS).to_list()]
    usual_role: Role = "constant" if len(distinct) == 1 else "predictor"
    if len(head) <= 3 and all(word_key(value) in ANSWERS for value in head):
        return usual_role
    if _share(head, _DATE.match) > 0.9:
        return "date"
    if identifies_by_name(name, len(distinct), rows) or _share(head, _PERSONAL_VALUE.fullmatch) > 0.5:
        return "identifier"

    mostly_phrases = _share(head, lambda value: " " in value) > 0.5
    if naming.names_notes(name) and (mostly_phrases or len(distinct) > rows / 2):
        return "text"
    # Beside one stock answer, such as "none", there are only remarks.
    if len(head) == 2 and RARE_TEXT in head:
        return "text"
    if len(distinct) >= MANY_VALUES:
        hardly_repeats = len(distinct) > rows / 2
    else:
        # Among a few rows, even the levels of a category may hardly repeat.
        has_sentences = any(value.count(" ") >= 2 for value in head)
        is_telling = len(distinct) >= 4 or has_sentences or naming.names_an_identifier(name)
        hardly_repeats = is_telling and len(distinct) > 0.75 * rows and not naming.names_a_concept(name)
    if hardly_repeats:
        return "text" if mostly_phrases else "identifier"
    return usual_role


def _share(values: list[str], test: Callable[[str], object]) -> float:
    return sum(bool(test(value)) for value in values) / len(values)
