"""Choosing, of a patient's observations, the one that gives each measured concept its value."""

import math
from collections.abc import Iterable

from cardiorules.clinical.concepts import OBSERVED, wording
from cardiorules.clinical.fhir.evidence import Evidence, Note
from cardiorules.clinical.fhir.facts import SECONDS_A_YEAR, Fact, recency
from cardiorules.clinical.fhir.resources import IMPOSSIBLE, NO_VALUE, UNKNOWN_SMOKING

OLDEST_YEARS = 10
"""No older value is used: the ten years that it would predict have already passed."""

_STALE_YEARS = 2
_GROWN_AGE = 18
_LOWER_IS_WORSE = ("hdl", "height")
_PANELS = (("sbp", "dbp"), ("total_cholesterol", "hdl", "ldl", "triglycerides"))
"""The concepts that are measured together, and must come from the same measurement."""


class Measurements:
    """The values of a patient's observed concepts at a moment.

    Args:
        observations: The facts from the patient's Observations. Those after `now` are ignored.
        now: The moment of the chart, in seconds since 1970.
        age: The patient's age at that moment, if it is known.

    Attributes:
        evidence: From each concept that has a usable value to that value.
        too_old: The same for the concepts whose newest value is past `OLDEST_YEARS`.
        superseded: The concepts with a newer result that could not be used.
        used: From a concept to the observation that gave its value.
        notes: What was passed over or assumed.
    """

    def __init__(self, observations: Iterable[Fact], now: float, age: float | None) -> None:
        self.evidence: dict[str, Evidence] = {}
        self.too_old: dict[str, Evidence] = {}
        self.superseded: set[str] = set()
        self.used: dict[str, Fact] = {}
        self.notes: list[Note] = []
        self._now = now

        by_concept: dict[str, list[Fact]] = {concept: [] for concept in OBSERVED}
        for fact in sorted(observations, key=recency, reverse=True):
            if fact.has_begun(now):
                by_concept[fact.concept].append(fact)
        rivals = {concept: self._newest_usable(facts) for concept, facts in by_concept.items()}
        for concept, facts in rivals.items():
            if len({fact.value for fact in facts}) > 1:
                self._note(concept, f"Observations of {wording(concept)} from the same time differ; the worse is used.")
        for concepts in _PANELS:
            rivals |= _worst_panel({concept: rivals[concept] for concept in concepts})
        for facts in rivals.values():
            if facts:
                self._take(max(facts, key=_harm))
        self._derive_bmi(age)

    def _newest_usable(self, newest_first: list[Fact]) -> list[Fact]:
        """The newest observation that has a value, and those that cannot be told from it by their dates."""
        for position, fact in enumerate(newest_first):
            if fact.value is not None:
                return [other for other in newest_first[position:] if _is_rival(other, fact)]
            concept = fact.concept
            self._note(concept, f"An observation of {wording(concept)} ({_day(fact)}) {fact.remark}, and is not used.")
            if fact.remark not in (NO_VALUE, IMPOSSIBLE):
                self.superseded.add(concept)
            # An older "never" is no answer once somebody has recorded that it is not known.
            if fact.remark == UNKNOWN_SMOKING:
                break
        return []

    def _take(self, fact: Fact) -> None:
        concept = fact.concept
        years_old = (self._now - fact.time.last) / SECONDS_A_YEAR if fact.time else 0
        evidence = Evidence(fact.value or 0.0, _day(fact), fact.source, years_old=years_old)
        # An adult's height hardly changes, so it is never too old.
        if years_old > OLDEST_YEARS and concept != "height":
            self.too_old[concept] = evidence
            self._note(concept, f"The last value of {wording(concept)} ({evidence.day}) is too old to use.")
            return
        self.evidence[concept] = evidence
        self.used[concept] = fact
        if years_old >= _STALE_YEARS:
            self._note(concept, f"The value of {wording(concept)} is {int(years_old)} years old.")

    def _derive_bmi(self, age: float | None) -> None:
        """Work out the BMI where the weight is newer than any that was observed. Weight and height then leave."""
        weight = self.evidence.pop("weight", None)
        height = self.evidence.pop("height", None)
        if not weight or not height:
            return
        observed = self.evidence.get("bmi")
        if observed and not _is_from_later_day(weight, observed):
            return
        may_have_grown = age is not None and age - height.years_old < _GROWN_AGE
        if may_have_grown and height.years_old > weight.years_old + 1:
            if not observed:
                self._note("bmi", f"The height ({height.day}) was measured in childhood, so no BMI is derived from it.")
            return
        bmi = weight.value / height.value**2
        self.evidence["bmi"] = weight._replace(value=bmi, remark="from weight and height")
        self.too_old.pop("bmi", None)
        if "weight" in self.superseded:
            self.superseded.add("bmi")
        self.notes = [note for note in self.notes if note.concept != "bmi"]
        self.notes += [Note("bmi", note.text) for note in self.notes if note.concept in ("weight", "height")]

    def _note(self, concept: str, text: str) -> None:
        self.notes.append(Note(concept, text))


def _day(fact: Fact) -> str:
    return fact.time.day if fact.time else "undated"


def _is_from_later_day(one: Evidence, other: Evidence) -> bool:
    return "undated" not in (one.day, other.day) and one.day > other.day


def _is_rival(older: Fact, newest: Fact) -> bool:
    """Whether an observation has a value, and may be as new as the newest."""
    if older.value is None:
        return False
    if older.time is None or newest.time is None:
        return newest.time is None
    return older.time.last >= newest.time.first


def _harm(fact: Fact) -> float:
    """A number that grows with the risk that a value brings. Its sum over cholesterol and HDL follows their ratio."""
    size = math.log1p(fact.value or 0)
    return -size if fact.concept in _LOWER_IS_WORSE else size


def _worst_panel(rivals: dict[str, list[Fact]]) -> dict[str, list[Fact]]:
    """Of several panels from one time, keep the observations of the worst alone.

    Args:
        rivals: The newest observations of each concept of a panel, the leading concept first.

    Returns:
        The observations that are left. Where nothing says which belong together, that is all of them.
    """
    leading = next(iter(rivals.values()))
    if len(leading) < 2 or any(fact.panel is None for fact in leading):
        return rivals
    harm_of_hdl = {fact.panel: _harm(fact) for fact in sorted(rivals.get("hdl", []), key=_harm)}
    # A panel without an HDL would be scored with the worst of the others.
    harm_without_hdl = max(harm_of_hdl.values(), default=0)
    worst = max(leading, key=lambda fact: _harm(fact) + harm_of_hdl.get(fact.panel, harm_without_hdl)).panel
    return {concept: [fact for fact in facts if fact.panel == worst] or facts for concept, facts in rivals.items()}
