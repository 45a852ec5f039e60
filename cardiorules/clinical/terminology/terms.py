"""What the terminology is asked about, and what it answers."""

from typing import NamedTuple


class Code(NamedTuple):
    """A code as an EHR sends it. Any part may be empty."""

    system: str
    code: str
    display: str = ""


class Term(NamedTuple):
    """The codes and the text by which an EHR names one thing, as in a FHIR CodeableConcept."""

    codes: tuple[Code, ...] = ()
    text: str = ""


class Drug(NamedTuple):
    """All that a chart says of which medicine is taken, and how."""

    products: tuple[Term, ...] = ()
    """The names of the whole medicine."""
    ingredients: tuple[Term, ...] = ()
    routes: tuple[Term, ...] = ()
    """Its routes and its dose form."""


UnreadCodes = tuple[tuple[str, str], ...]
"""The system and the code of each coding of an unread item. An item with no code at all has one pair of empty texts."""


class Shown(NamedTuple):
    """A concept that a condition or a procedure shows."""

    concept: str
    by_wording: bool = False
    """Whether only its words show it, which makes it possible rather than certain."""
    is_past: bool = False
    """Whether it recalls something earlier, as an old infarction or a former smoker does, and so is no new event."""


class FindingReading(NamedTuple):
    """What a condition or a procedure means."""

    shown: tuple[Shown, ...] = ()
    unread: UnreadCodes = ()
    """Empty if the item was read. Otherwise it may be anything, beyond what is shown."""


class DrugReading(NamedTuple):
    """What a medicine means."""

    blood_pressure_drug: str | None = None
    """The name under which to show it, if it lowers blood pressure."""
    unread: UnreadCodes = ()
    """Empty if the medicine was read."""
