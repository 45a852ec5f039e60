"""What a column's name says about when the column became known."""

import unicodedata
from enum import Enum, auto
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from cardiorules.study.leaks import words as vocabulary
from cardiorules.tables.naming import name_words


class Kind(Enum):
    """The kind of column that a name suggests."""

    PLAIN = auto()
    """The name says nothing."""
    BASELINE = auto()
    """`prior_mi`, `risk_of_death`, `bypass_time`."""
    FOLLOW_UP_TIME = auto()
    """`futime`, `time_to_stroke`."""
    STAY = auto()
    """`los`, `icu_days`."""
    BARE_TIME = auto()
    """`days`, `t`, `duration`: a follow-up time if the values agree."""
    SOME_TIME = auto()
    """`SVADAYS`, `t_primary`: a follow-up time only on good evidence."""
    OUTCOME = auto()
    """`death`, `mi_30d`."""
    LATER = auto()
    """`followup_sbp`."""
    DISEASE = auto()
    """`stroke`: history or an outcome, which only the values can tell."""


class Meaning(NamedTuple):
    """What a name says."""

    kind: Kind
    subject: str
    """The name without its words of time and event: `primary` for both `T_PRIMARY` and `EVENT_PRIMARY`."""


_WEIGHTLESS = vocabulary.TIME | vocabulary.UNTIL | vocabulary.FILLERS | {"t"}
_NOT_THE_SUBJECT = _WEIGHTLESS | vocabulary.STATUS | {"event", "evt", "incident", "cens", "censor", "outcome"}
_JOINABLE = vocabulary.DEATH | vocabulary.EVENT | vocabulary.DISEASE | vocabulary.FOLLOW_UP | vocabulary.STAY
_JOINED_TO = _JOINABLE | vocabulary.WARD | vocabulary.STATUS | {"any", "all", "total", "is", "hx", "fh", "fam", "risk"}
_KEPT_WHOLE = _JOINABLE | vocabulary.TIME | vocabulary.PRIOR | {"today"}
_SHORTEST_FUSED = 5


@lru_cache(maxsize=2**15)
def meaning_of(name: str) -> Meaning:
    """What a column's name says, in snake, camel or upper case."""
    words = _words_of(name)
    subject = "".join(word for word in words if word not in _NOT_THE_SUBJECT)
    return Meaning(_kind(words), subject)


def abbreviates(short: str, full: str) -> bool:
    """Whether `short` starts as `full` does and takes its other letters from it in order, as `strk` does `stroke`."""
    if len(short) < 3 or short[0] != full[:1]:
        return False
    letters = iter(full)
    return all(letter in letters for letter in short)


def _words_of(name: str) -> list[str]:
    """The words of a name, with phrases joined and fused words taken apart."""
    unaccented = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    words: list[str] = []
    for word in name_words(unaccented):
        phrase = vocabulary.PHRASES.get(f"{words[-1]} {word}") if words else None
        if phrase:
            words[-1] = phrase
        else:
            words += _parts(word)
    return words


@lru_cache(maxsize=2**15)
def _parts(word: str) -> tuple[str, ...]:
    """A word such as `hospdead`, `timecvd` or `prevchd` taken apart. Other words stay whole."""
    if len(word) < _SHORTEST_FUSED or word in _KEPT_WHOLE:
        return (word,)
    for prior in vocabulary.FUSED_PRIOR:
        if word.startswith(prior):
            return ("prior", word.removeprefix(prior))
    for time in vocabulary.FUSED_TIME:
        if word.startswith(f"{time}to"):
            return (time, "to", *_parts(word.removeprefix(f"{time}to")))
        if word.startswith(time):
            return (time, *_parts(word.removeprefix(time)))
        if word.endswith(time):
            return (*_parts(word.removesuffix(time)), time)
    for status in ("status", "stat"):
        if word.endswith(status) and word != status:
            return (*_parts(word.removesuffix(status)), status)
    for cut in range(2, len(word) - 1):
        if word[:cut] in _JOINED_TO and word[cut:] in _JOINED_TO:
            return (word[:cut], word[cut:])
    return (word,)


def _kind(words: list[str]) -> Kind:
    present = set(words)
    text = " ".join(words)
    says_follow_up = bool(present & vocabulary.FOLLOW_UP or vocabulary.FOLLOW_UP_ROOTS.search(text))
    says_follow_up |= bool(present & vocabulary.SURVIVAL) and present - _NOT_THE_SUBJECT <= vocabulary.SURVIVAL
    says_death = bool(present & vocabulary.DEATH or vocabulary.DEATH_ROOTS.search(text))
    says_event = says_death or bool(present & vocabulary.EVENT or vocabulary.EVENT_ROOTS.search(text))
    has_horizon = _has_horizon(words)
    says_time = not has_horizon and (bool(present & vocabulary.TIME) or words[:1] == ["t"])

    if _says_prior(words):
        return Kind.BASELINE
    if present & vocabulary.STAY:
        return Kind.STAY
    if says_time and (says_follow_up or says_death):
        return Kind.FOLLOW_UP_TIME
    if says_time:
        return _kind_of_time(words, says_event)
    if says_event or _names_a_final_state(present):
        return Kind.OUTCOME
    if says_follow_up:
        is_bare = len(present - _WEIGHTLESS - {"overall", "last"}) == 1
        return Kind.FOLLOW_UP_TIME if is_bare else Kind.LATER
    if present & vocabulary.DISEASE:
        is_dated_later = has_horizon or bool(present & vocabulary.AFTERWARDS)
        looks_back = bool(present & {"last", "within", "ago", "since"})
        return Kind.OUTCOME if is_dated_later and not looks_back else Kind.DISEASE
    return Kind.BARE_TIME if words in (["stop"], ["exit"]) else Kind.PLAIN


def _says_prior(words: list[str]) -> bool:
    """Whether a name speaks of the past. `days_from_baseline_to_death` only starts its clock there."""
    for position, word in enumerate(words):
        if word in vocabulary.UNTIL and vocabulary.TIME.intersection(words[:position]):
            return bool(vocabulary.PRIOR.intersection(words[position:]))
    return bool(vocabulary.PRIOR.intersection(words))


def _has_horizon(words: list[str]) -> bool:
    """Whether a name holds a fixed span, such as `30d` or `TenYear`."""
    return any(
        (number.isdigit() or number in vocabulary.NUMBERS) and unit in vocabulary.HORIZON_UNITS
        for number, unit in pairwise(words)
    )


def _names_a_final_state(present: set[str]) -> bool:
    """Whether the words are those of `status`, `final_status` or `discharge_location`."""
    if present & vocabulary.DISCHARGE and present & vocabulary.DESTINATION:
        return True
    others = present - vocabulary.STATUS - vocabulary.AT_THE_END - vocabulary.FOLLOW_UP - vocabulary.SURVIVAL
    return bool(present & vocabulary.STATUS) and all(word.isdigit() or len(word) == 1 for word in others)


def _kind_of_time(words: list[str], says_event: bool) -> Kind:
    """The kind of a name that has a word of time, and none of death or follow-up."""
    present = set(words)
    others = present - _WEIGHTLESS
    counts_until = bool(present & vocabulary.UNTIL) or "2" in words[1:-1]
    is_to_treatment = bool(present & vocabulary.REVASCULARIZATION) and not says_event
    is_to_treatment &= not present & (vocabulary.DISEASE - vocabulary.REVASCULARIZATION | {"repeat", "target"})
    if is_to_treatment:
        return Kind.BASELINE if present & vocabulary.BASELINE_TIME else Kind.SOME_TIME
    if counts_until and (says_event or present & vocabulary.DISEASE):
        return Kind.FOLLOW_UP_TIME
    if present & vocabulary.BASELINE_TIME:
        return Kind.BASELINE
    is_thyroid_hormone = words[:2] in (["t", "3"], ["t", "4"])
    if is_thyroid_hormone:
        return Kind.PLAIN
    if present & (vocabulary.WARD | vocabulary.DISCHARGE):
        return Kind.SOME_TIME if counts_until and present & vocabulary.WARD else Kind.STAY
    if says_event or counts_until:
        return Kind.FOLLOW_UP_TIME
    # `study_year` is a date, and `T_S` may be anything.
    if others and others <= vocabulary.OBSERVED:
        is_clear = present & vocabulary.DAYS or (words[0] == "t" and len(words[-1]) > 1) or "months" in present
        return Kind.FOLLOW_UP_TIME if is_clear else Kind.BARE_TIME
    # `chf_years` is how long the patient has had it, and `times_hospitalized` is a count.
    if present & vocabulary.DISEASE and not present & (vocabulary.LONG_SPANS | {"times"}):
        return Kind.FOLLOW_UP_TIME
    if not all(word.isdigit() or len(word) == 1 for word in others):
        return Kind.SOME_TIME
    says_time_itself = bool(present & {"time", "zeit", "tiempo", "temps", "tempo"})
    return Kind.FOLLOW_UP_TIME if says_time_itself and not others else Kind.BARE_TIME
