"""A rule set as an Excel workbook, in which text stays text."""

import io
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import polars as pl
import xlsxwriter

from cardiorules.errors import InputError
from cardiorules.results.findings import findings_frame, leading_rules
from cardiorules.results.frames import export_chunks
from cardiorules.results.wording import notices
from cardiorules.results.wording.methods import methods
from cardiorules.results.wording.numbers import count
from cardiorules.results.wording.study import Study
from cardiorules.results.wording.trust import overall
from cardiorules.results.words import Words
from cardiorules.rules.table import RuleTable
from cardiorules.runtime.arrays import Ints
from cardiorules.runtime.values import Json

MOST_RULES = 25_000
"""A sheet holds 1,048,576 rows, but cells are written one by one, and so many would take a quarter of an hour."""
_MOST_FINDINGS = 1000
_WRAPPED = {"text_wrap": True, "valign": "top"}
_WIDTHS = {"finding": 50, "outcome": 20, "trust": 15, "effect_per": 30, "text": 60, "id": 20, "consequent": 20}
_USUAL_WIDTH = 12
_SHARES = ("rate", "others_rate", "stability", *(f"rate_in_new_patients{end}" for end in ("", "_low", "_high")))
_RATIOS = tuple(name + end for name in ("effect", "relative_risk") for end in ("", "_low", "_high"))
_NUMBER_FORMATS = {
    **dict.fromkeys(_SHARES, "0.0%"),
    **dict.fromkeys(_RATIOS, "0.00"),
    "p_adjusted": "[<0.001]0.0E+00;0.000",
}


def as_workbook(rule_table: RuleTable, positions: Ints, all_rules: RuleTable, words: Words) -> io.BytesIO:
    """A file of three sheets: the findings, what was studied, and some rules with all their figures.

    Args:
        rule_table: Some or all of a rule set's rules.
        positions: Those among them for the last sheet.
        all_rules: All of its rules, from which the findings are taken.
        words: The rule set's wording.

    Raises:
        InputError: There are more rules than a workbook takes.
    """
    if len(positions) > MOST_RULES:
        cause = f"A workbook takes at most {count(MOST_RULES)} rules, and these are {count(len(positions))}."
        raise InputError("format", f"{cause} Choose a later stage, or CSV or Parquet, which take any number.")
    study = Study(words.on_summary())
    leading = leading_rules(all_rules, study, words, _MOST_FINDINGS)
    findings = findings_frame(leading, study).drop("measure")
    findings = findings.select(column for column in findings if column.null_count() < max(len(column), 1))

    file = io.BytesIO()
    # In this mode a row is put away as soon as the next is begun.
    with xlsxwriter.Workbook(file, {"constant_memory": True}) as book:
        sheet = _add_table(book, "Findings", [findings], _headings(study))
        if findings.is_empty():
            sheet.write_string(1, 0, overall(study, leading))
        _add_about(book, _about(study, leading))
        _add_table(book, "Rules", export_chunks(rule_table, positions), {})
    file.seek(0)
    return file


def _headings(study: Study) -> dict[str, str]:
    """What the first sheet calls the columns of the findings' frame."""
    rate = f"Risk by {study.horizon}" if study.follow_up else "Rate"
    rows = f"held-out {study.noun}s" if study.held_out else f"{study.noun}s"
    headings = {
        "number": "No.",
        "events": "Events with it",
        "patients": f"{rows.capitalize()} with it",
        "other_events": "Events in the others",
        "unknown": "Left out for a missing value",
        "rate": f"{rate} with it",
        "others_rate": f"{rate} in the others",
        "effect_per": "That ratio is for each",
        "p_adjusted": "Corrected p" if study.is_corrected else "Uncorrected p",
        "text": "As the table has it",
        "id": "Rule id",
    }
    estimates = {
        "relative_risk": "Crude relative risk",
        "effect": f"Tested {study.effect_name if study.has_outcome else 'ratio'}",
        "rate_in_new_patients": f"{rate} in new patients",
    }
    for name, heading in estimates.items():
        headings |= {
            name: heading,
            f"{name}_low": f"{heading}: lower 95% limit",
            f"{name}_high": f"{heading}: upper 95% limit",
        }
    plain = ("finding", "outcome", "kind", "trust", "others", "horizon", "stability")
    return headings | {name: name.capitalize() for name in plain}


def _about(study: Study, leading: Sequence[Json]) -> list[tuple[str, str]]:
    notes = notices.in_order(study.ruleset["warnings"])
    lines = [("Question", study.title), *study.facts(), ("Result", overall(study, leading))]
    if len(leading) == _MOST_FINDINGS:
        lines.append(("Listed", f"The first sheet stops at {count(_MOST_FINDINGS)} rules."))
    lines += [("Warning" if note.is_grave else "Note", note.plain) for note in notes]
    return [*lines, ("Methods", " ".join(methods(study)))]


def _add_about(book: Any, lines: Sequence[tuple[str, str]]) -> None:
    sheet = book.add_worksheet("About")
    sheet.set_column(0, 0, 14, book.add_format(_WRAPPED | {"bold": True}))
    sheet.set_column(1, 1, 110, book.add_format(_WRAPPED))
    for row, (heading, sentence) in enumerate(lines):
        _write_cell(sheet, row, 0, heading)
        _write_cell(sheet, row, 1, sentence)


def _add_table(book: Any, name: str, frames: Iterable[pl.DataFrame], headings: Mapping[str, str]) -> Any:
    """Add a sheet of this `name` with the rows of the `frames`. With `headings`, it is formatted for a reader."""
    sheet = book.add_worksheet(name)
    row = 0
    for frame in frames:
        if row == 0:
            _write_header(book, sheet, frame.columns, headings)
        for cells in frame.iter_rows():
            row += 1
            for column, cell in enumerate(cells):
                _write_cell(sheet, row, column, cell)
    sheet.freeze_panes(1, 2)
    return sheet


def _write_header(book: Any, sheet: Any, names: Sequence[str], headings: Mapping[str, str]) -> None:
    bold = book.add_format(_WRAPPED | {"bold": True, "bottom": 1})
    for column, name in enumerate(names):
        style = _WRAPPED | {"num_format": _NUMBER_FORMATS.get(name, "General")} if headings else {}
        sheet.set_column(column, column, _WIDTHS.get(name, _USUAL_WIDTH), book.add_format(style))
        sheet.write_string(0, column, headings.get(name, name), bold)


def _write_cell(sheet: Any, row: int, column: int, cell: str | float | None) -> None:
    """Write a cell by its type. The library's own `write` would make formulas and links of some text."""
    if cell is None:
        return
    if isinstance(cell, str):
        # The library takes text between <r> and </r> for its own markup, unless something follows.
        sheet.write_string(row, column, f"{cell} " if cell.endswith("</r>") else cell)
    elif isinstance(cell, bool):
        sheet.write_boolean(row, column, cell)
    elif math.isfinite(cell):
        sheet.write_number(row, column, cell)
    else:
        # Excel has no infinity.
        sheet.write_string(row, column, str(cell))
