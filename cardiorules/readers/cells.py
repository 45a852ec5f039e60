"""The step that most formats finish with: from cells as the file holds them to typed columns."""

import polars as pl

from cardiorules.errors import InputError
from cardiorules.readers.categories import read_categories
from cardiorules.readers.limits import check_shape
from cardiorules.readers.long_table import gather_baskets
from cardiorules.readers.names import check_names, name_matcher
from cardiorules.readers.numbers import holds_numbers, read_numbers, tidy_numbers
from cardiorules.readers.reading import Reading
from cardiorules.readers.text_column import TextColumn
from cardiorules.tables.notices import Notice
from cardiorules.tables.table import usable_series

CELL_OPTIONS = ("decimal", "missing", "not_missing", "numeric", "categorical", "case_sensitive", "basket", "item")
"""The options of every format that finishes with `table_of_cells`."""


def table_of_cells(frame: pl.DataFrame, reading: Reading) -> pl.DataFrame:
    """Type the columns of `frame`, and gather it into baskets if `reading` says that it is a long table."""
    typed = type_columns(frame, reading)
    options = reading.options
    if options.basket and options.item:
        return gather_baskets(typed, options.basket, options.item)
    return typed


def type_columns(frame: pl.DataFrame, reading: Reading) -> pl.DataFrame:
    """Turn numbers into numbers and text into tidy categories, and drop the rows with nothing in them.

    Args:
        frame: The file's cells, under their column names.
        reading: Brings the options for cells, and is told what was chosen and noticed.
    """
    check_shape(frame.height, frame.width)
    check_names(frame.columns, reading.options)
    typed = _without_empty_rows(_typed_frame(frame, reading))
    if typed.is_empty():
        raise InputError("file", "The file has no rows of data.")
    if "delimiter" in reading.choices:
        reading.choices.setdefault("decimal", reading.options.decimal or ".")
        if typed.width == 1:
            message = "The file was read as one column. If it has more, send `delimiter`."
            reading.notices.append(Notice("one-column", message))
    return typed


def _typed_frame(frame: pl.DataFrame, reading: Reading) -> pl.DataFrame:
    options = reading.options
    wanted_as_text = name_matcher(options.text_columns)
    wanted_as_numbers = name_matcher(options.numeric)
    typed: dict[str, pl.Series] = {}
    unparsed_numbers: list[TextColumn] = []
    for series in map(usable_series, frame):
        name = series.name
        if series.dtype.is_numeric():
            series = tidy_numbers(series, options)
        if _keeps_its_type(series.dtype, wanted_as_text(name), wanted_as_numbers(name)):
            typed[name] = series
            continue
        column = TextColumn.from_series(series, options)
        if wanted_as_numbers(name) or (not wanted_as_text(name) and holds_numbers(column, reading)):
            unparsed_numbers.append(column)
        else:
            typed[name] = read_categories(column, reading)

    # Numbers are parsed last, because one column's decimal mark may be known only from the others.
    for column in unparsed_numbers:
        reading.decimal_marks |= column.decimal_marks
    for column in unparsed_numbers:
        typed[column.name] = read_numbers(column, reading)
    return pl.DataFrame([typed[name] for name in frame.columns])


def _keeps_its_type(dtype: pl.DataType, wanted_as_text: bool, wanted_as_numbers: bool) -> bool:
    """Tell whether the type that the file gave a column stands, or its cells must be judged as text."""
    if dtype.is_numeric():
        return not wanted_as_text
    if dtype == pl.Boolean or isinstance(dtype, pl.Enum):
        return not wanted_as_numbers
    return isinstance(dtype, pl.List)


def _without_empty_rows(frame: pl.DataFrame) -> pl.DataFrame:
    if frame.width and all(series.has_nulls() for series in frame):
        return frame.filter(pl.any_horizontal(pl.all().is_not_null()))
    return frame
