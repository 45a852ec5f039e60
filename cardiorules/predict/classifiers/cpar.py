"""CPAR (Yin and Han 2003). It grows rules by FOIL gain, and a covered patient loses weight instead of leaving."""

from collections.abc import Iterator

import numpy as np

from cardiorules.miners.search.extensions import Extensions
from cardiorules.miners.search.space import Space
from cardiorules.predict.classifiers.coverage import votes_for_own_class
from cardiorules.predict.classifiers.voter import Voter
from cardiorules.rules.counts import Counts
from cardiorules.rules.covers import Conjunctions
from cardiorules.runtime.arrays import Floats, Ints, Words
from cardiorules.runtime.runner import Runner
from cardiorules.study.plan import Plan

_DECAY = 2 / 3
"""The share of their weight that a patient keeps when a rule covers them."""
_WEIGHT_LEFT = 0.05
"""A class is done when less than this share of its weight is left."""
_LEAST_GAIN = 0.7
_NEARLY_AS_GOOD = 0.99
"""A condition with this share of the best gain starts a further rule."""
_MOST_BRANCHES = 3
_MOST_ROUNDS = 300
_DEFAULT_MAX_CONDITIONS = 3
_LAYER_WEIGHTS = _DECAY ** np.arange(16)

Antecedent = tuple[int, ...]
"""A rule's conditions, as positions in the search space."""


def cpar(plan: Plan, _rules: Conjunctions, _counts: Counts, runner: Runner) -> Voter:
    """The CPAR classifier for the plan. It ignores the mined rules, and its own vote by their Laplace accuracy."""
    search = Extensions(Space.of(plan, runner), runner)
    antecedents: list[Antecedent] = []
    labels: list[int] = []
    for label in plan.cohort.outcome.targets:
        distinct = dict.fromkeys(_ClassLearner(plan, search, label).learn(runner))
        antecedents += distinct
        labels += [label] * len(distinct)
    rules = Conjunctions.numbered(search.space.conditions, antecedents, labels)

    patients = plan.searched.mined
    events, covered = rules.count(patients, runner)
    accuracy = (events + 1) / (covered + len(patients.sizes))
    votes = votes_for_own_class(rules, accuracy, patients)
    order = np.argsort(-accuracy, kind="stable")
    return Voter.of(rules.take(order), votes[order], "best", patients.sizes, plan.searched)


class _ClassLearner:
    """Learns the rules of one class.

    The class's patients are kept in layers of bitsets. Layer k has those whom k rules have covered, and each of them
    weighs `_LAYER_WEIGHTS[k]`. A patient of another class always weighs 1.
    """

    def __init__(self, plan: Plan, search: Extensions, label: int) -> None:
        self._search = search
        self._label = label
        self._fewest_patients = plan.floor
        self._max_conditions = plan.spec.max_conditions or _DEFAULT_MAX_CONDITIONS
        self._members = search.rows_of(label)
        self._layers = np.zeros((len(_LAYER_WEIGHTS), len(search.everyone)), np.uint64)
        self._layers[0] = self._members

    def learn(self, runner: Runner) -> Iterator[Antecedent]:
        """Grow rules in rounds, until none is worth growing or little weight is left. A rule may come twice."""
        initial_weight = np.bitwise_count(self._members).sum()
        for _ in range(_MOST_ROUNDS):
            # All the rules of a round are grown before any of them changes the weights.
            antecedents = list(self._grow(()))
            for antecedent in antecedents:
                yield antecedent
                self._move_down_a_layer(self._search.cover(antecedent))
            weight_left = np.bitwise_count(self._layers).sum(axis=1) @ _LAYER_WEIGHTS
            if not antecedents or weight_left < _WEIGHT_LEFT * initial_weight:
                return
            runner.advance(0)

    def _move_down_a_layer(self, cover: Words) -> None:
        staying = self._layers & ~cover
        arriving = np.vstack([np.zeros_like(cover), self._layers[:-1] & cover])
        self._layers = staying | arriving

    def _grow(self, antecedent: Antecedent) -> Iterator[Antecedent]:
        """The finished rules that extend this one."""
        additions = self._best_additions(antecedent)
        if antecedent and not additions:
            yield tuple(sorted(antecedent))
        for condition in additions:
            yield from self._grow((*antecedent, condition))

    def _best_additions(self, antecedent: Antecedent) -> list[int]:
        """The condition with the greatest gain and those nearly as good, or none if the rule is finished."""
        if len(antecedent) >= self._max_conditions:
            return []
        candidates, by_class = self._search.narrowings(antecedent, self._search.everyone)
        is_large_enough = by_class.sum(axis=1) >= self._fewest_patients
        candidates = candidates[is_large_enough]
        gains = self._gains(antecedent, candidates, by_class[is_large_enough])

        least_gain = max(_LEAST_GAIN, _NEARLY_AS_GOOD * gains.max(initial=0))
        best = np.argsort(-gains, kind="stable")[:_MOST_BRANCHES]
        best = best[gains[best] >= least_gain]
        return list(candidates[best].tolist())

    def _gains(self, antecedent: Antecedent, candidates: Ints, by_class: Ints) -> Floats:
        """The FOIL gain of adding each candidate condition. `by_class` counts the patients that each would leave."""
        cover = self._search.cover(antecedent)
        covered_layers = self._layers & cover
        layer_sizes = np.bitwise_count(covered_layers).sum(axis=1)
        positive_before = layer_sizes @ _LAYER_WEIGHTS
        negative_before = np.bitwise_count(cover & ~self._members).sum()

        positive = np.zeros(len(candidates))
        for layer in np.flatnonzero(layer_sizes):
            members_left = self._search.within(candidates, covered_layers[layer])[:, self._label]
            positive += _LAYER_WEIGHTS[layer] * members_left
        negative = by_class.sum(axis=1) - by_class[:, self._label]

        with np.errstate(divide="ignore", invalid="ignore"):
            log_precision = np.log(positive / (positive + negative))
            log_precision_before = np.log(positive_before / (positive_before + negative_before))
            return np.asarray(np.nan_to_num(positive * (log_precision - log_precision_before)))
