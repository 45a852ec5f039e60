"""What can take part in a comparison. Each learns from a fold's mined rows, and predicts its held-out rows."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from cardiorules.miners.apriori.algorithm import Apriori
from cardiorules.miners.c45.algorithm import C45
from cardiorules.miners.covering.aq import Aq
from cardiorules.miners.covering.cn2 import Cn2
from cardiorules.miners.emerging.algorithm import Emerging
from cardiorules.miners.registry import ALGORITHMS
from cardiorules.predict.classifiers.registry import CLASSIFIERS, build_classifier
from cardiorules.predict.comparison import baselines
from cardiorules.rules.covers import Conjunctions
from cardiorules.runtime.arrays import Array, Floats
from cardiorules.runtime.runner import Runner
from cardiorules.study.algorithm import Algorithm
from cardiorules.study.mined import MinedRules
from cardiorules.study.plan import Plan
from cardiorules.study.schema import JobReader
from cardiorules.study.spec import Spec


class Predicted(NamedTuple):
    """A contender's answers for the held-out rows."""

    scores: Floats
    """By row and class."""
    labels: Array
    rules: int | None


@dataclass(frozen=True, kw_only=True)
class NoSearch(Algorithm):
    """For a classifier that grows its own rules from the job's conditions, so that none need be mined first."""

    name = "this classifier"
    greedy = True

    def find(self, plan: Plan, runner: Runner) -> MinedRules:
        rules = Conjunctions.numbered([], [], [])
        return MinedRules(rules, rules.counts(plan.searched.mined, runner), family_size=None)


@dataclass(frozen=True, kw_only=True)
class NoRules(NoSearch):
    """For a baseline, which needs only the job's rows and columns."""

    name = "a baseline"
    combines_fixed_conditions = False


_READER = JobReader({**ALGORITHMS, NoSearch.name: NoSearch, NoRules.name: NoRules}, CLASSIFIERS)


@dataclass(frozen=True)
class Contender:
    """A classifier of rules: the job that makes it."""

    algorithm: type[Algorithm]
    options: Mapping[str, Any] = field(default_factory=dict)

    def job(self, shared: Mapping[str, Any], chosen: Mapping[str, Any]) -> Spec:
        """Its job, with the dataset's `shared` options under its own, and the caller's `chosen` ones over them."""
        return _READER.read({**shared, "algorithm": self.algorithm.name, **self.options, **chosen})

    def applies_to(self, plan: Plan) -> bool:
        """Whether it can take part on the plan's table."""
        return True

    def predict(self, plan: Plan, runner: Runner) -> Predicted:
        """Learn from the plan's mined rows, and predict its tested ones."""
        # To classify, a learner needs rules for every class, whichever is called positive.
        present = np.flatnonzero(plan.cohort.mined.sizes).tolist()
        plan = replace(plan, cohort=plan.cohort.aiming_at(present))
        mined = plan.spec.algorithm.find(plan, runner)
        if mined.tree:
            scores = mined.tree.tree.class_shares(list(map(plan.column, plan.predictors)), plan.searched.tested.rows)
            return Predicted(scores, scores.round(9).argmax(axis=1), mined.tree.sizes["leaves"])
        classifier = build_classifier(plan, mined, runner)
        assert classifier is not None
        scores = classifier.score(classifier.cohort_in(plan).tested, runner)
        return Predicted(scores, classifier.label_of(scores), classifier.rule_count)


@dataclass(frozen=True, kw_only=True)
class Baseline(Contender):
    """Something without rules, which rules have to beat."""

    chances: Callable[[Plan], Floats]
    needs_score: bool = False
    algorithm: type[Algorithm] = NoRules

    def applies_to(self, plan: Plan) -> bool:
        has_score = plan.risk_model is not None and plan.cohort.outcome.event is not None
        return has_score or not self.needs_score

    def predict(self, plan: Plan, runner: Runner) -> Predicted:
        scores = self.chances(plan)
        return Predicted(scores, scores.argmax(axis=1), rules=None)


CONTENDERS = {
    "additive": Contender(Apriori, {"classifier": "additive"}),
    "cba": Contender(Apriori, {"classifier": "cba"}),
    "cmar": Contender(Apriori, {"classifier": "cmar"}),
    "cpar": Contender(NoSearch, {"classifier": "cpar"}),
    # An item that says nothing alone may still be part of a strong pattern.
    "caep": Contender(Emerging, {"classifier": "caep", "item_alpha": 1}),
    "jep": Contender(Emerging, {"classifier": "jep", "patterns": "jumping"}),
    "icaep": Contender(Emerging, {"classifier": "icaep"}),
    "cn2": Contender(Cn2),
    "cn2_unordered": Contender(Cn2, {"ordered": False}),
    "aq": Contender(Aq),
    "c45": Contender(C45),
    "majority": Baseline(chances=baselines.majority),
    "naive_bayes": Baseline(chances=baselines.naive_bayes),
    "network": Baseline(chances=baselines.network),
    "framingham": Baseline(chances=baselines.framingham, needs_score=True),
}
