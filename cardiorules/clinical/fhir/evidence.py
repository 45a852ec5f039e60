"""The value that a chart gives a concept, and how sure of it the chart is."""

from typing import NamedTuple


class Evidence(NamedTuple):
    """A concept's value, and where it comes from."""

    value: float
    day: str = ""
    source: str = ""
    """The reference to the resource."""
    remark: str = ""
    years_old: float = 0
    """The age of a measurement."""
    by_wording: bool = False
    """Whether a "yes" rests on a record's words alone."""
    is_contested: bool = False
    """Whether a "no" stands against a record that could not be counted, such as an unconfirmed diagnosis."""
    may_be_hidden: bool = False
    """Whether a "no" rests on a list that is incomplete or partly unread."""

    @property
    def may_be_yes(self) -> bool:
        """Whether this is a "no" that the chart cannot vouch for."""
        return self.is_contested or self.may_be_hidden


class Note(NamedTuple):
    """An assumption or a conflict that a clinician should know of."""

    concept: str
    """An empty string where it concerns the whole chart."""
    text: str
