"""What rules have to beat. Each learns from the mined rows, and gives class probabilities for the tested ones."""

import numpy as np
from scipy.optimize import least_squares
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import CategoricalNB

from cardiorules.rules.candidates import choose_cuts
from cardiorules.runtime.arrays import Array, Floats, with_constant
from cardiorules.study.plan import Plan
from cardiorules.tables.filling import fill
from cardiorules.tables.risk import score_cohort

_HIDDEN, _DECAY, _MOST_INPUTS, _MOST_ERRORS = 3, 0.3, 40, 4000


def majority(plan: Plan) -> Floats:
    mined = plan.cohort.mined
    return np.tile(mined.sizes / mined.size, (plan.cohort.tested.size, 1))


def naive_bayes(plan: Plan) -> Floats:
    """On quartiles of the numbers, with a gap as a level of its own."""
    mined, tested, codes = plan.cohort.mined, plan.cohort.tested, []
    for column in map(plan.column, _cell_columns(plan)):
        values = (
            column.values
            if column.levels is not None
            else np.digitize(column.values, choose_cuts(column.values[mined.rows], ()))
        )
        codes.append(np.where(column.known, values.astype(np.int64) + 1, 0))
    if not codes:
        return majority(plan)
    table = np.column_stack(codes)
    model = CategoricalNB(min_categories=table.max(axis=0) + 1).fit(table[mined.rows], mined.labels[mined.rows])
    return _for_all_classes(model.predict_proba(table[tested.rows]), model.classes_, plan)


def network(plan: Plan) -> Floats:
    """One hidden layer of three tanh units, by Levenberg-Marquardt on squared error with weight decay."""
    mined, random = plan.cohort.mined, np.random.default_rng(plan.spec.seed)
    inputs, present = _network_inputs(plan), np.flatnonzero(mined.sizes)
    outputs = present[1:] if len(present) == 2 else present
    rows = random.permutation(mined.rows)[: _MOST_ERRORS // len(outputs)]
    x, wanted = inputs[rows], mined.labels[rows, np.newaxis] == outputs
    inner = _HIDDEN * x.shape[1]
    size = inner + len(outputs) * (_HIDDEN + 1)

    def forward(weights: Floats, x: Floats) -> tuple[Floats, Floats, Floats]:
        hidden, outer = (
            with_constant(np.tanh(x @ weights[:inner].reshape(_HIDDEN, -1).T)),
            weights[inner:].reshape(len(outputs), -1),
        )
        return expit(hidden @ outer.T), hidden, outer

    def errors(weights: Floats) -> Floats:
        return np.concatenate([(forward(weights, x)[0] - wanted).ravel(), _DECAY * weights])

    def slopes(weights: Floats) -> Floats:
        out, hidden, outer = forward(weights, x)
        gain = out * (1 - out)
        by_inner = np.einsum("ro,oh,rh,ri->rohi", gain, outer[:, :-1], 1 - hidden[:, :-1] ** 2, x, optimize=True)
        by_outer = np.einsum("ro,op,rh->roph", gain, np.eye(len(outputs)), hidden)
        return np.vstack(
            [np.hstack([by_inner.reshape(out.size, -1), by_outer.reshape(out.size, -1)]), _DECAY * np.eye(size)]
        )

    weights = least_squares(errors, random.normal(0, 0.3, size), slopes, method="lm", ftol=1e-4, max_nfev=40).x
    out = forward(weights, inputs[plan.cohort.tested.rows])[0]
    return _for_all_classes(
        np.hstack([1 - out, out]) if len(present) == 2 else out / out.sum(axis=1, keepdims=True), present, plan
    )


def framingham(plan: Plan) -> Floats:
    """The score, recalibrated on the training rows, since its outcome is rarely the table's. Whom it cannot score
    gets the training rate."""
    cohort, spec, event = plan.cohort, plan.spec, plan.cohort.outcome.event
    risks = score_cohort(
        plan.table, plan.concepts, cohort.outcome.labels >= 0, plan.risk_model, spec.risk_years, None
    ).risks
    assert risks is not None
    assert event is not None
    scores, chances = logit(risks.clip(1e-9, 1 - 1e-9))[:, np.newaxis], majority(plan)
    rows, scored = cohort.mined.rows[~np.isnan(risks[cohort.mined.rows])], ~np.isnan(risks[cohort.tested.rows])
    if scored.any() and len(set(labels := cohort.outcome.labels[rows])) == 2:
        chances[scored] = (
            LogisticRegression(C=1e4).fit(scores[rows], labels).predict_proba(scores[cohort.tested.rows[scored]])
        )
    return chances


def _cell_columns(plan: Plan) -> list[str]:
    return [name for name in plan.predictors if not plan.table.is_items(name)]


def _network_inputs(plan: Plan) -> Floats:
    """Standardised numbers and level flags; of many, those most correlated with a class. The last is a constant."""
    mined, terms = plan.cohort.mined, []
    for column in fill([plan.column(name) for name in _cell_columns(plan)], mined.rows, "mean_mode"):
        common = np.argsort(-np.bincount(column.values[mined.rows].clip(0)))[:_MOST_INPUTS] if column.levels else ()
        terms += (
            [column.values == level for level in common[len(common) == 2 :]]
            if column.levels
            else [np.nan_to_num(column.values)]
        )
    inputs = np.array(terms, np.float64).reshape(-1, plan.table.rows).T
    inputs = (inputs - inputs[mined.rows].mean(axis=0)) / (inputs[mined.rows].std(axis=0) + 1e-12)
    inputs = inputs.clip(-10, 10)
    by_class = np.eye(len(mined.sizes))[mined.labels[mined.rows]].T @ inputs[mined.rows]
    relevance = (by_class**2 / np.maximum(mined.sizes, 1)[:, np.newaxis]).sum(axis=0)
    return with_constant(inputs[:, np.argsort(-relevance, kind="stable")[:_MOST_INPUTS]])


def _for_all_classes(chances: Floats, classes: Array, plan: Plan) -> Floats:
    everything = np.zeros((len(chances), len(plan.cohort.outcome.names)))
    everything[:, classes] = chances
    return everything


BASELINES = {"majority": majority, "naive_bayes": naive_bayes, "network": network, "framingham": framingham}
