"""What a comparison asks for, checked against its tables and cut into folds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, NamedTuple

from marshmallow import Schema, ValidationError, fields, post_load, validate

from cardiorules.errors import InputError
from cardiorules.predict.comparison.contenders import CONTENDERS, Contender
from cardiorules.runtime.arrays import Flags
from cardiorules.runtime.values import Json, as_json
from cardiorules.study.fields import Count, about, checked
from cardiorules.study.outcome_option import OutcomeOption, OutcomeSchema
from cardiorules.study.plan import Plan
from cardiorules.study.planning import make_plan
from cardiorules.tables.table import Table

TABLE_OPTIONS = [
    *("include", "exclude", "categorical", "where", "one_row_per", "distinct_patients", "concepts"),
    *("cuts", "binning", "missing", "select_features", "risk_model"),
]
MAX_FOLDS = 2000
_DEFAULT_CONTENDERS = ["majority", "naive_bayes", "additive", "c45", "cba", "cmar", "cpar", "caep", "cn2"]
_SAME_FOR_ALL = {"algorithm", "classifier", "outcome", "holdout", "where", "one_row_per", "extends", "links"}


@dataclass(frozen=True)
class Entry:
    """One of the classifiers that a comparison names."""

    name: str
    label: str
    options: Json
    """Job options for it alone."""

    @property
    def contender(self) -> Contender:
        return CONTENDERS[self.name]

    def to_json(self) -> Json:
        return {"name": self.name, "label": self.label, **as_json(self.options)}


@dataclass(frozen=True)
class ComparedDataset:
    """One of the tables that a comparison names."""

    dataset_id: str
    outcome: OutcomeOption
    options: Json
    """Job options for every classifier."""


class Fold(NamedTuple):
    """One part of a comparison, which can run by itself. Each field is a position."""

    dataset: int
    repeat: int
    fold: int


class _EntryField(fields.Field[Entry]):
    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> Entry:
        sent = {"name": value} if isinstance(value, str) else value
        if not isinstance(sent, dict) or str(sent.get("name")) not in CONTENDERS:
            names = ", ".join(CONTENDERS)
            raise ValidationError(f"Give a name, or an object with `name` and job options. Names: {names}.")
        if fixed := sent.keys() & _SAME_FOR_ALL:
            raise ValidationError(f"`{min(fixed)}` cannot differ between classifiers.")
        options = {key: inner for key, inner in sent.items() if key not in ("name", "label")}
        return Entry(sent["name"], str(sent.get("label", sent["name"])), options)


def _refuse_follow_up(outcome: OutcomeOption) -> None:
    if outcome.times:
        message = "A comparison cannot use follow-up time, and would take censored patients as free of the event."
        raise ValidationError({"time": [message]})


class ComparedDatasetSchema(Schema):
    dataset_id = fields.String(**about("In the library, the key of a frame."), required=True)
    outcome = fields.Nested(
        OutcomeSchema,
        required=True,
        validate=_refuse_follow_up,
        **about("Its `value` is the positive class; by default the rarer. `time` is refused."),
    )
    options = fields.Dict(
        fields.String(validate=validate.OneOf(TABLE_OPTIONS)),
        load_default=dict,
        metadata={
            "description": "Job options about the table, such as `exclude` and `missing`.",
            "additionalProperties": True,
        },
    )

    @post_load
    def _build(self, data: Json, **_: Any) -> ComparedDataset:
        return ComparedDataset(**data)


class ComparisonRequestSchema(Schema):
    datasets = fields.List(fields.Nested(ComparedDatasetSchema), required=True, validate=validate.Length(1, 50))
    classifiers = fields.List(
        _EntryField(metadata={"type": ["string", "object"]}),
        load_default=None,
        validate=validate.Length(1, 30),
        **about("Names, or objects with `name`, `label` and job options. The first is the control of Bonferroni-Dunn."),
    )
    folds = Count(load_default=10, validate=validate.Range(2, 100))
    repeats = Count(load_default=1, validate=validate.Range(1, 100))
    seed = Count(load_default=0, validate=validate.Range(0, 2**32 - 1))


@dataclass(frozen=True)
class Design:
    """A seeded, repeated, stratified cross-validation of some classifiers on some tables."""

    datasets: Sequence[ComparedDataset]
    classifiers: Sequence[Entry]
    """Empty until `fitted_to` has chosen the default ones."""
    folds: int
    repeats: int
    seed: int

    @classmethod
    def from_loaded(cls, loaded: Json) -> "Design":
        """The design of a body that `ComparisonRequestSchema` has loaded."""
        return cls(loaded["datasets"], loaded["classifiers"] or [], loaded["folds"], loaded["repeats"], loaded["seed"])

    @classmethod
    def read(cls, body: Mapping[str, Any]) -> "Design":
        """Check the body of a request, or one that was stored."""
        return cls.from_loaded(checked(ComparisonRequestSchema(), body))

    @property
    def all_folds(self) -> list[Fold]:
        """Every part, in the order in which their results are concluded."""
        positions = product(range(len(self.datasets)), range(self.repeats), range(self.folds))
        return [Fold(*position) for position in positions]

    def fitted_to(self, tables: Sequence[Table]) -> "Design":
        """With its defaults filled in. Each job is planned once on its table, so that no fold refuses it later."""
        entries = list(self.classifiers) or [Entry(name, name, {}) for name in _DEFAULT_CONTENDERS]
        if len({entry.label for entry in entries}) < len(entries):
            raise InputError("classifiers", "Give a classifier that is there twice a `label` of its own.")
        if len(self.datasets) * self.repeats * self.folds > MAX_FOLDS:
            raise InputError("repeats", f"Datasets times folds times repeats may be at most {MAX_FOLDS}.")

        plans = [self._checked_plan(dataset, entries, table) for dataset, table in enumerate(tables)]
        score = Entry("framingham", "framingham", {})
        if not self.classifiers and any(map(score.contender.applies_to, plans)):
            entries.insert(0, score)
        return replace(self, classifiers=entries)

    def _checked_plan(self, dataset: int, entries: Sequence[Entry], table: Table) -> Plan:
        """The first entry's plan on one table, once all are known to run on it."""
        try:
            plans = [self.plan(dataset, entry, table) for entry in entries]
        except InputError as error:
            raise type(error)(f"datasets.{dataset}.{error.field}", error.message) from None
        if len({len(plan.cohort.rows) for plan in plans}) > 1:
            raise InputError("classifiers", "They must see the same rows, so `missing: drop` belongs to the dataset.")
        if plans[0].cohort.class_sizes.max() < self.folds:
            raise InputError("folds", f"Dataset {dataset} has too few rows for this many folds.")
        return plans[0]

    def plan(self, dataset: int, entry: Entry, table: Table, held: Flags | None = None) -> Plan:
        """The job of one classifier on the table at position `dataset`, with the `held` rows of a fold kept back."""
        compared = self.datasets[dataset]
        shared = {"seed": self.seed, **compared.options, "outcome": as_json(compared.outcome)}
        # Any share above 0 turns the holdout on; `held` then says which rows.
        spec = entry.contender.job(shared | {"holdout": 0 if held is None else 0.5}, entry.options)
        return make_plan(table, spec, held=held)
