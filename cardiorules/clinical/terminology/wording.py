"""Reading the name of a condition or a procedure.

A name is read only if its words are known English and one of them says something. So a name in another language, a
misspelt one and a placeholder are all unread, and never pass for the absence of disease.
"""

import re
from collections.abc import Iterable
from enum import Enum
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

from cardiorules.clinical.concepts import HISTORY
from cardiorules.clinical.terminology import phrases, words
from cardiorules.clinical.terminology.drugs import is_drug
from cardiorules.clinical.terminology.terms import Shown

_CACHED_NAMES = 8192
_LOOK_ALIKE = "lookalike"
_CONTEXT_WORDS = 24
"""How far before or after a mention its denial is looked for."""
_LEADING_WORDS = words.word_set(phrases.LEADING_WORDS)
_TRAILING_WORDS = words.word_set("mellitus pectoris type i ii 1 2 disease graft grafting surgery")
_AFTER_A_NAME = words.word_set(phrases.AFTER_A_NAME)
_ADJECTIVE_ENDINGS = ("al", "ic", "ous", "ive", "ar", "ary", "ory", "oid", "ing", "ed")
_BETWEEN_PHRASES = re.compile(r"[,+]|\b(?:and|with|post)\b")
_AFTER_A_RELATIVE = _LEADING_WORDS | words.word_set(phrases.AFTER_A_RELATIVE)
_BRACKETED_ACRONYM = re.compile(r"[(\[]([A-Z]{2,6})[)\]]")
_LONGEST_ABBREVIATION = 5
# SNOMED CT ends its English names so. Such a name is spelt rightly, so a rare word in it is no cause for doubt.
_OFFICIAL_ENDINGS = ("(disorder)", "(finding)", "(procedure)", "(situation)", "(regime/therapy)")


class Clarity(Enum):
    """How far a name is understood."""

    READ = "read"
    UNREAD = "unread"
    """It says nothing, or has unknown words. Another name of the same item may yet be read."""
    DOUBTFUL = "doubtful"
    """It may mean one of our concepts, whatever another name says."""


class NameReading(NamedTuple):
    """What one name says."""

    shown: tuple[Shown, ...]
    clarity: Clarity


class _Patterns:
    """The lists of `phrases`, compiled."""

    def __init__(self) -> None:
        self.mentions = {concept: any_of(ways) for concept, ways in phrases.MENTIONS.items()}
        self.second_hand = {concept: any_of([way]) for concept, way in phrases.SECOND_HAND.items()}
        self.look_alikes = any_of(phrases.LOOK_ALIKES)
        self.doubts = any_of(phrases.DOUBTS)
        self.explanations = any_of(phrases.EXPLANATIONS)
        self.tests = any_of(phrases.TESTS)
        self.plain_statements = any_of(phrases.PLAIN_STATEMENTS)
        self.denied_before = any_of(phrases.DENIED_BEFORE)
        self.denied_after = any_of(phrases.DENIED_AFTER)
        self.past_before = any_of(phrases.PAST_BEFORE)
        self.past_after = any_of(phrases.PAST_AFTER)
        self.family_before = any_of(phrases.FAMILY_BEFORE)
        self.family_after = any_of(phrases.FAMILY_AFTER)
        self.own_again = any_of(phrases.OWN_AGAIN)
        self.key_stems = re.compile(phrases.KEY_STEMS)


def any_of(ways: Iterable[str]) -> re.Pattern[str]:
    """A pattern that matches any of some patterns, as whole words."""
    return re.compile(rf"(?<!\w)(?=\w|,)(?:{'|'.join(ways)})(?!\w)")


@cache
def _patterns() -> _Patterns:
    return _Patterns()


@lru_cache(maxsize=_CACHED_NAMES)
def read_name(name: str) -> NameReading:
    """Read a name of at most `words.LONGEST_NAME` characters."""
    text = words.plain(name)
    is_past_by_concept: dict[str, bool] = {}
    is_doubtful = False
    mentioned_words: set[str] = set()
    for whole_clause in text.split(";"):
        clause = _Clause(whole_clause.strip())
        for concept, is_past in clause.affirmed:
            is_past_by_concept[concept] = is_past and is_past_by_concept.get(concept, True)
        is_doubtful = is_doubtful or clause.is_doubtful()
        mentioned_words |= clause.mentioned_words

    shown = tuple(Shown(concept, True, is_past) for concept, is_past in is_past_by_concept.items())
    if is_doubtful:
        return NameReading(shown, Clarity.DOUBTFUL)
    tokens = _without_own_acronyms(text.split(), name)
    is_understood = _is_understood(tokens, mentioned_words, is_official=name.endswith(_OFFICIAL_ENDINGS))
    is_read = is_understood and (bool(shown) or not _is_mnemonic(name))
    return NameReading(shown, Clarity.READ if is_read else Clarity.UNREAD)


class _Clause:
    """A part of a plain name, within which a denial or a relative holds."""

    def __init__(self, text: str) -> None:
        self.patterns = _patterns()
        self.text = text
        self.mentions = self._find_mentions()
        self.mentioned_words = {word for _, match in self.mentions for word in match[0].split()}
        if self.mentions:
            self.text = self.patterns.look_alikes.sub(_LOOK_ALIKE, text)
        if self.text != text:
            self.mentions = self._find_mentions()

    def _find_mentions(self) -> list[tuple[str, re.Match[str]]]:
        by_concept = self.patterns.mentions.items()
        return [(concept, match) for concept, pattern in by_concept for match in pattern.finditer(self.text)]

    @cached_property
    def _family_cues(self) -> list[re.Match[str]]:
        """The places from which the clause speaks of the family. In "partner violence, stroke" there is none."""
        cues = []
        for cue in self.patterns.family_before.finditer(self.text):
            next_word = self._after(cue).partition(" ")[0]
            if not cue["relative"] or next_word in _AFTER_A_RELATIVE or next_word in self.mentioned_words:
                cues.append(cue)
        return cues

    @cached_property
    def affirmed(self) -> list[tuple[str, bool]]:
        """The concept of each mention that is about the patient and is not denied, and whether it is past."""
        return [(concept, self._is_past(concept, match)) for concept, match in self.mentions if self._holds(match)]

    def is_doubtful(self) -> bool:
        """Whether the clause hints at one of our concepts outside its mentions, and nothing explains the hint."""
        if any(concept in HISTORY for concept, _ in self.affirmed):
            return False
        has_diabetes = any(concept == "diabetes" for concept, _ in self.mentions)
        for doubt in self.patterns.doubts.finditer(self.text):
            if any(match.start() < doubt.end() and doubt.start() < match.end() for _, match in self.mentions):
                continue
            if has_diabetes and ("insulin" in doubt[0] or "ketoacidosis" in doubt[0]):
                continue
            if not self._is_explained(doubt) and self._holds(doubt):
                return True
        return False

    def _is_explained(self, doubt: re.Match[str]) -> bool:
        """Whether the doubt's own phrase explains it. In "valve repair and bypass", the valve does not."""
        before = _BETWEEN_PHRASES.split(self._before(doubt))[-1]
        after = _BETWEEN_PHRASES.split(self._after(doubt))[0]
        phrase = f"{before} {after}"
        if doubt[0] == "coronary" and self.patterns.tests.search(phrase):
            return True
        return bool(self.patterns.explanations.search(phrase))

    def _holds(self, match: re.Match[str]) -> bool:
        after = self._after(match)
        if self.patterns.denied_after.match(after) or self.patterns.family_after.match(after):
            return False
        return not self._follows(self.patterns.denied_before, match) and not self._is_in_family_list(match)

    def _is_past(self, concept: str, match: re.Match[str]) -> bool:
        second_hand = self.patterns.second_hand.get(concept)
        if second_hand and second_hand.search(self.text):
            return True
        if concept not in HISTORY:
            return False  # A "history of diabetes" is diabetes.
        return self._follows(self.patterns.past_before, match) or bool(
            self.patterns.past_after.match(self._after(match))
        )

    def _before(self, match: re.Match[str]) -> str:
        return " ".join(self.text[: match.start()].rsplit(maxsplit=_CONTEXT_WORDS)[-_CONTEXT_WORDS:])

    def _after(self, match: re.Match[str]) -> str:
        """What follows a mention and the words that merely complete it."""
        following = self.text[match.end() :].split(maxsplit=_CONTEXT_WORDS)[:_CONTEXT_WORDS]
        while following and following[0] in _TRAILING_WORDS:
            del following[0]
        return " ".join(following)

    def _follows(self, cue: re.Pattern[str], match: re.Match[str]) -> bool:
        """Whether a cue stands before a mention, with only leading words or a list of other mentions between."""
        before = self._before(match)
        cues = list(cue.finditer(before))
        if not cues:
            return False
        between = set(before[cues[-1].end() :].split())
        # "No angina, stroke or diabetes" denies three things, but "no angina, stroke 2019" only one.
        if " or " in self.text[match.end() :] or before.endswith((" or", " nor")):
            between.discard(",")
        return between <= _LEADING_WORDS | self.mentioned_words - {","}

    def _is_in_family_list(self, match: re.Match[str]) -> bool:
        before = self.text[: match.start()]
        cues = [cue for cue in self._family_cues if cue.end() <= match.start()]
        if not cues or self.patterns.own_again.search(before[: cues[-1].start()][-16:]):
            return False
        between = before[cues[-1].end() :].strip().removeprefix("has")
        return not self.patterns.own_again.search(between)


def _without_own_acronyms(tokens: list[str], name: str) -> list[str]:
    """Drop an abbreviation that only repeats the words before it, as in "renal tubular acidosis (RTA)"."""
    acronyms = {acronym.lower() for acronym in _BRACKETED_ACRONYM.findall(name)}
    kept = []
    initials = ""
    for token in tokens:
        if token not in acronyms or token[:2] not in initials:
            kept.append(token)
        initials += token[0]
    return kept


def _is_understood(tokens: list[str], mentioned_words: set[str], is_official: bool) -> bool:
    """Whether all the words of a name are known or harmless, and a known one says something."""
    empty_words = words.word_list("empty_words.txt")
    says_something = bool(mentioned_words or _patterns().plain_statements.search(" ".join(tokens)))
    for position, token in enumerate(tokens):
        is_empty = not words.is_wordlike(token) or token in empty_words or token.removesuffix("s") in empty_words
        if is_empty or token in mentioned_words:
            continue
        if words.is_english(token) or is_drug(token):
            says_something = True
        elif not _could_be_harmless(token):
            return False
        elif _is_proper_name(tokens, position):
            says_something = says_something or is_official
        elif not is_official and not _is_adjective(tokens, position):
            return False
    return says_something


def _could_be_harmless(word: str) -> bool:
    """Whether an unknown word is neither an abbreviation, nor in another script, nor like one of our own words."""
    return len(word) > _LONGEST_ABBREVIATION and word.isascii() and not _patterns().key_stems.search(word)


def _is_proper_name(tokens: list[str], position: int) -> bool:
    before = " ".join(tokens[max(position - 2, 0) : position])
    return before in phrases.BEFORE_A_NAME or not _AFTER_A_NAME.isdisjoint(tokens[position + 1 : position + 2])


def _is_adjective(tokens: list[str], position: int) -> bool:
    """Whether a word has the ending of an English adjective, and stands before a word that it may describe."""
    following = tokens[position + 1 : position + 2]
    return tokens[position].endswith(_ADJECTIVE_ENDINGS) and any(words.is_wordlike(word) for word in following)


def _is_mnemonic(name: str) -> bool:
    """Whether a name looks like a local code, as `CARD_DX` and `PAIN0042` do."""
    if " " in name.strip():
        return False
    return "_" in name or sum(character.isdigit() for character in name) > 2
