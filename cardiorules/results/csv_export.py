"""Rules as CSV. No cell of it becomes a formula in a spreadsheet."""

import io
from collections.abc import Iterator
from itertools import groupby

import numpy as np
import polars as pl

from cardiorules.results.frames import export_chunks
from cardiorules.rules.counts import CELLS
from cardiorules.rules.table import RuleTable
from cardiorules.runtime.arrays import Array, group_rows
from cardiorules.stats.measures import MEASURES

_FOLLOW_FROM_COUNTS = {
    *CELLS,
    *(name for name, measure in MEASURES.items() if not measure.needs_subrules),
    *(f"{name}_{end}" for name in ("confidence", "relative_risk", "odds_ratio") for end in ("low", "high")),
}
# A spreadsheet runs a cell that starts like a formula; an apostrophe keeps it text.
_AS_TEXT = pl.col("text", "consequent").cast(pl.String).str.replace(r"^(\s*[=+\-@]|[\t\r])", "'$1")


def csv_chunks(rule_table: RuleTable, positions: Array) -> Iterator[bytes]:
    """The rules at these positions as CSV, piece by piece."""
    for number, frame in enumerate(export_chunks(rule_table, positions)):
        if number == 0:
            yield frame.clear().write_csv(quote_style="always").encode()
        if frame.height:
            buffer = io.BytesIO()
            _as_cells(frame).write_csv(buffer, include_header=False, quote_style="never")
            yield buffer.getvalue()


def _as_cells(frame: pl.DataFrame) -> pl.DataFrame:
    """The frame with its text quoted, and with each run of columns that follow from the counts written out as one.

    Writing numbers takes most of the time, and many rules have the same counts. So those are written only once.
    """
    groups, firsts = group_rows(*(frame[cell].to_numpy() for cell in CELLS))
    frame = frame.with_columns(_AS_TEXT)
    columns = []
    for follows_from_counts, names in groupby(frame.columns, key=_FOLLOW_FROM_COUNTS.__contains__):
        run = frame[list(names)]
        if follows_from_counts:
            lines = _finite_below(run[firsts]).write_csv(include_header=False).splitlines()
            columns.append(pl.Series(run.columns[0], lines)[groups])
        else:
            columns.extend(_finite_below(run).with_columns(_quoted(~pl.selectors.numeric())))
    return pl.DataFrame(columns)


def _finite_below(frame: pl.DataFrame) -> pl.DataFrame:
    """Spell minus infinity, which would start like a formula, as a number that any reader takes for it."""
    return frame.with_columns(pl.selectors.float().clip(lower_bound=np.finfo(np.float64).min))


def _quoted(cells: pl.Expr) -> pl.Expr:
    return ('"' + cells.cast(pl.String).str.replace_all('"', '""', literal=True) + '"').name.keep()
