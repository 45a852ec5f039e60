"""Finding the concepts that a clause of a name mentions, and whether they are the patient's, denied or past."""

import re
from collections.abc import Iterable
from functools import cache, cached_property

from cardiorules.clinical.concepts import HISTORY
from cardiorules.clinical.terminology import cues, phrases, words

_LOOK_ALIKE = "lookalike"
_CONTEXT_WORDS = 24
"""How far before or after a mention its denial is looked for."""
_LEADING_WORDS = words.word_set(cues.LEADING_WORDS)
_TRAILING_WORDS = words.word_set("mellitus pectoris type i ii 1 2 disease graft grafting surgery")
_BETWEEN_PHRASES = re.compile(r"[,+]|\b(?:and|with|post)\b")
_AFTER_A_RELATIVE = _LEADING_WORDS | words.word_set(cues.AFTER_A_RELATIVE)


class _Patterns:
    """The lists of `phrases` and `cues`, compiled."""

    def __init__(self) -> None:
        self.mentions = {concept: any_of(ways) for concept, ways in phrases.MENTIONS.items()}
        # One that starts with a space is searched for much faster, and most names mention nothing.
        every_way = "|".join(way for ways in phrases.MENTIONS.values() for way in ways)
        self.any_mention = re.compile(rf" (?:{every_way})(?!\w)")
        self.second_hand = {concept: any_of([way]) for concept, way in phrases.SECOND_HAND.items()}
        self.look_alikes = any_of(phrases.LOOK_ALIKES)
        self.doubts = any_of(phrases.DOUBTS)
        self.explanations = any_of(phrases.EXPLANATIONS)
        self.tests = any_of(phrases.TESTS)
        self.denied_before = any_of(cues.DENIED_BEFORE)
        self.denied_after = any_of(cues.DENIED_AFTER)
        self.past_before = any_of(cues.PAST_BEFORE)
        self.past_after = any_of(cues.PAST_AFTER)
        self.family_before = any_of(cues.FAMILY_BEFORE)
        self.family_after = any_of(cues.FAMILY_AFTER)
        self.own_again = any_of(cues.OWN_AGAIN)


def any_of(ways: Iterable[str]) -> re.Pattern[str]:
    """A pattern that matches any of some patterns, as whole words."""
    return re.compile(rf"(?<!\w)(?=\w|,)(?:{'|'.join(ways)})(?!\w)")


@cache
def _patterns() -> _Patterns:
    return _Patterns()


class Clause:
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
        if not self.patterns.any_mention.search(f" {self.text}"):
            return []
        by_concept = self.patterns.mentions.items()
        return [(concept, match) for concept, pattern in by_concept for match in pattern.finditer(self.text)]

    @cached_property
    def _family_cues(self) -> list[re.Match[str]]:
        """The places from which the clause speaks of the family. In "partner violence, stroke" there is none."""
        found = []
        for cue in self.patterns.family_before.finditer(self.text):
            next_word = self._after(cue).partition(" ")[0]
            if not cue["relative"] or next_word in _AFTER_A_RELATIVE or next_word in self.mentioned_words:
                found.append(cue)
        return found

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
        found = list(cue.finditer(before))
        if not found:
            return False
        between = set(before[found[-1].end() :].split())
        # "No angina, stroke or diabetes" denies three things, but "no angina, stroke 2019" only one.
        if " or " in self.text[match.end() :] or before.endswith((" or", " nor")):
            between.discard(",")
        return between <= _LEADING_WORDS | self.mentioned_words - {","}

    def _is_in_family_list(self, match: re.Match[str]) -> bool:
        before = self.text[: match.start()]
        found = [cue for cue in self._family_cues if cue.end() <= match.start()]
        if not found or self.patterns.own_again.search(before[: found[-1].start()][-16:]):
            return False
        between = before[found[-1].end() :].strip().removeprefix("has")
        return not self.patterns.own_again.search(between)
