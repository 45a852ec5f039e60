"""Printing datasets and rules on a terminal."""

import sys
from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from cardiorules.cli.failures import printable
from cardiorules.runtime.values import Json

messages = Console(stderr=True, markup=False, highlight=False, emoji=False)
"""The console for progress and other remarks, which stay out of a command's output."""
_results = Console(markup=False, highlight=False, emoji=False, width=None if sys.stdout.isatty() else 140)

_MEASURES_SHOWN = 5
_NOTICES_SHOWN = 10
_HIDDEN_NOTICES = ("left-out", "nothing-to-learn")


def print_dataset(dataset: Json, label: str) -> None:
    """Print the size and the warnings of a dataset, which the user knows as `label`."""
    _results.print(printable(f"Read {label}: {dataset['rows']:,} rows, {len(dataset['columns']):,} columns."))
    _print_notices(dataset["warnings"])


def print_ruleset(ruleset: Json, rules: Sequence[Json], stage: str) -> None:
    """Print a rule set's summary and some of its rules.

    Args:
        ruleset: The rule set, as the API describes it.
        rules: The rules to show.
        stage: The stage of the funnel that they come from.
    """
    funnel = ", ".join(f"{count:,} {name}" for name, count in ruleset["funnel"].items() if count is not None)
    _results.print(f"\n{ruleset['spec']['algorithm']}: {funnel}", style="bold")
    if rules:
        _results.print(_grid(rules, with_risk=ruleset["framingham"]["model"] is not None))
        _results.print(_caption(rules, stage, ruleset["funnel"][stage]))
    _results.print(_risk_sentence(ruleset["framingham"]))
    measures = [measure["name"] for measure in ruleset["important_measures"] or ()]
    if measures:
        _results.print(f"Important measures: {', '.join(measures[:_MEASURES_SHOWN])}.")
    _print_notices([notice for notice in ruleset["warnings"] if notice["code"] not in _HIDDEN_NOTICES])


def _grid(rules: Sequence[Json], with_risk: bool) -> Table:
    titles = ["Events", "Rate", "Others", "Adjusted p"]
    if with_risk:
        titles.append("Framingham")
    grid = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    grid.add_column("Rule", overflow="fold")
    for title in titles:
        grid.add_column(title, justify="right", no_wrap=True)
    for rule in rules:
        cells = [*_count_cells(rule), _p_value_cell(rule["significance"]["p_adjusted"])]
        if with_risk:
            cells.append(_risk_cell(rule["framingham"]))
        grid.add_row(Text(printable(rule["text"])), *cells)
    return grid


def _count_cells(rule: Json) -> list[str]:
    """Write the rule's events, its rate and the other patients' rate, from the held-out rows if there are any."""
    counts = rule["holdout"]["counts"] if rule["holdout"] else rule["counts"]
    covered = counts["n11"] + counts["n10"]
    others = counts["n01"] + counts["n00"]
    return [f"{counts['n11']}/{covered}", _share(counts["n11"], covered), _share(counts["n01"], others)]


def _share(part: int, whole: int) -> str:
    return f"{part / whole:.0%}" if whole else "-"


def _p_value_cell(p_value: float | None) -> str:
    if p_value is None:
        return "-"
    if p_value == 0:
        return "<1e-300"
    return f"{p_value:.1g}"


def _risk_cell(risk: Json) -> str:
    if risk["mean_risk"] is None:
        return "-"
    return f"{risk['mean_risk']:.0%} {risk['band'] or ''}"


def _caption(rules: Sequence[Json], stage: str, total: int) -> str:
    if rules[0]["holdout"]:
        caption = "Figures are from the held-out rows."
    else:
        caption = "Figures are from the mined rows, so rates are likely to be lower in new patients."
    if total > len(rules):
        caption += f" The first {len(rules)} {stage} rules are shown."
    return caption


def _risk_sentence(risk: Json) -> str:
    if not risk["model"]:
        return printable(f"No Framingham risk: {risk['reason']}")
    return f"Framingham: the patients' mean {risk['years']:g}-year risk of {risk['outcome']}, by {risk['model']}."


def _print_notices(notices: Sequence[Json]) -> None:
    for notice in notices[:_NOTICES_SHOWN]:
        _results.print(printable(f"Note: {notice['message']}"), style="yellow")
    if len(notices) > _NOTICES_SHOWN:
        _results.print(f"There are {len(notices) - _NOTICES_SHOWN} more notes.", style="yellow")
