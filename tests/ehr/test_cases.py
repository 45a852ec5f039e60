"""The reported charts and exports, through the API, each as at the day that it was written for."""

import json
import re
from datetime import date

import pytest

from tests.ehr.test_cds import RISK, cards, checked
from tests.ehr.test_fhir import predict, rows_of, synthea
from tests.support import needs_material
from tests.workloads import MATERIAL

pytestmark = needs_material

CASES = MATERIAL / "cases/ehr"
AS_OF = date(2027, 1, 2)

ORDINARY = r"risk 9\.0% \(low\)$"
TREATED = r"risk 12\.0% \(intermediate\)$"
SMOKER = r"risk 14\.8% \(intermediate\)$"
AT_LEAST = r"risk at least 9\.0%, as part of the chart could not be read$"
ESTABLISHED = r"^Established cardiovascular disease"
PERHAPS_ESTABLISHED = r"^(Possible e|E)stablished cardiovascular disease"

HEADLINES = {
    "00": ORDINARY,
    "01a": PERHAPS_ESTABLISHED,
    "01f": ESTABLISHED,
    "02a": ESTABLISHED,
    "02b": ESTABLISHED,
    "03a": r"risk 17\.2% \(intermediate\)$",
    "03b": ESTABLISHED,
    "03c": ESTABLISHED,
    "04a": TREATED,
    "04b": TREATED,
    "04c": TREATED,
    "04d": TREATED,
    "04g": ORDINARY,
    "05a": AT_LEAST,
    "06a": ORDINARY,
    "06c": ORDINARY,
    # No FHIR server is configured, so the other pages cannot be fetched.
    "06d": AT_LEAST,
    "07a": SMOKER,
    "07d": SMOKER,
    "08a": r"risk 17\.4% \(intermediate\)$",
    "08c": r"^No Framingham risk: systolic pressure, smoking, total cholesterol, HDL too old to use$",
    "09a": r"risk 9\.0%, not counting possible diabetes$",
    "10": ORDINARY,
    "11": ORDINARY,
    "12b": ESTABLISHED,
    "12e": TREATED,
    "14": None,
}


def case(number):
    (path,) = CASES.glob(f"{number}-*")
    return path.read_text()


def moved_to_today(text, as_of=AS_OF):
    """A hook call is answered as at the present, so its dates move on by the days that have passed since `as_of`."""
    passed = date.today() - as_of
    return json.loads(re.sub(r'(?<=")\d{4}-\d\d-\d\d', lambda day: str(date.fromisoformat(day[0]) + passed), text))


@pytest.mark.parametrize("path", sorted(CASES.glob("[01]*.json")), ids=lambda path: path.stem)
def test_each_hook_call_gets_its_headline(local, path):
    answer = checked(local.post(f"/cds-services/{RISK}", moved_to_today(path.read_text())))
    expected = HEADLINES[path.stem.partition("-")[0]]
    if expected is None:
        assert answer == []
    else:
        assert re.search(expected, answer[0]["summary"])


def test_of_two_panels_the_worse_is_scored(local):
    assert predict(local, json.loads(case("20")), as_of=AS_OF)[0] == pytest.approx(16.6, abs=0.06)


def test_a_paged_search_inside_a_batch_gives_a_lower_bound(local):
    _, notes, assessment = predict(local, json.loads(case("21a")), as_of=AS_OF)
    (prediction,) = assessment["prediction"]
    assert prediction["probabilityRange"]["low"]["value"] == pytest.approx(9.0, abs=0.06)
    assert not {"qualitativeRisk", "probabilityDecimal"} & prediction.keys()
    assert "The list of conditions is incomplete" in notes


@pytest.mark.parametrize(
    ("number", "row"),
    [("22a", (1, 0, 0, "none")), ("22b", (None, None, 1, "MI")), ("22c", (0, 1, 0, "none"))],
)
def test_each_export_gets_its_row(local, number, row):
    dataset = local.upload(case(number).encode())
    assert rows_of(local, dataset, "diabetes", "prior_cvd", "mi", "first_event") == [row]
    names_system = any("hospital.example.org/icd10" in notice["message"] for notice in dataset["warnings"])
    assert names_system == (number == "22b")


@pytest.mark.parametrize(
    "name", ["diabetes-treated-hypertension-m", "diabetes-f", "low-risk-old-lipids-f", "smoking-conflict-m"]
)
@pytest.mark.parametrize("as_of", [date(2021, 4, 1), AS_OF])
def test_an_ordinary_chart_gets_an_ordinary_answer(local, name, as_of):
    (prediction,) = predict(local, synthea(name), as_of=as_of)[2]["prediction"]
    assert {"probabilityDecimal", "qualitativeRisk"} <= prediction.keys()

    (card,) = cards(local, moved_to_today(json.dumps(synthea(name)), as_of))
    assert f"risk {prediction['probabilityDecimal']:.1f}% ({prediction['qualitativeRisk']['text']})" in card["summary"]
    assert not re.search("at least|possible|Not read", card["summary"] + card["detail"])
