"""A worker's main process, which takes messages, sweeps, and ends without waiting for its jobs."""

import logging
import os
import signal
import threading
import time
from contextlib import suppress
from typing import Any, NoReturn

import billiard
from celery import signals
from celery.worker import state
from sqlalchemy.exc import SQLAlchemyError

from cardiorules.backend import jobs, schema
from cardiorules.backend.supervision import Crash, StopSignals, Supervisor
from cardiorules.cli.children import ChildDiedError, CrashCounter
from cardiorules_workers import sweeper
from cardiorules_workers.app import MAIN_PID_VARIABLE, WARM_SIGNAL, app, settings, store, worker_name
from cardiorules_workers.health import Health
from cardiorules_workers.pool import reporting_pool

_HAND_BACK_SECONDS = 5
_START_SECONDS = 0.5
_SILENT_LOOP_SECONDS = 15

log = logging.getLogger(__name__)


class MainProcess:
    """A Celery worker, with our own ways of showing its health and of ending.

    Celery's own shutdown waits for running jobs, and takes seconds even without any. A job is safe to cut short at any
    point, so this kills the pool and hands its jobs back.
    """

    def __init__(self, supervisor: Supervisor, stop: StopSignals) -> None:
        """Take the supervisor, which is told of crashes, and the signals that `stop` the worker."""
        self._supervisor = supervisor
        self._stop = stop
        self._crashes = CrashCounter({"pool process": settings.concurrency})
        self._ending = threading.Lock()
        self._starting_a_process = threading.Lock()
        self._has_warm_process = False
        self._loop_turned_at: float | None = None

    def run(self) -> None:
        """Run the worker. This returns only after SIGHUP, on which Celery starts the process again as it exits."""
        os.environ[MAIN_PID_VARIABLE] = str(os.getpid())
        # A helper process of the pool's removes its semaphores when the worker has gone, which is as planned.
        os.environ["PYTHONWARNINGS"] = os.environ.get("PYTHONWARNINGS", "") + ",ignore:semaphore_tracker"
        signal.signal(WARM_SIGNAL, self._note_warm_process)
        signals.worker_ready.connect(self._watch_loop)
        self._stop.action = lambda: self._end(0)
        health = Health(store(), app, self._give_up, "ready for jobs", self._is_at_work)
        threading.Thread(target=sweeper.sweep_for_ever, args=(store(), app, health.look), daemon=True).start()
        self._celery_worker().start()
        self._give_up_unless_restarting()

    def _give_up_unless_restarting(self) -> None:
        if state.should_stop is None:
            self._give_up("Celery has stopped. The lines above say why.")

    def _celery_worker(self) -> Any:
        stop = self._stop
        give_up_unless_restarting = self._give_up_unless_restarting
        base: Any = app.Worker

        class Worker(base):  # type: ignore[misc]
            def install_platform_tweaks(self, worker: Any) -> None:
                """Install Celery's signal handlers, and put ours back over them."""
                super().install_platform_tweaks(worker)
                stop.listen()

            def stop(self, *args: Any, **kwargs: Any) -> None:
                """Give up after an error that Celery cannot get over. It would wait for its pool, and exit with 0."""
                give_up_unless_restarting()
                super().stop(*args, **kwargs)

        # Celery's command line is not used, since it imports with the current folder on `sys.path`.
        return Worker(
            include=["cardiorules_workers.app"],
            pool_cls=reporting_pool(self._note_crash, self._starting_a_process),
            concurrency=settings.concurrency,
            loglevel=logging.WARNING,
            quiet=True,
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
        )

    def _note_warm_process(self, *_: object) -> None:
        self._has_warm_process = True

    def _watch_loop(self, sender: Any, **_: Any) -> None:
        """Have the loop that takes messages show that it turns. It stands still while it has no connection."""
        self._note_turn()
        sender.timer.call_repeatedly(1.0, self._note_turn)

    def _note_turn(self) -> None:
        self._loop_turned_at = time.monotonic()

    def _is_at_work(self) -> bool:
        if not self._has_warm_process or self._loop_turned_at is None:
            return False
        return time.monotonic() - self._loop_turned_at < _SILENT_LOOP_SECONDS

    def _note_crash(self, crash: Crash) -> None:
        if self._ending.locked() or self._stop.received.is_set():
            return
        if self._supervisor.exists:
            self._supervisor.report(crash)
        elif not crash.during_job:
            try:
                self._crashes.add(crash)
            except ChildDiedError as error:
                self._give_up(str(error))

    def _give_up(self, reason: str) -> NoReturn:
        log.error("worker gives up", extra={"fields": {"cause": reason}})
        self._end(1)

    def _end(self, exit_code: int) -> NoReturn:
        # A second caller waits here for the first to end the process.
        self._ending.acquire()
        # Celery would report the end of each pool process as a fault.
        logging.getLogger().setLevel(logging.CRITICAL + 1)
        deadline = threading.Timer(_HAND_BACK_SECONDS, _leave_jobs_to_their_leases)
        deadline.start()
        # Celery would replace the killed processes, and one that is half started dies with a traceback.
        self._starting_a_process.acquire(timeout=_START_SECONDS)
        _kill_pool()
        while not _hand_jobs_back():
            time.sleep(0.2)
        # A start that outlasted the wait may have ended meanwhile.
        _kill_pool()
        os._exit(exit_code)


def _kill_pool() -> None:
    """Kill the pool's processes. None can claim a job once it has been sent this signal."""
    processes: list[Any] = billiard.active_children()
    for process in processes:
        with suppress(ProcessLookupError):
            os.kill(process.pid, signal.SIGKILL)


def _hand_jobs_back() -> bool:
    """Put this worker's jobs back in the queue, where the next sweep announces them. Say whether that worked."""
    try:
        jobs.hand_back(store(), schema.jobs.c.worker == worker_name)
    except SQLAlchemyError:
        log.warning("jobs not handed back yet", exc_info=True)
        return False
    return True


def _leave_jobs_to_their_leases() -> NoReturn:
    log.error(
        "worker gives up", extra={"fields": {"cause": "Its jobs could not be handed back. Their leases will end."}}
    )
    _kill_pool()
    os._exit(1)
