"""A rule is counted and tested among the patients in whom all of its columns are known."""

from fractions import Fraction
from itertools import combinations

import numpy as np
import polars as pl
import pytest
from scipy import stats

from cardiorules import InputError, mine
from cardiorules.miners.search import rates
from cardiorules.review.measured import measured_notices
from cardiorules.runtime.arrays import shuffled_order
from cardiorules.study.cohort import make_cohort
from cardiorules.study.outcome_option import OutcomeOption
from cardiorules.tables.table import Table
from tests.support import condition, expression, known_in, needs_material, random_table, recount, with_telling_gaps
from tests.workloads import public_table

Y = {"outcome": {"column": "y"}}
EVENT = {"outcome": {"column": "y", "value": 1}}
JOBS = {
    "apriori": {"algorithm": "apriori", **Y},
    "holdout": {"algorithm": "apriori", "holdout": 0.3, **Y},
    "associations": {"algorithm": "apriori", "max_conditions": 2, "max_consequents": 2},
    "c45": {"algorithm": "c45", "prune": False, **Y},
    "subgroups": {"algorithm": "subgroups", **Y},
    "emerging": {"algorithm": "emerging", "min_growth": 1.3, **Y},
    "cn2": {"algorithm": "cn2", **Y},
    "aq": {"algorithm": "aq", "min_confidence": 0.6, "min_patients": 10, **Y},
}


def gappy_table(seed, rows=300, classes=2):
    return with_telling_gaps(random_table(seed, rows=rows, classes=classes), seed)


def noise_lab(seed, rows=1000):
    """A lab of pure noise that is measured in 90% of the sick and 10% of the rest."""
    random = np.random.default_rng(seed)
    sick = random.random(rows) < 0.2
    is_measured = random.random(rows) < np.where(sick, 0.9, 0.1)
    lab = np.where(is_measured, random.normal(size=rows), np.nan)
    return pl.DataFrame({"lab": lab, "y": sick.astype(int)}, nan_to_null=True)


def every_rule(frame, **options):
    return mine(frame, {"algorithm": "apriori", "review": False} | Y | options).to_records()


def subrule_counts(frame, rule, lengths):
    """The counts of the rule's parts of these lengths, among the known patients of the whole rule."""
    known = known_in(frame, rule["antecedent"])
    parts = [part for length in lengths for part in combinations(rule["antecedent"], length)]
    return [recount(known, rule | {"antecedent": part}) for part in parts]


@pytest.mark.parametrize("missing", ["keep", "absent"])
@pytest.mark.parametrize("job", JOBS.values(), ids=JOBS)
def test_counts_and_unknown_equal_a_recount(job, missing):
    frame = gappy_table(11, rows=900, classes=3)
    rules = mine(frame, job | {"missing": missing, "review": False}).to_records()
    assert len(rules) > 3
    assert any(rule["unknown"]["patients"] for rule in rules) == (missing == "keep")
    for rule in rules[:: len(rules) // 30 + 1]:
        held = rule["holdout"]["counts"] if rule["holdout"] else {}
        counts = {cell: count + held.get(cell, 0) for cell, count in rule["counts"].items()}
        assert counts == recount(frame, rule, absent=missing == "absent")
        if not held:
            could_count = known_in(frame, rule["consequent"])
            events = len(could_count.filter(expression(rule["consequent"])))
            assert rule["unknown"] == {
                "patients": len(could_count) - sum(counts.values()),
                "events": events - counts["n11"] - counts["n01"],
            }


def test_an_absent_item_means_no_and_a_missing_basket_is_unknown():
    frame = pl.DataFrame({"items": [["a"], ["a", "b"], ["b"], [], None] * 20, "y": [1, 1, 0, 0, 1] * 20})
    (rule,) = [rule for rule in every_rule(frame, include=["*", "items=a"]) if rule["text"] == "a => y = 1"]
    assert rule["counts"] == {"n11": 40, "n10": 0, "n01": 0, "n00": 40}
    assert rule["unknown"] == {"patients": 20, "events": 20}


def test_a_column_that_no_held_out_patient_has_is_not_significant():
    frame = pl.DataFrame({"x": [None] * 198 + ["p", "q"], "y": [0, 1] * 100})
    for seed in range(4):
        rules = mine(frame, {"algorithm": "apriori", "min_patients": 1, "holdout": 0.3, "seed": seed} | Y)
        assert not any(rule["significance"]["significant"] for rule in rules.to_records())


def test_filters_see_the_counts_that_are_reported():
    frame = gappy_table(3)
    lifted = {rule["text"] for rule in every_rule(frame) if (rule["measures"]["lift"] or 0) >= 1.2}
    assert {rule["text"] for rule in every_rule(frame, thresholds={"min_lift": 1.2})} == lifted

    tree = {"algorithm": "c45", "outcome": {"column": "y", "value": "k1"}, "prune": False, "holdout": 0}
    assert all(rule["measures"]["lift"] > 1 for rule in mine(frame, tree).to_records())


def test_a_lab_of_pure_noise_is_not_found_for_who_had_it_measured():
    def jobs_with_a_finding(missing):
        job = {"algorithm": "apriori", "missing": missing, "include": "all", "review": False} | EVENT
        return sum(mine(noise_lab(seed), job).summary["funnel"]["significant"] > 0 for seed in range(20))

    assert jobs_with_a_finding("keep") <= 1
    assert jobs_with_a_finding("absent") == 20


def test_a_relative_risk_of_three_is_recovered_with_two_fifths_missing():
    job = {"algorithm": "given", "rules": [{"antecedent": [condition("x", "=", 1)]}], "review": False} | EVENT
    estimates, covered = [], 0
    for seed in range(20):
        random = np.random.default_rng(seed)
        exposed = random.random(3000) < 0.3
        sick = random.random(3000) < np.where(exposed, 0.3, 0.1)
        seen = np.where(random.random(3000) < 0.4, np.nan, exposed)
        (rule,) = mine(pl.DataFrame({"x": seen, "y": sick.astype(int)}, nan_to_null=True), job).to_records()
        low, high = rule["intervals"]["relative_risk"]
        estimates.append(rule["measures"]["relative_risk"])
        covered += low < 3 < high
    assert np.mean(estimates) == pytest.approx(3, abs=0.15)
    assert covered >= 18


@needs_material
def test_unmeasured_cholesterol_is_not_low_cholesterol(local):
    sent = {"antecedent": [condition("chol", ">=", 200)], "consequent": [condition("num", "=", 0)]}
    dataset = local.upload(public_table("heart_disease_uci.csv"))
    answer = local.post("/v1/rule-scores", {"dataset_id": dataset["id"], "rules": [sent]})
    assert answer["items"][0]["counts"] == {"n11": 292, "n10": 590 - 292, "n01": 80, "n00": 128 - 80}
    assert "measured-with-outcome" in [notice["code"] for notice in answer["warnings"]]


@pytest.mark.parametrize(("seed", "rows"), [(0, 400), (1, 400), (4, 40_000)])
def test_a_rule_is_compared_with_its_sub_rules_among_its_own_known_patients(seed, rows):
    frame = gappy_table(seed, rows)
    rules = mine(frame, {"algorithm": "apriori", "correction": "none", "max_conditions": 3} | Y).to_records()
    significant = [rule for rule in rules if rule["significance"]["significant"]]
    assert significant
    for rule in significant[:: len(significant) // 25 + 1]:
        length = len(rule["antecedent"])
        n11, n10 = rule["counts"]["n11"], rule["counts"]["n10"]
        best = max(part["n11"] / (part["n11"] + part["n10"]) for part in subrule_counts(frame, rule, range(length)))
        assert rule["measures"]["improvement"] == pytest.approx(n11 / (n11 + n10) - best)
        tables = [[[n11, n10], [p["n11"] - n11, p["n10"] - n10]] for p in subrule_counts(frame, rule, [length - 1])]
        weakest = max(stats.fisher_exact(table, alternative="greater").pvalue for table in tables)
        assert rule["significance"]["p_productive"] == pytest.approx(weakest)


def test_sub_rules_keep_their_known_patients_beside_linked_rows():
    random = np.random.default_rng(0)
    frame = noise_lab(0, rows=400).with_row_index("nr")
    dx = pl.DataFrame({"nr": random.permutation(400)[:200], "code": "A"})
    antecedent = [condition("lab", ">", 0), {"column": "dx", "op": "exists", "where": []}]
    job = {"algorithm": "given", "rules": [{"antecedent": antecedent}], "links": [{"name": "dx", "key": "nr"}]}
    (linked,) = mine(frame, job | EVENT, linked={"dx": dx}).to_records()

    flat = frame.with_columns(dx=pl.col("nr").is_in(dx["nr"].to_list()).cast(pl.Int64))
    job = {"algorithm": "given", "rules": [{"antecedent": [antecedent[0], condition("dx", "=", 1)]}]}
    (plain,) = mine(flat, job | EVENT).to_records()
    assert (linked["counts"], linked["measures"]) == (plain["counts"], plain["measures"])


@pytest.fixture(params=["counted", "bounded"])
def either_bound(request, monkeypatch):
    """Prune by the rates of all sets of columns with gaps, or as if those were too many to count."""
    if request.param == "bounded":
        monkeypatch.setattr(rates, "_MOST_SETS", 0)


@pytest.mark.usefixtures("either_bound")
@pytest.mark.parametrize("seed", range(12))
def test_the_best_subgroups_are_those_of_a_full_search(seed):
    frame = gappy_table(seed, classes=2 + seed % 2)
    top_k, power = [1, 7, 50][seed % 3], [1, 0.5][seed // 6]
    shared = {"max_conditions": 1 + seed % 4, "min_patients": 2 + seed, "review": False, "include": "all"}
    merits = []
    for rule in every_rule(frame, **shared):
        n11, n10, n01, n00 = rule["counts"].values()
        excess = n11 / (n11 + n10) - (n11 + n01) / (n11 + n10 + n01 + n00)
        merits.append(((n11 + n10) / len(frame)) ** power * excess)
    job = {"algorithm": "subgroups", "top_k": top_k, "quality": "wracc" if power == 1 else "binomial"}
    ours = mine(frame, job | Y | shared).to_frame()["quality"].sort(descending=True).to_list()
    assert ours == pytest.approx(sorted((merit for merit in merits if merit > 1e-12), reverse=True)[:top_k])


def growth_of(counts):
    n11, n10, n01, n00 = counts.values()
    if not n11 or not n10 + n00:
        return 0
    return Fraction(n11 * (n10 + n00), n10 * (n11 + n01)) if n10 else np.inf


@pytest.mark.usefixtures("either_bound")
@pytest.mark.parametrize("seed", range(5))
def test_emerging_patterns_agree_with_their_definition(seed):
    frame, least = gappy_table(seed, rows=200, classes=2 + seed % 2), 1.5 + seed / 2
    shared = {"min_patients": 3, "max_conditions": 3, "review": False, "include": "all"}
    expected = {"emerging": set(), "jumping": set(), "strong": set()}
    for rule in every_rule(frame, **shared):
        counts, length = rule["counts"], len(rule["antecedent"])
        growth = growth_of(counts)
        if growth < least:
            continue
        of_parts = max(map(growth_of, subrule_counts(frame, rule, range(length))))
        if growth > of_parts:
            expected["emerging"].add(rule["text"])
            if growth == np.inf:
                expected["jumping"].add(rule["text"])
            if of_parts < least and counts["n11"] * 3**length >= counts["n11"] + counts["n01"]:
                expected["strong"].add(rule["text"])
    assert expected["emerging"]
    job = {"algorithm": "emerging", "min_growth": least, "item_alpha": 1, "support_base": 3} | Y | shared
    for kind, texts in expected.items():
        assert {rule["text"] for rule in mine(frame, job | {"patterns": kind}).to_records()} == texts


def test_items_are_screened_among_their_known_patients():
    frame = gappy_table(1, rows=400, classes=3)
    job = {"algorithm": "emerging", "max_conditions": 1, "min_growth": 1, "review": False, "include": "all"} | Y
    related = set()
    unscreened = mine(frame, job | {"item_alpha": 1}).to_records()
    for rule in unscreened:
        known = known_in(frame, rule["antecedent"])
        meets = known.select(expression(rule["antecedent"])).to_series()
        cells = stats.contingency.crosstab(meets.to_numpy(), known["y"].to_list()).count
        if stats.chi2_contingency(cells, correction=False).pvalue <= 0.05:
            related.add(rule["text"])
    assert 0 < len(related) < len(unscreened)
    assert {rule["text"] for rule in mine(frame, job).to_records()} == related


def test_an_extension_reads_gaps_as_the_earlier_job_did():
    frame, job = gappy_table(2), {"algorithm": "emerging"}
    earlier = {missing: mine(frame.drop("n1"), job | Y | {"missing": missing}) for missing in ("keep", "absent")}
    assert mine(frame, job, extends=earlier["absent"]).summary["spec"]["missing"] == "absent"
    with pytest.raises(InputError, match="earlier job had 'keep'"):
        mine(frame, job | {"missing": "absent"}, extends=earlier["keep"])
    with pytest.raises(InputError, match="Run afresh"):
        mine(frame, job | {"missing": "em"}, extends=earlier["keep"])


@pytest.mark.parametrize(("seed", "classes", "rows"), [(2, 2, 150), (4, 3, 150), (5, 2, 2000)])
def test_each_shuffle_tests_each_rule_among_its_known_patients(seed, classes, rows):
    frame = gappy_table(seed, rows, classes).sort("y")
    job = {"algorithm": "apriori", "max_conditions": 2, "review": False, "include": "all"} | Y
    shuffles = (frame.with_columns(frame["y"].gather(shuffled_order(rows, 7, -1 - number))) for number in range(39))
    smallest = np.array([mine(shuffled, job).to_frame()["p_value"].min() for shuffled in shuffles])
    rules = mine(frame, job | {"correction": "permutation", "permutations": 39, "seed": 7}).to_frame()
    expected = [(1 + (smallest <= p * (1 + 1e-9)).sum()) / 40 for p in rules["p_value"]]
    assert rules["p_adjusted"].to_list() == pytest.approx(expected)
    assert len(set(expected)) > 3


def notices_of(frame):
    cohort = make_cohort(Table.from_frame(frame), OutcomeOption("y", 1), [], None)
    return measured_notices(cohort, frame.columns)


def test_one_notice_names_the_columns_whose_being_measured_goes_with_the_outcome():
    rows = np.arange(200)
    frame = pl.DataFrame({"y": (rows < 100).astype(int)})
    for name, first, last in [("a", 30, 130), ("troponin", 10, 110), ("b", 120, 200), ("c", 32, 132), ("d", 50, 150)]:
        frame = frame.with_columns(pl.Series(name, np.where((rows >= first) & (rows < last), 1.0, np.nan)))
    (notice,) = notices_of(frame)
    assert notice.code == "measured-with-outcome"
    assert notice.message.startswith(
        "Whether a value was measured at all goes with the outcome. "
        "Where 'b' was measured, 0 of 80 (0%) have y = 1; where it was not, 100 of 120 (83%). "
        "Where 'troponin' was measured, 90 of 100 (90%) have y = 1; where it was not, 10 of 100 (10%). Where 'a' "
    )
    assert "1 more column. A rule on such a column is counted among the measured patients only" in notice.message


def test_gaps_at_random_in_many_columns_raise_no_notice():
    random = np.random.default_rng(0)
    cells = np.where(random.random((300, 2000)) < 0.3, np.nan, 1.0)
    assert notices_of(pl.DataFrame(cells).with_columns(y=random.integers(0, 2, 300))) == []


@pytest.mark.parametrize("missing", ["keep", "absent"])
def test_rule_scores_count_fairly_and_warn(local, missing):
    frame = noise_lab(0)
    frame = frame.with_columns(frame["y"].clone().scatter(range(7), None), ward=pl.lit("A"))
    sent = [
        {"antecedent": [condition("lab", ">", cut)], "consequent": [condition("y", op, 1)]}
        for cut, op in [(0, "="), (1, "="), (0, "!=")]
    ]
    body = {"dataset_id": local.upload(frame)["id"], "rules": sent, "missing": missing}
    answer = local.post("/v1/rule-scores", body)
    for rule in answer["items"]:
        assert rule["counts"] == recount(frame, rule, absent=missing == "absent")
        assert rule["left_out"]["no_outcome"] == 7
        assert rule["unknown"]["patients"] == len(frame) - 7 - sum(rule["counts"].values())
    (notice,) = [notice for notice in answer["warnings"] if notice["code"] == "measured-with-outcome"]
    assert notice["column"] == "lab"
    assert ("may mislead" in notice["message"]) == (missing == "absent")
    local.post("/v1/rule-scores", body | {"missing": "em"}, 422)
