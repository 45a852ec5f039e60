"""The card with a patient's risk, and the parts that every card shares."""

import re
import uuid
from collections.abc import Collection, Iterable

from cardiorules.clinical.concepts import CONCEPTS, wording
from cardiorules.clinical.fhir.chart import Chart
from cardiorules.clinical.fhir.scoring import ChartRisk, in_words
from cardiorules.clinical.models import MODELS
from cardiorules.runtime.values import Json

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
    """The card with a chart's risk, or None for a patient who has died or is outside the model's ages."""
    risk = chart.risk()
    if chart.deceased or chart.is_outside_ages(risk):
        return None
    paragraphs = [risk_paragraph(risk), *evidence_paragraphs(chart, chart.used_by(risk), risk)]
    return card(headline(risk), risk, paragraphs)


def card(summary: str, risk: ChartRisk, paragraphs: Iterable[str]) -> Json:
    """A card with this summary and these paragraphs of Markdown. The `risk` decides its indicator."""
    # A ten-year risk is never an emergency, so no card is `critical`.
    is_warning = risk["band"] == "high" or _is_established(risk)
    return {
        "uuid": str(uuid.uuid4()),
        "summary": summary[:_LONGEST_SUMMARY],
        "detail": "\n\n".join(paragraph for paragraph in paragraphs if paragraph),
        "indicator": "warning" if is_warning else "info",
        "source": {"label": "cardiorules"},
    }


def _is_established(risk: ChartRisk) -> bool:
    return any(reason["code"] == "established-disease" for reason in risk["reasons"])


def headline(risk: ChartRisk) -> str:
    """The risk in one line, or why there is none."""
    if risk["is_possible"]:
        return "Possible established cardiovascular disease, to which the Framingham score does not apply"
    if _is_established(risk):
        return "Established cardiovascular disease: the Framingham score does not apply"
    if risk["risk"] is None:
        if "age" in _concepts_at_fault(risk, "out-of-range"):
            return "The Framingham score does not apply at this age"
        if too_old := _concepts_at_fault(risk, "too-old"):
            return f"No Framingham risk: {_listed(too_old)} too old to use"
        unknown = _concepts_at_fault(risk, "missing")
        return f"No Framingham risk: {_listed(unknown)} unknown" if unknown else "No Framingham risk can be given"
    kind = "cardiovascular" if risk["outcome"].startswith("cardiovascular") else "coronary"
    band = f" ({risk['band']})" if risk["band"] else ""
    caveat = f", {risk['caveat']}" if risk["caveat"] else ""
    return f"Framingham {risk['years']}-year {kind} risk {in_words(risk)}{band}{caveat}"


def _concepts_at_fault(risk: ChartRisk, code: str) -> list[str]:
    return [reason["field"] for reason in risk["reasons"] if reason["code"] == code]


def _listed(concepts: list[str]) -> str:
    return ", ".join(wording(concept) for concept in concepts)


def risk_paragraph(risk: ChartRisk) -> str:
    """What the number means and where it comes from, or why there is none."""
    if risk["risk"] is None:
        reasons = " ".join(reason["message"] for reason in risk["reasons"])
        return escaped(_in_clinical_words(reasons.replace(risk["model"], "The score")))
    about = f"of a first event within {risk['years']} years: {risk['outcome']}. {MODELS[risk['model']].source}"
    paragraph = f"**{in_words(risk).capitalize()}** risk {escaped(about)} ({escaped(risk['model'])})."
    if risk["alternatives"]:
        paragraph += f"\n\n{escaped(' '.join(risk['alternatives']))}"
    return paragraph


def evidence_paragraphs(chart: Chart, concepts: Collection[str], risk: ChartRisk) -> list[str]:
    """The lists of what was not read, of the values of these concepts, and of all that was assumed about them."""
    assumptions = [_in_clinical_words(assumption) for assumption in risk["assumptions"]]
    sections = {
        "Not read": chart.gaps_in(concepts),
        "Values used": [chart.shown(concept) for concept in concepts if concept in chart.evidence],
        "Assumptions and conflicts": [*chart.notes_on(concepts), *assumptions],
    }
    paragraphs = []
    for title, lines in sections.items():
        if lines:
            bullets = "\n".join(f"- {escaped(line)}" for line in lines)
            paragraphs.append(f"{title}:\n\n{bullets}")
    return paragraphs


def _in_clinical_words(message: str) -> str:
    """A message of the API, with "systolic pressure" for `sbp` and so on."""
    return re.sub(r"\w+", lambda word: wording(word[0]) if word[0] in CONCEPTS else word[0], message)
