"""The card with the published rules that fit a patient."""

from cardiorules.backend.records import Row
from cardiorules.clinical.fhir.chart import CHARTED, Chart
from cardiorules.results.phrases import column_in_words
from cardiorules.runtime.values import Json
from cardiorules_service.cds.cards import card, escaped, evidence_paragraphs, headline, risk_paragraph
from cardiorules_service.cds.verdicts import Verdict
from cardiorules_service.rule_words import RuleWords, words_of

MOST_RULES = 3
"""How many fitting rules a card lists, and how many undecided ones."""


def rules_card(chart: Chart, version: Row, ruleset: Row, verdict: Verdict) -> Json:
    """The card with the published rules that fit a patient or may fit, and their risk.

    Args:
        chart: The patient's chart.
        version: The publication's live version.
        ruleset: Its rule set.
        verdict: What it made of the chart.
    """
    published = version.description
    words = words_of(ruleset)
    risk = chart.risk()
    concepts = dict.fromkeys([*chart.used_by(risk), *published["concepts"]])
    paragraphs = [
        f"**{escaped(published['title'])}**, version {version.version}. "
        f"Outcome: {escaped(words.outcome(published['outcome']))}. "
        f"Population: {escaped(published['population']['description'].rstrip('.'))}.",
        "\n".join(_rule_line(rule, words, published["outcome"]) for rule in verdict.fitting[:MOST_RULES]),
        _how_many_more(len(verdict.fitting), "fits", "fit"),
        *_undecided_paragraphs(verdict, words),
        "Rules describe a cohort. They are not this patient's risk, and do not replace the score.",
        risk_paragraph(risk),
        *evidence_paragraphs(chart, concepts, risk),
    ]
    return card(f"{_how_many_fit(len(verdict.fitting))}. {headline(risk)}", risk, paragraphs)


def _how_many_fit(count: int) -> str:
    if count == 0:
        return "No mined rule is known to fit"
    return "1 mined rule fits" if count == 1 else f"{count} mined rules fit"


def _how_many_more(count: int, singular: str, plural: str) -> str:
    more = count - MOST_RULES
    if more <= 0:
        return ""
    return f"1 more rule {singular}." if more == 1 else f"{more} more rules {plural}."


def _undecided_paragraphs(verdict: Verdict, words: RuleWords) -> list[str]:
    """What would decide the rules that may yet fit, and the first of them, which a clinician may be able to judge."""
    if not verdict.undecided:
        return []
    opening = "Other rules are" if verdict.fitting else "Rules are"
    return [
        f"{opening} undecided without {escaped(_unknowns_in_words(verdict, words))}:",
        "\n".join(f"- {escaped(words.conditions(rule['id']))}" for rule in verdict.undecided[:MOST_RULES]),
        _how_many_more(len(verdict.undecided), "is undecided", "are undecided"),
    ]


def _unknowns_in_words(verdict: Verdict, words: RuleWords) -> str:
    charted: list[str] = []
    uncharted: list[str] = []
    for column in dict.fromkeys(column for rule in verdict.undecided for column in rule["missing"]):
        is_charted = words.vocabulary.concept_of(column) in CHARTED or words.vocabulary.is_score(column)
        names = charted if is_charted else uncharted
        names.append(column_in_words(column, words.vocabulary))
    if not all(rule["missing"] for rule in verdict.undecided):
        charted.append("the exact age")
    groups = [", ".join(charted)] if charted else []
    if uncharted:
        # Nobody should add a value to the chart in the hope that it will be read.
        groups.append(f"{', '.join(uncharted)} (not read from charts)")
    return "; ".join(groups)


def _rule_line(rule: Json, words: RuleWords, published_outcome: str) -> str:
    figures, judged = words.account(rule, published_outcome)
    line = f"- **{escaped(words.conditions(rule['id']))}**: {escaped(figures)}"
    return f"{line} **{judged.label}** {judged.sentence}" if judged else line
