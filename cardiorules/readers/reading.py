"""What the uploader may decide about a file, and the record of what was decided."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from cardiorules.tables.notices import Notice

FORMATS = ("csv", "tsv", "xlsx", "arff", "parquet", "json", "jsonl", "sav", "baskets")


@dataclass(frozen=True)
class ReadOptions:
    format: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    header_row: int | None = None
    units_row: bool | None = None
    footer_rows: int | None = None
    short_rows: bool = False
    sheet: str | None = None
    labels: bool = True
    missing: Sequence[str] = ()
    not_missing: Sequence[str] = ()
    numeric: Sequence[str] = ()
    categorical: Sequence[str] = ()
    case_sensitive: bool = False
    basket: str | None = None
    item: str | None = None


@dataclass
class Reading:
    options: ReadOptions
    choices: dict[str, Any] = field(default_factory=dict)
    notices: list[Notice] = field(default_factory=list)
    first_row: int = 1
    """The number that a spreadsheet would show for the first row of data."""
    decimal_marks: set[str] = field(default_factory=set)
    """Those that the file is seen to use beyond doubt."""
    declared: set[str] = field(default_factory=set)
    """Columns that the file itself marks as text."""
