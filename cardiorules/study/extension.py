"""Streaming features: a job that extends a rule set, because the same rows have gained columns."""

from dataclasses import replace

from cardiorules.errors import InputError
from cardiorules.results.ruleset import RuleSet
from cardiorules.study.schema import read_spec
from cardiorules.study.spec import Spec
from cardiorules.tables.table import Table

_SEARCH_OPTIONS = [
    "outcome",
    "where",
    "one_row_per",
    "concepts",
    "binning",
    "hierarchy",
    "min_support",
    "min_confidence",
    "min_patients",
    "max_conditions",
    "holdout",
    "seed",
    "classifier",
    "patterns",
    "min_growth",
    "item_alpha",
    "support_base",
]


def continuing(earlier: RuleSet, spec: Spec, table: Table) -> Spec:
    """The job with the earlier one's search options, once it is sure that the old patterns still hold."""
    before, now, old = earlier.summary["spec"], spec.to_json(), list(earlier.vocabulary.levels)
    if "streaming" not in earlier.summary or spec.algorithm != "emerging":
        raise InputError("extends", "Only an `emerging` job can extend, and only a rule set that `emerging` made.")
    for job in (before, now):
        if job["missing"] != "keep" or job["select_features"]:
            raise InputError(
                "extends", "With `missing` or `select_features`, new columns change the old patterns. Run afresh."
            )
    if not table.position.keys() >= set(old) or table.digest(old) != earlier.summary["streaming"]["digest"]:
        raise InputError(
            "extends", "This dataset does not have the earlier one's rows and columns, unchanged and in order."
        )
    unset = read_spec({"algorithm": "emerging", "outcome": {"column": ""}}).to_json() | {"outcome": None}
    if now["outcome"]:
        now["outcome"] = now["outcome"] | {"column": table.find(now["outcome"]["column"], "outcome.column")}
    for option in _SEARCH_OPTIONS:
        if now[option] not in (unset[option], before[option]):
            raise InputError(option, f"The earlier job had {before[option]!r}. Leave this out, or run afresh.")
    for option in ("exclude", "categorical", "cuts"):
        for name in now[option]:
            column = table.find(name, option)
            same = column in before[option] and (option != "cuts" or now[option][name] == before[option][column])
            if column in earlier.vocabulary.levels and not same:
                raise InputError(option, f"{column!r} was in the earlier job, so its treatment cannot change.")
    kept = {option: before[option] for option in _SEARCH_OPTIONS}
    return replace(
        spec,
        **{option: value for option, value in kept.items() if option not in spec.options},
        include=now["include"] or ("all" if before["include"] == "all" else None),
        exclude=[*before["exclude"], *now["exclude"]],
        categorical=[*before["categorical"], *now["categorical"]],
        cuts=before["cuts"] | now["cuts"],
        options={option: kept.get(option, value) for option, value in spec.options.items()},
    )
