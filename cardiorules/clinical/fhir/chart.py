"""One patient's facts as concepts at a moment, with the evidence for each and all that was assumed."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from typing import Any, NamedTuple

from cardiorules.clinical.concepts import EVENTS, QUANTITIES
from cardiorules.clinical.fhir.elements import codings, entries, member, string, when
from cardiorules.clinical.fhir.facts import UNCODED, UNKNOWN_SMOKING, Fact
from cardiorules.clinical.models import MODELS
from cardiorules.clinical.patients import Charted, score_patients

MEASURED = ("sbp", "dbp", "bmi", "total_cholesterol", "hdl", "ldl", "triglycerides", "glucose", "smoker")
RECORDED = ("diabetes", "hypertension", "treated_bp", "prior_cvd", *EVENTS)
CHARTED = ("sex", "age", *MEASURED, *RECORDED)
WORDS = {
    "sbp": "systolic pressure",
    "dbp": "diastolic pressure",
    "bmi": "BMI",
    "total_cholesterol": "total cholesterol",
    "hdl": "HDL",
    "ldl": "LDL",
    "smoker": "smoking",
    "treated_bp": "blood-pressure treatment",
    "prior_cvd": "cardiovascular disease",
    "mi": "myocardial infarction",
    "pci": "PCI",
    "cabg": "CABG",
    "lvh": "left ventricular hypertrophy",
}
_YEAR = 365.25 * 86400
_STALE_YEARS = 2
_RACE = "http://hl7.org/fhir/us/core/StructureDefinition/us-core-race"


class Evidence(NamedTuple):
    value: float
    day: str = ""
    source: str = ""
    remark: str = ""


@dataclass
class Chart:
    reference: str
    as_of: datetime
    evidence: dict[str, Evidence] = field(default_factory=dict)
    notes: list[tuple[str, str]] = field(default_factory=list)
    """Assumptions and conflicts, each with the concept it concerns."""
    deceased: bool = False
    youngest: int | None = None
    """The lower of two possible ages, where the birth date is partial."""

    def override(self, concept: str, value: bool) -> None:
        self.evidence[concept] = Evidence(float(value), remark="as the caller states")
        self.notes = [note for note in self.notes if note[0] != concept]

    def patients(self) -> list[dict[str, float]]:
        """One for each age that the patient may have, the oldest first."""
        patient = {concept: evidence.value for concept, evidence in self.evidence.items()}
        return [patient] if self.youngest is None else [patient, patient | {"age": self.youngest}]

    def records(self) -> list[Charted]:
        return [
            Charted({name: as_given(name, value) for name, value in p.items() if name != "race"})
            for p in self.patients()
        ]

    def risk(self, model: str | None = None) -> dict[str, Any]:
        risks = score_patients(self.patients(), model)
        risk = next((risk for risk in risks if risk["risk"] is None), risks[0])
        if self.deceased:
            return _refused(risk, "deceased", "The patient has died.")
        if "prior_cvd" not in self.evidence and risk["risk"] is not None:
            return _refused(
                risk,
                "missing",
                "The lists of conditions and procedures are incomplete, so a past event cannot be ruled out.",
            )
        return risk

    def used_by(self, risk: dict[str, Any]) -> list[str]:
        if self.deceased:
            return []
        established = self.evidence.get("prior_cvd", Evidence(0)).value
        return ["prior_cvd"] if established else [*MODELS[risk["model"]].inputs, "prior_cvd"]

    def notes_on(self, concepts: Collection[str]) -> list[str]:
        return list(dict.fromkeys(text for concept, text in self.notes if not concept or concept in concepts))

    def shown(self, concept: str) -> str:
        value, day, _, remark = self.evidence[concept]
        given = as_given(concept, value)
        if concept in QUANTITIES:
            given = f"{round(value, 1):g} {QUANTITIES[concept].standard_unit}"
        details = ", ".join(filter(None, [remark, day]))
        text = {True: "yes", False: "no"}.get(given, given)
        return f"{words(concept)}: {text}" + (f" ({details})" if details else "")


def words(concept: str) -> str:
    return WORDS.get(concept, concept)


def as_given(concept: str, value: float) -> Any:
    """In the form that a patient of `/v1/risk-scores` has."""
    if concept in QUANTITIES:
        return {"value": value, "unit": QUANTITIES[concept].standard_unit}
    return {"sex": ("female", "male"), "race": ("other", "black")}.get(concept, (False, True))[int(value)]


def _refused(risk: dict[str, Any], code: str, message: str) -> dict[str, Any]:
    return risk | {
        "risk": None,
        "band": None,
        "assumptions": [],
        "reasons": [{"field": "", "code": code, "message": message}],
    }


def build_chart(
    patient: Any,
    reference: str,
    facts: Iterable[Fact],
    as_of: datetime,
    incomplete: Collection[str] = (),
    looking_back: bool = False,
) -> Chart:
    """`incomplete` are concepts whose lists were cut short, so that finding nothing proves nothing. When
    `looking_back`, an order that has since been stopped counts for a year after it was written."""
    chart, now = Chart(reference, as_of), as_of.timestamp()
    _read_patient(chart, patient)
    by_concept: dict[tuple[str, str], list[Fact]] = {}
    # Newest first, the undated last; of simultaneous readings the highest, so that their order does not matter.
    for fact in sorted(facts, key=lambda f: (f.time.first if f.time else -float("inf"), f.value or 0), reverse=True):
        if looking_back and fact.kind == "drug" and fact.time and fact.ended == -float("inf"):
            fact = fact._replace(ended=fact.time.first + _YEAR)
        if (fact.time is None or fact.time.first <= now) and (fact.ended is None or fact.ended > now):
            by_concept.setdefault((fact.concept, "observation" if fact.kind == "observation" else "record"), []).append(
                fact
            )
    for concept in (*MEASURED, "weight", "height"):
        _take_newest(chart, concept, by_concept.get((concept, "observation"), []))
    _derive_bmi(chart)
    for concept in RECORDED:
        _take_recorded(chart, concept, by_concept.get((concept, "record"), []), concept in incomplete)
    _reconcile(chart, [fact for fact in by_concept.get(("smoker", "record"), []) if fact.value])
    return chart


def _read_patient(chart: Chart, patient: Any) -> None:
    died = when(patient, "deceasedDateTime")
    undated_death = member(patient, "deceasedBoolean") is True or bool(member(patient, "deceasedDateTime"))
    chart.deceased = died.first <= chart.as_of.timestamp() if died else undated_death
    if (gender := string(patient, "gender")) in ("male", "female"):
        chart.evidence["sex"] = Evidence(float(gender == "male"), source=chart.reference)
    if (born := when(patient, "birthDate")) and -1e10 < born.first <= chart.as_of.timestamp():
        oldest, youngest = (_age(end, chart.as_of.date()) for end in (born.first, born.last))
        chart.evidence["age"] = Evidence(oldest, source=chart.reference)
        if youngest != oldest:
            chart.youngest = youngest
            chart.notes.append(
                ("age", f"The birth date is partial: the age is {youngest} or {oldest}, and {oldest} is used.")
            )
    races = [
        code
        for extension in entries(patient, "extension")
        if member(extension, "url") == _RACE
        for inner in entries(extension, "extension")
        for _, code in codings({"coding": [member(inner, "valueCoding")]})
        if code[:1].isdigit()
    ]
    if races:
        chart.evidence["race"] = Evidence(float("2054-5" in races), source=chart.reference)


def _age(born: float, today: date) -> int:
    birth = datetime.fromtimestamp(0, UTC) + timedelta(seconds=born)
    return today.year - birth.year - ((today.month, today.day) < (birth.month, birth.day))


def _take_newest(chart: Chart, concept: str, facts: list[Fact]) -> None:
    for fact in facts:
        day = fact.time.day if fact.time else "undated"
        if fact.value is None:
            chart.notes.append((concept, f"An observation of {words(concept)} ({day}) {fact.remark}, and is not used."))
            # An older "never" is no answer once somebody has recorded that it is not known.
            if fact.remark == UNKNOWN_SMOKING:
                return
            continue
        chart.evidence[concept] = Evidence(fact.value, day, fact.source)
        if fact.time and (years := (chart.as_of.timestamp() - fact.time.last) / _YEAR) >= _STALE_YEARS:
            chart.notes.append((concept, f"The value of {words(concept)} is {int(years)} years old."))
        if any(other.time == fact.time and other.value not in (None, fact.value) for other in facts):
            chart.notes.append(
                (concept, f"Observations of {words(concept)} from the same time differ; the highest is used.")
            )
        return


def _derive_bmi(chart: Chart) -> None:
    weight, height = chart.evidence.pop("weight", None), chart.evidence.pop("height", None)
    if weight and height and "bmi" not in chart.evidence:
        chart.evidence["bmi"] = weight._replace(value=weight.value / height.value**2, remark="from weight and height")
        chart.notes += [("bmi", text) for concept, text in chart.notes if concept == "weight"]


def _take_recorded(chart: Chart, concept: str, facts: list[Fact], incomplete: bool) -> None:
    chart.notes += [
        (concept, UNCODED if f.remark == UNCODED else f"A record of {words(concept)} {f.remark}, and is not counted.")
        for f in facts
        if f.value is None
    ]
    if found := [fact for fact in facts if fact.value]:
        drugs = ", ".join(sorted({fact.remark for fact in found if fact.kind == "drug"}))
        shown = found[0 if drugs else -1]
        chart.evidence[concept] = Evidence(1.0, shown.time.day if shown.time else "", shown.source, drugs)
    elif incomplete:
        chart.notes.append((concept, f"Only part of the record was sent, so {words(concept)} is unknown."))
    else:
        chart.evidence[concept] = Evidence(0.0, remark="none found")
        chart.notes.append((concept, f"No record of {words(concept)} was found, so it is taken as absent."))


def _reconcile(chart: Chart, smoking_findings: list[Fact]) -> None:
    value = {concept: evidence.value for concept, evidence in chart.evidence.items()}
    if smoking_findings and value.get("smoker") == 0:
        conflict = "Conflict: an active condition says smoker. The newest observation says not, and is used."
        chart.notes.append(("smoker", conflict))
    elif smoking_findings and "smoker" not in value:
        chart.evidence["smoker"] = Evidence(1.0, source=smoking_findings[0].source, remark="from an active condition")
    if value.get("treated_bp") and not value.get("hypertension"):
        doubt = "A drug that lowers blood pressure counts as treatment, though no hypertension is recorded."
        chart.notes.append(("treated_bp", doubt))
