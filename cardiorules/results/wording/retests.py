"""A finding that was tested again, in the first cohort and in the new one."""

from cardiorules.results.tallies import tally_of
from cardiorules.results.wording.numbers import count, counted, p_phrase, percent, ratio
from cardiorules.results.wording.study import Study
from cardiorules.runtime.values import Json


def effect_in(figures: Json | None) -> Json | None:
    """The effect that was tested, from the `first` or `new` figures of one of `replication.findings`."""
    return figures and (figures["trend"] or figures["independent_effect"] or figures["effect"])


def side_by_side(finding: Json, rule: Json, study: Study) -> list[str]:
    """A line on the effects in both cohorts, and one on the rates in each.

    Args:
        finding: One of the summary's `replication.findings`, which could be carried over.
        rule: Its rule in the new rule set, with its words.
        study: The new rule set.
    """
    first, new = effect_in(finding["first"]), effect_in(finding["new"])
    step = f" for each {rule['words']['step']}" if rule["words"]["step"] else ""
    first_measure = f"{_measure(first)} " if first and _measure(first) != study.effect_name else ""
    effects = f"{study.effect_name.capitalize()}{step}: {first_measure}{_ratio(first)} at first, {_ratio(new)} here"
    if finding["p_adjusted"] is not None:
        effects += f"; {'corrected' if study.is_corrected else 'uncorrected'} {p_phrase(finding['p_adjusted'])}"
    return [
        f"{effects}.",
        f"At first: {_rates(finding['first'], study)}.",
        f"Here:     {_rates(finding['new'], study)}.",
    ]


def _measure(effect: Json) -> str:
    return str(effect["measure"].replace("_", " "))


def _ratio(effect: Json | None) -> str:
    return ratio(effect) if effect else "not estimable"


def _rates(figures: Json, study: Study) -> str:
    tally = tally_of({"holdout": None, "counts": figures["counts"]})
    patients = counted(tally.patients, study.noun)
    if not tally.patients:
        return f"no {study.noun} meets it"
    others = "" if figures["others_rate"] is None else f", against {percent(figures['others_rate'])} in the others"
    survival = figures["survival"]
    if not survival:
        return f"{count(tally.events)} of {patients} ({percent(figures['rate'])}){others}"
    is_same_horizon = study.follow_up and study.follow_up["horizon"] == survival["horizon"]
    horizon = study.horizon if is_same_horizon else "that analysis's horizon"
    risk = "an unknown risk" if figures["rate"] is None else percent(figures["rate"])
    return f"{risk} by {horizon} in {patients}{others}"
