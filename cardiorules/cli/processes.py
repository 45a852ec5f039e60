"""The commands that run the service."""

import os
import signal
import threading

import click

from cardiorules.cli.failures import open_store, plainly

_with_parent = click.option(
    "--with-parent",
    is_flag=True,
    hidden=True,
    expose_value=False,
    callback=lambda _context, _option, wanted: _stop_with_parent() if wanted else None,
)


def _stop_with_parent() -> None:
    def watch() -> None:
        # The parent holds the other end of standard input, which closes however it dies.
        os.read(0, 1)
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=watch, daemon=True).start()


@click.command()
@click.option("--port", default=8000, show_default=True, type=click.IntRange(0, 65535))
def serve(port: int) -> None:
    """Run the API, a worker and the sweeper on 127.0.0.1."""
    from cardiorules.cli.stack import Stack

    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: stop.set())
    with plainly(), Stack(port) as stack:
        if stack.new_key:
            click.echo(f"Your admin key, shown only this once:\n\n    export CARDIORULES_API_KEY={stack.new_key}\n")
        click.echo("Starting. The first start on a machine compiles for about half a minute.")
        if stack.wait_until_ready(stop):
            click.echo(
                f"Serving on {stack.url}, with its manual at {stack.url}/docs. Data are in {stack.settings.home}."
            )
        while not stop.wait(0.5):
            stack.restart_the_dead()


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="0.0.0.0 in a container.")
@click.option("--port", default=8000, show_default=True, type=click.IntRange(0, 65535))
@click.option("--socket", "descriptor", type=int, hidden=True)
@_with_parent
def api(host: str, port: int, descriptor: int | None) -> None:
    """Run the API alone."""
    from cardiorules.backend import keys, logs
    from cardiorules.clinical.fhir.codes import code_lists
    from cardiorules_service.cds.clients import trusted_clients
    from cardiorules_service.server import serve

    store = open_store()
    with plainly():
        trusted_clients(store.settings)
        code_lists(store.settings.fhir_codes)
    if store.settings.api_key:
        keys.adopt(store, store.settings.api_key)
    store.database.dispose()
    logs.configure(store.settings.log_level)
    serve(
        store.settings, f"fd://{descriptor}" if descriptor else f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    )


@click.command()
@_with_parent
def worker() -> None:
    """Run a Celery worker, which also sweeps."""
    open_store().database.dispose()
    from cardiorules_workers.app import run

    run()


@click.command()
def sweeper() -> None:
    """Run the sweeper alone, for when workers may scale to none."""
    from cardiorules.backend import logs
    from cardiorules.backend.broker import celery_app
    from cardiorules_workers.sweeper import sweep_for_ever

    store = open_store()
    logs.configure(store.settings.log_level)
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))
    sweep_for_ever(store, celery_app(store.settings))


@click.command()
def migrate() -> None:
    """Create the database's tables, or bring them up to date."""
    from cardiorules.backend import database
    from cardiorules.backend.settings import Settings

    with plainly():
        database.migrate(database.connect(Settings.from_env().database_url))
    click.echo("The database is up to date.")
