"""What each kind of job computes."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from cardiorules.backend import datasets, erasure, jobs, rulesets, schema
from cardiorules.backend.records import Row, find
from cardiorules.backend.store import Store
from cardiorules.pipeline import run
from cardiorules.predict.comparison.design import Design, Fold
from cardiorules.predict.jobs import read_job
from cardiorules.runtime.runner import Progress, running
from cardiorules.runtime.values import Json
from cardiorules.study.planning import make_plan
from cardiorules.tables.table import Table


@dataclass(frozen=True)
class Product:
    """What a job leaves: a rule set with its files, or a result small enough for the job's row."""

    files: dict[str, bytes] = field(default_factory=dict)
    ruleset: Json | None = None
    result: Any = None


def _mine(store: Store, job: Row, progress: Progress) -> Product:
    body = dict(job.spec)
    dataset_id = body.pop("dataset_id")
    spec = read_job(body)
    with running(store.settings.threads, progress) as runner:
        runner.step("preparing", until=0.05)
        linked = rulesets.linked_by(store, job.tenant, spec.algorithm.linked_tables)
        inherited = erasure.inherited_by(store, job.tenant, spec.algorithm)
        earlier = rulesets.earlier_job(store, job.tenant, spec.algorithm)
        table = _table(store, job, dataset_id)
        linked_tables = {name: _table(store, job, dataset.id) for name, dataset in linked.items()}
        tables = [table, *linked_tables.values()]
        with erasure.errors_without_rare_values(tables):
            ruleset = run(make_plan(table, spec, linked_tables, earlier), runner)
    ruleset = ruleset.named(find(store, schema.datasets, job.tenant, dataset_id, "dataset_id").name)
    files = ruleset.to_files()
    description = erasure.set_rare_values_apart(files, dict(ruleset.summary), tables, inherited)
    return Product(files, description)


def _run_fold(store: Store, job: Row, progress: Progress) -> Product:
    # scikit-learn and scipy.stats take seconds to import, which a worker that only mines need not pay.
    from cardiorules.predict.comparison.folds import run_fold

    design = Design.read(find(store, schema.jobs, job.tenant, job.parent_id).spec)
    fold = Fold(**job.spec)
    table = _table(store, job, design.datasets[fold.dataset].dataset_id)
    with running(store.settings.threads, progress) as runner, erasure.errors_without_rare_values([table]):
        return Product(result=run_fold(design, fold, table, runner))


def _conclude(store: Store, job: Row, _progress: Progress) -> Product:
    from cardiorules.predict.comparison.statistics import conclude

    design = Design.read(job.spec)
    result_of = {Fold(**part.spec): part.result for part in jobs.parts_of(store, job)}
    return Product(result=conclude(design, [result_of[fold] for fold in design.all_folds]))


def _table(store: Store, job: Row, dataset_id: str) -> Table:
    dataset = find(store, schema.datasets, job.tenant, dataset_id, "dataset_id")
    return datasets.load_table(store, dataset)


TASKS: dict[str, Callable[[Store, Row, Progress], Product]] = {
    "mining": _mine,
    "part": _run_fold,
    "comparison": _conclude,
}
