"""The state of one reading of a file: what was asked for, and what was chosen."""

from collections import Counter
from dataclasses import dataclass, field
from typing import TypedDict

import polars as pl

from cardiorules.clinical.fhir.gaps import Unread
from cardiorules.clinical.terminology.lookup import Terminology
from cardiorules.readers.options import ReadOptions
from cardiorules.tables.notices import Notice
from cardiorules.tables.table import Table


class Choices(TypedDict, total=False):
    """How a file was read, as its dataset reports it. A key that is also an option has that option's meaning."""

    compression: str
    member: str
    encoding: str
    format: str
    sheet: str
    delimiter: str
    decimal: str
    header_row: int
    units_row: bool
    units: dict[str, str]
    """The text of the units row, by column."""
    footer_rows: int
    labelled: list[str]
    """The columns that were read as their value labels."""
    ordered: list[str]
    """The columns whose levels run from low to high."""
    risk_factors: str
    outcomes: list[str]
    """The columns of a FHIR cohort that record events."""


@dataclass
class Reading:
    """One reading of a file. The caller gives `options` and perhaps `code_lists`; the readers fill in the rest."""

    options: ReadOptions
    code_lists: Terminology | None = None
    """The site's clinical codes, for FHIR. None means the built-in ones."""
    choices: Choices = field(default_factory=Choices)
    notices: list[Notice] = field(default_factory=list)
    unread: Counter[Unread] = field(default_factory=Counter)
    """For each code of a FHIR export that could not be read, how many patients have it."""
    first_row: int = 1
    """The number that a spreadsheet would show for the first row of data."""
    decimal_marks: set[str] = field(default_factory=set)
    """The decimal marks that the file is seen to use beyond doubt."""
    declared_text: set[str] = field(default_factory=set)
    """Columns whose text stays text even if it looks like numbers, because the file declares their type."""
    declared_levels: dict[str, list[str]] = field(default_factory=dict)
    """The levels of the columns for which the file lists them, in its order."""
    ordered: set[str] = field(default_factory=set)
    """The columns whose levels run from low to high."""
    unordered: set[str] = field(default_factory=set)
    """The columns that the file declares nominal, whatever order their words suggest."""
    labels: dict[str, str] = field(default_factory=dict)
    """What the file says each column is, where it has more than a name."""
    sas_catalogue: bytes | None = None
    """The file of value labels that came in a zip beside a SAS table."""

    def as_table(self, frame: pl.DataFrame) -> Table:
        """The table of the `frame` that this reading gave, with what the file said of its columns."""
        table = Table.from_frame(frame)
        table.ordered = frozenset(self.ordered)
        table.labels = {name: label for name, label in self.labels.items() if name in table.position}
        # A column's name is its header's cell with single spaces.
        units = {" ".join(header.split()): unit for header, unit in self.choices.get("units", {}).items()}
        table.units = {name: unit for name, unit in units.items() if name in table.position}
        return table
