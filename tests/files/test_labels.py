"""SPSS, Stata and SAS files: their value labels, missing codes, dates and variable labels."""

from datetime import date

import pandas as pd
import polars as pl
import pyreadstat
import pytest

from cardiorules import InputError
from cardiorules.readers import Reading, ReadOptions, read_table
from tests.files.test_reading import read
from tests.files.test_shapes import archive

WRITERS = {
    "sav": pyreadstat.write_sav,
    "dta": pyreadstat.write_dta,
    "sas7bdat": pyreadstat.write_sas7bdat,
    "xpt": pyreadstat.write_xport,
}


@pytest.fixture
def written(tmp_path):
    def write(kind, frame, **metadata):
        WRITERS[kind](frame, tmp_path / "table", **metadata)
        return (tmp_path / "table").read_bytes()

    return write


@pytest.mark.parametrize("kind", WRITERS)
def test_each_format_gives_its_values_dates_and_labels(written, kind):
    frame = pl.DataFrame({"chol": [5.2, None, 0.0], "ward": ["a", "", "b"], "seen": [date(2024, 2, 29)] * 3})
    data = written(kind, frame, column_labels={"chol": "Total cholesterol"})
    reading = Reading(ReadOptions())
    assert read_table(data, reading).rows() == [
        (5.2, "a", "2024-02-29"),
        (None, None, "2024-02-29"),
        (0, "b", "2024-02-29"),
    ]
    assert (reading.choices["format"], reading.labels) == (kind, {"chol": "Total cholesterol"})
    with pytest.raises(InputError, match="not a readable"):
        read(data[:200])


@pytest.mark.parametrize("version", [114, 118])
def test_a_stata_float_keeps_the_value_that_was_typed(tmp_path, version):
    pd.DataFrame({"chol": [5.2, 6.1]}, dtype="float32").to_stata(tmp_path / "x.dta", write_index=False, version=version)
    assert read((tmp_path / "x.dta").read_bytes())["chol"].to_list() == [5.2, 6.1]


@pytest.mark.parametrize("kind", ["dta", "sas7bdat"])
def test_special_missing_values_are_missing(written, kind):
    letter = "a" if kind == "dta" else "A"
    frame = pd.DataFrame({"sbp": [120.0, letter, 140.0], "chd": [0, 1, 1]})
    assert read(written(kind, frame, missing_user_values={"sbp": [letter]}))["sbp"].to_list() == [120, None, 140]


RATES = list(range(60, 80))
RHYTHMS = {1: "Sinus", 2: "Paced", 3: "AF"}


@pytest.mark.parametrize("kind", ["sav", "dta"])
@pytest.mark.parametrize(
    ("codes", "labels", "expected"),
    [
        ([3, 1, 2, 4], RHYTHMS, ["AF", "Sinus", "Paced", "4"]),
        ([3, 1, 2, 9], RHYTHMS, ["AF", "Sinus", "Paced", None]),
        ([1, 2, 3, 4, 5], {1: "none", 2: " ", 5: "worst"}, [1, 2, 3, 4, 5]),
        ([0, 1, 2], {0: "No", 1: "Yes", 2: "Don't know"}, ["No", "Yes", None]),
        ([0, 1, 8], {0: "No", 1: "Yes", 8: "Not done"}, ["No", "Yes", None]),
        ([0, 1], {0: "Not done", 1: "Done"}, ["Not done", "Done"]),
        ([*RATES, 999], {999: "ei mitattu"}, [*RATES, None]),
        ([*RATES, 0], {0: "Not measured"}, [*RATES, None]),
        ([*RATES, 99], {99: "99 or more"}, [*RATES, 99]),
        ([0, 5, 10, 20], {0: "Non-smoker"}, [0, 5, 10, 20]),
    ],
)
def test_value_labels(written, kind, codes, labels, expected):
    frame = pl.DataFrame({"x": codes, "row": range(len(codes))})
    assert read(written(kind, frame, variable_value_labels={"x": labels}))["x"].to_list() == expected


def test_labels_keep_the_order_of_their_codes_and_yield_to_options(written):
    frame = pl.DataFrame({"x": [3, 1, 2, 4], "y": [1, 2, 3, 4]})
    data = written("sav", frame, variable_value_labels={"x": RHYTHMS | {4: "Unknown"}})
    assert read(data)["x"].dtype == pl.Enum(["Sinus", "Paced", "AF"])
    assert read(data, not_missing=["unknown"], missing=["2"])["x"].to_list() == ["AF", "Sinus", None, "Unknown"]
    assert read(data, labels=False)["x"].to_list() == [3, 1, 2, None]


def test_variable_labels_reach_the_profile_and_the_report(written, local):
    frame = pl.DataFrame({"v1": [0, 1] * 50, "v2": [0, 1] * 35 + [1, 0] * 15, "v3": [0, 0, 1, 1] * 25})
    dataset = local.upload(written("dta", frame, column_labels={"v1": "Smokes <b>daily</b>", "v2": "Infarction"}))
    assert [column.get("label") for column in dataset["columns"]] == ["Smokes <b>daily</b>", "Infarction", None]
    ruleset = local.mine(dataset, outcome={"column": "v2", "value": 1})
    report = local.get(f"/v1/rulesets/{ruleset['id']}/report")
    assert b"Smokes &lt;b&gt;daily&lt;/b&gt;" in report


def test_a_sas_catalogue_in_the_zip_gives_the_labels(written, monkeypatch):
    # No library writes a catalogue, so its reader is stood in for.
    catalogue = pyreadstat.metadata_container(value_labels={"RHYTHM": RHYTHMS})
    monkeypatch.setattr(pyreadstat, "read_sas7bcat", lambda *_, **__: (None, catalogue))
    table = written("sas7bdat", pl.DataFrame({"x": [3.0, 1.0], "y": [1.0, 2.0]}), variable_format={"x": "RHYTHM8."})
    assert read(archive({"t.sas7bdat": table, "formats.sas7bcat": b""})).rows() == [("AF", 1), ("Sinus", 2)]
