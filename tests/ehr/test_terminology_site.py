"""A site's own value sets, codes and code systems."""

import codecs
import json

import pytest

from cardiorules.cli import temporary
from cardiorules.clinical.terminology.site import load_terminology
from cardiorules.clinical.terminology.systems import ICD9, ICD10, LOINC, RXNORM, SNOMED
from cardiorules.clinical.terminology.terms import Code, Drug, Term
from cardiorules.errors import SettingsError
from tests.ehr.readings import coded, drug_meaning, meaning

LOCAL = "https://hospital.example/codes"


def entry(code, system=LOCAL, **more):
    return {"system": system, "code": code, **more}


def value_set(*entries, **expansion):
    return {"resourceType": "ValueSet", "expansion": {"contains": list(entries), **expansion}}


def bundle(*resources, **more):
    return {"resourceType": "Bundle", "entry": [{"resource": resource} for resource in resources], **more}


@pytest.fixture
def site(tmp_path):
    def load(content, files=None):
        for name, value in {"site.json": content, **(files or {})}.items():
            path = tmp_path / name
            path.parent.mkdir(exist_ok=True)
            # Editors on Windows save JSON with this mark.
            path.write_bytes(value if isinstance(value, bytes) else codecs.BOM_UTF8 + json.dumps(value).encode())
        return load_terminology(tmp_path / "site.json")

    return load


def test_value_sets_come_as_files_folders_and_bundles(site):
    heading = entry("group", abstract=True, contains=[entry("a", contains=[entry("999000111", SNOMED)])])
    files = {
        "mi/one.json": value_set(heading, total=3),
        "mi/two.json": bundle(value_set(entry("b")), value_set(entry("c", display="Old heart attack"))),
        "mi/notes.txt": b"not read",
        "none.json": value_set(entry("d"), entry("I21.9", ICD10)),
        "drugs.json": value_set(entry("999000222", RXNORM)),
    }
    terminology = site({"value_sets": {"mi": "mi", "none": ["none.json"], "treated_bp": "drugs.json"}}, files)
    found = [meaning(terminology, coded(LOCAL, code)) for code in ("a", "b", "c", "d", "e", "group")]
    assert found == ["mi", "mi", "past:mi", "", "unread", "unread"]
    assert meaning(terminology, coded("urn:oid:2.16.840.1.113883.6.96", "999000111")) == "mi"
    assert meaning(terminology, coded(ICD10, "I21.9")) == "mi"  # `none` cannot hide a disease.
    assert drug_meaning(terminology, Drug((coded(RXNORM, "999000222"),))) == "treated"
    assert drug_meaning(terminology, Drug((coded(LOCAL, "d"),))) == ""
    assert meaning(load_terminology(None), coded(LOCAL, "a")) == "unread"


def test_none_settles_the_name_of_a_code_but_not_further_text(site):
    terminology = site({"none": [f"{LOCAL}|7"]})
    codes = (Code(LOCAL, "7", "MI (interview)"),)
    assert meaning(terminology, Term(codes, "MI (interview)")) == ""
    assert meaning(terminology, Term(codes, "Stroke")) == "prior_cvd"


def test_observations_and_answers_can_be_added_and_are_asked_for(site):
    terminology = site(
        {
            "value_sets": {"hdl": "hdl.json"},
            "sbp": ["11378-7"],
            "blood_pressure_panel": [f"{LOCAL}|BP"],
            "smoking_status": [f"{LOCAL}|TOB"],
            "smoker": [f"{LOCAL}|1"],
            "former_smoker": [f"{LOCAL}|2"],
            "never_smoker": [f"{LOCAL}|3"],
        },
        {"hdl.json": value_set(entry("HDL"))},
    )
    measured = [terminology.observed(coded(LOCAL, code)) for code in ("HDL", "TOB", "BP")]
    assert measured == [("hdl",), ("smoker",), ()]
    assert {(LOINC, "11378-7"), (LOCAL, "BP")} <= set(terminology.query_codes("sbp"))
    assert (LOCAL, "HDL") in terminology.query_codes("hdl")
    assert [terminology.answer("smoker", coded(LOCAL, code)) for code in "1234"] == [True, False, False, None]


def test_an_alias_makes_a_local_system_a_standard_one(site):
    terminology = site({"systems": {LOCAL: "http://hl7.org/fhir/sid/icd-10-cm", "urn:old": ICD9, "urn:lab": LOINC}})
    assert [meaning(terminology, coded(LOCAL, code)) for code in ("E119", "J4520")] == ["diabetes", ""]
    assert meaning(terminology, coded("urn:old", "3615"), is_procedure=True) == "cabg"
    assert terminology.observed(coded("urn:lab", "2085-9")) == ("hdl",)
    assert ("urn:lab", "2085-9") in terminology.query_codes("hdl")


def test_plain_lists_hold_codes_prefixes_and_drug_names(site):
    lists = {"diabetes": ["999000111", "r73.0"], "prior_cvd": ["441.4"], "treated_bp": ["Zorvex Plus", "999000222"]}
    terminology = site(lists)
    assert meaning(terminology, coded(SNOMED, "999000111")) == "diabetes"
    assert meaning(terminology, coded(ICD10, "R73.03")) == "diabetes"
    assert meaning(terminology, coded(ICD9, "4414")) == "prior_cvd"
    assert terminology.drug(Drug((Term(text="ZORVEX-PLUS 5 mg"),))).blood_pressure_drug == "zorvex plus"
    assert terminology.drug(Drug((coded(RXNORM, "999000222"),))).blood_pressure_drug == "RxNorm 999000222"


def test_the_commands_temporary_service_gets_the_sites_file_but_not_its_database(monkeypatch):
    monkeypatch.setenv("CARDIORULES_FHIR_CODES", "site.json")
    monkeypatch.setenv("CARDIORULES_DATABASE_URL", "sqlite:///production.sqlite")
    environment = temporary._environment("home", "key")
    assert environment["CARDIORULES_FHIR_CODES"] == "site.json"
    assert "CARDIORULES_DATABASE_URL" not in environment


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"{", "is not JSON"),
        ([], "must be a JSON object"),
        ({"diabetis": []}, "'diabetis' is not a concept"),
        ({"diabetes": "E11"}, "list of strings"),
        ({"diabetes": [44054006]}, "list of strings"),
        ({"diabetes": ["sugar"]}, r"system\|code"),
        ({"diabetes": ["urn:local|"]}, r"system\|code"),
        ({"hdl": ["good cholesterol"]}, r"system\|code"),
        ({"systems": {LOCAL: "http://elsewhere.example"}}, "must stand for one of"),
        ({"value_sets": {"mi": "absent.json"}}, "absent.json cannot be read"),
        ({"value_sets": ["mi.json"]}, "must be a JSON object"),
        (value_set(entry("a")), "under `value_sets`"),
    ],
)
def test_a_wrong_file_is_refused_with_its_cause(site, content, cause):
    with pytest.raises(SettingsError, match=f"CARDIORULES_FHIR_CODES.*{cause}"):
        site(content)


TOO_COSTLY = {"url": "http://hl7.org/fhir/StructureDefinition/valueset-toocostly", "valueBoolean": True}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (value_set(entry("a"), total=2), "partial expansion: 1 of 2"),
        (value_set(entry("a"), offset=1000), "partial expansion"),
        (value_set(entry("a"), extension=[TOO_COSTLY]), "partial expansion"),
        (value_set(entry("a"), parameter=[{"name": "count", "valueInteger": 1}]), "partial expansion"),
        (bundle(value_set(entry("a")), link=[{"relation": "next"}]), "one page"),
        ({"resourceType": "ValueSet", "compose": {}}, "without an `expansion`"),
        (value_set(), "without codes"),
        (value_set({"code": "a"}), "needs a `system`"),
        (value_set("a"), "not a list of objects"),
        ({"resourceType": "OperationOutcome"}, "must hold a FHIR ValueSet"),
    ],
)
def test_a_wrong_or_partial_value_set_is_refused(site, content, cause):
    with pytest.raises(SettingsError, match=rf"mi\.json .*{cause}"):
        site({"value_sets": {"mi": "mi.json"}}, {"mi.json": content})
