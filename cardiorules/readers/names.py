"""Column names: giving them to a sheet's columns, and matching them with those in the options."""

from collections import Counter
from collections.abc import Callable, Sequence

import polars as pl

from cardiorules.errors import InputError, listed, suggestion
from cardiorules.readers.limits import MAX_NAME_LENGTH
from cardiorules.readers.options import ReadOptions
from cardiorules.readers.reading import Reading
from cardiorules.tables.notices import Notice


def name_matcher(names: Sequence[str]) -> Callable[[str], bool]:
    """Make a test of whether a name is among `names`, whatever its case and spacing."""
    keys = {_tidy(name).casefold() for name in names}
    return lambda name: _tidy(name).casefold() in keys


def default_name(position: int) -> str:
    """Make a name for the column at this position, from 0, where the file gives it none."""
    return f"column_{position + 1}"


def name_columns(frame: pl.DataFrame, names: Sequence[str], reading: Reading) -> pl.DataFrame:
    """Give a sheet's columns their names, and drop its empty margins and its repeats of the header.

    Args:
        frame: The rows under the header.
        names: The header's cell for each column, which may be empty or the same as another.
        reading: Is told of the columns that had to be numbered.
    """
    header_cells = [_tidy(name) for name in names]
    taken = set(header_cells)
    uses: Counter[str] = Counter()
    columns = {}
    numbered = []
    for position, series in enumerate(_without_repeated_headers(frame, names)):
        header_cell = header_cells[position]
        if not header_cell and not (series.cast(pl.String).str.strip_chars() != "").any():
            continue
        stem = header_cell or default_name(position)
        name = stem
        while name in columns or (name != header_cell and name in taken):
            uses[stem] += 1
            name = f"{stem}_{uses[stem] + 1}"
        if name != stem:
            numbered.append(name)
        columns[name] = series
    if numbered:
        message = f"Columns with the same name were numbered from the left: {listed(numbered)}."
        reading.notices.append(Notice("same-names", message))
    return pl.DataFrame(columns)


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


def _without_repeated_headers(frame: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    """Drop the rows that repeat the last two names. Any such row leaves every named column as text."""
    named = [position for position, name in enumerate(names) if name]
    dtypes = frame.dtypes
    if len(named) < 2 or any(dtypes[position] != pl.String for position in named):
        return frame
    repeats_name = [pl.nth(position).str.strip_chars().eq_missing(names[position]) for position in named[-2:]]
    return frame.filter(~pl.all_horizontal(repeats_name))
