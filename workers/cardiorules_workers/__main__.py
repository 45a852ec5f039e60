"""The worker and the sweeper as processes. `cardiorules worker`, `sweeper` and `serve` start them."""

import signal
import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import click

from cardiorules.backend import logs
from cardiorules.backend.supervision import StopSignals, Supervisor
from cardiorules.cli.failures import check_broker, open_store

if TYPE_CHECKING:
    from cardiorules.backend.store import Store

_STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGQUIT)


@click.group()
def main() -> None:
    """Run one of the processes that work on jobs."""


@main.command()
@click.option("--supervisor", "pipe", type=int, help="The file descriptor on which to report crashes.")
def worker(pipe: int | None) -> None:
    """Check the settings, and run a Celery worker."""
    stop = StopSignals(*_STOP_SIGNALS)
    supervisor = Supervisor(pipe)
    supervisor.stop_when_gone()
    _start().database.dispose()
    # Importing this reads the settings, so it comes after they are checked.
    from cardiorules_workers.worker import MainProcess

    MainProcess(supervisor, stop).run()


@main.command()
def sweeper() -> None:
    """Check the settings, and run the sweeper alone."""
    # A sweep is safe to cut short at any point, so these end the process at once.
    StopSignals(*_STOP_SIGNALS)
    from cardiorules.backend.broker import celery_app
    from cardiorules_workers.health import Health
    from cardiorules_workers.sweeper import sweep_for_ever

    store = _start()
    app = celery_app(store.settings)
    sweep_for_ever(store, app, Health(store, app, _give_up, "ready to sweep").look)


def _start() -> "Store":
    """Check the neighbours, begin logging, and return the store."""
    store = open_store()
    logs.configure(store.settings.log_level)
    check_broker(store.settings)
    if store.settings.heartbeat_file:
        _clear_heartbeat(store.settings.heartbeat_file)
    return store


def _clear_heartbeat(file: Path) -> None:
    """Remove an earlier process's heartbeat `file`, or end the command if this process cannot make one."""
    try:
        file.unlink(missing_ok=True)
        # The file itself is not tried, since a probe could see it.
        tempfile.TemporaryFile(dir=file.parent).close()
    except OSError as error:
        raise click.ClickException(f"CARDIORULES_HEARTBEAT_FILE cannot be written ({error.strerror}).") from None


def _give_up(reason: str) -> NoReturn:
    sys.exit(f"Error: {reason}")


if __name__ == "__main__":
    main()
