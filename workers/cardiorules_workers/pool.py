"""Celery's pool of processes, made to report the ones that crash."""

import threading
from collections.abc import Callable
from typing import Any

from celery.concurrency.prefork import TaskPool
from celery.worker import state

from cardiorules.backend.supervision import Crash


def reporting_pool(report: Callable[[Crash], None], starting: threading.Lock) -> type:
    """Make a pool class that calls `report` for each crash, and holds the lock `starting` while it starts a process.

    Celery has no signal for a process that is killed, or that dies before it is ready.
    """
    pools: Any = TaskPool

    class Reporting:
        """What is added to each of Celery's two pools. Which of them runs depends on the broker."""

        def _create_worker_process(self, index: int) -> Any:
            with starting:
                return super()._create_worker_process(index)  # type: ignore[misc]

        def process_flush_queues(self, process: Any) -> None:
            """Report `process` if it crashed. The pool calls this once for every process that has exited."""
            during_job = _has_task(process.pid)
            # This is how `Lease` stops a job that was cancelled or is over its budget.
            stopped_its_job = during_job and process.exitcode == 0
            if not stopped_its_job:
                report(Crash("pool process", process.exitcode, during_job))
            super().process_flush_queues(process)  # type: ignore[misc]

    class ReportingTaskPool(TaskPool):
        """The class that Celery's worker is given."""

        Pool = type("Pool", (Reporting, pools.Pool), {})
        BlockingPool = type("BlockingPool", (Reporting, pools.BlockingPool), {})

    return ReportingTaskPool


def _has_task(pid: int) -> bool:
    # Other threads change the requests, so they are copied first.
    requests: list[Any] = list(state.requests.values())
    return any(request.worker_pid == pid for request in requests)
