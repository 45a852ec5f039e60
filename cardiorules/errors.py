"""Faults that the caller can mend. Their messages name the cause and the remedy, and are never logged."""

from collections.abc import Iterable, Iterator, Mapping
from difflib import get_close_matches
from typing import Any


class InputError(ValueError):
    """A table or a request that cannot be used as it is."""

    code = "invalid-input"

    def __init__(self, field: str, message: str) -> None:
        super().__init__(field, message)
        self.field = field
        self.message = message

    def __str__(self) -> str:
        return f"{self.field}: {self.message}"


class BudgetError(InputError):
    """A search too large to finish."""

    code = "over-budget"


class TooLargeError(InputError):
    """Input past a stated limit."""

    code = "too-large"


class SettingsError(Exception):
    """The service cannot start as it is set up."""


def listed(values: Iterable[object], most: int = 12) -> str:
    shown = [repr(value) for value in values]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most} more" if len(shown) > most else "")


def suggestion(wrong: str, known: Iterable[str]) -> str:
    names = list(known)
    close = get_close_matches(wrong[:100], names, n=1)
    return f"Did you mean {close[0]!r}?" if close else f"Choose from {listed(names)}."


def field_errors(messages: Any, path: str = "") -> Iterator[InputError]:
    """Flatten marshmallow's nested messages."""
    if isinstance(messages, Mapping):
        for key, inner in messages.items():
            yield from field_errors(inner, path if key == "_schema" else f"{path}.{key}".lstrip("."))
    elif isinstance(messages, list):
        for inner in messages:
            yield from field_errors(inner, path)
    else:
        yield InputError(path or "body", str(messages))
