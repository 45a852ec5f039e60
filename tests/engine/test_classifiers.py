import csv
import math
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score
from sqlalchemy import update

from cardiorules import InputError, compare, mine
from cardiorules.backend import jobs, schema
from cardiorules.predict.classifiers.voter import Voter
from cardiorules.predict.comparison.contenders import CONTENDERS
from cardiorules.predict.comparison.statistics import corrected_t
from cardiorules.predict.matching.predictions import predict_by_votes
from cardiorules.readers import read_table
from tests.support import needs_material, random_table
from tests.workloads import MATERIAL, public_table

# Five of class p and five of n. a = x: 4 p, 1 n. b = u: 3 p, 2 n. Both: 2 p. Neither: 2 n.
SMALL = pl.DataFrame(
    [list(row) for row in ["xup", "xup", "xvp", "xvp", "xvn", "zup", "zun", "zun", "zvn", "zvn"]],
    schema=list("aby"),
    orient="row",
)
SMALL_JOB = {"algorithm": "apriori", "outcome": {"column": "y"}, "min_patients": 1}


def predict(classifier, record, frame=SMALL, **options):
    voter = mine(frame, SMALL_JOB | {"classifier": classifier} | options).classifier
    (answer,) = predict_by_votes(voter, [record])
    return answer["class"], answer["score"], [rule["text"] for rule in answer["rules"]], voter


def test_cba_stops_its_list_at_the_fewest_errors():
    # By confidence: the two pure pairs, then a = x. With the default n for the rest, that leaves 2 errors.
    label, score, rules, voter = predict("cba", {"a": "x", "b": "v"})
    assert voter.rule_table.texts().to_list()[-1] == "a = x => y = p"
    assert (label, score, rules, len(voter.rule_table)) == ("p", (4 + 0.5) / 6, ["a = x => y = p"], 3)
    assert predict("cba", {"a": "z", "b": "u"})[::2] == ("n", [])


def test_cmar_weighs_chi_square_by_its_maximum():
    # On three times the rows: a = x has chi-square 10.8 of at most 30; with b = u it has 7.5 of at most 7.5.
    voter = predict("cmar", {"a": "x", "b": "u"}, pl.concat([SMALL] * 3))[3]
    votes = dict(zip(voter.rule_table.texts(), voter.votes.sum(axis=1), strict=True))
    assert (votes["a = x => y = p"], votes["a = x and b = u => y = p"], len(votes)) == (
        pytest.approx(10.8**2 / 30),
        pytest.approx(7.5),
        4,
    )


def test_cmar_scores_unopposed_votes_by_their_weight():
    # Each class has a rule of weight 10.8^2 / 30 and one of 7.5. The imagined rule has their mean weight.
    single, pair = 10.8**2 / 30, 7.5
    imagined = (single + pair) / 2
    voter = predict("cmar", {}, pl.concat([SMALL] * 3))[3]
    records = [{"a": "x", "b": "v"}, {"a": "x", "b": "u"}, {}]
    expected = [(votes + imagined / 2) / (votes + imagined) for votes in (single, single + pair, 0)]
    stored = Voter.from_bytes(voter.to_bytes())
    assert [answer["score"] for answer in predict_by_votes(stored, records)] == pytest.approx(expected)


def test_cmar_ranks_the_patients_of_a_rare_class():
    # One patient in nine has the event. The true odds have an AUC of 0.73, and plain shares of the votes 0.64.
    random = np.random.default_rng(0)
    factors = random.random((4000, 14)) < 0.5
    log_odds = np.log(1.6) * factors.sum(axis=1) - 5.7
    is_event = random.random(4000) < 1 / (1 + np.exp(-log_odds))
    frame = pl.DataFrame(factors).with_columns(y=is_event)
    auc = figures(frame, {"column": "y", "value": True}, ["cmar"], folds=3, repeats=1)["cmar"]["auc"]["mean"]
    assert auc == pytest.approx(roc_auc_score(is_event, log_odds), abs=0.05)


def test_cmar_without_rules_gives_the_larger_class():
    assert predict("cmar", {"a": "x"}, SMALL.tail(8), min_patients=8)[:3] == ("n", 5 / 8, [])


def test_cpar_averages_the_laplace_accuracy_of_its_rules():
    label, score, rules, voter = predict("cpar", {"a": "x", "b": "u"}, pl.concat([SMALL] * 3))
    votes = dict(zip(voter.rule_table.texts(), voter.votes.sum(axis=1), strict=True))
    assert (label, score, rules[0], votes[rules[0]]) == ("p", 1, "a = x and b = u => y = p", 7 / 8)


def test_caep_divides_by_each_classes_median():
    # For p, a = x gives 0.8 x 4/5 and b = u gives 0.6 x 3/5; its rows score 1, 1, 0.64, 0.64 and 0.36. Likewise n.
    label, score, _, voter = predict("caep", {"a": "x", "b": "v"}, max_conditions=1)
    assert (label, score) == ("p", pytest.approx(0.64))
    assert sorted(voter.votes.sum(axis=1)) == pytest.approx([0.36 / 0.64] * 2 + [1] * 2)
    # The thesis's figures: the lower score wins once each is divided by its median.
    votes = {"0": np.array([10.17 / 18.76, 0, 0, 0]), "1": np.array([0, 7.92 / 8.20, 0, 0])}
    thesis = replace(voter, rule_table=replace(voter.rule_table, columns=votes))
    assert thesis.totals(np.ones((4, 1), bool))[0][0] == pytest.approx([0.54, 0.97], abs=0.005)


@pytest.mark.parametrize("noise", [0, 0.02])
def test_caep_is_not_outvoted_by_fragments_of_the_patterns_that_settle_the_class(noise):
    random = np.random.default_rng(0)
    cells = random.choice(list("xuz"), (3000, 6))
    is_x = cells == "x"
    truth = is_x[:, :2].all(axis=1) | is_x[:, 2:5].all(axis=1)
    is_flipped = random.random(3000) < noise
    frame = pl.DataFrame(cells).with_columns(y=truth ^ is_flipped)
    job = {"algorithm": "emerging", "classifier": "caep", "outcome": {"column": "y"}, "review": False}
    voter = mine(frame.head(2000), job).classifier
    answers = predict_by_votes(voter, frame.tail(1000).to_dicts())
    assert [answer["class"] for answer in answers] == truth[2000:].tolist()


def test_caep_keeps_weak_patterns_where_strong_ones_would_miss_a_rare_class():
    # Without a = x, only 6 of the 30 events are found. The errors would fall from 100 to 24, but not on both classes.
    rows = ["xup"] * 6 + ["xvp"] * 24 + ["xvn"] * 100 + ["zvn"] * 300
    frame = pl.DataFrame([list(row) for row in rows], schema=list("aby"), orient="row")
    assert predict("caep", {"a": "x", "b": "v"}, frame, max_conditions=1)[2][0] == "a = x => y = p"


def test_only_jumping_patterns_vote_in_jep():
    assert predict("jep", {"a": "x", "b": "u"})[:3] == ("p", 1, ["a = x and b = u => y = p"])
    assert predict("jep", {"a": "x", "b": "v"})[1:3] == (0.5, [])


def test_icaep_picks_the_shortest_code():
    # p describes the row by its pair, of which it has 2 of 2; n has no such pattern, so it needs both items.
    p, n = (2 + 2 * 2 / 10) / 7, (1 + 2 * 5 / 10) / 7 * (2 + 2 * 5 / 10) / 7
    assert predict("icaep", {"a": "x", "b": "u"})[:2] == ("p", pytest.approx(p / (p + n)))


@pytest.mark.parametrize("name", ["cba", "cmar", "cpar", "caep", "jep", "icaep", "cn2", "cn2_unordered", "aq"])
def test_the_service_predicts_as_the_classifier_did_in_training(local, name):
    frame = random_table(6, rows=400, classes=3)
    # In a job, CPAR is a classifier over any algorithm.
    algorithm = "cn2" if name == "cpar" else CONTENDERS[name].algorithm.name
    ruleset = local.mine(
        frame, algorithm=algorithm, **CONTENDERS[name].options, outcome={"column": "y"}, holdout=0, min_patients=5
    )
    answers = local.post(f"/v1/rulesets/{ruleset['id']}/matches", {"records": [*frame.to_dicts(), {}]})["items"]
    right = np.mean(
        [answer["prediction"]["class"] == truth for answer, truth in zip(answers, frame["y"], strict=False)]
    )
    assert right == ruleset["classifier"]["correctly_classified"]["train"] > 0.4
    assert any(answer["prediction"]["rules"] for answer in answers)
    assert answers[-1]["prediction"]["missing"]


def figures(frame, outcome, classifiers, options=(), **more):
    spec = {
        "datasets": [{"dataset_id": "t", "outcome": outcome, "options": dict(options)}],
        "classifiers": classifiers,
        **more,
    }
    return {one["label"]: one for one in compare({"t": frame}, spec)["datasets"][0]["classifiers"]}


@needs_material
@pytest.mark.parametrize(
    "file", ["vote.arff", "diabetes.arff", "hypothyroid.arff", "soybean.arff", "breast-w.csv", "labor.arff"]
)
def test_cross_validated_c45_is_as_accurate_as_j48(file):
    frame = read_table((MATERIAL / "data" / file).read_bytes())
    with (MATERIAL / "reference/j48/summary.csv").open() as summary:
        theirs = next(float(row["cv10_accuracy"]) for row in csv.DictReader(summary) if file.startswith(row["dataset"]))
    ours = figures(frame, {"column": frame.columns[-1]}, ["c45"], repeats=3)["c45"]["accuracy"]["mean"]
    assert abs(ours - theirs) < 2 * math.sqrt(theirs * (1 - theirs) / len(frame))


@needs_material
def test_the_breast_cancer_table():
    found = figures(public_table("breast-w.csv"), {"column": "Class"}, ["cba", "cmar", "cpar", "caep", "network"])
    assert {label for label, one in found.items() if one["accuracy"]["mean"] < 0.94} == set()


@pytest.mark.parametrize("options", [{}, {"missing": "em", "select_features": 3}])
def test_nothing_leaks_between_folds(options):
    """On noise, columns chosen from all rows would give an AUC near 0.65."""
    names, means = [name for name in CONTENDERS if name != "framingham"], []
    for seed in range(3):
        random = np.random.default_rng(seed)
        cells = np.where(random.random((120, 60)) < 0.1, np.nan, random.normal(size=(120, 60)))
        frame = pl.DataFrame(cells[:, : 60 if options else 8]).with_columns(y=np.arange(120) % 2)
        found = figures(
            frame, {"column": "y"}, [{"name": name, "max_conditions": 2} for name in names], options, folds=4
        )
        means.append([one["auc"]["mean"] for one in found.values()])
    assert np.abs(np.mean(means, axis=0) - 0.5).max() < 0.1
    assert abs(np.mean(means) - 0.5) < 0.05


def test_the_corrected_t_is_the_paired_t_with_a_wider_error():
    gaps = np.random.default_rng(0).normal(0.02, 0.03, 30)
    t, p = corrected_t(gaps, folds=10)
    assert t == pytest.approx(stats.ttest_1samp(gaps, 0).statistic / math.sqrt(1 + 30 / 9))
    assert p == pytest.approx(2 * stats.t.sf(t, 29))


def test_classifiers_are_ranked_across_datasets():
    frames = {str(seed): random_table(seed, rows=200) for seed in range(6)}
    spec = {"datasets": [{"dataset_id": name, "outcome": {"column": "y"}} for name in frames], "folds": 3}
    result = compare(frames, spec | {"classifiers": ["majority", "naive_bayes", "network", "cn2"]})
    (auc,) = [test for test in result["across"] if test["figure"] == "auc"]
    # Demsar 2006, table 5: q is 2.394 for four classifiers.
    assert auc["critical_difference"] == pytest.approx(2.394 * math.sqrt(4 * 5 / 36), abs=1e-3)
    assert (auc["classifiers"][0]["mean_rank"], auc["friedman_p"] < 0.05) == (4, True)
    with pytest.raises(InputError, match=r"datasets\.0\.min_support"):
        compare(frames, spec | {"classifiers": [{"name": "cba", "min_support": 9}]})


def test_folds_are_tasks_and_a_lost_one_runs_again(api, cohort):
    frame = cohort.head(900)
    spec = {"classifiers": ["framingham", "majority", "cn2"], "folds": 3}
    spec |= {"datasets": [{"dataset_id": api.upload(frame)["id"], "outcome": {"column": "chd", "value": 1}}]}
    job = api.post("/v1/comparisons", spec, 202)
    assert {jobs.claim(api.store, worker).job.kind for worker in ("lost", "lost")} == {"part"}
    api.work()
    waiting = api.get(f"/v1/comparisons/{job['id']}")
    assert (waiting["state"], waiting["progress"], waiting["result"]) == ("running", 0.33, None)
    with api.store.database.begin() as connection:
        connection.execute(update(schema.jobs).values(lease_until=0))
    jobs.hand_back(api.store, schema.jobs.c.lease_until == 0, lost=True)
    assert api.finish(job)["state"] == "succeeded"
    ours = api.get(f"/v1/comparisons/{job['id']}")["result"]["datasets"][0]
    direct = compare({spec["datasets"][0]["dataset_id"]: frame}, spec)["datasets"][0]
    assert ours["pairs"] == direct["pairs"]
    assert ours["classifiers"][0]["auc"]["mean"] > 0.6 > ours["classifiers"][1]["auc"]["mean"]
    assert api.get("/v1/jobs")["total"] == 1

    cancelled = api.post("/v1/comparisons", spec, 202)
    api.call("POST", f"/v1/jobs/{cancelled['id']}/cancel")
    assert jobs.claim(api.store, "w") is None


def test_baselines_and_cpar_take_baskets_and_only_what_cannot_is_named():
    frame = pl.DataFrame({"codes": [["I21", "E11"], ["J45"], ["I21"], ["E11", "J45"]] * 30, "y": [1, 0, 1, 0] * 30})
    # These codes give the outcome away, so they are mined only if they are named.
    options = {"include": ["*", "codes=I21", "codes=J45"]}
    request = {"datasets": [{"dataset_id": "t", "outcome": {"column": "y"}, "options": options}], "folds": 3}
    result = compare({"t": frame}, request | {"classifiers": ["majority", "cba", "cpar"]})
    accuracy = {entry["label"]: entry["accuracy"]["mean"] for entry in result["datasets"][0]["classifiers"]}
    assert accuracy == {"majority": 0.5, "cba": 1, "cpar": 1}
    for name in ("c45", "icaep"):
        with pytest.raises(InputError, match=f"baskets, which `{name}` cannot use"):
            compare({"t": frame}, request | {"classifiers": ["majority", name]})
