"""The command line. Each command imports what it needs when it runs, so that `--help` is instant."""

import click

from cardiorules import __version__
from cardiorules.cli import analysis, keys, processes


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def main() -> None:
    """Mine, test and serve rules about cardiac patients."""


for _command in (
    analysis.demo,
    analysis.mine,
    processes.serve,
    processes.api,
    processes.worker,
    processes.sweeper,
    processes.migrate,
    keys.keys,
):
    main.add_command(_command)
