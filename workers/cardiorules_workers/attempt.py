"""One run of a job, and what each way of ending does to its row."""

import logging
import time
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from sqlalchemy.exc import DBAPIError

from cardiorules.backend import logs
from cardiorules.backend.jobs import Attempt
from cardiorules.backend.storage_errors import LostFileError, StorageError, StorageFullError
from cardiorules.errors import InputError
from cardiorules_workers.lease import Lease, LeaseLostError
from cardiorules_workers.sharing import Wake
from cardiorules_workers.tasks import TASKS, Product

Result = TypeVar("Result")

_PATIENCE_SECONDS = 120
_FIRST_PAUSE_SECONDS = 0.1
_LONGEST_PAUSE_SECONDS = 0.8
_OUT_OF_MEMORY = "The worker ran out of memory. Narrow the search."
_NO_ROOM = "The storage has no room for the rule set. Delete some data or add room, and submit the job again."
_INTERNAL_FAULT = "The job met a fault in cardiorules. The worker's log has its place, under the job's id."

log = logging.getLogger(__name__)


class _Failure(NamedTuple):
    """Why a job failed, as `Attempt.fail` takes it."""

    code: str
    detail: str
    field: str | None = None


def run_attempt(attempt: Attempt, wake: Wake = lambda _count: None) -> None:
    """Run a claimed job under its lease, and log how the attempt ended. `wake` calls other workers to its parts."""
    job = attempt.job
    started = time.monotonic()
    context_token = logs.context.set({"job_id": job.id, "attempt": job.attempt, "tenant": job.tenant})
    log.info("job started")
    try:
        with Lease(attempt) as lease:
            ending = _compute_and_record(attempt, lease, wake)
    except LeaseLostError:
        ending = "stopped"
    except (StorageError, DBAPIError):
        # The lease will run out, and the job will run again.
        log.exception("job interrupted")
        ending = "interrupted"
    seconds = round(time.monotonic() - started, 3)
    log.info("job ended", extra={"fields": {"outcome": ending, "seconds": seconds}})
    logs.context.reset(context_token)


def _compute_and_record(attempt: Attempt, lease: Lease, wake: Wake) -> str:
    """Compute the job, record its product or its failure, and return a word for how it ended."""
    result = _compute(attempt, lease, wake)
    if isinstance(result, _Failure):
        _patiently(lease, lambda: attempt.fail(result.code, result.detail, result.field))
        return "failed"
    lease.report("saving", 1.0)
    try:
        if result.files:
            _patiently(lease, lambda: attempt.write(result.files))
    except StorageFullError:
        _patiently(lease, lambda: attempt.fail("disk-full", _NO_ROOM))
        return "failed"
    recorded = _patiently(lease, lambda: attempt.succeed(result.ruleset, result.result))
    return "succeeded" if recorded else "stopped"


def _compute(attempt: Attempt, lease: Lease, wake: Wake) -> Product | _Failure:
    try:
        task = TASKS[attempt.job.kind]
        return _patiently(lease, lambda: task(attempt, lease.report, wake))
    except InputError as error:
        return _Failure(error.code, error.message, error.field)
    except LostFileError as error:
        return _Failure(error.code, str(error))
    except (LeaseLostError, StorageError, DBAPIError, KeyboardInterrupt, SystemExit):
        # These are no fault of the job's.
        raise
    except MemoryError:
        return _Failure("over-budget", _OUT_OF_MEMORY)
    except BaseException:  # A panic in polars is no Exception.
        log.exception("job crashed")
        return _Failure("internal", _INTERNAL_FAULT)


def _patiently(lease: Lease, action: Callable[[], Result]) -> Result:
    """Repeat an action through a restart of the database or the storage, so as not to spend an attempt on that."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    pause = _FIRST_PAUSE_SECONDS
    while True:
        try:
            return action()
        except (StorageError, DBAPIError):
            if time.monotonic() > deadline:
                raise
            log.warning("waiting for the database or the storage", exc_info=True)
        time.sleep(pause)
        lease.check()
        pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
