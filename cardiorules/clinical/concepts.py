"""The clinical concepts: their usual column names, units, possible values and clinical cuts."""

from dataclasses import dataclass, field

from cardiorules.runtime.values import Value


@dataclass(frozen=True)
class Unit:
    factor: float
    """Multiplying by this gives the concept's standard unit."""
    usual_median: tuple[float, float]
    """A column is taken to be in this unit only when its median lies here."""
    cuts: tuple[float, ...]


@dataclass(frozen=True)
class Quantity:
    names: str
    possible: tuple[float, float]
    """In the standard unit. Anything else is an entry error or a missing-value code, and is never scored."""
    units: dict[str, Unit]
    """The standard unit comes first."""

    @property
    def standard_unit(self) -> str:
        return next(iter(self.units))

    def find_unit(self, spelling: str) -> str | None:
        return next((unit for unit in self.units if unit.casefold() == spelling.strip().casefold()), None)


@dataclass(frozen=True)
class Flag:
    names: str
    labels: tuple[str, str] = ("yes", "no")
    """What a mapping calls true and false."""
    true_words: frozenset[Value] = field(default=frozenset({1, "y", "yes", "t", "present", "positive"}))
    false_words: frozenset[Value] = field(default=frozenset({0, "n", "no", "f", "absent", "negative"}))


_CHOLESTEROL = 38.67
_USUAL = Flag("")

QUANTITIES = {
    "age": Quantity(
        "age ageyrs ageatbaseline baselineage patientage ageatadmission",
        (0, 120),
        {"years": Unit(1, (18, 100), (45, 55, 65))},
    ),
    "sbp": Quantity(
        "sbp sysbp systolic systolicbp bpsystolic bpsys systolicbloodpressure systolicpressure trestbps restingbp "
        "aphi bp",
        (50, 300),
        {"mmHg": Unit(1, (105, 200), (120, 140, 160))},
    ),
    "dbp": Quantity(
        "dbp diabp diastolic diastolicbp bpdiastolic bpdia diastolicbloodpressure diastolicpressure aplo",
        (20, 200),
        {"mmHg": Unit(1, (50, 120), (80, 90, 100))},
    ),
    "bmi": Quantity("bmi bodymassindex", (10, 90), {"kg/m2": Unit(1, (16, 50), (25, 30, 35))}),
    "total_cholesterol": Quantity(
        "totalcholesterol cholesteroltotal totchol totalchol tchol tc chol cholesterol serumcholesterol",
        (40, 1000),
        {"mg/dL": Unit(1, (100, 400), (200, 240)), "mmol/L": Unit(_CHOLESTEROL, (3.2, 10), (5.2, 6.2))},
    ),
    "hdl": Quantity(
        "hdl hdlc hdlchol hdlcholesterol",
        (5, 200),
        {"mg/dL": Unit(1, (20, 100), (40, 60)), "mmol/L": Unit(_CHOLESTEROL, (0.75, 2.6), (1.0, 1.6))},
    ),
    "ldl": Quantity(
        "ldl ldlc ldlchol ldlcholesterol",
        (10, 800),
        {"mg/dL": Unit(1, (40, 300), (100, 130, 160)), "mmol/L": Unit(_CHOLESTEROL, (1.7, 8), (2.6, 3.4, 4.1))},
    ),
    "triglycerides": Quantity(
        "triglycerides triglyceride trig trigs tg",
        (10, 10000),
        {"mg/dL": Unit(1, (50, 600), (150, 200)), "mmol/L": Unit(88.57, (0.6, 7), (1.7, 2.3))},
    ),
    "glucose": Quantity(
        "glucose glu fastingglucose bloodglucose fpg fbg fbs",
        (20, 2000),
        {"mg/dL": Unit(1, (60, 300), (100, 126)), "mmol/L": Unit(18.016, (3.3, 17), (5.6, 7.0))},
    ),
}

FLAGS = {
    # Numbers say nothing about sex: both 0/1 and 1/2 are used both ways round.
    "sex": Flag(
        "sex gender male ismale female isfemale",
        ("male", "female"),
        frozenset({"m", "male", "man", "men"}),
        frozenset({"f", "female", "fmale", "woman", "women", "w"}),
    ),
    "smoker": Flag(
        "currentsmoker cursmoke currentsmoking issmoking smokingstatus smoker smoking smoke smokes",
        true_words=_USUAL.true_words | {"current", "current smoker", "smoker", "smokes", "daily"},
        false_words=_USUAL.false_words
        | {"never", "former", "ex", "past", "never smoker", "former smoker", "ex-smoker", "non-smoker", "nonsmoker"},
    ),
    "diabetes": Flag("diabetes diabetic dm diabetesmellitus hasdiabetes"),
    "treated_bp": Flag(
        "treatedbp bpmeds bpmed bpmedication bptreated bptreatment onbpmeds antihypertensive antihypertensives "
        "treatedhypertension hypertensiontreatment htnmeds"
    ),
    "hypertension": Flag("hypertension htn ht prevalenthyp prevhyp hypertensive"),
    "lvh": Flag("lvh ecglvh leftventricularhypertrophy"),
    "prior_cvd": Flag(
        "priorcvd prevcvd previouscvd historyofcvd cvdhistory prevchd priorchd prevalentchd prevmi priormi previousmi "
        "historyofmi prevap prevstrk prevalentstroke priorstroke previousstroke cva chf priorpci priorcabg"
    ),
    "race": Flag(
        "race",
        ("black", "other"),
        frozenset({"black", "african american", "black or african american"}),
        frozenset({"white", "caucasian", "asian", "hispanic", "other"}),
    ),
}

CONCEPTS = [*QUANTITIES, *FLAGS]
EVENTS = ("mi", "pci", "cabg")
"""Past events that a population may ask about, beside the concepts."""
