"""What each kind of job computes."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from cardiorules.backend import datasets, jobs, rulesets, schema
from cardiorules.backend.records import Row, find
from cardiorules.backend.store import Store
from cardiorules.pipeline import mine
from cardiorules.predict.comparison.design import Design
from cardiorules.runtime.runner import Progress, running
from cardiorules.tables.table import Table


@dataclass(frozen=True)
class Product:
    files: dict[str, bytes] = field(default_factory=dict)
    ruleset: dict[str, Any] | None = None
    result: Any = None


def _mine(store: Store, job: Row, progress: Progress) -> Product:
    spec = dict(job.spec)
    frame = _frame(store, job, spec.pop("dataset_id"))
    linked = {
        name: datasets.load_frame(store, own) for name, own in rulesets.linked_by(store, job.tenant, spec).items()
    }
    earlier = rulesets.extended_by(store, job.tenant, spec)
    ruleset = mine(frame, spec, linked=linked, extends=earlier, threads=store.settings.threads, progress=progress)
    files = ruleset.to_files()
    return Product(files, {"summary": ruleset.summary, "files": list(files)})


def _run_fold(store: Store, job: Row, progress: Progress) -> Product:
    # scikit-learn and scipy.stats take seconds to import, which a worker that only mines need not pay.
    from cardiorules.predict.comparison.folds import run_fold

    design = Design(find(store, schema.jobs, job.tenant, job.parent_id).spec)
    table = Table.from_frame(_frame(store, job, design.spec["datasets"][job.spec["dataset"]]["dataset_id"]))
    with running(store.settings.threads, progress) as runner:
        return Product(result=run_fold(design, job.spec, table, runner))


def _conclude(store: Store, job: Row, _progress: Progress) -> Product:
    from cardiorules.predict.comparison.statistics import conclude

    parts = sorted(
        jobs.parts_of(store, job), key=lambda part: (part.spec["dataset"], part.spec["repeat"], part.spec["fold"])
    )
    return Product(result=conclude(Design(job.spec), [part.result for part in parts]))


def _frame(store: Store, job: Row, dataset_id: str) -> pl.DataFrame:
    return datasets.load_frame(store, find(store, schema.datasets, job.tenant, dataset_id, "dataset_id"))


TASKS: dict[str, Callable[[Store, Row, Progress], Product]] = {
    "mining": _mine,
    "part": _run_fold,
    "comparison": _conclude,
}
