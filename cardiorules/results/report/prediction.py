"""The risk score, the points table, and how well each predicts."""

import math
from collections.abc import Sequence

from cardiorules.results.overview.calibration import Calibration
from cardiorules.results.report import plots
from cardiorules.results.report.findings import label_of
from cardiorules.results.report.parts import Plot, Section, Table
from cardiorules.results.wording import score
from cardiorules.results.wording.numbers import as_opening, count, figure, percent, percent_with_interval
from cardiorules.results.wording.study import Study
from cardiorules.results.wording.trust import trust
from cardiorules.results.words import Words
from cardiorules.runtime.values import Json

_MOST_POINTS_TABLES = 6
_TELLING_RISKS = (0.002, 0.998)
"""Beyond these, a long run of totals would all say the same."""
_A_YEAR = {"hours": 8766, "days": 365.25, "weeks": 52.18, "months": 12, "years": 1}


def score_section(shown: Sequence[Json], calibration: Calibration | None, study: Study) -> Section | None:
    """The cohort's score, what each finding adds to it, and its calibration."""
    paragraphs = [" ".join(score.about_the_score(study))]
    risk = study.ruleset["framingham"]
    if not paragraphs[0]:
        return None
    heading = f"The {study.words['score']['name']} score"
    if not risk["model"]:
        return Section(heading, paragraphs)

    runs_against = score.runs_against_the_score(study) or _falls(calibration)
    rows = []
    for number, rule in enumerate(shown, 1):
        beyond = None if runs_against or trust(rule, study).grade == "failed" else score.beyond_the_score(rule, study)
        if mean := score.mean_risk(rule, study):
            rows.append([label_of(number, rule, study), " ".join(filter(None, [mean, beyond]))])
    note = "Mean risks are of the rows that were searched, and events of those held out." if study.held_out else ""
    headings = ["Patients with", "Their score"]
    tables = [Table("score", "The findings beside the score", headings, rows, note, is_text=True)] if rows else []
    if runs_against:
        paragraphs.append("The score predicts disease, and this outcome does not rise with it. They are not compared.")
    elif calibration:
        table, plot = _score_calibration(calibration, study)
        return Section(heading, paragraphs, [*tables, table], [plot])
    return Section(heading, paragraphs, tables)


def _falls(calibration: Calibration | None) -> bool:
    """Whether the event is clearly rarer in the group of the highest scores than in that of the lowest."""
    if calibration is None:
        return False
    lowest_from, _ = calibration["groups"][0]["interval"]
    _, highest_to = calibration["groups"][-1]["interval"]
    return lowest_from is not None and highest_to is not None and highest_to < lowest_from


def _score_calibration(calibration: Calibration, study: Study) -> tuple[Table, Plot]:
    years = study.ruleset["framingham"]["years"]
    predicted = f"Mean {figure(years)}-year {study.words['score']['name']} risk"
    is_same_time = True
    if study.follow_up:
        a_year = _A_YEAR.get(study.spec["outcome"]["unit"], math.nan)
        is_same_time = math.isclose(study.follow_up["horizon"] / a_year, years, rel_tol=0.02)
    caveat = "The score is of another time, so only the order of the groups can be compared."
    if is_same_time:
        caveat = "On the dashed line they agree, as they should only if this is the score's own outcome and time."
    return _calibration(calibration, predicted, caveat, is_same_time, study)


def _calibration(
    calibration: Calibration, predicted: str, caveat: str, with_diagonal: bool, study: Study
) -> tuple[Table, Plot]:
    outcome = study.words["classes"][calibration["label"]]
    observed = f"Observed risk by {study.horizon}" if study.follow_up else "Observed rate"
    rows = [
        [
            f"Group {number}",
            count(group["patients"]),
            count(group["events"]),
            percent(group["predicted"]),
            percent_with_interval(group["observed"], group["interval"]),
        ]
        for number, group in enumerate(calibration["groups"], 1)
    ]
    headings = ["From low risk to high", "Patients", "Events in all follow-up" if study.follow_up else "Events"]
    note = "" if calibration["c_statistic"] is None else f"The c statistic is {calibration['c_statistic']:.2f}."
    name = f"calibration-of-{calibration['of']}"
    caption = f"Calibration of the {calibration['of']}{' in the held-out rows' if study.held_out else ''}"
    table = Table(name, caption, [*headings, predicted, observed], rows, note)
    groups = [dict(group) for group in calibration["groups"]]
    svg = plots.calibration(groups, predicted, f"{observed}: {outcome}", with_diagonal)
    return table, Plot(f"{name}-plot", f"{caption}, with 95% intervals. {caveat}", svg)


def points_section(calibration: Calibration | None, study: Study, words: Words) -> Section | None:
    """The additive classifier's points and risks or, of any other classifier, its accuracy."""
    classifier = study.ruleset.get("classifier")
    if not classifier:
        return None
    by_class = classifier.get("points")
    if not by_class:
        return Section("The classifier", [accuracy(classifier["correctly_classified"], study)])
    sentences = [
        "Add up a patient's points, each line rounded to a whole number. Ten points double the odds.",
        "The lines were chosen to predict, not tested as findings, and the risks are those of this cohort.",
    ]
    if len(by_class) > 1:
        sentences.append("Each class has its own table: divide its risk by the sum of all the classes' risks.")
    if len(by_class) > _MOST_POINTS_TABLES:
        sentences.append(f"The first {_MOST_POINTS_TABLES} classes are shown.")
    tables = []
    for number, points in enumerate(by_class[:_MOST_POINTS_TABLES], 1):
        tables += _points_tables(number, points, study, words)
    drawn = []
    if calibration:
        caveat = "On the dashed line they agree."
        if not study.held_out:
            caveat += " The points were fitted to these same patients, so expect worse in others."
        table, plot = _calibration(calibration, "Mean risk by the points", caveat, True, study)
        tables.append(table)
        drawn.append(plot)
    return Section("Points and risk", [" ".join(sentences)], tables, drawn)


def _points_tables(number: int, points: Json, study: Study, words: Words) -> list[Table]:
    values = [one["value"] for one in study.cohort["classes"]]
    outcome = study.words["classes"][values.index(points["class"])]
    terms = [[_term(term, words), str(term["points"]), str(term["if_unknown"])] for term in points["terms"]]
    terms = terms or [["No column predicts it, so every total is 0", "0", "0"]]
    least, most = _TELLING_RISKS
    telling = [row for row in points["risks"] if least <= row["risk"] <= most] or points["risks"]
    risks = [[str(row["total"]), percent(row["risk"])] for row in telling]
    return [
        Table(f"points-{number}", f"Points for {outcome}", ["Line", "Points", "If unknown"], terms),
        Table(f"risks-{number}", f"Chance of {outcome} by total", ["Total", "Chance"], risks),
    ]


def _term(term: Json, words: Words) -> str:
    scale = term["scale"]
    if not scale:
        return as_opening(words.conditions(term["conditions"]))
    name = scale["column"]
    step = words.amount(name, scale["step"])
    return f"{as_opening(words.column(name))}, for each {step} above {scale['low']:.10g}, up to {scale['high']:.10g}"


def accuracy(correct: Json, study: Study) -> str:
    """How many patients a tree or a classifier gets `correct`, beside what no model at all would."""
    largest = max(one["rows"] for one in study.cohort["classes"]) / study.size
    held_out = f", and for {percent(correct['holdout'])} of those held out" if study.held_out else ""
    return (
        f"It names the right class for {percent(correct['train'])} of the patients that it was made from{held_out}. "
        f"Always naming the commonest class would be right for {percent(largest)}."
    )
