"""The commands that make, list and revoke the keys of any tenant."""

import re

import click

from cardiorules.cli.failures import open_store, plainly, printable


@click.group()
def keys() -> None:
    """Make, list and revoke API keys."""


@keys.command()
@click.option("--tenant", default="default", show_default=True, help="A tenant begins with its first key.")
@click.option(
    "--scope", default="analyst", show_default=True, type=click.Choice(["admin", "analyst", "ehr", "metrics"])
)
@click.option("--name", default="unnamed", help="Whose key it is.")
@click.option("--expires-in-days", type=click.FloatRange(0, 36500))
def create(tenant: str, scope: str, name: str, expires_in_days: float | None) -> None:
    """Print a new key. It cannot be shown again."""
    from cardiorules.backend import database, keys

    if not re.fullmatch(r"[\w.-]{1,64}", tenant):
        raise click.BadParameter("Use up to 64 letters, digits, dots, - and _.", param_hint="--tenant")
    with plainly(), database.errors_as_settings_errors():
        _, secret = keys.create(open_store(), tenant, scope, name, expires_in_days)
    click.echo(secret)


@keys.command("list")
def list_keys() -> None:
    """List all keys, without their secrets."""
    from cardiorules.backend import keys

    descriptions = [keys.describe(key) for key in keys.list_all(open_store())]
    if descriptions:
        click.echo("\t".join(descriptions[0].keys()))
    for description in descriptions:
        click.echo("\t".join(printable(value or "-") for value in description.values()))


@keys.command()
@click.argument("key_id")
def revoke(key_id: str) -> None:
    """Revoke the key with this id."""
    from cardiorules.backend import database, keys

    with plainly(), database.errors_as_settings_errors():
        keys.revoke(open_store(), key_id)
