"""Reading the name of a condition or a procedure.

A name is read only if its words are known English and one of them says something. So a name in another language, a
misspelt one and a placeholder are all unread, and never pass for the absence of disease.
"""

import re
from enum import Enum
from functools import lru_cache

from cardiorules.clinical.terminology import phrases, words
from cardiorules.clinical.terminology.clauses import Clause, any_of
from cardiorules.clinical.terminology.drugs import is_drug
from cardiorules.clinical.terminology.terms import Shown

_CACHED_NAMES = 8192
_CACHED_CLAUSES = 256
"""Few, since they are needed only while their item is read, and each one slows the garbage collector."""
_PLAIN_STATEMENTS = any_of(phrases.PLAIN_STATEMENTS)
_ORDERS = any_of(phrases.ORDERS)
_KEY_STEMS = re.compile(phrases.KEY_STEMS)
_AFTER_A_NAME = words.word_set(phrases.AFTER_A_NAME)
_ADJECTIVE_ENDINGS = ("al", "ic", "ous", "ive", "ar", "ary", "ory", "oid", "ing", "ed")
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


@lru_cache(maxsize=_CACHED_NAMES)
def shown_by_name(name: str) -> tuple[Shown, ...]:
    """The concepts that a name of at most `words.LONGEST_NAME` characters shows."""
    is_past_by_concept: dict[str, bool] = {}
    for clause in _clauses_of(name):
        for concept, is_past in clause.affirmed:
            is_past_by_concept[concept] = is_past and is_past_by_concept.get(concept, True)
    return tuple(Shown(concept, True, is_past) for concept, is_past in is_past_by_concept.items())


def clarity_of(name: str, is_procedure: bool) -> Clarity:
    """How far a `name` is understood: that of a procedure if `is_procedure`, and otherwise that of a condition."""
    clauses = _clauses_of(name)
    if any(clause.is_doubtful() for clause in clauses):
        return Clarity.DOUBTFUL
    if _is_mnemonic(name) and not shown_by_name(name):
        return Clarity.UNREAD
    tokens = _without_own_acronyms(words.plain(name).split(), name)
    mentioned_words = {word for clause in clauses for word in clause.mentioned_words}
    if _is_understood(tokens, mentioned_words, is_official=name.endswith(_OFFICIAL_ENDINGS)):
        return Clarity.READ
    return Clarity.READ if is_procedure and _is_order_of_test(tokens) else Clarity.UNREAD


def _clauses_of(name: str) -> list[Clause]:
    # Without its ending, a name of SNOMED CT is often one that has been read already.
    bare_name = name.rpartition(" (")[0] if name.endswith(_OFFICIAL_ENDINGS) and " (" in name else name
    return _split(bare_name)


@lru_cache(maxsize=_CACHED_CLAUSES)
def _split(name: str) -> list[Clause]:
    return [Clause(text.strip()) for text in words.plain(name).split(";")]


def _is_order_of_test(tokens: list[str]) -> bool:
    """Whether a procedure is a test, as "XR KNEE 3 VW LT" is. Whatever its abbreviations mean, it is no operation."""
    if not _ORDERS.match(" ".join(tokens)):
        return False
    unknown_words = [token for token in tokens if not words.is_english(token)]
    return not any(_KEY_STEMS.search(word) for word in unknown_words)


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
    says_something = bool(mentioned_words or _PLAIN_STATEMENTS.search(" ".join(tokens)))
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
    return len(word) > _LONGEST_ABBREVIATION and word.isascii() and not _KEY_STEMS.search(word)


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
