"""What a chart lacks: the items that could not be read, and the lists that came only in part."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from cardiorules.clinical.concepts import DIAGNOSED, HISTORY, PRESCRIBED

Kind = Literal["condition", "procedure", "medicine"]

KIND_OF_LIST: dict[str, Kind] = {
    "Condition": "condition",
    "Procedure": "procedure",
    "MedicationRequest": "medicine",
    "MedicationStatement": "medicine",
}
"""From the resource type of each list that a chart reads to the kind of its items."""

HIDDEN_BY: dict[Kind, tuple[str, ...]] = {
    "condition": (*DIAGNOSED, *HISTORY),
    "procedure": tuple(concept for concept, source in HISTORY.items() if source.among_procedures),
    "medicine": tuple(PRESCRIBED),
}
"""From a kind of item to the concepts that cannot be ruled out while one is unread or missing."""

_NAME_OF_LIST = {
    "Condition": "conditions",
    "Procedure": "procedures",
    "MedicationRequest": "medication orders",
    "MedicationStatement": "medication statements",
}
_MOST_NAMED = 5


class Unread(NamedTuple):
    """An item that neither its code nor its name explains. It holds no text, which might identify the patient."""

    kind: Kind
    system: str
    """The URL of the code system, or an empty string where the item has no code."""
    code: str


class Gap(NamedTuple):
    """Something that is missing from one kind of item, in a sentence for the clinician."""

    kind: Kind
    text: str


def partial_list(resource_type: str) -> Gap:
    """The gap that is left when the list of this resource type comes in part, or not at all."""
    return Gap(KIND_OF_LIST[resource_type], f"The list of {_NAME_OF_LIST[resource_type]} is incomplete or missing.")


def unread_items(kind: Kind, labels: Sequence[str]) -> Gap:
    """The gap that unread items leave. It names the first few, since a clinician may well be able to read them."""
    items = f"1 {kind}" if len(labels) == 1 else f"{len(labels)} {kind}s"
    names = [label for label in dict.fromkeys(labels) if label]
    if len(names) > _MOST_NAMED:
        names[_MOST_NAMED:] = ["and others"]
    listing = f": {'; '.join(names)}" if names else ""
    return Gap(kind, f"{items} could not be read{listing}.")
