"""One run of a job, and what each way of ending does to its row."""

import logging
import time
from collections.abc import Callable
from typing import TypeVar

from sqlalchemy.exc import DBAPIError

from cardiorules.backend import logs
from cardiorules.backend.jobs import Attempt
from cardiorules.backend.objects import StorageError
from cardiorules.errors import InputError
from cardiorules_workers.lease import Lease, LeaseLostError
from cardiorules_workers.tasks import TASKS

Result = TypeVar("Result")

_PATIENCE_SECONDS = 120

log = logging.getLogger(__name__)


def run_attempt(attempt: Attempt) -> None:
    job, started = attempt.job, time.monotonic()
    token = logs.context.set({"job_id": job.id, "attempt": job.attempt, "tenant": job.tenant})
    log.info("job started")
    try:
        with Lease(attempt) as lease:
            outcome = _run(attempt, lease)
    except LeaseLostError:
        outcome = "stopped"
    except (StorageError, DBAPIError):
        # The lease will run out, and the job will run again.
        log.exception("job interrupted")
        outcome = "interrupted"
    log.info("job ended", extra={"fields": {"outcome": outcome, "seconds": round(time.monotonic() - started, 3)}})
    logs.context.reset(token)


def _run(attempt: Attempt, lease: Lease) -> str:
    failure: tuple[str, str, str | None]
    try:
        product = _patiently(lease, lambda: TASKS[attempt.job.kind](attempt.store, attempt.job, lease.report))
    except InputError as error:
        failure = error.code, error.message, error.field
    except (LeaseLostError, StorageError, DBAPIError, KeyboardInterrupt, SystemExit):
        raise
    except MemoryError:
        failure = "over-budget", "The worker ran out of memory. Narrow the search.", None
    except BaseException:  # A panic in polars is no Exception.
        log.exception("job crashed")
        failure = (
            "internal",
            "The job met a fault in cardiorules. The worker's log has its place, under the job's id.",
            None,
        )
    else:
        lease.report("saving", 1.0)
        if product.files:
            _patiently(lease, lambda: attempt.write(product.files))
        return "succeeded" if _patiently(lease, lambda: attempt.succeed(product.ruleset, product.result)) else "stopped"
    _patiently(lease, lambda: attempt.fail(*failure))
    return "failed"


def _patiently(lease: Lease, action: Callable[[], Result]) -> Result:
    """Sit out a restart of the database or the storage, rather than spend one of the job's attempts on it."""
    deadline, pause = time.monotonic() + _PATIENCE_SECONDS, 0.1
    while True:
        try:
            return action()
        except (StorageError, DBAPIError):
            if time.monotonic() > deadline:
                raise
            log.warning("waiting for the database or the storage", exc_info=True)
        time.sleep(pause)
        lease.check()
        pause = min(2 * pause, 0.8)
