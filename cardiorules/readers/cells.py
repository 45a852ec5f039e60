"""From cells to typed columns. Text is judged once for each distinct spelling, not once a row."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from cardiorules.errors import InputError, listed, suggestion
from cardiorules.readers.limits import MAX_NAME_LENGTH, check_shape
from cardiorules.readers.reading import Reading
from cardiorules.readers.spelling import CODE, MISSING, MISSING_NUMBER, number_pattern
from cardiorules.runtime.arrays import Codes, Ints, group_keys, tally
from cardiorules.tables.notices import Notice
from cardiorules.tables.profile import names_diagnoses
from cardiorules.tables.table import usable_series

_MOST_ENUM_LEVELS = 1000
_ICD9 = r"^(\d{3}|[EV]\d{2,3})(\.\d{1,2})?$"
_FEW_NUMBERS = 10


def wanted_as(names: Sequence[str]) -> Callable[[str], bool]:
    keys = {_tidy(name).casefold() for name in names}
    return lambda name: _tidy(name).casefold() in keys


def _tidy(name: str) -> str:
    return " ".join(name.split())


def named(frame: pl.DataFrame, names: Sequence[str], reading: Reading) -> pl.DataFrame:
    """A sheet's columns under their header's names, without its empty margins and its repeats of the header."""
    columns = {}
    for at, (series, name) in enumerate(zip(frame, map(_tidy, names), strict=True)):
        if name in columns:
            raise InputError("file", f"Two columns are named {name!r}. Rename one, or check `header_row`.")
        if name or (series.cast(pl.String).str.strip_chars() != "").any():
            columns[name or f"column_{at + 1}"] = series
    frame = pl.DataFrame(columns)
    if frame.width > 1 and all(dtype == pl.String for dtype in frame.dtypes):
        headers = pl.all_horizontal(pl.nth(at).str.strip_chars().eq_missing(frame.columns[at]) for at in (-2, -1))
        frame = frame.filter(~headers)
    return frame


@dataclass
class _Spellings:
    """A text column as its distinct spellings."""

    name: str
    groups: Codes
    firsts: Ints
    text: pl.Series
    """Stripped; null where missing."""
    sizes: Ints
    with_dot: pl.Series
    with_comma: pl.Series

    @classmethod
    def of(cls, series: pl.Series, reading: Reading) -> "_Spellings":
        groups, firsts = group_keys(series.hash().to_numpy())
        options, cell = reading.options, pl.col("cell")
        gaps = (MISSING | {gap.strip().lower() for gap in options.missing}) - {
            gap.lower() for gap in options.not_missing
        }
        judged = (
            series.gather(firsts)
            .cast(pl.String)
            .to_frame("cell")
            .select(
                cell.str.strip_chars().str.replace_all("\N{NO-BREAK SPACE}", " ", literal=True).str.normalize("NFC")
            )
            .select(pl.when(~cell.str.to_lowercase().is_in(list(gaps))).then(cell))
            .with_columns(cell.str.contains(number_pattern(mark)).fill_null(False).alias(mark) for mark in ".,")
        )
        return cls(series.name, groups, firsts, judged["cell"], tally(groups, len(firsts)), judged["."], judged[","])

    def rows(self, chosen: pl.Series) -> int:
        return int(self.sizes[chosen.fill_null(False).to_numpy()].sum())

    def first(self, chosen: pl.Series, reading: Reading) -> str:
        at = chosen.arg_true()[0]
        return f"{self.text[at][:40]!r} in row {reading.first_row + self.firsts[at]}"

    def spread(self, by_spelling: pl.Series) -> pl.Series:
        return by_spelling.gather(self.groups.view(np.uint32)).alias(self.name)

    @property
    def strays(self) -> pl.Series:
        return (~(self.with_dot | self.with_comma) & ~self.text.is_in(list(MISSING_NUMBER))).fill_null(False)

    @property
    def marks(self) -> set[str]:
        """The decimal marks that these cells use beyond doubt."""
        proofs = {".": self.with_dot & ~self.with_comma, ",": self.with_comma & ~self.with_dot}
        return {mark for mark, proof in proofs.items() if proof.any()}


def type_columns(frame: pl.DataFrame, reading: Reading) -> pl.DataFrame:
    """Numbers become numbers, text becomes tidy categories, and rows with nothing in them go."""
    check_shape(*frame.shape)
    _check_names(frame.columns, reading)
    as_text, as_numbers = wanted_as(reading.options.categorical), wanted_as(reading.options.numeric)
    columns: dict[str, pl.Series] = {}
    numeric: list[_Spellings] = []
    for series in map(usable_series, frame):
        name = series.name
        if isinstance(series.dtype, pl.List):
            columns[name] = series
        elif series.dtype.is_numeric() and not as_text(name):
            columns[name] = _tidy_numbers(series, reading)
        elif (series.dtype == pl.Boolean or isinstance(series.dtype, pl.Enum)) and not as_numbers(name):
            columns[name] = series
        else:
            spellings = _Spellings.of(_tidy_numbers(series, reading) if series.dtype.is_numeric() else series, reading)
            if as_numbers(name) or (not as_text(name) and _holds_numbers(spellings, reading)):
                numeric.append(spellings)
            else:
                columns[name] = _categories(spellings, reading)
    reading.decimal_marks.update(*(spellings.marks for spellings in numeric))
    columns |= {spellings.name: _numbers(spellings, reading) for spellings in numeric}
    typed = pl.DataFrame([columns[name] for name in frame.columns])
    if typed.width and all(series.has_nulls() for series in typed):
        typed = typed.filter(pl.any_horizontal(pl.all().is_not_null()))
    if typed.is_empty():
        raise InputError("file", "The file has no rows of data.")
    if "delimiter" in reading.choices:
        reading.choices.setdefault("decimal", reading.options.decimal or ".")
    if typed.width == 1 and "delimiter" in reading.choices:
        reading.notices.append(
            Notice("one-column", "The file was read as one column. If it has more, send `delimiter`.")
        )
    return typed


def _check_names(names: list[str], reading: Reading) -> None:
    if any(len(name) > MAX_NAME_LENGTH for name in names):
        raise InputError("file", f"A column name is longer than {MAX_NAME_LENGTH} characters. Check `delimiter`.")
    known = wanted_as(names)
    for option in ("numeric", "categorical"):
        for name in getattr(reading.options, option):
            if not known(name):
                raise InputError(option, f"There is no column {name!r}. {suggestion(name, names)}")


def _tidy_numbers(series: pl.Series, reading: Reading) -> pl.Series:
    if reading.options.missing:
        gaps = pl.Series(reading.options.missing).cast(pl.Float64, strict=False).drop_nulls().to_list()
        series = series.set(series.cast(pl.Float64).is_in(gaps).fill_null(False), None)
    if series.dtype.is_float():
        head = series.head(100).to_numpy()
        whole = None if (head % 1 > 0).any() else series.cast(pl.Int32, strict=False)
        series = whole if whole is not None and series.eq_missing(whole).all() else series
    return series


def _holds_numbers(column: _Spellings, reading: Reading) -> bool:
    numbers = column.with_dot | column.with_comma
    number_rows, stray_rows = column.rows(numbers), column.rows(column.strays)
    if not number_rows:
        return column.text.is_null().all()
    if column.name in reading.declared or column.text.str.contains(CODE).any():
        return False
    if names_diagnoses(column.name) and column.text.str.contains(_ICD9).all():
        return False
    if not stray_rows or stray_rows > number_rows:
        return not stray_rows
    stray = f"{column.name!r} holds numbers, but also {column.first(column.strays, reading)}."
    if numbers.sum() > _FEW_NUMBERS or stray_rows <= max(1, number_rows // 20):
        remedy = (
            "Send `missing=` with that text if it means unknown, or `categorical=` with the column if it holds codes."
        )
        raise InputError("file", f"{stray} {remedy}")
    reading.notices.append(Notice("read-as-categories", f"{stray} It was read as categories.", column.name))
    return False


def _numbers(column: _Spellings, reading: Reading) -> pl.Series:
    decimal = reading.options.decimal or _decimal_mark(column, reading)
    valid = column.with_comma if decimal == "," else column.with_dot
    if (misfits := (column.with_dot | column.with_comma) & ~valid).any():
        where = column.first(misfits, reading)
        raise InputError("decimal", f"{column.name!r} has {where}, but its decimal mark is {decimal!r}. Mend the cell.")
    if lost := column.rows(column.strays):
        message = f"{lost} cells of {column.name!r} are not numbers, and were read as missing."
        reading.notices.append(Notice("not-numbers", message, column.name))
    if decimal == ",":
        reading.choices["decimal"] = decimal
    digits = column.text.str.replace("\N{MINUS SIGN}", "-").str.replace_all(f"[^-+0-9eE{decimal}]", "")
    numbers = digits.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False).set(~valid, None)
    return column.spread(_tidy_numbers(usable_series(numbers), reading))


def _decimal_mark(column: _Spellings, reading: Reading) -> str:
    """What the column shows, or else what the file shows, or else what its delimiter implies."""
    if len(column.marks) == 2:
        return "," if column.rows(column.with_comma) > column.rows(column.with_dot) else "."
    doubtful = column.with_dot & column.with_comma & column.text.str.contains("[.,]")
    for marks in (column.marks, reading.decimal_marks):
        if len(marks) == 1 and (marks is not reading.decimal_marks or doubtful.any()):
            return next(iter(marks))
    dots_only = not column.text.filter(doubtful).str.contains(",").any()
    if not doubtful.any() or (dots_only and not reading.decimal_marks and reading.choices.get("delimiter", ",") == ","):
        return "."
    where = column.first(doubtful, reading)
    remedy = "Send `decimal=.` or `decimal=,`."
    raise InputError("decimal", f"{column.name!r} has {where}, which may be in thousands or in decimals. {remedy}")


def _categories(column: _Spellings, reading: Reading) -> pl.Series:
    text = column.text
    keys = text
    if not reading.options.case_sensitive:
        # Full-width letters and a full stop after a word are typing habits, like case.
        keys = text.str.normalize("NFKC").str.to_lowercase().str.replace(r"(\p{L})\.$", "$1")
    if keys.n_unique() < text.n_unique():
        text = _commonest_spellings(column, keys, reading)
    levels = text.drop_nulls().unique().sort()
    return column.spread(text.cast(pl.Enum(levels)) if len(levels) <= _MOST_ENUM_LEVELS else text)


def _commonest_spellings(column: _Spellings, keys: pl.Series, reading: Reading) -> pl.Series:
    sizes: Counter[str] = Counter()
    for spelling, size in zip(column.text, column.sizes.tolist(), strict=True):
        sizes[spelling] += size
    chosen: dict[str | None, str | None] = {None: None}
    for key, spelling in sorted(
        set(zip(keys.drop_nulls(), column.text.drop_nulls(), strict=True)), key=lambda pair: (-sizes[pair[1]], pair[1])
    ):
        chosen.setdefault(key, spelling)
    merged = pl.Series([chosen[key] for key in keys], dtype=pl.String)
    changed = listed(column.text.filter(merged != column.text).unique().sort(), most=3)
    message = f"In {column.name!r}, {changed} joined a commoner spelling. `case_sensitive=true` prevents that."
    reading.notices.append(Notice("case-merged", message, column.name))
    return merged
