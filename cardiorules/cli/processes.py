"""The commands that run the service."""

import os
import time
from typing import NoReturn

import click

from cardiorules.backend.supervision import StopSignals
from cardiorules.cli import children
from cardiorules.cli.failures import plainly

_SUPERVISE_SECONDS = 0.5
_LONGEST_STOP_SECONDS = 2.5
_port_option = click.option("--port", default=8000, show_default=True, type=click.IntRange(0, 65535))


@click.command()
@_port_option
def serve(port: int) -> None:
    """Run the API, a worker and the sweeper on 127.0.0.1."""
    stop = StopSignals(*children.stop_signals())
    from cardiorules.cli.stack import Stack

    # From here on there is something to stop in good order.
    stop.action = _exit_if_still_running
    with plainly(children.ChildDiedError), Stack(port) as stack:
        if stack.new_key:
            click.echo(f"Your admin key, shown only this once:\n\n    export CARDIORULES_API_KEY={stack.new_key}\n")
        click.echo("Starting. The first start on a machine compiles for about half a minute.")
        if stack.wait_until_ready(stop.received):
            home = stack.settings.home
            click.echo(f"Serving on {stack.url}, with its manual at {stack.url}/docs. Data are in {home}.")
        while not stop.received.wait(_SUPERVISE_SECONDS):
            stack.supervise()
    # All is closed and written. Python's own clean-up is slow, and a further signal would kill the process during it.
    os._exit(0)


def _exit_if_still_running() -> NoReturn:
    """End `serve` even if it is waiting for its database. Its children stop by themselves when it has gone."""
    time.sleep(_LONGEST_STOP_SECONDS)
    os._exit(0)


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="0.0.0.0 in a container.")
@_port_option
def api(host: str, port: int) -> None:
    """Run the API alone."""
    is_ipv6 = ":" in host
    address = f"[{host}]:{port}" if is_ipv6 else f"{host}:{port}"
    _become(children.API, f"--bind={address}")


@click.command()
def worker() -> None:
    """Run a Celery worker, which also sweeps."""
    _become(children.WORKER)


@click.command()
def sweeper() -> None:
    """Run the sweeper alone, for when workers may scale to none."""
    _become(children.SWEEPER)


@click.command()
def migrate() -> None:
    """Create the database's tables, or bring them up to date."""
    from cardiorules.backend.settings import Settings
    from cardiorules.backend.store import Store
    from cardiorules.backend.upgrade import upgrade

    with plainly():
        is_of_this_version = upgrade(Store.open(Settings.from_env()))
    if is_of_this_version:
        click.echo("The database is up to date.")
    else:
        click.echo("A later version of cardiorules has migrated this database. It is left as it is.")


def _become(program: tuple[str, ...], *options: str) -> NoReturn:
    """Replace this process by the program, which so gets its signals and gives its exit code."""
    command = children.command_line(program, *options)
    os.execve(command[0], command, children.environment(os.environ))
