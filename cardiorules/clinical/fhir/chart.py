"""One patient's concepts at a moment, with the evidence for each and all that was assumed."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from cardiorules.clinical.concepts import COLUMN_CONCEPTS, DIAGNOSED, HISTORY, OBSERVED, PRESCRIBED, QUANTITIES, wording
from cardiorules.clinical.fhir import demographics
from cardiorules.clinical.fhir.evidence import Evidence, Note, Weighing
from cardiorules.clinical.fhir.facts import Fact
from cardiorules.clinical.fhir.gaps import Unread
from cardiorules.clinical.models import MODELS
from cardiorules.clinical.patients import Charted, Patient, Reason, RiskAnswer, as_given, score_patients

MEASURED = tuple(concept for concept in COLUMN_CONCEPTS if concept in OBSERVED)
"""The concepts that come from Observations: the quantities, then `smoker`."""
RECORDED = (*DIAGNOSED, *PRESCRIBED, *HISTORY)
"""The concepts that come from the lists of conditions, procedures and drugs."""
CHARTED = ("sex", "age", *MEASURED, *RECORDED)
"""The concepts that a chart offers to rules. Race is read for the risk alone."""


@dataclass
class Chart:
    """What is known of one patient at the moment `as_of`."""

    reference: str
    """The reference to the Patient."""
    as_of: datetime
    evidence: dict[str, Evidence] = field(default_factory=dict)
    """From each known concept to its value."""
    notes: list[Note] = field(default_factory=list)
    unread: list[Unread] = field(default_factory=list)
    """The conditions, procedures and medicines that could not be read."""
    deceased: bool = False
    youngest: int | None = None
    """The lower of two possible ages, where the birth date is partial."""

    def override(self, concept: str, value: bool) -> None:
        """Give a flag the value that the caller states, whatever the resources say."""
        self.evidence[concept] = Evidence(float(value), remark="as the caller states")
        self.notes = [note for note in self.notes if note.concept != concept]

    def patients(self) -> list[Patient]:
        """The patient at each age that they may have, the oldest first."""
        patient = {concept: evidence.value for concept, evidence in self.evidence.items()}
        if self.youngest is None:
            return [patient]
        return [patient, patient | {"age": self.youngest}]

    def records(self) -> list[Charted]:
        """The same as `patients`, as records to match rules against."""
        return [
            Charted({concept: as_given(concept, value) for concept, value in patient.items() if concept in CHARTED})
            for patient in self.patients()
        ]

    def risk(self, model: str | None = None) -> RiskAnswer:
        """The patient's risk by the `model` with this id, or by the first that the chart allows.

        Of two possible ages the older is scored, but a refusal at either age stands.
        """
        answers = score_patients(self.patients(), model)
        refusals = [answer for answer in answers if answer["risk"] is None]
        answer = refusals[0] if refusals else answers[0]
        if self.deceased:
            return _refused(answer, "deceased", "The patient has died.")
        if "prior_cvd" not in self.evidence and not refusals:
            message = "The lists of conditions and procedures are incomplete, so a past event cannot be ruled out."
            return _refused(answer, "missing", message)
        return answer

    def used_by(self, risk: RiskAnswer) -> list[str]:
        """The concepts that decided an answer of `risk`."""
        if self.deceased:
            return []
        if "prior_cvd" in self.evidence and self.evidence["prior_cvd"].value:
            return ["prior_cvd"]
        return [*MODELS[risk["model"]].inputs, "prior_cvd"]

    def notes_on(self, concepts: Collection[str]) -> list[str]:
        """The distinct notes on these concepts and on the whole chart."""
        texts = [note.text for note in self.notes if not note.concept or note.concept in concepts]
        return list(dict.fromkeys(texts))

    def shown(self, concept: str) -> str:
        """A known concept as a clinician reads it, such as `HDL: 50 mg/dL (2026-03-01)`."""
        evidence = self.evidence[concept]
        line = f"{wording(concept)}: {_in_words(concept, evidence.value)}"
        details = [detail for detail in (evidence.remark, evidence.day) if detail]
        return f"{line} ({', '.join(details)})" if details else line


def _in_words(concept: str, value: float) -> str:
    if concept in QUANTITIES:
        return f"{round(value, 1):g} {QUANTITIES[concept].standard_unit}"
    given = as_given(concept, value)
    if isinstance(given, str):
        return given
    return "yes" if given else "no"


def _refused(answer: RiskAnswer, code: str, message: str) -> RiskAnswer:
    reason = Reason(field="", code=code, message=message)
    return {**answer, "risk": None, "band": None, "assumptions": [], "reasons": [reason]}


def build_chart(
    patient: Any,
    reference: str,
    facts: Iterable[Fact],
    as_of: datetime,
    incomplete: Collection[str] = (),
    looking_back: bool = False,
) -> Chart:
    """Build a patient's chart.

    Args:
        patient: The Patient resource.
        reference: The reference to it.
        facts: The facts from the patient's other resources.
        as_of: The moment of the chart. Later facts are ignored.
        incomplete: The resource types whose lists were cut short, so that finding nothing proves nothing.
        looking_back: Whether an order that has since been stopped counts for a year after it was written.
    """
    chart = Chart(reference, as_of)
    _read_demographics(chart, patient)
    weighing = Weighing(facts, as_of.timestamp(), looking_back)
    for concept in OBSERVED:
        weighing.take_newest(concept)
    weighing.derive_bmi()
    for concept in RECORDED:
        weighing.take_recorded(concept, is_incomplete=not _lists_of(concept).isdisjoint(incomplete))
    weighing.reconcile_smoking()
    weighing.reconcile_treatment()
    chart.evidence |= weighing.evidence
    chart.notes += weighing.notes
    return chart


def _lists_of(concept: str) -> set[str]:
    if concept in PRESCRIBED:
        return {"MedicationRequest", "MedicationStatement"}
    if concept in HISTORY and HISTORY[concept].among_procedures:
        return {"Condition", "Procedure"}
    return {"Condition"}


def _read_demographics(chart: Chart, patient: Any) -> None:
    chart.deceased = demographics.has_died(patient, chart.as_of)
    sex = demographics.sex_of(patient)
    if sex is not None:
        chart.evidence["sex"] = Evidence(sex, source=chart.reference)
    ages = demographics.ages_of(patient, chart.as_of)
    if ages is not None:
        youngest, oldest = ages
        chart.evidence["age"] = Evidence(oldest, source=chart.reference)
        if youngest != oldest:
            chart.youngest = youngest
            text = f"The birth date is partial: the age is {youngest} or {oldest}, and {oldest} is used."
            chart.notes.append(Note("age", text))
    race = demographics.race_of(patient)
    if race is not None:
        chart.evidence["race"] = Evidence(race, source=chart.reference)
