"""Reading the facts in a resource: what its codes mean, and what its status and its dates make of that."""

import re
from collections.abc import Hashable, Iterator, Mapping
from typing import Any

from cardiorules.clinical.concepts import ANSWERED, BODY_SIZES, HISTORY, QUANTITIES
from cardiorules.clinical.fhir.codes import drug_of, term_of
from cardiorules.clinical.fhir.elements import Span, entries, member, referred_id, status_codes, string, when
from cardiorules.clinical.fhir.facts import ENDED_UNDATED, Fact
from cardiorules.clinical.fhir.gaps import Kind, Unread
from cardiorules.clinical.terminology.lookup import Terminology
from cardiorules.clinical.terminology.terms import Shown, Term, UnreadCodes

UNKNOWN_SMOKING = "does not say whether the patient smokes"
NO_VALUE = "has no value"
IMPOSSIBLE = "is not a possible value"

_FINAL = {"final", "amended", "corrected"}
_FINAL_OR_PROVISIONAL = _FINAL | {"preliminary", "unknown", ""}
_WITHDRAWN = {"refuted", "entered-in-error"}
_UNCONFIRMED = {"unconfirmed", "provisional", "differential"}
_CURRENT = {"active", "recurrence", "relapse"}
_PAST = {"inactive", "remission", "resolved"}
_NEVER_DONE = {"not-done", "entered-in-error"}
_NEVER_TAKEN = {"draft", "cancelled", "not-taken", "entered-in-error"}
_NO_LONGER_TAKEN = {"stopped", "completed"}
_ONLY_SUGGESTED = {"proposal", "option"}
"""Every other intent counts, `plan` too: US Core gives it to the drugs that patients report taking."""

# The elements that may date each kind of resource, the best first.
_OBSERVATION_DATES = ("effectiveDateTime", "effectiveInstant", "effectivePeriod.end", "effectivePeriod.start", "issued")
_ONSET_DATES = ("onsetDateTime", "onsetPeriod.start", "performedDateTime", "performedPeriod.start")
_DRUG_DATES = ("authoredOn", "effectiveDateTime", "effectivePeriod.start", "dateAsserted")

_UCUM = "http://unitsofmeasure.org"
_UNIT_SPELLINGS = {
    "mm[hg]": "mmHg",
    "mm hg": "mmHg",
    "kg/m^2": "kg/m2",
    "kg/m\N{SUPERSCRIPT TWO}": "kg/m2",
    "lb": "[lb_av]",
    "lbs": "[lb_av]",
    "in": "[in_i]",
}

_LONGEST_LABEL = 60
_NOT_PLAIN = re.compile(r"[^\w,'/%.-]|_|(?<!\d)\.|\.(?!\d)")
"""All but words, numbers and a few signs. Notes are Markdown, and a label must make no markup or link in one."""

_ValueAndRemark = tuple[float | None, str]


def facts_of(resource: Any, source: str, lists: Terminology, medications: Mapping[str, Any]) -> Iterator[Fact]:
    """Yield the facts in a resource.

    Args:
        resource: Any FHIR resource. Most types hold no facts.
        source: The reference to the resource, which each fact carries.
        lists: The meanings of codes and names.
        medications: The Medication resources that an order may refer to, by their references.
    """
    resource_type = member(resource, "resourceType")
    if resource_type == "Observation":
        yield from _observation_facts(resource, source, lists)
    elif resource_type == "Condition":
        yield from _condition_facts(resource, source, lists)
    elif resource_type == "Procedure":
        yield from _procedure_facts(resource, source, lists)
    elif resource_type in ("MedicationRequest", "MedicationStatement"):
        yield from _drug_facts(resource, source, lists, medications)


def start_of_encounter(encounter: Any) -> Span | None:
    """The date that an Encounter lends to the resources that have none."""
    return when(encounter, "period.start", "period.end")


def _observation_facts(resource: Any, source: str, lists: Terminology) -> Iterator[Fact]:
    status = string(resource, "status")
    if status not in _FINAL_OR_PROVISIONAL:
        return
    parts = [resource, *entries(resource, "component")]
    measured = [(concept, part) for part in parts for concept in lists.observed(term_of(member(part, "code")))]
    if not measured:
        return
    time = when(resource, *_OBSERVATION_DATES)
    encounter = referred_id(member(resource, "encounter"))
    panel: Hashable = object() if len(measured) > 1 else string(resource, "specimen", "reference") or None
    for concept, part in measured:
        value, remark = _observed_value(concept, part, status, lists)
        yield Fact(concept, "observation", time, source, value, remark, encounter=encounter, panel=panel)


def _observed_value(concept: str, part: Any, status: str, lists: Terminology) -> _ValueAndRemark:
    """The value of an Observation or of one of its components, or else None and the reason."""
    if status not in _FINAL:
        return None, "is not final"
    if concept in ANSWERED:
        answer = lists.answer(concept, term_of(member(part, "valueCodeableConcept")))
        return (None, UNKNOWN_SMOKING) if answer is None else (float(answer), "")
    if string(part, "valueString"):
        return None, "is text, not a number"
    return _measurement(concept, member(part, "valueQuantity"))


def _measurement(concept: str, quantity: Any) -> _ValueAndRemark:
    number = member(quantity, "value")
    if number is None:
        return None, NO_VALUE
    if isinstance(number, bool) or not isinstance(number, int | float):
        return None, "is not a number"
    if member(quantity, "comparator"):
        return None, "is a bound, not a measurement"
    factor = _factor(concept, _unit_of(quantity))
    if factor is None:
        return None, "has no unit that is known"
    value = number * factor
    low, high = QUANTITIES[concept].possible if concept in QUANTITIES else BODY_SIZES[concept].possible
    if not low <= value <= high:
        return None, IMPOSSIBLE
    return value, ""


def _unit_of(quantity: Any) -> str:
    """A Quantity's unit: its code, unless that belongs to a system other than UCUM and there are words beside it."""
    code = string(quantity, "code")
    words = string(quantity, "unit")
    is_ucum = string(quantity, "system") in ("", _UCUM)
    spelling = (code or words) if is_ucum else (words or code)
    return _UNIT_SPELLINGS.get(spelling.lower(), spelling)


def _factor(concept: str, spelling: str) -> float | None:
    """The factor from the unit that is spelt so to the concept's standard unit."""
    if concept in BODY_SIZES:
        return BODY_SIZES[concept].factors.get(spelling)
    quantity = QUANTITIES[concept]
    unit = quantity.find_unit(spelling)
    return quantity.units[unit].factor if unit else None


def _condition_facts(resource: Any, source: str, lists: Terminology) -> Iterator[Fact]:
    facts = _finding_facts(resource, "condition", source, lists)
    if not facts:
        return
    verification = status_codes(resource, "verificationStatus")
    if verification & _WITHDRAWN:
        return
    abated = _abatement(resource)
    for fact in facts:
        # A resolved infarction is still a past event, and whatever is unread may be one.
        lasts_for_life = fact.concept in HISTORY or fact.unread is not None
        dated = fact if lasts_for_life else fact._replace(ended=abated)
        yield dated.in_doubt("is not confirmed") if verification & _UNCONFIRMED else dated


def _abatement(condition: Any) -> float | None:
    """When a Condition ended, or None while it is active."""
    statuses = status_codes(condition, "clinicalStatus")
    # A relapse may still carry the date of the remission before it.
    if statuses & _CURRENT:
        return None
    if abated := when(condition, "abatementDateTime", "abatementPeriod.end"):
        return abated.first
    return ENDED_UNDATED if statuses & _PAST else None


def _procedure_facts(resource: Any, source: str, lists: Terminology) -> Iterator[Fact]:
    status = string(resource, "status")
    if status in _NEVER_DONE:
        return
    for fact in _finding_facts(resource, "procedure", source, lists):
        yield fact if status == "completed" else fact.in_doubt(_has_status(status))


def _finding_facts(resource: Any, kind: Kind, source: str, lists: Terminology) -> list[Fact]:
    """What a Condition or a Procedure would say if it were certain and current."""
    term = term_of(member(resource, "code"))
    reading = lists.finding(term, is_procedure=kind == "procedure")
    if not reading.shown and not reading.unread:
        return []
    onset = when(resource, *_ONSET_DATES)
    recorded = when(resource, "recordedDate")
    encounter = referred_id(member(resource, "encounter"))
    item = Fact("", kind, onset or recorded, source, label=_label(term), has_onset=bool(onset), encounter=encounter)
    facts = [_showing(item, shown, recorded) for shown in reading.shown]
    if reading.unread:
        facts.append(item._replace(value=None, unread=_unread(kind, reading.unread)))
    return facts


def _showing(item: Fact, shown: Shown, recorded: Span | None) -> Fact:
    fact = item._replace(concept=shown.concept, by_wording=shown.by_wording, is_past=shown.is_past)
    if shown.concept not in ANSWERED:
        return fact
    # A habit is weighed against observations by when it was last known to be so, not by when it began.
    return fact._replace(value=float(not shown.is_past), time=recorded or item.time)


def _drug_facts(resource: Any, source: str, lists: Terminology, medications: Mapping[str, Any]) -> Iterator[Fact]:
    status = string(resource, "status")
    is_suggestion = string(resource, "intent") in _ONLY_SUGGESTED
    if status in _NEVER_TAKEN or is_suggestion or member(resource, "doNotPerform") is True:
        return
    drug = drug_of(resource, medications)
    reading = lists.drug(drug)
    if not reading.blood_pressure_drug and not reading.unread:
        return
    time = when(resource, *_DRUG_DATES)
    encounter = referred_id(member(resource, "encounter"))
    item = Fact("", "medicine", time, source, ended=_end_of_treatment(resource, status), encounter=encounter)
    if reading.blood_pressure_drug:
        fact = item._replace(concept="treated_bp", label=reading.blood_pressure_drug)
        is_clear = status == "active" or status in _NO_LONGER_TAKEN
        yield fact if is_clear else fact.in_doubt(_has_status(status))
    if reading.unread:
        name = next(iter((*drug.products, *drug.ingredients)), Term())
        yield item._replace(value=None, label=_label(name), unread=_unread("medicine", reading.unread))


def _end_of_treatment(resource: Any, status: str) -> float | None:
    if end := when(resource, "effectivePeriod.end"):
        return end.last
    return ENDED_UNDATED if status in _NO_LONGER_TAKEN else None


def _unread(kind: Kind, codes: UnreadCodes) -> Unread:
    system, code = codes[0]
    return Unread(kind, system, code)


def _has_status(status: str) -> str:
    return f"has the status {_plain(status)}" if status else "has no status"


def _label(term: Term) -> str:
    """What a record calls its item: its words if it has any, and otherwise its code."""
    displays = [code.display for code in term.codes]
    codes = [f"code {code.code}" for code in term.codes if code.code]
    return _plain(next((name for name in (term.text, *displays, *codes) if name), ""))


def _plain(text: str) -> str:
    words = " ".join(_NOT_PLAIN.sub(" ", text[:_LONGEST_LABEL]).split())
    return f"{words}\N{HORIZONTAL ELLIPSIS}" if len(text) > _LONGEST_LABEL else words
