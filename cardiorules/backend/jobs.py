"""Every change of a job's state.

A job is `queued` when it is submitted, and `running` once a worker claims it. From there it ends as `succeeded`,
`failed` or `cancelled`, or is handed back to the queue. The row is the truth: a job may run twice, but it ends once.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, ScalarSelect, and_, delete, exists, func, insert, select, update
from sqlalchemy.exc import IntegrityError

from cardiorules.backend import counters, rare_values, removals
from cardiorules.backend.database import Now, new_id
from cardiorules.backend.records import Idempotency, Row, made_by_same_request
from cardiorules.backend.schema import job_inputs, jobs, rulesets
from cardiorules.backend.store import Store
from cardiorules.errors import TooLargeError
from cardiorules.runtime.values import Json

ACTIVE = ("queued", "running")
ENDED = ("succeeded", "failed", "cancelled")
LOOP_PART = "rounds"
"""The kind of the parts in `loop_parts.py`. A comparison's folds are of the kind `part`."""
_SAVING_SECONDS = 600
_WORKER_LOST = {
    "code": "worker-lost",
    "field": None,
    "detail": "The job lost its worker each time it ran, most likely for want of memory. Try a smaller search.",
}


class QueueFullError(Exception):
    """The tenant already has as many waiting jobs as it may."""


def submit(
    store: Store,
    tenant: str,
    kind: str,
    spec: Json,
    inputs: Iterable[str],
    request: Idempotency,
    parts: Sequence[Json] = (),
) -> Row:
    """Queue a job.

    Args:
        store: Where to record it.
        tenant: Its owner.
        kind: `mining` or `comparison`.
        spec: Its options.
        inputs: The ids of the datasets and rule sets that it reads.
        request: The request's Idempotency-Key and digest.
        parts: The options of its parts, which run before it as jobs of their own.

    Returns:
        The new record, or that of the same request if it arrived twice at once.

    Raises:
        QueueFullError: Too many of the tenant's jobs and parts are waiting.
        TooLargeError: It has more parts than could ever wait.
    """
    if len(parts) > store.settings.max_queued_jobs:
        message = f"This has {len(parts):,} folds in all, and the queue takes {store.settings.max_queued_jobs:,}."
        raise TooLargeError("repeats", f"{message} Ask for fewer repeats, folds or datasets.")
    job_id = new_id()
    adding = insert(jobs).values(id=job_id, tenant=tenant, kind=kind, spec=spec, **request._asdict())
    input_rows = [{"job_id": job_id, "input_id": input_id} for input_id in set(inputs)]
    part_rows = [
        {"id": new_id(), "tenant": tenant, "kind": "part", "parent_id": job_id, "spec": part} for part in parts
    ]
    try:
        with store.database.begin() as connection:
            # Taking the tenant's row lock makes its submissions count one after another.
            counters.add(connection, f"submitted:{tenant}")
            job = connection.execute(adding.returning(jobs)).one()
            if _count_queued(connection, tenant) + len(parts) > store.settings.max_queued_jobs:
                raise QueueFullError
            connection.execute(insert(job_inputs), input_rows)
            if part_rows:
                connection.execute(insert(jobs), part_rows)
            return job
    except IntegrityError:
        original = made_by_same_request(store, jobs, tenant, request)
        if original is None:
            raise
        return original


def _count_queued(connection: Connection, tenant: str) -> int:
    """Count the tenant's waiting work. A comparison counts as its parts."""
    is_waiting = and_(jobs.c.state == "queued", jobs.c.kind.in_(["mining", "part"]))
    counting = select(func.count()).where(jobs.c.tenant == tenant, is_waiting)
    return connection.execute(counting).scalar_one()


def is_ready() -> ColumnElement[bool]:
    """Return the SQL condition that a job is queued and has no fold left to run."""
    part = jobs.alias()
    has_active_fold = exists().where(part.c.parent_id == jobs.c.id, part.c.kind == "part", part.c.state.in_(ACTIVE))
    return (jobs.c.state == "queued") & ~has_active_fold


def parts_of(store: Store, job: Row) -> Sequence[Row]:
    """Read the `spec` and `result` of each of a job's parts from the store."""
    with store.database.connect() as connection:
        return connection.execute(select(jobs.c.spec, jobs.c.result).where(jobs.c.parent_id == job.id)).all()


def state_of_whole(store: Store, job: Row) -> tuple[str, float]:
    """Return a job's state and progress, taking its parts in the store into account.

    A job that waits for its parts counts as running as soon as one of them has started.
    """
    if job.kind == "mining" or job.state not in ACTIVE:
        return job.state, job.progress
    over_parts = select(func.max(jobs.c.attempt), func.avg(jobs.c.progress)).where(jobs.c.parent_id == job.id)
    with store.database.connect() as connection:
        most_attempts, mean_progress = connection.execute(over_parts).one()
    state = "running" if most_attempts else job.state
    # The last hundredth is the job's own work.
    return state, 0.99 * (mean_progress or 0)


def claim(store: Store, worker: str) -> "Attempt | None":
    """Start the store's next job on the worker named `worker`, or return None if no job is ready."""
    claiming = (
        update(jobs)
        .where(jobs.c.id == _next_job_id(), jobs.c.state == "queued")
        .values(
            state="running",
            attempt=jobs.c.attempt + 1,
            worker=worker,
            started_at=Now(),
            lease_until=Now() + store.settings.lease_seconds,
        )
    )
    with store.database.begin() as connection:
        job = connection.execute(claiming.returning(jobs)).first()
    return Attempt(store, job) if job else None


def _next_job_id() -> ScalarSelect[Any]:
    """Build the query for the ready job whose turn it is.

    The tenant with the fewest running jobs goes first, and among equals the one served longest ago. Within a tenant,
    whole jobs go before parts, and older before newer.
    """
    other = jobs.alias()
    same_tenant = other.c.tenant == jobs.c.tenant
    running_count = select(func.count()).where(same_tenant, other.c.state == "running").scalar_subquery()
    last_served = select(func.coalesce(func.max(other.c.started_at), 0)).where(same_tenant).scalar_subquery()
    is_part = jobs.c.parent_id.is_not(None)
    return (
        select(jobs.c.id)
        .where(is_ready())
        .order_by(running_count, last_served, is_part, jobs.c.created_at)
        .limit(1)
        .with_for_update(skip_locked=True, of=jobs)
        .correlate(None)
        .scalar_subquery()
    )


@dataclass(frozen=True)
class Attempt:
    """One run of a job. Its changes take effect only until the job ends or is handed back."""

    store: Store
    job: Row

    @property
    def folder(self) -> str:
        """The folder for this attempt's files."""
        return _folder(self.job)

    @property
    def _still_mine(self) -> ColumnElement[bool]:
        return and_(jobs.c.id == self.job.id, jobs.c.attempt == self.job.attempt, jobs.c.state == "running")

    def renew(self, step: str | None, progress: float) -> bool:
        """Extend the lease and record the job's `step` and `progress`. Return False if the job was taken away."""
        lease_until = Now() + self.store.settings.lease_seconds
        renewing = update(jobs).where(self._still_mine).values(lease_until=lease_until, step=step, progress=progress)
        with self.store.database.begin() as connection:
            return bool(connection.execute(renewing).rowcount)

    def lock_job(self, connection: Connection) -> bool:
        """Keep the job from ending during the connection's transaction. Return False if it was taken away."""
        return bool(connection.execute(update(jobs).where(self._still_mine).values(attempt=jobs.c.attempt)).rowcount)

    def write(self, files: dict[str, bytes]) -> None:
        """Store `files`, by name, in the attempt's folder. They are removed again unless the attempt succeeds."""
        longest_attempt = self.store.settings.job_seconds + _SAVING_SECONDS
        with self.store.database.begin() as connection:
            removals.schedule(connection, self.folder, after_seconds=longest_attempt, watch_seconds=longest_attempt)
        for name, data in files.items():
            self.store.objects.put(f"{self.folder}/{name}", data)

    def succeed(self, ruleset: Json | None = None, result: Any = None) -> bool:
        """End the job as succeeded.

        Args:
            ruleset: The description of the rule set whose files were written, if the job made one.
            result: An answer small enough to keep in the job's row.

        Returns:
            False if the job was taken away first.
        """
        ruleset_id = new_id() if ruleset else None
        with self.store.database.begin() as connection:
            if _end(connection, self._still_mine, "succeeded", progress=1.0, ruleset_id=ruleset_id, result=result):
                if ruleset:
                    self._record_ruleset(connection, ruleset_id, ruleset)
                removals.unschedule(connection, self.folder)
                return True
            # An earlier call may have committed although its answer was lost.
            if self._has_recorded_ruleset(connection):
                return True
            removals.schedule(connection, self.folder)
            return False

    def fail(self, code: str, detail: str, field: str | None = None) -> None:
        """End the job as failed.

        Args:
            code: The kind of failure, for programs.
            detail: The cause and the remedy, for people.
            field: The option at fault, if one is.
        """
        with self.store.database.begin() as connection:
            _end(connection, self._still_mine, "failed", error={"code": code, "field": field, "detail": detail})

    def _record_ruleset(self, connection: Connection, ruleset_id: str | None, description: Json) -> None:
        adding = insert(rulesets).values(
            id=ruleset_id,
            tenant=self.job.tenant,
            job_id=self.job.id,
            dataset_id=self.job.spec["dataset_id"],
            folder=self.folder,
            description=description,
            rare_values=rare_values.NAMED if rare_values.LIST_FILE in description["files"] else rare_values.NONE,
        )
        connection.execute(adding)

    def _has_recorded_ruleset(self, connection: Connection) -> bool:
        recorded = select(rulesets.c.id).where(rulesets.c.job_id == self.job.id, rulesets.c.folder == self.folder)
        return connection.scalar(recorded) is not None


def cancel(connection: Connection, which: ColumnElement[bool]) -> None:
    """Cancel the unfinished jobs that meet the condition `which`, as part of the connection's transaction."""
    _end(connection, which, "cancelled")


def hand_back(store: Store, which: ColumnElement[bool], lost: bool = False) -> int:
    """Put running jobs back in the queue, and return how many there were.

    Args:
        store: Where the jobs are recorded.
        which: The condition that picks them.
        lost: Whether their worker vanished. A job that is lost `max_attempts` times fails instead.
    """
    running = which & (jobs.c.state == "running")
    losses = jobs.c.losses + int(lost)
    # With `announced_at` at zero, the next sweep announces the job.
    queueing = update(jobs).where(running).values(state="queued", losses=losses, step=None, progress=0, announced_at=0)
    with store.database.begin() as connection:
        if lost:
            _end(connection, running & (losses >= store.settings.max_attempts), "failed", error=_WORKER_LOST)
        queued = connection.execute(queueing.returning(jobs.c.id, jobs.c.attempt)).all()
        for job in queued:
            removals.schedule(connection, _folder(job))
    return len(queued)


def _end(connection: Connection, which: ColumnElement[bool], state: str, **changes: Any) -> bool:
    """Move unfinished jobs to a final state, and say if there were any."""
    ending = (
        update(jobs).where(which, jobs.c.state.in_(ACTIVE)).values(state=state, finished_at=Now(), step=None, **changes)
    )
    ended = connection.execute(ending.returning(jobs.c.id, jobs.c.attempt, jobs.c.parent_id, jobs.c.kind)).all()
    for job in ended:
        if job.parent_id is None:
            counters.add(connection, f"jobs:{state}")
        if state != "succeeded" and job.attempt > 0:
            removals.schedule(connection, _folder(job))
    if mining_ids := [job.id for job in ended if job.kind == "mining"]:
        connection.execute(delete(jobs).where(jobs.c.parent_id.in_(mining_ids)))
    if state == "failed" and (unhelped_ids := [job.parent_id for job in ended if job.kind == LOOP_PART]):
        # Helpers would fail at the other parts too, perhaps each time for want of memory. The job does them itself.
        _end(connection, jobs.c.parent_id.in_(unhelped_ids) & (jobs.c.state == "queued"), "cancelled")
    if ended and state != "succeeded":
        # When a fold fails or is cancelled, so is its parent. When a parent is, its other parts are cancelled.
        parent_ids = [job.parent_id for job in ended if job.kind == "part"]
        _end(connection, jobs.c.id.in_(parent_ids), state, **changes)
        ended_ids = [job.id for job in ended]
        _end(connection, jobs.c.parent_id.in_(ended_ids), "cancelled")
    return bool(ended)


def _folder(job: Row) -> str:
    return f"rulesets/{job.id}-{job.attempt}"
