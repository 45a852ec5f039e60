"""What each kind of job computes."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from cardiorules.backend import datasets, erasure, jobs, loop_parts, rulesets, schema
from cardiorules.backend.jobs import Attempt
from cardiorules.backend.records import Row, find
from cardiorules.backend.store import Store
from cardiorules.errors import InputError
from cardiorules.pipeline import run
from cardiorules.predict.comparison.design import Design, Fold
from cardiorules.predict.jobs import read_job
from cardiorules.review.judging import NEGATIVE_CONTROL, negative_control
from cardiorules.runtime.runner import Loop, Progress, Runner, running
from cardiorules.runtime.values import Json
from cardiorules.study.plan import EarlierJob, Plan
from cardiorules.study.planning import make_plan
from cardiorules.study.spec import Spec
from cardiorules.tables.table import Table
from cardiorules_workers.sharing import Lead, Wake, loop_of


@dataclass(frozen=True)
class Product:
    """What a job leaves: a rule set with its files, or a result small enough for the job's row."""

    files: dict[str, bytes] = field(default_factory=dict)
    ruleset: Json | None = None
    result: Any = None


class _Inputs(NamedTuple):
    """What a mining job reads."""

    spec: Spec
    table: Table
    linked: dict[str, Table]
    earlier: EarlierJob | None

    @classmethod
    def of(cls, store: Store, job: Row) -> "_Inputs":
        body = dict(job.spec)
        dataset_id = body.pop("dataset_id")
        spec = read_job(body)
        linked = rulesets.linked_by(store, job.tenant, spec.algorithm.linked_tables)
        earlier = rulesets.earlier_job(store, job.tenant, spec.algorithm)
        linked_tables = {name: _table(store, job, dataset.id) for name, dataset in linked.items()}
        return cls(spec, _table(store, job, dataset_id), linked_tables, earlier)

    @property
    def tables(self) -> list[Table]:
        return [self.table, *self.linked.values()]

    def plan(self) -> Plan:
        return make_plan(self.table, self.spec, self.linked, self.earlier)


_loop_in_hand: dict[tuple[str, str], Loop | None] = {}
"""The loop that this process is helping with, by its job and key. It spares later parts the way to it."""


def let_go_of_loop() -> None:
    """Forget the loop that this process has been helping with, and with it the job's patients."""
    _loop_in_hand.clear()


def _mine(attempt: Attempt, progress: Progress, wake: Wake) -> Product:
    store = attempt.store
    job = attempt.job
    with running(store.settings.threads, progress, Lead(attempt, wake)) as runner:
        runner.step("preparing", until=0.05)
        inputs = _Inputs.of(store, job)
        inherited = erasure.inherited_by(store, job.tenant, inputs.spec.algorithm)
        with erasure.errors_without_rare_values(inputs.tables):
            ruleset = run(inputs.plan(), runner)
    ruleset = ruleset.named(find(store, schema.datasets, job.tenant, job.spec["dataset_id"], "dataset_id").name)
    files = ruleset.to_files()
    description = erasure.set_rare_values_apart(files, dict(ruleset.summary), inputs.tables, inherited)
    return Product(files, description)


def _help_with_loop(attempt: Attempt, progress: Progress, _wake: Wake) -> Product:
    store = attempt.store
    part = attempt.job
    key = part.spec["loop"]

    def run_job(runner: Runner) -> None:
        plan = _Inputs.of(store, find(store, schema.jobs, part.tenant, part.parent_id)).plan()
        # A negative control needs nothing of the job's own search.
        (negative_control if key.startswith(NEGATIVE_CONTROL) else run)(plan, runner)

    with running(store.settings.threads, progress) as runner:
        try:
            if (part.parent_id, key) not in _loop_in_hand:
                let_go_of_loop()
                _loop_in_hand[part.parent_id, key] = loop_of(store, part.parent_id, key, run_job, runner)
            if loop := _loop_in_hand[part.parent_id, key]:
                return Product(result=loop_parts.as_text(loop.rounds(loop_parts.rounds_of(part), runner)))
        except InputError:
            # The job's own worker will meet the same fault, and report it without any patient's value.
            _loop_in_hand[part.parent_id, key] = None
    # A part without a result is left to the job's own worker.
    return Product()


def _run_fold(attempt: Attempt, progress: Progress, _wake: Wake) -> Product:
    # scikit-learn and scipy.stats take seconds to import, which a worker that only mines need not pay.
    from cardiorules.predict.comparison.folds import run_fold

    store = attempt.store
    job = attempt.job
    design = Design.read(find(store, schema.jobs, job.tenant, job.parent_id).spec)
    fold = Fold(**job.spec)
    table = _table(store, job, design.datasets[fold.dataset].dataset_id)
    with running(store.settings.threads, progress) as runner, erasure.errors_without_rare_values([table]):
        return Product(result=run_fold(design, fold, table, runner))


def _conclude(attempt: Attempt, _progress: Progress, _wake: Wake) -> Product:
    from cardiorules.predict.comparison.statistics import conclude

    design = Design.read(attempt.job.spec)
    result_of = {Fold(**part.spec): part.result for part in jobs.parts_of(attempt.store, attempt.job)}
    return Product(result=conclude(design, [result_of[fold] for fold in design.all_folds]))


def _table(store: Store, job: Row, dataset_id: str) -> Table:
    dataset = find(store, schema.datasets, job.tenant, dataset_id, "dataset_id")
    return datasets.load_table(store, dataset)


TASKS: dict[str, Callable[[Attempt, Progress, Wake], Product]] = {
    "mining": _mine,
    jobs.LOOP_PART: _help_with_loop,
    "part": _run_fold,
    "comparison": _conclude,
}
