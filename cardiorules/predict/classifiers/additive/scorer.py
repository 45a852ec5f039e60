"""The additive classifier, once built: its tables of points, and the probabilities that they give."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import orjson
from scipy.special import expit, log_expit, softmax

from cardiorules.predict.classifiers.additive.points import PointsSummary, PointsTable
from cardiorules.predict.classifiers.predictor import ClassifierSummary, Predictor
from cardiorules.review.findings.terms import TermValues
from cardiorules.rules.conditions import Condition
from cardiorules.rules.patient_set import PatientSet
from cardiorules.runtime.arrays import Floats, Ints
from cardiorules.runtime.runner import Runner
from cardiorules.runtime.values import Value
from cardiorules.study.cohort import Cohort
from cardiorules.study.plan import Plan


class ScorerSummary(ClassifierSummary):
    """What a rule set's summary says of an additive classifier."""

    points: list[PointsSummary]


@dataclass(frozen=True)
class Scorer(Predictor):
    """A classifier that adds up points."""

    tables: Sequence[PointsTable]
    """Of two classes, one table for the event. Of more, one for each. None if training saw a single class."""
    classes: Sequence[Value]
    sizes: Sequence[int]

    @property
    def rule_count(self) -> int:
        return sum(len(table.terms) for table in self.tables)

    @property
    def conditions(self) -> Sequence[Condition]:
        return [condition for table in self.tables for term in table.terms for condition in term.conditions]

    def cohort_in(self, plan: Plan) -> Cohort:
        """The observed values, whatever the job fills in: a term has its own points for a gap."""
        return plan.cohort

    def score(self, patients: PatientSet, runner: Runner) -> Floats:
        values = TermValues(patients.table, patients.rows)
        totals = np.zeros((patients.size, len(self.tables)), np.int64)
        for position, table in enumerate(self.tables):
            totals[:, position] = table.totals_in(values)
            runner.advance(0)
        return self.probabilities(totals)

    def probabilities(self, totals: Ints) -> Floats:
        """The probabilities by patient and class, from the totals by patient and table."""
        is_present = np.array(self.sizes) > 0
        probabilities = np.tile(is_present.astype(np.float64), (len(totals), 1))
        labels = [table.label for table in self.tables]
        log_odds = [table.log_odds_at(total) for table, total in zip(self.tables, totals.T, strict=True)]
        if len(self.tables) == 1:
            probabilities[:, is_present] = expit(-log_odds[0])[:, np.newaxis]
            probabilities[:, labels[0]] = expit(log_odds[0])
        elif self.tables:
            # Each class's risk against the rest, divided by the sum of them all.
            probabilities[:, labels] = softmax(log_expit(np.column_stack(log_odds)), axis=1)
        return probabilities

    def describe(self, plan: Plan, runner: Runner) -> ScorerSummary:
        points = [table.summary(self.classes[table.label]) for table in self.tables]
        return {**super().describe(plan, runner), "points": points}

    def to_bytes(self) -> bytes:
        """The scorer as it is stored."""
        tables = [table.to_json() for table in self.tables]
        return orjson.dumps({"tables": tables, "classes": self.classes, "sizes": self.sizes})

    @classmethod
    def from_bytes(cls, data: bytes) -> "Scorer":
        """The scorer that `to_bytes` wrote as `data`."""
        stored = orjson.loads(data)
        return cls([PointsTable.from_json(table) for table in stored["tables"]], stored["classes"], stored["sizes"])
