"""The worker and the sweeper as processes. `cardiorules worker`, `sweeper` and `serve` start them."""

import os
import signal
import sys

import click

from cardiorules.backend.supervision import Supervisor
from cardiorules.cli.failures import open_store


@click.group()
def main() -> None:
    """Run one of the processes that work on jobs."""


@main.command()
@click.option("--supervisor", "pipe", type=int, help="The file descriptor on which to report crashes.")
def worker(pipe: int | None) -> None:
    """Check the settings, and run a Celery worker."""
    supervisor = Supervisor(pipe)
    supervisor.stop_when_gone()
    open_store().database.dispose()
    # Importing this reads the settings, so it comes after they are checked.
    from cardiorules_workers.app import run

    sys.exit(run(supervisor))


@main.command()
def sweeper() -> None:
    """Check the settings, and run the sweeper alone."""
    from cardiorules.backend import logs
    from cardiorules.backend.broker import celery_app
    from cardiorules_workers.sweeper import sweep_for_ever

    store = open_store()
    logs.configure(store.settings.log_level)
    # A sweep is safe to cut short at any point.
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))
    sweep_for_ever(store, celery_app(store.settings))


if __name__ == "__main__":
    main()
