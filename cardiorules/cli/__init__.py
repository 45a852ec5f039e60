"""The command line. Each command imports what it needs when it runs, so that `--help` is instant."""

import click

from cardiorules import __version__
from cardiorules.cli import analysis, keys, processes


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def main() -> None:
    """Mine, test and serve rules about cardiac patients."""


main.add_command(analysis.demo)
main.add_command(analysis.mine)
main.add_command(processes.serve)
main.add_command(processes.api)
main.add_command(processes.worker)
main.add_command(processes.sweeper)
main.add_command(processes.migrate)
main.add_command(keys.keys)
