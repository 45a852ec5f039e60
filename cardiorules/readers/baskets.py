"""Baskets: a line each, or a long table with a row for each item of each patient."""

import polars as pl

from cardiorules.errors import InputError
from cardiorules.readers.delimited import rows_of
from cardiorules.readers.limits import check_parsed_size
from cardiorules.readers.reading import Reading
from cardiorules.tables.table import Table

ITEMS = "items"


def read_lines(data: bytes, reading: Reading) -> pl.DataFrame:
    """There is no header, and lines differ in length, so the delimiter is simply the commonest."""
    check_parsed_size(data)
    delimiter = reading.options.delimiter or max(",;\t|", key=lambda mark: data[: 2**20].count(mark.encode()))
    if not reading.options.delimiter and delimiter.encode() not in data and b" " in data.strip():
        raise InputError(
            "delimiter",
            "No line has a comma. If spaces part the items, send `delimiter=%20`; if not, `delimiter=,`.",
        )
    reading.choices["delimiter"] = delimiter
    pairs = [(line, item) for row, line in rows_of(data, delimiter) for item in row if item]
    reading.declared.add(ITEMS)
    return pl.DataFrame(pairs, schema={"line": pl.Int32, ITEMS: pl.String}, orient="row")


def gather(frame: pl.DataFrame, basket: str, item: str) -> pl.DataFrame:
    """A row for each value of `basket`, with its items as a list. Columns that are constant within it are kept."""
    table = Table.from_frame(frame)
    basket, item = table.find(basket, "basket"), table.find(item, "item")
    if basket == item or frame[basket].has_nulls():
        raise InputError("basket", "Name a column, other than the items, that says in every row whose item it is.")
    others = pl.exclude(basket, item) if frame.width > 2 else None
    grouped = frame.group_by(basket, maintain_order=True)
    varying = grouped.agg(others.drop_nulls().n_unique()).drop(basket).max() if others is not None else pl.DataFrame()
    steady = [pl.col(series.name).drop_nulls().first() for series in varying if series.item() <= 1]
    return grouped.agg(*steady, pl.col(item).drop_nulls().unique(maintain_order=True))
