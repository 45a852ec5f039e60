"""Columns of categories, in which spellings that differ only by typing habits are merged."""

from collections import Counter

import polars as pl

from cardiorules.errors import listed
from cardiorules.readers.reading import Reading
from cardiorules.readers.text_column import TextColumn
from cardiorules.tables.notices import Notice

_MOST_ENUM_LEVELS = 1000


def read_categories(column: TextColumn, reading: Reading) -> pl.Series:
    """Read a column of text as categories: an enum of sorted levels, or strings if there are very many.

    Args:
        column: The column.
        reading: Says whether case matters, and is given a notice if spellings are merged.
    """
    categories = column.spellings
    if not reading.options.case_sensitive:
        # Full-width letters and a full stop after a word are typing habits, like case.
        keys = categories.str.normalize("NFKC").str.to_lowercase().str.replace(r"(\p{L})\.$", "$1")
        if keys.n_unique() < categories.n_unique():
            categories = _commonest_spellings(column, keys)
            reading.notices.append(_merging_notice(column, categories))
    levels = categories.drop_nulls().unique().sort()
    if len(levels) <= _MOST_ENUM_LEVELS:
        categories = categories.cast(pl.Enum(levels))
    return column.to_rows(categories)


def _commonest_spellings(column: TextColumn, keys: pl.Series) -> pl.Series:
    """Replace each spelling with the commonest that has the same key. A tie goes to the first in sorted order."""
    row_counts: Counter[str] = Counter()
    for spelling, row_count in zip(column.spellings, column.row_counts.tolist(), strict=True):
        row_counts[spelling] += row_count
    key_of = dict(zip(column.spellings.drop_nulls(), keys.drop_nulls(), strict=True))
    commonest: dict[str, str] = {}
    for spelling in sorted(key_of, key=lambda spelling: (-row_counts[spelling], spelling)):
        commonest.setdefault(key_of[spelling], spelling)
    return pl.Series([commonest.get(key) for key in keys], dtype=pl.String)


def _merging_notice(column: TextColumn, merged: pl.Series) -> Notice:
    changed = column.spellings.filter(merged != column.spellings).unique().sort()
    examples = listed(changed, most=3)
    message = f"In {column.name!r}, {examples} joined a commoner spelling. `case_sensitive=true` prevents that."
    return Notice("case-merged", message, column.name)
