"""A record's class, by a tree or by the votes of rules."""

from collections.abc import Sequence

import numpy as np

from cardiorules.predict.classifiers.voter import Voter
from cardiorules.predict.matching.truth import UNKNOWN, YES, Cells, column_of, truth_of_rules
from cardiorules.rules.tree import Tree
from cardiorules.runtime.values import Json

_MOST_DECIDING = 10


def predict_by_tree(tree: Tree, records: Sequence[Cells]) -> list[Json]:
    found = tree.predict([column_of(name, records, levels) for name, levels in tree.features], np.arange(len(records)))
    stopped_at = tree.feature[found.node].tolist()
    return [
        {"class": tree.classes[label], "score": score, "missing": [tree.features[feature].name] if feature >= 0 else []}
        for label, score, feature in zip(found.label.tolist(), found.score.tolist(), stopped_at, strict=True)
    ]


def predict_by_votes(voter: Voter, records: Sequence[Cells]) -> list[Json]:
    """As in training, a rule with an unknown condition does not vote. `missing` names what could change that."""
    rules, answers = voter.rule_table.rules, []
    columns = list(dict.fromkeys(condition.column for condition in rules.conditions))
    reads = np.zeros((len(rules), len(columns) + 1), np.float32)
    np.put_along_axis(
        reads, np.array([*(columns.index(c.column) for c in rules.conditions), -1])[rules.antecedents], 1, axis=1
    )
    for start in range(0, len(records), voter.rows_a_batch):
        batch = records[start : start + voter.rows_a_batch]
        truths = truth_of_rules(rules, batch)
        scores, deciding = voter.vote(truths == YES)
        could_decide = voter.vote(truths >= UNKNOWN)[1] & (truths == UNKNOWN)
        bearing = (could_decide.T.astype(np.float32) @ reads)[:, :-1] > 0
        for record, score, own, needed in zip(batch, scores, deciding.T, bearing.tolist(), strict=True):
            label, own = voter.label_of(score[np.newaxis])[0], np.flatnonzero(own)
            strongest = own[np.argsort(-voter.votes[own, label], kind="stable")[:_MOST_DECIDING]]
            answers.append(
                {
                    "class": voter.classes[label],
                    "score": float(score[label]),
                    "missing": [
                        name for name, bears in zip(columns, needed, strict=True) if bears and name not in record
                    ],
                    "rules": [voter.names[rule] for rule in strongest.tolist()],
                }
            )
    return answers
