"""What rules have to beat. Each learns from a plan's mined rows, and gives the tested rows' chances by class."""

import numpy as np

from cardiorules.predict.comparison.network import Network
from cardiorules.rules.candidates import choose_cuts
from cardiorules.runtime.arrays import Array, Floats, with_constant
from cardiorules.stats.recalibration import recalibrate
from cardiorules.study.plan import Plan
from cardiorules.tables.column import Column
from cardiorules.tables.filling import fill

_MOST_INPUTS = 40
_MOST_ERRORS = 4000
"""Rows times outputs that the network is trained on."""


def majority(plan: Plan) -> Floats:
    """Everyone gets the classes' shares."""
    mined = plan.cohort.mined
    return np.tile(mined.sizes / mined.size, (plan.cohort.tested.size, 1))


def naive_bayes(plan: Plan) -> Floats:
    """Naive Bayes on quartiles of the numbers, with a gap as a level of its own."""
    # scikit-learn takes seconds to import, which the API should not pay for checking a request.
    from sklearn.naive_bayes import CategoricalNB

    mined = plan.cohort.mined
    codes = []
    for column in _cell_columns(plan):
        levels = column.values
        if column.levels is None:
            levels = np.digitize(column.values, choose_cuts(column.values[mined.rows], ()))
        codes.append(np.where(column.known, levels.astype(np.int64) + 1, 0))
    if not codes:
        return majority(plan)
    cells = np.column_stack(codes)
    model = CategoricalNB(min_categories=cells.max(axis=0) + 1).fit(cells[mined.rows], mined.labels[mined.rows])
    return _for_all_classes(model.predict_proba(cells[plan.cohort.tested.rows]), model.classes_, plan)


def network(plan: Plan) -> Floats:
    """A small neural network, with one output for two classes and otherwise one a class."""
    mined = plan.cohort.mined
    random = np.random.default_rng(plan.spec.seed)
    inputs = _network_inputs(plan)
    present = np.flatnonzero(mined.sizes)
    outputs = present[1:] if len(present) == 2 else present
    rows = random.permutation(mined.rows)[: _MOST_ERRORS // len(outputs)]
    trained = Network.trained(inputs[rows], mined.labels[rows, np.newaxis] == outputs, random)

    chances = trained.outputs(inputs[plan.cohort.tested.rows])
    if len(present) == 2:
        return _for_all_classes(np.hstack([1 - chances, chances]), present, plan)
    return _for_all_classes(chances / chances.sum(axis=1, keepdims=True), present, plan)


def framingham(plan: Plan) -> Floats:
    """The score, recalibrated on the training rows, since its outcome is rarely the table's.

    Those whom it cannot score get the training rate.
    """
    outcome = plan.cohort.outcome
    risk = plan.score_patients()
    risks = risk.risks
    assert risks is not None
    assert outcome.event is not None
    chances = majority(plan)
    scored = risk.scored(plan.cohort.mined.rows)
    recalibration = recalibrate(risks[scored], outcome.labels[scored] == outcome.event)
    if recalibration:
        tested_risks = risks[plan.cohort.tested.rows]
        is_scored = ~np.isnan(tested_risks)
        of_event = recalibration.chances(tested_risks[is_scored])
        chances[is_scored, outcome.event] = of_event
        chances[is_scored, 1 - outcome.event] = 1 - of_event
    return chances


def _cell_columns(plan: Plan) -> list[Column]:
    return [plan.column(name) for name in plan.predictors if not plan.table.is_items(name)]


def _network_inputs(plan: Plan) -> Floats:
    """Standardised numbers and level flags; of many, those most correlated with a class. The last is a constant."""
    mined = plan.cohort.mined
    terms: list[Array] = []
    for column in fill(_cell_columns(plan), mined.rows, "mean_mode"):
        if not column.levels:
            terms.append(np.nan_to_num(column.values))
            continue
        commonest = np.argsort(-np.bincount(column.values[mined.rows].clip(0)))[:_MOST_INPUTS]
        # Of two levels, one flag says all.
        flagged = commonest[1:] if len(commonest) == 2 else commonest
        terms += [column.values == level for level in flagged]

    inputs = np.array(terms, np.float64).reshape(-1, plan.table.rows).T
    inputs = (inputs - inputs[mined.rows].mean(axis=0)) / (inputs[mined.rows].std(axis=0) + 1e-12)
    inputs = inputs.clip(-10, 10)
    sums_by_class = np.eye(len(mined.sizes))[mined.labels[mined.rows]].T @ inputs[mined.rows]
    relevance = (sums_by_class**2 / np.maximum(mined.sizes, 1)[:, np.newaxis]).sum(axis=0)
    return with_constant(inputs[:, np.argsort(-relevance, kind="stable")[:_MOST_INPUTS]])


def _for_all_classes(chances: Floats, classes: Array, plan: Plan) -> Floats:
    """With a column of zeros for each class that the training rows lack."""
    everything = np.zeros((len(chances), len(plan.cohort.outcome.names)))
    everything[:, classes] = chances
    return everything
