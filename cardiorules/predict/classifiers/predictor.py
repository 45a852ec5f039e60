"""What every built classifier can do, whether it counts votes or adds up points."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TypedDict

import numpy as np

from cardiorules.rules.conditions import Condition
from cardiorules.rules.patient_set import PatientSet
from cardiorules.runtime.arrays import Array, Floats
from cardiorules.runtime.runner import Runner
from cardiorules.study.cohort import Cohort
from cardiorules.study.plan import Plan


class Accuracy(TypedDict):
    """The share of patients classified correctly. `holdout` is None where none were held out."""

    train: float
    holdout: float | None


class ClassifierSummary(TypedDict):
    """What a rule set's summary says of its classifier."""

    rules: int
    correctly_classified: Accuracy


class Predictor(ABC):
    """A built classifier."""

    sizes: Sequence[int]
    """The number of training patients in each class."""

    @property
    @abstractmethod
    def rule_count(self) -> int:
        """How many rules or terms it has."""

    @property
    @abstractmethod
    def conditions(self) -> Sequence[Condition]:
        """The conditions that it tests."""

    @abstractmethod
    def cohort_in(self, plan: Plan) -> Cohort:
        """The plan's cohort as this classifier reads it: with its gaps filled, or as it was observed."""

    @abstractmethod
    def score(self, patients: PatientSet, runner: Runner) -> Floats:
        """The scores by patient and class, in the order of `patients.rows`. A patient's add up to one."""

    def label_of(self, scores: Floats) -> Array:
        """The winning class of each row, from scores by row and class. Ties go to the larger class."""
        largest_first = np.argsort(-np.array(self.sizes), kind="stable")
        winners = scores[:, largest_first].round(12).argmax(axis=1)
        return np.asarray(largest_first[winners])

    def describe(self, plan: Plan, runner: Runner) -> ClassifierSummary:
        """Its size, and its accuracy on the plan's mined and held-out patients."""
        cohort = self.cohort_in(plan)
        train = self._accuracy(cohort.mined, runner)
        holdout = self._accuracy(cohort.tested, runner) if cohort.holdout else None
        return {"rules": self.rule_count, "correctly_classified": {"train": train, "holdout": holdout}}

    def _accuracy(self, patients: PatientSet, runner: Runner) -> float:
        predicted = self.label_of(self.score(patients, runner))
        return float(np.mean(predicted == patients.labels[patients.rows]))
