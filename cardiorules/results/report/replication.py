"""The first cohort against the new one."""

from collections.abc import Sequence
from typing import NamedTuple

from cardiorules.results.report.canvas import BLUE, RED
from cardiorules.results.report.findings import Entry, forests
from cardiorules.results.report.parts import Section, Table
from cardiorules.results.report.plots import ForestRow
from cardiorules.results.tallies import tally_of
from cardiorules.results.wording.notices import Note
from cardiorules.results.wording.numbers import NO_VALUE, as_opening, count, p_value, percent, ratio
from cardiorules.results.wording.retests import effect_in
from cardiorules.results.wording.study import Study
from cardiorules.results.wording.trust import verdict
from cardiorules.results.words import Words
from cardiorules.runtime.values import Json


class Retested(NamedTuple):
    """One of the summary's `replication.findings`, under its number in the report."""

    number: int
    finding: Json


def in_order_of(shown: Sequence[Json], study: Study) -> list[Retested]:
    """The re-tested findings of the `shown` rules, in their order, and then those that could not be carried over."""
    findings = study.replication["findings"] if study.replication else []
    by_id = {finding["new"]["id"]: finding for finding in findings if finding["new"]}
    carried = [Retested(number, by_id[rule["id"]]) for number, rule in enumerate(shown, 1) if rule["id"] in by_id]
    lost = [finding for finding in findings if not finding["new"]]
    return [*carried, *(Retested(number, finding) for number, finding in enumerate(lost, len(shown) + 1))]


def entry_of(finding: Json, study: Study, words: Words) -> Entry:
    """A `finding` that could not be carried over, for the first screen."""
    judged = verdict(finding["verdict"], study)
    reason = Note(finding["verdict"], finding["reason"]).plain
    return Entry(as_opening(conditions_of(finding, words)), judged, [reason], [])


def replication_section(retested: list[Retested], study: Study, words: Words) -> Section | None:
    """Each earlier finding with its figures in both cohorts, and its verdict."""
    if not study.replication or not retested:
        return None
    rows = []
    forest_rows = []
    for number, finding in retested:
        first, new = finding["first"], finding["new"]
        label = f"{number}. {as_opening(_label(finding, words))}"
        judged = verdict(finding["verdict"], study)
        figures = [_rates(first), _rates(new), ratio(effect_in(first)), ratio(effect_in(new))]
        rows.append([label, *figures, p_value(finding["p_adjusted"]), judged.label])
        if new:
            forest_rows.append(ForestRow(f"{label} ({judged.label.lower()})"))
            for name, side, colour in (("First cohort", first, BLUE), ("This cohort", new, RED)):
                forest_rows.append(ForestRow(name, effect_in(side) or {"value": None, "interval": [None] * 2}, colour))

    first_measure = _measure([finding["first"] for _, finding in retested]) or study.effect_name
    headings = ["Finding", "First cohort", "This cohort", f"First {first_measure}", f"New {study.effect_name}"]
    headings += ["Corrected p" if study.is_corrected else "Uncorrected p", "Verdict"]
    table = Table("replication", "First against new cohort", headings, rows, _note(retested))
    if not study.replication["comparable_effects"]:
        sentence = "The two analyses differ in their measure or adjustment, so compare only the directions of effects."
        return Section("First against new cohort", [sentence], [table])
    axis_title = f"{as_opening(study.effect_name)} with its 95% interval"
    caption = "An effect that a search picked is usually smaller when it is tested again."
    drawn = forests("cohorts", caption, forest_rows, axis_title)
    return Section("First against new cohort", tables=[table], plots=drawn)


def conditions_of(finding: Json, words: Words) -> str:
    """A re-tested `finding` in this dataset's words or, if it could not be carried over, by the first one's columns."""
    if finding["new"]:
        return words.conditions(finding["new"]["antecedent"])
    return words.conditions_of_another_table(finding["first"]["antecedent"])


def _label(finding: Json, words: Words) -> str:
    figures = finding["new"] or finding["first"]
    label = conditions_of(finding, words)
    if not figures["trend"]:
        return label
    step = words.of_rule(figures)["step"] if finding["new"] else f"rise of {figures['trend']['step']:g}"
    return f"{label}; ratios for each {step}"


def _measure(sides: list[Json]) -> str | None:
    effects = filter(None, map(effect_in, sides))
    return next((effect["measure"].replace("_", " ") for effect in effects), None)


def _rates(figures: Json | None) -> str:
    if figures is None:
        return NO_VALUE
    patients = tally_of({"holdout": None, "counts": figures["counts"]}).patients
    return f"{percent(figures['rate'])} of {count(patients)} (others {percent(figures['others_rate'])})"


def _note(retested: list[Retested]) -> str:
    sides = [finding[side] for _, finding in retested for side in ("first", "new") if finding[side]]
    is_timed = any(side["survival"] for side in sides)
    rate = "its rate or, with follow-up, its risk at that analysis's horizon" if is_timed else "its rate"
    return f"Each cohort shows the number of patients who meet the rule, with {rate}. Intervals are 95%."
