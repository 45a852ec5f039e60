"""A chart that is unread, partial or doubtful is never called low risk, and an ordinary one is left alone."""

from datetime import UTC, date, datetime, timedelta
from itertools import product

import pytest
from markdown_it import MarkdownIt

from cardiorules.clinical.fhir.assessment import risk_assessment
from cardiorules.clinical.fhir.gaps import Unread
from cardiorules.clinical.models import MODELS
from cardiorules.clinical.patients import score_patients
from cardiorules_service.cds.cards import headline, risk_card
from tests.ehr.charts import (
    DAILY,
    LOCAL,
    NEXT,
    UNREAD_CONDITION,
    UNREAD_MEDICINE,
    UNREAD_PROCEDURE,
    ago,
    card_of,
    chart_of,
    outcome,
    woman,
)
from tests.ehr.patients import SNOMED, about, bundle, coded, diagnosis, man, observed, order, pressure, smoking
from tests.ehr.test_fhir import ICD, TODAY, predict, status


def search(*resources, **more):
    return bundle(resources) | {"type": "searchset"} | more


def bypass(**more):
    return about("Procedure", code=coded(SNOMED, "232717009"), **more)


def statement(name, **more):
    return about("MedicationStatement", medicationCodeableConcept={"text": name}, **more)


def self_link(query):
    return [{"relation": "self", "url": f"https://ehr.example.org/fhir/{query}"}, *NEXT["link"]]


def with_response(record, **entry):
    return record | {"type": "batch-response", "entry": [*record["entry"], entry]}


LOW = "8.1% (low)"
TREATED = "10.8% (intermediate)"
SMOKES = "13.3% (intermediate)"
AT_LEAST = "at least 8.1%, as part of the chart could not be read"
MISSED = "8.1%, but a measurement may have been missed"
ESTABLISHED = "Established cardiovascular disease: the Framingham score does not apply"


def not_counting(what):
    return f"8.1%, not counting possible {what}"


ASTHMA = diagnosis("J45.20", ICD)
INFARCTION_ELSEWHERE = diagnosis("I21.9", ICD, patient="old")
CHARTS = {
    "ordinary": (woman(ASTHMA), LOW, "diabetes: no (none found)"),
    # Unread items
    "unread condition": (woman(UNREAD_CONDITION), AT_LEAST, "1 condition could not be read: code X17."),
    "unread and resolved": (woman(UNREAD_CONDITION | {"clinicalStatus": status("resolved")}), AT_LEAST, "With diab"),
    "unread but refuted": (woman(UNREAD_CONDITION | {"verificationStatus": status("refuted")}), LOW, ""),
    "no code at all": (woman(about("Condition")), AT_LEAST, "1 condition could not be read."),
    "unread procedure": (woman(UNREAD_PROCEDURE), AT_LEAST, "With cardiovascular disease the score would not apply."),
    "unread medicine": (woman(UNREAD_MEDICINE), AT_LEAST, "With blood-pressure treatment it would be 10.8%."),
    "unread but stopped": (woman(UNREAD_MEDICINE | {"status": "stopped"}), LOW, ""),
    "unread beside treatment": (woman(UNREAD_MEDICINE, order("ramipril")), TREATED, ""),
    "Medication not sent": (
        woman(order("", medicationCodeableConcept=None, medicationReference={"reference": "Medication/9"})),
        AT_LEAST,
        "1 medicine could not be read",
    ),
    "disease by wording": (
        woman(about("Condition", code={"text": "Heart attack"})),
        "Possible established cardiovascular disease, to which the Framingham score does not apply",
        "possible, by wording alone (Heart attack)",
    ),
    # Partial lists
    "next page": (woman(search(ASTHMA, **NEXT)), AT_LEAST, "The list of conditions is incomplete"),
    "only a later page": (woman(search(ASTHMA, link=[{"relation": "previous", "url": "x"}])), AT_LEAST, ""),
    "total above the entries": (woman(search(ASTHMA, outcome("information", "informational"), total=2)), AT_LEAST, ""),
    "total as the entries": (woman(search(ASTHMA, total=1)), LOW, ""),
    "suppressed": (woman(search(outcome("information", "suppressed"))), AT_LEAST, ""),
    "some other warning": (woman(search(outcome("warning", "business-rule"))), AT_LEAST, ""),
    "warning of nothing found": (woman(search(outcome("warning", "processing", diagnostics="No results."))), LOW, ""),
    "redacted": (woman(search(ASTHMA, meta={"security": [{"code": "REDACTED"}]})), AT_LEAST, ""),
    "refused in a batch": (with_response(woman(), response={"status": "403 Forbidden"}), AT_LEAST, ""),
    "granted in a batch": (with_response(woman(), response={"status": "200 OK"}), LOW, ""),
    "another list is paged": (woman(search(link=self_link("Immunization?patient=p1"))), LOW, ""),
    "observations paged": (woman(search(link=self_link("Observation?patient=p1"))), MISSED, "newer values may exist"),
    "newest observations first": (woman(search(link=self_link("Observation?patient=p1&_sort=-date"))), LOW, ""),
    # Medicines
    "reported drug": (woman(order("ramipril", intent="plan", reportedBoolean=True)), TREATED, ""),
    "statement": (woman(statement("ramipril", status="active")), TREATED, ""),
    "not taken": (woman(statement("ramipril", status="not-taken")), LOW, ""),
    "draft": (woman(order("ramipril", status="draft")), LOW, ""),
    "on hold": (woman(order("ramipril", status="on-hold")), not_counting("blood-pressure treatment"), "on-hold"),
    "status unknown": (woman(statement("ramipril", status="unknown")), not_counting("blood-pressure treatment"), ""),
    # Records that are named but not counted
    "resolved diabetes": (
        woman(diagnosis("E11.9", ICD, clinicalStatus=status("resolved"))),
        not_counting("diabetes"),
        "A record of diabetes (code E11.9) is marked as resolved",
    ),
    "relapse after a remission": (
        woman(diagnosis("E11.9", ICD, clinicalStatus=status("relapse"), abatementDateTime=ago(3))),
        "15.5% (intermediate)",
        "",
    ),
    "bypass of unknown status": (woman(bypass(status="unknown")), not_counting("cardiovascular disease"), "unknown"),
    "provisional infarction": (
        woman(diagnosis("I21.9", ICD, verificationStatus=status("provisional"))),
        not_counting("cardiovascular disease"),
        "is not confirmed",
    ),
    "mistyped year": (
        woman(diagnosis("I21.9", ICD, onsetDateTime="2206-01-01")),
        not_counting("cardiovascular disease"),
        "in the future",
    ),
    "the EHR's clock is ahead": (
        woman(diagnosis("I21.9", ICD, onsetDateTime=(datetime.now(UTC) + timedelta(hours=9)).isoformat())),
        ESTABLISHED,
        "",
    ),
    # Whose record it is
    "merged": (
        woman(INFARCTION_ELSEWHERE, link=[{"type": "replaces", "other": {"reference": "Patient/old"}}]),
        ESTABLISHED,
        "",
    ),
    "merged, by the old record's word": (
        woman(
            INFARCTION_ELSEWHERE,
            {
                "resourceType": "Patient",
                "id": "old",
                "link": [{"type": "replaced-by", "other": {"reference": "Patient/p1"}}],
            },
        ),
        ESTABLISHED,
        "",
    ),
    "merged away": (woman(link=[{"type": "replaced-by", "other": {"reference": "Patient/new"}}]), AT_LEAST, "merged"),
    "another subject": (woman(INFARCTION_ELSEWHERE), not_counting("cardiovascular disease"), "not filed under"),
    "subject by identifier": (
        woman(
            INFARCTION_ELSEWHERE | {"subject": {"identifier": {"system": LOCAL, "value": "7"}}},
            identifier=[{"system": LOCAL, "value": "7"}],
        ),
        ESTABLISHED,
        "",
    ),
    # Smoking
    "newer smoking condition": (woman(diagnosis(DAILY, onsetDateTime=TODAY)), SMOKES, "Conflict: a newer condition"),
    "old habit, newly recorded": (woman(diagnosis(DAILY, onsetDateTime="1990", recordedDate=TODAY)), SMOKES, ""),
    "older smoking condition": (woman(diagnosis(DAILY, onsetDateTime=ago(3))), LOW, "Conflict: an active condition"),
    "undated smoking condition": (woman(diagnosis(DAILY)), not_counting("smoking"), "Conflict"),
    "resolved smoking": (woman(diagnosis(DAILY, onsetDateTime=TODAY, clinicalStatus=status("resolved"))), LOW, ""),
    "newly a former smoker": (
        woman(smoking(DAILY, ago(1)), diagnosis("Z87.891", ICD, recordedDate=TODAY), without=["smoking"]),
        LOW,
        "a newer condition says former smoker",
    ),
    "a former smoker, with a newer answer unread": (
        woman(smoking("1", TODAY), diagnosis("Z87.891", ICD, recordedDate=ago(1))),
        MISSED,
        "does not say whether",
    ),
    "smokes again": (woman(smoking(DAILY, TODAY), diagnosis("Z87.891", ICD, recordedDate=ago(1))), SMOKES, ""),
    # Measurements
    "newer result unusable": (woman(observed("2085-9", 20, "mg/dL", TODAY, {"comparator": "<"})), MISSED, "a bound"),
    "six years old": (
        woman(pressure(140, day=ago(6.5)), without=["pressure"]),
        f"{LOW}, from values as old as 6 years",
        "systolic pressure is 6 years old",
    ),
    "eleven years old": (
        woman(pressure(140, day=ago(11)), without=["pressure"]),
        "No Framingham risk: systolic pressure too old to use",
        "over 10 years old",
    ),
}


@pytest.mark.parametrize("name", CHARTS)
def test_the_headline_says_how_far_the_chart_bears_it_out(name):
    record, expected, words = CHARTS[name]
    summary, detail = card_of(record)
    assert summary == expected
    assert words in detail
    chart = chart_of(record)
    (prediction,) = risk_assessment(chart, chart.risk()).get("prediction", [{}])
    assert (prediction.get("qualitativeRisk", {}).get("text") == "low") == ("(low)" in expected)
    assert ("probabilityRange" in prediction) == ("at least" in expected)


def test_an_ordinary_card_is_the_risk_and_its_values():
    paragraphs = card_of(woman(ASTHMA))[1].split("\n\n")
    assert (len(paragraphs), paragraphs[1]) == (3, "Values used:")


def test_diabetes_by_wording_is_counted_but_only_possible():
    young = woman(about("Condition", code={"text": "Type 2 diabetes"}), birthDate=ago(35.5))
    summary, detail = card_of(young)
    assert summary == "5.7%, counting possible diabetes"
    assert "Without diabetes it would be 2.9%." in detail
    assert "diabetes" not in chart_of(young).records()[0]


def test_an_unread_medicine_hides_treatment_and_nothing_else(local):
    prediction = predict(local, woman(UNREAD_MEDICINE))[2]["prediction"][0]
    ends = [prediction["probabilityRange"][end]["value"] for end in ("low", "high")]
    assert ends == [predict(local, woman())[0], predict(local, woman(order("ramipril")))[0]]
    assert "disease" not in prediction["rationale"]
    assert "high" not in predict(local, woman(UNREAD_CONDITION))[2]["prediction"][0]["probabilityRange"]
    # Wilson's model does not ask about treatment.
    assert "probabilityDecimal" in predict(local, woman(UNREAD_MEDICINE), model="wilson1998_tc")[2]["prediction"][0]


@pytest.mark.parametrize(
    ("item", "unknown"),
    [
        (UNREAD_CONDITION, {"diabetes", "hypertension", "prior_cvd", "mi", "pci", "cabg"}),
        (UNREAD_PROCEDURE, {"prior_cvd", "pci", "cabg"}),
        (UNREAD_MEDICINE, {"treated_bp"}),
        (diagnosis("I10", ICD, clinicalStatus=status("inactive")), {"hypertension"}),
    ],
)
def test_rules_see_what_may_be_hidden_as_unknown(item, unknown):
    assert chart_of(woman()).records()[0].keys() - chart_of(woman(item)).records()[0].keys() == unknown


def test_unread_items_are_listed_by_code_alone():
    named = about("Condition", code=coded(LOCAL, "X17", text="Zzyzx of Mrs Doe"))
    assert sorted(chart_of(woman(named, UNREAD_MEDICINE, about("Procedure", status="completed"))).unread) == [
        Unread("condition", LOCAL, "X17"),
        Unread("medicine", LOCAL, "M4"),
        Unread("procedure", "", ""),
    ]


@pytest.mark.parametrize("model", MODELS)
def test_a_lower_bound_is_the_least_that_any_model_can_give(model):
    race = {"url": "http://hl7.org/fhir/us/core/StructureDefinition/us-core-race"}
    race["extension"] = [{"valueCoding": {"code": "2054-5"}}]
    for sex, age in product(("female", "male"), (41, 60, 74)):
        record = man(observed("2089-1", 130, "mg/dL"), gender=sex, birthDate=ago(age + 0.5), extension=[race])
        chart = chart_of(record, incomplete=["Condition", "MedicationRequest"])
        truths = [chart.patients()[0] | {"diabetes": a, "treated_bp": b} for a, b in product((0, 1), repeat=2)]
        risks = [answer["risk"] for answer in score_patients(truths, model) if answer["risk"] is not None]
        risk = chart.risk(model)
        assert (risk["is_lower_bound"], risk["risk"]) == (True, pytest.approx(min(risks)))
        assert risk["band"] in (None, "high")


@pytest.mark.parametrize(("age", "has_card"), [(8.5, False), (29.5, False), (30.5, True), (74.5, True), (75.5, False)])
def test_there_is_no_card_outside_the_models_ages(age, has_card):
    for record in (man(birthDate=ago(age)), man(birthDate=ago(age), without=["smoking", "pressure"])):
        assert (risk_card(chart_of(record)) is not None) == has_card
        assert ("at this age" in headline(chart_of(record).risk())) != has_card


def test_a_card_names_what_is_missing_in_clinical_words():
    assert "The score needs systolic pressure." in card_of(woman(without=["pressure"]))[1]


def test_a_records_words_make_no_markup_in_a_card_or_a_note():
    chart = chart_of(
        woman(about("Condition", code={"text": "<b>zq</b> [a](http://e.example) www.e.example *i* a@e.ex"}))
    )
    notes = [note["text"] for note in risk_assessment(chart, chart.risk())["note"]]
    for text in (" ".join(notes), risk_card(chart)["detail"]):
        inline = [child for token in MarkdownIt("gfm-like").parse(text) for child in token.children or ()]
        assert {child.type for child in inline} <= {"text", "strong_open", "strong_close"}
        assert "zq" in text


def test_a_past_date_ignores_what_came_later(local):
    record = woman(diagnosis("I21.9", ICD, onsetDateTime=TODAY))
    assert predict(local, record, as_of=date.today() - timedelta(days=1))[0] == pytest.approx(8.1, abs=0.06)
