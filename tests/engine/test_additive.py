"""The additive classifier: its fit, its table of points, and what it does with unknown values."""

import math

import numpy as np
import polars as pl
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

import cardiorules
from cardiorules.predict.classifiers.additive import fitting
from cardiorules.predict.classifiers.additive.choosing import MOST_CONDITIONS
from cardiorules.predict.matching.matcher import Matcher
from cardiorules.results.records import to_brief_records
from cardiorules.results.ruleset import RuleSet
from cardiorules.review.findings import search

EVENT = {"column": "y", "value": 1}


def patients(rows, seed=0):
    """A table whose log odds are additive, and each patient's true risk."""
    random = np.random.default_rng(seed)
    up = random.normal(50, 10, rows).round(1)
    down = random.normal(0, 1, rows).round(2)
    flag = random.random(rows) < 0.4
    risks = expit(-2.2 + 0.07 * (up - 50) - 0.5 * down + 1.2 * flag)
    columns = {"up": up, "down": down, "flag": np.where(flag, "yes", "no"), "noise": random.normal(size=rows)}
    return pl.DataFrame(columns | {"y": (random.random(rows) < risks).astype(int)}), risks


def with_gaps(frame, *names):
    random = np.random.default_rng(5)
    return frame.with_columns(pl.when(pl.Series(random.random(len(frame)) > 0.3)).then(pl.col(name)) for name in names)


def build(frame, **options):
    job = {"algorithm": "apriori", "outcome": EVENT, "classifier": "additive", "holdout": 0, "review": False}
    return cardiorules.mine(frame, job | options, threads=1)


def predictions(ruleset, records):
    """By the rule set as it is stored."""
    stored = RuleSet.from_files(ruleset.summary, ruleset.to_files())
    matcher = Matcher(stored.rule_table, 0, stored.vocabulary, stored.scorer, to_brief_records)
    return [answer["prediction"] for answer in matcher.match(records, limit=1)]


def risks_of(ruleset, frame, event=1):
    answers = predictions(ruleset, frame.drop("y").to_dicts())
    return np.array([of["probability"] for answer in answers for of in answer["probabilities"] if of["class"] == event])


def amount_of(term, record):
    """How much of a term a record has, worked out from the summary alone."""
    if scale := term["scale"]:
        value = record[scale["column"]]
        return None if value is None else (min(max(value, scale["low"]), scale["high"]) - scale["low"]) / scale["step"]
    (condition,) = term["conditions"]
    value = record[condition["column"]]
    if value is None:
        return None
    return float({"=": value == condition["value"], ">=": value >= condition["value"]}[condition["op"]])


def test_the_points_are_scikit_learns_ridge_coefficients_rounded(monkeypatch):
    monkeypatch.setattr(fitting, "_held_out_slope", lambda *_: 1)
    frame, _ = patients(400)
    (table,) = build(frame).summary["classifier"]["points"]
    amounts = np.array([[amount_of(term, record) for term in table["terms"]] for record in frame.to_dicts()])
    units = np.where([bool(term["scale"]) for term in table["terms"]], amounts.std(axis=0), 1)
    fitted = LogisticRegression(C=1 / fitting.RIDGE, tol=1e-8).fit(amounts / units, frame["y"])
    expected = 10 * fitted.coef_[0] / units / math.log(2)
    assert len(expected) >= 3
    assert [term["points"] for term in table["terms"]] == expected.round().tolist()


def test_a_reader_of_the_table_gets_the_returned_probability():
    frame = with_gaps(patients(1500)[0], "up", "flag")
    ruleset = build(frame)
    (table,) = ruleset.summary["classifier"]["points"]
    listed = {row["total"]: row["risk"] for row in table["risks"]}
    records = [*frame.drop("y").head(300).to_dicts(), {"up": 1e6, "down": -1e6, "flag": "yes", "noise": 0}]
    for record, prediction in zip(records, predictions(ruleset, records), strict=True):
        for term, scored in zip(table["terms"], prediction["points"]["terms"], strict=True):
            amount = amount_of(term, record)
            expected = term["if_unknown"] if amount is None else term["points"] * amount
            assert abs(scored["points"] - expected) <= 0.5 + 1e-9
            assert scored["known"] == (amount is not None)
        total = prediction["points"]["total"]
        assert total == sum(scored["points"] for scored in prediction["points"]["terms"])
        risk = {of["class"]: of["probability"] for of in prediction["probabilities"]}[1]
        assert risk == pytest.approx(1 / (1 + 2 ** ((table["even_odds_at"] - total) / 10)))
        assert listed[5 * math.floor(total / 5)] <= risk <= listed[5 * math.ceil(total / 5)]
        assert prediction["score"] == pytest.approx(max(risk, 1 - risk))


def test_new_patients_get_nearly_their_true_risk():
    new, true_risks = patients(2000, seed=1)
    risks = risks_of(build(patients(5000)[0]), new)
    assert np.abs(risks - true_risks).mean() < 0.02


def test_an_unknown_term_scores_its_mean_and_is_named():
    frame = with_gaps(patients(3000)[0], "flag")
    ruleset = build(frame, exclude=["noise"])
    known = {"up": 50, "down": 0}
    yes, no, unknown, unseen, empty = predictions(
        ruleset, [known | {"flag": "yes"}, known | {"flag": "no"}, known, known | {"flag": "maybe"}, {}]
    )
    share = (frame["flag"] == "yes").mean()
    assert yes["points"]["total"] - no["points"]["total"] > 10
    mean = share * yes["points"]["total"] + (1 - share) * no["points"]["total"]
    assert unknown["points"]["total"] == pytest.approx(mean, abs=0.5)
    assert unseen == unknown
    assert (yes["missing"], unknown["missing"], sorted(empty["missing"])) == ([], ["flag"], ["down", "flag", "up"])


@pytest.mark.parametrize("missing", ["keep", "mean_mode"])
def test_records_are_scored_as_the_training_rows_were(missing):
    frame = with_gaps(patients(1500)[0], "up", "flag")
    ruleset = build(frame, missing=missing)
    risks = risks_of(ruleset, frame)
    assert risks.mean() == pytest.approx(frame["y"].mean(), abs=2e-4)
    accuracy = ruleset.summary["classifier"]["correctly_classified"]["train"]
    assert accuracy == np.mean((risks > 0.5) == frame["y"].to_numpy())


def test_choosing_terms_on_a_sample_by_outcome_leaves_the_risks_true(monkeypatch):
    monkeypatch.setattr(search, "MOST_SEARCHED_ROWS", 1000)
    frame, true_risks = patients(5000)
    assert np.abs(risks_of(build(frame), frame) - true_risks).mean() < 0.02


def test_a_conjunction_finds_room_among_weak_terms_and_is_settled_by_one_failing_condition():
    random = np.random.default_rng(2)
    flags = random.integers(0, 2, (3000, 60))
    risks = np.where(flags[:, 0] & flags[:, 1], 0.7, 0.1)
    frame = pl.DataFrame(flags, [f"x{at}" for at in range(60)]).with_columns(y=(random.random(3000) < risks) * 1)
    ruleset = build(frame, max_conditions=2)
    (table,) = ruleset.summary["classifier"]["points"]
    assert table["terms"][0]["text"] == "x0 = 1 and x1 = 1"
    assert sum(len(term["conditions"]) for term in table["terms"]) <= MOST_CONDITIONS
    failing, undecided = predictions(ruleset, [{"x0": 0}, {"x0": 1}])
    assert failing["points"]["terms"][0] == {"text": "x0 = 1 and x1 = 1", "points": 0, "known": True}
    assert not undecided["points"]["terms"][0]["known"]
    assert "x1" in undecided["missing"]
    assert "x0" not in undecided["missing"]


def test_three_classes_each_have_a_table_and_share_one_probability():
    random = np.random.default_rng(3)
    labels = random.integers(0, 3, 900)
    measures = {name: random.normal(3.0 * (labels == at)).round(2) for at, name in enumerate("abc")}
    frame = pl.DataFrame(measures | {"y": np.array(list("ABC"))[labels]})
    ruleset = build(frame, outcome={"column": "y"})
    assert [table["class"] for table in ruleset.summary["classifier"]["points"]] == ["A", "B", "C"]
    records = [{name: 3 * (name == high) for name in "abc"} for high in "abc"]
    for name, prediction in zip("ABC", predictions(ruleset, records), strict=True):
        assert prediction["class"] == prediction["points"]["class"] == name
        assert prediction["score"] > 0.9
        assert sum(of["probability"] for of in prediction["probabilities"]) == pytest.approx(1)


def test_with_nothing_to_learn_everyone_gets_the_rate():
    frame = pl.DataFrame({"x": ["a", "b"] * 100, "y": [1] * 40 + [0] * 160})
    ruleset = build(frame)
    assert ruleset.summary["classifier"]["rules"] == 0
    assert risks_of(ruleset, frame) == pytest.approx(0.2, abs=1e-4)


@pytest.mark.parametrize("columns", [60, 400])
def test_columns_of_noise_leave_new_patients_near_the_rate(columns):
    """Without shrinking, the best 15 of 60 such columns move a patient's risk by about 0.2."""
    distances = []
    for seed in range(4):
        random = np.random.default_rng(seed)
        frame = pl.DataFrame(random.normal(size=(400, columns))).with_columns(y=np.arange(400) % 2)
        risks = risks_of(build(frame.head(200), max_conditions=1), frame.tail(200))
        distances.append(np.abs(risks - 0.5).mean())
    assert np.mean(distances) < 0.05


def test_a_term_on_linked_rows_is_unknown_until_they_are_sent():
    random = np.random.default_rng(4)
    has_code = random.random(600) < 0.3
    events = (random.random(600) < 0.1 + 0.5 * has_code) * 1
    frame = pl.DataFrame({"nr": np.arange(600), "x": random.integers(0, 2, 600), "y": events})
    codes = pl.DataFrame({"nr": np.arange(600), "code": np.where(has_code, "A", "B")})
    rule = {"antecedent": [{"column": "dx", "op": "exists", "where": [{"column": "dx.code", "op": "=", "value": "A"}]}]}
    job = {"algorithm": "given", "rules": [rule], "links": [{"name": "dx", "key": "nr"}], "outcome": EVENT}
    ruleset = cardiorules.mine(frame, job | {"classifier": "additive"}, linked={"dx": codes}, threads=1)
    yes, no, unknown = predictions(ruleset, [{"dx": [{"code": "A"}]}, {"dx": []}, {}])
    assert yes["points"]["total"] > unknown["points"]["total"] > no["points"]["total"] == 0
    assert (no["missing"], unknown["missing"]) == ([], ["dx"])


def test_given_rules_are_the_only_terms():
    rules = [{"antecedent": [{"column": "flag", "op": "=", "value": "yes"}]}]
    (table,) = build(patients(1000)[0], algorithm="given", rules=rules).summary["classifier"]["points"]
    assert [term["text"] for term in table["terms"]] == ["flag = yes"]


def test_it_is_among_a_comparisons_defaults_and_beats_a_tree_on_additive_risks():
    body = {"datasets": [{"dataset_id": "t", "outcome": EVENT}], "folds": 3}
    result = cardiorules.compare({"t": patients(900)[0]}, body, threads=1)
    figures = {entry["label"]: entry for entry in result["datasets"][0]["classifiers"]}
    assert figures["additive"]["auc"]["mean"] > figures["c45"]["auc"]["mean"]
    assert figures["additive"]["brier"]["mean"] < figures["majority"]["brier"]["mean"]
