"""The risk score in words, with what it does not show."""

from cardiorules.results.wording.numbers import as_opening, count, counted, figure, joined, p_phrase, percent, ratio
from cardiorules.results.wording.rules import events_of
from cardiorules.results.wording.study import Study
from cardiorules.runtime.values import Json


def about_the_score(study: Study) -> list[str]:
    """The cohort's mean score with its caveats, or why it has none. It is empty for baskets."""
    risk = study.ruleset["framingham"]
    score = study.words["score"]
    if study.noun == "basket":
        return []
    if not risk["model"]:
        return [f"No Framingham risk could be computed. {score['reason']}"]
    sentences = [
        f"The mean {figure(risk['years'])}-year {score['name']} risk is {percent(risk['mean_risk'])}, "
        f"in the {counted(risk['patients_scored'], 'patient')} who could be scored.",
        f"It is the risk of {risk['outcome']}{', which need not be the outcome here' if study.has_outcome else ''}.",
        f"The equation ({score['source']}) uses {score['inputs']}.",
    ]
    if prior := risk["patients_with_prior_event"]:
        who = "All" if prior == risk["patients_scored"] else count(prior)
        sentences.append(f"{who} of those scored had cardiovascular disease already, and it is not valid for them.")
    return [*sentences, *map(as_opening, score["assumptions"])]


def runs_against_the_score(study: Study) -> bool:
    """Whether the job's event gets rarer as the score rises, as a good outcome does."""
    line = study.ruleset["framingham"].get("recalibration")
    return bool(line["slope"] < 0 if line else study.words["is_absence"] and not study.follow_up)


def mean_risk(rule: Json, study: Study) -> str | None:
    """The mean score of a rule's patients, with any who should not have been scored. None if none was scored."""
    risk = rule.get("framingham")
    if not risk or risk["mean_risk"] is None:
        return None
    years = figure(study.ruleset["framingham"]["years"])
    sentence = f"Their mean {years}-year {study.words['score']['name']} risk is {percent(risk['mean_risk'])}"
    prior = risk["patients_with_prior_event"]
    if not prior:
        return f"{sentence}."
    if 2 * prior <= risk["patients_scored"]:
        return f"{sentence} ({count(prior)} of those scored had cardiovascular disease already)."
    who = "all" if prior == risk["patients_scored"] else f"{count(prior)} of the {count(risk['patients_scored'])}"
    return f"{sentence}, but {who} scored had cardiovascular disease already, and the score is not valid for them."


def beyond_the_score(rule: Json, study: Study) -> str | None:
    """Whether a rule tells more than the score does. None where that was not tested, or would mislead."""
    beyond = (rule.get("framingham") or {}).get("beyond_score")
    if not beyond or beyond["p_adjusted"] is None or runs_against_the_score(study):
        return None
    events = events_of(rule, study).events
    seen = f"They had {counted(events, 'event')}"
    if beyond["observed_events"] != events:
        seen = f"Of their {counted(events, 'event')}, {count(beyond['observed_events'])} were in scored patients"
    expected = f"where the score, refitted to this cohort, expects {count(beyond['expected_events'])}"

    effect = {"value": beyond.get("hazard_ratio") or beyond["odds_ratio"], "interval": beyond.get("interval")}
    shown = ratio(effect) if effect["interval"] else figure(effect["value"])
    corrected = "corrected" if study.is_corrected else "uncorrected"
    figures = f"{study.effect_name} given the score {shown}; {corrected} {p_phrase(beyond['p_adjusted'])}"
    return f"{seen}, {expected}: {figures}. {_conclusion(rule, beyond, study)}"


def _conclusion(rule: Json, beyond: Json, study: Study) -> str:
    if beyond["observed_events"] < beyond["expected_events"]:
        return "The score does not underrate them."
    if beyond["p_adjusted"] > study.spec["alpha"]:
        return "No clear gain over the score."
    if lacking := beyond.get("score_lacks"):
        names = joined(map(study.column, lacking))
        return f"This version of the score has no term for {names}, so a gain over it is no news."
    if 2 * (rule["framingham"]["patients_with_prior_event"] or 0) > rule["framingham"]["patients_scored"]:
        return "The score was not made for most of these patients, so a gain over it is no news."
    return "It adds to the score." if study.is_corrected else "It may add to the score."
