"""Levels whose order is evident from their words: grades, Roman numerals and ranges of numbers."""

import math
import re
from collections.abc import Sequence
from itertools import pairwise, takewhile

_NONE = "none|no|nil|absent|normal"
_WORD_SCALES = (
    (
        *(_NONE, "trace|trivial|minimal", "mild|slight|light", "mild (to )?moderate", "moderate"),
        *("moderate (to )?severe|moderately severe", "severe|heavy", "very severe|critical"),
    ),
    ("none", "very low", "low", "medium|mid|middle|moderate|intermediate|normal|average", "high", "very high"),
    ("very poor|very bad", "poor|bad", "fair|moderate|average", "good", "very good", "excellent"),
    ("never", "rarely|seldom", "sometimes|occasionally", "often|frequently", "very often|usually", "always"),
    ("never", "yearly", "monthly", "weekly", "daily"),
    ("underweight", "normal( weight)?|healthy( weight)?", "overweight", "obese|obesity", "(severely|morbidly) obese"),
    ("strongly disagree", "disagree", "neutral|neither agree nor disagree", "agree", "strongly agree"),
)
_SCALE_PATTERNS = [
    re.compile("|".join(f"(?P<_{place}>{grade})" for place, grade in enumerate(scale))) for scale in _WORD_SCALES
]
"""A pattern for each scale, with a group for each grade that is named after its place."""
_ROMAN = ("0", "i", "ii", "iii", "iv", "v", "vi")
_GRADE = re.compile(
    r"(?P<scale>(?:(?:nyha|ccs|killip|asa|timi|ckd|class|grade|stage) ?)*)"
    r"(?P<grade>[0-9]|i{1,3}|iv|vi?)(?P<part>[a-d]?)"
)
_NUMBER = r"(-?(?:[0-9]+(?:\.[0-9]+)?|inf))"
_UNIT = r"(?: ?[a-z%][a-z%/]*)?"
_BETWEEN = re.compile(rf"{_NUMBER} ?(?:-|\N{{EN DASH}}|to) ?<?{_NUMBER}{_UNIT}")
_INTERVAL = re.compile(rf"[(\[]{_NUMBER}[,-] ?{_NUMBER}[)\]]")
_BELOW = re.compile(rf"(?:<=?|≤|under|below|less than|up to) ?{_NUMBER}{_UNIT}")
_ABOVE = re.compile(
    rf"(?:>=?|≥|over|above|more than) ?{_NUMBER}{_UNIT}|{_NUMBER}(?:\+| (?:or|and) (?:more|over|older|above)){_UNIT}"
)


def evident_order(levels: Sequence[str]) -> list[str] | None:
    """Sort a column's levels from low to high, or return None unless every one has its place on one scale."""
    words = [level.casefold().replace("_", " ") for level in levels]
    for places in (_places_in_words(words), _places_of_grades(words), _places_of_ranges(words)):
        if places and len(set(places)) == len(levels):
            return [level for _, level in sorted(zip(places, levels, strict=True))]
    return None


def _places_in_words(words: Sequence[str]) -> list[int] | None:
    spaced = [re.sub("[-/]", " ", word) for word in words]
    for scale in _SCALE_PATTERNS:
        matches = list(takewhile(bool, map(scale.fullmatch, spaced)))
        if len(matches) == len(words):
            return [int(match.lastgroup[1:]) for match in matches if match and match.lastgroup]
    return None


def _places_of_grades(words: Sequence[str]) -> list[tuple[int, str]] | None:
    """Place `II`, `Class III` and `stage 3a`. A bare `2a` may be a ward."""
    places = []
    scales = set()
    for word in words:
        match = _GRADE.fullmatch(word)
        if match is None or not (match["scale"] or match["grade"] in _ROMAN):
            return None
        scales.add(match["scale"])
        number = _ROMAN.index(match["grade"]) if match["grade"] in _ROMAN else int(match["grade"])
        places.append((number, match["part"]))
    return places if len(scales) == 1 else None


def _places_of_ranges(words: Sequence[str]) -> list[tuple[float, float]] | None:
    """Place ranges such as `<40`, `40-49` and `50+`, provided that none overlaps another."""
    ranges = []
    for word in words:
        ends = _ends_of(word)
        if ends is None or ends[0] > ends[1]:
            return None
        ranges.append(ends)
    has_span = any(low < high for low, high in ranges)
    is_apart = all(lower[1] <= upper[0] for lower, upper in pairwise(sorted(ranges)))
    return ranges if has_span and is_apart else None


def _ends_of(word: str) -> tuple[float, float] | None:
    if match := _BETWEEN.fullmatch(word) or _INTERVAL.fullmatch(word):
        return float(match[1]), float(match[2])
    if match := _BELOW.fullmatch(word):
        return -math.inf, float(match[1])
    if match := _ABOVE.fullmatch(word):
        return float(match[1] or match[2]), math.inf
    if word.isdecimal():
        return float(word), float(word)
    return None
