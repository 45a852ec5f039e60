"""Weighing a patient's facts: which one gives each concept its value, and what had to be assumed."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from cardiorules.clinical.concepts import wording
from cardiorules.clinical.fhir.facts import ENDED_UNDATED, UNCODED, UNKNOWN_SMOKING, Fact

_SECONDS_A_YEAR = 365.25 * 86400
_STALE_YEARS = 2


class Evidence(NamedTuple):
    """A concept's value, and where it comes from."""

    value: float
    day: str = ""
    source: str = ""
    """The reference to the resource."""
    remark: str = ""


class Note(NamedTuple):
    """An assumption or a conflict that a clinician should know of."""

    concept: str
    """An empty string where it concerns the whole chart."""
    text: str


class Weighing:
    """The evidence and the notes that build up as one patient's concepts are settled, one by one.

    Args:
        facts: All of the patient's facts. Only those that hold at `now` are used.
        now: The moment of the chart, in seconds since 1970.
        looking_back: Whether an order that has since been stopped counts for a year after it was written.
    """

    def __init__(self, facts: Iterable[Fact], now: float, looking_back: bool) -> None:
        self.evidence: dict[str, Evidence] = {}
        self.notes: list[Note] = []
        self._now = now
        self._observations: dict[str, list[Fact]] = {}
        self._records: dict[str, list[Fact]] = {}
        for fact in sorted(facts, key=_recency, reverse=True):
            ended = fact.ended
            if looking_back and fact.kind == "drug" and fact.time and ended == ENDED_UNDATED:
                ended = fact.time.first + _SECONDS_A_YEAR
            has_begun = fact.time is None or fact.time.first <= now
            has_ended = ended is not None and ended <= now
            if has_begun and not has_ended:
                by_concept = self._observations if fact.kind == "observation" else self._records
                by_concept.setdefault(fact.concept, []).append(fact)

    def take_newest(self, concept: str) -> None:
        """Settle an observed concept by its newest usable observation."""
        observations = self._observations.get(concept, [])
        for fact in observations:
            day = fact.time.day if fact.time else "undated"
            if fact.value is not None:
                self.evidence[concept] = Evidence(fact.value, day, fact.source)
                self._note_doubts(fact, observations)
                return
            self._note(concept, f"An observation of {wording(concept)} ({day}) {fact.remark}, and is not used.")
            # An older "never" is no answer once somebody has recorded that it is not known.
            if fact.remark == UNKNOWN_SMOKING:
                return

    def _note_doubts(self, used: Fact, observations: list[Fact]) -> None:
        concept = used.concept
        years_old = (self._now - used.time.last) / _SECONDS_A_YEAR if used.time else 0
        if years_old >= _STALE_YEARS:
            self._note(concept, f"The value of {wording(concept)} is {int(years_old)} years old.")
        if any(other.time == used.time and other.value not in (None, used.value) for other in observations):
            self._note(concept, f"Observations of {wording(concept)} from the same time differ; the highest is used.")

    def derive_bmi(self) -> None:
        """Work out the BMI where none was observed. Weight and height leave the evidence either way."""
        weight = self.evidence.pop("weight", None)
        height = self.evidence.pop("height", None)
        if weight and height and "bmi" not in self.evidence:
            bmi = weight.value / height.value**2
            self.evidence["bmi"] = Evidence(bmi, weight.day, weight.source, "from weight and height")
            self.notes += [Note("bmi", note.text) for note in self.notes if note.concept == "weight"]

    def take_recorded(self, concept: str, is_incomplete: bool) -> None:
        """Settle a concept that holds when any finding or drug shows it.

        Args:
            concept: The concept's name.
            is_incomplete: Whether its lists were cut short, so that finding nothing proves nothing.
        """
        records = self._records.get(concept, [])
        for fact in records:
            if fact.remark == UNCODED:
                self._note(concept, UNCODED)
            elif fact.value is None:
                self._note(concept, f"A record of {wording(concept)} {fact.remark}, and is not counted.")
        if counted := [fact for fact in records if fact.value]:
            self.evidence[concept] = _evidence_of_records(counted)
        elif is_incomplete:
            self._note(concept, f"Only part of the record was sent, so {wording(concept)} is unknown.")
        else:
            self.evidence[concept] = Evidence(0.0, remark="none found")
            self._note(concept, f"No record of {wording(concept)} was found, so it is taken as absent.")

    def reconcile_smoking(self) -> None:
        """Let an active Condition stand in for a missing observation of smoking, or note that they disagree."""
        conditions = [fact for fact in self._records.get("smoker", []) if fact.value]
        if not conditions:
            return
        if "smoker" not in self.evidence:
            self.evidence["smoker"] = Evidence(1.0, source=conditions[0].source, remark="from an active condition")
        elif not self._holds("smoker"):
            conflict = "Conflict: an active condition says smoker. The newest observation says not, and is used."
            self._note("smoker", conflict)

    def reconcile_treatment(self) -> None:
        """Note a blood-pressure drug that may have been given for something else."""
        if self._holds("treated_bp") and not self._holds("hypertension"):
            doubt = "A drug that lowers blood pressure counts as treatment, though no hypertension is recorded."
            self._note("treated_bp", doubt)

    def _holds(self, concept: str) -> bool:
        return concept in self.evidence and bool(self.evidence[concept].value)

    def _note(self, concept: str, text: str) -> None:
        self.notes.append(Note(concept, text))


def _recency(fact: Fact) -> tuple[float, float]:
    """A sort key by time, with the undated oldest. The value breaks ties, so the resources' order does not matter."""
    time = fact.time.first if fact.time else -math.inf
    return time, fact.value or 0


def _evidence_of_records(newest_first: list[Fact]) -> Evidence:
    """Treatment is shown by its newest order, with all the drugs' names. A finding is shown by its oldest record."""
    drugs = ", ".join(sorted({fact.remark for fact in newest_first if fact.kind == "drug"}))
    shown = newest_first[0] if drugs else newest_first[-1]
    day = shown.time.day if shown.time else ""
    return Evidence(1.0, day, shown.source, drugs)
