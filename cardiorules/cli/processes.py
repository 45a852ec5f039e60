"""The commands that run the service."""

import os
import signal
import threading
from typing import NoReturn

import click

from cardiorules.cli import children
from cardiorules.cli.failures import plainly

_SUPERVISE_SECONDS = 0.5
_port_option = click.option("--port", default=8000, show_default=True, type=click.IntRange(0, 65535))


@click.command()
@_port_option
def serve(port: int) -> None:
    """Run the API, a worker and the sweeper on 127.0.0.1."""
    from cardiorules.cli.stack import Stack

    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: stop.set())
    with plainly(children.ChildDiedError), Stack(port) as stack:
        if stack.new_key:
            click.echo(f"Your admin key, shown only this once:\n\n    export CARDIORULES_API_KEY={stack.new_key}\n")
        click.echo("Starting. The first start on a machine compiles for about half a minute.")
        if stack.wait_until_ready(stop):
            home = stack.settings.home
            click.echo(f"Serving on {stack.url}, with its manual at {stack.url}/docs. Data are in {home}.")
        while not stop.wait(_SUPERVISE_SECONDS):
            stack.supervise()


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
        upgrade(Store.open(Settings.from_env()))
    click.echo("The database is up to date.")


def _become(program: tuple[str, ...], *options: str) -> NoReturn:
    """Replace this process by the program, which so gets its signals and gives its exit code."""
    command = children.command_line(program, *options)
    os.execve(command[0], command, children.environment(os.environ))
