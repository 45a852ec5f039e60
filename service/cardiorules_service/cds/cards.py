"""The card that a clinician sees."""

import re
import uuid
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from cardiorules.backend.records import Row
from cardiorules.clinical.concepts import wording
from cardiorules.clinical.fhir.assessment import percent
from cardiorules.clinical.fhir.chart import Chart
from cardiorules.clinical.models import MODELS
from cardiorules.clinical.patients import RiskAnswer
from cardiorules.results.tallies import did_not_hold, tally_of
from cardiorules.runtime.values import Json

_MOST_RULES = 3
_LONGEST_SUMMARY = 139
_ENTITIES = {"<": "&lt;", ">": "&gt;", "&": "&amp;"}
_MARKUP = re.compile(
    r"[\\`*_{}\[\]()#!|~$<>&]"  # inline markup, anywhere
    r"|^[-+=]"  # the start of a list, or the line under a heading
    r"|(?<=\d)\.(?= )"  # the dot of a numbered list
)
_INSIDE_ADDRESS = re.compile(r"(?i)(?<=:)(?=//)|(?<=www)(?=\.)|(?<=\S)(?=@)")


def escaped(text: object) -> str:
    """The text on one line, escaped so that Markdown shows it as it is."""
    one_line = " ".join(str(text).split())
    inert = _MARKUP.sub(lambda markup: _ENTITIES.get(markup[0], f"\\{markup[0]}"), one_line)
    # GitHub's Markdown makes links of bare addresses, unless an invisible character breaks them.
    return _INSIDE_ADDRESS.sub("\N{WORD JOINER}", inert)


def risk_card(chart: Chart) -> Json | None:
    """The card with a chart's risk, or None for a patient who has died."""
    if chart.deceased:
        return None
    risk = chart.risk()
    paragraphs = [_risk_paragraph(risk), *_evidence_paragraphs(chart, chart.used_by(risk), risk)]
    return _card(_headline(risk), risk, paragraphs)


def rules_card(chart: Chart, publication: Row, matches: Sequence[Mapping[str, Any]], alpha: float) -> Json | None:
    """The card with the published rules that fit a patient, and their risk.

    Args:
        chart: The patient's chart.
        publication: The publication's current version.
        matches: The matcher's answer for each age that the patient may have. A rule must fit at all of them.
        alpha: The level at which the rule set's job tested its rules.

    Returns:
        None where the patient is not known to be in the population, or where no rule fits or could fit.
    """
    if not all(match["eligible"] for match in matches):
        return None
    rules = [rule for rule in matches[0]["matched"] if all(rule in match["matched"] for match in matches)]
    unknowns = _deciding_unknowns(matches, len(rules))
    if not rules and not unknowns:
        return None

    published = publication.description
    risk = chart.risk()
    paragraphs = [
        f"**{escaped(published['title'])}**, version {publication.version}. Outcome: {escaped(published['outcome'])}. "
        f"Population: {escaped(published['population']['description'])}.",
        "\n".join(rule_line(rule, alpha) for rule in rules[:_MOST_RULES]),
    ]
    if unknowns:
        paragraphs.append(f"Other rules are undecided without {escaped(', '.join(unknowns))}.")
    paragraphs.append("Rules describe a cohort. They are not this patient's risk, and do not replace the score.")
    paragraphs.append(_risk_paragraph(risk))
    concepts = dict.fromkeys([*chart.used_by(risk), *published["concepts"]])
    paragraphs += _evidence_paragraphs(chart, concepts, risk)
    return _card(f"{_how_many_fit(len(rules))}. {_headline(risk)}", risk, paragraphs)


def _deciding_unknowns(matches: Sequence[Mapping[str, Any]], fitting_rules: int) -> list[str]:
    """What would have to be known to decide the rules that may yet fit."""
    unknowns = [name for match in matches for rule in match["undecided"] for name in rule["missing"]]
    if any(len(match["matched"]) > fitting_rules for match in matches):
        unknowns.append("the exact age")
    return list(dict.fromkeys(unknowns))


def _how_many_fit(count: int) -> str:
    if count == 0:
        return "No mined rule is known to fit"
    return "1 mined rule fits" if count == 1 else f"{count} mined rules fit"


def _card(summary: str, risk: RiskAnswer, paragraphs: Iterable[str]) -> Json:
    # A ten-year risk is never an emergency, so no card is `critical`.
    is_warning = risk["band"] == "high" or _is_established(risk)
    return {
        "uuid": str(uuid.uuid4()),
        "summary": summary[:_LONGEST_SUMMARY],
        "detail": "\n\n".join(paragraph for paragraph in paragraphs if paragraph),
        "indicator": "warning" if is_warning else "info",
        "source": {"label": "cardiorules"},
    }


def _is_established(risk: RiskAnswer) -> bool:
    return any(reason["code"] == "established-disease" for reason in risk["reasons"])


def _headline(risk: RiskAnswer) -> str:
    if _is_established(risk):
        return "Established cardiovascular disease: the Framingham score does not apply"
    if risk["risk"] is None:
        missing = [reason["field"] for reason in risk["reasons"] if reason["code"] == "missing"]
        unknown = ", ".join(wording(concept) for concept in missing if concept)
        return f"No Framingham risk: {unknown} unknown" if unknown else "No Framingham risk can be given"
    kind = "cardiovascular" if risk["outcome"].startswith("cardiovascular") else "coronary"
    return f"Framingham {risk['years']}-year {kind} risk {percent(risk['risk'])} ({risk['band']})"


def _risk_paragraph(risk: RiskAnswer) -> str:
    if risk["risk"] is None:
        return escaped(" ".join(reason["message"] for reason in risk["reasons"]))
    about = f"of a first event within {risk['years']} years: {risk['outcome']}. {MODELS[risk['model']].source}"
    return f"**{percent(risk['risk'])}** risk {escaped(about)} ({escaped(risk['model'])})."


def _evidence_paragraphs(chart: Chart, concepts: Collection[str], risk: RiskAnswer) -> list[str]:
    sections = {
        "Values used": [chart.shown(concept) for concept in concepts if concept in chart.evidence],
        "Assumptions and conflicts": [*chart.notes_on(concepts), *risk["assumptions"]],
    }
    paragraphs = []
    for title, lines in sections.items():
        if lines:
            bullets = "\n".join(f"- {escaped(line)}" for line in lines)
            paragraphs.append(f"{title}:\n\n{bullets}")
    return paragraphs


def rule_line(rule: Mapping[str, Any], alpha: float) -> str:
    """A matched rule as an item of a list, with the best estimate of its rate and whether it held at `alpha`."""
    text = escaped(rule["text"])
    if not rule["holdout"]:
        return f"- {text}: {_mined_rate(rule)}{_against_others(rule)}. **Not validated** on held-out patients."
    if not tally_of(rule).patients:
        return f"- {text}: **not validated**; no held-out patient met its conditions."
    line = f"- {text}: {_held_out_rate(rule)}{_against_others(rule)}."
    if rule["stage"] == "tested" or did_not_hold(rule, alpha):
        return f"{line} Not significant."
    return line


def _held_out_rate(rule: Mapping[str, Any]) -> str:
    tally = tally_of(rule)
    interval = _interval(*rule["holdout"]["interval"])
    return f"{tally.events} of {tally.patients} held-out patients ({tally.rate:.0%}, {interval})"


def _mined_rate(rule: Mapping[str, Any]) -> str:
    """The rate corrected for the rule's having been picked, if it has one, and otherwise the rate as counted."""
    tally = tally_of(rule)
    counted = f"{tally.events} of {tally.patients} mined patients"
    corrected = rule["finding"] and rule["finding"]["rate_in_new_patients"]
    if corrected:
        interval = _interval(*corrected["interval"])
        return f"{corrected['value']:.0%} expected in new patients ({interval}; corrected from {counted})"
    return counted if tally.rate is None else f"{counted} ({tally.rate:.0%})"


def _against_others(rule: Mapping[str, Any]) -> str:
    rate = tally_of(rule).others_rate
    if rate is None:
        return ""
    leaves_some_out = rule["unknown"] and rule["unknown"]["patients"]
    others = "the others whose values are known" if leaves_some_out else "the others"
    return f", against {rate:.0%} of {others}"


def _interval(low: float, high: float) -> str:
    return f"95% interval {low:.0%} to {high:.0%}"
