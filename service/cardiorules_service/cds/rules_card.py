"""The card with the published rules that fit a patient."""

from collections.abc import Mapping, Sequence
from typing import Any

from cardiorules.backend.records import Row
from cardiorules.clinical.fhir.chart import Chart
from cardiorules.results.tallies import did_not_hold, tally_of
from cardiorules.runtime.values import Json
from cardiorules_service.cds.cards import card, escaped, evidence_paragraphs, headline, risk_paragraph

_MOST_RULES = 3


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
    paragraphs.append(risk_paragraph(risk))
    concepts = dict.fromkeys([*chart.used_by(risk), *published["concepts"]])
    paragraphs += evidence_paragraphs(chart, concepts, risk)
    return card(f"{_how_many_fit(len(rules))}. {headline(risk)}", risk, paragraphs)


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
