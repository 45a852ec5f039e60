"""Columns of codes with value labels, as SPSS, Stata and SAS store them."""

import re
from collections.abc import Mapping
from typing import Any

import polars as pl

from cardiorules.errors import listed
from cardiorules.readers.names import name_matcher
from cardiorules.readers.reading import Reading
from cardiorules.runtime.values import loose_key, plain_number
from cardiorules.tables.notices import Notice
from cardiorules.tables.table import usable_series
from cardiorules.tables.words import label_says_unknown

_Labels = dict[Any, str]
"""Each code's label. A code is a number, or text in a column of text."""

_NO_ANSWER = re.compile(
    r"not (done|measured|applicable|assessed|tested|performed|examined|evaluated|taken|obtained|determined|sure)"
    r"|no (answer|response)|refus|declin|inapplicable|skip|cannot|unable",
    re.IGNORECASE,
)
"""Labels that mean unknown only on a code that stands apart: "not done" may also be one side of yes or no."""
_SPARE_CODE = re.compile(r"-\d+|9+[78]?|7+|8+")
_LARGE_SPARE_CODE = re.compile(r"-\d+|9+[789]|777+|888+")
_MOST_STRAY_CODES = 10


def with_value_labels(series: pl.Series, labels: _Labels, measure: str | None, reading: Reading) -> pl.Series:
    """Blank a column's codes for unknown, and put labels in place of the others if they are categories.

    Args:
        series: The codes.
        labels: The label of each code. Some may be blank, and some codes may have none.
        measure: What SPSS calls the column: "nominal", "ordinal" or "scale".
        reading: Brings the options, and is told of the column's levels and of the codes that were blanked.
    """
    series = usable_series(series)
    row_counts = dict(series.drop_nulls().alias("code").value_counts().iter_rows())
    labels = {code: label.strip() for code, label in labels.items() if code in row_counts and label.strip()}
    unknown = _unknown_codes(row_counts, labels, reading)
    if unknown:
        series = series.set(series.is_in(unknown).fill_null(False), None)
        shown = listed(labels.get(code) or _as_text(code) for code in unknown)
        message = f"In {series.name!r}, {shown} was read as missing. `not_missing=` with that text prevents it."
        reading.notices.append(Notice("labelled-missing", message, series.name))
    row_counts = {code: count for code, count in row_counts.items() if code not in unknown}

    wants_codes = not reading.options.labels or name_matcher(reading.options.numeric)(series.name)
    if wants_codes or not _are_categories(row_counts, labels, measure):
        return series
    levels = {code: labels.get(code) or _as_text(code) for code in sorted(row_counts)}
    unlabelled = [level for code, level in levels.items() if code not in labels]
    if unlabelled:
        message = f"{series.name!r} has no label for {listed(unlabelled)}. Each such code is a category of its own."
        reading.notices.append(Notice("unlabelled-codes", message, series.name))
    reading.choices["labelled"].append(series.name)
    reading.declared_text.add(series.name)
    reading.declared_levels[series.name] = list(dict.fromkeys(levels.values()))
    if measure == "ordinal":
        reading.ordered.add(series.name)
    return series.replace_strict(levels, default=None, return_dtype=pl.String)


def _as_text(code: Any) -> str:
    return code if isinstance(code, str) else str(plain_number(code))


def _unknown_codes(row_counts: Mapping[Any, int], labels: _Labels, reading: Reading) -> list[Any]:
    """Find the codes that stand for no value, by their labels, by their distance from the rest or by the options."""
    missing = set(map(loose_key, reading.options.missing))
    not_missing = set(map(loose_key, reading.options.not_missing))
    ordinary = [code for code in row_counts if not _SPARE_CODE.fullmatch(_as_text(code))]
    # In a list of codes from 1 to 9, the 9 is like any other.
    highest = max((code for code in ordinary if not isinstance(code, str)), default=None)
    while highest is not None and highest < 100 and highest + 1 in row_counts:
        highest += 1
        ordinary.append(highest)
    has_named_categories = len(ordinary) > 1 and all(code in labels for code in ordinary)
    is_measurement = len(row_counts.keys() - labels.keys()) > _MOST_STRAY_CODES

    def stands_apart(code: Any) -> bool:
        if isinstance(code, str) or code in ordinary or not ordinary:
            return False
        return bool(code > max(ordinary) + 1 or code < min(ordinary))

    def is_unknown(code: Any) -> bool:
        label = labels.get(code, "")
        keys = {loose_key(code), loose_key(label)}
        if keys & (missing | not_missing):
            return not keys & not_missing
        if label_says_unknown(label):
            return True
        if _NO_ANSWER.search(label):
            return stands_apart(code) or (is_measurement and "measured" in label.lower())
        if not label:
            return has_named_categories and stands_apart(code)
        # Among measurements, 999 is no quantity in whatever language it is labelled, unless as "999 or more".
        is_word = not any(map(str.isdigit, label))
        return is_measurement and is_word and stands_apart(code) and bool(_LARGE_SPARE_CODE.fullmatch(_as_text(code)))

    return sorted(filter(is_unknown, row_counts))


def _are_categories(row_counts: Mapping[Any, int], labels: _Labels, measure: str | None) -> bool:
    """Tell whether the codes name categories, as opposed to being numbers of which a few have a label."""
    labelled = row_counts.keys() & labels.keys()
    unlabelled = row_counts.keys() - labelled
    if not labelled or not unlabelled:
        return bool(labelled)
    if len(labelled) < 2 or len(unlabelled) > _MOST_STRAY_CODES:
        return False
    # A scale of pain is often labelled only at its ends.
    has_labelled_ends = min(row_counts) in labelled and max(row_counts) in labelled
    if has_labelled_ends and len(unlabelled) > 1 and (measure != "nominal" or len(labelled) == 2):
        return False
    labelled_rows = sum(row_counts[code] for code in labelled)
    return len(labelled) > len(unlabelled) or labelled_rows >= 0.9 * sum(row_counts.values())
