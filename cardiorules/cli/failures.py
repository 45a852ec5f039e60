"""Showing the faults that the user can mend as one line, not a traceback."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from cardiorules.errors import InputError, SettingsError

if TYPE_CHECKING:
    from cardiorules.backend.settings import Settings
    from cardiorules.backend.store import Store


@contextmanager
def plainly(*others: type[Exception]) -> Iterator[None]:
    """End the command with one line and exit code 1 on wrong settings, wrong input, or one of the `others`."""
    expected: tuple[type[Exception], ...] = (SettingsError, InputError, *others)
    try:
        yield
    except expected as error:
        raise click.ClickException(printable(error)) from None


def printable(text: object) -> str:
    """Replace the control characters in `text` by spaces, so that text from a file cannot steer the terminal."""
    return "".join(character if character.isprintable() else " " for character in str(text))


def open_store() -> "Store":
    """Open the store that the settings name, or end the command if it is not ready for use."""
    from cardiorules.backend.database import check_schema
    from cardiorules.backend.settings import Settings
    from cardiorules.backend.store import Store

    with plainly():
        store = Store.open(Settings.from_env())
        check_schema(store.database)
    return store


def check_broker(settings: "Settings") -> None:
    """End the command if the broker that the settings name refuses it for good. One that is only down may come back."""
    from cardiorules.backend import broker

    with plainly(), broker.celery_app(settings) as app:
        try:
            broker.check(app)
        except SettingsError:
            raise
        except Exception:
            # The process waits for the broker, and its own checks log why.
            return
