"""The rows of a sheet that are no patients: notes, and totals or other statistics of its columns."""

import math
import re
from collections.abc import Sequence

import polars as pl

from cardiorules.readers.header import Cells, holds_numbers, values_in
from cardiorules.readers.reading import Reading
from cardiorules.readers.spelling import is_missing, is_number
from cardiorules.tables.notices import Notice

TAIL_ROWS = 30
"""How many last rows are searched for notes and totals."""

_MOST_UNLABELLED = 4
_FEWEST_ROWS_SUMMED = 10
_MOST_CELLS_WITH_SUBTOTALS = 2_000_000
"""Subtotals are made by hand, in sheets that are smaller than this."""
_MOST_SUBTOTALS = 500
_LABEL_COLUMNS = 3
_SUBTOTAL = r"(?i)\b((sub)?totals?|sum|(zwischen)?summe|gesamt|ergebnis|mean|average)\b"
_QUALIFIER = r"\.?( ?[(±+/=].*| (of )?(all|patients|values?|cases|rows))?:?"
_STATISTIC = re.compile(
    r"((grand|sub|overall|column)[ -]?)?(totals?|totale|totaal|sum|summe|somme|suma|gesamt|mean|average|avg|median"
    rf"|mittelwert|moyenne|promedio|minimum|maximum|variance|st(an)?d(ard)?\.? ?dev(iation)?|stdev){_QUALIFIER}",
    re.IGNORECASE,
)
_PERHAPS_A_STATISTIC = re.compile(
    rf"(n|count|min|max|range|s\.?d|std|sem?|iqr|q[13]|mode|all|overall|missing|valid|percent|[0-9]*%){_QUALIFIER}",
    re.IGNORECASE,
)
"""Labels that may also be a patient's name, initials or answer."""
_FIGURES = re.compile(r"(n ?= ?)?[-+(\[]?[0-9][-0-9.,;%±/()\[\] \N{EN DASH}]*", re.IGNORECASE)


def count_footer(tail: Sequence[Cells], width: int, reading: Reading) -> int:
    """Count the last rows of a sheet that are blanks, notes or labelled totals.

    Args:
        tail: The last rows of the sheet.
        width: The number of columns.
        reading: May say how many notes and totals there are, and is told how many were dropped.
    """
    # A row's depth is its place from the end: the last row has depth 1.
    filled_depths = [depth for depth in range(1, len(tail) + 1) if any(tail[-depth])]
    wanted = reading.options.footer_rows
    if wanted is None:
        footer_depth = _find_footer_depth(tail, width)
    else:
        footer_depths = filled_depths[:wanted]
        footer_depth = max(footer_depths, default=0)
    _record(sum(depth <= footer_depth for depth in filled_depths), reading)
    return footer_depth


def _record(dropped: int, reading: Reading) -> None:
    reading.choices["footer_rows"] = dropped
    reading.notices[:] = [notice for notice in reading.notices if notice.code != "footer"]
    if dropped and reading.options.footer_rows is None:
        message = f"The last {dropped} rows were read as notes or totals. If they are patients, send `footer_rows=0`."
        reading.notices.append(Notice("footer", message))


def _find_footer_depth(tail: Sequence[Cells], width: int) -> int:
    """Count the rows under the last one that holds data."""
    start = len(tail)
    while start and _may_be_footer(tail[start - 1], tail[: start - 1], width):
        start -= 1
    patients = tail[:start]
    footer = tail[start:]
    doubtful = [
        position
        for position, row in enumerate(footer)
        if _summarises(row, patients, _PERHAPS_A_STATISTIC) and not _stands_apart(start + position, tail, patients)
    ]
    has_sure_statistic = any(_summarises(row, patients, _STATISTIC) for row in footer)
    if doubtful and not has_sure_statistic:
        return len(footer) - doubtful[-1] - 1
    return len(footer)


def _may_be_footer(row: Cells, rows_above: Sequence[Cells], width: int) -> bool:
    if not any(row) or _is_note(row, rows_above, width):
        return True
    return _summarises(row, rows_above, _STATISTIC) or _summarises(row, rows_above, _PERHAPS_A_STATISTIC)


def _is_note(row: Cells, rows_above: Sequence[Cells], width: int) -> bool:
    """Tell whether a row is a lone text at the left that stands apart, reads as a sentence or is marked as a note."""
    cells = [cell for cell in row if cell]
    if len(cells) != 1 or width <= 1 or not any(row[:2]):
        return False
    text = cells[0]
    if is_number(text):
        return False
    follows_blank = any(not any(above) for above in rows_above[-3:])
    is_sentence = text.count(" ") > 1
    return follows_blank or is_sentence or text[0] in "#*("


def _summarises(row: Cells, rows_above: Sequence[Cells], labels: re.Pattern[str]) -> bool:
    """Tell whether a row is one of the `labels`, which no row above has, and then figures."""
    filled = [column for column, cell in enumerate(row) if not is_missing(cell)]
    if len(filled) < 2:
        return False
    label_column, *others = filled
    label = row[label_column]
    if not labels.fullmatch(label) or label in values_in(rows_above, label_column):
        return False
    return all(is_number(row[column]) or _FIGURES.fullmatch(row[column]) for column in others)


def _stands_apart(position: int, tail: Sequence[Cells], patients: Sequence[Cells]) -> bool:
    """Tell whether a labelled row comes after a blank one, or has its label in a column of numbers."""
    follows_blank = any(not any(row) for row in tail[len(patients) : position])
    label_column = next(column for column, cell in enumerate(tail[position]) if not is_missing(cell))
    return (follows_blank and all(map(any, patients))) or holds_numbers(patients, label_column)


def without_unlabelled_totals(frame: pl.DataFrame, reading: Reading) -> pl.DataFrame:
    """Drop the last rows if their numbers are the sums or means of their columns, whatever their label.

    Args:
        frame: A sheet's rows, as numbers or as text.
        reading: Is told how many rows were dropped. Nothing is, if it says how many are totals.
    """
    if reading.options.footer_rows is not None or frame.height <= _FEWEST_ROWS_SUMMED:
        return frame
    # A total stands out among its neighbours, which spares a clean table the sums of its columns.
    tail = _as_numbers(frame.tail(10 * TAIL_ROWS))
    for count in range(1, min(_MOST_UNLABELLED, frame.height - _FEWEST_ROWS_SUMMED) + 1):
        first = tail.height - count
        if not _may_be_totals(frame.row(-count), tail.row(first), tail.head(first)):
            continue
        numbers = _as_numbers(frame)
        patients = numbers.head(-count)
        is_above_too = _are_statistics(patients.row(-1), patients.head(-1))
        if not is_above_too and all(_are_statistics(row, patients) for row in numbers.tail(count).iter_rows()):
            _record(reading.choices.get("footer_rows", 0) + count, reading)
            return frame.head(-count)
    return frame


def without_subtotals(frame: pl.DataFrame, reading: Reading) -> pl.DataFrame:
    """Drop the rows among the patients that are labelled as totals or means, if their numbers bear that out.

    Args:
        frame: A sheet's rows, as numbers or as text.
        reading: Is told how many rows were dropped. None are, if it says how many last rows are totals.
    """
    if reading.options.footer_rows is not None or frame.height * frame.width > _MOST_CELLS_WITH_SUBTOTALS:
        return frame
    for label in frame[:, :_LABEL_COLUMNS].select(pl.col(pl.String)):
        is_labelled = label.str.contains(_SUBTOTAL).fill_null(False)
        if not 0 < is_labelled.sum() <= min(frame.height / 3, _MOST_SUBTOTALS):
            continue
        numbers = _as_numbers(frame)
        patients = numbers.filter(~is_labelled)
        rows = zip(frame.filter(is_labelled).iter_rows(), numbers.filter(is_labelled).iter_rows(), strict=True)
        # "Total" is also a degree of occlusion, so one ordinary patient among these rows clears them all.
        if all(_may_be_totals(cells, row, patients) for cells, row in rows):
            cause = f"{is_labelled.sum()} rows between the patients were read as totals."
            reading.notices.append(Notice("subtotals", f"{cause} If they are patients, send `footer_rows=0`."))
            return frame.filter(~is_labelled)
    return frame


def _as_numbers(frame: pl.DataFrame) -> pl.DataFrame:
    with_dots = pl.col(pl.String).str.strip_chars().str.replace(",", ".", literal=True)
    return frame.with_columns(with_dots).cast(pl.Float64, strict=False).fill_nan(None)


def _may_be_totals(cells: Sequence[object], row: Sequence[float | None], rows_above: pl.DataFrame) -> bool:
    """Tell whether a row has no text but a label, and a number that no patient is likely to have."""
    texts = [cell for cell, number in zip(cells, row, strict=True) if number is None and cell]
    if len(texts) > 1:
        return False
    return any(_stands_out(number, column) for number, column in zip(row, rows_above, strict=True))


def _stands_out(number: float | None, column: pl.Series) -> bool:
    """Tell whether a number is far above all of a column, or has a fraction where the column has none."""
    values = column.drop_nulls().to_numpy()
    if number is None or len(values) < 2:
        return False
    return bool(number > 2 * values.max() > 0 or (number % 1 and (values == values.round()).all()))


def _are_statistics(row: Sequence[float | None], patients: pl.DataFrame) -> bool:
    """Tell whether a row's numbers are all statistics of their columns, or two that stand out are."""
    pairs = [(number, column) for number, column in zip(row, patients, strict=True) if number is not None]
    matching = [(number, column) for number, column in pairs if _is_statistic(number, column)]
    telling = sum(_stands_out(number, column) for number, column in matching)
    return telling >= 2 or (telling == 1 and len(matching) == len(pairs))


def _is_statistic(number: float, column: pl.Series) -> bool:
    """Tell whether a number is the column's sum, count, mean or standard deviation, to the decimals that it shows."""
    values = column.drop_nulls().to_numpy()
    if len(values) < 2 or not math.isfinite(number):
        return False
    decimals = next((decimals for decimals in range(6) if round(number, decimals) == number), 6)
    statistics = (values.sum(), len(values), values.mean(), values.std(), values.std(ddof=1))
    return any(abs(number - statistic) <= 0.51 * 10**-decimals for statistic in statistics)
