"""A cohort from FHIR has no false zeros."""

import json
from contextlib import suppress

import pytest

from cardiorules.clinical.fhir.assessment import risk_assessment
from cardiorules.errors import InputError
from cardiorules.readers.fhir_cohort import read_cohort
from cardiorules.readers.options import ReadOptions
from cardiorules.readers.reading import Reading
from tests.ehr.charts import LOCAL, UNREAD_CONDITION, UNREAD_MEDICINE, UNREAD_PROCEDURE, chart_of, outcome
from tests.ehr.patients import SNOMED, about, bundle, coded, diagnosis, observed, order, pressure
from tests.ehr.test_fhir import ICD, rows_of, status

COLUMNS = ("diabetes", "treated_bp", "prior_cvd", "mi", "pci", "first_event")
HEALTHY = {"diabetes": 0, "treated_bp": 0, "prior_cvd": 0, "mi": 0, "pci": 0, "first_event": "none"}
HAD_INFARCTION = {"mi": 1, "first_event": "MI"}


def person(name="p1", **more):
    return {"resourceType": "Patient", "id": name, "gender": "male", "birthDate": "1955-03-01", **more}


def visit(name, start):
    return about("Encounter", id=name, period={"start": start})


def at(encounter, resource):
    return resource | {"encounter": {"reference": f"Encounter/{encounter}"}}


def read(resources, **options):
    reading = Reading(ReadOptions(**options))
    return read_cohort(resources, reading), {notice.code: notice.message for notice in reading.notices}


DIABETES, INFARCTION, OLD_INFARCTION = (diagnosis(code, ICD) for code in ("E11.9", "I21.4", "I25.2"))
STENT = about("Procedure", status="completed", code=coded(SNOMED, "415070008"))
BACKGROUND = [
    person(),
    pressure(150, day="2015-06-01"),
    visit("early", "2012-01-01T10:00:00Z"),
    visit("last", "2015-06-01T10:00:00Z"),
    visit("admission", "2018-03-01T22:00:00-05:00"),
    visit("later", "2020-01-01"),
]
ROWS = {
    "nothing": ([], {}),
    "dated by its Encounter": ([at("early", DIABETES)], {"diabetes": 1}),
    "written at the last visit": ([at("last", DIABETES)], {"diabetes": 1}),
    "written after the last observation": ([at("later", DIABETES)], {"diabetes": None}),
    "begun after the last observation": ([DIABETES | {"onsetDateTime": "2019"}], {}),
    "undated": ([DIABETES], {"diabetes": None}),
    "its Encounter is not there": ([at("lost", DIABETES)], {"diabetes": None}),
    "undated order": ([order("ramipril")], {"treated_bp": None}),
    "resolved with the visit": ([at("early", DIABETES) | {"clinicalStatus": status("resolved")}], {"diabetes": None}),
    "an event dated by its Encounter": ([at("admission", INFARCTION), at("later", DIABETES)], HAD_INFARCTION),
    "coded on admission": (
        [at("admission", one) for one in (INFARCTION, DIABETES, diagnosis("I25.10", ICD))],
        HAD_INFARCTION | {"diabetes": 1, "prior_cvd": None},
    ),
    "coronary disease coded for a stent on the fourth day": (
        [at("admission", STENT | {"performedDateTime": "2018-03-05"}), at("admission", diagnosis("I25.10", ICD))],
        {"pci": 1, "first_event": "PCI", "prior_cvd": None},
    ),
    "old infarction": ([at("later", OLD_INFARCTION)], {"prior_cvd": 1}),
    "undated old infarction": ([OLD_INFARCTION], {"prior_cvd": 1}),
    "stent in place": ([at("early", diagnosis("Z95.5", ICD))], {"prior_cvd": 1}),
    "history in words": ([at("early", about("Condition", code={"text": "History of heart attack"}))], {"prior_cvd": 1}),
    "old infarction beside a new one": (
        [at("admission", INFARCTION), at("admission", OLD_INFARCTION)],
        HAD_INFARCTION | {"prior_cvd": 1},
    ),
    "the event, recalled later": ([at("admission", INFARCTION), at("later", OLD_INFARCTION)], HAD_INFARCTION),
    "unconfirmed infarction": (
        [INFARCTION | {"onsetDateTime": "2019", "verificationStatus": status("provisional")}],
        {"mi": None, "first_event": None},
    ),
    "unread condition": (
        [at("early", UNREAD_CONDITION)],
        dict.fromkeys(("diabetes", "prior_cvd", "mi", "first_event")),
    ),
    "unread beside diabetes": (
        [at("early", UNREAD_CONDITION), at("early", DIABETES)],
        {"diabetes": 1} | dict.fromkeys(("prior_cvd", "mi", "first_event")),
    ),
    "unread after the event": ([at("admission", INFARCTION), at("later", UNREAD_CONDITION)], HAD_INFARCTION),
    "unread procedure": ([at("early", UNREAD_PROCEDURE)], dict.fromkeys(("prior_cvd", "pci", "first_event"))),
    "unread medicine": ([at("early", UNREAD_MEDICINE)], {"treated_bp": None}),
    "unread medicine, long stopped": ([at("early", UNREAD_MEDICINE | {"status": "completed"})], {}),
    "ingredients in a later file": (
        [
            at("early", order("", medicationCodeableConcept=None, medicationReference={"reference": "Medication/m"})),
            {"resourceType": "Medication", "id": "m", "ingredient": [{"itemCodeableConcept": {"text": "ramipril"}}]},
        ],
        {"treated_bp": 1},
    ),
    "on a merged record": (
        [
            person("a-old", link=[{"type": "replaced-by", "other": {"reference": "Patient/p1"}}]),
            at("early", diagnosis("E11.9", ICD, patient="a-old")),
        ],
        {"diabetes": 1},
    ),
}


@pytest.mark.parametrize("name", ROWS)
def test_a_cell_is_zero_only_where_the_export_shows_it(name):
    resources, cells = ROWS[name]
    for direction in (1, -1):
        frame, _ = read([*BACKGROUND, *resources][::direction])
        assert frame.select("patient_id", *COLUMNS).rows(named=True) == [{"patient_id": "p1"} | HEALTHY | cells]


def test_the_upload_says_what_was_unread_by_code_system(local):
    others = [diagnosis(code, "urn:other", patient="p2") for code in ("Y1", "Y2")]
    resources = [*BACKGROUND, person("p2"), UNREAD_CONDITION, about("Condition"), *others]
    dataset = local.upload("\n".join(map(json.dumps, resources)).encode())
    notices = {notice["code"]: notice["message"] for notice in dataset["warnings"]}
    assert notices["unread-codes"].startswith("4 conditions of 2 patients could not be read: 2 in 'urn:other', ")
    assert all(words in notices["unread-codes"] for words in (f"1 in '{LOCAL}'", "1 in no system"))
    assert "diabetes in 2" in notices["unknown-values"]
    assert rows_of(local, dataset, "diabetes", "treated_bp") == [(None, 0), (None, 0)]


def test_a_hospitals_own_system_is_read_through_an_alias(make_api, tmp_path):
    (tmp_path / "codes.json").write_text(json.dumps({"systems": {LOCAL: ICD}}))
    api = make_api(fhir_codes=tmp_path / "codes.json")
    resources = [*BACKGROUND, *(at("admission", diagnosis(code, LOCAL)) for code in ("E119", "I214", "J449"))]
    dataset = api.upload("\n".join(map(json.dumps, resources)).encode())
    assert rows_of(api, dataset, "diabetes", "hypertension", "prior_cvd", "mi") == [(1, 0, 0, 1)]
    assert "unread-codes" not in [notice["code"] for notice in dataset["warnings"]]


def test_nothing_is_dropped_in_silence():
    merged = person("p0", link=[{"type": "replaced-by", "other": {"reference": "Patient/p1"}}])
    _, notices = read([*BACKGROUND, merged, diagnosis("E11.9", ICD, patient="p9"), outcome("error", "timeout")])
    assert notices.keys() == {"unknown-subjects", "merged-patients", "export-incomplete"}
    assert read(BACKGROUND)[1] == {}


def test_a_list_that_was_not_exported_is_missing():
    frame, notices = read(
        [*(person(f"p{number}") for number in range(20)), DIABETES | {"onsetDateTime": "2001"}, STENT]
    )
    assert (frame["treated_bp"].null_count(), frame["diabetes"].null_count()) == (20, 1)
    assert "no medicines" in notices["not-exported"]


def test_a_list_whose_export_failed_is_missing():
    frame, notices = read([*BACKGROUND, outcome("error", "exception", diagnostics="Could not export Condition")])
    assert frame.select("diabetes", "treated_bp", "mi", "first_event").rows() == [(None, 0, None, None)]
    assert "missing, not 0: diabetes" in notices["export-incomplete"]


def test_a_link_to_another_server_merges_nobody():
    elsewhere = [{"type": "seealso", "other": {"reference": "https://other.example.org/Patient/p1"}}]
    assert read([person(), person("p2", link=elsewhere)])[0].height == 2


def test_junk_in_any_element_is_never_a_fault():
    linked = person("p0", link=[{"type": "replaced-by", "other": {"reference": "Patient/p1"}}])
    report = about("DiagnosticReport", result=[{"reference": "Observation/o"}])
    records = [at("admission", one) for one in (INFARCTION, UNREAD_CONDITION, STENT, order("ramipril"))]
    resources = [*BACKGROUND[:2], BACKGROUND[4], linked, report, outcome("error", "timeout"), *records]
    for junk in (None, 7, "9999-12-31T23:59:59-12:00", [[]], {"reference": {}}):
        for spoilt in with_one_part_replaced(resources, junk):
            usable = [one for one in spoilt if isinstance(one, dict) and isinstance(one.get("resourceType"), str)]
            assert read(usable, risk_factors="after")[0].height in (1, 2)
            with suppress(InputError):
                chart = chart_of(bundle(spoilt))
                assert risk_assessment(chart, chart.risk())["status"] == "final"


def with_one_part_replaced(whole, junk):
    keys = range(len(whole)) if isinstance(whole, list) else whole if isinstance(whole, dict) else ()
    for key in keys:
        for part in (junk, *with_one_part_replaced(whole[key], junk)):
            changed = whole.copy()
            changed[key] = part
            yield changed


def test_dates_that_were_moved_into_the_future_are_read():
    frame, _ = read([person(birthDate="2090-01-01"), visit("v", "2150-05-01T08:00:00-04:00"), at("v", DIABETES)])
    assert frame.select("age", "diabetes").rows() == [(60, 1)]


def test_panels_after_an_event_are_not_mixed_for_the_better():
    lipids = [observed("2085-9", value, "mg/dL", "2018-04-01") for value in (70, 30)]
    frame, _ = read([*BACKGROUND, at("admission", INFARCTION), *lipids], risk_factors="after")
    assert frame["hdl"].to_list() == [30]


def test_patients_with_and_without_an_event_are_read_alike(local):
    resources = [diagnosis("22298006", patient="case", onsetDateTime="2020-06-01")]
    for who in ("case", "control"):
        resources += [
            {"resourceType": "Patient", "id": who, "gender": "male", "birthDate": "1960-01-01"},
            order("lisinopril", patient=who, status="completed", authoredOn="2020-01-01"),
            diagnosis("44054006", patient=who),
            *(pressure(150, day=day, patient=who) for day in ("2020-03-01", "2020-07-01")),
        ]
    for when in ("before", "after"):
        dataset = local.upload("\n".join(map(json.dumps, resources)).encode(), risk_factors=when)
        case, control = rows_of(local, dataset, "treated_bp", "diabetes", "prior_cvd")
        assert case == control == (1, 1 if when == "after" else None, 0)
