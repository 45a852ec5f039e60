"""A record's class, by a tree, by points or by the votes of rules."""

from collections.abc import Sequence

import numpy as np

from cardiorules.predict.classifiers.additive.scorer import Scorer
from cardiorules.predict.classifiers.voter import Voter
from cardiorules.predict.matching.answers import Prediction
from cardiorules.predict.matching.points import predict_by_points
from cardiorules.predict.matching.truth import UNKNOWN, YES, Cells, column_of, truth_of_rules
from cardiorules.rules.covers import Conjunctions
from cardiorules.rules.tree import Tree
from cardiorules.runtime.arrays import Array

_MOST_RULES_NAMED = 10


def predict(predictor: Tree | Scorer | Voter | None, records: Sequence[Cells]) -> Sequence[Prediction | None]:
    """Each record's prediction by a rule set's predictor, or None for each if it has no predictor."""
    if predictor is None:
        return [None] * len(records)
    if isinstance(predictor, Tree):
        return predict_by_tree(predictor, records)
    if isinstance(predictor, Scorer):
        return predict_by_points(predictor, records)
    return predict_by_votes(predictor, records)


def predict_by_tree(tree: Tree, records: Sequence[Cells]) -> list[Prediction]:
    """Each record's prediction by the tree. `missing` names the first column that the tree needed and lacked."""
    columns = [column_of(name, records, levels) for name, levels, _ in tree.features]
    predicted = tree.predict(columns, np.arange(len(records)))
    lacked_features = tree.feature[predicted.node].tolist()
    return [
        {
            "class": tree.classes[label],
            "score": score,
            "missing": [tree.features[feature].name] if feature >= 0 else [],
        }
        for label, score, feature in zip(
            predicted.label.tolist(), predicted.score.tolist(), lacked_features, strict=True
        )
    ]


def predict_by_votes(voter: Voter, records: Sequence[Cells]) -> list[Prediction]:
    """Each record's prediction by the voter.

    As in training, a rule with an unknown condition does not vote. `missing` names the columns that could change that.
    """
    rules = voter.rule_table.rules
    columns = columns_of(rules)
    column_use = _column_use(rules, columns)
    predictions = []
    for start in range(0, len(records), voter.rows_a_batch):
        batch = records[start : start + voter.rows_a_batch]
        predictions += _predict_batch(voter, batch, columns, column_use)
    return predictions


def columns_of(rules: Conjunctions) -> list[str]:
    """The columns that the rules' conditions test, each once."""
    return list(dict.fromkeys(condition.column for condition in rules.conditions))


def _column_use(rules: Conjunctions, columns: list[str]) -> Array:
    """By rule and column, 1 where the rule tests the column."""
    # The padding of short antecedents, -1, goes to a spare last column.
    column_of_condition = np.array([*(columns.index(condition.column) for condition in rules.conditions), -1])
    use = np.zeros((len(rules), len(columns) + 1), np.float32)
    np.put_along_axis(use, column_of_condition[rules.antecedents], 1, axis=1)
    return use[:, :-1]


def _predict_batch(voter: Voter, records: Sequence[Cells], columns: list[str], column_use: Array) -> list[Prediction]:
    truths = truth_of_rules(voter.rule_table.rules, records)
    scores, deciding = voter.vote(truths == YES)
    labels = voter.label_of(scores).tolist()

    # An undecided rule matters if it would decide, were all the undecided rules to hold.
    _, would_decide = voter.vote(truths >= UNKNOWN)
    rule_matters = would_decide & (truths == UNKNOWN)
    column_matters = (rule_matters.T.astype(np.float32) @ column_use > 0).tolist()

    predictions: list[Prediction] = []
    for position, (record, label) in enumerate(zip(records, labels, strict=True)):
        deciding_rules = np.flatnonzero(deciding[:, position])
        by_strength = np.argsort(-voter.votes[deciding_rules, label], kind="stable")
        strongest = deciding_rules[by_strength[:_MOST_RULES_NAMED]].tolist()
        mattering = zip(columns, column_matters[position], strict=True)
        predictions.append(
            {
                "class": voter.classes[label],
                "score": float(scores[position, label]),
                "missing": [name for name, matters in mattering if matters and name not in record],
                "rules": [voter.names[rule] for rule in strongest],
            }
        )
    return predictions
