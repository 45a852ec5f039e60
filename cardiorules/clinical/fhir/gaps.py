"""What a chart lacks: the items that could not be read, and the lists that came only in part."""

from typing import Literal, NamedTuple

Kind = Literal["condition", "procedure", "medicine"]

KIND_OF_LIST: dict[str, Kind] = {
    "Condition": "condition",
    "Procedure": "procedure",
    "MedicationRequest": "medicine",
    "MedicationStatement": "medicine",
}
"""From the resource type of each list that a chart reads to the kind of its items."""


class Unread(NamedTuple):
    """An item that neither its code nor its name explains. It holds no text, which might identify the patient."""

    kind: Kind
    system: str
    """The URL of the code system, or an empty string where the item has no code."""
    code: str
