"""One rule in words: whom it is about, what happened to them, and how large the effect is."""

from cardiorules.results.tallies import Tally, tally_of, unknown_patients
from cardiorules.results.wording.numbers import (
    as_opening,
    count,
    counted,
    p_phrase,
    percent,
    percent_with_interval,
    ratio,
)
from cardiorules.results.wording.study import Study
from cardiorules.runtime.values import Json

_KINDS = {
    "combination": "Together these count for more than their separate effects.",
    "profile": "The group is not shown to be more than its parts.",
    "trend": "The change is gradual: the cut only shows it, and is no threshold.",
}


def events_of(rule: Json, study: Study) -> Tally:
    """A rule's tally on the tested rows. With follow-up it counts the event, even for a rule that predicts none."""
    tally = tally_of(rule)
    if not study.follow_up or rule["words"]["is_event"]:
        return tally
    return Tally(tally.patients - tally.events, tally.patients, tally.others - tally.other_events, tally.others)


def rates_of(rule: Json, study: Study) -> tuple[float | None, float | None]:
    """The rate in a rule's patients and in the others. With follow-up: the risks at the horizon, never crude shares."""
    if not study.follow_up:
        tally = tally_of(rule)
        return tally.rate, tally.others_rate
    survival = rule.get("survival")
    return (survival["risk"], survival["others"]) if survival else (None, None)


def unknown_of(rule: Json, study: Study) -> int:
    """How many of the tested rows a rule's tally leaves out for a missing value."""
    return unknown_patients(rule, study.held_out)


def crude_ratio(rule: Json, measure: str) -> Json | None:
    """A rule's `relative_risk` or `odds_ratio` on the tested rows, as an effect. It takes no account of follow-up."""
    if rule["holdout"]:
        held_out: Json = rule["holdout"]
        if measure == "odds_ratio":
            return held_out.get("effect")
        return {"value": held_out["relative_risk"], "interval": held_out["relative_risk_interval"]}
    return {"value": rule["measures"][measure], "interval": rule["intervals"][measure]}


def effect_alone(rule: Json, study: Study) -> Json | None:
    """A rule's odds or hazard ratio, given only the adjusters. None where the job did not estimate it."""
    if rule.get("effect") or study.follow_up or study.is_adjusted:
        return rule.get("effect")
    return crude_ratio(rule, "odds_ratio")


def in_the_model(rule: Json, study: Study) -> Json | None:
    """What has a rule's `independent_effect` and `trend`: its finding, or the figures of a re-test that it failed."""
    figures = rule.get("finding") or study.retested.get(rule["id"])
    return figures if figures and (figures["trend"] or figures["independent_effect"]) else None


def new_rate(rule: Json, study: Study) -> Json | None:
    """A finding's rate in new patients, with its interval. With follow-up it is the event's risk.

    None where it only repeats the counted rate, and where nothing was corrected, so that noise would get one.
    """
    rate: Json | None = (rule.get("finding") or {}).get("rate_in_new_patients")
    if not rate or rate["value"] is None or rule["holdout"] or study.replication or not study.is_corrected:
        return None
    if not study.follow_up or rule["words"]["is_event"]:
        return rate
    return {"value": 1 - rate["value"], "interval": [1 - end for end in reversed(rate["interval"])]}


def tested_effect(rule: Json, study: Study) -> Json | None:
    """The effect that `effect` puts into words: a trend's slope, a finding's independent ratio, or the rule's own."""
    if finding := in_the_model(rule, study):
        tested: Json = finding["trend"] or finding["independent_effect"]
        return tested
    return effect_alone(rule, study) if study.has_outcome else crude_ratio(rule, "relative_risk")


def p_of(rule: Json) -> float | None:
    """The p-value that a rule stands on: that of its re-test, of its finding, or of the rule alone."""
    tested = rule.get("replication") or rule.get("finding") or rule["significance"]
    p: float | None = tested["p_adjusted"]
    return p


def heading(rule: Json, study: Study) -> str:
    """Whom a rule is about. Without an outcome, also what goes with them."""
    conditions = as_opening(rule["words"]["conditions"])
    return conditions if study.has_outcome else f"{conditions} \N{RIGHTWARDS ARROW} {rule['words']['outcome']}"


def with_its_class(rule: Json, study: Study) -> str:
    """A rule's heading, with what it predicts unless that is the job's one event."""
    if study.has_outcome and not study.follow_up and not rule["words"]["is_event"]:
        return f"{heading(rule, study)} \N{RIGHTWARDS ARROW} {rule['words']['outcome']}"
    return heading(rule, study)


def rates(rule: Json, study: Study) -> str:
    """What happened in a rule's patients and in the others, and who could not be counted."""
    tally = events_of(rule, study)
    noun = f"held-out {study.noun}" if rule["holdout"] else study.noun
    if not tally.patients:
        sentence = f"No {noun} meets this rule."
    elif study.follow_up:
        sentence = _risks(rule, tally, noun, study)
    else:
        own = f"{count(tally.events)} of {counted(tally.patients, noun)} ({percent(tally.rate)})"
        others = f"against {count(tally.other_events)} of {counted(tally.others, 'other')}"
        others = f"{others} ({percent(tally.others_rate)})" if tally.others else "and there are no others"
        sentence = f"{as_opening(rule['words']['outcome'])} in {own}, {others}."
    unknown = unknown_of(rule, study)
    return f"{sentence} {count(unknown)} with a missing value left out." if unknown else sentence


def _risks(rule: Json, tally: Tally, noun: str, study: Study) -> str:
    events = f"{counted(tally.events, 'event')} in {counted(tally.patients, noun)}"
    others = f"{count(tally.other_events)} in {counted(tally.others, 'other')}"
    seen = f"In all of follow-up, {events} and {others}." if tally.others else f"In all of follow-up, {events}."
    survival = rule.get("survival")
    if not survival:
        return seen
    if survival["risk"] is None:
        return f"None of them was followed for {study.horizon}, so their risk by then is unknown. {seen}"
    own = percent_with_interval(survival["risk"], survival["interval"])
    against = "" if survival["others"] is None else f", against {percent(survival['others'])} in the others"
    return f"Risk by {study.horizon}: {own}{against}. {seen}"


def effect(rule: Json, study: Study, with_p: bool = True) -> str | None:
    """The effect that was tested, with its 95% interval and, `with_p`, its p-value. None if there is neither."""
    if not tally_of(rule).patients and not rule.get("replication"):
        return None
    finding = in_the_model(rule, study)
    name = as_opening(study.effect_name)
    adjusted = f" adjusted for {study.adjusters}" if study.is_adjusted else ""
    others = " allowing for the other findings" if max(study.funnel["shortlist"] or 0, len(study.retested)) > 1 else ""
    given = ",".join(["", *filter(None, [adjusted, others])])
    if finding and finding["trend"]:
        parts = [f"{name} {ratio(finding['trend'])} for each {rule['words']['step']}{given}"]
    elif finding:
        parts = [f"{name} {ratio(finding['independent_effect'])}{given}"]
    elif not study.has_outcome and (relative := crude_ratio(rule, "relative_risk")):
        parts = [f"Ratio of the two shares {ratio(relative)}"]
    elif alone := effect_alone(rule, study):
        parts = [f"{name} {ratio(alone)}{',' if adjusted else ''}{adjusted}"]
    else:
        parts = []
    if with_p and (p := p_of(rule)) is not None:
        parts.append(f"{'corrected' if study.is_corrected else 'uncorrected'} {p_phrase(p)}")
    return as_opening("; ".join(parts)) + "." if parts else None


def relative_risk(rule: Json, study: Study) -> str | None:
    """A rule's crude relative risk. None with follow-up, where the shares behind it are no risks."""
    relative = None if study.follow_up or not study.has_outcome else crude_ratio(rule, "relative_risk")
    if relative is None or relative["value"] is None:
        return None
    return f"Crude relative risk {ratio(relative)}."


def kind(rule: Json) -> str | None:
    """How to read a trend, a combination or a profile. None for any other rule."""
    return _KINDS.get(rule["finding"]["kind"]) if rule.get("finding") else None


def in_new_patients(rule: Json, study: Study) -> str | None:
    """The rate to expect in more patients. None where `new_rate` is."""
    rate = new_rate(rule, study)
    if rate is None:
        return None
    by = f" by {study.horizon}" if study.follow_up else ""
    return f"In new patients like these, expect {percent_with_interval(rate['value'], rate['interval'])}{by}."


def strata(rule: Json, study: Study) -> str | None:
    """Whether a rule's effect differs between the levels of the job's `by` column. None if that cannot be asked."""
    if not rule.get("strata") or _is_only_about(rule, study.spec["by"]):
        return None
    by = study.column(study.spec["by"])
    p = rule["strata"]["p_heterogeneity"]
    if p is None:
        return f"It cannot be compared by {by}: fewer than two groups give an effect."
    if p <= study.spec["alpha"]:
        return f"The effect seems to differ by {by} (uncorrected {p_phrase(p)})."
    return f"No clear difference by {by} ({p_phrase(p)}), which does not show that there is none."


def _is_only_about(rule: Json, column: str) -> bool:
    return all(condition["column"] == column for condition in rule["antecedent"])


def reversal(rule: Json, study: Study) -> str | None:
    """That a finding's rates point the other way from its independent effect. None where they agree."""
    rate, others_rate = rates_of(rule, study)
    independent = rule["finding"]["independent_effect"]["value"] if rule.get("finding") else None
    if rate is None or others_rate is None or independent is None or (rate - others_rate) * (independent - 1) >= 0:
        return None
    return "Its rates point the other way from its effect, because these patients differ in other ways too."


def over_time(rule: Json, study: Study) -> str | None:
    """That a rule's hazard ratio changes during follow-up. None where it is not seen to."""
    hazards = (rule.get("curves") or {}).get("hazards")
    if not hazards or not hazards["far_from_proportional"]:
        return None
    early = f"{ratio(hazards['early'])} up to {study.time(hazards['split'])}"
    return f"Its hazard ratio changes with time: taken alone it is {early}, and {ratio(hazards['late'])} after that."


def without_mirrors(rules: list[Json]) -> list[Json]:
    """The `rules` less each that only swaps the sides of an earlier one, since both state one association."""
    seen = set()
    kept = []
    for rule in rules:
        sides = frozenset(frozenset(map(str, rule[side])) for side in ("antecedent", "consequent"))
        if sides not in seen:
            seen.add(sides)
            kept.append(rule)
    return kept
