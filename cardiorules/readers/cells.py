"""The step that most formats finish with: from cells as the file holds them to typed columns."""

import polars as pl

from cardiorules.errors import InputError
from cardiorules.readers.answers import tidy_declared_levels, with_one_spelling_an_answer, without_unknown_words
from cardiorules.readers.categories import read_categories
from cardiorules.readers.limits import check_shape
from cardiorules.readers.long_table import gather_baskets
from cardiorules.readers.measurements import Measurements, find_measurements, read_measurements
from cardiorules.readers.names import check_names, name_matcher
from cardiorules.readers.numbers import holds_numbers, tidy_numbers
from cardiorules.readers.pressures import split_pressures
from cardiorules.readers.reading import Reading
from cardiorules.readers.text_column import TextColumn
from cardiorules.readers.unknown_codes import without_unknown_codes
from cardiorules.tables.notices import Notice
from cardiorules.tables.table import usable_series

CELL_OPTIONS = ("decimal", "missing", "not_missing", "numeric", "categorical", "case_sensitive", "basket", "item")
"""The options of every format that finishes with `table_of_cells`."""

_Judged = pl.Series | Measurements
"""A column that has its type, or one of numbers that are still to be parsed."""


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
    typed = without_unknown_codes(_without_empty_rows(_typed_frame(frame, reading)), reading)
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
    judged: list[_Judged] = []
    names = set(frame.columns)
    for series in map(usable_series, frame):
        name = series.name
        if series.dtype.is_numeric():
            series = tidy_numbers(series, options)
        if _keeps_its_type(series.dtype, wanted_as_text(name), wanted_as_numbers(name)):
            has_levels = isinstance(series.dtype, pl.Enum) and not wanted_as_text(name)
            judged.append(tidy_declared_levels(series, reading) if has_levels else series)
        elif wanted_as_text(name):
            judged.append(read_categories(TextColumn.from_series(series, options), reading, as_written=True))
        else:
            column = without_unknown_words(TextColumn.from_series(series, options), reading)
            for part in split_pressures(column, names, reading) or [column]:
                names.add(part.name)
                judged.append(_judge_text(part, reading, wanted_as_numbers(name)))

    # Numbers are parsed last, because one column's decimal mark may be known only from the others.
    for one in judged:
        if isinstance(one, Measurements):
            reading.decimal_marks |= one.column.decimal_marks
    return pl.DataFrame([_read_numbers(one, reading) if isinstance(one, Measurements) else one for one in judged])


def _judge_text(column: TextColumn, reading: Reading, wanted_as_numbers: bool) -> _Judged:
    column = with_one_spelling_an_answer(column, reading)
    measurements = find_measurements(column, reading, wanted_as_numbers)
    if measurements:
        return measurements
    if wanted_as_numbers or holds_numbers(column, reading):
        return Measurements(column, wanted_as_numbers)
    return read_categories(column, reading)


def _read_numbers(measurements: Measurements, reading: Reading) -> pl.Series:
    by_spelling = tidy_numbers(read_measurements(measurements, reading), reading.options)
    return measurements.column.to_rows(by_spelling)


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
