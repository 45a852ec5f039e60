"""Faults that the user can mend are shown as one line, not a traceback."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from cardiorules.errors import InputError, SettingsError

if TYPE_CHECKING:
    from cardiorules.backend.store import Store


@contextmanager
def plainly(*others: type[Exception]) -> Iterator[None]:
    expected: tuple[type[Exception], ...] = (SettingsError, InputError, *others)
    try:
        yield
    except expected as error:
        raise click.ClickException(printable(error)) from None


def printable(text: object) -> str:
    """Text from a file must not steer the terminal."""
    return "".join(character if character.isprintable() else " " for character in str(text))


def open_store() -> "Store":
    """The store that the settings describe, checked."""
    from cardiorules.backend.database import check_schema
    from cardiorules.backend.settings import Settings
    from cardiorules.backend.store import Store

    with plainly():
        store = Store.open(Settings.from_env())
        check_schema(store.database)
    return store
