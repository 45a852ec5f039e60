"""Printing datasets and rules on a terminal."""

import sys
from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from cardiorules.cli.failures import printable
from cardiorules.results.tallies import did_not_hold, tally_of, unknown_patients
from cardiorules.runtime.values import Json

messages = Console(stderr=True, markup=False, highlight=False, emoji=False)
"""The console for progress and other remarks, which stay out of a command's output."""
_results = Console(markup=False, highlight=False, emoji=False, width=None if sys.stdout.isatty() else 140)

_MEASURES_SHOWN = 5
_NOTICES_SHOWN = 10
_HIDDEN_NOTICES = ("left-out", "nothing-to-learn")
_LEADING_NOTICES = ("set-aside", "leak-in-rules")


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
    _results.print()
    for notice in ruleset["warnings"]:
        if notice["code"] in _LEADING_NOTICES:
            _results.print(printable(notice["message"]), style="yellow", soft_wrap=True)
    funnel = ", ".join(f"{count:,} {name}" for name, count in ruleset["funnel"].items() if count is not None)
    _results.print(f"{ruleset['spec']['algorithm']}: {funnel}", style="bold")
    if rules:
        are_findings = bool(rules[0].get("finding"))
        _results.print(_list_of_findings(rules, ruleset) if are_findings else _grid(rules, ruleset))
        for sentence in _caption(rules, stage, ruleset["funnel"]):
            _results.print(sentence)
    # Lines are left whole, so that an option in them can be copied.
    _results.print(_risk_sentence(ruleset["framingham"]), soft_wrap=True)
    measures = [_measure_phrase(measure) for measure in ruleset["important_measures"] or ()]
    if measures:
        _results.print(f"Important measures: {', '.join(measures[:_MEASURES_SHOWN])}.")
    not_repeated = (*_HIDDEN_NOTICES, *_LEADING_NOTICES)
    _print_notices([notice for notice in ruleset["warnings"] if notice["code"] not in not_repeated])


def _list_of_findings(rules: Sequence[Json], ruleset: Json) -> Padding:
    """Each finding on three lines, since its figures are too many for a row of a narrow terminal."""
    listing = Table.grid(padding=(0, 1))
    listing.add_column(justify="right", no_wrap=True)
    listing.add_column(overflow="fold")
    for rule in rules:
        heading = Text(printable(rule["text"]), style="bold")
        if did_not_hold(rule, ruleset["spec"]["alpha"]):
            heading.append("  DID NOT HOLD on the held-out rows", style="red")
        listing.add_row(f"{rule['finding']['rank']}.", heading)
        listing.add_row("", Text(_rates_line(rule, ruleset["cohort"]["held_out"])))
        listing.add_row("", Text(printable(_effect_line(rule))))
    return Padding(listing, (1, 0), expand=False)


def _rates_line(rule: Json, held_out: int) -> str:
    tally = tally_of(rule)
    parts = [f"{tally.events}/{tally.patients} ({_share(tally.rate)}) against {_share(tally.others_rate)}"]
    if unknown := unknown_patients(rule, held_out):
        parts.append(f"{unknown:,} unknown")
    if new_rate := rule["finding"]["rate_in_new_patients"]:
        low, high = new_rate["interval"]
        parts.append(f"in new patients {_share(new_rate['value'])} ({_share(low)} to {_share(high)})")
    if rule["framingham"] and rule["framingham"]["mean_risk"] is not None:
        parts.append(f"Framingham {_risk_cell(rule['framingham']).strip()}")
    return "; ".join(parts)


def _effect_line(rule: Json) -> str:
    finding = rule["finding"]
    trend = finding["trend"]
    if trend:
        # The slope is what was tested. The rule's cut only shows it.
        column = rule["antecedent"][0]["column"]
        effect = f"odds ratio {_ratio(trend)} per {trend['step']:g} more in {column}"
    else:
        effect = f"odds ratio {_ratio(finding['independent_effect'])}"
    parts = [f"{finding['kind']}: {effect}", f"adjusted p {_p_value_cell(finding['p_adjusted'])}"]
    if finding["stability"] is not None:
        parts.append(f"stability {_share(finding['stability'])}")
    return "; ".join(parts)


def _ratio(effect: Json) -> str:
    low, high = effect["interval"]
    if None in (effect["value"], low, high):
        return "unknown"
    return f"{effect['value']:.2f} ({low:.2f} to {high:.2f})"


def _grid(rules: Sequence[Json], ruleset: Json) -> Table:
    tallies = [tally_of(rule) for rule in rules]
    unknowns = [unknown_patients(rule, ruleset["cohort"]["held_out"]) for rule in rules]
    columns = {
        "Events": [f"{tally.events}/{tally.patients}" for tally in tallies],
        "Rate": [_share(tally.rate) for tally in tallies],
        "Others": [_share(tally.others_rate) for tally in tallies],
    }
    if any(unknowns):
        columns["Unknown"] = [f"{unknown:,}" for unknown in unknowns]
    columns["Adjusted p"] = [_p_value_cell(rule["significance"]["p_adjusted"]) for rule in rules]
    if ruleset["framingham"]["model"] is not None:
        columns["Framingham"] = [_risk_cell(rule["framingham"]) for rule in rules]

    grid = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    grid.add_column("Rule", overflow="fold")
    for title in columns:
        grid.add_column(title, justify="right", no_wrap=True)
    for rule, *cells in zip(rules, *columns.values(), strict=True):
        grid.add_row(Text(printable(rule["text"])), *cells)
    return grid


def _share(share: float | None) -> str:
    return "-" if share is None else f"{share:.0%}"


def _p_value_cell(p_value: float | None) -> str:
    if p_value is None:
        return "-"
    if p_value == 0:
        return "<1e-300"
    return f"{p_value:.2g}"


def _risk_cell(risk: Json) -> str:
    if risk["mean_risk"] is None:
        return "-"
    return f"{risk['mean_risk']:.0%} {risk['band'] or ''}"


def _caption(rules: Sequence[Json], stage: str, funnel: Json) -> list[str]:
    finding = rules[0].get("finding")
    sentences = []
    if funnel["shortlist"] == 0:
        sentences.append(f"No rule made the shortlist, so these {stage} rules are not findings.")
    if rules[0]["holdout"]:
        sentences.append("Figures are from the held-out rows.")
    elif finding and finding["rate_in_new_patients"]:
        sentences.append(
            "Figures are from the mined rows. Only the rate in new patients allows for having been picked."
        )
    else:
        sentences.append("Figures are from the mined rows, so rates are likely to be lower in new patients.")
    if finding:
        sentences.append("Each odds ratio is given the other findings. Intervals are 95%.")
    if finding and finding["stability"] is not None:
        sentences.append("Stability is the share of reruns on resampled patients that found it again.")
    if funnel[stage] > len(rules):
        sentences.append(f"The first {len(rules)} {stage} rules are shown.")
    return sentences


def _measure_phrase(measure: Json) -> str:
    stability = measure.get("stability")
    return str(measure["name"]) if stability is None else f"{measure['name']} ({_share(stability)} of reruns)"


def _risk_sentence(risk: Json) -> str:
    if not risk["model"]:
        return printable(f"No Framingham risk: {risk['reason']}")
    meaning = f"Framingham: the patients' mean {risk['years']:g}-year risk of {risk['outcome']}, by {risk['model']}."
    return " ".join([meaning, *risk["assumptions"]])


def _print_notices(notices: Sequence[Json]) -> None:
    for notice in notices[:_NOTICES_SHOWN]:
        _results.print(printable(f"Note: {notice['message']}"), style="yellow", soft_wrap="--set " in notice["message"])
    if len(notices) > _NOTICES_SHOWN:
        _results.print(f"There are {len(notices) - _NOTICES_SHOWN} more notes.", style="yellow")
