"""What codes mean, and the codes and names of public value sets."""

import csv
import json
from collections import Counter

import pytest

from cardiorules.clinical.fhir.codes import drug_of, term_of
from cardiorules.clinical.terminology.site import load_terminology
from cardiorules.clinical.terminology.systems import ATC, CPT, ICD9, ICD10, ICD10_PCS, LOINC, RXNORM, SNOMED
from cardiorules.clinical.terminology.terms import Code, Drug, Shown, Term
from tests.ehr.readings import coded, drug_meaning, meaning
from tests.support import needs_material
from tests.workloads import MATERIAL

CM = "http://hl7.org/fhir/sid/icd-10-cm"
GM = "http://fhir.de/CodeSystem/bfarm/icd-10-gm"


@pytest.fixture(scope="module")
def terminology():
    return load_terminology(None)


@pytest.mark.parametrize(
    ("system", "codes", "expected"),
    [
        (CM, "I21.09 I214 i22.0 I21.A1", "mi"),
        (CM, "I25.2 I23.2 I24.1", "past:mi"),
        (CM, "I25.10 I25.750 I63.9 I69.351 G45.9 G46.3 I50.32 I70.213 I73.9 Z86.73", "prior_cvd"),
        (CM, "I11.0 I13.0 I13.2", "hypertension prior_cvd"),
        (CM, "I10 I11.9 I13.10 O10.013", "hypertension"),
        (CM, "E11.9 E10.65 E13.22 E11.59 O24.113", "diabetes"),
        (CM, "E11.51", "diabetes prior_cvd"),
        (CM, "Z95.1 I25.810 T82.218A", "past:cabg"),
        (CM, "Z95.5 Z98.61", "past:pci"),
        (CM, "F17.210 F17.200 Z72.0", "smoker"),
        (CM, "Z87.891 F17.211", "past:smoker"),
        (CM, "G45.4 O24.414 R73.03 E23.2 I27.20 Z82.49 F17.220 I48.91 S06.6X0A I62.00 Z95.0", ""),
        (CM, "R69 Z95 O24.919 410.1 unknown I2", "unread"),
        (GM, "I21.0 I21.4!", "mi"),
        ("http://hl7.org/fhir/sid/icd-10-am", "U82.1 I50.0", "prior_cvd"),
        (ICD10, "U82.1", ""),  # Outside Australia this is resistance to an antibiotic.
        (ICD10, "Z86.7", "unread"),  # The only code that the WHO's form has for a past stroke.
        (ICD9, "410.11 41071", "mi"),
        (ICD9, "412 410.72", "past:mi"),
        (ICD9, "402.91 40403", "hypertension prior_cvd"),
        (ICD9, "250.00 357.2", "diabetes"),
        (ICD9, "305.1", "smoker"),
        (ICD9, "493.90 3610 V70.0 E885.9 648.83", ""),  # As a diagnosis, 3610 is a detached retina.
        (SNOMED, "15777000 160245001", ""),
        (SNOMED, "999000111", "unread"),
        ("http://hospital.example/icd10", "I214 J45", "unread"),
        (ATC, "C09AA05 N02BE01", "unread"),
    ],
)
def test_the_code_of_a_condition(terminology, system, codes, expected):
    found = {code: meaning(terminology, coded(system, code)) for code in codes.split()}
    assert found == dict.fromkeys(codes.split(), expected)


@pytest.mark.parametrize(
    ("system", "codes", "expected"),
    [
        (CPT, "33510 33533 33536-51 S2209", "cabg"),
        (CPT, "92920 92941 C9606", "pci"),
        (CPT, "93459", "past:cabg"),
        (CPT, "35301 37226", "prior_cvd"),
        (CPT, "45378 93458 33405 99213 G0439", ""),
        (ICD10_PCS, "021109W 02100Z9", "cabg"),
        (ICD10_PCS, "027135Z 02C03ZZ", "pci"),
        (ICD10_PCS, "0DTJ4ZZ 021609P 4A023N7", ""),
        (CM, "027135Z", "pci"),
        (ICD9, "36.12 3615", "cabg"),
        (ICD9, "00.66 3607", "pci"),
        (ICD9, "4101 41.01 45.23", ""),  # As a procedure, 4101 is a marrow transplant.
        (ICD10_PCS, "021 02", "unread"),
        (SNOMED, "999000111", "unread"),
    ],
)
def test_the_code_of_a_procedure(terminology, system, codes, expected):
    for code in codes.split():
        assert meaning(terminology, coded(system, code), is_procedure=True) == expected, code


@pytest.mark.parametrize(
    "system",
    [
        "urn:oid:2.16.840.1.113883.6.90",
        "2.16.840.1.113883.6.3",
        "https://hl7.org/fhir/sid/icd-10-cm/",
        "HTTP://HL7.ORG/fhir/sid/ICD-10-CM|2026",
        "http://hl7.org/fhir/sid/icd-10-nl",
        "https://fhir.infoway-inforoute.ca/CodeSystem/icd10ca",
    ],
)
def test_a_system_may_be_spelt_in_many_ways(terminology, system):
    assert meaning(terminology, coded(system, "E11.9")) == "diabetes"


def test_the_marks_of_the_german_form_are_passed_over(terminology):
    assert meaning(terminology, coded(GM, "E11.30\N{DAGGER} H36.0* G")) == "diabetes"


def test_a_code_is_certain_and_words_are_possible(terminology):
    by_code = terminology.finding(coded(CM, "I21.0", "Vorderwandinfarkt"))
    assert (by_code.shown, by_code.unread) == ((Shown("mi"), Shown("prior_cvd")), ())
    by_words = terminology.finding(coded(CM, "R07.9", "Heart attack"))
    assert by_words.shown == (Shown("mi", by_wording=True), Shown("prior_cvd", by_wording=True))


def test_words_can_date_a_coded_event_but_not_deny_it(terminology):
    assert meaning(terminology, coded(SNOMED, "22298006", "History of heart attack")) == "past:mi"
    assert meaning(terminology, coded(SNOMED, "22298006", "No heart attack")) == "mi"


def test_an_unread_item_names_its_codes(terminology):
    term = Term((Code("urn:oid:2.16.840.1.113883.6.96", "999000111"), Code("urn:local", "PUMP", "PUMP")))
    assert terminology.finding(term).unread == ((SNOMED, "999000111"), ("urn:local", "PUMP"))
    assert terminology.finding(term_of("not an object")).unread == (("", ""),)


@pytest.mark.parametrize(
    ("system", "codes", "expected"),
    [
        (RXNORM, "314076 29046 866924 298869", "treated"),
        ("urn:oid:2.16.840.1.113883.6.88", "197361", "treated"),
        (ATC, "C09AA05 C03DA04 C10BX03 C07", "treated"),
        (ATC, "C10AA05 S01ED01 C02KX01 C10BX01 N02", ""),
        (ATC, "C C02 C10BX", "unread"),
        (RXNORM, "999000111", "unread"),
        ("urn:local", "Furosemide", "treated"),
    ],
)
def test_the_code_of_a_drug(terminology, system, codes, expected):
    found = {code: drug_meaning(terminology, Drug((coded(system, code),))) for code in codes.split()}
    assert found == dict.fromkeys(codes.split(), expected)


def order(text, route):
    return {"medicationCodeableConcept": {"text": text}, "dosageInstruction": [{"route": route}]}


def referring_to(**medication):
    return {"medicationReference": {"reference": "#m"}, "contained": [{"id": "m", **medication}]}


def made_of(*names):
    return referring_to(ingredient=[{"itemCodeableConcept": {"text": name}} for name in names])


@pytest.mark.parametrize(
    ("resource", "expected"),
    [
        (order("minoxidil", {"text": "Topical"}), ""),
        (order("timolol", {"text": "Both Eyes"}), ""),
        (order("timolol", {"coding": [{"system": SNOMED, "code": "54485002"}]}), ""),
        (order("minoxidil", {"text": "Oral"}), "treated"),
        (order("clonidine 0.1 mg/day", {"text": "Topical"}), "treated"),
        (order("Zorvex", {"text": "Topical"}), "unread"),  # It may be a patch.
        (referring_to(code={"text": "diltiazem"}, form={"text": "Ointment"}), ""),
        (made_of("atorvastatin", "amlodipine"), "treated"),
        (made_of("atorvastatin", "ezetimibe"), ""),
        (made_of("atorvastatin", "Zorvex"), "unread"),
        ({"medicationReference": {"reference": "Medication/absent", "display": "Diovan"}}, "treated"),
        ({"medicationReference": {"reference": "Medication/absent"}}, "unread"),
    ],
)
def test_route_form_and_ingredients_are_read(terminology, resource, expected):
    assert drug_meaning(terminology, drug_of(resource, {})) == expected


@pytest.mark.parametrize(
    ("term", "smokes"),
    [
        (coded(SNOMED, "230063004"), True),
        (coded(LOINC, "LA18976-3"), True),
        (coded(LOINC, "LA15920-4"), False),
        (coded(SNOMED, "266919005"), False),
        (coded(SNOMED, "266927001", "Unknown if ever smoked"), None),
        (Term((Code(SNOMED, "266919005"), Code(SNOMED, "449868002"))), None),
        (Term(text="Current Every Day Smoker"), True),
        (Term(text="Smoker, current status unknown"), True),
        (Term(text="Ex-smoker"), False),
        (Term(text="Never smoked tobacco"), False),
        (Term(text="Never assessed"), None),
        (Term(text="Former smoker, started again"), None),
    ],
)
def test_a_smoking_answer(terminology, term, smokes):
    assert terminology.answer("smoker", term) is smokes


def test_an_observation_is_known_by_its_code_alone(terminology):
    assert terminology.observed(coded("https://loinc.org/", "8459-0")) == ("sbp",)
    assert terminology.observed(coded(LOINC, "96609-3")) == ("dbp",)
    assert terminology.observed(coded(LOINC, "5792-7", "Glucose")) == ()
    assert {(LOINC, "96607-7"), (LOINC, "8459-0")} <= set(terminology.query_codes("sbp"))


CONCEPTS_OF_GROUP = {
    "diabetes": {"diabetes"},
    "infarction": {"mi"},
    "pci": {"pci"},
    "cabg": {"cabg"},
    "pci_or_cabg": {"pci", "cabg"},
    "coronary_disease": {"prior_cvd"},
    "heart_failure": {"prior_cvd"},
    "stroke_or_tia": {"prior_cvd"},
}
# A coronary artery that starts in the wrong place is a birth defect, not the disease that the equations predict.
NOT_COUNTED = {"74218008"}


def verdict(terminology, row, display):
    """Whether a row of the value sets is read "right", is "unread", or is read "wrong"."""
    group = row["means"]
    term = Term((Code(row["system"], row["code"], display),))
    if group == "bp_drug":
        return {"treated": "right", "unread": "unread", "": "wrong"}[drug_meaning(terminology, Drug((term,)))]
    reading = terminology.finding(term, is_procedure=group in ("pci", "cabg", "pci_or_cabg"))
    shown = {one.concept for one in reading.shown}
    if group == "none":
        return "wrong" if shown else "unread" if reading.unread else "right"
    return "right" if shown & CONCEPTS_OF_GROUP[group] else "unread" if reading.unread else "wrong"


@needs_material
def test_public_value_sets_are_read_right_with_names_and_never_wrong_without(terminology):
    with (MATERIAL / "cases" / "ehr" / "codes.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    not_right = {row["code"] for row in rows if verdict(terminology, row, row["display"]) != "right"}
    assert not_right == NOT_COUNTED
    without_names = Counter(verdict(terminology, row, "") for row in rows)
    assert set(without_names) == {"right", "unread"}


@needs_material
def test_every_item_of_the_synthea_charts_is_read(terminology):
    unread = []
    for path in (MATERIAL / "data" / "fhir").glob("synthea-*.json"):
        for entry in json.loads(path.read_text())["entry"]:
            resource = entry["resource"]
            kind = resource["resourceType"]
            if kind in ("Condition", "Procedure"):
                unread.append(terminology.finding(term_of(resource["code"]), kind == "Procedure").unread)
            elif kind == "MedicationRequest":
                unread.append(terminology.drug(drug_of(resource, {})).unread)
    assert set(unread) == {()}
