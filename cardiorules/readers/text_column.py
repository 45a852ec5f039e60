"""A column of text held as its distinct spellings, so that each is judged once and not once a row."""

import re
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Self

import numpy as np
import polars as pl

from cardiorules.readers.options import ReadOptions
from cardiorules.readers.spelling import MISSING, MISSING_NUMBER, number_pattern
from cardiorules.runtime.arrays import Codes, Ints, group_keys, tally
from cardiorules.tables.naming import names_an_identifier

_SAMPLE_SPELLINGS = 200
_FULL_WIDTH = {chr(ord(character) + 0xFEE0): character for character in "0123456789.-%<>"}
_LONG_NUMBER = re.compile(r"[0-9][0-9 /-]{4,}[0-9]{2}")


@dataclass
class TextColumn:
    """A column of text as its distinct spellings.

    Attributes:
        name: The column's name.
        spelling_of_row: For each row, the position of its spelling. The attributes below have an entry a spelling.
        first_rows: The first row in which the spelling appears.
        row_counts: The number of rows in which it appears.
        spellings: Its stripped text, or null if it means a missing value.
        fits_dot: Whether it is a number if the decimal mark is a dot.
        fits_comma: Whether it is a number if the decimal mark is a comma.
    """

    name: str
    spelling_of_row: Codes
    first_rows: Ints
    row_counts: Ints
    spellings: pl.Series

    @classmethod
    def from_series(cls, series: pl.Series, options: ReadOptions) -> Self:
        """Find the spellings in `series`, with `options` saying which of them mean a missing value."""
        spelling_of_row, first_rows = group_keys(series.hash().to_numpy())
        spellings = series[first_rows].cast(pl.String)
        if not (spellings.str.len_bytes() == spellings.str.len_chars()).all():
            spellings = spellings.str.replace_all("\N{NO-BREAK SPACE}", " ", literal=True).str.normalize("NFC")
            # East Asian keyboards type digits in a full width.
            spellings = spellings.str.replace_many(_FULL_WIDTH)
        spellings = spellings.to_frame("cell").select(_stripped_unless_in(_gap_spellings(options))).to_series()
        return cls(
            name=series.name,
            spelling_of_row=spelling_of_row,
            first_rows=first_rows,
            row_counts=tally(spelling_of_row, len(first_rows)),
            spellings=spellings,
        )

    def respelt(self, spellings: pl.Series) -> Self:
        """Make a copy with other `spellings`, one for each of its own."""
        return replace(self, spellings=spellings)

    @cached_property
    def fits_dot(self) -> pl.Series:
        """Whether each spelling is a number if the decimal mark is a dot."""
        return self.spellings.str.contains(number_pattern(".")).fill_null(False)

    @cached_property
    def fits_comma(self) -> pl.Series:
        """Whether each spelling is a number if the decimal mark is a comma."""
        return self.spellings.str.contains(number_pattern(",")).fill_null(False)

    @cached_property
    def first_spellings(self) -> list[str]:
        """The first few spellings that are not missing. Judging these spares most columns a closer look."""
        return [spelling for spelling in self.spellings.head(_SAMPLE_SPELLINGS).to_list() if spelling is not None]

    @property
    def holds_only_words(self) -> bool:
        """Whether it has a few spellings, none with a digit, which spares it the tests for numbers."""
        few = self.first_spellings if len(self.spellings) <= _SAMPLE_SPELLINGS else []
        return bool(few) and not any(character.isdigit() for character in "".join(few))

    @property
    def is_number(self) -> pl.Series:
        """Whether each spelling is a number under either decimal mark."""
        return self.fits_dot | self.fits_comma

    @property
    def is_stray(self) -> pl.Series:
        """Whether each spelling is out of place among numbers, being neither a number nor a missing one."""
        is_gap = self.spellings.is_in(list(MISSING_NUMBER))
        return (~self.is_number & ~is_gap).fill_null(False)

    @property
    def decimal_marks(self) -> set[str]:
        """The decimal marks that the column uses beyond doubt."""
        marks = set()
        if (self.fits_dot & ~self.fits_comma).any():
            marks.add(".")
        if (self.fits_comma & ~self.fits_dot).any():
            marks.add(",")
        return marks

    def count_rows(self, chosen: pl.Series) -> int:
        """Count the rows whose spelling is true in `chosen`."""
        return int(self.row_counts[chosen.fill_null(False).to_numpy()].sum())

    def quote_first(self, chosen: pl.Series, first_row: int) -> str:
        """Quote the first spelling that is true in `chosen`, with its row, the top one being number `first_row`."""
        position = chosen.arg_true()[0]
        spelling = self.spellings[position]
        # A sentence or a long number may be about one patient.
        is_private = len(spelling.split()) > 3 or len(spelling) > 30 or _LONG_NUMBER.search(spelling)
        quoted = "other text" if is_private or names_an_identifier(self.name) else repr(spelling)
        return f"{quoted} in row {first_row + self.first_rows[position]}"

    def to_rows(self, by_spelling: pl.Series) -> pl.Series:
        """Turn a series with a value for each spelling into the column, with a value for each row."""
        return by_spelling[self.spelling_of_row.view(np.uint32)].alias(self.name)


@lru_cache(maxsize=1)
def _stripped_unless_in(gaps: frozenset[str]) -> pl.Expr:
    """The expression that tidies a `cell`. Building it takes longer than running it on a column's few spellings."""
    cell = pl.col("cell").str.strip_chars()
    return pl.when(~cell.str.to_lowercase().is_in(list(gaps))).then(cell)


def _gap_spellings(options: ReadOptions) -> frozenset[str]:
    added = {gap.strip().lower() for gap in options.missing}
    removed = {gap.lower() for gap in options.not_missing}
    return frozenset((MISSING | added) - removed)
