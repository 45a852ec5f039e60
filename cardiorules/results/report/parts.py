"""What a report is made of: sections, with tables and plots that can each be saved as a file."""

import base64
import csv
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from markupsafe import Markup

_LETTERS_A_LINE = 45
"""Of a table on a phone."""
_NUMBER = re.compile(r"-?[\d,.]+")
_NOT_TAKEN_AS_TEXT = re.compile(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r]|\d+[-/]\d+([-/]\d+)?$")
"""What a spreadsheet would run as a formula, or turn into a date."""


@dataclass(frozen=True)
class Table:
    """A table of text. Its first column names the rows."""

    name: str
    """Its id in the page, and the name of its file."""
    caption: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""
    is_text: bool = False
    """Whether its cells are words, as opposed to figures."""
    is_sortable: bool = False

    def without_empty_columns(self) -> "Table":
        """The table less each column that no row fills."""
        kept = [place for place in range(len(self.headings)) if any(row[place] for row in self.rows)]
        rows = [[row[place] for place in kept] for row in self.rows]
        headings = [self.headings[place] for place in kept]
        return Table(self.name, self.caption, headings, rows, self.note, self.is_text, self.is_sortable)

    @property
    def layout(self) -> str:
        """The classes by which style.css fits the table onto a narrow screen."""
        figures_a_row = len(self.headings) - 1
        longest = max((len(word) for row in self.rows for cell in row[1:] for word in cell.split()), default=0)
        if self.is_text:
            return "stacks text"
        if figures_a_row < 3:
            return "narrow"
        return "spans" if figures_a_row * (longest + 1) <= _LETTERS_A_LINE and figures_a_row < 6 else "stacks dense"

    @property
    def address(self) -> str:
        """The table as a CSV file in a `data:` address. The byte order mark tells Excel that it is UTF-8."""
        file = io.StringIO()
        csv.writer(file).writerows([map(_as_text, row) for row in (self.headings, *self.rows)])
        return _data_address("text/csv", file.getvalue().encode("utf-8-sig"))


@dataclass(frozen=True)
class Plot:
    """A drawing."""

    name: str
    """Its id in the page, and the name of its file."""
    caption: str
    svg: Markup

    @property
    def address(self) -> str:
        """The plot as an SVG file in a `data:` address."""
        return _data_address("image/svg+xml", self.svg.encode())


@dataclass(frozen=True)
class Section:
    """Paragraphs, then tables, then plots, under one heading."""

    heading: str
    paragraphs: Sequence[str] = field(default_factory=list)
    tables: Sequence[Table] = field(default_factory=list)
    plots: Sequence[Plot] = field(default_factory=list)


def _as_text(cell: str) -> str:
    """The cell with an apostrophe before it, if a spreadsheet would otherwise change it."""
    return f"'{cell}" if _NOT_TAKEN_AS_TEXT.match(cell) and not _NUMBER.fullmatch(cell) else cell


def _data_address(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"
