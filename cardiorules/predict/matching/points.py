"""A record's points, and its probabilities, by the additive classifier."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cardiorules.predict.classifiers.additive.points import PointsTerm
from cardiorules.predict.classifiers.additive.scorer import Scorer
from cardiorules.predict.matching.answers import Prediction, TermPoints
from cardiorules.predict.matching.truth import UNKNOWN, YES, Cells, column_of, truth_of
from cardiorules.runtime.arrays import Flags, Ints


class _ScoredTerm(NamedTuple):
    """One term's result in each record."""

    text: str
    points: Ints
    is_known: Flags
    lacking: list[tuple[str, Flags]]
    """Each of its columns, with the records in which the term is unknown for want of it."""

    def shown_for(self, position: int) -> TermPoints:
        return {"text": self.text, "points": int(self.points[position]), "known": bool(self.is_known[position])}


def predict_by_points(scorer: Scorer, records: Sequence[Cells]) -> list[Prediction]:
    """Each record's prediction by the scorer. An unknown term scores its training mean, and is named in `missing`."""
    terms_by_table = [[_score_term(term, records) for term in table.terms] for table in scorer.tables]
    totals = np.zeros((len(records), len(scorer.tables)), np.int64)
    lacking: dict[str, Flags] = {}
    for number, terms in enumerate(terms_by_table):
        for term in terms:
            totals[:, number] += term.points
            for name, is_lacking in term.lacking:
                lacking[name] = lacking.get(name, False) | is_lacking
    probabilities = scorer.probabilities(totals)
    table_of_label = {table.label: number for number, table in enumerate(scorer.tables)}

    predictions = []
    for position, label in enumerate(scorer.label_of(probabilities).tolist()):
        by_class = zip(scorer.classes, probabilities[position].tolist(), strict=True)
        prediction: Prediction = {
            "class": scorer.classes[label],
            "score": float(probabilities[position, label]),
            "missing": [name for name, is_lacking in lacking.items() if is_lacking[position]],
            "probabilities": [{"class": name, "probability": probability} for name, probability in by_class],
        }
        if scorer.tables:
            # Of two classes, only the event has a table.
            number = table_of_label.get(label, 0)
            prediction["points"] = {
                "class": scorer.classes[scorer.tables[number].label],
                "total": int(totals[position, number]),
                "terms": [term.shown_for(position) for term in terms_by_table[number]],
            }
        predictions.append(prediction)
    return predictions


def _score_term(term: PointsTerm, records: Sequence[Cells]) -> _ScoredTerm:
    if term.scale:
        amounts = term.scale.steps(column_of(term.scale.column, records, levels=None).values)
        lacking = [(term.scale.column, np.isnan(amounts))]
    else:
        by_condition = truth_of(term.conditions, records)
        truths = by_condition.min(axis=0)
        amounts = np.where(truths == UNKNOWN, np.nan, truths == YES)
        lacking = [
            (condition.column, (truths == UNKNOWN) & (of_condition == UNKNOWN))
            for condition, of_condition in zip(term.conditions, by_condition, strict=True)
        ]
    return _ScoredTerm(term.text, term.points_for(amounts), ~np.isnan(amounts), lacking)
