"""Columns of categories, in which spellings that differ only by typing habits are merged."""

from collections import Counter

import polars as pl

from cardiorules.errors import listed
from cardiorules.readers.reading import Reading
from cardiorules.readers.text_column import TextColumn
from cardiorules.tables.notices import Notice
from cardiorules.tables.profile import PRIVATE_ROLES
from cardiorules.tables.roles import RARE_TEXT, Role, role_of_categories

_MOST_ENUM_LEVELS = 1000
_MOST_ROWS_OF_RARE_TEXT = 2
_WITHOUT_TYPING_HABITS = pl.first().str.normalize("NFKC").str.to_lowercase().str.replace(r"(\p{L})\.$", "$1")
"""Full-width letters and a full stop after a word are typing habits, like case."""


def read_categories(column: TextColumn, reading: Reading, as_written: bool = False) -> pl.Series:
    """Read a column of text as categories: an enum of sorted levels, or strings if there are very many.

    Args:
        column: The column.
        reading: Says whether case matters, and is given a notice if spellings are merged.
        as_written: Whether the uploader vouches for the column, so that none of its levels is taken for free text.
    """
    categories = column.spellings
    if not reading.options.case_sensitive:
        keys = categories.to_frame().select(_WITHOUT_TYPING_HABITS).to_series()
        if keys.n_unique() < categories.n_unique():
            categories = _commonest_spellings(column, keys)
            if _role(column, categories) not in PRIVATE_ROLES:
                reading.notices.append(_merging_notice(column, _without_rare_text(column, categories)))
    if not as_written and column.name not in reading.declared_text:
        categories = _pooling_rare_text(column, categories, reading)
    if categories.n_unique() - categories.has_nulls() <= _MOST_ENUM_LEVELS:
        levels = sorted(set(categories.to_list()) - {None})
        categories = categories.cast(pl.Enum(levels))
    return column.to_rows(categories)


def _role(column: TextColumn, categories: pl.Series) -> Role:
    distinct = categories.drop_nulls().unique(maintain_order=True).alias(column.name)
    return role_of_categories(distinct, column.count_rows(categories.is_not_null()))


def _pooling_rare_text(column: TextColumn, categories: pl.Series, reading: Reading) -> pl.Series:
    """Give the sentences among a column's levels one level together, so that nothing shows or tests them."""
    if column.row_counts.min(initial=_MOST_ROWS_OF_RARE_TEXT + 1) > _MOST_ROWS_OF_RARE_TEXT:
        return categories
    is_rare_text = _is_rare_text(column, categories)
    if not is_rare_text.any() or _role(column, categories) in PRIVATE_ROLES:
        return categories
    message = (
        f"{column.count_rows(is_rare_text)} cells of {column.name!r} are free text that hardly repeats, and were read "
        f"as {RARE_TEXT!r}. `categorical=` with the column keeps them as written."
    )
    reading.notices.append(Notice("rare-text", message, column.name))
    return categories.set(is_rare_text, RARE_TEXT)


def _without_rare_text(column: TextColumn, categories: pl.Series) -> pl.Series:
    return categories.set(_is_rare_text(column, categories), None)


def _is_rare_text(column: TextColumn, categories: pl.Series) -> pl.Series:
    """Whether each spelling is a phrase that only a patient or two have, in a column that people type freely into."""
    words = categories.str.count_matches(r"\S+").fill_null(0)
    if not (words > 1).any():
        return words < 0
    spelt = pl.DataFrame({"category": categories, "rows": column.row_counts})
    is_rare = spelt.select(pl.col("rows").sum().over("category") <= _MOST_ROWS_OF_RARE_TEXT).to_series()
    is_rare &= categories.is_not_null()
    has_common_levels = (~is_rare & categories.is_not_null()).any()
    # One rare level with a long name is no sign of free typing. Several are, and so is a whole sentence.
    phrases = categories.filter(is_rare & (words > 1)).n_unique()
    is_typed_freely = phrases >= max(4, 0.4 * categories.drop_nulls().n_unique()) or (is_rare & (words >= 8)).any()
    is_long_enough = column.count_rows(categories.is_not_null()) >= 30 or (is_rare & (words >= 4)).any()
    return is_rare & (words > 1) & (has_common_levels and is_typed_freely and is_long_enough)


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
    examples = listed(changed, most=3) or "some text"
    message = f"In {column.name!r}, {examples} joined a commoner spelling. `case_sensitive=true` prevents that."
    return Notice("case-merged", message, column.name)
