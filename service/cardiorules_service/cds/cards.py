"""The card that a clinician sees."""

import re
import uuid
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from cardiorules.backend.records import Row
from cardiorules.clinical.fhir.assessment import percent
from cardiorules.clinical.fhir.chart import Chart, words
from cardiorules.clinical.models import MODELS

Card = dict[str, Any]

_MOST_RULES = 3
_LONGEST_SUMMARY = 139
_ENTITIES = {"<": "&lt;", ">": "&gt;", "&": "&amp;"}


def escaped(text: object) -> str:
    """Text that stays text in Markdown, links that GitHub would make of bare addresses included."""
    one_line = " ".join(str(text).split())
    inert = re.sub(
        r"[\\`*_{}\[\]()#!|~$<>&]|^[-+=]|(?<=\d)\.(?= )", lambda m: _ENTITIES.get(m[0], f"\\{m[0]}"), one_line
    )
    return re.sub(r"(?i)(?<=:)(?=//)|(?<=www)(?=\.)|(?<=\S)(?=@)", "\N{WORD JOINER}", inert)


def risk_card(chart: Chart) -> Card | None:
    if chart.deceased:
        return None
    risk = chart.risk()
    return _card(_headline(risk), risk, [_risk_paragraph(risk), *_evidence(chart, chart.used_by(risk), risk)])


def rules_card(chart: Chart, publication: Row, matches: Sequence[Mapping[str, Any]]) -> Card | None:
    """`matches` has one entry for each age that the patient may have; a rule must fit at both."""
    if not all(match["eligible"] for match in matches):
        return None
    rules = [rule for rule in matches[0]["matched"] if all(rule in match["matched"] for match in matches)]
    missing = dict.fromkeys(name for match in matches for rule in match["undecided"] for name in rule["missing"])
    missing |= dict.fromkeys(["the exact age"] * any(len(match["matched"]) > len(rules) for match in matches))
    if not rules and not missing:
        return None
    facts, risk = publication.description, chart.risk()
    fitting = {0: "No mined rule is known to fit", 1: "1 mined rule fits"}.get(
        len(rules), f"{len(rules)} mined rules fit"
    )
    paragraphs = [
        f"**{escaped(facts['title'])}**, version {publication.version}. Outcome: {escaped(facts['outcome'])}. "
        f"Population: {escaped(facts['population']['description'])}.",
        "\n".join(map(_rule_line, rules[:_MOST_RULES])),
        f"Other rules are undecided without {escaped(', '.join(missing))}." * bool(missing),
        "Rules describe a cohort. They are not this patient's risk, and do not replace the score.",
        _risk_paragraph(risk),
        *_evidence(chart, dict.fromkeys([*chart.used_by(risk), *facts["concepts"]]), risk),
    ]
    return _card(f"{fitting}. {_headline(risk)}", risk, paragraphs)


def _card(summary: str, risk: Mapping[str, Any], paragraphs: Iterable[str]) -> Card:
    # A ten-year risk is never an emergency, so no card is `critical`.
    return {
        "uuid": str(uuid.uuid4()),
        "summary": summary[:_LONGEST_SUMMARY],
        "detail": "\n\n".join(filter(None, paragraphs)),
        "indicator": "warning" if risk["band"] == "high" or _is_established(risk) else "info",
        "source": {"label": "cardiorules"},
    }


def _is_established(risk: Mapping[str, Any]) -> bool:
    return any(reason["code"] == "established-disease" for reason in risk["reasons"])


def _headline(risk: Mapping[str, Any]) -> str:
    if _is_established(risk):
        return "Established cardiovascular disease: the Framingham score does not apply"
    if risk["risk"] is None:
        lacking = [
            words(reason["field"]) for reason in risk["reasons"] if reason["code"] == "missing" and reason["field"]
        ]
        return "No Framingham risk" + (f": {', '.join(lacking)} unknown" if lacking else " can be given")
    kind = "cardiovascular" if risk["outcome"].startswith("cardiovascular") else "coronary"
    return f"Framingham {risk['years']}-year {kind} risk {percent(risk['risk'])} ({risk['band']})"


def _risk_paragraph(risk: Mapping[str, Any]) -> str:
    if risk["risk"] is None:
        return escaped(" ".join(reason["message"] for reason in risk["reasons"]))
    about = f"of a first event within {risk['years']} years: {risk['outcome']}. {MODELS[risk['model']].source}"
    return f"**{percent(risk['risk'])}** risk {escaped(about)} ({escaped(risk['model'])})."


def _evidence(chart: Chart, concepts: Collection[str], risk: Mapping[str, Any]) -> list[str]:
    sections = {
        "Values used": [chart.shown(concept) for concept in concepts if concept in chart.evidence],
        "Assumptions and conflicts": [*chart.notes_on(concepts), *risk["assumptions"]],
    }
    return [
        f"{title}:\n\n" + "\n".join(f"- {escaped(line)}" for line in lines)
        for title, lines in sections.items()
        if lines
    ]


def _rule_line(rule: Mapping[str, Any]) -> str:
    held = rule["holdout"]
    counts = held["counts"] if held else rule["counts"]
    covered, overall = counts["n11"] + counts["n10"], (counts["n11"] + counts["n01"]) / sum(counts.values())
    if not covered:
        return f"- {escaped(rule['text'])}: **not validated**; no held-out patient met its conditions."
    seen = f"{counts['n11']} of {covered} {'held-out' if held else 'mined'} patients ({counts['n11'] / covered:.0%}"
    if held:
        low, high = held["interval"]
        verdict = "" if rule["stage"] != "tested" else " Not significant."
        seen += f", 95% interval {low:.0%} to {high:.0%}"
        return f"- {escaped(rule['text'])}: {seen}), against {overall:.0%} of all.{verdict}"
    return f"- {escaped(rule['text'])}: {seen}), against {overall:.0%} of all. **Not validated** on held-out patients."
