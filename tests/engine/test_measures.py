import csv
import math
import re

import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.contingency_tables import Table2x2
from statsmodels.stats.multitest import multipletests

from cardiorules.rules.counts import CELLS, Counts
from cardiorules.stats.fisher import log_p_values
from cardiorules.stats.intervals import intervals
from cardiorules.stats.measures import BY_ANY_NAME, MEASURES
from cardiorules.stats.significance import Ranked, chi_square_p
from tests.support import condition, needs_material
from tests.workloads import MATERIAL, public_table

# arules departs from the published form of the first four; the others need sub-rules.
DEPARTING = {"casualConfidence", "casualSupport", "collectiveStrength", "leastContradiction"}
NEEDING_SUBRULES = {"improvement", "boost", "LIC"}
FINITE_LIMITS = {"jMeasure", "mutualInformation", "yuleQ", "yuleY"}


def counts_of(*tables):
    return Counts(*np.array(tables, np.int64).T.copy())


def measure(name, *table):
    return MEASURES[name].of(counts_of(table))[0]


def random_tables(count, most):
    random = np.random.default_rng(most)
    return counts_of(*(most ** random.random((count, 4))).astype(int) - 1)


def oracle():
    with (MATERIAL / "reference/arules-mushroom-measures.csv").open() as file:
        return list(csv.DictReader(file))


def column(rows, name):
    return np.array([float(row[name].replace("NA", "NaN")) for row in rows])


@needs_material
def test_measures_agree_with_arules():
    rows = oracle()
    counts = counts_of(*([int(row[cell]) for cell in CELLS] for row in rows))
    names = set(list(rows[0])[7:-1])
    assert len(names) == 50
    for name in names:
        ours = BY_ANY_NAME[re.sub("(?<=[a-z])(?=[A-Z])", "_", name).lower()].of(counts)
        if name in DEPARTING | NEEDING_SUBRULES:
            continue
        theirs = column(rows, name)
        # Where arules gives NaN we give the limit; and its rounding turns one 0/0 of stdLift into infinity.
        compared = (
            ~np.isnan(theirs) if name in FINITE_LIMITS else ~np.isinf(theirs) if name == "stdLift" else slice(None)
        )
        np.testing.assert_allclose(ours[compared], theirs[compared], rtol=1e-8, atol=1e-12, err_msg=name)
    p = chi_square_p(MEASURES["chi_squared"].of(counts))
    np.testing.assert_allclose(p, column(rows, "chiSquared_p"), rtol=1e-8, atol=1e-300)


@needs_material
def test_counts_improvement_and_boost_agree_with_arules(local):
    rows = [row for row in oracle() if row["antecedent"] and not row["consequent"].startswith("stalk-root")]

    def side(text):
        return [condition(name, "=", value) for name, value in (part.split("=") for part in text.split(" & "))]

    rules = [{"antecedent": side(row["antecedent"]), "consequent": side(row["consequent"])} for row in rows]
    dataset = local.upload(public_table("mushroom.csv"))
    body = {"dataset_id": dataset["id"], "rules": rules, "missing": "absent"}
    scored = local.post("/v1/rule-scores", body)["items"]
    assert [rule["counts"] for rule in scored] == [{cell: int(row[cell]) for cell in CELLS} for row in rows]
    for name in ("improvement", "boost"):
        theirs, ours = column(rows, name), np.array([rule["measures"][name] for rule in scored], float)
        assert np.isfinite(theirs).sum() > 250
        np.testing.assert_allclose(ours[np.isfinite(theirs)], theirs[np.isfinite(theirs)], atol=1e-12)


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ((450, 50, 450, 50), [0.45, 0.9, 1, 0, 1]),
        ((10, 1, 90, 899), [0.01, 0.909, 9.09, 0.0089, 9.9]),
        ((450, 50, 50, 450), [0.45, 0.9, 1.8, 0.2, 5]),
    ],
)
def test_textbook_examples(table, expected):
    names = ["support", "confidence", "lift", "leverage", "conviction"]
    assert [measure(name, *table) for name in names] == pytest.approx(expected, rel=1e-3)


def test_measures_that_arules_lacks_or_changes():
    expected = {
        "recall": 20 / 30,
        "rule_specificity": 65 / 75,
        "diagnostic_specificity": 65 / 70,
        "accuracy": 0.85,
        "conditional_leverage": 0.8 - 0.25 * 0.3,
        "causal_confidence": (0.8 + 65 / 70) / 2,
        "least_contradiction": 15 / 30,
        "collective_strength": 0.85 / 0.6 * 0.4 / 0.15,
    }
    assert {name: measure(name, 20, 5, 10, 65) for name in expected} == pytest.approx(expected)


def test_an_empty_cell_gives_the_limit():
    assert measure("odds_ratio", 3, 4, 0, 42) == math.inf
    assert (measure("yule_q", 3, 4, 0, 42), measure("yule_y", 3, 0, 4, 42)) == (1, 1)
    assert measure("j_measure", 10, 0, 10, 20) == pytest.approx(0.25 * math.log(2))
    assert measure("mutual_information", 10, 0, 0, 30) == pytest.approx(1)


def test_large_counts_do_not_overflow():
    small, large = (20, 5, 10, 65), (2 * 10**6, 5 * 10**5, 10**6, 65 * 10**5)
    assert measure("kappa", *small) == measure("kappa", *large) == 0.625
    assert measure("chi_squared", *large) == pytest.approx(1e5 * measure("chi_squared", *small))
    assert measure("phi", 5 * 10**8, 0, 0, 5 * 10**8) == 1


@pytest.mark.parametrize("most", [4, 100, 10**8])
def test_every_measure_stays_in_its_range(most):
    counts = random_tables(1500, most)
    for one in MEASURES.values():
        values, (low, high) = one.of(counts), one.range
        assert not ((values < low - 1e-9) | (values > high + 1e-9)).any(), one.name


@pytest.mark.parametrize("most", [6, 300, 20_000])
def test_fisher_agrees_with_scipy(most):
    t = random_tables(300, most)
    t = t.take(np.flatnonzero(t.n))
    theirs = stats.hypergeom.logsf(t.n11 - 1, t.n, t.events, t.covered)
    np.testing.assert_allclose(log_p_values(*t.cells), theirs, rtol=1e-9, atol=1e-9)


def test_fisher_holds_for_a_million_rows_near_independence():
    t = counts_of(*([13_100 + 40 * step, 23_900 - 40 * step, 342_800, 620_200] for step in range(-6, 12)))
    np.testing.assert_allclose(
        np.exp(log_p_values(*t.cells)), stats.hypergeom.sf(t.n11 - 1, t.n, t.events, t.covered), rtol=1e-8
    )


def test_chi_square_and_intervals_agree_with_scipy_and_statsmodels():
    for table in np.random.default_rng(1).integers(1, 400, (40, 4)).tolist():
        square, counts = np.reshape(table, (2, 2)), counts_of(table)
        theirs, ours = stats.chi2_contingency(square, correction=False), MEASURES["chi_squared"].of(counts)
        assert (ours[0], chi_square_p(ours)[0]) == pytest.approx((theirs.statistic, theirs.pvalue))
        ends = {name: np.ravel(pair) for name, pair in intervals(counts).items()}
        assert ends["confidence"] == pytest.approx(
            stats.binomtest(table[0], sum(table[:2])).proportion_ci(method="wilson")
        )
        assert ends["relative_risk"] == pytest.approx(Table2x2(square).riskratio_confint())
        assert ends["odds_ratio"] == pytest.approx(Table2x2(square).oddsratio_confint())


def test_an_interval_holds_its_estimate_even_with_empty_cells():
    counts = random_tables(500, 5)
    for name, (low, high) in intervals(counts).items():
        estimate = MEASURES[name].of(counts)
        assert np.array_equal((low <= estimate) & (estimate <= high), ~np.isnan(estimate))


@pytest.mark.parametrize(("ours", "theirs"), [("holm", "holm"), ("bh", "fdr_bh")])
def test_corrections_agree_with_statsmodels_over_the_whole_family(ours, theirs):
    p = np.random.default_rng(2).choice(10 ** np.linspace(-7, 0, 60), 200)
    expected = multipletests(np.append(p, np.ones(800)), method=theirs)[1][:200]
    np.testing.assert_allclose(Ranked.of(np.log(p)).adjusted(ours, 1000), expected)
