import dataclasses
import gzip
import json

import pytest

from cardiorules import InputError
from cardiorules.clinical.terminology.site import load_terminology
from cardiorules.readers import Reading, ReadOptions, read_table
from cardiorules.readers.read import GENERAL_OPTIONS
from cardiorules.readers.registry import FORMAT_NAMES, FORMATS
from tests.files.test_reading import CLEAN, FORMS, read, zipped


def export(snomed_code):
    patient = {"resourceType": "Patient", "id": "p", "gender": "male", "birthDate": "1960-01-01"}
    condition = {
        "resourceType": "Condition",
        "subject": {"reference": "Patient/p"},
        "code": {"coding": [{"system": "http://snomed.info/sct", "code": snomed_code}]},
        "onsetDateTime": "2020-05-01",
    }
    return f"{json.dumps(patient)}\n{json.dumps(condition)}".encode()


INFARCTION = export("22298006")


@pytest.mark.parametrize(
    "data", [INFARCTION, gzip.compress(INFARCTION), zipped("all.ndjson", INFARCTION)], ids=["plain", "gzip", "zip"]
)
def test_fhir_bulk_data_is_read_like_any_other_format(data):
    reading = Reading(ReadOptions())
    assert read_table(data, reading).select("patient_id", "sex", "mi").rows() == [("p", "male", 1)]
    assert reading.choices["format"] == "fhir"


def test_fhir_is_read_with_the_code_lists_given(tmp_path):
    (tmp_path / "codes.json").write_text('{"mi": ["123456"]}')
    reading = Reading(ReadOptions(), code_lists=load_terminology(tmp_path / "codes.json"))
    assert read_table(export("123456"))["mi"].to_list() == [None]
    assert read_table(export("123456"), reading)["mi"].to_list() == [1]


@pytest.mark.parametrize(
    ("form", "name"),
    [
        ("clean", "csv"),
        ("xlsx", "xlsx"),
        ("parquet", "parquet"),
        ("json", "json"),
        ("json lines", "jsonl"),
        ("arff", "arff"),
    ],
)
def test_a_format_is_recognised_or_asked_for_by_name(form, name):
    for options in (ReadOptions(), ReadOptions(format=name)):
        reading = Reading(options)
        assert read_table(FORMS[form], reading).to_dicts() == CLEAN
        assert reading.choices["format"] == name


def test_an_unknown_format_is_refused(local):
    with pytest.raises(InputError, match="Did you mean 'xlsx'"):
        read(FORMS["xlsx"], format="xslx")
    assert ", ".join(FORMAT_NAMES) in local.upload(FORMS["xlsx"], 422, format="xslx")["detail"]


def test_names_are_distinct_and_every_option_belongs_to_a_format():
    assert len(set(FORMAT_NAMES)) == len(FORMAT_NAMES)
    taken = {option for file_format in FORMATS for option in file_format.options}
    assert taken == {option.name for option in dataclasses.fields(ReadOptions)} - {"format", *GENERAL_OPTIONS}


def test_options_of_other_formats_are_ignored():
    assert read(FORMS["parquet"], sheet="x", header_row=3, delimiter=";").to_dicts() == CLEAN
    assert read(INFARCTION, basket="x", numeric=["y"]).height == 1
