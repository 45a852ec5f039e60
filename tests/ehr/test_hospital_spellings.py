"""Codes, orders, answers and units as particular EHRs and countries send them."""

import pytest

from cardiorules.clinical.fhir.codes import drug_of
from cardiorules.clinical.terminology.answers import smoking_answer
from cardiorules.clinical.terminology.site import load_terminology
from cardiorules.clinical.terminology.systems import CDT, CPT, CVX, ICD9, ICD10, LOINC, OPCS, OPS, RXNORM, SNOMED
from cardiorules.clinical.terminology.terms import Code, Drug, Shown, Term
from tests.ehr.hook_calls import ORDINARY, call_of, summary
from tests.ehr.patients import man, observed
from tests.ehr.readings import coded, drug_meaning, meaning


@pytest.fixture(scope="module")
def terminology():
    return load_terminology(None)


@pytest.mark.parametrize(
    ("system", "codes", "expected"),
    [
        (OPS, "5-361.13 5-362.03", "cabg"),
        (OPS, "8-837.m0 8-837.00", "pci"),
        (OPS, "5-381.02", "prior_cvd"),
        (OPS, "1-650.2 5-511.11 1-275.0", ""),
        (OPS, "8-836.0s 5-393.53 8-837.a0 5-36", "unread"),
        (OPCS, "K45.3 K401", "cabg"),
        (OPCS, "K75.1 K49.1", "pci"),
        (OPCS, "H22.9 W40.1 K63.3 L85.1", ""),
        (OPCS, "L59.3 L63.1", "unread"),
        (CDT, "D1110", ""),
        (LOINC, "24606-6", ""),
    ],
)
def test_the_code_of_a_procedure(terminology, system, codes, expected):
    found = {code: meaning(terminology, coded(system, code), is_procedure=True) for code in codes.split()}
    assert found == dict.fromkeys(found, expected)


@pytest.mark.parametrize("code", ["Z79.4", "Z96.41", "H36.0*", "G63.2"])
def test_a_code_that_is_given_only_for_diabetes(terminology, code):
    assert meaning(terminology, coded(ICD10, code)) == "diabetes"


@pytest.mark.parametrize(
    ("system", "code"), [(ICD10, "Z86.73"), (ICD10, "I69.351"), (ICD10, "I25.2"), (ICD9, "V12.54"), (ICD9, "438.20")]
)
def test_disease_that_a_code_recalls_is_past(terminology, system, code):
    assert Shown("prior_cvd", is_past=True) in terminology.finding(coded(system, code)).shown


def test_a_mammogram_read_by_a_computer_is_no_coronary_disease(terminology):
    mammogram = Term((Code(CPT, "77067", "SCR MAMMO BI INCL CAD"),), "Mammogram, screening, with CAD")
    assert meaning(terminology, mammogram, is_procedure=True) == ""


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        (Code("urn:local", "Lisinopril-HCTZ"), "treated"),
        (Code("urn:local", "amLODIPine 5mg"), "treated"),
        (Code("urn:local", "Sodium Chloride 0.9%  Flush"), ""),
        (Code("urn:local", "METO25"), "unread"),
        (Code(CVX, "187"), ""),
        (Code(RXNORM, "1", "zorvexine 5 MG Oral Tablet"), ""),
        (Code(RXNORM, "1", "zorvesartan 5 MG Oral Tablet"), "treated"),
        (Code(RXNORM, "1", "Zorvex 5 MG Oral Tablet"), "unread"),
        (Code("urn:local", "1", "zorvex 5 MG Oral Tablet"), "unread"),
    ],
)
def test_a_coded_medicine(terminology, code, expected):
    assert drug_meaning(terminology, Drug((Term((code,)),))) == expected


def test_a_medication_that_is_named_only_by_an_identifier(terminology):
    name = {"system": "https://hospital.example/medication-name", "value": "Metoprolol Tartrate"}
    medication = {"code": {"coding": [{"system": "urn:local", "code": "51079025520"}]}, "identifier": [name]}
    drug = drug_of({"medicationReference": {"reference": "Medication/1"}}, {"Medication/1": medication})
    assert drug_meaning(terminology, drug) == "treated"


@pytest.mark.parametrize(
    ("answer", "smokes"),
    [
        ("Never (less than 100 in lifetime)", False),
        ("Former smoker, quit more than 30 days ago", False),
        ("Ex-moderate cigarette smoker (10-19/day)", False),
        ("10 or more cigarettes (1/2 pack or more)/day in last 30 days", True),
        ("Very heavy cigarette smoker (40+ cigs/day)", True),
        ("Never assessed", None),
    ],
)
def test_a_smoking_status_in_words(answer, smokes):
    assert smoking_answer(answer) is smokes


def test_units_in_words_or_under_another_system(local):
    cholesterol = observed("2093-3", 213, "258797006", quantity={"unit": "mg/dL", "system": SNOMED})
    assert summary(local, call_of(man(cholesterol, without=["cholesterol"]))) == ORDINARY

    sizes = [observed("29463-7", 195.14, "lbs"), observed("8302-2", 70, "in")]
    assert "15.9%" in summary(local, call_of(man(*sizes, without=["bmi", "hdl"])))
