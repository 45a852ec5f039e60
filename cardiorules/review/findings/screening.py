"""A quick look at every mined conjunction: how many more events does it have than a model expects?

The patients are laid out by their expected events and their outcome, so that all in one word of a bitset have about
the same residual. A rule's sum of residuals then costs no more than counting it.
"""

from collections.abc import Callable

import numpy as np

from cardiorules.review.findings.model import Model, TermBatch
from cardiorules.review.findings.terms import Term
from cardiorules.rules.bitsets import find_cover
from cardiorules.rules.conditions import Condition
from cardiorules.rules.covers import Conjunctions
from cardiorules.rules.patient_set import PatientSet
from cardiorules.runtime.arrays import Codes, Floats, Words
from cardiorules.runtime.compiled import kernel, popcount
from cardiorules.runtime.runner import Runner

_PATIENTS_A_STRATUM = 200
_MOST_STRATA = 64
_MOST_GAP_TERMS = 10


def excess_z_scores(rules: Conjunctions, model: Model, runner: Runner) -> Floats:
    """For each rule, roughly, its events less those that the model expects, in standard errors."""
    model = _allowing_for_gaps(model, rules)
    fit = model.fit
    values = model.values
    strata = int(np.clip(len(values.rows) // _PATIENTS_A_STRATUM, 2, _MOST_STRATA))
    # Rounded, so that patients with the same terms tie whatever their outcome.
    expected = (model.regression.had_event - fit.residuals).round(12)
    edges = np.unique(np.quantile(expected, np.arange(1, strata) / strata))
    # A value on an edge, which many patients may share, gets a stratum of its own.
    stratum = np.searchsorted(edges, expected, "left") + np.searchsorted(edges, expected, "right")
    is_shared = np.bincount(stratum)[stratum] >= _PATIENTS_A_STRATUM // 4
    stratum = np.where(is_shared, stratum, stratum // 2 * 2)
    _, cell = np.unique(2 * stratum + model.regression.had_event, return_inverse=True)

    sizes = np.bincount(cell)
    mean_residuals = np.bincount(cell, fit.residuals) / sizes
    mean_variances = np.bincount(cell, fit.variances) / sizes
    labels = np.full(values.table.rows, -1, np.int32)
    labels[values.rows] = cell

    excess = np.zeros(len(rules))
    variance = np.zeros(len(rules))

    def prepare(part: PatientSet, bits: Words) -> Callable[[slice], None]:
        words = np.diff(part.offsets)
        by_word = np.repeat(mean_residuals, words), np.repeat(mean_variances, words)
        return lambda chosen: _add_sums(
            rules.antecedents[chosen], bits, part.everyone, *by_word, excess[chosen], variance[chosen]
        )

    rules.scan(PatientSet(values.table, labels, len(sizes)), runner, prepare)
    share = variance / fit.variances.sum()
    return np.asarray(excess / np.sqrt((variance * (1 - share)).clip(0) + 1))


def _allowing_for_gaps(model: Model, rules: Conjunctions) -> Model:
    """The model with the gaps that go with the outcome, whose columns' rules would otherwise crowd out all others."""
    values = model.values
    names = dict.fromkeys(condition.column for condition in rules.conditions)
    measured = [Term((Condition(name, "known", True),)) for name in names if values.table.has_unknowns(name)]
    if not measured:
        return model
    strengths = np.abs(TermBatch(values, measured, with_gaps=False).z_scores(model))
    telling = [position for position in np.argsort(-strengths)[:_MOST_GAP_TERMS] if strengths[position] > 3]
    return model.having(model.terms, [values.gaps(measured[position]) for position in telling]) if telling else model


@kernel
def _add_sums(
    antecedents: Codes,
    bits: Words,
    everyone: Words,
    residual_of_word: Floats,
    variance_of_word: Floats,
    excess: Floats,
    variance: Floats,
) -> None:
    cover = np.empty(len(everyone), np.uint64)
    cover_excess = 0.0
    cover_variance = 0.0
    for rule in range(len(antecedents)):
        if find_cover(antecedents, rule, bits, everyone, cover):
            cover_excess = 0.0
            cover_variance = 0.0
            for word in range(len(cover)):
                patients = popcount(cover[word])
                cover_excess += patients * residual_of_word[word]
                cover_variance += patients * variance_of_word[word]
        excess[rule] += cover_excess
        variance[rule] += cover_variance
