import math

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from scipy import stats

from cardiorules import mine
from cardiorules.clinical.models import MODELS
from cardiorules.results.pareto import pareto_front
from cardiorules.review.measure_tree import code_measure
from cardiorules.runtime.arrays import shuffled_order
from tests.simulations import PLANTED_JOB, planted_table
from tests.support import expression, known_in, natural_spline, random_table, recount

Y = {"algorithm": "apriori", "outcome": {"column": "y", "value": 1}}
CHD = {"algorithm": "apriori", "outcome": {"column": "chd", "value": 1}}


def by_text(rules):
    return {rule["text"]: rule for rule in rules.to_records()}


def groups(*sizes):
    """Rows from (values..., events, patients)."""
    return [(*values, int(at < events)) for *values, events, patients in sizes for at in range(patients)]


def test_a_condition_that_adds_nothing_is_not_productive():
    rows = groups((1, 1, 10, 20), (1, 0, 10, 20), (0, 1, 5, 200), (0, 0, 5, 200))
    rules = by_text(mine(pl.DataFrame(rows, schema=["smoker", "male", "y"], orient="row"), Y))
    assert rules["smoker = 1 => y = 1"]["stage"] == "shortlist"
    padded = rules["smoker = 1 and male = 1 => y = 1"]
    assert (padded["stage"], padded["measures"]["improvement"], padded["measures"]["boost"]) == ("significant", 0, 1)


def test_of_rules_with_the_same_patients_the_shortest_stands():
    rows = groups((1, 1, 1, 30, 40), (0, 1, 0, 5, 100), (0, 0, 1, 5, 100), (0, 0, 0, 5, 100))
    rules = by_text(mine(pl.DataFrame(rows, schema=["both", "a", "b", "y"], orient="row"), Y))
    longer = rules["a = 1 and b = 1 => y = 1"]
    assert longer["significance"]["p_productive"] < 1e-6
    assert (longer["stage"], rules["both = 1 => y = 1"]["stage"]) == ("significant", "shortlist")


@pytest.mark.parametrize("seed", range(4))
def test_productivity_is_the_weakest_fisher_test_against_a_shorter_rule(seed):
    frame = random_table(seed, rows=600)
    ruleset = mine(frame, Y | {"outcome": {"column": "y"}})
    rules = [rule for rule in ruleset.to_records() if rule["stage"] in ("significant", "productive")]
    assert rules
    for rule in rules[:: len(rules) // 25 + 1]:
        a, b, p = rule["counts"]["n11"], rule["counts"]["n10"], []
        for dropped in rule["antecedent"]:
            known = known_in(frame, rule["antecedent"])
            shorter = recount(known, rule | {"antecedent": [c for c in rule["antecedent"] if c != dropped]})
            p.append(
                stats.fisher_exact([[a, b], [shorter["n11"] - a, shorter["n10"] - b]], alternative="greater").pvalue
            )
        assert rule["significance"]["p_productive"] == pytest.approx(max(p), rel=1e-8)
        if rule["stage"] == "productive" and len(rule["antecedent"]) > 1:
            assert max(p) <= 0.05 / len(rules)


def test_the_family_is_all_that_the_search_could_have_chosen():
    frame, _ = planted_table(0)
    blind, steered = (mine(frame, PLANTED_JOB | more) for more in ({}, {"min_confidence": 0.3}))
    whole = 15 * 3 + math.comb(15, 2) * 9 + math.comb(15, 3) * 27
    assert len(steered) < 500
    assert blind.summary["family_size"] == len(blind) == steered.summary["family_size"] == whole


def test_a_holdout_is_stratified_and_steers_nothing(cohort):
    spec = CHD | {"holdout": 0.3, "max_conditions": 2, "review": False}
    rules = mine(cohort, spec)
    rule = rules.to_records(1)[0]
    held, mined = rule["holdout"]["counts"], rule["counts"]
    assert {cell: held[cell] + mined[cell] for cell in held} == recount(cohort, rule)
    assert held["n11"] + held["n01"] == round(0.3 * cohort["chd"].sum())
    table = np.reshape(list(held.values()), (2, 2))
    assert rule["significance"]["p_value"] == pytest.approx(stats.fisher_exact(table, alternative="greater").pvalue)
    assert mine(cohort, spec | {"seed": 1}).to_records(1)[0]["counts"] != mined

    # Spoil the held-out rows: the cuts, the rules and their counts must not notice.
    order = shuffled_order(len(cohort), 0)
    labels = cohort["chd"].to_numpy()[order]
    rows = np.concatenate([order[labels == label][: round(0.3 * (labels == label).sum())] for label in (0, 1)])
    spoilt = mine(cohort.with_columns(cohort["egfr"].clone().scatter(rows, 1000)), spec)
    columns = "text", "n11", "n10"
    assert set(spoilt.to_frame([], True).select(columns).rows()) == set(rules.to_frame([], True).select(columns).rows())


@pytest.mark.parametrize("more", [{}, {"min_confidence": 0.6}])
def test_the_permutation_correction_counts_shuffles_with_a_rule_as_good(more):
    frame = random_table(2, rows=150, classes=2).sort("y")
    spec = {"algorithm": "apriori", "outcome": {"column": "y"}, "max_conditions": 2, "review": False}
    shuffles = (frame.with_columns(frame["y"].gather(shuffled_order(150, 7, -1 - number))) for number in range(39))
    smallest = np.array([mine(shuffled, spec).to_frame()["p_value"].min() for shuffled in shuffles])
    rules = mine(frame, spec | more | {"correction": "permutation", "permutations": 39, "seed": 7}).to_frame()
    expected = [(1 + (smallest <= p * (1 + 1e-9)).sum()) / 40 for p in rules["p_value"]]
    assert rules["p_adjusted"].to_list() == pytest.approx(expected)
    assert len(set(expected)) > 3


def test_the_negative_control_shows_what_no_correction_lets_through(cohort):
    spec = CHD | {"negative_control": 6, "max_conditions": 2}
    corrected, bare = (mine(cohort, spec | {"correction": how}).summary["negative_control"] for how in ("holm", "none"))
    assert corrected["shuffles_with_findings"] <= 1
    assert bare["shuffles_with_findings"] == len(bare["funnels"]) == 6
    assert len({funnel["significant"] for funnel in bare["funnels"]}) > 1


def test_what_a_rule_adds_to_the_score_agrees_with_statsmodels(cohort):
    frame, rules = cohort.drop("site").drop_nulls(), mine(cohort, CHD)
    inputs = {
        series.name: series.to_numpy() for series in frame.with_columns(sex=pl.col("sex") == "male").cast(pl.Float64)
    }
    risk = MODELS["dagostino2008_lipid"].risks(inputs, 10)
    design, events = natural_spline(np.log(risk / (1 - risk)), knots=5), inputs["chd"]
    alone = sm.Logit(events, design).fit(disp=False)
    records = rules.to_records(rules.summary["funnel"]["productive"] + 1)
    assert records[-1]["framingham"]["beyond_score"] is None
    for rule in records[:-1:7]:
        cover, ours = (
            frame.select(expression(rule["antecedent"])).to_series().to_numpy(),
            rule["framingham"]["beyond_score"],
        )
        both = sm.Logit(events, np.column_stack([design, cover])).fit(disp=False)
        assert ours["observed_events"] == events[cover].sum()
        assert ours["expected_events"] == pytest.approx(alone.predict()[cover].sum(), rel=2e-3)
        assert [ours["odds_ratio"], *ours["interval"]] == pytest.approx(
            np.exp([both.params[-1], *both.conf_int()[-1]]), rel=5e-3
        )
        z = np.sign(both.params[-1]) * math.sqrt(2 * (both.llf - alone.llf))
        assert stats.norm.isf(ours["p_value"]) == pytest.approx(z, abs=0.03)
    added = {rule["text"]: rule["framingham"]["beyond_score"]["p_adjusted"] for rule in records[:-1]}
    assert added["smoker = 1 and family_history = 1 => chd = 1"] < 1e-6
    assert (
        min(p for text, p in added.items() if not any(new in text for new in ("family", "egfr", "smoker", "diabetes")))
        > 0.05
    )


@pytest.mark.parametrize("seed", range(6))
def test_the_pareto_front_is_what_nothing_beats(seed):
    random = np.random.default_rng(seed)
    merits = random.choice([-np.inf, *range(12), np.inf], (300, 2 + seed % 3), p=[0.02, *[0.08] * 12, 0.02])
    classes = random.integers(0, 2, 300).astype(np.int32)
    beaten = [
        ((merits >= own).all(1) & (merits > own).any(1) & (classes == c)).any()
        for own, c in zip(merits, classes, strict=True)
    ]
    assert pareto_front(merits, classes).tolist() == np.flatnonzero(~np.array(beaten)).tolist()


def test_measures_are_coded_in_equal_shares_with_ties_together():
    column, bins = code_measure("m", np.array([1, 2, 3, 4, 5, 6, 7, 8, np.inf, np.nan]), 3)
    assert column.values.tolist() == [0, 0, 0, 1, 1, 1, 2, 2, 2, -1]
    assert bins[2] == {"level": "high", "min": 7, "max": None, "rules": 3}
    assert code_measure("m", np.array([5.0] * 8 + [6.0]), 3)[0].values.tolist() == [0] * 8 + [1]


def test_the_measure_tree_is_c45_on_a_row_a_rule(cohort):
    rules = mine(cohort, CHD)
    frame, names = rules.to_frame(), rules.summary["spec"]["measure_tree"]["measures"]
    coded = [code_measure(name, frame[name].to_numpy(), 3)[0] for name in names]
    table = pl.DataFrame(
        [pl.Series(c.name, [(*c.levels, None)[v] for v in c.values], pl.Enum(c.levels)) for c in coded]
    )
    plain = {"algorithm": "c45", "outcome": {"column": "significant"}, "holdout": 0, "include": "all", "review": False}
    tree = mine(table.with_columns(frame["significant"]), plain | {"categorical": names}).tree
    assert tree.as_text() == rules.measure_tree.as_text()
    assert rules.summary["important_measures"][0]["name"] == tree.as_text().split()[0]
    assert frame["kept_by_measure_tree"].sum() == sum(row[1] for row in tree.facts["confusion_matrix"]["train"])


def test_the_measure_trees_measures_levels_and_label_are_options(cohort):
    options = {"measures": ["lift", "coverage"], "levels": 5, "label": "risk_band", "keep": "intermediate"}
    rules = mine(cohort, CHD | {"measure_tree": options})
    assert {(m["name"], len(m["bins"])) for m in rules.summary["important_measures"]} == {("lift", 5), ("coverage", 5)}
    assert rules.to_frame().filter("kept_by_measure_tree")["risk_band"].mode().item() == "intermediate"


def test_one_label_leaves_nothing_to_learn(cohort):
    rules = mine(cohort, CHD | {"measure_tree": {"label": "class"}})
    assert (rules.measure_tree, rules.summary["important_measures"]) == (None, [])
    assert "nothing to learn" in rules.summary["warnings"][-1]["message"]
    assert rules.to_records(1)[0]["kept_by_measure_tree"] is None
