"""The findings: as a list for the first screen, as a table, and in plots over time and by stratum."""

from collections.abc import Sequence
from typing import NamedTuple

from cardiorules.results.report import plots
from cardiorules.results.report.canvas import GREY, INK
from cardiorules.results.report.parts import Plot, Section, Table
from cardiorules.results.wording import rules
from cardiorules.results.wording.numbers import (
    NO_VALUE,
    as_opening,
    count,
    p_value,
    percent,
    percent_with_interval,
    ratio,
)
from cardiorules.results.wording.study import Study
from cardiorules.results.wording.trust import Trust, trust
from cardiorules.results.words import Words
from cardiorules.runtime.values import Json

_MOST_PLOTTED = 12
_ROWS_A_FOREST = 12
"""A longer forest is cut into several, so that each fits a printed page."""


class Entry(NamedTuple):
    """One finding on the first screen."""

    heading: str
    trust: Trust
    sentences: list[str]
    asides: list[str]
    cautions: Sequence[str] = ()


def entry_of(rule: Json, study: Study) -> Entry:
    """A rule in sentences."""
    judged = trust(rule, study)
    expected = None if judged.grade == "failed" else rules.in_new_patients(rule, study)
    return Entry(
        heading=rules.with_its_class(rule, study),
        trust=judged,
        sentences=list(filter(None, [rules.rates(rule, study), rules.effect(rule, study)])),
        asides=list(filter(None, [rules.kind(rule), judged.sentence, expected, rules.strata(rule, study)])),
        cautions=list(filter(None, [rules.reversal(rule, study), rules.over_time(rule, study)])),
    )


def label_of(number: int, rule: Json, study: Study) -> str:
    """A rule under its number in the list."""
    return f"{number}. {rules.with_its_class(rule, study)}"


def group_cell(events: int, patients: int, rate: float | None, study: Study) -> str:
    """A group's events and its rate. With follow-up the rate is a risk at the horizon, so it has its own column."""
    counts = f"{count(events)} of {count(patients)}"
    return counts if study.follow_up or rate is None else f"{counts} ({percent(rate)})"


def table_section(shown: Sequence[Json], study: Study) -> Section | None:
    """The table of findings, with a forest plot of what was tested."""
    if not shown:
        return None
    cells = [row for number, rule in enumerate(shown, 1) for row in _rows_of(number, rule, study)]
    rows = [[row.get(heading, "") for heading in cells[0]] for row in cells]
    caption = "Given rules" if study.is_given and not study.replication else "Findings"
    caption += " in the held-out rows" if study.held_out else ""
    table = Table("findings", caption, list(cells[0]), rows, _note(shown, study)).without_empty_columns()
    return Section("The figures", tables=[table], plots=[] if study.replication else _forests(shown, study))


def _rows_of(number: int, rule: Json, study: Study) -> list[dict[str, str]]:
    """A rule's row by heading. A trend has a second row, for the slope that was tested."""
    tally = rules.events_of(rule, study)
    rate, others_rate = rules.rates_of(rule, study)
    finding = rules.in_the_model(rule, study) or {}
    survival = rule.get("survival")
    unknown = rules.unknown_of(rule, study)
    new_rate = rules.new_rate(rule, study)
    independent = f"Independent {study.effect_name}"
    p_heading = "Corrected p" if study.is_corrected else "Uncorrected p"
    horizon = study.horizon if study.follow_up else ""
    row = {
        "Rule" if study.is_given or not study.has_outcome else "Finding": label_of(number, rule, study),
        "Events with it" if study.has_outcome else "With it": group_cell(tally.events, tally.patients, rate, study),
        "In the others": group_cell(tally.other_events, tally.others, others_rate, study),
        "Unknown": count(unknown) if unknown else "",
        f"Risk by {horizon}": percent_with_interval(rate, survival["interval"]) if survival else "",
        "Risk in the others": percent_with_interval(others_rate, survival["others_interval"]) if survival else "",
        _ratio_heading(study): "" if study.follow_up else ratio(rules.crude_ratio(rule, "relative_risk")),
        _alone_heading(study): ratio(rules.effect_alone(rule, study)) if study.has_outcome else "",
        independent: ratio(finding["independent_effect"]) if finding else "",
        p_heading: p_value(rules.p_of(rule)),
        "In new patients": percent_with_interval(new_rate["value"], new_rate["interval"]) if new_rate else "",
        "Stability": "" if finding.get("stability") is None else percent(finding["stability"]),
    }
    if not finding.get("trend"):
        return [row]
    slope = {next(iter(row)): f"{number}. For each {rule['words']['step']}", independent: ratio(finding["trend"])}
    return [row | {p_heading: ""}, slope | {p_heading: row[p_heading]}]


def _ratio_heading(study: Study) -> str:
    return "Relative risk" if study.has_outcome else "Ratio of shares"


def _alone_heading(study: Study) -> str:
    return f"{'Adjusted' if study.is_adjusted else 'Crude'} {study.effect_name}"


def _note(shown: Sequence[Json], study: Study) -> str:
    sentences = ["Intervals are 95%."]
    if study.follow_up:
        sentences.append("Events are those of all follow-up, so they are no share of the patients at any one time.")
    if any(rules.unknown_of(rule, study) for rule in shown):
        sentences.append("Unknown: left out for a missing value.")
    if study.is_adjusted:
        sentences.append(f"{as_opening(study.effect_name)}s are adjusted for {study.adjusters}.")
    if any(rule.get("finding") for rule in shown):
        sentences.append("An independent ratio allows for the other findings, and is what a finding's p-value tests.")
    return " ".join(sentences)


def _forests(shown: Sequence[Json], study: Study) -> list[Plot]:
    rows = []
    for number, rule in enumerate(shown, 1):
        label = label_of(number, rule, study)
        if rule["words"]["step"]:
            label = label_of(number, rule | {"words": _as_slope(rule["words"])}, study)
        judged = trust(rule, study)
        if judged.grade == "failed":
            label = f"{label} ({judged.label.lower()})"
        effect = rules.tested_effect(rule, study) or {"value": None, "interval": [None, None]}
        rows.append(plots.ForestRow(label, effect, GREY if judged.grade == "failed" else INK))
    name = as_opening(study.effect_name) if study.has_outcome else "Ratio of shares"
    caption = "Each effect as the list above gives it."
    return forests("effects", caption, rows, f"{name} with its 95% interval")


def _as_slope(words: Json) -> Json:
    return words | {"conditions": f"For each {words['step']}"}


def forests(name: str, caption: str, rows: Sequence[plots.ForestRow], axis_title: str) -> list[Plot]:
    """One forest plot of these `rows`, or several if they are many. The others are as `Plot` and `forest` take them."""
    pieces = [rows[start : start + _ROWS_A_FOREST] for start in range(0, len(rows), _ROWS_A_FOREST)]
    return [
        Plot(f"{name}-{place}" if place > 1 else name, caption, plots.forest(piece, axis_title, among=rows))
        for place, piece in enumerate(pieces, 1)
    ]


def curves_section(shown: Sequence[Json], study: Study) -> Section | None:
    """Each finding's risk over time."""
    numbered = [(number, rule) for number, rule in enumerate(shown, 1) if rule.get("curves")]
    numbered = [(number, rule) for number, rule in numbered if rule["curves"]["covered"]["at_risk"][0]]
    if not numbered or not study.follow_up:
        return None
    outcome = study.spec["outcome"]
    unit = f"Follow-up in {outcome['unit'] or study.time(0).removeprefix('0 ')}"
    risk_name = f"Risk of {study.words['outcome']}"
    drawn = []
    for number, rule in numbered[:_MOST_PLOTTED]:
        title = label_of(number, rule, study)
        svg = plots.curves(rule["curves"], study.follow_up["horizon"], title, risk_name, unit)
        drawn.append(Plot(f"curves-{number}", rules.over_time(rule, study) or "", svg))
    method = "cumulative incidence" if study.words["competing"] else "one minus the Kaplan-Meier estimate"
    sentences = [f"Each curve is {method}, read at round times and not adjusted."]
    sentences.append(f"The dotted line is at {study.horizon}.")
    if len(numbered) > _MOST_PLOTTED:
        sentences.append(f"The first {_MOST_PLOTTED} are drawn.")
    return Section("Risk over time", [" ".join(sentences)], plots=drawn)


def strata_section(shown: Sequence[Json], study: Study, words: Words) -> Section | None:
    """Each finding in each level of the job's `by` column."""
    numbered = [(number, rule) for number, rule in enumerate(shown, 1) if rules.strata(rule, study)][:_MOST_PLOTTED]
    if not numbered:
        return None
    by = study.spec["by"]
    axis_title = f"{_alone_heading(study)} with its 95% interval"
    drawn = []
    rows = []
    for number, rule in numbered:
        label = label_of(number, rule, study)
        rows.append([label, *[""] * 5, p_value(rule["strata"]["p_heterogeneity"])])
        forest_rows = [plots.ForestRow(label)]
        for item in rule["strata"]["items"]:
            level = as_opening(words.level(by, item["value"]))
            forest_rows.append(plots.ForestRow(level, item["effect"], GREY))
            rows.append([f"{number}. {level}", *_stratum_cells(rule, item, study), ratio(item["effect"]), ""])
        drawn += forests(f"strata-{number}", f"{number}. {rules.strata(rule, study)}", forest_rows, axis_title)

    horizon = study.horizon if study.follow_up else ""
    headings = ["Finding and group", "Events with it", "In the others", f"Risk by {horizon}", "Risk in the others"]
    headings += [_alone_heading(study), "p for a difference"]
    table = Table("strata", f"Findings by {study.column(by)}", headings, rows).without_empty_columns()
    sentence = "Each rule is set against the others of its group, without the other findings. A trend is at its cut."
    return Section(f"By {study.column(by)}", [sentence], [table], drawn)


def _stratum_cells(rule: Json, item: Json, study: Study) -> list[str]:
    tally = rules.events_of(rule | {"holdout": None, "counts": item["counts"]}, study)
    survival = item["survival"]
    return [
        group_cell(tally.events, tally.patients, tally.rate, study) if tally.patients else NO_VALUE,
        group_cell(tally.other_events, tally.others, tally.others_rate, study) if tally.others else NO_VALUE,
        percent(survival["risk"]) if survival else "",
        percent(survival["others"]) if survival else "",
    ]
