"""What each kind of job computes."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from cardiorules.pipeline import mine
from cardiorules.store import Store, datasets, schema
from cardiorules.store.records import Record, find
from cardiorules.work import Progress


@dataclass(frozen=True)
class Product:
    files: dict[str, bytes] = field(default_factory=dict)
    ruleset: dict[str, Any] | None = None
    result: Any = None


def _mine(store: Store, job: Record, progress: Progress) -> Product:
    spec = dict(job.spec)
    frame = datasets.load_frame(store, find(store, schema.datasets, job.tenant, spec.pop("dataset_id"), "dataset_id"))
    ruleset = mine(frame, spec, threads=store.settings.threads, progress=progress)
    files = ruleset.to_files()
    return Product(files, {"summary": ruleset.summary, "files": list(files)})


TASKS: dict[str, Callable[[Store, Record, Progress], Product]] = {"mining": _mine}
