"""Which columns are read as the score's inputs, in what unit and coding, and what is never guessed."""

import json
import re
import shlex

import numpy as np
import polars as pl
import pytest

from cardiorules import InputError, mine
from cardiorules.readers.options import ReadOptions
from cardiorules.readers.read import read_table
from cardiorules.readers.reading import Reading
from cardiorules.tables.description import describe_table
from cardiorules.tables.mapping import map_concepts
from cardiorules.tables.table import Table
from tests.support import condition, needs_material
from tests.workloads import public_table

CHD = {"algorithm": "apriori", "outcome": {"column": "chd", "value": 1}, "max_conditions": 1, "review": False}
FRIEDEWALD = {"total_cholesterol": {"from": ["ldl", "hdl", "triglycerides"]}}


def risk_of(frame, **options):
    return mine(frame, CHD | options).summary["framingham"]


def around(middle):
    return middle * np.linspace(0.8, 1.2, 41)


def table_of(columns, labels=(), units=()):
    table = Table.from_frame(pl.DataFrame(columns))
    table.labels = dict(labels)
    table.units = dict(units)
    return table


def offered(message):
    """The `concepts` that a message spells out, which must be the same for a request and for the command."""
    in_request = json.loads(re.search(r'Send "concepts": (.*) with the job', message)[1])
    (argument,) = shlex.split(message.partition("--set ")[2])
    assert json.loads(argument.removeprefix("concepts=")) == in_request
    return in_request


@pytest.fixture(scope="module")
def people(cohort):
    return cohort.select("sex", "age", "sbp", "smoker", "diabetes", "treated_bp", "total_cholesterol", "hdl", "chd")


@pytest.mark.parametrize(
    ("header", "middle", "concept", "unit"),
    [
        ("Triglycerides (g/L)", 1.5, "triglycerides", "g/L"),
        ("tg_g_l", 1.5, "triglycerides", "g/L"),
        ("TG [mmol/l]", 1.5, "triglycerides", "mmol/L"),
        ("HDL, mg%", 50, "hdl", "mg/dL"),
        ("cholmgdl", 200, "total_cholesterol", "mg/dL"),
        ("Age in days", 20000, "age", "days"),
        ("AgeMonths", 660, "age", "months"),
        ("age (wks)", 2900, "age", "weeks"),
        ("Age (y)", 55, "age", "years"),
        ("SBP (kPa)", 18, "sbp", "kPa"),
        ("Body mass index (BMI)", 27, "bmi", "kg/m2"),
        ("BMI (kg/m²)", 27, "bmi", "kg/m2"),
        ("Cholesterol LDL", 130, "ldl", "mg/dL"),
        ("Cholesterol (LDL)", 130, "ldl", "mg/dL"),
        ("Cholesterol (mmol/L) Total", 5.2, "total_cholesterol", "mmol/L"),
        ("Lipids HDL", 50, "hdl", "mg/dL"),
        ("Blood pressure (mmHg) Systolic", 130, "sbp", "mmHg"),
        ("Systolic blood pressure, automated reading | Instance 0 | Array 0", 130, "sbp", "mmHg"),
        ("LBDHDD", 50, "hdl", "mg/dL"),
    ],
)
def test_a_header_gives_the_concept_and_its_unit(header, middle, concept, unit):
    assert map_concepts(table_of({header: around(middle)})).to_json() == {concept: {"column": header, "unit": unit}}


@pytest.mark.parametrize(
    ("header", "values"),
    [
        ("Cholesterol/HDL", around(4)),
        ("non-HDL cholesterol", around(150)),
        ("VLDL", around(60)),
        ("followup_sbp", around(130)),
        ("age_at_death", around(70)),
        ("diabetes_years", [0, 1] * 20),
        ("glucose", [2, 3, 4, 4, 5] * 8),
        ("cholesterol", [1, 1, 2, 3] * 10),
        ("HDL (µmol/L)", around(50)),
        ("Glucose (%)", around(6)),
        ("age", around(20000)),
        ("ht", around(170)),
    ],
)
def test_what_only_looks_like_a_concept_is_not_bound(header, values):
    assert map_concepts(table_of({header: values})).to_json() == {}


def test_a_unit_under_the_header_in_the_cells_or_in_a_label_is_converted():
    values = around(1.5).round(2)
    under_header = "chd,TG \n,g/L\n" + "".join(f"{row % 2},{value}\n" for row, value in enumerate(values))
    in_cells = "chd,TG\n" + "".join(f"{row % 2},{value} g/L\n" for row, value in enumerate(values))
    tables = [table_of({"TG": values}, labels={"TG": "Fasting value (g/L)"})]
    for text in (under_header, in_cells):
        reading = Reading(ReadOptions())
        tables.append(reading.as_table(read_table(text.encode(), reading)))
    for table in tables:
        assert map_concepts(table).read("triglycerides", table) == pytest.approx(100 * values)


def test_an_unknown_or_contradicted_unit_never_falls_back_to_a_guess():
    for table in (
        table_of({"hdl": around(50)}, units={"hdl": "nmol/mL"}),
        table_of({"HDL in nmol/mL": around(50)}),
        table_of({"hdl (mg/dL)": around(50)}, units={"hdl (mg/dL)": "mmol/L"}),
    ):
        concepts = map_concepts(table)
        assert (concepts.bindings, "Convert the column" in concepts.unresolved["hdl"]) == ({}, True)
        with pytest.raises(InputError, match="Convert the column"):
            map_concepts(table, {"hdl": table.names[0]})


def test_triglycerides_beside_lipids_in_grams_are_not_taken_for_millimoles():
    in_grams = map_concepts(table_of({"chol": around(2.1), "hdl": around(0.5), "tg": around(1.4)}))
    assert (in_grams.bindings, "mmol/L or g/L" in in_grams.unresolved["triglycerides"]) == ({}, True)
    on_statins = map_concepts(table_of({"chol": around(3.9), "ldl": around(1.5), "tg": around(1.4)}))
    assert on_statins.bindings["triglycerides"].unit == "mmol/L"


def test_a_label_overrules_a_name():
    assert map_concepts(table_of({"glu": around(99)}, {"glu": "Taken on the first day"})).has("glucose")
    labels = {"chol": "LDL cholesterol (mg/dL)", "v7": "Total cholesterol"}
    bindings = map_concepts(table_of({"chol": around(140), "v7": around(210)}, labels)).bindings
    assert {concept: binding.column for concept, binding in bindings.items()} == {
        "ldl": "chol",
        "total_cholesterol": "v7",
    }


@pytest.mark.parametrize(
    ("header", "label", "codes", "expected"),
    [
        ("Sex (1=female, 2=male)", "", [1, 2], {"male": 2, "female": 1}),
        ("sex", "Sex: 1=M 2=F", [1, 2], {"male": 1, "female": 2}),
        ("Gender (female=1)", "", [0, 1], {"male": 0, "female": 1}),
        ("Diabetes (0=yes)", "", [0, 1], {"yes": 0, "no": 1}),
        ("Smoker (Y/N)", "", ["N", "Y"], {"yes": "Y", "no": "N"}),
    ],
)
def test_a_legend_gives_the_coding(header, label, codes, expected):
    (found,) = map_concepts(table_of({header: codes * 10}, {header: label})).to_json().values()
    assert found == {"column": header, **expected}


def test_other_units_give_the_same_risks(people):
    converted = people.with_columns(
        pl.col("age") * 365.25, pl.col("sbp") / 7.50062, pl.col("total_cholesterol", "hdl") / 100
    )
    option = offered(risk_of(converted)["reason"])
    assert {concept: entry["unit"] for concept, entry in option.items()} == {
        "age": "days",
        "sbp": "kPa",
        "total_cholesterol": "g/L",
        "hdl": "g/L",
    }
    assert risk_of(converted, concepts=option)["mean_risk"] == pytest.approx(risk_of(people)["mean_risk"])


def test_bmi_and_smoking_are_worked_out_and_say_so(cohort):
    whole = cohort.drop("total_cholesterol", "hdl")
    height = 155 + pl.int_range(pl.len()) % 35
    in_parts = whole.with_columns(
        height=height, weight=pl.col("bmi") * (height / 100) ** 2, cigsPerDay=pl.col("smoker") * (height - 150)
    ).drop("bmi", "smoker")
    summary = mine(in_parts, CHD).summary
    risk = summary["framingham"]
    assert risk["mean_risk"] == pytest.approx(risk_of(whole)["mean_risk"])
    assert [sentence.split()[0] for sentence in risk["assumptions"]] == ["smoker", "bmi"]
    assert risk_of(in_parts, concepts=summary["concepts"]) == risk

    imperial = in_parts.with_columns(pl.col("height") / 2.54, pl.col("weight") / 0.45359237)
    option = offered(risk_of(imperial)["reason"])
    assert (option["height"]["unit"], option["weight"]["unit"]) == ("in", "lb")
    assert risk_of(imperial, concepts=option)["mean_risk"] == pytest.approx(risk["mean_risk"])


def test_total_cholesterol_from_its_parts(people):
    non_hdl = people.with_columns(non_hdl=pl.col("total_cholesterol") - pl.col("hdl")).drop("total_cholesterol")
    assert risk_of(non_hdl)["mean_risk"] == pytest.approx(risk_of(people)["mean_risk"])

    is_beyond = pl.int_range(pl.len()) % 10 == 0
    parts = non_hdl.with_columns(
        ldl=(pl.col("non_hdl") - 20) / 38.67, tg=pl.when(is_beyond).then(400).otherwise(100 + 0 * pl.col("age"))
    ).drop("non_hdl")
    within = people.filter(~is_beyond, pl.col("total_cholesterol") - pl.col("hdl") >= 30)
    (warning,) = [one for one in describe_table(Table.from_frame(parts))["warnings"] if "risk" in one["code"]]
    assert offered(warning["message"]) == offered(risk_of(parts)["reason"]) == FRIEDEWALD
    risk = risk_of(parts, concepts=FRIEDEWALD)
    assert (risk["patients_scored"], "Friedewald" in risk["assumptions"][0]) == (
        risk_of(within)["patients_scored"],
        True,
    )
    assert risk["mean_risk"] == pytest.approx(risk_of(within)["mean_risk"])


def test_a_constant_is_offered_with_its_condition_and_shown_beside_the_risk(cohort):
    without = cohort.drop("treated_bp", "hdl")
    reason = risk_of(without, concepts={"lvh": None})["reason"]
    assert "right only if no patient has blood-pressure treatment" in reason
    assert offered(reason) == {"lvh": None, "treated_bp": {"value": False}}
    risk = risk_of(without, concepts=offered(reason))
    assert risk["mean_risk"] == risk_of(without.with_columns(treated_bp=0))["mean_risk"]
    assert risk["assumptions"] == ["treated_bp is taken as no for every patient of the table, as the job states."]


@pytest.mark.parametrize(
    ("concepts", "words"),
    [
        ({"hdl": {"value": 1.3}}, "unit"),
        ({"hdl": {"value": 1.3, "unit": "mg/dL"}}, "from 5 to 200"),
        ({"sex": {"value": "unknown"}}, "cannot be unknown"),
        ({"smoker": {"value": 2}}, "true, false"),
        ({"smoker": {"column": "smoker", "value": True}}, "just one of"),
        ({"smoker": {}}, "just one of"),
        ({"age": {"from": ["sbp"]}}, "cannot be worked out"),
        ({"total_cholesterol": {"from": ["ldl", "hdl"]}}, "triglycerides"),
        (FRIEDEWALD, "No column gives ldl"),
        ({"height": {"value": 170, "unit": "cm"}}, "Give the `column`"),
    ],
)
def test_a_bad_constant_or_derivation_is_refused(people, concepts, words):
    with pytest.raises(InputError, match=words):
        risk_of(people, concepts=concepts)


def test_absent_inputs_get_one_line_and_no_advice(people):
    frame = people.drop("hdl", "sbp").with_columns(pl.col("sex").replace_strict({"male": 1, "female": 2}))
    assert (
        risk_of(frame)["reason"] == "dagostino2008_lipid also needs sbp, hdl, which this table does not seem to have."
    )


def test_a_coding_is_offered_neither_way_and_with_evidence():
    is_woman = np.arange(200) % 4 > 0
    frame = {"sex": np.where(is_woman, 1, 2), "height": np.where(is_woman, 161, 175) + np.arange(200) % 5 - 2}
    frame |= {"dm": np.where(is_woman, 2, 1), "glucose": np.where(is_woman, 90, 150) + np.arange(200) % 5 - 2}
    unresolved = map_concepts(table_of(frame)).unresolved
    assert "1 has 150 rows, mean 'height' 161; 2 has 50 rows, mean 'height' 175" in unresolved["sex"]
    assert "1 has 50 rows, mean 'glucose' 150; 2 has 150 rows, mean 'glucose' 90" in unresolved["diabetes"]
    for message in unresolved.values():
        assert not re.search(r"\d", json.dumps(offered(message)))
        with pytest.raises(InputError, match="has no value '<"):
            map_concepts(table_of(frame), offered(message))


@pytest.mark.parametrize("rows", [8, 300])
@pytest.mark.parametrize("column", ["name", "mrn", "notes", "other"])
@pytest.mark.parametrize("concept", ["sex", "smoker", "age"])
def test_a_wrong_column_is_refused_without_its_values(rows, column, concept):
    frame = {
        "name": [f"Secret{row}" for row in range(rows)],
        "mrn": [7310000 + row for row in range(rows)],
        "notes": [f"Secret remark number {row}" for row in range(rows)],
        "other": [f"Secret{row}" for row in range(rows)],
    }
    stated = {"sex": {"male": 1, "female": 2}, "smoker": {}, "age": {"unit": "years"}}[concept]
    with pytest.raises(InputError) as refusal:
        map_concepts(table_of(frame), {concept: {"column": column, **stated}})
    assert not re.search(r"Secret|7\.?31", refusal.value.message)


@needs_material
def test_two_public_tables_need_one_short_option():
    angiography = public_table("z-alizadeh-sani.csv")
    job = {"outcome": {"column": "Cath", "value": "Cad"}}
    risk = risk_of(angiography, **job, concepts=offered(risk_of(angiography, **job)["reason"]))
    scored = angiography.filter(pl.col("TG") < 400, pl.col("Age") < 75)
    assert (risk["model"], risk["patients_scored"]) == ("anderson1991_chd", len(scored))

    teaching = public_table("frmgham2.csv")
    job = {"outcome": {"column": "ANYCHD", "value": 1}, "where": [condition("PERIOD", "=", 1)]}
    option = offered(risk_of(teaching, **job)["reason"])
    option["sex"] |= {"male": 1, "female": 2}
    summary = mine(teaching, CHD | job | {"concepts": option}).summary
    assert (summary["framingham"]["model"], summary["concepts"]["prior_cvd"]["column"]) == (
        "dagostino2008_bmi",
        "PREVCHD",
    )
