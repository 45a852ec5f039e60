"""Which of several observations gives a chart its value."""

import pytest

from tests.ehr.charts import ago, card_of, chart_of, woman
from tests.ehr.patients import about, observed, pressure
from tests.ehr.test_fhir import TODAY


@pytest.mark.parametrize("link", ["report", "members", "specimen"])
@pytest.mark.parametrize("direction", [1, -1])
def test_two_lipid_panels_from_one_time_are_not_mixed(link, direction):
    resources = []
    for name, cholesterol, hdl in (("a", 260, 70), ("b", 180, 30)):
        more = {"specimen": {"reference": f"Specimen/{name}"}} if link == "specimen" else {}
        resources += [
            observed("2093-3", cholesterol, "mg/dL", TODAY, id=f"{name}1", **more),
            observed("2085-9", hdl, "mg/dL", TODAY, id=f"{name}2", **more),
        ]
        references = [{"reference": f"Observation/{name}{number}"} for number in (1, 2)]
        if link == "report":
            resources.append(about("DiagnosticReport", result=references))
        elif link == "members":
            resources.append(about("Observation", status="final", hasMember=references))
    (patient,) = chart_of(woman(*resources[::direction])).patients()
    assert (patient["total_cholesterol"], patient["hdl"]) == (180, 30)


def test_two_pressures_from_one_time_are_not_mixed():
    (patient,) = chart_of(woman(pressure(170, 80, TODAY), pressure(150, 100, TODAY))).patients()
    assert (patient["sbp"], patient["dbp"]) == (170, 80)


def test_lipids_that_cannot_be_paired_count_at_their_worst():
    values = [("2093-3", 180), ("2085-9", 70), ("2093-3", 260), ("2085-9", 30)]
    (patient,) = chart_of(woman(*(observed(code, value, "mg/dL", TODAY) for code, value in values))).patients()
    assert (patient["total_cholesterol"], patient["hdl"]) == (260, 30)


def test_old_or_unreadable_lipids_give_way_to_bmi_in_the_open():
    _, detail = card_of(woman(observed("2085-9", 50, "mg/dL", ago(12)), without=["hdl"]))
    assert ("dagostino2008_bmi" in detail, "is too old to use" in detail) == (True, True)
    summary, detail = card_of(woman(observed("2085-9", 0.2, "umol/L"), without=["hdl"]))
    assert ("may have been missed" in summary, "has no unit that is known" in detail) == (True, True)


@pytest.mark.parametrize(
    ("height_day", "observed_bmi", "bmi"),
    [(ago(25), [], 25), (ago(45), [], None), (ago(1), [observed("39156-5", 31, "kg/m2", ago(1))], 25)],
    ids=["adult height", "child's height", "newer weight"],
)
def test_bmi_is_derived_from_the_newest_weight_and_an_adult_height(height_day, observed_bmi, bmi):
    body = [observed("29463-7", 81, "kg"), observed("8302-2", 180, "cm", height_day), *observed_bmi]
    assert chart_of(woman(*body, without=["bmi"])).patients()[0].get("bmi") == pytest.approx(bmi)
