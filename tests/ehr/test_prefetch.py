"""What a service needs of the prefetch, and what it answers without the rest."""

import json

import pytest

from tests.ehr.hook_calls import (
    BYPASS,
    LIPIDS,
    ORDINARY,
    RISK,
    call_of,
    card_for,
    days_ago,
    is_bound,
    is_established,
    summary,
)
from tests.ehr.mock_fhir import TOKEN, fails, gives, searchset
from tests.ehr.patients import coded, diagnosis, man, observed, pressure
from tests.ehr.test_matching import given, publish
from tests.support import condition, needs_material
from tests.workloads import MATERIAL


def test_each_key_is_needed_only_as_far_as_it_matters(local):
    for key in ("bmi", "weight", "height", "medicationStatements"):
        assert summary(local, call_of(man(), without=[key])) == ORDINARY
    for key in ("conditions", "procedures", "medicationRequests"):
        assert is_bound(summary(local, call_of(man(), without=[key]))), key
        assert is_bound(summary(local, call_of(man(), **{key: {"resourceType": "OperationOutcome"}}))), key
    for key in ("patient", "bloodPressure", "smoking"):
        assert f"failed: {key}." in local.post(RISK, call_of(man(), without=[key]), 412)["detail"]
    by_bmi = card_for(local, call_of(man(), without=["hdl"]))
    assert "15.9%" in by_bmi["summary"]
    assert "HDL could not be had" in by_bmi["detail"]
    assert "failed: hdl." in local.post(RISK, call_of(man(without=["bmi"]), without=["hdl"]), 412)["detail"]
    assert "failed: bmi." in local.post(RISK, call_of(man(without=LIPIDS), without=["bmi"]), 412)["detail"]


def test_a_key_that_could_not_have_given_a_score_is_not_needed(local):
    assert "smoking" in summary(local, call_of(man(without=["smoking"]), without=["bloodPressure"]))
    # A client of the first release knows nothing of weight and height.
    no_size = man(without=[*LIPIDS, "bmi"])
    assert summary(local, call_of(no_size, without=["weight", "height"])).startswith("No Framingham risk")


def test_weight_and_height_stand_in_for_bmi(local):
    record = man(observed("29463-7", 90.72, "kg"), observed("8302-2", 180, "cm"), without=[*LIPIDS, "bmi"])
    expected = summary(local, call_of(man(without=LIPIDS)))
    assert summary(local, call_of(record)) == summary(local, call_of(record, without=["bmi"])) == expected


def test_statements_that_broke_are_not_statements_that_do_not_exist(local):
    def failed(code):
        outcome = {"resourceType": "OperationOutcome", "issue": [{"severity": "error", "code": code}]}
        return card_for(local, call_of(man(), medicationStatements=outcome))

    assert failed("not-supported")["summary"] == ORDINARY
    assert "only orders were read" in failed("not-supported")["detail"]
    assert is_bound(failed("timeout")["summary"])


def test_nothing_is_fetched_that_is_not_needed(ehr, server):
    assert summary(ehr, call_of(man(), server)) == ORDINARY
    assert summary(ehr, call_of(man(), server, without=["bmi", "weight", "height"])) == ORDINARY
    assert is_established(summary(ehr, call_of(man(diagnosis("22298006")), server, only=["patient", "conditions"])))
    for record in (man(birthDate=days_ago(3000)), man(deceasedBoolean=True)):
        assert ehr.post(RISK, call_of(record, server, only=["patient"])) == {"cards": []}
    assert server.seen == []
    assert summary(ehr, call_of(man(), server, without=["bmi", "smoking"])) == ORDINARY
    assert server.asked() == ["Observation"]


def test_a_rule_gets_the_observations_that_it_uses(ehr, server, cohort):
    publish(ehr, given(ehr, cohort, [condition("bmi", ">=", 25), condition("sbp", ">=", 135)], correction="none"))
    call = call_of(man(), without=["bmi"])
    assert "BMI: 28" not in str(ehr.send("POST", "/cds-services/chd", call).json)
    (card,) = ehr.post("/cds-services/chd", call_of(man(), server, without=["bmi"]))["cards"]
    assert "BMI: 28" in card["detail"]
    assert "rule fits" in card["summary"]
    unsorted = searchset([pressure(140)], f"{server.base}/more")
    (card,) = ehr.post("/cds-services/chd", call_of(man(), bloodPressure=unsorted))["cards"]
    assert "rule fits" not in card["summary"]


def test_a_publication_refuses_only_when_it_cannot_tell_whom_it_is_for(local, cohort):
    healthy_men = [condition("sex", "=", "male"), condition("prior_cvd", "=", False)]
    ruleset = given(local, cohort, [condition("sbp", ">=", 135)], correction="none")
    publish(local, ruleset, {"description": "Healthy men", "conditions": healthy_men})
    address = "/cds-services/chd"
    assert "failed: conditions." in local.post(address, call_of(man(), without=["conditions", "bmi"]), 412)["detail"]
    assert local.post(address, call_of(man(gender="female"), only=["patient"])) == {"cards": []}
    assert local.post(address, call_of(man(), only=["patient", "conditions", "procedures"]))["cards"]


def test_a_sites_codes_are_searched_for_as_data(connect, server, tmp_path):
    (tmp_path / "codes.json").write_text(json.dumps({"hdl": ["urn:lab|HDL #1&x=y", "urn:lab|a,b$"]}))
    ehr = connect(fhir_codes=tmp_path / "codes.json")
    template = ehr.get("/cds-services")["services"][0]["prefetch"]["hdl"]
    assert "urn:lab|HDL%20%231%26x%3Dy" in template
    assert "urn:lab|a%5C%2Cb%5C%24" in template
    server.hold(man(observed("", 50, "mg/dL") | {"code": coded("urn:lab", "HDL #1&x=y")}, without=["hdl"]))
    assert summary(ehr, call_of(man(), server, without=["hdl"])) == ORDINARY


@pytest.mark.parametrize(
    ("ages", "self_query", "is_trusted"),
    [
        ([10, 20, 30, 40, 50], None, True),
        ([10, 10, 20], "code=x&_sort=-date", True),
        ([50, 40, 30, 20, 10], "code=x&_sort=-date", False),
        ([10, 20, 30, 40, 50], "code=x", False),
        ([10, 20, 40, 30, 50, 60], None, False),
        ([10, 20], None, False),
        ([10], "code=x&_sort=-date", False),
    ],
)
def test_a_first_page_is_the_newest_only_if_it_is_seen_to_be_sorted(ehr, server, ages, self_query, is_trusted):
    page = searchset([pressure(140, day=days_ago(age)) for age in ages], f"{server.base}/more")
    if self_query:
        page["link"].append({"relation": "self", "url": f"{server.base}/Observation?{self_query}"})
    server.answers["more"] = gives(searchset([pressure(181, day=days_ago(1))]))
    assert (summary(ehr, call_of(man(), bloodPressure=page)) == ORDINARY) == is_trusted
    fetched = card_for(ehr, call_of(man(), server, bloodPressure=page))
    assert ("181 mmHg" in fetched["detail"], bool(server.seen)) == (not is_trusted, not is_trusted)


def test_a_sorted_page_of_unusable_values_is_read_past(ehr, server):
    wrong = [pressure(110, day=days_ago(age)) | {"status": "entered-in-error"} for age in range(1, 11)]
    server.answers["more"] = gives(searchset([pressure(140)]))
    assert summary(ehr, call_of(man(), server, bloodPressure=searchset(wrong, f"{server.base}/more"))) == ORDINARY


def test_a_complaint_about_sort_or_count_costs_no_answer(ehr, server):
    def complaint(severity, parameter, code="not-supported"):
        issue = {"severity": severity, "code": code, "details": {"text": f"Unknown parameter: {parameter}"}}
        return {"resourceType": "OperationOutcome", "issue": [issue]}

    ignored = {
        "conditions": searchset([complaint("warning", "_count")]),
        "bloodPressure": searchset([pressure(140), complaint("warning", "_sort")]),
    }
    assert summary(ehr, call_of(man(), **ignored)) == ORDINARY
    assert is_bound(summary(ehr, call_of(man(), conditions=searchset([complaint("warning", "_count", "too-costly")]))))
    by_luck = [*(pressure(140, day=days_ago(age)) for age in range(1, 9)), complaint("warning", "_sort")]
    assert summary(ehr, call_of(man(), bloodPressure=searchset(by_luck, f"{server.base}/more"))) != ORDINARY
    refused = {"conditions": complaint("error", "_count"), "bloodPressure": searchset([complaint("error", "_sort")])}
    server.refused_parameters = {"_sort", "_count"}
    assert summary(ehr, call_of(man(), server, **refused)) == ORDINARY


def test_a_risk_by_bmi_is_not_low_while_the_lipids_cannot_be_had(local):
    young = {"birthDate": days_ago(35 * 366), "gender": "female"}
    assert "(low)" in summary(local, call_of(man(without=LIPIDS, **young)))
    assert "low" not in summary(local, call_of(man(**young), without=LIPIDS))


def test_a_server_need_not_offer_statements(ehr, server):
    for status, is_ordinary in {400: True, 403: True, 404: True, 429: False, 503: False}.items():
        server.answers["MedicationStatement"] = fails(status)
        assert (summary(ehr, call_of(man(), server, without=["medicationStatements"])) == ORDINARY) == is_ordinary


@needs_material
def test_the_reported_calls(ehr, server):
    def case(name):
        return json.loads((MATERIAL / f"cases/ehr/{name}.json").read_text())

    baseline = summary(ehr, case("00-baseline"))
    assert summary(ehr, case("06a-no-statement-key")) == summary(ehr, case("06c-bmi-key-omitted")) == baseline
    paged = case("06d-procedures-paged")
    paged["prefetch"]["procedures"]["link"][0]["url"] = f"{server.base}/page2"
    assert is_bound(summary(ehr, paged))
    paged |= {"fhirServer": server.base, "fhirAuthorization": {"access_token": TOKEN}}
    server.answers["page2"] = gives(searchset([]))
    assert summary(ehr, paged) == baseline
    server.answers["page2"] = gives(searchset([BYPASS]))
    assert is_established(summary(ehr, paged))
