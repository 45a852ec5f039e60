"""The quick ways of counting, against the plain ones."""

import numpy as np
import polars as pl
import pytest
from scipy.stats import hypergeom

from cardiorules.rules.conditions import Condition
from cardiorules.rules.covers import Conjunctions
from cardiorules.rules.patient_set import PatientSet
from cardiorules.rules.patient_sums import sums_by_patient
from cardiorules.rules.totals import MANY, totals_of_many
from cardiorules.runtime.arrays import shuffled_order
from cardiorules.runtime.runner import Runner, running
from cardiorules.stats.permutation import smallest_log_p
from cardiorules.stats.regression import weighted_products
from cardiorules.tables.column import as_categories
from cardiorules.tables.table import Table


def random_rules(seed, rows, gaps):
    """Nested thresholds, so that covers grow and shrink. Gives the rules, their patients, covers and known patients."""
    random = np.random.default_rng(seed)
    values = random.integers(0, 12, (4, rows)).astype(float)
    values[:2][random.random((2, rows)) < gaps] = np.nan
    table = Table.from_frame(pl.DataFrame({f"x{at}": column for at, column in enumerate(values)}))
    labels = random.choice([-1, 0, 1, 2], rows, p=[0.05, 0.55, 0.3, 0.1]).astype(np.int32)
    cuts = [(column, op, cut) for column in range(4) for op in (">=", "<") for cut in (2, 3, 5, 9)]
    pairs = [[first, second] for first in range(0, 24, 3) for second in range(first // 8 * 8 + 8, 32)]
    antecedents = [[], *([one] for one in range(32)), *pairs]
    conditions = [Condition(f"x{column}", op, cut) for column, op, cut in cuts]
    rules = Conjunctions.numbered(conditions, antecedents, random.integers(1, 3, len(antecedents)))

    meets = np.array([values[column] >= cut if op == ">=" else values[column] < cut for column, op, cut in cuts])
    is_known = np.array([~np.isnan(values[column]) for column, _, _ in cuts])
    covers = np.array([meets[antecedent].all(axis=0) for antecedent in antecedents])
    known = np.array([is_known[antecedent].all(axis=0) for antecedent in antecedents])
    return rules, PatientSet(table, labels, 3), covers, known


@pytest.mark.parametrize(("rows", "gaps", "shuffles"), [(9, 0, 19), (70, 0.5, 1030), (700, 0, 65), (3000, 0.1, 40)])
def test_each_shuffles_smallest_p_is_scipys(rows, gaps, shuffles):
    rules, patients, covers, known = random_rules(rows, rows, gaps)
    with running(2, None) as runner:
        found = smallest_log_p(rules, patients, [1, 2], shuffles, 5, runner)

    in_slots = patients.slots[patients.slots >= 0]
    covers, known = covers[:, in_slots], known[:, in_slots]
    assert len(found) == shuffles
    for shuffle in {*range(0, shuffles, 1 + shuffles // 20), shuffles - 1}:
        dealt = patients.labels[in_slots][shuffled_order(len(in_slots), 5, stream=-1 - shuffle)]
        events = dealt == rules.classes[:, np.newaxis]
        tails = hypergeom.sf((events & covers).sum(1) - 1, known.sum(1), (events & known).sum(1), covers.sum(1))
        assert found[shuffle] == pytest.approx(np.log(np.nanmin(tails)), abs=1e-8)


@pytest.mark.parametrize("rows", [5, 700, 40_000])
def test_sums_by_patient_are_a_matrix_product(rows):
    rules, patients, covers, _ = random_rules(rows, rows, 0.1)
    random = np.random.default_rng(0)
    # Some rules come twice, and some have no weight.
    chosen = random.integers(0, len(rules), 300)
    weights = random.normal(size=(300, 3)) * (random.random((300, 3)) < 0.6)
    found = sums_by_patient(rules.take(chosen), weights, patients, Runner())
    assert found == pytest.approx(covers[chosen][:, patients.rows].T @ weights, abs=1e-9)
    assert not sums_by_patient(rules.take(chosen[:0]), weights[:0], patients, Runner()).any()


@pytest.mark.parametrize("rows", [5, 700, 5000])
def test_totals_by_rule_are_a_matrix_product(rows):
    rules, patients, covers, _ = random_rules(rows, rows, 0.1)
    covers &= patients.labels >= 0
    random = np.random.default_rng(0)
    for weights in (random.random(rows) ** 4, np.ones(rows), np.zeros(rows)):
        errors = rules.total(patients, Runner(), weights) - covers @ weights
        assert (np.abs(errors) <= 2e-10 * covers.sum(axis=1)).all()

    many = random.random((rows, MANY)).astype(np.float32)
    bits = patients.bitsets(rules.conditions, Runner())
    found = totals_of_many(rules.antecedents, bits, patients.everyone, many[patients.slots])
    assert found == pytest.approx(covers @ many.astype(float), rel=1e-5)


@pytest.mark.parametrize("numbers", [[2, 0, 1, 1], [126, 3, 3, 40], [127, 0], [-1, 5], [2**40, 1], [1, None], []])
def test_whole_numbers_become_codes_of_their_ascending_levels(numbers):
    column = as_categories(pl.Series(numbers, dtype=pl.Int64))
    assert column.levels == tuple(sorted(set(numbers) - {None}))
    assert [column.levels[code] if code >= 0 else None for code in column.values] == numbers


@pytest.mark.parametrize("fits", [1, 3, 20])
def test_weighted_products_of_few_or_many_fits(fits):
    random = np.random.default_rng(fits)
    design, weights = random.normal(size=(6, 12_000)), random.random((fits, 12_000))
    assert weighted_products(design, weights) == pytest.approx(np.einsum("ip,jp,fp->fij", design, design, weights))
