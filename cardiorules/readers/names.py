"""Column names: giving them to a sheet's columns, and matching them with those in the options."""

from collections.abc import Callable, Sequence

import polars as pl

from cardiorules.errors import InputError, suggestion
from cardiorules.readers.limits import MAX_NAME_LENGTH
from cardiorules.readers.options import ReadOptions


def name_matcher(names: Sequence[str]) -> Callable[[str], bool]:
    """Make a test of whether a name is among `names`, whatever its case and spacing."""
    keys = {_tidy(name).casefold() for name in names}
    return lambda name: _tidy(name).casefold() in keys


def default_name(position: int) -> str:
    """Make a name for the column at this position, from 0, where the file gives it none."""
    return f"column_{position + 1}"


def name_columns(frame: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    """Give a sheet's columns their names, and drop its empty margins and its repeats of the header.

    Args:
        frame: The rows under the header.
        names: The header's cell for each column, which may be empty.
    """
    columns = {}
    for position, (series, header_cell) in enumerate(zip(frame, names, strict=True)):
        name = _tidy(header_cell)
        if name in columns:
            raise InputError("file", f"Two columns are named {name!r}. Rename one, or check `header_row`.")
        if name:
            columns[name] = series
        elif (series.cast(pl.String).str.strip_chars() != "").any():
            columns[default_name(position)] = series
    return _without_repeated_headers(pl.DataFrame(columns))


def check_names(names: list[str], options: ReadOptions) -> None:
    """Refuse a table's column `names` if one is too long, or if `options` name a column that is not among them."""
    if any(len(name) > MAX_NAME_LENGTH for name in names):
        raise InputError("file", f"A column name is longer than {MAX_NAME_LENGTH} characters. Check `delimiter`.")
    is_known = name_matcher(names)
    wanted_by_option = {"numeric": options.numeric, "categorical": options.text_columns}
    for option, wanted in wanted_by_option.items():
        for name in wanted:
            if not is_known(name):
                raise InputError(option, f"There is no column {name!r}. {suggestion(name, names)}")


def _tidy(name: str) -> str:
    return " ".join(name.split())


def _without_repeated_headers(frame: pl.DataFrame) -> pl.DataFrame:
    """Drop the rows whose last two cells are their columns' names. Any such row leaves every column as text."""
    if frame.width < 2 or any(dtype != pl.String for dtype in frame.dtypes):
        return frame
    repeats_name = [pl.nth(position).str.strip_chars().eq_missing(frame.columns[position]) for position in (-2, -1)]
    return frame.filter(~pl.all_horizontal(repeats_name))
