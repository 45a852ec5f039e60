"""Stopping, however the signals arrive. `benchmarks/stopping.py` times it."""

import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from tests.deploy import stopping
from tests.deploy.test_children import running, serving
from tests.servers import eventually

LISTENER = """
import signal, sqlite3, sys
from cardiorules.backend.supervision import StopSignals
stop = StopSignals(signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
first, second = sqlite3.connect(sys.argv[1]), sqlite3.connect(sys.argv[1], timeout=3600)
first.execute("BEGIN IMMEDIATE")
print(flush=True)
second.execute("BEGIN IMMEDIATE")
"""


@pytest.mark.parametrize("send_signals", stopping.WAYS)
def test_signals_stop_a_process_that_waits_inside_a_library(tmp_path, send_signals):
    arguments = [sys.executable, "-c", LISTENER, tmp_path / "locked.sqlite"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, start_new_session=True) as process:
        try:
            process.stdout.readline()
            send_signals(process)
            assert process.wait(30) == 0
        finally:
            process.kill()


def assert_nothing_is_left(folder):
    eventually(lambda: not stopping.processes_of(folder))
    assert not list(folder.glob("cardiorules-*"))


def test_serve_hands_its_job_back_and_does_not_wait_for_clients(tmp_path, cohort):
    with serving(tmp_path) as served:
        connections = stopping.waiting_clients(served, stopping.start_a_job(served, cohort), 5)
        stopping.without_pause(served.process)
        assert served.process.wait(30) == 0
    for connection in connections:
        connection.close()
    assert_nothing_is_left(tmp_path)
    with closing(sqlite3.connect(tmp_path / "home/records.sqlite")) as records:
        assert records.execute("SELECT state, losses FROM jobs").fetchall() == [("queued", 0)]
    assert '"level":"error"' not in served.output.read_text()
    assert "semaphore" not in served.output.read_text()


def test_serve_stops_while_it_starts(tmp_path):
    served = serving(tmp_path)
    eventually(lambda: "Starting." in served.output.read_text())
    stopping.twice(served.process)
    assert served.process.wait(30) == 0
    assert_nothing_is_left(tmp_path)


def test_a_second_signal_does_not_cut_short_the_clean_up_of_the_demo(tmp_path):
    with running(tmp_path, "demo") as process:
        eventually(lambda: list(tmp_path.glob("*/broker.sqlite")))
        process.send_signal(signal.SIGTERM)
        stopping.without_pause(process)
        assert process.wait(30) in (1, 128 + signal.SIGTERM, 128 + signal.SIGHUP)
    assert not list(tmp_path.glob("cardiorules-*"))
