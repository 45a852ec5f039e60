"""Faults that the caller can mend. Their messages name the cause and the remedy, and are never logged."""

from collections.abc import Iterable, Iterator, Mapping


class InputError(ValueError):
    """A table or a request that cannot be used as it is."""

    code = "invalid-input"

    def __init__(self, field: str, message: str) -> None:
        """Name the `field` at fault, with a `message` that gives the cause and the remedy."""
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
    """Quote the first `most` of the values for a message, and say how many more there are."""
    quoted = [repr(value) for value in values]
    text = ", ".join(quoted[:most])
    if len(quoted) > most:
        text += f" and {len(quoted) - most} more"
    return text


def suggestion(wrong: str, known: Iterable[str]) -> str:
    """Write a sentence that offers the `known` name closest to the `wrong` one, or lists them if none is close."""
    # This module loads before `python -m cardiorules` can take the current folder off `sys.path`.
    from difflib import get_close_matches

    names = list(known)
    close_matches = get_close_matches(wrong[:100], names, n=1)
    if close_matches:
        return f"Did you mean {close_matches[0]!r}?"
    return f"Choose from {listed(names)}."


def field_errors(messages: object, path: str = "") -> Iterator[InputError]:
    """Flatten marshmallow's nested messages into one error each.

    Args:
        messages: A message, a list of them, or a mapping from a field's name to either or to another mapping.
        path: The dotted name of the field that they are about. It is empty for the whole body.
    """
    if isinstance(messages, Mapping):
        for key, inner in messages.items():
            # marshmallow files a message about the object as a whole under `_schema`.
            inner_path = path if key == "_schema" else f"{path}.{key}".lstrip(".")
            yield from field_errors(inner, inner_path)
    elif isinstance(messages, list):
        for inner in messages:
            yield from field_errors(inner, path)
    else:
        yield InputError(path or "body", str(messages))
