"""The API as a process. `cardiorules api` and `cardiorules serve` start it."""

import click

from cardiorules.backend.supervision import Supervisor
from cardiorules.cli.failures import open_store, plainly


@click.command()
@click.option("--bind", required=True, help="HOST:PORT, or fd://N for a socket that is open already.")
@click.option("--supervisor", "pipe", type=int, help="The file descriptor on which to report crashes.")
def main(bind: str, pipe: int | None) -> None:
    """Check the settings, and serve the API."""
    supervisor = Supervisor(pipe)
    supervisor.stop_when_gone()

    from cardiorules.backend import database, keys, logs
    from cardiorules.clinical.terminology.site import load_terminology
    from cardiorules_service.cds.clients import read_clients
    from cardiorules_service.server import serve

    store = open_store()
    settings = store.settings
    # Read these files now, so that a fault in one stops the start and not a request.
    with plainly():
        read_clients(settings)
        load_terminology(settings.fhir_codes)
    if settings.api_key:
        with plainly(), database.errors_as_settings_errors():
            keys.adopt(store, settings.api_key)
    # gunicorn forks, and a connection must not be shared.
    store.database.dispose()
    logs.configure(settings.log_level)
    serve(settings, bind, supervisor)


if __name__ == "__main__":
    main()
