"""Celery's pool of processes, made to report the ones that crash."""

from typing import Any

from celery.concurrency.prefork import TaskPool

from cardiorules.backend.supervision import Crash, Supervisor


def reporting_pool(supervisor: Supervisor) -> type:
    """Make a pool class that tells the supervisor of each crash.

    Celery has no signal for a process that is killed, or that dies before it is ready.
    """
    pools: Any = TaskPool

    class Reporting:
        """What is added to each of Celery's two pools. Which of them runs depends on the broker."""

        def process_flush_queues(self: Any, process: Any) -> None:
            """Report `process` if it crashed. The pool calls this once for every process that has exited."""
            during_job = self._worker_active(process)
            # This is how `Lease` stops a job that was cancelled or is over its budget.
            stopped_its_job = during_job and process.exitcode == 0
            if not stopped_its_job:
                supervisor.report(Crash("pool process", process.exitcode, during_job))
            super().process_flush_queues(process)  # type: ignore[misc]

    class ReportingTaskPool(TaskPool):
        """The class that Celery's worker is given."""

        Pool = type("Pool", (Reporting, pools.Pool), {})
        BlockingPool = type("BlockingPool", (Reporting, pools.BlockingPool), {})

    return ReportingTaskPool
