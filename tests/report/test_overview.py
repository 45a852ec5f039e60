"""The baseline table and calibration against plain recounts, and what they must never hold."""

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

import cardiorules
from cardiorules.results.report.parts import Table
from tests.report.jobs import CHD, QUICK, TIMED, body_of, patients, ruleset_of
from tests.report.reading import Report


def columns_of(ruleset):
    return {column["column"]: column for column in ruleset.overview.baseline["columns"]}


def test_the_baseline_is_of_the_selected_patients_by_outcome():
    women = patients().filter(sex="female")
    groups = [women, women.filter(chd=1), women.filter(chd=0)]
    columns = columns_of(ruleset_of("women"))
    assert "sex" not in columns

    hdl = [group["hdl"] for group in groups]
    assert columns["hdl"]["known"] == [values.count() for values in hdl]
    assert [one["mean"] for one in columns["hdl"]["spreads"]] == pytest.approx([values.mean() for values in hdl])
    assert [one["sd"] for one in columns["hdl"]["spreads"]] == pytest.approx([values.std() for values in hdl])
    pooled = np.sqrt((hdl[1].var() + hdl[2].var()) / 2)
    assert columns["hdl"]["difference"] == pytest.approx((hdl[1].mean() - hdl[2].mean()) / pooled)
    assert columns["smoker"]["levels"][1]["patients"] == [group["smoker"].sum() for group in groups]


def test_a_skewed_column_has_its_quartiles():
    troponin = np.random.default_rng(0).lognormal(3, 1, 2500).round()
    ruleset = cardiorules.mine(patients().select("chd", troponin=troponin), QUICK | {"outcome": CHD})
    low, median, high = np.quantile(troponin, [0.25, 0.5, 0.75])
    row = Report(ruleset.to_html()).table("baseline")[1]
    assert (row["Characteristic"], row["All"]) == ("Troponin, median", f"{median:g} ({low:g} to {high:g})")


def test_it_holds_no_identifier_text_rare_level_extreme_or_leak():
    row = pl.int_range(pl.len())
    frame = patients().with_columns(
        mrn=row + 70_000_000,
        note=pl.format("seen by doctor {}", row),
        ward=pl.when(row == 5).then(pl.lit("Only Her")).when(row % 2 == 0).then(pl.lit("A")).otherwise(pl.lit("B")),
        unit=pl.when(row == 6).then(pl.lit("Only Him")).otherwise(pl.lit("CCU")),
        drugs=pl.concat_list(pl.when(row == 7).then(pl.lit("Only Theirs")).otherwise(pl.format("drug{}", row % 3))),
        rare=pl.when(row < 4).then(row * 10 + 977.25),
        sbp=pl.when(row == 8).then(251.5).otherwise("sbp"),
    )
    ruleset = cardiorules.mine(frame, QUICK | {"outcome": CHD, "include": ["*", "mrn", "note"], "max_conditions": 1})
    assert {"ward", "drugs", "sbp"} <= columns_of(ruleset).keys()
    assert columns_of(ruleset).keys().isdisjoint({"mrn", "note", "followup_years", "chd"})
    stored = ruleset.overview.to_bytes().decode()
    assert [secret for secret in ("Only", "doctor", "251.5", "977.25", "992.25") if secret in stored] == []


def test_calibration_is_of_each_patients_own_points():
    ruleset = ruleset_of("women")
    women = patients().filter(sex="female")
    (table,) = ruleset.summary["classifier"]["points"]
    totals = np.zeros(len(women))
    for term in table["terms"]:
        if scale := term["scale"]:
            steps = (pl.col(scale["column"]).clip(scale["low"], scale["high"]) - scale["low"]) / scale["step"]
        else:
            steps = pl.all_horizontal(pl.sql_expr(term["text"]))
        points = (steps.cast(pl.Float64) * term["points"]).round(mode="half_away_from_zero")
        totals += women.select(points.fill_null(term["if_unknown"])).to_series().to_numpy()

    _, calibration = ruleset.overview.calibration
    assert calibration["c_statistic"] == pytest.approx(roc_auc_score(women["chd"], totals), abs=1e-3)
    in_order = women["chd"].to_numpy()[np.argsort(totals)]
    sizes = [group["patients"] for group in calibration["groups"]]
    assert sum(sizes) == len(women)
    assert min(sizes) >= 20
    observed = [part.mean() for part in np.split(in_order, np.cumsum(sizes)[:-1])]
    assert [group["observed"] for group in calibration["groups"]] == pytest.approx(observed)


def test_with_follow_up_calibration_allows_for_censoring():
    is_lost = (pl.int_range(pl.len()) % 2 == 0) & (pl.col("followup_years") > 0.01)
    lost_at_once = patients().with_columns(
        chd=pl.when(is_lost).then(0).otherwise("chd"),
        followup_years=pl.when(is_lost).then(0.01).otherwise("followup_years"),
    )
    ruleset = cardiorules.mine(lost_at_once, QUICK | {"outcome": TIMED | {"horizon": 9.9}, "max_conditions": 1})
    highest = ruleset.overview.calibration[0]["groups"][-1]
    assert highest["observed"] > 1.8 * highest["events"] / highest["patients"]


def test_the_report_outlives_the_dataset_and_the_library_gives_the_same(local):
    dataset = local.upload(patients(), name="Ward <7> audit")
    address = f"/v1/rulesets/{local.mine(dataset, **body_of('women'))['id']}"
    local.call("DELETE", f"/v1/datasets/{dataset['id']}")
    served = Report(local.get(f"{address}/report").decode())
    assert served.facts["Data"] == "Ward <7> audit, 2,500 rows."
    assert served.files == Report(ruleset_of("women").to_html()).files


def test_a_job_without_review_has_no_overview(local):
    ruleset = local.mine(patients(), outcome=CHD, review=False, max_conditions=1)
    local.get(f"/v1/rulesets/{ruleset['id']}/overview", 404)


def test_in_a_saved_table_text_stays_text_and_numbers_stay_numbers():
    cells = ["=cmd|tea", " +1", "@x", "-2+3", "1-2", "3/4", "-0.25", "1,200", 'a, "b"']
    link = f'<a download="t.csv" href="{Table("t", "", ["=h"], [[cell] for cell in cells]).address}"'
    lines = Report(f"<header></section>{link}").files["t.csv"].decode("utf-8-sig").splitlines()
    assert lines == ["'=h", "'=cmd|tea", "' +1", "'@x", "'-2+3", "'1-2", "'3/4", "-0.25", '"1,200"', '"a, ""b"""']
