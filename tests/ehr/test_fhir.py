import copy
import json
from datetime import UTC, date, datetime

import polars as pl
import pytest
from fhir.resources.R4B.operationoutcome import OperationOutcome
from fhir.resources.R4B.riskassessment import RiskAssessment
from hypothesis import given, settings
from hypothesis import strategies as st

from cardiorules.backend import datasets, records, schema
from cardiorules.clinical.concepts import BODY_SIZES, EVENTS, OBSERVED, QUANTITIES
from cardiorules.clinical.fhir.bundles import chart_from_bundles
from cardiorules.clinical.patients import read_patient
from cardiorules.clinical.terminology.site import load_terminology
from cardiorules.errors import InputError
from cardiorules.tables.mapping import map_concepts
from cardiorules.tables.table import Table
from cardiorules_service.cds.prefetch import prefetch_for
from cardiorules_service.schemas.patients import PatientSchema
from tests.ehr.patients import SNOMED, about, coded, diagnosis, fill_prefetch, man, observed, order, pressure, smoking
from tests.files.test_reading import zipped
from tests.support import needs_material
from tests.workloads import MATERIAL

PREDICT = "/fhir/RiskAssessment/$predict"
TODAY, ICD = date.today().isoformat(), "http://hl7.org/fhir/sid/icd-10-cm"
LIPID, BMI, DIABETIC, TREATED, SMOKER = 13.5, 15.9, 22.7, 18.2, 24.4


def predict(api, record, **query):
    assessment = api.post(PREDICT, record, query_string=query)
    RiskAssessment.model_validate(assessment)
    assert not any(empty in json.dumps(assessment) for empty in ("null", "[]", '""', "{}"))
    (prediction,) = assessment.get("prediction", [{}])
    least = prediction.get("probabilityRange", {}).get("low", {}).get("value")
    percent = prediction.get("probabilityDecimal", least)
    return percent, " ".join(note["text"] for note in assessment.get("note", ())), assessment


def synthea(name):
    return json.loads((MATERIAL / f"data/fhir/synthea-{name}.json").read_text())


@needs_material
@pytest.mark.parametrize(
    ("name", "sex", "age", "cholesterol", "hdl", "sbp", "diabetes", "treated", "note"),
    [
        ("diabetes-treated-hypertension-m", "male", 53, 236.2, 57.0, 164.5, True, True, ""),
        ("diabetes-f", "female", 61, 204.2, 54.5, 109.9, True, False, ""),
        ("low-risk-old-lipids-f", "female", 46, 167.4, 79.4, 122.0, False, False, "HDL is 3 years old"),
        ("smoking-conflict-m", "male", 63, 190.1, 62.2, 115.1, False, False, "Conflict"),
    ],
)
def test_sample_patients_get_the_risk_of_their_values(
    local, name, sex, age, cholesterol, hdl, sbp, diabetes, treated, note
):
    patient = {"sex": sex, "age": age, "sbp": sbp, "diabetes": diabetes, "treated_bp": treated, "smoker": False}
    patient |= {"total_cholesterol": {"value": cholesterol, "unit": "mg/dL"}, "hdl": {"value": hdl, "unit": "mg/dL"}}
    expected = local.post("/v1/risk-scores", {"patients": [patient]})["items"][0]["risk"]
    percent, notes, _ = predict(local, synthea(name), as_of="2021-04-01")
    assert percent == pytest.approx(100 * expected, rel=3e-3)
    assert note in notes


@needs_material
@pytest.mark.parametrize(("name", "reason"), [("prior-mi-m", "do not apply"), ("deceased-mi-pci-cabg-f", "has died")])
def test_sample_patients_outside_the_score_get_none(local, name, reason):
    percent, notes, assessment = predict(local, synthea(name), as_of="2021-04-01")
    assert (percent, reason in notes, "low" in json.dumps(assessment)) == (None, True, False)


def status(code):
    return {"coding": [{"code": code}]}


MILLIMOLES = [observed("14647-2", 213 / 38.67, "mmol/L"), observed("2085-9", 50 / 38.67, "mmol/l")]
BODY = [observed("29463-7", 90.72, "kg"), observed("8302-2", 180, "cm")]
CONTAINED = {
    "contained": [{"id": "m", "code": coded("http://www.whocc.no/atc", "C09AA05")}],
    "medicationReference": {"reference": "#m"},
}
VARIANTS = {
    "as he is": (man(), LIPID, "No record of diabetes"),
    "millimoles": (man(*MILLIMOLES, without=["cholesterol", "hdl"]), LIPID, ""),
    "current smoker": (man(smoking("449868002", TODAY)), SMOKER, ""),
    "former smoker": (man(smoking("8517006", TODAY), without=["hdl"]), BMI, ""),
    "unknown smoking": (man(smoking("266927001", TODAY)), None, "does not say whether"),
    "smoking only as a condition": (man(diagnosis("449868002"), without=["smoking"]), SMOKER, ""),
    "comparator": (man(observed("2085-9", 20, "mg/dL", TODAY, {"comparator": "<"})), LIPID, "is a bound"),
    "entered in error": (man(observed("2085-9", 20, "mg/dL", TODAY, status="entered-in-error")), LIPID, ""),
    "preliminary": (man(observed("2085-9", 20, "mg/dL", TODAY, status="preliminary")), LIPID, "not final"),
    "unknown unit": (man(observed("2085-9", 20, "umol/L", TODAY)), LIPID, "no unit"),
    "impossible": (man(pressure(999, day=TODAY)), LIPID, "not a possible value"),
    "older value": (man(pressure(190, day="2001-01-01T10:00:00+02:00")), LIPID, ""),
    "future value": (man(pressure(190, day="2999-01-01")), LIPID, ""),
    "another patient's": (man(observed("2085-9", 20, "mg/dL", TODAY, patient="p11")), LIPID, "not about this patient"),
    "no HDL": (man(without=["hdl"]), BMI, ""),
    "weight and height": (man(*BODY, without=["hdl", "bmi"]), BMI, ""),
    "no pressure": (man(without=["pressure"]), None, "needs sbp"),
    "no sex": (man(gender="other"), None, "needs sex"),
    "diabetes by ICD": (man(diagnosis("E11.9", ICD)), DIABETIC, ""),
    "prediabetes": (man(diagnosis("15777000")), LIPID, ""),
    "refuted": (man(diagnosis("44054006", verificationStatus=status("refuted"))), LIPID, ""),
    "provisional": (man(diagnosis("22298006", verificationStatus=status("provisional"))), LIPID, "not confirmed"),
    "resolved infarction": (man(diagnosis("22298006", clinicalStatus=status("resolved"))), None, "do not apply"),
    "bypass": (man(about("Procedure", status="completed", code=coded(SNOMED, "232717009"))), None, "do not apply"),
    "bypass not done": (man(about("Procedure", status="not-done", code=coded(SNOMED, "232717009"))), LIPID, ""),
    "treated": (man(order("LISINOPRIL 10 MG Oral Tablet")), TREATED, "no hypertension is recorded"),
    "treated by reference": (man(order("", medicationCodeableConcept=None, **CONTAINED)), TREATED, ""),
    "stopped": (man(order("lisinopril", status="stopped")), LIPID, ""),
    "only proposed": (man(order("lisinopril", intent="proposal")), LIPID, ""),
    "on the scalp": (man(order("minoxidil 5% topical solution")), LIPID, ""),
    "first page only": (man() | {"link": [{"relation": "next", "url": "x"}]}, LIPID, "is incomplete"),
    "dead": (man(deceasedBoolean=True), None, "has died"),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_variants_of_one_patient(local, variant):
    record, expected, note = VARIANTS[variant]
    percent, notes, _ = predict(local, record)
    assert percent == (expected and pytest.approx(expected, abs=0.06))
    assert note in notes


def test_a_partial_birth_date_matters_at_the_models_limit(local):
    def born(years_ago):
        year = date.today().year + 1
        return predict(local, man(birthDate=str(year - years_ago)), as_of=f"{year}-06-01")

    assert "the age is 54 or 55" in born(55)[1]
    assert born(55)[0] == pytest.approx(LIPID, abs=0.06)
    assert born(30)[0] is born(75)[0] is None


def test_the_assessment_shows_its_basis_and_horizon(local):
    assessment = predict(local, man(order("amlodipine", id="rx")))[2]
    assert {"reference": "MedicationRequest/rx", "display": "blood-pressure treatment: yes (amlodipine)"} in assessment[
        "basis"
    ]
    (prediction,) = assessment["prediction"]
    assert int(prediction["whenPeriod"]["end"][:4]) - int(prediction["whenPeriod"]["start"][:4]) == 10
    assert prediction["qualitativeRisk"]["coding"][0]["code"] == "moderate"
    parameters = [
        {"name": "bundle", "resource": man(order("amlodipine"))},
        {"name": "treated_bp", "valueBoolean": False},
    ]
    assert predict(local, {"resourceType": "Parameters", "parameter": parameters})[0] == pytest.approx(LIPID, abs=0.06)


def test_a_site_can_add_codes(make_api, tmp_path):
    (tmp_path / "codes.json").write_text('{"diabetes": ["313436004"], "treated_bp": ["Lasix"]}')
    api = make_api(fhir_codes=tmp_path / "codes.json")
    assert [predict(api, man(one))[0] for one in (diagnosis("313436004"), order("Lasix 40mg"))] == pytest.approx(
        [DIABETIC, TREATED], abs=0.06
    )


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ({"body": {"resourceType": "Patient"}}, 422),
        ({"body": man({"resourceType": "Patient", "id": "p2"})}, 422),
        ({"body": man(), "query_string": {"as_of": "soon"}}, 422),
        ({"body": man(), "key": "wrong"}, 401),
        ({"data": "{", "content_type": "application/fhir+json"}, 400),
    ],
)
def test_errors_are_operation_outcomes(local, options, status):
    assert (
        OperationOutcome.model_validate(local.call("POST", PREDICT, status=status, **options)).issue[0].severity
        == "error"
    )


def test_junk_anywhere_in_a_bundle_is_never_a_fault(local):
    original = man(order("lisinopril", **CONTAINED), diagnosis("E11", ICD, onsetDateTime="2001"))
    junk = st.sampled_from(
        [None, 0, -1e308, True, "", "0001", "9999-12-31T23:59:59-12:00", "2020-13", [], [[]], {}, [{}]]
    )

    @settings(max_examples=300)
    @given(st.data())
    def check(data):
        record = inner = copy.deepcopy(original)
        for depth in range(data.draw(st.integers(4, 7))):
            if isinstance(inner, dict | list) and inner:
                outer, key = (
                    inner,
                    "entry"
                    if depth == 0
                    else data.draw(st.sampled_from(list(inner) if isinstance(inner, dict) else range(len(inner)))),
                )
                inner = outer[key]
        outer[key] = data.draw(junk)
        assert local.send("POST", PREDICT, record).status_code in (200, 422)

    check()


def export():
    people = [{"resourceType": "Patient", "id": name, "gender": "female", "birthDate": "1950-06-01"} for name in "abc"]
    resources = [
        *(
            pressure(value, day=day, patient="a")
            for value, day in [
                (150, "2008-01-01"),
                (160, "2009-06-01"),
                (95, "2010-03-01T09:00:00Z"),
                (120, "2011-01-01"),
            ]
        ),
        diagnosis("22298006", patient="a", onsetDateTime="2010-03-01T08:00:00Z"),
        about("Procedure", "a", status="completed", code=coded(SNOMED, "415070008"), performedDateTime="2010-03-02"),
        diagnosis("44054006", patient="a", onsetDateTime="2012-01-01"),
        order("metoprolol", patient="a", authoredOn="2010-03-05"),
        pressure(130, day="2015-01-01", patient="b"),
        diagnosis("232717009", patient="c"),
        *people,
    ]
    return "\n".join(map(json.dumps, resources)).encode()


def rows_of(api, dataset, *columns):
    return (
        datasets.load_frame(api.store, records.find(api.store, schema.datasets, "default", dataset["id"]))
        .select(columns)
        .rows()
    )


def test_a_bulk_export_becomes_a_row_a_patient(local):
    columns = "patient_id", "age", "sbp", "diabetes", "treated_bp", "prior_cvd", "mi", "pci", "cabg", "first_event"
    before = local.upload(zipped("export/all.ndjson", export()))
    assert rows_of(local, before, *columns) == [
        ("a", 59, 160, 0, 0, 0, 1, 1, 0, "MI"),
        ("b", 64, 130, 0, 0, 0, 0, 0, 0, "none"),
        ("c", None, None, None, None, None, 0, 0, 1, "CABG"),
    ]
    assert before["warnings"][0]["code"] == "undated-events"
    assert rows_of(local, local.upload(export(), risk_factors="after"), "sbp", "prior_cvd")[0] == (95, 0)
    assert set(local.submit(before, outcome={"column": "MI"})["spec"]["exclude"]) >= {"pci", "cabg", "first_event"}
    assert "Line 2" in local.upload(export().replace(b"\n", b"\n[", 1), 422)["detail"]


@needs_material
def test_the_sample_patients_as_a_bulk_export(local):
    resources = [
        entry["resource"]
        for path in (MATERIAL / "data/fhir").glob("*.json")
        for entry in json.loads(path.read_text())["entry"]
    ]
    dataset = local.upload("\n".join(map(json.dumps, resources)).encode())
    frame = pl.DataFrame(rows_of(local, dataset, "mi", "pci", "cabg", "age"), orient="row")
    assert (dataset["rows"], frame.sum().row(0)[:3]) == (6, (2, 1, 1))
    assert {"sex", "age", "sbp", "hdl", "smoker"} <= dataset["concepts"].keys()


@pytest.mark.parametrize(
    ("code", "scored", "noted"),
    [
        (coded("http://hl7.org/fhir/sid/icd-9-cm", "410.11"), False, False),
        (coded("http://hl7.org/fhir/sid/icd-9-cm", "493.90"), True, False),
        ({"text": "Myocardial infarction"}, False, False),
        ({"text": "Family history of stroke"}, True, False),
        ({"text": "Herzinfarkt"}, True, True),
    ],
)
def test_a_past_event_is_not_missed_for_want_of_a_snomed_code(local, code, scored, noted):
    percent, notes, _ = predict(local, man(about("Condition", code=code)))
    assert (percent is not None, "could not be read" in notes) == (scored, noted)


@pytest.mark.parametrize("name", [name for name in QUANTITIES if name in OBSERVED])
def test_a_measured_concept_needs_only_its_entry_in_the_registry(name):
    quantity = QUANTITIES[name]
    value = sum(quantity.units[quantity.standard_unit].usual_median) / 2
    for code in OBSERVED[name].loinc:
        record = man(observed(code, value, quantity.standard_unit, day=TODAY))
        prefetched = fill_prefetch(prefetch_for([name]), record)["prefetch"].values()
        chart = chart_from_bundles(prefetched, "p1", datetime.now(UTC), load_terminology(None))
        assert chart.evidence[name].value == value
    assert name in PatientSchema().fields
    assert read_patient({name: chart.records()[0][name]}, "patient") == {name: value}
    for column in quantity.column_names:
        table = Table.from_frame(pl.DataFrame({column: [value - 1, value, value + 1]}))
        assert map_concepts(table).to_json() == {name: {"column": column, "unit": quantity.standard_unit}}


@pytest.mark.parametrize("name", [*BODY_SIZES, *EVENTS])
def test_body_sizes_and_events_are_neither_columns_nor_patient_fields(name):
    assert name not in PatientSchema().fields
    assert not map_concepts(Table.from_frame(pl.DataFrame({name: [0, 1]}))).bindings
    with pytest.raises(InputError, match="Unknown field"):
        read_patient({name: 1}, "patient")
