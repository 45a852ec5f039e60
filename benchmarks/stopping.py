"""How long `serve` takes to stop: 50 runs, over five states and five ways of signalling. It fails past 3 s."""

import sqlite3
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np

from benchmarks.timing import row
from cardiorules.synthetic import synthetic_cohort
from tests.deploy import stopping
from tests.deploy.test_commands import Served
from tests.servers import eventually

LIMIT_SECONDS = 3
RUNS_A_CASE = 2
random = np.random.default_rng(0)
cohort = synthetic_cohort(2500)


def preparing(served):
    eventually((served.folder / "home/serve.lock").exists)


def starting(served):
    eventually(lambda: "Starting." in served.output.read_text())
    time.sleep(random.uniform(0, 3))


def idle(served):
    eventually(lambda: all(words in served.output.read_text() for words in ("Serving on", "ready for jobs")), 180)


def running_a_job(served):
    return stopping.start_a_job(served.__enter__(), cohort)


def with_waiting_clients(served):
    connections = stopping.waiting_clients(served, running_a_job(served), 40)
    time.sleep(0.3)
    return connections


def stop_once(reach_state, send_signals):
    """The seconds from the first signal until `serve` has exited."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        served = Served(folder, CARDIORULES_API_KEY="key")
        try:
            held = reach_state(served)
            started = time.perf_counter()
            send_signals(served.process)
            served.process.wait(30)
            seconds = time.perf_counter() - started
        finally:
            served.process.kill()
        assert served.process.returncode == 0, served.output.read_text()
        assert "Traceback" not in served.output.read_text(), served.output.read_text()
        eventually(lambda: not stopping.processes_of(folder), LIMIT_SECONDS)
        if held:
            with closing(sqlite3.connect(folder / "home/records.sqlite")) as records:
                assert records.execute("SELECT state, losses FROM jobs").fetchall() == [("queued", 0)]
        return seconds


def main():
    row("State", "Runs", "Median s", "Longest s")
    row(*["---"] * 4)
    all_seconds = []
    for state in (preparing, starting, idle, running_a_job, with_waiting_clients):
        seconds = [stop_once(state, way) for way in stopping.WAYS * RUNS_A_CASE]
        row(state.__name__.replace("_", " "), len(seconds), float(np.median(seconds)), max(seconds))
        all_seconds += seconds
    in_time = sum(seconds < LIMIT_SECONDS for seconds in all_seconds)
    print(f"\n{in_time} of {len(all_seconds)} stopped within {LIMIT_SECONDS} s.")
    sys.exit(in_time < len(all_seconds))


if __name__ == "__main__":
    main()
