"""What a service makes of one patient, whether or not a card then says so."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from cardiorules.backend.records import Row
from cardiorules.clinical.fhir.chart import Chart
from cardiorules.predict.matching.answers import Answer, UndecidedRule
from cardiorules.runtime.values import Json
from cardiorules_service.published import match

_MOST_MATCHED_RULES = 1000
_RULED_OUT = ("established-disease", "outside-population", "deceased")


class Result(StrEnum):
    """What came of a call. Each call has exactly one."""

    FIRED = "fired"
    UNDECIDED = "undecided"
    NO_RULE_FITS = "no_rule_fits"
    INELIGIBLE = "ineligible"
    ELIGIBILITY_UNKNOWN = "eligibility_unknown"
    FAILED = "failed"


@dataclass(frozen=True)
class Verdict:
    """The result of a call, with the rules that fit and those that may fit, each best first."""

    result: Result
    fitting: Sequence[Json] = ()
    undecided: Sequence[UndecidedRule] = ()
    """One with no `missing` column fits at just one of the two ages that the patient may have."""


def judge_by_rules(chart: Chart | None, version: Row, ruleset: Row) -> Verdict:
    """Match a patient against a publication.

    Args:
        chart: The patient's chart, or None where the EHR has no such patient.
        version: The publication's version.
        ruleset: Its rule set.
    """
    if chart is None or chart.deceased:
        return Verdict(Result.INELIGIBLE)
    # There is an answer for each age that the patient may have, and only what holds at all of them is known.
    answers = match(ruleset, version, chart.records(), None, _MOST_MATCHED_RULES)
    if all(answer["eligible"] is False for answer in answers):
        return Verdict(Result.INELIGIBLE)
    if not all(answer["eligible"] for answer in answers):
        return Verdict(Result.ELIGIBILITY_UNKNOWN)

    fitting_ids = set.intersection(*({rule["id"] for rule in answer["matched"]} for answer in answers))
    fitting = [rule for rule in answers[0]["matched"] if rule["id"] in fitting_ids]
    undecided = _undecided_rules(answers, fitting_ids)
    if fitting:
        return Verdict(Result.FIRED, fitting, undecided)
    return Verdict(Result.UNDECIDED if undecided else Result.NO_RULE_FITS, (), undecided)


def _undecided_rules(answers: Sequence[Answer], fitting_ids: set[str]) -> list[UndecidedRule]:
    by_id = {rule["id"]: rule for answer in answers for rule in answer["undecided"]}
    for answer in answers:
        for rule in answer["matched"]:
            if rule["id"] not in fitting_ids:
                by_id.setdefault(rule["id"], {"id": rule["id"], "text": rule["text"], "missing": []})
    return list(by_id.values())


def judge_by_risk(chart: Chart | None) -> Verdict:
    """Say whether the patient of this `chart`, if there is one, gets a score from the built-in service."""
    if chart is None:
        return Verdict(Result.INELIGIBLE)
    risk = chart.risk()
    if risk["risk"] is not None and not risk["is_lower_bound"]:
        return Verdict(Result.FIRED)
    if risk["is_possible"]:
        return Verdict(Result.ELIGIBILITY_UNKNOWN)
    is_ruled_out = chart.is_outside_ages(risk) or any(reason["code"] in _RULED_OUT for reason in risk["reasons"])
    return Verdict(Result.INELIGIBLE if is_ruled_out else Result.UNDECIDED)
