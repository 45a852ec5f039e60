"""A whole comparison in one process. The service runs the same folds as separate tasks."""

from collections.abc import Mapping
from typing import Any

from cardiorules.errors import InputError, listed
from cardiorules.predict.comparison.design import ComparisonRequestSchema, Design
from cardiorules.predict.comparison.folds import run_fold
from cardiorules.predict.comparison.statistics import conclude
from cardiorules.runtime.runner import running
from cardiorules.study.fields import checked
from cardiorules.tables.frames import as_polars
from cardiorules.tables.table import Table


def compare(frames: Mapping[str, Any], spec: Mapping[str, Any], *, threads: int | None = None) -> dict[str, Any]:
    """`spec` is the body of `POST /v1/comparisons`, each `dataset_id` being a key of `frames`."""
    request = checked(ComparisonRequestSchema(), spec)
    if any(own["dataset_id"] not in frames for own in request["datasets"]):
        raise InputError("datasets", f"Each `dataset_id` must be one of {listed(frames)}.")
    tables = [Table.from_frame(as_polars(frames[own["dataset_id"]])) for own in request["datasets"]]
    design = Design.checked(request, tables)
    with running(threads, None) as runner:
        return conclude(design, [run_fold(design, fold, tables[fold["dataset"]], runner) for fold in design.folds])
