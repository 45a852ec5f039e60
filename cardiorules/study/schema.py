"""From a request body to a `Spec`. The schema derives from the options that `Spec` and each `Algorithm` declare."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from marshmallow import Schema

from cardiorules.errors import InputError
from cardiorules.runtime.values import Json
from cardiorules.study.algorithm import Algorithm
from cardiorules.study.fields import AnyField, about, checked, choice, options_of
from cardiorules.study.outcome_option import refuse_follow_up
from cardiorules.study.spec import ClassifierTraits, Spec


class JobReader:
    """Reads jobs for a given set of algorithms and classifiers, each by its name."""

    def __init__(self, algorithms: Mapping[str, type[Algorithm]], classifiers: Mapping[str, ClassifierTraits]) -> None:
        self._algorithms = algorithms
        self._classifiers = classifiers

    def fields(self) -> dict[str, AnyField]:
        """Every option of a job, with the field that checks and describes it."""
        usual = about("How rules are found. `apriori` suits most questions, and `given` tests rules that you have.")
        declared: dict[str, AnyField] = {"algorithm": choice(*self._algorithms, required=True, **usual)}
        declared |= options_of(Spec)
        declared["classifier"] = choice(
            *self._classifiers, load_default=None, **about("Also build this classifier, for `/matches`.")
        )
        for algorithm in self._algorithms.values():
            declared |= options_of(algorithm)
        return declared

    def read(self, body: Mapping[str, Any]) -> Spec:
        """Check a request body, and build its job. Raises `InputError`, which names the field and the remedy."""
        return self.build(checked(self._schema, body))

    def build(self, loaded: Json) -> Spec:
        """Build the job from a body that `fields` have loaded already, and check that its options go together."""
        kind = self._algorithms[loaded["algorithm"]]
        self._refuse_foreign_options(loaded, kind)
        algorithm = kind(**{name: loaded[name] for name in options_of(kind) if name in loaded})
        classifier = self._classifiers.get(loaded["classifier"])

        shared = {name: loaded[name] for name in options_of(Spec) if name in loaded}
        shared.setdefault("holdout", 0.5 if algorithm.greedy else 0.0)
        shared.setdefault("binning", classifier.binning if classifier else "thresholds")
        unless_inherited: Json = {"where": (), "adjust_for": (), "missing": "keep"}
        unstated = frozenset(unless_inherited.keys() - shared.keys())
        shared = unless_inherited | shared
        spec = Spec(algorithm=algorithm, classifier=classifier, unstated=unstated, **shared)

        algorithm.check_request(spec)
        _check_shared_options(spec)
        return spec

    @cached_property
    def _schema(self) -> Schema:
        return Schema.from_dict(self.fields())()

    def _refuse_foreign_options(self, loaded: Json, kind: type[Algorithm]) -> None:
        foreign = loaded.keys() - options_of(kind).keys()
        for owner in self._algorithms.values():
            for name in options_of(owner):
                if name in foreign:
                    raise InputError(name, f"This is an option of `{owner.name}`, not of `{kind.name}`.")


def _check_shared_options(spec: Spec) -> None:
    classifier = spec.classifier
    if classifier and classifier.needs_disjoint_cells and spec.binning == "thresholds":
        message = f"`{classifier.name}` describes a row by disjoint items, so it needs `intervals`."
        raise InputError("binning", message)
    if spec.algorithm.needs_outcome and spec.outcome is None:
        raise InputError("outcome", 'Name the outcome, as in {"column": "chd"}.')
    refuser = _what_reads_only_counts(spec)
    if refuser:
        refuse_follow_up(spec.outcome, refuser)
    if refuser and spec.adjust_for:
        remedy = "Use `apriori`, `subgroups` or `given`, without a classifier."
        raise InputError("adjust_for", f"`{refuser}` cannot work given other columns. {remedy}")
    if spec.correction == "permutation" and spec.alpha * (spec.permutations + 1) < 1:
        raise InputError("permutations", "Too few for any rule to reach `alpha`. Raise it above 1 / alpha.")


def _what_reads_only_counts(spec: Spec) -> str | None:
    """The name of the job's algorithm or classifier, if that can use neither follow-up nor adjusters."""
    if not spec.algorithm.takes_expected_events:
        return spec.algorithm.name
    return spec.classifier.name if spec.classifier else None
