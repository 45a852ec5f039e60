from fractions import Fraction
from itertools import combinations, product

import numpy as np
import polars as pl
import pytest

from cardiorules import BudgetError, InputError, mine
from tests.support import THESIS_APRIORI, needs_material, random_table
from tests.workloads import CLASS_RULES

Y = {"algorithm": "apriori", "outcome": {"column": "y"}}


def texts(ruleset):
    return ruleset.to_frame(details=True)["text"].to_list()


def test_the_thesis_example_gives_its_sixteen_rules():
    rules = mine(THESIS_APRIORI, {"algorithm": "apriori", "outcome": {"column": "MI"}, "min_support": 0.4})
    frame = rules.to_frame(details=True)
    assert frame["conditions"].sort().to_list() == [1] * 5 + [2] * 8 + [3] * 3
    assert set(frame["consequent"]) == {"MI = Y"}
    counts = {text: (n11 + n10, n11) for text, n11, n10 in frame.select("text", "n11", "n10").rows()}
    assert counts["SEX = M => MI = Y"] == (18, 15)
    assert counts["SEX = M and SMBEF = Y => MI = Y"] == (17, 15)
    assert counts["SEX = M and GLU = N => MI = Y"] == (12, 10)
    assert counts["HDL = M and GLU = N => MI = Y"] == (9, 8)


@pytest.mark.parametrize(
    ("name", "by_length", "events"),
    [
        pytest.param("W1", [92, 2194, 23869, 149648], 55_979_763, marks=needs_material),
        pytest.param("W2", [68, 1081, 6378, 19786, 37191], 62_846_222, marks=needs_material),
        ("W3", [60, 1710, 30780], 870_838_789),
    ],
)
def test_totals_agree_with_arules_and_pyfim(name, by_length, events):
    frame = mine(*CLASS_RULES[name]()).to_frame(measures=[])
    assert np.bincount(frame["conditions"])[1:].tolist() == by_length
    assert frame["n11"].sum() == events


def brute_force(frame, support, confidence, patients, longest):
    columns = [
        [
            (f"{name} = {level}", (frame[name] == level).fill_null(False).to_numpy())
            for level in frame[name].drop_nulls().unique()
        ]
        for name in frame.columns[:-1]
    ]
    classes, found = {label: (frame["y"] == label).to_numpy() for label in frame["y"].unique()}, {}
    for length in range(1, longest + 1):
        for chosen in (items for some in combinations(columns, length) for items in product(*some)):
            cover = np.logical_and.reduce([rows for _, rows in chosen])
            for label, rows in classes.items():
                events, covered = int((cover & rows).sum()), int(cover.sum())
                if (
                    covered >= patients
                    and Fraction(events, len(frame)) >= support
                    and Fraction(events, covered) >= confidence
                ):
                    found[f"{' and '.join(text for text, _ in chosen)} => y = {label}"] = events, covered - events
    return found


@pytest.mark.parametrize("seed", range(25))
def test_a_brute_force_miner_agrees(seed):
    random = np.random.default_rng(seed)
    rows, levels = int(random.choice([40, 100, 700, 3000])), random.integers(1, 4, random.integers(2, 10))
    cells = {f"x{at}": random.integers(0 if at % 3 else -1, size, rows) for at, size in enumerate(levels)}
    frame = pl.DataFrame(cells | {"y": random.integers(0, 2 + seed % 3, rows)}).select(pl.all().replace(-1, None))
    support, confidence = Fraction(int(random.integers(0, 6)), 100), Fraction(int(random.integers(0, 7)), 10)
    patients, longest = int(random.integers(1, 12)), int(random.integers(1, 5))
    spec = {"min_support": float(support), "min_confidence": float(confidence), "min_patients": patients}
    spec |= {"max_conditions": longest, "include": "all", "categorical": list(cells), "review": False}
    found = mine(frame, Y | spec).to_frame([], details=True)
    assert {text: (n11, n10) for text, n11, n10 in found.select("text", "n11", "n10").rows()} == brute_force(
        frame, support, confidence, patients, longest
    )
    assert found["text"].is_unique().all()


def flags(events, covered, rows):
    return pl.DataFrame({"a": [1] * covered + [0] * (rows - covered), "y": [1] * events + [0] * (rows - events)})


@pytest.mark.parametrize(
    ("events", "covered", "rows", "option", "threshold"),
    [(7, 7, 100, "min_support", 0.07), (3, 4, 50, "min_confidence", 0.75), (35, 175, 400, "min_confidence", 0.2)],
)
def test_a_rule_on_the_threshold_is_kept(events, covered, rows, option, threshold):
    frame, spec = flags(events, covered, rows), Y | {"min_patients": 1}
    assert "a = 1 => y = 1" in texts(mine(frame, spec | {option: threshold}))
    assert "a = 1 => y = 1" not in texts(mine(frame, spec | {option: threshold + 1e-12}))


def test_an_exploding_search_says_what_to_raise():
    cells = np.zeros((100, 41), int)
    cells[:2] = 1
    frame = pl.DataFrame(cells, schema=[*(f"f{at}" for at in range(40)), "y"])
    with pytest.raises(BudgetError, match="Raise `min_patients`"):
        mine(frame, Y | {"min_patients": 2, "max_conditions": 40})


def test_a_default_job_on_a_wide_table_takes_shorter_rules():
    cells = np.random.default_rng(0).integers(0, 2, (200, 301))
    rules = mine(pl.DataFrame(cells, schema=[*(f"f{at}" for at in range(300)), "y"]), Y)
    assert rules.summary["spec"]["max_conditions"] == 2
    assert "shorter-rules" in [notice["code"] for notice in rules.summary["warnings"]]


def test_rows_without_an_outcome_are_in_no_denominator():
    frame = pl.DataFrame({"a": [1] * 10 + [0] * 10, "y": [1] * 4 + [0] * 4 + [None] * 2 + [0] * 10})
    rules = mine(frame, Y | {"min_patients": 1})
    (rule,) = [rule for rule in rules.to_records() if rule["text"] == "a = 1 => y = 1"]
    assert (rule["measures"]["confidence"], rules.summary["cohort"]["left_out"]["no_outcome"]) == (4 / 8, 2)


def test_tied_quartiles_merge_and_a_blank_is_in_no_bin():
    frame = pl.DataFrame({"x": [0] * 9 + [20, 30, None], "y": [0, 1] * 6})
    found = mine(frame, Y | {"outcome": {"column": "y", "value": 1}, "min_patients": 1}).to_frame(details=True)
    assert dict(found.select("text", pl.col("n11") + pl.col("n10")).rows()) == {
        "x < 20 => y = 1": 9,
        "x >= 20 => y = 1": 2,
    }


def test_known_concepts_are_cut_where_clinicians_cut_them():
    random = np.random.default_rng(0)
    frame = pl.DataFrame({"Age": random.integers(30, 80, 500), "LDL": random.normal(3.3, 0.8, 500), "y": [0, 1] * 250})
    spec = Y | {"outcome": {"column": "y", "value": 1}, "max_conditions": 1}
    cuts = {(c["column"], c["value"]) for rule in mine(frame, spec).to_records() for c in rule["antecedent"]}
    assert cuts == {("Age", 45), ("Age", 55), ("Age", 65), ("LDL", 2.6), ("LDL", 3.4), ("LDL", 4.1)}
    ranges = texts(mine(frame, spec | {"include": ["age"], "cuts": {"age": [60, 40]}, "binning": "intervals"}))
    assert sorted(ranges) == ["40 <= Age < 60 => y = 1", "Age < 40 => y = 1", "Age >= 60 => y = 1"]


def test_an_empty_result_is_a_normal_answer():
    rules = mine(pl.DataFrame({"a": ["p", "q", "r"], "y": [0, 1, 0]}), Y)
    assert rules.summary["funnel"] == {"tested": 0, "significant": 0, "productive": 0, "shortlist": 0}
    assert any("`min_patients` (20)" in notice["message"] for notice in rules.summary["warnings"])
    assert rules.to_frame().is_empty()
    assert rules.to_records() == []


def test_an_identifier_is_left_out_and_a_ward_is_not():
    frame = pl.DataFrame({"nr": range(1, 201), "ward_id": [1, 2, 3, 1] * 50, "y": [0] * 170 + [1] * 30})
    summary = mine(frame, Y).summary
    assert summary["columns"] == ["ward_id"]
    assert summary["warnings"][0]["column"] == "nr"
    assert mine(frame, Y | {"include": "all"}).summary["columns"] == ["nr", "ward_id"]


def test_one_value_stands_against_the_rest():
    frame = random_table(3, classes=4)
    (rule,) = mine(frame, Y | {"outcome": {"column": "Y", "value": "K2"}}).to_records(1)
    assert rule["consequent"] == [{"column": "y", "op": "=", "value": "k2"}]
    assert rule["counts"]["n11"] + rule["counts"]["n01"] + rule["unknown"]["events"] == (frame["y"] == "k2").sum()
    assert sum(rule["counts"].values()) + rule["unknown"]["patients"] == len(frame)


@pytest.mark.parametrize(
    ("change", "field", "remedy"),
    [
        ({"outcome": {"column": "MII"}}, "outcome.column", "Did you mean 'MI'"),
        ({"outcome": {"column": "MI", "value": "maybe"}}, "outcome.value", "'N', 'Y'"),
        ({"where": [{"column": "MI", "op": "=", "value": "Y"}]}, "outcome.column", "only the value 'Y'"),
        ({"min_support": 50}, "min_support", "min_patients"),
        ({"min_confidence": 80}, "min_confidence", "fraction"),
        ({"min_patients": 0.05}, "min_patients", "integer"),
        ({"exclude": ["nothing"]}, "exclude", "no column"),
        ({"cuts": {"SEX": [1]}}, "cuts", "categories"),
        ({"prune": False}, "prune", "option of `c45`"),
        ({"min_suport": 0.1}, "min_suport", "Unknown field"),
        ({"risk_model": "wilson1998_tc"}, "risk_model", "also needs age"),
        ({"concepts": {"sbp": "HT"}}, "concepts.sbp", "numeric"),
    ],
)
def test_bad_input_names_its_field_and_remedy(change, field, remedy):
    with pytest.raises(InputError, match=remedy) as caught:
        mine(THESIS_APRIORI, {"algorithm": "apriori", "outcome": {"column": "MI"}} | change)
    assert caught.value.field == field


def test_a_pandas_frame_gives_the_same_rules():
    import pandas as pd

    frame = random_table(5, rows=300)
    theirs = pd.DataFrame(frame.to_dict(as_series=False)).astype({"c0": "category", "n1": "Float64"})
    assert mine(theirs, Y).to_frame(details=True).equals(mine(frame, Y).to_frame(details=True))
