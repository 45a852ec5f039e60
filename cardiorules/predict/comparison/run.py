"""A whole comparison in one process. The service runs the same folds as separate tasks."""

from collections.abc import Mapping
from typing import Any

from cardiorules.errors import InputError, listed
from cardiorules.predict.comparison.design import Design
from cardiorules.predict.comparison.folds import run_fold
from cardiorules.predict.comparison.statistics import conclude
from cardiorules.readers import table_of
from cardiorules.runtime.runner import running
from cardiorules.runtime.values import Json


def compare(frames: Mapping[str, Any], spec: Mapping[str, Any], *, threads: int | None = None) -> Json:
    """Cross-validate classifiers against each other and against the Framingham score.

    Args:
        frames: The tables, in any form that `mine` takes, each under a name of your choice.
        spec: A body of `POST /v1/comparisons`, in which each `dataset_id` is one of those names.
        threads: How many to use. By default, one a core.

    Returns:
        What the API gives as a comparison's `result`.
    """
    design = Design.read(spec)
    names = [dataset.dataset_id for dataset in design.datasets]
    if not frames.keys() >= set(names):
        raise InputError("datasets", f"Each `dataset_id` must be one of {listed(frames)}.")
    tables = [table_of(frames[name]) for name in names]
    design = design.fitted_to(tables)
    with running(threads, None) as runner:
        results = [run_fold(design, fold, tables[fold.dataset], runner) for fold in design.all_folds]
    return conclude(design, results)
