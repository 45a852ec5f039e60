"""Columns of numbers: telling them from categories, finding their decimal mark, and parsing them."""

import polars as pl

from cardiorules.errors import InputError
from cardiorules.readers.options import ReadOptions
from cardiorules.readers.reading import Reading
from cardiorules.readers.spelling import CODE
from cardiorules.readers.text_column import TextColumn
from cardiorules.tables.naming import names_a_measurement, names_an_identifier, names_codes
from cardiorules.tables.notices import Notice
from cardiorules.tables.profile import names_diagnoses
from cardiorules.tables.table import usable_series

_ICD9 = r"^(\d{3}|[EV]\d{2,3})(\.\d{1,2})?$"
_FEW_NUMBERS = 10
_MOST_PADDED_DIGITS = 4


def tidy_numbers(series: pl.Series, options: ReadOptions) -> pl.Series:
    """Blank the numbers in `series` that `options` call missing, and make it integer if the rest are whole."""
    if options.missing:
        gaps = pl.Series(options.missing).cast(pl.Float64, strict=False).drop_nulls().to_list()
        is_gap = series.cast(pl.Float64).is_in(gaps).fill_null(False)
        series = series.set(is_gap, None)
    if not series.dtype.is_float():
        return series
    # Most columns with fractions show one early, which saves casting them.
    if (series.head(100).to_numpy() % 1 > 0).any():
        return series
    whole = series.cast(pl.Int32, strict=False)
    return whole if series.eq_missing(whole).all() else series


def holds_numbers(column: TextColumn, reading: Reading) -> bool:
    """Tell whether a column of text should be read as numbers.

    Args:
        column: The column, for which the uploader has chosen no type.
        reading: Is given a notice if numbers mixed with words are read as categories.

    Raises:
        InputError: The column looks like a measurement, but some of its cells are not numbers.
    """
    if column.holds_only_words:
        return False
    is_number = column.is_number
    number_rows = column.count_rows(is_number)
    if not number_rows:
        return column.spellings.is_null().all()
    if column.name in reading.declared_text or _holds_codes(column):
        return False
    stray_rows = column.count_rows(column.is_stray)
    if not stray_rows:
        return True
    if stray_rows > number_rows or _are_identifiers(column):
        return False

    cause = f"{column.name!r} holds numbers, but also {column.quote_first(column.is_stray, reading.first_row)}."
    has_many_numbers = is_number.sum() > _FEW_NUMBERS
    has_few_strays = stray_rows <= max(1, number_rows // 20)
    if has_many_numbers or has_few_strays:
        remedy = (
            "Send `missing=` with that text if it means unknown, `numeric=` with the column to read all such text as "
            "missing, or `categorical=` with the column if it holds codes."
        )
        raise InputError("file", f"{cause} {remedy}")
    reading.notices.append(Notice("read-as-categories", f"{cause} It was read as categories.", column.name))
    return False


def parse_spellings(column: TextColumn, reading: Reading) -> pl.Series:
    """Parse each spelling of a column as a number. One that is no number becomes missing.

    Args:
        column: The column.
        reading: Holds the decimal marks seen in the whole file, and is told of the mark used and the cells lost.

    Raises:
        InputError: The decimal mark is in doubt, or a number is written with the other one.
    """
    decimal = reading.options.decimal or _find_decimal_mark(column, reading)
    fits = column.fits_comma if decimal == "," else column.fits_dot
    misfits = column.is_number & ~fits
    if misfits.any():
        cell = column.quote_first(misfits, reading.first_row)
        raise InputError("decimal", f"{column.name!r} has {cell}, but its decimal mark is {decimal!r}. Mend the cell.")
    lost_rows = column.count_rows(column.is_stray)
    if lost_rows:
        message = f"{lost_rows} cells of {column.name!r} are not numbers, and were read as missing."
        reading.notices.append(Notice("not-numbers", message, column.name))
    if decimal == ",":
        reading.choices["decimal"] = decimal

    text = column.spellings.str.replace("\N{MINUS SIGN}", "-")
    text = text.str.replace_all(f"[^-+0-9eE{decimal}]", "")  # Thousands separators.
    text = text.str.replace(",", ".", literal=True)
    numbers = text.cast(pl.Float64, strict=False).set(~fits, None)
    return tidy_numbers(usable_series(numbers), reading.options)


def _holds_codes(column: TextColumn) -> bool:
    """Tell whether the column's digits are codes, which parsing would damage: `007`, or `410.10` beside `410.1`."""
    if names_diagnoses(column.name) and column.spellings.str.contains(_ICD9).all():
        return True
    is_padded = column.spellings.str.contains(CODE).fill_null(False)
    return is_padded.any() and not _are_padded_measurements(column, is_padded)


def _are_padded_measurements(column: TextColumn, is_padded: pl.Series) -> bool:
    """Tell whether the leading zeros are only a way of writing amounts, as in a pressure of `095`."""
    digits = column.spellings.filter(column.is_number).str.extract("([0-9]+)")
    widths = digits.str.len_chars()
    if (widths > _MOST_PADDED_DIGITS).any():
        return False
    if names_a_measurement(column.name):
        return True
    if names_codes(column.name) or names_diagnoses(column.name):
        return False

    rows = column.count_rows(column.is_number)
    wholes = digits.cast(pl.Int64).unique().sort()
    has_one_width = widths.n_unique() == 1
    if len(digits) <= _FEW_NUMBERS:
        # A slip of the finger, such as one `01` among 0 and 1.
        return not has_one_width and column.count_rows(is_padded) <= rows / 20
    if column.spellings.str.contains("[.,]").any() and wholes[-1] < 100:
        return True
    # Codes count up from 1 at one width, or lie far apart, or never repeat. Amounts crowd around their middle.
    counts_from_one = has_one_width and wholes[0] == 1
    middle = wholes[len(wholes) // 4 : 3 * len(wholes) // 4 + 1]
    is_crowded = len(middle) >= (middle[-1] - middle[0]) / 10
    return is_crowded and not counts_from_one and len(digits) < 0.95 * rows


def _are_identifiers(column: TextColumn) -> bool:
    """Tell whether a column of numbers and other text is one of identifiers, some of which have letters."""
    if names_an_identifier(column.name):
        return True
    known = column.spellings.filter(column.is_number | column.is_stray)
    never_repeats = len(known) == column.count_rows(column.is_number | column.is_stray)
    return never_repeats and known.str.contains("^[A-Za-z-]{0,4}[0-9]{5,}[A-Za-z]?$").all()


def _find_decimal_mark(column: TextColumn, reading: Reading) -> str:
    """Find the mark that the column shows, or else that the file shows, or else that its delimiter implies."""
    column_marks = column.decimal_marks
    if len(column_marks) == 2:
        return "," if column.count_rows(column.fits_comma) > column.count_rows(column.fits_dot) else "."
    if len(column_marks) == 1:
        return column_marks.pop()

    # A spelling such as 1.234 is a different number under each mark.
    is_doubtful = column.fits_dot & column.fits_comma & column.spellings.str.contains("[.,]")
    if not is_doubtful.any():
        return "."
    if len(reading.decimal_marks) == 1:
        return next(iter(reading.decimal_marks))
    has_commas = column.spellings.filter(is_doubtful).str.contains(",").any()
    delimiter = reading.choices.get("delimiter", ",")
    if not has_commas and not reading.decimal_marks and delimiter == ",":
        return "."

    cell = column.quote_first(is_doubtful, reading.first_row)
    remedy = "Send `decimal=.` or `decimal=,`."
    raise InputError("decimal", f"{column.name!r} has {cell}, which may be in thousands or in decimals. {remedy}")
