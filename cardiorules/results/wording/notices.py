"""A rule set's notices, the most important first."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from cardiorules.runtime.values import Json

_GRAVE = (
    "leak-in-rules",
    "gives-outcome-away",
    "leak-in-adjusters",
    "same-patients",
    "set-aside",
    "follow-up-unused",
    "other-outcome",
    "none-held",
    "events-at-entry",
    "crude-reversed",
    "not-proportional",
    "few-at-horizon",
    "many-adjusters",
    "score-lacks-factor",
    "pooled-values",
)
"""These change what a reader may conclude. In order of importance."""
_ON_NO_FINDING = ("no-rules", "none-significant", "no-findings", "not-tested")
"""`why_no_finding` says the same for a reader, and these for whoever sets the job up."""
_SAID_OF_EACH_FINDING = ("none-held", "crude-reversed", "not-proportional")
_MINOR = ("left-out", "nothing-to-learn")
_SENTENCE_END = re.compile(r"(?<=[.?]) (?=[A-Z`])")
_OPTION = re.compile(r'`|": ')


class Note(NamedTuple):
    """One notice."""

    code: str
    message: str

    @property
    def is_grave(self) -> bool:
        """Whether it belongs before the findings."""
        return self.code in _GRAVE

    @property
    def plain(self) -> str:
        """The message without the later sentences that tell an analyst which options to set."""
        first, *later = _SENTENCE_END.split(self.message)
        return " ".join([first, *(sentence for sentence in later if not _OPTION.search(sentence))])


def in_order(warnings: Iterable[Json]) -> list[Note]:
    """The `warnings` of a dataset and of a rule set, each once and the most important first, less minor ones."""
    notes = dict.fromkeys(Note(one["code"], one["message"]) for one in warnings if one["code"] not in _MINOR)
    # A rule set's notice may be a dataset's with a sentence put before it.
    endings = {note.message[end.end() :] for note in notes for end in _SENTENCE_END.finditer(note.message)}
    return sorted((note for note in notes if note.is_grave or note.message not in endings), key=_place)


def for_the_reader(notes: Iterable[Note]) -> list[str]:
    """The grave `notes` in plain words, less what a study's facts and its findings' sentences say."""
    warnings = []
    for note in notes:
        if note.code == "set-aside":
            warnings.append(" ".join(_SENTENCE_END.split(note.plain)[1:]))
        elif note.is_grave and note.code not in _SAID_OF_EACH_FINDING:
            warnings.append(note.plain)
    return [warning for warning in warnings if warning]


def _place(note: Note) -> int:
    if note.is_grave:
        return _GRAVE.index(note.code)
    return len(_GRAVE) + (note.code in _ON_NO_FINDING)
