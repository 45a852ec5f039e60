"""Why a rule is not one of a job's findings. Each figure comes from fitting the rule beside the listed ones."""

import math

import numpy as np

from cardiorules.review.covering import widens
from cardiorules.review.findings.conjunctions import CLEAR_GAIN, SMALLEST_RATIO_OVER_PARTS, over_its_parts
from cardiorules.review.findings.prices import log_p_of
from cardiorules.review.findings.selection import SMALLEST_RATIO
from cardiorules.review.findings.shortlist import MOST_FINDINGS
from cardiorules.review.verdicts.case import Case, Verdict
from cardiorules.review.verdicts.listed import name_of, p_text
from cardiorules.review.verdicts.refit import Refit, refit
from cardiorules.rules.conditions import all_hold
from cardiorules.rules.table import conjoin
from cardiorules.runtime.runner import one_blas_thread

_WIDEST_INTERVAL = 1e4
"""As a ratio of its ends. Beyond this the findings all but spell out the rule, and its odds ratio means nothing."""


def why_not_a_finding(case: Case) -> Verdict | None:
    """The plainest reason that holds. None if the rule takes in all of the patients or none, and so has no effect."""
    with one_blas_thread():
        fit = refit(case)
        if fit is None:
            return None
        verdict = _restates(case, fit) or _widens(case, fit) or _not_on_offer(case, fit)
        return verdict or _only_its_parts(case, fit) or _by_what_it_adds(case, fit)


def _restates(case: Case, fit: Refit) -> Verdict | None:
    """A finding on the same columns that points the same way stands for the rule."""
    for position, finding in fit.findings.items():
        if finding.variables == fit.term.variables and _agrees_with(case, fit, position):
            name = name_of(case.rule_table.only(position))
            if not case.same_class[position]:
                consequent = case.rule_table.consequents[case.rule_table.rules.classes[position]]
                name += f", which says it from the side of {conjoin(consequent)}"
            reason = f"It restates {name}."
            # Beside a trend, a harmful cut may get an odds ratio below 1, which would read as protection.
            if _adds_something(case, fit):
                reason += f" {_what_it_adds(case, fit)}"
            return Verdict("restates", reason, position)
    return None


def _agrees_with(case: Case, fit: Refit, position: int) -> bool:
    """Whether the rule favours a finding's patients or, if that is about the other class, avoids them."""
    values = fit.model.values
    own = values.meeting(case.antecedent)
    theirs = values.meeting(case.rule_table.rules.antecedent(position))
    excess = np.count_nonzero(own & theirs) - own.mean() * np.count_nonzero(theirs)
    return bool(excess > 0 if case.same_class[position] else excess < 0)


def _widens(case: Case, fit: Refit) -> Verdict | None:
    """The rule is a part of a listed conjunction, and says too little without the rest."""
    if _adds_something(case, fit) and fit.gain >= fit.price:
        return None
    for position, finding in fit.findings.items():
        if not (case.same_class[position] and fit.term.variables < finding.variables):
            continue
        patients = all_hold(finding.conditions, case.plan.table)
        if widens(case.rule.rules, patients, case.cohort.mined, case.runner)[0]:
            name = name_of(case.rule_table.only(position))
            reason = f"It widens {name}, and adds too little beyond that. {_what_it_adds(case, fit)}"
            if _adds_something(case, fit):
                reason += f" {_what_it_needs(fit)}"
            return Verdict("widens", reason, position)
    return None


def _not_on_offer(case: Case, fit: Refit) -> Verdict | None:
    if case.stage is not None or not fit.candidates.only_rules:
        return None
    return Verdict("not-chosen", f"Only the job's own rules could be findings. {_what_it_adds(case, fit)}")


def _only_its_parts(case: Case, fit: Refit) -> Verdict | None:
    if not fit.term.is_conjunction:
        return None
    offered = {variable for single in fit.candidates.singles for variable in single.term.variables}
    if fit.candidates.only_rules and not fit.term.variables <= offered:
        return None  # It could have been listed as a profile, which need not be more than its parts.
    gain, log_ratio = over_its_parts(fit.model, fit.term)
    if gain >= CLEAR_GAIN and fit.sign * log_ratio >= math.log(SMALLEST_RATIO_OVER_PARTS):
        return None

    reason = (
        f"It is not clearly more than its parts. Given each of its conditions and the findings{_rows(case, fit)}, "
        f"having them together has {_a_ratio(case)} of {math.exp(log_ratio):.2f} ({p_text(_p_of(gain))}). "
        f"A combination needs a factor of {SMALLEST_RATIO_OVER_PARTS:g}, with p below {_p_of(CLEAR_GAIN):.1g}."
    )
    parts = [position for position, finding in fit.findings.items() if finding.variables <= fit.term.variables]
    if parts:
        names = " and ".join(name_of(case.rule_table.only(position)) for position in parts)
        reason += f" On its columns, the shortlist has {names}."
    return Verdict("no-more-than-parts", reason)


def _by_what_it_adds(case: Case, fit: Refit) -> Verdict:
    adds = _what_it_adds(case, fit)
    if not _adds_something(case, fit):
        lead = "It adds nothing clear to the findings." if fit.findings else "It shows no clear effect."
        return Verdict("adds-little", f"{lead} {adds}")
    if fit.strength < SMALLEST_RATIO:
        return Verdict(
            "too-small", f"It is too small to matter. {adds} A finding needs a factor of {SMALLEST_RATIO:g}."
        )
    if fit.gain < fit.price:
        return Verdict("adds-little", f"It is not clear enough to be a finding. {adds} {_what_it_needs(fit)}")
    if len(fit.findings) >= MOST_FINDINGS:
        return Verdict("shortlist-full", f"The shortlist is full: it has {MOST_FINDINGS} findings. {adds}")
    return Verdict(
        "passed-over",
        f"{adds} That is clear, but findings are chosen one at a time, and it was not taken. "
        "It is worth a test on new patients, with `given`.",
    )


def _adds_something(case: Case, fit: Refit) -> bool:
    """Whether the rule would add to the findings if it were the only one ever tried."""
    return fit.strength > 1 and _p_of(fit.gain) <= case.plan.spec.alpha


def _what_it_adds(case: Case, fit: Refit) -> str:
    """A sentence with the rule's ratio and p-value given the findings."""
    value, low, high = fit.effect
    adjusters = case.plan.spec.adjust_for
    others = [", ".join(adjusters)] if adjusters else []
    if fit.findings:
        others.append("the findings")
    given = f"Given {' and '.join(others)}" if others else "Taken alone"
    if fit.findings and high > _WIDEST_INTERVAL * low:
        return f"{given}{_rows(case, fit)}, too few patients are left to give it {_a_ratio(case)} of its own."
    figures = f"{value:.2f} (95% interval {low:.2f} to {high:.2f}, {p_text(_p_of(fit.gain))})"
    return f"{given}{_rows(case, fit)}, its {case.ratio_name} is {figures}."


def _a_ratio(case: Case) -> str:
    return "a hazard ratio" if case.cohort.outcome.is_timed else "an odds ratio"


def _what_it_needs(fit: Refit) -> str:
    return f"To stand out from all that was tried, it needs p below about {_p_of(fit.price):.1g}."


def _rows(case: Case, fit: Refit) -> str:
    """Which rows the figures are from, unless that is all of them."""
    fitted = len(fit.model.values.rows)
    if fitted < case.cohort.mined.size:
        return f", in a sample of {fitted:,} mined rows"
    return ", on the mined rows" if case.cohort.holdout else ""


def _p_of(gain: float) -> float:
    return math.exp(log_p_of(gain))
