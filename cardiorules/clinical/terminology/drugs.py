"""Reading the name of a medicine.

A name is read if each drug that it lists is a known ingredient, a known brand, or has the ending of a known class.
Any other may be a brand of a drug for blood pressure, so it is unread.
"""

import re
from collections.abc import Collection
from enum import Enum
from functools import cache, lru_cache
from typing import NamedTuple

from cardiorules.clinical import drug_sets
from cardiorules.clinical.concepts import PRESCRIBED
from cardiorules.clinical.terminology import systems, words
from cardiorules.clinical.terminology.code_table import StandardCode

_CACHED_NAMES = 8192
_LONGEST_EXACT_NAME = 5
"""A name as short as this sounds like too many words, so it counts only as it is spelt."""

_CLASSES = re.compile(
    r"\b(?:anti ?hypertensive|(?:beta|alpha|calcium channel|angiotensin (?:\w+ ){0,2}receptor) ?(?:blocker|antagonist)"
    r"|ace ?i(?:nhibitor)?|angiotensin converting enzyme inhibitor|arb|diuretic|thiazide|calcium antagonist"
    r"|(?:blood pressure|bp|water) (?:pill|tablet|med|medication|medicine|drug))s?\b"
)
_FALSE_FRIENDS = words.word_set("stanozolol levobunolol metipranolol levobetaxolol befunolol")
"""These end like beta blockers, but are a steroid or are made only for the eye."""
_MOSTLY_FOR_THE_EYE = ("timolol", "betaxolol", "carteolol")
_EYE_DROP_SIGNS = re.compile(r"%|\b(?:drops?|gtts?|ml|solution|soln|\w+zolamide|\w+prost|brimonidine|pilocarpine)\b")
_LOCAL_FORM = re.compile(
    r"\b(?:topical\w*|cutaneous|external|cream|crm|ointment|oint|lotion|foam|gel|shampoo|ophthalmic|ophth?|opht|otic"
    r"|(?:eye|ear|nasal|scalp) ?(?:drops?|spray|solution)|(?:ex|top|op) (?:soln?|solution)|inhal\w+|nebuli[sz]\w+"
    r"|augentropfen|collyre|colirio)\b"
)
# In a drug's name these may be the reason for a tablet, as in "spironolactone for skin".
_LOCAL_ROUTE = re.compile(r"\b(?:top|skin|scalp|\w*ocular|eyes?|conjunctival|ears?|\w*nasal|vaginal|rectal|anal)\b")
_SYSTEMIC = re.compile(
    r"\b(?:oral\w*|po|mouth|tablets?|tabs?|capsules?|caps?|patch\w*|transdermal|tts|inject\w+|intravenous|iv|infusion)\b"
)
_LOCAL_CODES = {
    # Topical, cutaneous, ophthalmic, otic and conjunctival routes, then cream, ointment, lotion and eye drops.
    *((systems.SNOMED, code) for code in ("6064005", "448598008", "54485002", "10547007", "416174007")),
    *((systems.SNOMED, code) for code in ("385099005", "385101003", "17519006", "385125006", "385124005")),
}
_LOCAL_ATC_GROUPS = ("D", "S", "C05")
_BRACKETS = re.compile(r"\([^()]{0,200}\)|\[[^\[\]]{0,200}\]")
# Epic follows a supplement's abbreviated ingredients with its everyday name, as in "epa/dha (FISH OIL ORAL)".
_EVERYDAY_NAME = re.compile(r"\(([^()a-z]{1,100}) ORAL\)$")
_BETWEEN_DRUGS = re.compile(r"[/+;,&]| and | with ")
_JOINED_SALT = re.compile(
    r"(?<=\w{6})(?:(?:hemi)?fumarat|succinat|tartrat|[bm]es[iy]lat|maleat|(?:di)?hydrochlorid|cilexetil|medoxomil"
    r"|kalium|natrium|calcium|sulfat|hcl)e?$"
)
_NOTHING_TAKEN = re.compile(
    r"no (?:(?:known|current|active|home|regular) ){0,3}(?:medications?|medicines?|meds)( situation)?"
)
_DEXTROSE_DRIP = re.compile(r"d \d+ (?:w|ns|lr)(?: \d+ ml)?")
_GENERIC_NAME = re.compile(
    r"(?:[\d.]+ (?:HR|ML|ACTUAT) )?[a-z][a-z ,-]{5,80} [\d.]+ (?:MG|UNT|MEQ)(?:/[A-Z]+)? [A-Z][\w ]+"
)
_VAGUE_WORDS = words.word_set("unknown unnamed unspecified other others another heart cardiac hypertension")
_SOUND_ALIKES = (("ph", "f"), ("h", ""), ("y", "i"), ("k", "c"), ("z", "s"))
_DOUBLED = re.compile(r"(.)\1")
_NATIONAL_AFFIXES = re.compile(r"^e(?=s[pt])|(?:um|[eaoi])$")


class Reach(Enum):
    """Where in the body a medicine acts."""

    UNSTATED = "unstated"
    LOCAL = "local"
    SYSTEMIC = "systemic"


class DrugNameReading(NamedTuple):
    """What one name of a medicine says."""

    blood_pressure_drug: str | None
    is_read: bool
    reach: Reach


@lru_cache(maxsize=_CACHED_NAMES)
def sound_of(word: str) -> str:
    """The key that an ingredient's spellings share: amlodipine, Amlodipin, amlodipino and amlodipinum."""
    if len(word) <= _LONGEST_EXACT_NAME:
        return word
    return _respelt(_JOINED_SALT.sub("", word))


def _respelt(word: str) -> str:
    for letters, sound in _SOUND_ALIKES:
        word = word.replace(letters, sound)
    return _NATIONAL_AFFIXES.sub("", _DOUBLED.sub(r"\1", word))


class _Names:
    """The names of drugs, by their spelling for brands and by their sound for ingredients."""

    def __init__(self) -> None:
        source = PRESCRIBED["treated_bp"]
        ingredients = [*source.ingredients, *drug_sets.RARER_INGREDIENTS.split()]
        self.ingredients = {sound_of(name): name for name in ingredients}
        self.brands = {brand: name for name, brands in source.brands.items() for brand in brands.split()}
        self.endings = tuple(_respelt(ending) for ending in drug_sets.ENDINGS.split())
        self.other_ingredients = {sound_of(name) for name in words.word_list("other_ingredients.txt")}
        self.other_endings = tuple(_respelt(ending) for ending in words.word_list("other_endings.txt"))
        self.other_brands = words.word_list("other_brands.txt")
        self.everyday = words.word_list("everyday_remedies.txt")

    def for_blood_pressure(self, word: str) -> str | None:
        if word in self.brands:
            return self.brands[word]
        sound = sound_of(word)
        if sound in self.ingredients:
            return self.ingredients[sound]
        if word in _FALSE_FRIENDS or word in self.other_brands or sound in self.other_ingredients:
            return None
        return word if _has_ending(word, self.endings) else None

    def is_everyday(self, word: str) -> bool:
        return word in self.everyday or word.removesuffix("s") in self.everyday

    def is_other_drug(self, word: str) -> bool:
        if word in self.other_brands or word in _FALSE_FRIENDS:
            return True
        return sound_of(word) in self.other_ingredients or _has_ending(word, self.other_endings)


def _has_ending(word: str, endings: tuple[str, ...]) -> bool:
    # "April" is too short for an ACE inhibitor.
    return len(word) > _LONGEST_EXACT_NAME and sound_of(word)[1:].endswith(endings)


@cache
def _names() -> _Names:
    return _Names()


def is_drug(word: str) -> bool:
    """Whether a plain word is the name of any drug."""
    return bool(_names().for_blood_pressure(word)) or _names().is_other_drug(word)


@lru_cache(maxsize=_CACHED_NAMES)
def read_drug_name(name: str) -> DrugNameReading:
    """Read a name of at most `words.LONGEST_NAME` characters."""
    text = words.plain(name)
    reach = _reach_of_text(text)
    found = [drug for word in text.split() if (drug := _names().for_blood_pressure(word))]
    if found:
        drug = min(found, key=lambda one: (one in ("hct", "hctz"), one))
        if reach is Reach.UNSTATED and _is_for_eye_or_scalp(drug, text):
            reach = Reach.LOCAL
        return DrugNameReading(drug, True, reach)
    if drug_class := _CLASSES.search(text):
        return DrugNameReading(drug_class[0], True, reach)
    is_read = bool(_NOTHING_TAKEN.fullmatch(text) or _DEXTROSE_DRIP.fullmatch(text)) or _lists_only_known_drugs(name)
    return DrugNameReading(None, is_read, reach)


def is_generic_name(display: str) -> bool:
    """Whether a name has RxNorm's form for a drug of one ingredient, as "ospemifene 60 MG Oral Tablet" has.

    RxNorm writes ingredients in lower case and brands with a capital. An ingredient need not be known, since those for
    blood pressure all are.
    """
    return bool(_GENERIC_NAME.fullmatch(display[: words.LONGEST_NAME]))


def _is_for_eye_or_scalp(drug: str, text: str) -> bool:
    """Whether the strength or the company of a drug shows that it is not swallowed, as in "timolol 0.5%"."""
    if drug.startswith(_MOSTLY_FOR_THE_EYE):
        return bool(_EYE_DROP_SIGNS.search(text))
    return drug == "minoxidil" and "%" in text


def _lists_only_known_drugs(name: str) -> bool:
    everyday_name = _EVERYDAY_NAME.search(name)
    if everyday_name and _is_known_drug(words.plain(everyday_name[1]).split()):
        return True
    # Brackets hold a remark, or another name for the drug before them. They matter only if that name is known.
    kept = _BRACKETS.sub(_drugs_in_brackets, name)
    parts = [words.plain(part).split() for part in _BETWEEN_DRUGS.split(kept.lower())]
    other_parts = [part for part in parts if not _is_known_drug(part)]
    if len(other_parts) == len(parts):
        return False
    return not any(_has_strange_word(part) or _VAGUE_WORDS.intersection(part) for part in other_parts)


def _drugs_in_brackets(brackets: re.Match[str]) -> str:
    known = [word for word in words.plain(brackets[0]).split() if _names().is_other_drug(word)]
    return f" {' '.join(known)} "


def _is_known_drug(tokens: list[str]) -> bool:
    """Whether some words name a drug. Beside an ingredient, a strange word is taken for its brand or its maker."""
    names = _names()
    if any(names.is_other_drug(token) for token in tokens if words.is_wordlike(token)):
        return True
    # "Potassium" is a remedy by itself, but only a salt beside an unknown drug.
    return any(names.is_everyday(token) for token in tokens) and not _has_strange_word(tokens)


def _has_strange_word(tokens: list[str]) -> bool:
    dose_words = words.word_list("dose_words.txt")
    others = [token for token in tokens if words.is_wordlike(token) and token not in dose_words]
    return not all(_names().is_everyday(word) or words.is_english(word) for word in others)


def _reach_of_text(text: str) -> Reach:
    if _SYSTEMIC.search(text):
        return Reach.SYSTEMIC
    return Reach.LOCAL if _LOCAL_FORM.search(text) else Reach.UNSTATED


def reach_of_route(name: str) -> Reach:
    """Where a medicine acts, by the name of its route or its form."""
    text = words.plain(name)
    reach = _reach_of_text(text)
    return Reach.LOCAL if reach is Reach.UNSTATED and _LOCAL_ROUTE.search(text) else reach


def is_local_by_code(codes: Collection[StandardCode]) -> bool:
    """Whether the codes of a medicine, its route or its form put it on the skin, or in the eye or the ear."""
    atc_codes = [code for system, code in codes if system == systems.ATC]
    if atc_codes and all(code.startswith(_LOCAL_ATC_GROUPS) for code in atc_codes):
        return True
    return not _LOCAL_CODES.isdisjoint(codes)
