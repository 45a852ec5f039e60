"""One rule as a clinician meets it at the bedside. It reads only what a match lists of a rule."""

from cardiorules.results.tallies import did_not_hold, tally_of
from cardiorules.results.wording import rules
from cardiorules.results.wording.numbers import percent
from cardiorules.results.wording.study import Study
from cardiorules.results.wording.trust import Trust
from cardiorules.runtime.values import Json

_RETESTED = {
    "replicated": Trust("firm", "Replicated", "in a second cohort."),
    "weaker": Trust("unsure", "Replicated", "in a second cohort, but weaker."),
}


def figures(rule: Json, study: Study) -> str:
    """What happened in a rule's patients, what to expect in new ones and, for a trend, that its cut is no threshold."""
    sentences = [rules.rates(rule, study), rules.in_new_patients(rule, study) or _interval_of_the_rate(rule, study)]
    if rule["words"]["step"]:
        sentences += [rules.kind(rule), rules.effect(rule, study, with_p=False)]
    return " ".join(filter(None, sentences))


def _interval_of_the_rate(rule: Json, study: Study) -> str | None:
    """Only a rate in patients who had no part in choosing the rule has an honest interval."""
    rate = rule["holdout"] or (_retest_of(rule) and rule["finding"] and rule["finding"]["rate_in_new_patients"])
    if study.follow_up or not rate or None in rate["interval"] or not tally_of(rule).patients:
        return None
    low, high = rate["interval"]
    return f"The 95% interval of their rate is {percent(low)} to {percent(high)}."


def validation(rule: Json, study: Study) -> Trust | None:
    """Whether a rule was confirmed, in a sentence that continues its label. None if it held in held-out rows."""
    if retest := _retest_of(rule):
        return retest
    if not rule["holdout"]:
        return Trust("unsure", "Not validated", "on held-out patients.")
    if rules.rates_of(rule, study)[0] is None:
        return Trust("unsure", "Not validated", "for want of held-out patients like these.")
    if rule["stage"] == "tested" or did_not_hold(rule, study.spec["alpha"]):
        return Trust("failed", "Not significant", "in them.")
    return None


def _retest_of(rule: Json) -> Trust | None:
    replication = rule.get("replication")
    return _RETESTED.get(replication["verdict"]) if replication and replication["in_new_patients"] else None
