"""What one resource says that bears on cardiac risk."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from cardiorules.clinical.concepts import EVENTS, QUANTITIES
from cardiorules.clinical.fhir import codes
from cardiorules.clinical.fhir.codes import CodeLists
from cardiorules.clinical.fhir.elements import Span, codings, entries, member, status_codes, string, when

_FINAL, _PROVISIONAL = {"final", "amended", "corrected"}, {"preliminary", "unknown", ""}
_NOT_DIAGNOSED = {"refuted", "entered-in-error", "unconfirmed", "provisional", "differential"}
_PAST = {"inactive", "remission", "resolved"}
_POSSIBLE_BODY = {"weight": (20, 400), "height": (1, 2.6)}


class Fact(NamedTuple):
    concept: str
    kind: str
    """`observation`, `finding` or `drug`."""
    time: Span | None
    source: str
    value: float | None = 1.0
    """In the concept's standard unit. None where the resource is of no use, and `remark` then says why."""
    remark: str = ""
    ended: float | None = None
    """When it stopped being so; minus infinity where it has stopped at an unknown time."""


def facts_of(resource: Any, source: str, lists: CodeLists, medications: Mapping[str, Any]) -> Iterator[Fact]:
    """`medications` resolves the references of orders."""
    kind = member(resource, "resourceType")
    if kind == "Observation":
        yield from _observed(resource, source)
    elif kind in ("Condition", "Procedure"):
        yield from _found(resource, source, lists)
    elif kind in ("MedicationRequest", "MedicationStatement"):
        yield from _prescribed(resource, source, lists, medications)


def _observed(resource: Any, source: str) -> Iterator[Fact]:
    status = string(resource, "status")
    for part in (resource, *entries(resource, "component")) if status in _FINAL | _PROVISIONAL else ():
        for concept in {codes.OBSERVED_CONCEPT.get(coding, "") for coding in codings(member(part, "code"))} - {""}:
            value, remark = _smoking(part) if concept == "smoker" else _quantity(concept, member(part, "valueQuantity"))
            if status not in _FINAL:
                value, remark = None, "is not final"
            time = when(
                resource,
                "effectiveDateTime",
                "effectiveInstant",
                "effectivePeriod.end",
                "effectivePeriod.start",
                "issued",
            )
            yield Fact(concept, "observation", time, source, value, remark)


def _smoking(part: Any) -> tuple[float | None, str]:
    answers = codings(member(part, "valueCodeableConcept"))
    known = {codes.SMOKING[code] for system, code in answers if system == codes.SNOMED and code in codes.SMOKING}
    return (known.pop(), "") if len(known) == 1 else (None, UNKNOWN_SMOKING)


UNKNOWN_SMOKING = "does not say whether the patient smokes"

UNCODED = "A condition without a SNOMED CT or ICD code could not be read, and may be a past event or diabetes."


def _quantity(concept: str, quantity: Any) -> tuple[float | None, str]:
    value = member(quantity, "value")
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None, "has no value"
    if member(quantity, "comparator"):
        return None, "is a bound, not a measurement"
    spelling = string(quantity, "code") or string(quantity, "unit")
    if concept in QUANTITIES:
        known = QUANTITIES[concept]
        unit = known.find_unit(codes.UCUM_SPELLINGS.get(spelling.lower(), spelling))
        factor, (low, high) = known.units[unit].factor if unit else None, known.possible
    else:
        factor, (low, high) = codes.BODY_UNITS[concept].get(spelling), _POSSIBLE_BODY[concept]
    if factor is None:
        return None, "has no unit that is known"
    return (value * factor, "") if low <= value * factor <= high else (None, "is not a possible value")


def _found(resource: Any, source: str, lists: CodeLists) -> Iterator[Fact]:
    if resource["resourceType"] == "Procedure" and member(resource, "status") != "completed":
        return
    code = member(resource, "code")
    coded = codings(code)
    concepts = lists.findings_of(coded)
    uncoded = resource["resourceType"] == "Condition" and not codes.is_readable(coded)
    # Words can withhold a score, which is the safe side, but they give no other concept.
    if uncoded and any(map(codes.names_cardiovascular_disease, _names(code))):
        concepts, uncoded = ["prior_cvd"], False
    if not concepts and not uncoded:
        return
    doubts = status_codes(resource, "verificationStatus") & _NOT_DIAGNOSED
    if doubts & {"refuted", "entered-in-error"}:
        return
    time = when(
        resource, "onsetDateTime", "onsetPeriod.start", "performedDateTime", "performedPeriod.start", "recordedDate"
    )
    if uncoded:
        yield Fact("prior_cvd", "finding", time, source, None, UNCODED)
    abated = when(resource, "abatementDateTime", "abatementPeriod.end")
    ended = abated.first if abated else -float("inf") if status_codes(resource, "clinicalStatus") & _PAST else None
    for concept in dict.fromkeys([*concepts, *["prior_cvd"] * any(event in concepts for event in EVENTS)]):
        # A resolved infarction is still a past event.
        lasting = concept in (*EVENTS, "prior_cvd")
        yield Fact(
            concept,
            "finding",
            time,
            source,
            None if doubts else 1.0,
            "is not confirmed" * bool(doubts),
            None if lasting else ended,
        )


def _names(concept: Any) -> list[str]:
    """All that a CodeableConcept says in words."""
    return [string(concept, "text"), *(string(coding, "display") for coding in entries(concept, "coding"))]


def _prescribed(resource: Any, source: str, lists: CodeLists, medications: Mapping[str, Any]) -> Iterator[Fact]:
    status, is_request = string(resource, "status"), resource["resourceType"] == "MedicationRequest"
    if status not in ("active", "stopped", "completed") or member(resource, "doNotPerform") is True:
        return
    if is_request and not string(resource, "intent").endswith("order"):
        return
    drug, reference = (
        member(resource, "medicationCodeableConcept"),
        string(resource, "medicationReference", "reference"),
    )
    contained = {f"#{string(inner, 'id')}": inner for inner in entries(resource, "contained")}
    drug = drug or member(contained.get(reference) or medications.get(reference), "code")
    names = [*_names(drug), string(resource, "medicationReference", "display")]
    time = when(resource, "authoredOn", "effectiveDateTime", "effectivePeriod.start", "dateAsserted")
    end = when(resource, "effectivePeriod.end")
    ended = end.last if end else None if status == "active" else -float("inf")
    if name := lists.blood_pressure_drug(codings(drug), " ".join(names)):
        yield Fact("treated_bp", "drug", time, source, 1.0, name, ended)
    elif not any(names):
        yield Fact("treated_bp", "drug", time, source, None, "names no drug that can be read", ended)
