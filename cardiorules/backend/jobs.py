"""Every change of a job's state. The row is the truth: a job may run twice, but it finishes once."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, and_, exists, func, insert, select, update
from sqlalchemy.exc import IntegrityError

from cardiorules.backend import counters, removals
from cardiorules.backend.database import Now, new_id
from cardiorules.backend.records import Idempotency, Row, earlier
from cardiorules.backend.schema import job_inputs, jobs, rulesets
from cardiorules.backend.store import Store

ACTIVE = ("queued", "running")
ENDED = ("succeeded", "failed", "cancelled")
_LOST = {
    "code": "worker-lost",
    "field": None,
    "detail": "The job lost its worker each time it ran, most likely for want of memory. Try a smaller search.",
}


class QueueFullError(Exception):
    pass


def submit(
    store: Store,
    tenant: str,
    kind: str,
    spec: dict[str, Any],
    inputs: Iterable[str],
    request: Idempotency,
    parts: Sequence[dict[str, Any]] = (),
) -> Row:
    """`inputs` are the ids of what the job reads. Its `parts` run as jobs of their own, before it."""
    job_id, waiting = new_id(), (jobs.c.tenant == tenant, jobs.c.state == "queued", jobs.c.parent_id.is_(None))
    values = {"id": job_id, "tenant": tenant, "kind": kind, "spec": spec, **request._asdict()}
    try:
        with store.database.begin() as connection:
            # Taking the tenant's row lock makes its submissions count one after another.
            counters.add(connection, f"submitted:{tenant}")
            job = connection.execute(insert(jobs).values(values).returning(jobs)).one()
            if connection.execute(select(func.count()).where(*waiting)).scalar_one() > store.settings.max_queued_jobs:
                raise QueueFullError
            connection.execute(insert(job_inputs), [{"job_id": job_id, "input_id": one} for one in set(inputs)])
            if parts:
                shared = {"tenant": tenant, "kind": "part", "parent_id": job_id}
                connection.execute(insert(jobs), [{"id": new_id(), "spec": part, **shared} for part in parts])
            return job
    except IntegrityError:
        if twin := earlier(store, jobs, tenant, request):
            return twin
        raise


def is_ready() -> ColumnElement[bool]:
    """Queued, with no part left to run."""
    part = jobs.alias()
    return (jobs.c.state == "queued") & ~exists().where(part.c.parent_id == jobs.c.id, part.c.state.in_(ACTIVE))


def parts_of(store: Store, job: Row) -> Sequence[Row]:
    with store.database.connect() as connection:
        return connection.execute(select(jobs.c.spec, jobs.c.result).where(jobs.c.parent_id == job.id)).all()


def state_of_whole(store: Store, job: Row) -> tuple[str, float]:
    """A job's state and progress. One that waits for its parts is running as soon as they are."""
    if job.kind == "mining" or job.state not in ACTIVE:
        return job.state, job.progress
    with store.database.connect() as connection:
        summary = select(func.max(jobs.c.attempt), func.avg(jobs.c.progress)).where(jobs.c.parent_id == job.id)
        started, progress = connection.execute(summary).one()
    return "running" if started else job.state, 0.99 * (progress or 0)


def claim(store: Store, worker: str) -> "Attempt | None":
    """Take the oldest ready job of the tenant with the fewest running, and of those the one served longest ago."""
    other = jobs.alias()
    running = select(func.count()).where(other.c.tenant == jobs.c.tenant, other.c.state == "running")
    served = select(func.coalesce(func.max(other.c.started_at), 0)).where(other.c.tenant == jobs.c.tenant)
    order = running.scalar_subquery(), served.scalar_subquery(), jobs.c.parent_id.is_not(None), jobs.c.created_at
    fairest = select(jobs.c.id).where(is_ready()).order_by(*order).limit(1).with_for_update(skip_locked=True, of=jobs)
    lease_until = Now() + store.settings.lease_seconds
    changes = {"state": "running", "attempt": jobs.c.attempt + 1, "worker": worker, "lease_until": lease_until}
    with store.database.begin() as connection:
        taking = update(jobs).where(jobs.c.id == fairest.correlate(None).scalar_subquery(), jobs.c.state == "queued")
        job = connection.execute(taking.values(started_at=Now(), **changes).returning(jobs)).first()
    return Attempt(store, job) if job else None


@dataclass(frozen=True)
class Attempt:
    """One run of a job. Its changes take effect only while the job is still its own."""

    store: Store
    job: Row

    @property
    def folder(self) -> str:
        return _folder(self.job)

    @property
    def _still_mine(self) -> ColumnElement[bool]:
        return and_(jobs.c.id == self.job.id, jobs.c.attempt == self.job.attempt, jobs.c.state == "running")

    def renew(self, step: str | None, progress: float) -> bool:
        changes = {"lease_until": Now() + self.store.settings.lease_seconds, "step": step, "progress": progress}
        with self.store.database.begin() as connection:
            return bool(connection.execute(update(jobs).where(self._still_mine).values(changes)).rowcount)

    def write(self, files: dict[str, bytes]) -> None:
        with self.store.database.begin() as connection:
            removals.note(connection, self.folder, after_seconds=self.store.settings.job_seconds + 600)
        for name, data in files.items():
            self.store.objects.put(f"{self.folder}/{name}", data)

    def succeed(self, ruleset: dict[str, Any] | None = None, result: Any = None) -> bool:
        """`ruleset` describes the files that were written; `result` is for answers small enough to keep in the row."""
        ruleset_id = new_id() if ruleset else None
        with self.store.database.begin() as connection:
            if _end(connection, self._still_mine, "succeeded", progress=1.0, ruleset_id=ruleset_id, result=result):
                if ruleset:
                    origin = {
                        "tenant": self.job.tenant,
                        "job_id": self.job.id,
                        "dataset_id": self.job.spec["dataset_id"],
                    }
                    connection.execute(
                        insert(rulesets).values(id=ruleset_id, folder=self.folder, description=ruleset, **origin)
                    )
                removals.withdraw(connection, self.folder)
                return True
            # An earlier call may have committed although its answer was lost.
            if connection.scalar(
                select(rulesets.c.id).where(rulesets.c.job_id == self.job.id, rulesets.c.folder == self.folder)
            ):
                return True
            removals.note(connection, self.folder)
            return False

    def fail(self, code: str, detail: str, field: str | None = None) -> None:
        with self.store.database.begin() as connection:
            _end(connection, self._still_mine, "failed", error={"code": code, "field": field, "detail": detail})


def cancel(connection: Connection, which: ColumnElement[bool]) -> None:
    _end(connection, which, "cancelled")


def hand_back(store: Store, which: ColumnElement[bool], lost: bool = False) -> int:
    """Queue running jobs again. Only a lost one comes nearer to the cap on attempts."""
    running = which & (jobs.c.state == "running")
    changes = {"state": "queued", "losses": jobs.c.losses + int(lost), "step": None, "progress": 0, "announced_at": 0}
    with store.database.begin() as connection:
        if lost:
            _end(connection, running & (jobs.c.losses + 1 >= store.settings.max_attempts), "failed", error=_LOST)
        returned = connection.execute(
            update(jobs).where(running).values(changes).returning(jobs.c.id, jobs.c.attempt)
        ).all()
        for job in returned:
            removals.note(connection, _folder(job))
    return len(returned)


def _end(connection: Connection, which: ColumnElement[bool], state: str, **changes: Any) -> bool:
    ending = (
        update(jobs).where(which, jobs.c.state.in_(ACTIVE)).values(state=state, finished_at=Now(), step=None, **changes)
    )
    ended = connection.execute(ending.returning(jobs.c.id, jobs.c.attempt, jobs.c.parent_id)).all()
    for job in ended:
        if job.parent_id is None:
            counters.add(connection, f"jobs:{state}")
        if state != "succeeded" and job.attempt:
            removals.note(connection, _folder(job))
    if ended and state != "succeeded":
        # A job falls with any of its parts, and its other parts with it.
        _end(connection, jobs.c.id.in_([job.parent_id for job in ended if job.parent_id]), state, **changes)
        _end(connection, jobs.c.parent_id.in_([job.id for job in ended]), "cancelled")
    return bool(ended)


def _folder(job: Row) -> str:
    return f"rulesets/{job.id}-{job.attempt}"
