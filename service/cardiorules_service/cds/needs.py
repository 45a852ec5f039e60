"""What a service still needs to know, given what a chart holds so far."""

from collections.abc import Collection

from cardiorules.clinical.concepts import BODY_SIZES, DIAGNOSED, HISTORY, OBSERVED, PRESCRIBED
from cardiorules.clinical.fhir.chart import Chart
from cardiorules.clinical.models import PREFERRED, Model
from cardiorules_service.cds.results import Result

_YOUNGEST = min(model.ages[0] for model in PREFERRED)
_OLDEST = max(model.ages[1] for model in PREFERRED)
_COMMON_INPUTS = set.intersection(*(set(model.inputs) for model in PREFERRED))
_FROM_CONDITIONS = {*DIAGNOSED, *HISTORY, "smoker"}
_LISTS_OF_DRUGS = ("MedicationRequest", "MedicationStatement")


def needed_concepts(chart: Chart, used_by_rules: Collection[str]) -> set[str]:
    """The concepts that could change a service's answer: those that its rules use, and those of the risk."""
    if chart.deceased:
        return set()
    needed = set(used_by_rules) | _needed_for_risk(chart)
    if "bmi" in needed:
        needed.update(BODY_SIZES)
    return needed


def _needed_for_risk(chart: Chart) -> set[str]:
    # Disease that rests on one record's wording may yet be confirmed by another's code.
    is_established = _has_disease(chart) and not chart.evidence["prior_cvd"].by_wording
    if is_established or _is_outside_ages(chart):
        return set()
    needed = {"prior_cvd"}
    if not _could_be_scored(chart):
        return needed
    for model in PREFERRED:
        needed.update(model.inputs)
        # The later models are for patients whom this one cannot score.
        if _unobserved(chart, model) <= _COMMON_INPUTS:
            break
    return needed


def _could_be_scored(chart: Chart) -> bool:
    """Whether any observation could give this patient a score."""
    has_demographics = "age" in chart.evidence and "sex" in chart.evidence
    return has_demographics and not chart.deceased and not _is_outside_ages(chart) and not _has_disease(chart)


def _is_outside_ages(chart: Chart) -> bool:
    return all("age" in patient and not _YOUNGEST <= patient["age"] <= _OLDEST for patient in chart.patients())


def _has_disease(chart: Chart) -> bool:
    return bool(chart.evidence["prior_cvd"].value)


def _unobserved(chart: Chart, model: Model) -> set[str]:
    return {concept for concept in model.inputs if concept in OBSERVED and concept not in chart.evidence}


def holds_drugs(result: Result) -> bool:
    """Whether a result is a list of orders or statements of medicines."""
    return result.query.resource_type in _LISTS_OF_DRUGS


def bears_on(result: Result, concepts: set[str]) -> bool:
    """Whether a result can say something about any of these concepts."""
    if result.query.concepts:
        return not concepts.isdisjoint(result.query.concepts)
    if holds_drugs(result):
        return not concepts.isdisjoint(PRESCRIBED)
    if result.query.resource_type == "Procedure":
        return not concepts.isdisjoint(HISTORY)
    return not concepts.isdisjoint(_FROM_CONDITIONS)


def should_be_read(result: Result, chart: Chart, needed: set[str]) -> bool:
    """Whether fetching a result, or its further pages, could tell something about the `needed` concepts."""
    if not bears_on(result, needed):
        return False
    if not result.pages:
        return True
    if not result.next_link():
        return False
    # The newest observations may all be unusable.
    lacking = needed.intersection(result.query.concepts) - chart.evidence.keys() - BODY_SIZES.keys()
    return bool(lacking) or not result.is_enough()


def lacking_for_risk(chart: Chart, results: Collection[Result]) -> list[Result]:
    """The unanswered queries but for which the patient might have had a score.

    A missing list is not among them, since the score is then a lower bound. Nor are weight and height, which only
    stand in for a BMI that the EHR has said it lacks.
    """
    if not _could_be_scored(chart):
        return []
    gaps = [_unobserved(chart, model) for model in PREFERRED]
    if not all(gaps):
        return []
    unanswered = [result for result in results if not result.pages]
    unasked = {concept for result in unanswered for concept in result.query.concepts}
    for gap in gaps:
        if gap <= unasked:
            return [result for result in unanswered if gap.intersection(result.query.concepts)]
    return []


def lacking_for_rules(chart: Chart, results: Collection[Result], concepts: Collection[str]) -> list[Result]:
    """The unanswered queries that could have settled one of the `concepts` that a publication uses."""
    unanswered = [result for result in results if not result.pages and not result.is_enough()]
    if not unanswered:
        return []
    unknown = set(concepts) - chart.records()[0].keys()
    return [result for result in unanswered if bears_on(result, unknown)]
