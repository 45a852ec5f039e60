"""What a comparison asks for, checked against its tables and cut into folds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from marshmallow import Schema, ValidationError, fields, validate

from cardiorules.errors import InputError
from cardiorules.runtime.arrays import Flags
from cardiorules.study.fields import Count, about
from cardiorules.study.parts import OutcomeSchema
from cardiorules.study.plan import Plan
from cardiorules.study.planning import make_plan
from cardiorules.study.schema import read_spec
from cardiorules.study.spec import CLASSIFIERS
from cardiorules.tables.table import Table

JOBS: dict[str, dict[str, Any]] = {
    **{name: {"algorithm": "apriori", "classifier": name} for name in CLASSIFIERS},
    **{name: {"algorithm": "emerging", "classifier": name} for name in ("caep", "icaep")},
    "jep": {"algorithm": "emerging", "classifier": "jep", "patterns": "jumping"},
    "cpar": {"algorithm": "cn2", "classifier": "cpar"},
    "cn2": {"algorithm": "cn2"},
    "cn2_unordered": {"algorithm": "cn2", "ordered": False},
    "aq": {"algorithm": "aq"},
    **{name: {"algorithm": "c45"} for name in ("c45", "majority", "naive_bayes", "network", "framingham")},
}
"""The job behind each name. Baselines need only its rows and columns."""
TABLE_OPTIONS = [
    "include",
    "exclude",
    "categorical",
    "where",
    "one_row_per",
    "concepts",
    "cuts",
    "binning",
    "missing",
    "select_features",
    "risk_model",
]
MAX_FOLDS = 2000
_DEFAULTS = ["majority", "naive_bayes", "c45", "cba", "cmar", "cpar", "caep", "cn2"]
_FIXED = {"algorithm", "classifier", "outcome", "holdout", "where", "one_row_per", "extends", "links"}


class _Contender(fields.Field[dict[str, Any]]):
    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> dict[str, Any]:
        entry = {"name": value} if isinstance(value, str) else value
        if not isinstance(entry, dict) or str(entry.get("name")) not in JOBS:
            raise ValidationError(f"Give a name, or an object with `name` and job options. Names: {', '.join(JOBS)}.")
        if fixed := entry.keys() & _FIXED:
            raise ValidationError(f"`{min(fixed)}` cannot differ between classifiers.")
        return entry | {"label": str(entry.get("label", entry["name"]))}


class ComparedDatasetSchema(Schema):
    dataset_id = fields.String(**about("In the library, the key of a frame."), required=True)
    outcome = fields.Nested(
        OutcomeSchema, required=True, **about("Its `value` is the positive class; by default the rarer.")
    )
    options = fields.Dict(
        fields.String(validate=validate.OneOf(TABLE_OPTIONS)),
        load_default=dict,
        metadata={
            "description": "Job options about the table, such as `exclude` and `missing`.",
            "additionalProperties": True,
        },
    )


class ComparisonRequestSchema(Schema):
    datasets = fields.List(fields.Nested(ComparedDatasetSchema), required=True, validate=validate.Length(1, 50))
    classifiers = fields.List(
        _Contender(metadata={"type": ["string", "object"]}),
        load_default=None,
        validate=validate.Length(1, 30),
        **about("Names, or objects with `name`, `label` and job options. The first is the control of Bonferroni-Dunn."),
    )
    folds = Count(load_default=10, validate=validate.Range(2, 100))
    repeats = Count(load_default=1, validate=validate.Range(1, 100))
    seed = Count(load_default=0, validate=validate.Range(0, 2**32 - 1))


@dataclass(frozen=True)
class Design:
    spec: dict[str, Any]

    @classmethod
    def checked(cls, request: Mapping[str, Any], tables: Sequence[Table]) -> "Design":
        """With its defaults filled in. Every classifier's job is planned once, so that no fold refuses it later."""
        named = request["classifiers"] or [{"name": name, "label": name} for name in _DEFAULTS]
        design = cls({**request, "classifiers": named})
        if len({entry["label"] for entry in named}) < len(named):
            raise InputError("classifiers", "Give a classifier that is there twice a `label` of its own.")
        if len(design.folds) > MAX_FOLDS:
            raise InputError("repeats", f"Datasets times folds times repeats may be at most {MAX_FOLDS}.")
        scored = False
        for position, table in enumerate(tables):
            try:
                plans = [design.plan(position, entry, table) for entry in named]
            except InputError as error:
                raise type(error)(f"datasets.{position}.{error.field}", error.message) from None
            if len({len(plan.cohort.rows) for plan in plans}) > 1:
                raise InputError(
                    "classifiers", "They must see the same rows, so `missing: drop` belongs to the dataset."
                )
            if plans[0].cohort.class_sizes.max() < request["folds"]:
                raise InputError("folds", f"Dataset {position} has too few rows for this many folds.")
            scored |= applies_framingham(plans[0])
        if request["classifiers"] is None and scored:
            named.insert(0, {"name": "framingham", "label": "framingham"})
        return design

    @property
    def folds(self) -> list[dict[str, int]]:
        return [
            {"dataset": dataset, "repeat": repeat, "fold": fold}
            for dataset in range(len(self.spec["datasets"]))
            for repeat in range(self.spec["repeats"])
            for fold in range(self.spec["folds"])
        ]

    def plan(self, dataset: int, contender: Mapping[str, Any], table: Table, held: Flags | None = None) -> Plan:
        own, name = self.spec["datasets"][dataset], contender["name"]
        options = {key: value for key, value in contender.items() if key not in ("name", "label")}
        job = {"seed": self.spec["seed"], **own["options"], **JOBS[name], **options, "outcome": own["outcome"]}
        return make_plan(table, read_spec(job | {"holdout": 0 if held is None else 0.5}), held=held)


def applies_framingham(plan: Plan) -> bool:
    return plan.risk_model is not None and plan.cohort.outcome.event is not None
