"""The card with the published rules that fit a patient."""

from collections.abc import Mapping
from typing import Any

from cardiorules.backend.records import Row
from cardiorules.backend.rulesets import summary_of
from cardiorules.clinical.fhir.chart import CHARTED, Chart
from cardiorules.results.phrases import amount_in_words, column_in_words
from cardiorules.results.tallies import did_not_hold, tally_of
from cardiorules.results.wording.numbers import figure, percent, time_in_words
from cardiorules.rules.conditions import Condition
from cardiorules.runtime.values import Json
from cardiorules_service.cds.cards import card, escaped, evidence_paragraphs, headline, risk_paragraph
from cardiorules_service.cds.verdicts import Verdict
from cardiorules_service.rule_words import RuleWords, words_of

MOST_RULES = 3
"""How many fitting rules a card lists, and how many undecided ones."""
_RETESTED = {"replicated": "Replicated in a second cohort.", "weaker": "Replicated in a second cohort, but weaker."}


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
    spec = summary_of(ruleset)["spec"]
    risk = chart.risk()
    concepts = dict.fromkeys([*chart.used_by(risk), *published["concepts"]])
    paragraphs = [
        f"**{escaped(published['title'])}**, version {version.version}. "
        f"Outcome: {escaped(words.outcome(published['outcome']))}. "
        f"Population: {escaped(published['population']['description'].rstrip('.'))}.",
        "\n".join(_rule_line(rule, words, published["outcome"], spec) for rule in verdict.fitting[:MOST_RULES]),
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


def _rule_line(rule: Json, words: RuleWords, published_outcome: str, spec: Json) -> str:
    conditions = escaped(words.conditions(rule["id"]))
    outcome = escaped(words.consequent(rule, published_outcome))
    if spec["outcome"].get("time"):
        rate = risk_in_words(rule, spec, words.is_event(Condition.from_json(rule["consequent"][0])))
    else:
        rate = rate_in_words(rule, spec["alpha"])
    return f"- **{conditions}**: {outcome} {rate}{_trend_sentence(rule, words)}"


def _trend_sentence(rule: Json, words: RuleWords) -> str:
    """For a trend, that its cut is no threshold. Otherwise nothing."""
    trend = rule["finding"] and rule["finding"]["trend"]
    if not trend:
        return ""
    cut = words.antecedent(rule["id"])[0]
    name = column_in_words(cut.column, words.vocabulary)
    direction = "lower" if cut.op in ("<", "<=") else "higher"
    sentence = f"A trend, not a threshold: the {direction} the {name}, the higher the rate"
    if trend["value"] is not None:
        step = amount_in_words(cut.column, trend["step"], words.vocabulary)
        sentence += f" ({trend['measure'].replace('_', ' ')} {figure(trend['value'])} for each rise of {step})"
    return f" {escaped(sentence)}."


def rate_in_words(rule: Mapping[str, Any], alpha: float) -> str:
    """The best estimate of a matched rule's rate, and whether it held at `alpha`. It follows the outcome's name."""
    if _was_retested(rule):
        return f"in {_retested_rate(rule)}{_against_others(rule)}. {_RETESTED[rule['replication']['verdict']]}"
    if not rule["holdout"]:
        return f"in {_mined_rate(rule)}{_against_others(rule)}. **Not validated** on held-out patients."
    if not tally_of(rule).patients:
        return "at an unknown rate. **Not validated**: no held-out patient met these conditions."
    rate = f"in {_held_out_rate(rule)}{_against_others(rule)}."
    if rule["stage"] == "tested" or did_not_hold(rule, alpha):
        return f"{rate} Not significant."
    return rate


def risk_in_words(rule: Json, spec: Json, is_for_event: bool) -> str:
    """The same as `rate_in_words` for a job with follow-up: the risk at the horizon, and never a share of events."""
    survival = rule["survival"]
    within = escaped(f"within {time_in_words(spec['outcome']['horizon'], spec['outcome'])}")
    if not survival or survival["risk"] is None:
        return f"at an unknown rate {within}. **Not validated**."

    def share(risk: float) -> float:
        # A rule for being spared speaks of those without the event.
        return risk if is_for_event else 1 - risk

    corrected = (
        not rule["holdout"] and not _was_retested(rule) and rule["finding"] and rule["finding"]["rate_in_new_patients"]
    )
    if corrected:
        rate = (
            f"an expected {percent(corrected['value'])} of new patients {within} ({_interval(*corrected['interval'])})"
        )
    else:
        untested = "new" if _was_retested(rule) else "mined"
        patients = f"{tally_of(rule).patients} {'held-out' if rule['holdout'] else untested} patients"
        interval = _interval(*sorted(map(share, survival["interval"])))
        rate = f"an estimated {percent(share(survival['risk']))} {within} ({interval}; from {patients})"
    if survival["others"] is not None:
        rate += f", against {percent(share(survival['others']))} of the others"

    if _was_retested(rule):
        return f"in {rate}. {_RETESTED[rule['replication']['verdict']]}"
    if not rule["holdout"]:
        return f"in {rate}. **Not validated** on held-out patients."
    return (
        f"in {rate}. Not significant."
        if rule["stage"] == "tested" or did_not_hold(rule, spec["alpha"])
        else f"in {rate}."
    )


def _was_retested(rule: Mapping[str, Any]) -> bool:
    """Whether the rule was found in one cohort and held in another, which its figures are of."""
    replication = rule.get("replication")
    return bool(replication and replication["in_new_patients"] and replication["verdict"] in _RETESTED)


def _retested_rate(rule: Mapping[str, Any]) -> str:
    tally = tally_of(rule)
    interval = _interval(*rule["finding"]["rate_in_new_patients"]["interval"])
    return f"{tally.events} of {tally.patients} new patients ({percent(tally.rate)}, {interval})"


def _held_out_rate(rule: Mapping[str, Any]) -> str:
    tally = tally_of(rule)
    interval = _interval(*rule["holdout"]["interval"])
    return f"{tally.events} of {tally.patients} held-out patients ({percent(tally.rate)}, {interval})"


def _mined_rate(rule: Mapping[str, Any]) -> str:
    """The rate corrected for the rule's having been picked, if it has one, and otherwise the rate as counted."""
    tally = tally_of(rule)
    counted = f"{tally.events} of {tally.patients} mined patients"
    corrected = rule["finding"] and rule["finding"]["rate_in_new_patients"]
    if corrected:
        interval = _interval(*corrected["interval"])
        return f"an expected {percent(corrected['value'])} of new patients ({interval}; corrected from {counted})"
    return counted if tally.rate is None else f"{counted} ({percent(tally.rate)})"


def _against_others(rule: Mapping[str, Any]) -> str:
    rate = tally_of(rule).others_rate
    if rate is None:
        return ""
    leaves_some_out = rule["unknown"] and rule["unknown"]["patients"]
    others = "the others whose values are known" if leaves_some_out else "the others"
    return f", against {percent(rate)} of {others}"


def _interval(low: float, high: float) -> str:
    return f"95% interval {percent(low)} to {percent(high)}"
