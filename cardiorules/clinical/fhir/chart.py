"""One patient's concepts at a moment, with the evidence for each and all that was assumed."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from cardiorules.clinical.concepts import COLUMN_CONCEPTS, DIAGNOSED, HISTORY, OBSERVED, PRESCRIBED, QUANTITIES, wording
from cardiorules.clinical.fhir import demographics, scoring
from cardiorules.clinical.fhir.evidence import Evidence, Note
from cardiorules.clinical.fhir.facts import Fact
from cardiorules.clinical.fhir.gaps import HIDDEN_BY, KIND_OF_LIST, Gap, Unread, partial_list, unread_items
from cardiorules.clinical.fhir.measurements import Measurements
from cardiorules.clinical.fhir.records import Records
from cardiorules.clinical.fhir.scoring import ChartRisk
from cardiorules.clinical.models import MODELS
from cardiorules.clinical.patients import Charted, Patient, Reason, as_given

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
    gaps: list[Gap] = field(default_factory=list)
    """Those items, and the lists that are incomplete, in words."""
    too_old: dict[str, Evidence] = field(default_factory=dict)
    """The measurements that are left out of `evidence` for their age."""
    superseded: set[str] = field(default_factory=set)
    """The measured concepts of which a newer value may exist."""
    unsearched_ids: list[str] = field(default_factory=list)
    """The ids of the patient's earlier records, which may hold more than the lists do."""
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
        """The same as `patients`, as records to match rules against. What the chart is not sure of is left out."""
        sure = [
            concept
            for concept, evidence in self.evidence.items()
            if concept in CHARTED and concept not in self.superseded
            if not evidence.may_be_yes and not evidence.by_wording
        ]
        doubted = [concept for concept, evidence in self.evidence.items() if evidence.may_be_yes or evidence.by_wording]
        records = []
        for patient in self.patients():
            scored = {concept: value for concept, value in patient.items() if concept not in self.superseded}
            records.append(Charted({concept: as_given(concept, patient[concept]) for concept in sure}, scored, doubted))
        return records

    def risk(self, model: str | None = None) -> ChartRisk:
        """The patient's risk by the `model` with this id, or by the first that the chart allows.

        Of two possible ages the older is scored, but a refusal at either age stands.
        """
        patients = self.patients()
        risk = scoring.score(patients, model)
        if self.deceased:
            return scoring.refused(risk, [Reason(field="", code="deceased", message="The patient has died.")])
        if risk["risk"] is not None:
            return scoring.qualified(risk, patients, self.evidence, self.superseded)
        if self.evidence["prior_cvd"].value:
            return {**risk, "is_possible": self.evidence["prior_cvd"].by_wording}
        return scoring.blame_old_values(risk, patients, self.too_old, model) if self.too_old else risk

    def is_outside_ages(self, risk: ChartRisk) -> bool:
        """Whether the patient is known to be too young or too old for the model of an answer of `risk`."""
        youngest, oldest = MODELS[risk["model"]].ages
        return all("age" in patient and not youngest <= patient["age"] <= oldest for patient in self.patients())

    def used_by(self, risk: ChartRisk) -> list[str]:
        """The concepts that decided an answer of `risk`, with those whose absence decided its model."""
        if self.deceased:
            return []
        if self.evidence["prior_cvd"].value:
            return ["prior_cvd"]
        model = MODELS[risk["model"]]
        lacking = [concept for concept in risk["wanted"] if concept not in self.evidence]
        return list(dict.fromkeys([*model.inputs, *model.excludes, *lacking, "prior_cvd"]))

    def notes_on(self, concepts: Collection[str]) -> list[str]:
        """The distinct notes on these concepts and on the whole chart."""
        texts = [note.text for note in self.notes if not note.concept or note.concept in concepts]
        return list(dict.fromkeys(texts))

    def gaps_in(self, concepts: Collection[str]) -> list[str]:
        """What was unread or missing that may hide one of these concepts."""
        hidden = {concept for concept in concepts if concept in self.evidence and self.evidence[concept].may_be_hidden}
        return [gap.text for gap in self.gaps if not hidden.isdisjoint(HIDDEN_BY[gap.kind])]

    def shown(self, concept: str) -> str:
        """A known concept as a clinician reads it, such as `HDL: 50 mg/dL (2026-03-01)`."""
        evidence = self.evidence[concept]
        if evidence.may_be_yes:
            return f"{wording(concept)}: unknown, scored as no"
        value = "possible, by wording alone" if evidence.by_wording else _in_words(concept, evidence.value)
        line = f"{wording(concept)}: {value}"
        details = [detail for detail in (evidence.remark, evidence.day) if detail]
        return f"{line} ({', '.join(details)})" if details else line


def _in_words(concept: str, value: float) -> str:
    if concept in QUANTITIES:
        return f"{round(value, 1):g} {QUANTITIES[concept].standard_unit}"
    given = as_given(concept, value)
    if isinstance(given, str):
        return given
    return "yes" if given else "no"


def build_chart(
    patient: Any, reference: str, facts: Sequence[Fact], as_of: datetime, incomplete: Collection[str] = ()
) -> Chart:
    """Build a patient's chart.

    Args:
        patient: The Patient resource.
        reference: The reference to it.
        facts: The facts from the patient's other resources.
        as_of: The moment of the chart. Later facts are ignored.
        incomplete: The resource types whose lists are incomplete, so that finding nothing proves nothing, and the
            observed concepts whose newest value may be missing.
    """
    chart = Chart(reference, as_of)
    _read_demographics(chart, patient)
    now = as_of.timestamp()
    age = chart.evidence["age"].value if "age" in chart.evidence else None
    measurements = Measurements([fact for fact in facts if fact.kind == "observation"], now, age)
    records = Records([fact for fact in facts if fact.kind != "observation"], now)

    chart.evidence |= measurements.evidence
    chart.too_old = measurements.too_old
    chart.superseded = measurements.superseded
    _read_gaps(chart, records.unread, incomplete)
    hidden = {concept for gap in chart.gaps for concept in HIDDEN_BY[gap.kind]}
    for concept in RECORDED:
        chart.evidence[concept] = records.evidence_of(concept, hidden)
    if smoking := records.smoking(chart.evidence.get("smoker"), measurements.used.get("smoker")):
        chart.evidence["smoker"] = smoking

    chart.notes += [*measurements.notes, *records.notes]
    hypertension = chart.evidence["hypertension"]
    if chart.evidence["treated_bp"].value and not hypertension.value and not hypertension.may_be_yes:
        doubt = "A drug that lowers blood pressure counts as treatment, though no hypertension is recorded."
        chart.notes.append(Note("treated_bp", doubt))
    return chart


def _read_gaps(chart: Chart, unread: list[Fact], incomplete: Collection[str]) -> None:
    chart.unread = [fact.unread for fact in unread if fact.unread]
    for kind in HIDDEN_BY:
        if labels := [fact.label for fact in unread if fact.kind == kind]:
            chart.gaps.append(unread_items(kind, labels))
    chart.gaps += [partial_list(resource_type) for resource_type in KIND_OF_LIST if resource_type in incomplete]
    for concept in MEASURED:
        if concept in incomplete:
            chart.superseded.add(concept)
            chart.notes.append(Note(concept, "Not all observations were sent, so newer values may exist."))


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
