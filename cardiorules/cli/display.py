"""Laying out a rule set on a terminal. The sentences come from `results.wording`."""

from collections.abc import Mapping, Sequence

from rich.console import Console
from rich.text import Text

from cardiorules.cli.failures import printable
from cardiorules.results.wording import retests, rules, score
from cardiorules.results.wording.numbers import as_opening, count, counted, ratio
from cardiorules.results.wording.study import Study
from cardiorules.results.wording.trust import Trust, overall, trust, verdict
from cardiorules.runtime.values import Json

messages = Console(stderr=True, markup=False, highlight=False, emoji=False)
"""The console for progress and other remarks, which stay out of a command's output."""
_results = Console(markup=False, highlight=False, emoji=False)

_WIDEST = 100
_NOTES_SHOWN = 10
_FACT_WIDTH = len("Adjusted for  ")
_INDENT = "    "
_COLOURS = {"firm": "green", "unsure": "yellow", "failed": "red"}


def print_dataset(dataset: Json, label: str) -> None:
    """Print the size of a `dataset`, which the user knows as `label`."""
    columns = dataset["columns"]
    size = f"{counted(dataset['rows'], 'row')}, {counted(len(columns), 'column')}"
    if [column["type"] for column in columns] == ["items"]:
        size = counted(dataset["rows"], "basket")
    _say(f"Read {label}: {size}.")


def print_gap() -> None:
    """Print an empty line."""
    _results.print()


def print_notes(notes: Sequence[Sequence[str]], label: str) -> None:
    """Print some `notes` after a `label`. Each is a message, and perhaps the flags that it calls for."""
    if notes:
        _results.print()
    for message, *flags in notes[:_NOTES_SHOWN]:
        _say(message, f"{label}: ", "yellow")
        for line in flags:
            # It is left whole, so that it can be copied.
            _results.print(_shown(" " * len(f"{label}: ") + line), soft_wrap=True)
    if len(notes) > _NOTES_SHOWN:
        _say(f"{counted(len(notes) - _NOTES_SHOWN, 'more is', 'more are')} not shown.", style="yellow")


def print_study(study: Study, leading: Sequence[Json], available: int, untested: Mapping[str, Sequence[str]]) -> None:
    """Print what a job studied and what it found.

    Args:
        study: Its rule set.
        leading: The rules to show, with their words.
        available: How many rules there are of their stage.
        untested: By its id, the heading and then the reasons of each earlier finding that could not be tested again.
    """
    _results.print()
    _say(study.title, style="bold")
    for heading, sentence in study.facts():
        # The line on reading names the data, and a warning names what was set aside.
        if heading not in ("Data", "Set aside"):
            _say(sentence, heading.ljust(_FACT_WIDTH))
    _results.print()
    _say(overall(study, leading), style="bold")

    shown = list(leading) if study.has_outcome or study.is_given else rules.without_mirrors(list(leading))
    if study.replication:
        _print_retested(shown, study, untested)
    else:
        for number, rule in enumerate(shown, 1):
            _print_rule(number, rule, study)

    closing = _legend(shown, study)
    if available > len(leading):
        closing.append(f"These are from the first {len(leading)} of {count(available)}. --output writes them all.")
    if len(shown) < len(leading):
        closing.append("A pair that goes both ways is listed once.")
    if study.noun != "basket":
        closing.append(" ".join(score.about_the_score(study)))
    if closing:
        _results.print()
    for paragraph in closing:
        _say(paragraph, style="dim")


def _print_rule(number: int, rule: Json, study: Study, first: Json | None = None) -> None:
    """Print one rule. If it was tested again, `first` is its entry in the summary's `replication`."""
    judged = trust(rule, study)
    kind = (first or rule.get("finding") or {}).get("kind")
    _print_heading(number, rules.with_its_class(rule, study), kind, judged)
    if first:
        _print_lines(*retests.side_by_side(first, rule, study))
    else:
        _print_lines(rules.rates(rule, study))
        _print_lines(_together(rules.effect(rule, study), rules.relative_risk(rule, study)))
    if first and first["verdict"] == "not-testable":
        _print_lines(first["reason"])
    elif first or rule.get("finding"):
        expected = None if judged.grade == "failed" else rules.in_new_patients(rule, study)
        _print_lines(_together(judged.sentence, expected))
    _print_lines(rules.over_time(rule, study), score.mean_risk(rule, study))
    if _has_strata(rule):
        _print_lines(rules.strata(rule, study))
        for level, item in zip(rule["words"]["strata"], rule["strata"]["items"], strict=True):
            _say(f"{as_opening(level)}: {study.effect_name} {ratio(item['effect'])}", f"{_INDENT}- ")


def _has_strata(rule: Json) -> bool:
    """Whether a rule has an effect in some group. One about the grouping column itself has none."""
    items = rule["strata"]["items"] if rule.get("strata") else []
    return any(item["effect"] and item["effect"]["value"] is not None for item in items)


def _print_retested(shown: Sequence[Json], study: Study, untested: Mapping[str, Sequence[str]]) -> None:
    """Print the earlier findings in their own order, which is that of the list that a reader has just seen."""
    assert study.replication is not None
    by_id = {rule["id"]: rule for rule in shown}
    for number, finding in enumerate(study.replication["findings"], 1):
        if finding["new"] is None:
            heading, *reasons = untested[finding["first"]["id"]]
            _print_heading(number, heading, finding["kind"], verdict(finding["verdict"], study))
            _print_lines(*reasons)
        elif finding["new"]["id"] in by_id:
            _print_rule(number, by_id[finding["new"]["id"]], study, finding)


def _legend(shown: Sequence[Json], study: Study) -> list[str]:
    """What is the same for many rules, and so is said once."""
    sentences = ["Intervals are 95%."] if shown else []
    # A finding that is tested again is listed as the kind that it first was.
    findings = study.replication["findings"] if study.replication else [rule.get("finding") or {} for rule in shown]
    for finding in findings:
        if about_its_kind := rules.kind({"finding": finding}):
            sentences.append(f"({finding['kind']}) {about_its_kind}")
    for rule in shown:
        if not rule.get("finding") and not study.replication:
            judged = trust(rule, study)
            sentences.append(f"[{judged.label}] {judged.sentence}")
    if any(map(_has_strata, shown)):
        sentences.append("Within a group, a rule is taken without the other findings, and a trend at its cut.")
    return list(dict.fromkeys(sentences))


def _print_heading(number: int, heading: str, kind: str | None, judged: Trust) -> None:
    line = Text(_shown(heading), style="bold")
    if kind and kind != "factor":
        line.append(f" ({kind})", style="not bold")
    line.append(f"  [{judged.label}]", style=_COLOURS[judged.grade])
    _results.print()
    _say(line, f"{number}.".ljust(len(_INDENT) - 1) + " ")


def _print_lines(*lines: str | None) -> None:
    for line in filter(None, lines):
        _say(line, _INDENT)


def _together(*sentences: str | None) -> str:
    return " ".join(filter(None, sentences))


def _say(text: str | Text, lead: str = "", style: str = "") -> None:
    """Print the `text` after a `lead`. On a terminal it wraps clear of the lead; in a pipe it stays one line."""
    body = text if isinstance(text, Text) else Text(_shown(text), style=style)
    lines = [body]
    if _results.is_terminal:
        lines = list(body.wrap(_results, max(min(_results.width, _WIDEST) - len(lead), 20), overflow="fold"))
    for line in lines:
        line.rstrip()
        _results.print(Text.assemble((lead, style), line), soft_wrap=True)
        lead = " " * len(lead)


def _shown(text: str) -> str:
    """The `text` with nothing that could steer the terminal, or that its encoding lacks."""
    return printable(text).encode(_results.encoding, "backslashreplace").decode(_results.encoding)
