"""The registry of clinical concepts.

A new measurement needs only its entry here. Column recognition, the patient schema, the FHIR reader and the prefetch
queries all follow from it. The order of the entries shows in results and in the API.
"""

from typing import TypeVar

from cardiorules.clinical import code_sets, drug_sets
from cardiorules.clinical.concept_types import NO_WORDS, YES_WORDS, BodySize, Concept, Event, Flag, Quantity, Unit
from cardiorules.clinical.sources import Answered, Demographic, Diagnosed, History, Observed, Prescribed, Source

CHOLESTEROL_FACTOR = 38.67
_KILOPASCAL = 7.50062
_DAYS_A_YEAR = 365.25
_BLOOD_PRESSURE_PANELS = ("85354-9", "55284-4", "96607-7", "35094-2", "34553-8")
# In no stated posture, sitting, standing, lying, averaged, and by a cuff.
_SYSTOLIC = ("8480-6", "8459-0", "8460-8", "8461-6", "96608-5", "76534-7")
_DIASTOLIC = ("8462-4", "8453-3", "8454-1", "8455-8", "96609-3", "76535-4")

# fmt: off
_ENTRIES = (
    Quantity(
        name="age",
        column_names=(
            "age", "ageyrs", "ageatbaseline", "baselineage", "patientage", "ageatadmission", "ageatrecruitment",
            "ageatenrollment", "ageatenrolment", "ageatexam", "ridageyr",
        ),
        possible=(0, 120),
        units={
            "years": Unit(1, usual_median=(18, 100), cuts=(45, 55, 65)),
            "months": Unit(1 / 12, usual_median=(216, 1200), cuts=(540, 660, 780), must_be_stated=True),
            "weeks": Unit(7 / _DAYS_A_YEAR, usual_median=(2100, 5200), cuts=(2348, 2869, 3391), must_be_stated=True),
            "days": Unit(
                1 / _DAYS_A_YEAR, usual_median=(6500, 36500), cuts=(16436, 20088, 23741), must_be_stated=True
            ),
        },
        source=Demographic("birthDate"),
    ),
    Quantity(
        name="sbp",
        wording="systolic pressure",
        column_names=(
            "sbp", "sysbp", "systolic", "systolicbp", "bpsystolic", "bpsys", "systolicbloodpressure",
            "systolicpressure", "trestbps", "restingbp", "aphi", "bp", "bloodpressuresystolic", "sbpsystolic",
            "systolicbloodpressureautomatedreading", "bpsysave", "bpxsy1", "bpxosy1",
        ),
        possible=(50, 300),
        calculator_range=(90, 200),
        units={
            "mmHg": Unit(1, usual_median=(105, 200), cuts=(120, 140, 160)),
            "kPa": Unit(_KILOPASCAL, usual_median=(15, 27), cuts=(16, 18.6, 21.3), must_be_stated=True),
        },
        source=Observed(loinc=_SYSTOLIC, panels=_BLOOD_PRESSURE_PANELS, prefetch_key="bloodPressure"),
    ),
    Quantity(
        name="dbp",
        wording="diastolic pressure",
        column_names=(
            "dbp", "diabp", "diastolic", "diastolicbp", "bpdiastolic", "bpdia", "diastolicbloodpressure",
            "diastolicpressure", "aplo", "bloodpressurediastolic", "diastolicbloodpressureautomatedreading",
            "bpdiaave", "bpxdi1", "bpxodi1",
        ),
        possible=(20, 200),
        units={
            "mmHg": Unit(1, usual_median=(50, 120), cuts=(80, 90, 100)),
            "kPa": Unit(_KILOPASCAL, usual_median=(9.5, 16), cuts=(10.6, 11.9, 13.3), must_be_stated=True),
        },
        source=Observed(loinc=_DIASTOLIC, panels=_BLOOD_PRESSURE_PANELS, prefetch_key="bloodPressure"),
    ),
    Quantity(
        name="bmi",
        wording="BMI",
        column_names=("bmi", "bodymassindex", "bmxbmi"),
        possible=(10, 90),
        calculator_range=(15, 50),
        units={"kg/m2": Unit(1, usual_median=(16, 50), cuts=(25, 30, 35))},
        source=Observed(loinc=("39156-5", "89270-3")),
    ),
    Quantity(
        name="total_cholesterol",
        wording="total cholesterol",
        column_names=(
            "totalcholesterol", "cholesteroltotal", "totchol", "totalchol", "tchol", "tc", "chol", "cholesterol",
            "serumcholesterol", "choltotal", "lbxtc",
        ),
        possible=(40, 1000),
        calculator_range=(100, 405),
        units={
            "mg/dL": Unit(1, usual_median=(100, 400), cuts=(200, 240)),
            "mmol/L": Unit(CHOLESTEROL_FACTOR, usual_median=(3.2, 10), cuts=(5.2, 6.2)),
            "g/L": Unit(100, usual_median=(1.2, 3.1), cuts=(2.0, 2.4), must_be_stated=True),
        },
        source=Observed(loinc=("2093-3", "14647-2", "35200-5"), prefetch_key="cholesterol"),
    ),
    Quantity(
        name="hdl",
        wording="HDL",
        column_names=("hdl", "hdlc", "hdlchol", "hdlcholesterol", "cholesterolhdl", "cholhdl", "lbdhdd"),
        possible=(5, 200),
        calculator_range=(10, 100),
        units={
            "mg/dL": Unit(1, usual_median=(20, 100), cuts=(40, 60)),
            "mmol/L": Unit(CHOLESTEROL_FACTOR, usual_median=(0.75, 2.6), cuts=(1.0, 1.6)),
            "g/L": Unit(100, usual_median=(0.25, 0.9), cuts=(0.4, 0.6), must_be_stated=True),
        },
        source=Observed(loinc=("2085-9", "14646-4", "35197-3", "18263-4", "49130-8")),
    ),
    Quantity(
        name="ldl",
        wording="LDL",
        column_names=("ldl", "ldlc", "ldlchol", "ldlcholesterol", "cholesterolldl", "cholldl", "ldldirect", "lbdldl"),
        possible=(10, 800),
        units={
            "mg/dL": Unit(1, usual_median=(40, 300), cuts=(100, 130, 160)),
            "mmol/L": Unit(CHOLESTEROL_FACTOR, usual_median=(1.7, 8), cuts=(2.6, 3.4, 4.1)),
            "g/L": Unit(100, usual_median=(0.5, 2.5), cuts=(1.0, 1.3, 1.6), must_be_stated=True),
        },
        source=Observed(loinc=("13457-7", "18262-6", "2089-1", "22748-8", "39469-2", "18261-8", "96259-7")),
    ),
    Quantity(
        name="triglycerides",
        column_names=("triglycerides", "triglyceride", "trig", "trigs", "tg", "lbxtr"),
        possible=(10, 10000),
        units={
            "mg/dL": Unit(1, usual_median=(50, 600), cuts=(150, 200)),
            "mmol/L": Unit(88.57, usual_median=(0.6, 7), cuts=(1.7, 2.3)),
            "g/L": Unit(100, usual_median=(0.5, 6), cuts=(1.5, 2.0), must_be_stated=True),
        },
        source=Observed(loinc=("2571-8", "14927-8", "35217-9", "3043-7", "3048-6")),
    ),
    Quantity(
        name="glucose",
        column_names=("glucose", "glu", "fastingglucose", "bloodglucose", "fpg", "fbg", "fbs", "lbxglu"),
        possible=(20, 2000),
        units={
            "mg/dL": Unit(1, usual_median=(60, 300), cuts=(100, 126)),
            "mmol/L": Unit(18.016, usual_median=(3.3, 17), cuts=(5.6, 7.0)),
            "g/L": Unit(100, usual_median=(0.6, 3), cuts=(1.0, 1.26), must_be_stated=True),
        },
        source=Observed(loinc=("2345-7", "2339-0", "1558-6", "14749-6", "15074-8", "14771-0")),
    ),
    Flag(
        name="sex",
        column_names=("sex", "gender", "male", "ismale", "female", "isfemale", "riagendr"),
        labels=("male", "female"),
        # Numbers say nothing about sex: both 0/1 and 1/2 are used both ways round.
        true_words=frozenset({"m", "male", "man", "men"}),
        false_words=frozenset({"f", "female", "fmale", "woman", "women", "w"}),
        patient_words={"male": 1.0, "female": 0.0},
        source=Demographic("gender"),
    ),
    Flag(
        name="smoker",
        wording="smoking",
        column_names=(
            "currentsmoker", "cursmoke", "currentsmoking", "issmoking", "smokingstatus", "smoker", "smoking", "smoke",
            "smokes",
        ),
        true_words=YES_WORDS | {"current", "current smoker", "smoker", "smokes", "daily"},
        false_words=NO_WORDS | {
            "never", "former", "ex", "past", "never smoker", "former smoker", "ex-smoker", "non-smoker", "nonsmoker",
            "previous", "never smoked", "formerly smoked",
        },
        source=Answered(
            loinc=("72166-2", "11367-0"),
            prefetch_key="smoking",
            yes=code_sets.SMOKER,
            no=code_sets.NON_SMOKER,
        ),
    ),
    Flag(
        name="diabetes",
        column_names=(
            "diabetes", "diabetic", "dm", "diabetesmellitus", "hasdiabetes", "diabetesdiagnosedbydoctor", "diq010",
        ),
        source=Diagnosed(code_sets.DIABETES),
    ),
    Flag(
        name="treated_bp",
        wording="blood-pressure treatment",
        column_names=(
            "treatedbp", "bpmeds", "bpmed", "bpmedication", "bptreated", "bptreatment", "onbpmeds", "antihypertensive",
            "antihypertensives", "treatedhypertension", "hypertensiontreatment", "htnmeds",
        ),
        source=Prescribed(drug_sets.INGREDIENTS, drug_sets.BRANDS, drug_sets.ATC_PREFIXES),
    ),
    Flag(
        name="hypertension",
        column_names=("hypertension", "htn", "ht", "prevalenthyp", "prevhyp", "hypertensive"),
        source=Diagnosed(code_sets.HYPERTENSION),
    ),
    Flag(
        name="lvh",
        wording="left ventricular hypertrophy",
        column_names=("lvh", "ecglvh", "leftventricularhypertrophy"),
    ),
    Flag(
        name="prior_cvd",
        wording="cardiovascular disease",
        column_names=(
            "priorcvd", "prevcvd", "previouscvd", "historyofcvd", "cvdhistory", "prevchd", "priorchd", "prevalentchd",
            "prevmi", "priormi", "previousmi", "historyofmi", "prevap", "prevstrk", "prevalentstroke", "priorstroke",
            "previousstroke", "cva", "chf", "priorpci", "priorcabg",
        ),
        spans_columns=True,
        source=History(code_sets.OTHER_CARDIOVASCULAR_DISEASE, among_procedures=True),
    ),
    Flag(
        name="race",
        column_names=("race",),
        labels=("black", "other"),
        true_words=frozenset({"black", "african american", "black or african american"}),
        false_words=frozenset({"white", "caucasian", "asian", "hispanic", "other"}),
        patient_words={"black": 1.0, "white": 0.0, "other": 0.0},
        source=Demographic("http://hl7.org/fhir/us/core/StructureDefinition/us-core-race"),
    ),
    Event(name="mi", wording="myocardial infarction", source=History(code_sets.MYOCARDIAL_INFARCTION)),
    Event(name="pci", wording="PCI", source=History(code_sets.PCI, among_procedures=True)),
    Event(name="cabg", wording="CABG", source=History(code_sets.CABG, among_procedures=True)),
    BodySize(
        name="weight",
        possible=(20, 400),
        factors={"kg": 1.0, "g": 0.001, "[lb_av]": 0.45359237},
        source=Observed(loinc=("29463-7", "3141-9", "3142-7")),
    ),
    BodySize(
        name="height",
        possible=(1, 2.6),
        factors={"m": 1.0, "cm": 0.01, "[in_i]": 0.0254},
        source=Observed(loinc=("8302-2", "3137-7", "3138-5", "8308-9", "8306-3")),
    ),
)
# fmt: on

REGISTRY: dict[str, Concept] = {concept.name: concept for concept in _ENTRIES}

_ConceptKind = TypeVar("_ConceptKind", bound=Concept)
_SourceKind = TypeVar("_SourceKind", bound=Source)


def _of_kind(kind: type[_ConceptKind]) -> dict[str, _ConceptKind]:
    return {name: concept for name, concept in REGISTRY.items() if isinstance(concept, kind)}


def _supplied_as(kind: type[_SourceKind]) -> dict[str, _SourceKind]:
    return {name: concept.source for name, concept in REGISTRY.items() if isinstance(concept.source, kind)}


QUANTITIES = _of_kind(Quantity)
FLAGS = _of_kind(Flag)
BODY_SIZES = _of_kind(BodySize)
EVENTS = tuple(_of_kind(Event))
COLUMN_CONCEPTS: dict[str, Quantity | Flag] = {**QUANTITIES, **FLAGS}
CONCEPTS = list(COLUMN_CONCEPTS)
"""The names of the concepts that a column or a patient's field can hold."""

# Each of these leads from a concept's name to its source.
DEMOGRAPHICS = _supplied_as(Demographic)
OBSERVED = _supplied_as(Observed)
ANSWERED = _supplied_as(Answered)
DIAGNOSED = _supplied_as(Diagnosed)
PRESCRIBED = _supplied_as(Prescribed)
HISTORY = _supplied_as(History)


def wording(concept: str) -> str:
    """The words in which a clinician reads the concept of this name."""
    return REGISTRY[concept].wording or concept
