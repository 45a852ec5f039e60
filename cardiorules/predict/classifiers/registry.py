"""The classifiers that a job can name, and which one a job gets."""

from collections.abc import Callable
from dataclasses import dataclass

from cardiorules.predict.classifiers import coverage, cpar, patterns
from cardiorules.predict.classifiers.additive.fitting import additive
from cardiorules.predict.classifiers.predictor import Predictor
from cardiorules.predict.classifiers.voter import Voter
from cardiorules.rules.counts import Counts
from cardiorules.rules.covers import Conjunctions
from cardiorules.runtime.runner import Runner
from cardiorules.study.mined import MinedRules
from cardiorules.study.plan import Plan
from cardiorules.study.spec import ClassifierTraits

Builder = Callable[[Plan, MinedRules, Runner], Predictor]
"""Builds a classifier from a job and its rules."""


def _voting(build: Callable[[Plan, Conjunctions, Counts, Runner], Voter]) -> Builder:
    """The builder of a voter, which needs only the rules and their counts."""
    return lambda plan, mined, runner: build(plan, mined.rules, mined.counts, runner)


@dataclass(frozen=True, kw_only=True)
class Classifier(ClassifierTraits):
    """A way to make a predictor from a job."""

    build: Builder


# Those that count each matching rule as separate evidence take intervals, since nested thresholds are not separate.
_ALL = [
    Classifier(name="additive", build=additive),
    Classifier(name="cba", build=_voting(coverage.cba), binning="intervals"),
    Classifier(name="cmar", build=_voting(coverage.cmar), binning="intervals"),
    Classifier(name="cpar", build=_voting(cpar.cpar)),
    Classifier(name="caep", build=_voting(patterns.caep)),
    Classifier(name="jep", build=_voting(patterns.jep)),
    Classifier(name="icaep", build=_voting(patterns.icaep), binning="intervals", needs_disjoint_cells=True),
]
CLASSIFIERS = {classifier.name: classifier for classifier in _ALL}

_AS_THEY_STAND: dict[str, Builder] = {"list": _voting(coverage.decision_list), "set": _voting(coverage.rule_set)}


def build_classifier(plan: Plan, mined: MinedRules, runner: Runner) -> Predictor | None:
    """The classifier that the job names. If it names none, rules that are a classifier as they stand become one."""
    if plan.spec.classifier:
        build = CLASSIFIERS[plan.spec.classifier.name].build
    elif mined.predicts_as:
        build = _AS_THEY_STAND[mined.predicts_as]
    else:
        return None
    return build(plan, mined, runner)
