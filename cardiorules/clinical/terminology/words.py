"""Names as plain words, and which words are known."""

import gzip
import re
import unicodedata
from functools import cache, lru_cache
from pathlib import Path

LONGEST_NAME = 1000
"""The characters of a name that are read. An item with a longer name is unread."""

_CACHED_NAMES = 256
"""Enough for the names of one chart, each of which is looked at several times."""
_DATA = Path(__file__).parent / "data"
_SHORTHAND = {
    "s/p": "status post",
    "h/o": "history of",
    "r/o": "rule out",
    "w/o": "without",
    "w/": "with",
    "d/t": "due to",
    "f/h": "family history",
    "f/u": "follow up",
    "n/a": "unknown",
    "and/or": "or",
}
_SHORTHAND_PATTERN = re.compile(r"\b(?:(?:s/p|h/o|r/o|w/o|d/t|f/h|f/u|n/a|and/or)\b|w/)")
_ACCENTS = re.compile("[\u0300-\u036f]")
_POSSESSIVE = re.compile(r"['\N{RIGHT SINGLE QUOTATION MARK}]s\b")
_DOTTED_INITIALS = re.compile(r"\b[a-z](?:\.[a-z]){1,5}\b(?:\.(?! ))?")
_BRITISH_VOWEL = re.compile(r"a(?=e(?:m|d|sth|c|tio))|\bo(?=e[ds])|(?<=rrh)o(?=e)|(?<=pn)o(?=e)|(?<=\b[cf])o(?=e[lt])")
_SENTENCE_END = re.compile(r"(?<!\bst)(?<!\bhx)\.\s|[\n\r|]")
_DASH = re.compile(r"\s[-\N{EN DASH}\N{EM DASH}]+\s")
_TOKEN = re.compile(r"[^\W\d_]+|\d+|[,;%+]")
_INFLECTIONS = (("s", ""), ("es", ""), ("ies", "y"), ("ed", ""), ("ed", "e"), ("ing", ""), ("ing", "e"), ("ly", ""))
_AFFIXES = re.compile(r"(?:non|un|pre|post|re|sub|intra|peri|para|hyper|hypo|anti|multi|micro|bi)(?=[a-z]{5})")
# Other languages spell these endings otherwise. German shares -itis, but no inflammation is one of our concepts.
_ENGLISH_MEDICAL_WORD = re.compile(
    r"[a-z]{3,}(?:itis|ectomy|otomy|ostomy|scopy|scopic|plasty|pexy|rrhaphy|graphy|graphic|metry|therapy|pathy|pathic"
    r"|ology|ological|centesis|rrhea|algia|phobia|penia|uria|coccal|coccus|virus|viral|oma|genic|iasis|megaly|trophy"
    r"|dynia|edema|plasia|ptosis|cytosis|dermatosis|lithiasis)"
)


@lru_cache(maxsize=_CACHED_NAMES)
def plain(name: str) -> str:
    """A name as lower-case words and numbers in American spelling, parted by single spaces.

    Commas and the signs `%` and `+` are kept as words. The end of a sentence becomes a semicolon.
    """
    text = unicodedata.normalize("NFKD", name).casefold()
    text = _ACCENTS.sub("", text)
    text = _POSSESSIVE.sub("", text)
    text = _DOTTED_INITIALS.sub(lambda initials: initials[0].replace(".", ""), text)
    text = _SHORTHAND_PATTERN.sub(lambda short: f" {_SHORTHAND[short[0]]} ", text)
    text = _BRITISH_VOWEL.sub("", text)
    text = _SENTENCE_END.sub(";", text)
    text = _DASH.sub(",", text)
    return " ".join(_TOKEN.findall(text))


def word_set(text: str) -> frozenset[str]:
    """The words of a text."""
    return frozenset(text.split())


@cache
def word_list(file_name: str) -> frozenset[str]:
    """The words in one of the lists that come with the package. A `#` starts a comment."""
    lines = (_DATA / file_name).read_text(encoding="utf-8").splitlines()
    return word_set(" ".join(line.partition("#")[0] for line in lines))


@cache
def vocabulary() -> frozenset[str]:
    """The English words that are known, everyday and medical."""
    english = gzip.decompress((_DATA / "english.txt.gz").read_bytes()).decode()
    return word_set(english) | word_list("clinical_words.txt")


def is_wordlike(token: str) -> bool:
    """Whether a token of a plain name is more than a number, a sign or a Latin letter."""
    return token.isalpha() and (len(token) > 1 or not token.isascii())


def is_english(word: str) -> bool:
    """Whether a plain word is a known one, is made from a known one, or has an ending of medical English."""
    if _is_listed(word) or _ENGLISH_MEDICAL_WORD.fullmatch(word):
        return True
    affix = _AFFIXES.match(word)
    return bool(affix and _is_listed(word[affix.end() :]))


def _is_listed(word: str) -> bool:
    known = vocabulary()
    if word in known:
        return True
    # Short words with a letter added are more often abbreviations than plurals.
    if len(word) <= 4:
        return False
    return any(word.endswith(ending) and word[: -len(ending)] + root in known for ending, root in _INFLECTIONS)
