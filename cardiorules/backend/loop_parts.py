"""The parts into which a running job divides a long loop, so that idle workers can take some of them.

They are rows of the job table, and a worker claims one as it claims any job. But the job never depends on them: it
works through them itself, also those that another worker has begun. They are deleted when the job ends.
"""

import base64
import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sqlalchemy import insert, select, update

from cardiorules.backend.database import Now, new_id
from cardiorules.backend.jobs import LOOP_PART, Attempt
from cardiorules.backend.records import Row
from cardiorules.backend.schema import jobs
from cardiorules.backend.store import Store
from cardiorules.runtime.arrays import Floats


@dataclass(frozen=True)
class Part:
    """Some rounds of a loop."""

    id: str
    rounds: range
    state: str
    rows: Floats | None
    """Its result, once somebody has it."""


def parts_of(store: Store, job_id: str, loop: str) -> list[Part]:
    """Read from the store the parts of a job's `loop`, in the order of their rounds."""
    finding = select(jobs.c.id, jobs.c.spec, jobs.c.state, jobs.c.result).where(jobs.c.parent_id == job_id)
    with store.database.connect() as connection:
        found = connection.execute(finding).all()
    parts = [
        Part(row.id, rounds_of(row), row.state, _from_text(row.result, len(rounds_of(row))))
        for row in found
        if row.spec["loop"] == loop
    ]
    return sorted(parts, key=lambda part: part.rounds.start)


def rounds_of(part: Row) -> range:
    """The rounds that a part's row asks for."""
    return range(*part.spec["rounds"])


def offer(attempt: Attempt, loop: str, done: Floats, rest: Sequence[range]) -> None:
    """Queue the parts of a loop, unless the attempt has lost its job.

    Args:
        attempt: The run of the job that has come to the loop.
        loop: What tells the loop from the job's others.
        done: The rows of its first rounds, which become a finished part.
        rest: The rounds of each further part.
    """
    job = attempt.job
    shared = {"tenant": job.tenant, "kind": LOOP_PART, "parent_id": job.id, "state": "queued", "result": None}
    rows = []
    now = time.time()
    for position, rounds in enumerate([range(len(done)), *rest]):
        spec = {"loop": loop, "rounds": [rounds.start, rounds.stop]}
        # Workers claim the oldest first, and so go through the rounds in order.
        rows.append(shared | {"id": new_id(), "spec": spec, "created_at": now + position / 1000})
    rows[0] |= {"state": "succeeded", "result": as_text(done)}
    with attempt.store.database.begin() as connection:
        if attempt.lock_job(connection):
            connection.execute(insert(jobs), rows)


def withdraw(store: Store, part: Part) -> bool:
    """Take a part out of the store's queue, to do it oneself. Return False if a worker was quicker."""
    taking = update(jobs).where(jobs.c.id == part.id, jobs.c.state == "queued").values(state="cancelled")
    with store.database.begin() as connection:
        return bool(connection.execute(taking).rowcount)


def record(store: Store, part: Part, rows: Floats) -> None:
    """Keep a part's `rows` in the store. A worker that is still at it then stops."""
    ending = update(jobs).where(jobs.c.id == part.id).values(state="succeeded", finished_at=Now(), result=as_text(rows))
    with store.database.begin() as connection:
        connection.execute(ending)


def as_text(rows: Floats) -> str:
    """A part's result as its row keeps it. JSON has no number for NaN or infinity."""
    return base64.b64encode(rows.astype("<f8").tobytes()).decode()


def _from_text(text: str | None, rounds: int) -> Floats | None:
    return None if text is None else np.frombuffer(base64.b64decode(text), "<f8").reshape(rounds, -1)
