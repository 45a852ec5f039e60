"""Weighing a patient's conditions, procedures and medicines: which concepts they show, and how surely."""

from collections.abc import Collection, Iterable

from cardiorules.clinical.concepts import DIAGNOSED, wording
from cardiorules.clinical.fhir.evidence import Evidence, Note
from cardiorules.clinical.fhir.facts import SECONDS_A_YEAR, Fact, recency
from cardiorules.clinical.fhir.measurements import OLDEST_YEARS

NONE_FOUND = "none found"


class Records:
    """The records that hold at a moment, and the notes that build up as concepts are settled by them.

    Args:
        facts: The facts from the patient's conditions, procedures and medicines.
        now: The moment of the chart, in seconds since 1970.

    Attributes:
        unread: The items that could not be read, the newest first.
        notes: What was not counted, and what conflicts.
    """

    def __init__(self, facts: Iterable[Fact], now: float) -> None:
        self.notes: list[Note] = []
        self._now = now
        self._by_concept: dict[str, list[Fact]] = {}
        for fact in sorted(facts, key=recency, reverse=True):
            if not fact.has_begun(now):
                continue
            if not fact.has_ended(now):
                self._by_concept.setdefault(fact.concept, []).append(fact)
            elif fact.concept in DIAGNOSED:
                # Many EHRs resolve a visit's diagnoses when the visit ends, however lasting the disease.
                self._by_concept.setdefault(fact.concept, []).append(fact.in_doubt("is marked as resolved"))
        self.unread = self._by_concept.pop("", [])

    def evidence_of(self, concept: str, hidden: Collection[str]) -> Evidence:
        """Settle a concept that holds when any record shows it. `hidden` has those that a gap in the lists may hide."""
        records = self._by_concept.get(concept, [])
        counted = [fact for fact in records if fact.value]
        if coded := [fact for fact in counted if not fact.by_wording]:
            return _shown_by(coded)
        if counted:
            return _shown_by(counted)
        self._note_uncounted(records)
        remark = "" if records else NONE_FOUND
        return Evidence(0.0, remark=remark, is_contested=bool(records), may_be_hidden=concept in hidden)

    def smoking(self, observed: Evidence | None, observation: Fact | None) -> Evidence | None:
        """Settle smoking by the newer of the last observation and the last Condition.

        Args:
            observed: The evidence from observations, if there is any.
            observation: The fact behind that evidence.
        """
        records = self._by_concept.get("smoker", [])
        usable = [fact for fact in records if self._can_tell_smoking(fact)]
        evidence = self._newer(observed, observation, usable[0]) if usable else observed
        if evidence is None or evidence.value:
            return evidence
        # A record that cannot be counted, or cannot be placed in time, may still be the truth.
        uncounted = [fact for fact in records if fact.value is None and not fact.is_past]
        self._note_uncounted(uncounted)
        has_undated = any(fact.value and fact.time is None for fact in records)
        return evidence._replace(is_contested=has_undated or bool(uncounted))

    def _can_tell_smoking(self, fact: Fact) -> bool:
        if fact.value == 0 and fact.time:
            return self._now - fact.time.last <= OLDEST_YEARS * SECONDS_A_YEAR
        return fact.value is not None

    def _newer(self, observed: Evidence | None, observation: Fact | None, condition: Fact) -> Evidence:
        recorded = _shown_by([condition])
        if observed is None or observation is None:
            return recorded
        if observed.value == condition.value:
            return observed
        says = "smoker" if condition.value else "former smoker"
        if _overrules(condition, observation):
            text = f"Conflict: a newer condition says {says}, and is used. The observation of {observed.day} does not."
            self.notes.append(Note("smoker", text))
            return recorded
        if condition.value:
            text = "Conflict: an active condition says smoker. The newest observation says not, and is used."
            self.notes.append(Note("smoker", text))
        return observed

    def _note_uncounted(self, newest_first: list[Fact]) -> None:
        """Note the newest record that is in doubt for each reason."""
        by_reason = {fact.remark: fact for fact in reversed(newest_first)}
        for fact in by_reason.values():
            details = ", ".join(detail for detail in (fact.label, fact.time and fact.time.day) if detail)
            record = f"{wording(fact.concept)} ({details})" if details else wording(fact.concept)
            self.notes.append(Note(fact.concept, f"A record of {record} {fact.remark}, and is not counted."))


def _overrules(condition: Fact, observation: Fact) -> bool:
    """Whether a Condition about smoking is newer than an observation that contradicts it. A tie goes to smoking."""
    if condition.time is None or observation.time is None:
        return observation.time is None and bool(condition.value)
    if condition.value:
        return condition.time.last >= observation.time.first or condition.time.day == observation.time.day
    return condition.time.day > observation.time.day and not condition.by_wording


def _shown_by(newest_first: list[Fact]) -> Evidence:
    """Treatment is shown by its newest order, with all the drugs' names. A finding is shown by its oldest record."""
    drugs = ", ".join(sorted({fact.label for fact in newest_first if fact.kind == "medicine"}))
    shown = newest_first[0] if drugs else newest_first[-1]
    day = shown.time.day if shown.time else ""
    value = shown.value or 0.0
    return Evidence(value, day, shown.source, drugs or shown.label, by_wording=shown.by_wording and bool(value))
