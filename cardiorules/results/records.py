"""Rules in the shape that the API answers with. Only here does a rule become a Python object."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from cardiorules.rules.counts import CELLS, Counts
from cardiorules.rules.table import STAGES, TESTED, RuleTable
from cardiorules.runtime.arrays import Array
from cardiorules.runtime.values import Json
from cardiorules.stats.intervals import Interval, intervals, wilson
from cardiorules.stats.measures import MEASURES

_MINERS_OWN = ("tree_node", "list_position", "quality")


def to_records(table: RuleTable) -> list[Json]:
    columns, counts, absent = table.columns, table.counts, [None] * len(table)
    measures = {name: measure.of(counts) for name, measure in MEASURES.items()}
    judged = ~np.isnan(columns["p_adjusted"])
    tests = table.significance() | {
        "significant": np.where(judged, (columns["stage"] > TESTED).astype(object), np.array(None)),
        "p_productive": columns.get("p_productive", np.full(len(table), np.nan)),
    }
    fields = _essentials(table) | {
        "antecedent": [[c.to_json() for c in table.rules.antecedent(rule)] for rule in range(len(table))],
        "measures": _objects(measures),
        "non_finite": _non_finite(measures, len(table)),
        "intervals": _objects({name: _pairs(ends) for name, ends in intervals(counts).items()}),
        "significance": _objects(tests),
        "framingham": _framingham(table) if "mean_risk" in columns else absent,
        "kept_by_measure_tree": columns.get("kept_by_measure_tree", absent),
        **({"filled": _filled(columns)} if "filled_n11" in columns else {}),
    }
    ordered = {name: fields[name] for name in ("id", "text", "antecedent", "consequent", "counts")} | fields
    return _objects(ordered | {name: columns[name] for name in _MINERS_OWN if name in columns})


def to_brief_records(table: RuleTable) -> list[Json]:
    return _objects(_essentials(table) | {"confidence": MEASURES["confidence"].of(table.counts)})


def _essentials(table: RuleTable) -> dict[str, Any]:
    held, classes = table.holdout_counts, table.rules.classes.tolist()
    consequents = {label: [condition.to_json() for condition in table.consequents[label]] for label in set(classes)}
    return {
        "id": table.ids(),
        "text": table.texts().to_list(),
        "consequent": [consequents[label] for label in classes],
        "counts": _cells(table.counts),
        "stage": [STAGES[stage] for stage in table.columns["stage"].tolist()],
        "holdout": _holdout(held) if held else [None] * len(table),
    }


def _objects(columns: Mapping[str, Any]) -> list[Json]:
    lists = [json_values(values) if isinstance(values, np.ndarray) else values for values in columns.values()]
    return [dict(zip(columns, row, strict=True)) for row in zip(*lists, strict=True)]


def json_values(values: Array) -> Any:
    """JSON has no infinity and no NaN."""
    if values.dtype.kind == "f" and not np.isfinite(values).all():
        values = np.where(np.isfinite(values), values.astype(object), np.array(None))
    return values.tolist()


def _pairs(ends: Interval) -> Array:
    return np.column_stack(ends)


def _cells(counts: Counts) -> list[Json]:
    return _objects(dict(zip(CELLS, counts.cells, strict=True)))


def _non_finite(measures: Mapping[str, Array], count: int) -> list[dict[str, str]]:
    kinds: list[dict[str, str]] = [{} for _ in range(count)]
    for name, values in measures.items():
        for rule in np.flatnonzero(~np.isfinite(values)).tolist():
            kinds[rule][name] = "undefined" if math.isnan(values[rule]) else str(values[rule])
    return kinds


def _holdout(counts: Counts) -> list[Json]:
    confidence = MEASURES["confidence"].of(counts)
    return _objects({"counts": _cells(counts), "confidence": confidence, "interval": _pairs(wilson(counts))})


def _filled(columns: Mapping[str, Array]) -> list[Json]:
    own = {name.removeprefix("filled_"): values for name, values in columns.items() if name.startswith("filled_")}
    fields = {"counts": _objects({cell: own.pop(cell) for cell in CELLS})}
    for name in [name.removesuffix("_low") for name in own if name.endswith("_low")]:
        own[f"{name}_interval"] = _pairs((own.pop(f"{name}_low"), own.pop(f"{name}_high")))
    return _objects(fields | own)


def _framingham(table: RuleTable) -> list[Json]:
    columns, absent = table.columns, [None] * len(table)
    return _objects(
        {
            "mean_risk": columns["mean_risk"],
            "band": [table.risk_bands[band] if band >= 0 else None for band in columns["risk_band"].tolist()],
            "patients_scored": columns["patients_scored"],
            "patients_with_prior_event": columns.get("patients_with_prior_event", absent),
            "beyond_score": _beyond_score(columns) if "expected_events" in columns else absent,
        }
    )


def _beyond_score(columns: Mapping[str, Array]) -> list[Json | None]:
    fields = {
        "observed_events": np.nan_to_num(columns["observed_events"]).astype(np.int64),
        "expected_events": columns["expected_events"],
        "odds_ratio": columns["odds_ratio_given_score"],
        "interval": _pairs((columns["odds_ratio_given_score_low"], columns["odds_ratio_given_score_high"])),
        "p_value": columns["p_given_score"],
        "p_adjusted": columns["p_given_score_adjusted"],
    }
    return [None if record["expected_events"] is None else record for record in _objects(fields)]
