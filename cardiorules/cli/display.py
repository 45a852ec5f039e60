"""Datasets and rules on a terminal."""

import sys
from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from cardiorules.cli.failures import printable
from cardiorules.client import Json

_console = Console(markup=False, highlight=False, emoji=False, width=None if sys.stdout.isatty() else 140)


def dataset(found: Json, label: str) -> None:
    _console.print(printable(f"Read {label}: {found['rows']:,} rows, {len(found['columns']):,} columns."))
    _warnings(found["warnings"])


def ruleset(found: Json, rules: Sequence[Json], stage: str) -> None:
    funnel = ", ".join(f"{count:,} {name}" for name, count in found["funnel"].items() if count is not None)
    _console.print(f"\n{found['spec']['algorithm']}: {funnel}", style="bold")
    risk = found["framingham"]
    if rules:
        _console.print(_table(rules, risk["model"] is not None))
        rows = "held-out rows" if rules[0]["holdout"] else "mined rows, so rates are likely to be lower in new patients"
        more = f" The first {len(rules)} {stage} rules are shown." if found["funnel"][stage] > len(rules) else ""
        _console.print(f"Figures are from the {rows}.{more}")
    if risk["model"]:
        _console.print(
            f"Framingham: the patients' mean {risk['years']:g}-year risk of {risk['outcome']}, by {risk['model']}."
        )
    else:
        _console.print(printable(f"No Framingham risk: {risk['reason']}"))
    if found["important_measures"]:
        _console.print(
            f"Important measures: {', '.join(measure['name'] for measure in found['important_measures'][:5])}."
        )
    _warnings([notice for notice in found["warnings"] if notice["code"] not in ("left-out", "nothing-to-learn")])


def _table(rules: Sequence[Json], with_risk: bool) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    table.add_column("Rule", overflow="fold")
    for title in ("Events", "Rate", "Others", "Adjusted p", *["Framingham"] * with_risk):
        table.add_column(title, justify="right", no_wrap=True)
    for rule in rules:
        n11, n10, n01, n00 = (rule["holdout"] or rule)["counts"].values()
        adjusted, risk = rule["significance"]["p_adjusted"], rule["framingham"]
        cells = [f"{n11}/{n11 + n10}", _share(n11, n11 + n10), _share(n01, n01 + n00)]
        cells.append("-" if adjusted is None else f"{adjusted:.1g}" if adjusted else "<1e-300")
        if with_risk:
            cells.append("-" if risk["mean_risk"] is None else f"{risk['mean_risk']:.0%} {risk['band'] or ''}")
        table.add_row(Text(printable(rule["text"])), *cells)
    return table


def _share(part: int, whole: int) -> str:
    return f"{part / whole:.0%}" if whole else "-"


def _warnings(notices: Sequence[Json]) -> None:
    for notice in notices[:10]:
        _console.print(printable(f"Note: {notice['message']}"), style="yellow")
    if len(notices) > 10:
        _console.print(f"There are {len(notices) - 10} more notes.", style="yellow")
