"""How far a rule can be trusted, what a job found in all, and why it found nothing."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple

from cardiorules.results.tallies import did_not_hold, tally_of
from cardiorules.results.wording.numbers import count, counted, joined, percent
from cardiorules.results.wording.study import Study
from cardiorules.runtime.values import Json

Grade = Literal["firm", "unsure", "failed"]

STEADY = 0.8
FRAGILE = 0.5
"""A finding is steady from the first of these stabilities up, and fragile below the second."""
_SUSPECT = 20
"""A rule that is never wrong in this many patients is more likely a definition than a discovery."""


class Trust(NamedTuple):
    """How far to trust one rule."""

    grade: Grade
    """For a colour."""
    label: str
    sentence: str


_VERDICTS: dict[str, Trust] = {
    "replicated": Trust("firm", "Replicated", "It holds in this cohort too."),
    "weaker": Trust("unsure", "Weaker", "It holds in this cohort, but is clearly smaller than at first."),
    "inconclusive": Trust("unsure", "Inconclusive", "This cohort neither confirms it nor rules it out."),
    "not-replicated": Trust("failed", "Not replicated", "This cohort rules out an effect like the first."),
    "reversed": Trust("failed", "Reversed", "In this cohort it points the other way."),
    "covers-nobody": Trust("unsure", "Covers nobody", "Nobody in this cohort meets it."),
    "not-testable": Trust("unsure", "Not testable", "It cannot be tested in this cohort."),
}


def verdict(name: str, study: Study) -> Trust:
    """The replication verdict of this `name`. It confirms nothing where the first job's patients are here again."""
    assert study.replication is not None
    if name in ("replicated", "weaker") and not study.replication["in_new_patients"]:
        return Trust("unsure", "Held in the same patients", "It holds, but among patients in whom it was found.")
    return _VERDICTS[name]


def trust(rule: Json, study: Study) -> Trust:
    """The strongest check that a rule has passed or failed."""
    if rule.get("replication"):
        return verdict(rule["replication"]["verdict"], study)
    if did_not_hold(rule, study.spec["alpha"]):
        return Trust("failed", "Did not hold", "It failed its test in the held-out rows. Do not rely on it.")
    if not tally_of(rule).patients:
        return _VERDICTS["covers-nobody"]
    if not tally_of(rule).others:
        return Trust("unsure", "Not testable", "Everybody meets it, so there is nobody to compare with.")
    if rule["significance"]["p_adjusted"] is None:
        return Trust("unsure", "Not tested", "It was chosen by its outcomes, and no rows were held out to test it.")
    if rule["stage"] == "tested":
        return Trust("failed", "Not significant", "Chance could explain it, or there are too few rows to tell.")
    if not study.is_corrected:
        sentence = "Its test takes no account of the other rules that were tried, so it may well be chance."
        if study.ruleset["family_size"] > 1:
            return Trust("unsure", "Uncorrected", sentence)
    tally = tally_of(rule)
    if rule["words"]["is_event"] and not study.words["is_absence"] and tally.events == tally.patients >= _SUSPECT:
        sentence = "Every one of them had the event. Check that the rule is not part of how the event is defined."
        return Trust("unsure", "Check the data", sentence)
    if study.seeks_findings and not rule.get("finding") and study.funnel["shortlist"] is not None:
        return Trust("unsure", "Significant alone", "It passed its own test, but is not among the findings.")
    if rule["holdout"]:
        return Trust("firm", "Held", f"It passed its test in {study.noun}s that played no part in finding it.")
    if study.is_given:
        return Trust("firm", "Significant", "Its test counts only if it was fixed before these data were seen.")
    return _by_stability((rule.get("finding") or {}).get("stability"))


def _by_stability(stability: float | None) -> Trust:
    if stability is None:
        return Trust("unsure", "Significant", "It beat chance here, but was not checked again.")
    reruns = f"It came up again in {percent(stability)} of reruns on resampled patients."
    if stability >= STEADY:
        return Trust("firm", "Steady", reruns)
    if stability >= FRAGILE:
        return Trust("unsure", "Fairly steady", reruns)
    return Trust("unsure", "Fragile", f"{reruns} Treat it as a question for another cohort.")


def overall(study: Study, shown: Sequence[Json]) -> str:
    """What a job found, in a sentence or two. `shown` are its shortlisted rules or, for `given`, all of them."""
    if study.replication:
        labels = Counter(verdict(one["verdict"], study).label.lower() for one in study.replication["findings"])
        tally = joined(f"{count(number)} {label}" for label, number in labels.items())
        return f"Of {counted(labels.total(), 'earlier finding')}: {tally}."
    if study.is_given and study.funnel["significant"] is not None:
        significant = count(sum(rule["stage"] != "tested" for rule in shown))
        if len(shown) < study.funnel["tested"]:
            significant = count(study.funnel["significant"])
        return f"{counted(study.funnel['tested'], 'given rule')}, of which {significant} significant."
    if not study.funnel["shortlist"]:
        return why_no_finding(study)
    found = counted(study.funnel["shortlist"], "finding" if study.has_outcome else "rule")
    if not study.is_corrected:
        return f"{found}, with no correction for the size of the search. Such a search finds some in pure noise."
    if study.held_out and study.seeks_findings:
        failed = sum(did_not_hold(rule, study.spec["alpha"]) for rule in shown)
        among = f"the first {len(shown)}" if len(shown) < study.funnel["shortlist"] else "them"
        if len(shown) == 1:
            return f"{found}, which {'did not hold' if failed else 'held'} in the held-out rows."
        held = {0: "all", len(shown): "none"}.get(failed) or count(len(shown) - failed)
        return f"{found}, and {held} of {among} held in the held-out rows."
    if study.held_out:
        return f"{found}, tested in the held-out rows."
    return f"{found} beyond chance, not yet tested in other {study.noun}s."


def what_is_listed(study: Study, taken: int, listed: int) -> str:
    """That a list is not whole: it has the first `taken` rules, or only `listed` after `without_mirrors`."""
    total = study.funnel["tested"] if study.is_given else study.funnel["shortlist"] or 0
    sentences = [f"The first {count(taken)} follow."] if taken < total else []
    if listed < taken:
        sentences.append(f"A pair that goes both ways is listed once, which leaves {count(listed)}.")
    return " ".join(sentences)


def why_no_finding(study: Study) -> str:
    """Why a job has no shortlist, or an empty one."""
    funnel = study.funnel
    rules = counted(funnel["tested"], "rule")
    if not funnel["tested"]:
        return f"No rule was found to test. {_why_no_rule(study)}"
    if funnel["significant"] is None:
        return (
            f"No findings, because nothing could be tested: this method chose its {rules} by their outcomes, "
            "and no rows were held out. They describe these rows only."
        )
    if not funnel["significant"]:
        rows = " in the held-out rows" if study.held_out else ""
        search = " in a search of this size" if study.is_corrected else ", even with no correction for the search"
        return (
            f"No findings. Of {rules}, none is stronger{rows} than chance would give{search}. "
            f"That does not show that there is nothing to find: {_power(study)}"
        )
    significant = f"{count(funnel['significant'])} of {rules} passed the significance test"
    if funnel["shortlist"] is None:
        return f"{significant}. The job asked for no shortlist, so many of them may say the same thing."
    if study.seeks_findings:
        return f"No findings. {significant}, but none has an effect that is both large and clear enough to count."
    return f"No findings. {significant}, but none needs all of its conditions."


def _why_no_rule(study: Study) -> str:
    if any(notice["code"] == "only-a-root" for notice in study.ruleset["warnings"]):
        return "The tree kept no split."
    if not study.ruleset["columns"] and not study.is_given:
        return "No column was left to search."
    return f"None reached the job's limits on the number of {study.noun}s or the strength of a rule."


def _power(study: Study) -> str:
    rarest = min((one["rows"] for one in study.cohort["classes"] if one["rows"]), default=0)
    if study.words["event"] is not None and study.cohort["classes"][study.words["event"]]["rows"] == rarest:
        return f"a weak effect can be missed with {counted(rarest, 'event')}."
    return f"a weak effect can be missed in {counted(study.size, study.noun)}."
