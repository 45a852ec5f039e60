"""The last part of the report, for whoever runs or checks the analysis."""

from collections.abc import Sequence

from cardiorules.results.report.findings import group_cell
from cardiorules.results.report.parts import Section, Table
from cardiorules.results.wording import rules
from cardiorules.results.wording.numbers import NO_VALUE, as_opening, count, figure, joined, p_value, percent, ratio
from cardiorules.results.wording.study import Study
from cardiorules.results.words import Words
from cardiorules.runtime.values import Json
from cardiorules.stats.measures import MEASURES

_MOST_MEASURES = 6
_MOST_NAMED = 20
_MEASURE_TREE_AIMS = {
    "significant": "the significant rules from the rest",
    "risk_band": "the rules' bands of risk apart",
    "class": "the rules' classes apart",
}


def search_section(further: Sequence[Json], available: int, study: Study) -> Section:
    """How many rules reached each stage, and the first few `further` ones of all that are `available`."""
    funnel = study.funnel
    meanings = {
        "tested": "Found" if funnel["significant"] is None else "Tested",
        "significant": "Passed the significance test" + ("" if study.is_corrected else ", with no correction"),
        "productive": "Also stronger than any simpler form of the rule",
        "shortlist": "Chosen as findings" if study.has_outcome else "Chosen as saying different things",
    }
    rows = [[meaning, count(funnel[stage])] for stage, meaning in meanings.items() if funnel[stage] is not None]
    note = "Every line counts the findings, whatever their own tests." if study.seeks_findings else ""
    tables = [Table("stages", "Rules at each stage", ["Stage", "Rules"], rows, note if funnel["shortlist"] else "")]
    if further:
        tables.append(_further_rules(further, available, study))
    if study.ruleset["important_measures"] and funnel["significant"]:
        tables.append(_measures(study))
    unused = [notice["column"] for notice in study.ruleset["warnings"] if notice["code"] == "left-out"]
    sentence = f"Not searched, as identifiers, dates, free text or constants: {joined(unused, _MOST_NAMED)}."
    return Section("The search in detail", [sentence] if unused else [], tables)


def _further_rules(further: Sequence[Json], available: int, study: Study) -> Table:
    is_tested = study.funnel["significant"] is not None
    kind = "further significant rules" if is_tested and not study.is_given else "further rules"
    caption = f"{count(len(further))} of the {count(available)} {kind}"
    if len(further) == available:
        caption = as_opening(kind)
    horizon = study.horizon if study.follow_up else ""
    headings = ["Rule", "Events with it" if study.has_outcome else "With it", "In the others", "Unknown"]
    headings += [f"Risk by {horizon}", "Relative risk" if study.has_outcome else "Ratio of shares"]
    headings += [as_opening(study.effect_name), "Corrected p" if study.is_corrected else "Uncorrected p"]
    note = "Each is taken alone, so many say the same thing. The export of rules has them all."
    if not is_tested:
        note = "They were chosen by these same outcomes and not tested, so the figures flatter them."
    if not study.has_outcome and not study.is_given:
        note += " A pair that goes both ways is listed once."
    if study.held_out:
        note += " Figures are from the held-out rows."
    rows = [_row(rule, study) for rule in further]
    return Table("rules", caption, headings, rows, note, is_sortable=True).without_empty_columns()


def _row(rule: Json, study: Study) -> list[str]:
    tally = rules.events_of(rule, study)
    rate, others_rate = rules.rates_of(rule, study)
    unknown = rules.unknown_of(rule, study)
    p = rule["significance"]["p_adjusted"]
    has_own_effect = study.follow_up or study.is_adjusted
    return [
        rules.with_its_class(rule, study),
        group_cell(tally.events, tally.patients, rate, study),
        group_cell(tally.other_events, tally.others, others_rate, study),
        count(unknown) if unknown else "",
        percent(rate) if rule.get("survival") else "",
        "" if study.follow_up else ratio(rules.crude_ratio(rule, "relative_risk")),
        ratio(rule["effect"]) if has_own_effect and rule.get("effect") else "",
        "" if p is None else p_value(p),
    ]


def _measures(study: Study) -> Table:
    rows = [
        [
            as_opening(measure["name"].replace("_", " ")),
            MEASURES[measure["name"]].meaning,
            "" if measure.get("stability") is None else percent(measure["stability"]),
            ", ".join(figure(one["min"], NO_VALUE) for one in measure["bins"]),
        ]
        for measure in study.ruleset["important_measures"][:_MOST_MEASURES]
    ]
    caption = f"Measures that best tell {_MEASURE_TREE_AIMS[study.spec['measure_tree']['label']]}"
    headings = ["Measure", "Meaning", "Stability", "Levels begin at"]
    note = "These describe the rules, not the patients."
    return Table("measures", caption, headings, rows, note, is_text=True).without_empty_columns()


def names_section(names: Sequence[str], words: Words) -> Section | None:
    """The table's own name of each of these columns that the report calls something else."""
    rows = [[as_opening(words.column(name)), name, words.label(name) or ""] for name in names]
    rows = [row for row in rows if row[2] or row[0].casefold() != row[1].replace("_", " ").casefold()]
    if not rows:
        return None
    headings = ["In this report", "Column", "Label in the file"]
    table = Table("columns", "Names in this report and in the data", headings, rows, is_text=True)
    return Section("What the columns are", tables=[table.without_empty_columns()])
