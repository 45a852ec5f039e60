"""What one resource says that bears on cardiac risk."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple

from cardiorules.clinical.concepts import ANSWERED, BODY_SIZES, HISTORY, QUANTITIES
from cardiorules.clinical.fhir.codes import drug_of, term_of
from cardiorules.clinical.fhir.elements import Span, entries, member, status_codes, string, when
from cardiorules.clinical.terminology.lookup import Terminology

UNKNOWN_SMOKING = "does not say whether the patient smokes"
UNCODED = "A condition without a SNOMED CT or ICD code could not be read, and may be a past event or diabetes."
ENDED_UNDATED = -math.inf
"""The end of a fact that has stopped being so at an unknown time."""

_FINAL = {"final", "amended", "corrected"}
_FINAL_OR_PROVISIONAL = _FINAL | {"preliminary", "unknown", ""}
_WITHDRAWN = {"refuted", "entered-in-error"}
_UNCONFIRMED = {"unconfirmed", "provisional", "differential"}
_PAST = {"inactive", "remission", "resolved"}

# The elements that may date each kind of resource, the best first.
_OBSERVATION_DATES = ("effectiveDateTime", "effectiveInstant", "effectivePeriod.end", "effectivePeriod.start", "issued")
_FINDING_DATES = ("onsetDateTime", "onsetPeriod.start", "performedDateTime", "performedPeriod.start", "recordedDate")
_DRUG_DATES = ("authoredOn", "effectiveDateTime", "effectivePeriod.start", "dateAsserted")

_UNIT_SPELLINGS = {"mm[hg]": "mmHg", "mm hg": "mmHg", "kg/m^2": "kg/m2", "kg/m\N{SUPERSCRIPT TWO}": "kg/m2"}

_ValueAndRemark = tuple[float | None, str]


class Fact(NamedTuple):
    """What one resource says about one concept."""

    concept: str
    kind: Literal["observation", "finding", "drug"]
    time: Span | None
    source: str
    """The reference to the resource."""
    value: float | None = 1.0
    """In the concept's standard unit. None where the resource is of no use."""
    remark: str = ""
    """Why there is no value, or else the name of a drug."""
    ended: float | None = None
    """When it stopped being so, in seconds since 1970, or `ENDED_UNDATED`. None while it holds."""


def facts_of(resource: Any, source: str, lists: Terminology, medications: Mapping[str, Any]) -> Iterator[Fact]:
    """Yield the facts in a resource.

    Args:
        resource: Any FHIR resource. Most types hold no facts.
        source: The reference to the resource, which each fact carries.
        lists: The codes of findings and drugs.
        medications: The Medication resources that an order may refer to, by their references.
    """
    resource_type = member(resource, "resourceType")
    if resource_type == "Observation":
        yield from _observation_facts(resource, source, lists)
    elif resource_type in ("Condition", "Procedure"):
        yield from _finding_facts(resource, source, lists)
    elif resource_type in ("MedicationRequest", "MedicationStatement"):
        yield from _drug_facts(resource, source, lists, medications)


def _observation_facts(resource: Any, source: str, lists: Terminology) -> Iterator[Fact]:
    status = string(resource, "status")
    if status not in _FINAL_OR_PROVISIONAL:
        return
    for part in (resource, *entries(resource, "component")):
        for concept in lists.observed(term_of(member(part, "code"))):
            value, remark = _observed_value(concept, part, status, lists)
            yield Fact(concept, "observation", when(resource, *_OBSERVATION_DATES), source, value, remark)


def _observed_value(concept: str, part: Any, status: str, lists: Terminology) -> _ValueAndRemark:
    """The value of an Observation or of one of its components, or else None and the reason."""
    if status not in _FINAL:
        return None, "is not final"
    if concept in ANSWERED:
        answer = lists.answer(concept, term_of(member(part, "valueCodeableConcept")))
        return (None, UNKNOWN_SMOKING) if answer is None else (float(answer), "")
    return _measurement(concept, member(part, "valueQuantity"))


def _measurement(concept: str, quantity: Any) -> _ValueAndRemark:
    number = member(quantity, "value")
    if isinstance(number, bool) or not isinstance(number, int | float):
        return None, "has no value"
    if member(quantity, "comparator"):
        return None, "is a bound, not a measurement"
    factor = _factor(concept, string(quantity, "code") or string(quantity, "unit"))
    if factor is None:
        return None, "has no unit that is known"
    value = number * factor
    low, high = QUANTITIES[concept].possible if concept in QUANTITIES else BODY_SIZES[concept].possible
    if not low <= value <= high:
        return None, "is not a possible value"
    return value, ""


def _factor(concept: str, spelling: str) -> float | None:
    """The factor from the unit that is spelt so to the concept's standard unit."""
    if concept in BODY_SIZES:
        return BODY_SIZES[concept].factors.get(spelling)
    quantity = QUANTITIES[concept]
    unit = quantity.find_unit(_UNIT_SPELLINGS.get(spelling.lower(), spelling))
    return quantity.units[unit].factor if unit else None


def _finding_facts(resource: Any, source: str, lists: Terminology) -> Iterator[Fact]:
    is_condition = resource["resourceType"] == "Condition"
    if not is_condition and member(resource, "status") != "completed":
        return
    reading = lists.finding(term_of(member(resource, "code")), is_procedure=not is_condition)
    concepts = [shown.concept for shown in reading.shown]
    is_unreadable = bool(reading.unread)
    if not concepts and not is_unreadable:
        return

    verification = status_codes(resource, "verificationStatus")
    if verification & _WITHDRAWN:
        return
    time = when(resource, *_FINDING_DATES)
    if is_unreadable:
        yield Fact("prior_cvd", "finding", time, source, None, UNCODED)
        return

    abated = _abatement(resource)
    for concept in concepts:
        ended = None if concept in HISTORY else abated
        if verification & _UNCONFIRMED:
            yield Fact(concept, "finding", time, source, None, "is not confirmed", ended)
        else:
            yield Fact(concept, "finding", time, source, ended=ended)


def _abatement(condition: Any) -> float | None:
    """When a Condition ended, or None while it is active."""
    if abated := when(condition, "abatementDateTime", "abatementPeriod.end"):
        return abated.first
    return ENDED_UNDATED if status_codes(condition, "clinicalStatus") & _PAST else None


def _drug_facts(resource: Any, source: str, lists: Terminology, medications: Mapping[str, Any]) -> Iterator[Fact]:
    status = string(resource, "status")
    if status not in ("active", "stopped", "completed") or member(resource, "doNotPerform") is True:
        return
    if resource["resourceType"] == "MedicationRequest" and not string(resource, "intent").endswith("order"):
        return
    reading = lists.drug(drug_of(resource, medications))
    time = when(resource, *_DRUG_DATES)
    ended = _end_of_treatment(resource, status)
    if drug_name := reading.blood_pressure_drug:
        yield Fact("treated_bp", "drug", time, source, 1.0, drug_name, ended)
    elif reading.unread:
        yield Fact("treated_bp", "drug", time, source, None, "names no drug that can be read", ended)


def _end_of_treatment(resource: Any, status: str) -> float | None:
    if end := when(resource, "effectivePeriod.end"):
        return end.last
    return None if status == "active" else ENDED_UNDATED
