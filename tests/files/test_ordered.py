"""Ordered categories, and frames that read as their uploads do."""

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest

import cardiorules
from cardiorules import InputError
from cardiorules.predict.matching.population import resolve_population
from cardiorules.predict.matching.reading import read_record
from cardiorules.predict.matching.truth import NO, UNKNOWN, YES, truth_of_all
from cardiorules.readers import table_of
from cardiorules.readers.scales import evident_order
from cardiorules.tables.frames import as_parquet
from tests.files.test_shapes import DATA
from tests.support import condition

LEVELS = ["free", "stick", "frame", "bed"]
ORDER = {"ordered": "mobility:free,stick,frame,bed"}
JOB = {"algorithm": "apriori", "outcome": {"column": "chd", "value": 1}, "resamples": 0, "holdout": 0}

_random = np.random.default_rng(1)
RANKS = _random.integers(0, 4, 600)
PATIENTS = pl.DataFrame(
    {
        "mobility": [None if row % 50 == 0 else LEVELS[rank] for row, rank in enumerate(RANKS)],
        "noise": _random.integers(0, 100, 600),
        "chd": (_random.random(600) < np.where(RANKS >= 2, 0.75, 0.1)).astype(int),
    }
)
FRAIL = PATIENTS.filter(pl.col("mobility").is_in(["frame", "bed"]))


@pytest.mark.parametrize(
    "levels",
    [
        ["None", "mild", "Mild-Moderate", "SEVERE"],
        ["low", "medium", "high", "very_high"],
        ["I", "II", "IIIa", "IIIb", "IV"],
        ["Stage 2", "Stage 3a", "Stage 4"],
        ["<40", "40-49", "50 to 99", "100+"],
        ["0", "1-9", "10-19", ">=20"],
        ["(-inf, 5.5]", "(5.5, 10.0]", "(10.0, inf]"],
    ],
)
def test_an_evident_order_is_found(levels):
    assert evident_order(sorted(levels, reverse=True)) == levels


@pytest.mark.parametrize(
    "levels",
    [
        ["mild", "severe", "other"],
        ["1a", "2a", "2b"],
        ["1-5", "3-8", "9-12"],
        ["1,2", "3", "4,5"],
        ["no", "none", "mild"],
    ],
)
def test_no_order_is_guessed(levels):
    assert evident_order(levels) is None


def test_each_source_of_an_order(tmp_path):
    codes = PATIENTS.with_columns(pl.col("mobility").cast(pl.Enum(LEVELS)).to_physical().cast(pl.Float64))
    labels = {"mobility": dict(enumerate(LEVELS))}
    pyreadstat.write_sav(
        codes, tmp_path / "x.sav", variable_value_labels=labels, variable_measure={"mobility": "ordinal"}
    )
    theirs = pd.DataFrame(PATIENTS.to_dicts()).astype({"mobility": pd.CategoricalDtype(LEVELS, ordered=True)})
    enums = PATIENTS.cast({"mobility": pl.Enum(LEVELS)})
    for table in (
        table_of(tmp_path / "x.sav"),
        table_of(theirs),
        table_of(as_parquet(theirs).getvalue()),
        table_of(enums, {"ordered": "mobility"}),
        table_of(PATIENTS.write_csv().encode(), ORDER),
    ):
        assert table.ordered == {"mobility"}
        assert table.series("mobility").equals(enums["mobility"], check_dtypes=True)
    assert not table_of(enums).ordered
    assert not table_of(theirs, {"categorical": "mobility"}).ordered


def test_an_arff_attribute_is_nominal_unless_named():
    arff = b"@relation r\n@attribute nyha {I,II,III}\n@data\nI\nII\nIII\n"
    assert not table_of(arff).ordered
    assert table_of(arff, {"ordered": "nyha"}).ordered == {"nyha"}


def test_an_ordered_parquet_dictionary():
    table = table_of(DATA / "ordered.parquet")
    assert (table.names, table.ordered) == (["mobility", "ward"], {"mobility"})
    assert table.profile("mobility").levels == ["free", "stick", "bed"]


def test_unknown_is_not_the_worst_grade():
    table = table_of({"pain": ["Unknown", "severe", "mild", "none"], "row": [1, 2, 3, 4]})
    assert table.series("pain").to_list() == [None, "severe", "mild", "none"]
    assert table.profile("pain").levels == ["none", "mild", "severe"]


@pytest.mark.parametrize(
    ("order", "cause"), [("mobility:free,bed", "lacks 2"), ("mobility", "no order"), ("mobilty:a,b", "Did you mean")]
)
def test_a_wrong_order_is_refused(order, cause):
    with pytest.raises(InputError, match=cause):
        table_of(PATIENTS, {"ordered": order})


@pytest.mark.parametrize("algorithm", ["apriori", "c45", "subgroups", "cn2"])
def test_the_finding_is_a_threshold_in_the_levels_words(algorithm):
    rules = cardiorules.mine(PATIENTS, JOB | {"algorithm": algorithm}, read=ORDER).to_records()
    assert rules[0]["antecedent"] in ([condition("mobility", ">=", "frame")], [condition("mobility", ">", "stick")])
    assert (rules[0]["counts"]["n11"], rules[0]["unknown"]["patients"]) == (FRAIL["chd"].sum(), 12)


@pytest.mark.parametrize(
    ("op", "value", "levels"),
    [("<", "Frame", LEVELS[:2]), ("<=", "frame", LEVELS[:3]), ("in_range", ["stick", "bed"], LEVELS[1:3])],
)
def test_a_given_threshold_counts_the_known_patients(op, value, levels):
    job = JOB | {"algorithm": "given", "rules": [{"antecedent": [condition("mobility", op, value)]}]}
    (rule,) = cardiorules.mine(PATIENTS, job, read=ORDER).to_records()
    assert rule["counts"]["n11"] + rule["counts"]["n10"] == PATIENTS["mobility"].is_in(levels).sum()
    with pytest.raises(InputError, match="no order"):
        cardiorules.mine(PATIENTS, job)


def test_a_job_can_ask_for_the_levels_one_by_one():
    rules = cardiorules.mine(PATIENTS, JOB | {"categorical": ["mobility"]}, read=ORDER).to_records()
    assert any(rule["text"].startswith("mobility = bed") for rule in rules)
    assert not any("mobility >" in rule["text"] for rule in rules)


@pytest.mark.parametrize("options", [{"algorithm": "c45"}, {"classifier": "additive"}, {"classifier": "cba"}], ids=str)
def test_stored_thresholds_match_and_classify_patients(local, options):
    dataset = local.upload(PATIENTS.write_csv().encode(), **ORDER)
    assert dataset["columns"][0].items() >= {"levels": LEVELS, "ordered": True}.items()
    ruleset = local.mine(dataset, **JOB | options)
    records = [{"mobility": level, "noise": 50} for level in ("BED", "frame", "stick", "crawl")]
    answers = local.post(f"/v1/rulesets/{ruleset['id']}/matches", {"records": records}, 200)["items"]
    assert [answer["prediction"]["class"] for answer in answers[:3]] == [1, 1, 0]
    is_frail = [
        any(rule["consequent"][0]["op"] == "=" and "mobility >" in rule["text"] for rule in answer["matched"])
        for answer in answers
    ]
    assert is_frail == [True, True, False, False]


def test_a_frame_in_any_form_gives_the_rules_of_its_upload():
    ages = _random.integers(30, 90, 600)
    messy = pd.DataFrame(
        {
            "band": pd.cut(ages, [20, 45, 60, 75, 100]),
            "sbp": [str(100 + 25 * rank) for rank in RANKS],
            "mixed": [row if row % 2 else str(row) for row in _random.integers(0, 50, 600).tolist()],
            "edu": _random.choice(["", "school", "School ", "college", "NA"], 600),
            "ward": pd.Categorical(_random.choice(["", "north", "south"], 600)),
            "chd": PATIENTS["chd"].to_list(),
        }
    )
    csv = messy.to_csv(index=False).encode()
    expected = cardiorules.mine(csv, JOB).to_frame(details=True)
    assert expected["text"].str.contains(r"band >= \(45, 60\]").any()
    as_text = pl.read_csv(csv, infer_schema=False)
    for frame in (messy, as_parquet(messy).getvalue(), messy.to_dict("list"), messy.to_dict("records"), as_text):
        assert cardiorules.mine(frame, JOB).to_frame(details=True).equals(expected)


def test_pandas_times_and_a_named_index():
    frame = pd.DataFrame({"stay": pd.to_timedelta(["36h", None]), "seen": pd.to_datetime(["2024-01-02", None])})
    table = table_of(frame.rename_axis("patient"))
    assert [table.series(name)[0] for name in ("patient", "stay")] == [0, 1.5]
    assert table.series("seen").cast(pl.String).str.slice(0, 10).to_list() == ["2024-01-02", None]


def test_a_publications_population_may_be_a_threshold():
    vocabulary = cardiorules.mine(PATIENTS, JOB, read=ORDER).vocabulary
    population = resolve_population([condition("mobility", ">=", "FRAME")], vocabulary)
    records = [read_record(vocabulary, {"mobility": level}, "record").cells for level in ("bed", "stick", "crawl")]
    assert truth_of_all(population, records).tolist() == [YES, NO, UNKNOWN]


def test_a_dict_of_numpy_and_pandas_columns():
    table = table_of(
        {
            "chol": np.array([5.2, np.nan, 4], np.float32),
            "ldl": pd.array([3.1, None, 2], "Float32"),
            "stay": np.array([36, "NaT", 24], "timedelta64[h]"),
            "visits": [2, pd.NA, 1],
            "band": pd.cut([1, 5, 9], [0, 3, 6, 10], labels=["young", "grown", "old"]),
        }
    )
    assert [table.series(name)[0] for name in table.names] == [5.2, 3.1, 1.5, 2, "young"]
    assert [table.series(name)[1] for name in table.names] == [None, None, None, None, "grown"]
    assert table.ordered == {"band"}
