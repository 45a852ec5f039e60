"""What every algorithm owes its users."""

import copy

import polars as pl
import pytest

from cardiorules import mine
from cardiorules.results.ruleset import RuleSet
from tests.support import random_table, recount

Y = {"outcome": {"column": "y"}}
JOBS = {
    "apriori": {"algorithm": "apriori", **Y},
    "associations": {"algorithm": "apriori", "max_conditions": 2},
    "c45": {"algorithm": "c45", "confidence_factor": 0.5, **Y},
    "subgroups": {"algorithm": "subgroups", **Y},
    "emerging": {"algorithm": "emerging", **Y},
    "cn2": {"algorithm": "cn2", **Y},
    "cn2 unordered": {"algorithm": "cn2", "ordered": False, **Y},
    "aq": {"algorithm": "aq", "min_confidence": 0.6, "min_patients": 10, **Y},
}
pytestmark = pytest.mark.parametrize("job", JOBS.values(), ids=JOBS)


@pytest.mark.parametrize("missing", ["keep", "em"])
def test_counts_equal_a_recount_of_observed_values(job, missing):
    frame = random_table(11, rows=700, classes=3)
    rules = mine(frame, job | {"missing": missing}).to_records()
    assert len(rules) > 3
    for rule in rules[:: len(rules) // 30 + 1]:
        held = rule["holdout"]["counts"] if rule["holdout"] else {}
        known = frame.drop_nulls(rule["consequent"][0]["column"])
        assert {cell: count + held.get(cell, 0) for cell, count in rule["counts"].items()} == recount(known, rule)


def test_results_repeat_for_a_seed_on_any_number_of_threads_and_survive_storage(job):
    frame = random_table(4, rows=3000)
    one, three = (mine(frame, job | {"seed": 5}, threads=threads) for threads in (1, 3))
    assert (one.summary, one.to_files()) == (three.summary, three.to_files())
    assert RuleSet.from_files(one.summary, one.to_files()).to_frame(details=True).equals(one.to_frame(details=True))
    assert mine(frame, one.summary["spec"]).summary == one.summary


@pytest.mark.parametrize("columns", [{"a": ["p", "q", "r", "s"]}, {}])
def test_an_empty_result_is_clean(job, columns):
    rules = mine(pl.DataFrame(columns | {"y": [0, 1, 0, 1]}), job)
    assert (len(rules), rules.to_records(), rules.to_frame().height) == (0, [], 0)
    assert "no-rules" in [notice["code"] for notice in rules.summary["warnings"]]
    assert len(RuleSet.from_files(rules.summary, rules.to_files())) == 0


def test_progress_only_rises_and_can_stop_the_job(job):
    frame, seen = random_table(4, rows=500), []
    mine(frame, job, progress=lambda step, fraction: seen.append((fraction, step)))
    fractions = [fraction for fraction, _ in seen]
    assert fractions == sorted(fractions)
    assert sum(step == "mining" for _, step in seen) > 2

    def stop(step, _fraction):
        if step == "mining" and next(calls, None) is None:
            raise TimeoutError

    calls = iter(range(2))
    with pytest.raises(TimeoutError):
        mine(frame, job, threads=2, progress=stop)


def test_a_real_signal_is_found_and_shuffled_columns_give_none(job):
    frame = random_table(4, rows=900, classes=2)
    assert mine(frame, job).summary["funnel"]["shortlist"] > 0
    shuffled = (pl.DataFrame([c.shuffle(100 * seed + at) for at, c in enumerate(frame)]) for seed in range(20))
    # Four or more of twenty would happen by chance one time in sixty.
    assert sum(mine(table, job).summary["funnel"]["significant"] > 0 for table in shuffled) <= 3


def test_rules_are_served_matched_and_explained(job, local, cohort):
    frame = cohort.rename({"chd": "y"})
    ruleset = local.mine(frame, **{"max_conditions": 2 + 3 * (job["algorithm"] == "c45")} | job)
    address, rule = f"/v1/rulesets/{ruleset['id']}", local.rules(ruleset, limit=1)[0]
    assert 0 < rule["framingham"]["mean_risk"] < 1
    explained = local.post(f"{address}/explanations", {side: rule[side] for side in ("antecedent", "consequent")})
    assert explained["rule"] == rule
    for other in local.rules(ruleset, sort="-p_value", limit=1) + local.rules(
        ruleset, stage="significant", sort="-p_value", limit=1
    ):
        assert local.post(f"{address}/explanations", {side: other[side] for side in ("antecedent", "consequent")})[
            "reason"
        ]
    answers = local.post(
        f"{address}/matches", {"records": frame.head(200).to_dicts(), "stage": rule["stage"], "limit": 1}
    )["items"]
    assert sum(rule["id"] in str(answer["matched"]) for answer in answers) == sum(
        list(recount(frame.head(200), rule | {"consequent": []}).values())[:2]
    )


def spoil(value):
    """Add to every list and dict inside a JSON value."""
    if isinstance(value, dict):
        for inner in list(value.values()):
            spoil(inner)
        value["spoilt"] = {"must": ["spoilt"]}
    elif isinstance(value, list):
        for inner in list(value):
            spoil(inner)
        value.append("spoilt")


def test_editing_a_summary_changes_neither_the_request_nor_later_jobs(job):
    frame = random_table(4, rows=300)
    request = job | {"include": frame.columns[:-1], "cuts": {"n1": [0]}}
    request_before = copy.deepcopy(request)
    first = mine(frame, request)
    summary_before = copy.deepcopy(first.summary)
    spoil(first.summary)
    assert request == request_before
    assert mine(frame, request).summary == summary_before
