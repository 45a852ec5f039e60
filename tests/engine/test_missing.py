import numpy as np
import polars as pl
import pytest

from cardiorules import mine
from cardiorules.tables.column import Column
from cardiorules.tables.filling import fill
from cardiorules.tables.gaussian import Gaussian

MEAN = np.array([0, 1, -1, 0.5])
COVARIANCE = 0.7 ** np.abs(np.subtract.outer(range(4), range(4)))
Y = {"algorithm": "apriori", "outcome": {"column": "y", "value": 1}, "max_conditions": 2}
ONLY_MINED = Y | {"shortlist_from": "rules"}  # A finding that is added to the rules does depend on the outcome.


def with_gaps(rows, seed=0):
    """A fifth of three columns is missing, more often where the first is high."""
    random = np.random.default_rng(seed)
    whole = random.multivariate_normal(MEAN, COVARIANCE, rows)
    gaps = (random.random((rows, 4)) < np.where(whole[:, :1] > 0, 0.38, 0.02)) & (np.arange(4) > 0)
    return whole, np.where(gaps, np.nan, whole)


def table(rows=1500):
    whole, seen = with_gaps(rows)
    outcome = np.random.default_rng(1).random(rows) < np.where(whole[:, 1] > 1.5, 0.5, 0.1)
    frame = pl.DataFrame(seen, schema=list("abcd"), nan_to_null=True).fill_nan(None)
    return frame.with_columns(
        d=pl.when(pl.col("d") > 0.5).then(pl.lit("high")).when(pl.col("d") <= 0.5).then(pl.lit("low")),
        y=outcome.astype(int),
    )


def test_em_recovers_means_and_covariances():
    seen = with_gaps(20_000)[1]
    model = Gaussian.by_em(seen)
    assert abs(np.nanmean(seen, axis=0) - MEAN).max() > 0.1
    np.testing.assert_allclose(model.mean, MEAN, atol=0.025)
    np.testing.assert_allclose(model.covariance, COVARIANCE, atol=0.04)


def test_models_fill_with_less_error_than_the_mean():
    whole, seen = with_gaps(4000)
    columns, errors = [Column(str(at), values.copy()) for at, values in enumerate(seen.T)], {}
    for method in ("mean_mode", "regression", "em"):
        filled = np.column_stack([column.values for column in fill(columns, np.arange(4000), method)])
        assert np.array_equal(filled[~np.isnan(seen)], seen[~np.isnan(seen)])
        errors[method] = np.sqrt(np.mean((filled - whole)[np.isnan(seen)] ** 2))
    assert errors["em"] < errors["regression"] < 0.75 * errors["mean_mode"]


@pytest.mark.parametrize("method", ["mean_mode", "regression", "em", "multiple"])
def test_filling_learns_nothing_from_other_rows(method):
    seen, rows = with_gaps(600)[1], np.arange(300)
    spoilt = np.vstack([seen[:300], 50 + 3 * seen[300:]])
    one, other = (
        [c.values[:300] for c in fill([Column(str(at), v) for at, v in enumerate(t.T)], rows, method)]
        for t in (seen, spoilt)
    )
    assert method == "multiple" or np.allclose(one, other)
    assert np.abs(other).max() < 6


@pytest.mark.parametrize("method", ["mean_mode", "regression", "em", "multiple"])
def test_filling_never_sees_the_outcome_and_leaves_counts_and_risk_alone(method, cohort):
    def covered(frame):
        rules = mine(frame, ONLY_MINED | {"missing": method}).to_records()
        return {
            rule["text"]: pytest.approx(rule["filled"]["counts"]["n11"] + rule["filled"]["counts"]["n10"])
            for rule in rules
        }

    sizes = covered(table())
    assert {text: size.expected for text, size in sizes.items()} == covered(
        table().with_columns(pl.col("y").shuffle(1))
    )
    assert sizes["d = high => y = 1"].expected + sizes["d = low => y = 1"].expected == pytest.approx(1500)
    plain, filled = (
        mine(cohort.rename({"chd": "y"}), Y | {"max_conditions": 1, "missing": how}) for how in ("keep", method)
    )
    columns = "text", "n11", "n10", "p_value", "mean_risk", "patients_scored"
    assert plain.to_frame(details=True).select(columns).equals(filled.to_frame(details=True).select(columns))


def test_drop_leaves_out_incomplete_rows_of_the_mined_columns():
    frame = table()
    dropped = mine(frame, Y | {"missing": "drop", "exclude": ["c"]})
    complete = frame.drop("c").drop_nulls()
    assert dropped.summary["cohort"]["left_out"]["incomplete"] == len(frame) - len(complete)
    assert dropped.to_frame().equals(mine(complete, Y).to_frame())


def test_multiple_gives_mean_counts_and_leaves_inference_to_the_observed_values(local):
    job = Y | {"missing": "multiple", "max_conditions": 1, "cuts": {"b": [1.5]}}
    rules = {rule["text"]: rule for rule in local.rules(local.mine(table(6000), **job))}
    assert all(rule["filled"].keys() == {"counts", "confidence"} for rule in rules.values())

    # The truth is 50% against 10%. Filling, which does not see the outcome, dilutes it.
    rule = rules["b >= 1.5 => y = 1"]
    counts = rule["counts"]
    assert sum(rule["filled"]["counts"].values()) == pytest.approx(6000)
    assert sum(counts.values()) == 6000 - rule["unknown"]["patients"] < 5000
    assert counts["n01"] / (counts["n01"] + counts["n00"]) == pytest.approx(0.1, abs=0.015)
    low, high = rule["intervals"]["confidence"]
    assert rule["filled"]["confidence"] < low < 0.5 < high
    low, high = rule["intervals"]["odds_ratio"]
    assert low < 9 < high


def test_selected_features_are_the_informative_ones_and_the_family_counts_all():
    frame = table()
    selected = mine(frame, ONLY_MINED | {"select_features": 2}).summary
    assert selected["columns"] in (["a", "b"], ["b", "c"])
    assert (
        selected["family_size"]
        == mine(frame, Y | {"min_confidence": 0.01}).summary["family_size"]
        > selected["funnel"]["tested"]
    )
