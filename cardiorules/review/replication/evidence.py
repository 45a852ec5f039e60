"""What the new patients say about each claim: its effect given the other findings, and a test each way."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, cast

import numpy as np
from scipy.special import bdtr, bdtrc, log_ndtr, pdtr, pdtrc

from cardiorules.review.findings.candidates import direction_of
from cardiorules.review.findings.conjunctions import over_its_parts
from cardiorules.review.findings.figures import UNKNOWN, Estimate, independent_effect, ratio_of
from cardiorules.review.findings.model import Model
from cardiorules.review.findings.reading import Finding, Kind
from cardiorules.review.findings.search import contrasts_of
from cardiorules.review.findings.terms import Term, TermValues
from cardiorules.rules.counts import Counts
from cardiorules.rules.table import RuleTable
from cardiorules.runtime.arrays import Flags
from cardiorules.runtime.runner import Runner
from cardiorules.stats import study_columns
from cardiorules.stats.intervals import Z95
from cardiorules.stats.significance import fisher_test
from cardiorules.study.carrying.claims import Claim
from cardiorules.study.plan import Plan

_MOST_ROWS = 250_000
_FEW_EXPECTED = 5
"""With fewer events than this expected on one side of a rule, a likelihood ratio test is too liberal."""


class Tails(NamedTuple):
    """The one-sided ln p of a claim, and that of its opposite."""

    agreeing: float
    opposing: float


_NO_EVIDENCE = Tails(0.0, 0.0)


@dataclass(frozen=True)
class Evidence:
    """One claim among the new patients."""

    finding: Finding
    tails: Tails = _NO_EVIDENCE
    tested: Estimate = UNKNOWN
    """The ratio that was tested: the trend's for a step, or else the rule's. Its class is as in a rule's `effect`."""
    direction: int = 1
    """1 if the claim is that this ratio is above 1, and -1 if below."""
    independent_effect: Estimate = UNKNOWN
    step: float = math.nan
    """For a trend: the first job's step, in the new unit."""
    is_alone: bool = False
    """Whether it was tested without the other findings."""


def kind_of(claim: Claim) -> Kind:
    """The kind of the first finding. A covering shortlist has no kinds, and claims nothing of a rule's parts."""
    first = claim.first
    if study_columns.FINDING_KIND in first:
        return cast(Kind, study_columns.FINDING_KINDS[first[study_columns.FINDING_KIND][0]])
    return "factor" if first.rules.lengths[0] == 1 else "profile"


def evidence_for(claims: Sequence[Claim], rule_table: RuleTable, plan: Plan, runner: Runner) -> list[Evidence]:
    """The evidence for each of the claims that can be tested, whose counted rules are those of `rule_table`."""
    if plan.spec.outcome is None:
        return [_by_counts(claim, rule_table.only(position), runner) for position, claim in enumerate(claims)]

    outcome = plan.cohort.outcome
    labels = rule_table.rules.classes.tolist()
    contrasts = contrasts_of(plan)
    evidence = {}
    # Of two classes, the findings for both stand in one model.
    modelled = [contrasts[0].label if len(contrasts) == 1 else label for label in labels]
    for label in dict.fromkeys(modelled):
        rows = outcome.rows_to_fit(plan.cohort.tested, label, _MOST_ROWS, plan.spec.seed)
        values = TermValues(plan.table, rows)
        positions = [position for position, own in enumerate(modelled) if own == label]
        findings = [
            _finding(claims[at], rule_table.only(at), values, 1 if labels[at] == label else -1) for at in positions
        ]
        model = Model(values, outcome.regression(label, rows), [finding.terms[0] for finding in findings])
        for position, finding in zip(positions, findings, strict=True):
            shown = 1 if outcome.regressed_class(labels[position]) == label else -1
            evidence[position] = _by_regression(claims[position], finding, model, shown, plan)
    return [evidence[position] for position in range(len(claims))]


def _finding(claim: Claim, rule: RuleTable, values: TermValues, sign: int) -> Finding:
    conditions = tuple(rule.rules.antecedent(0))
    kind = kind_of(claim)
    trend = None
    if kind == "trend" and conditions[0].compares_numbers:
        trend = values.trend_along(conditions[0].column)
    if kind == "trend" and trend is None:
        # The new column has categories, or hardly varies, so only the cut can be tested.
        kind = "factor"
    return Finding(conditions, sign, kind, (Term(trend=trend) if trend else Term(conditions),), price=0.0)


def _by_regression(claim: Claim, finding: Finding, model: Model, shown: int, plan: Plan) -> Evidence:
    """`shown` is -1 where a rule's effects are given for the other class than the model's."""
    (term,) = finding.terms
    patients = model.values.meeting(finding.conditions)
    divides = patients.any() and _others(Term(finding.conditions), model.values).any()
    effect = independent_effect(finding, model, shown) if divides else UNKNOWN
    # A covering shortlist never claimed that its rules add to each other.
    is_alone = study_columns.FINDING_KIND not in claim.first or len(model.terms) == 1
    if is_alone:
        model = model.having([term])

    sign = finding.sign
    step = math.nan
    scale = float(shown)
    if term.trend:
        sign *= direction_of(finding.conditions[0])
        step = float(f"{claim.first[study_columns.TREND_STEP][0] * claim.counterparts[0].factor:.4g}")
        scale *= step / term.trend.deviation
    elif not divides:
        return Evidence(finding)

    tails = _tails(term, model, plan.cohort.outcome.is_timed)
    if finding.kind == "combination":
        gain, log_ratio = over_its_parts(model, term)
        if sign * log_ratio <= 0 or log_ndtr(-math.sqrt(gain)) > math.log(plan.spec.alpha):
            finding = replace(finding, kind="profile")
    claimed = tails if sign > 0 else Tails(tails.opposing, tails.agreeing)
    return Evidence(finding, claimed, ratio_of(term, model.terms, model, scale), sign * shown, effect, step, is_alone)


def _others(flag: Term, values: TermValues) -> Flags:
    """Which patients are known not to meet a flag's conditions."""
    others = ~values.meeting(flag.conditions)
    gaps = values.gaps(flag)
    return others & ~values.compute(gaps).astype(np.bool_) if gaps else others


def _tails(term: Term, model: Model, is_timed: bool) -> Tails:
    """The tests that a term raises the model's event, and that it lowers it, given the other terms."""
    z = math.copysign(math.sqrt(model.gain_of([term])), model.coefficients[term])
    tails = Tails(float(log_ndtr(-z)), float(log_ndtr(z)))
    if term.trend:
        return tails

    had_event = model.regression.had_event
    without = model.having([other for other in model.terms if other != term], model.gaps)
    expected = had_event - without.fit.residuals
    inside = model.values.meeting(term.conditions)
    side = min(inside, _others(term, model.values), key=np.count_nonzero)
    size = int(np.count_nonzero(side))
    events = int(np.count_nonzero(had_event[side]))
    mean = float(expected[side].sum())
    if mean >= _FEW_EXPECTED and (is_timed or size - mean >= _FEW_EXPECTED):
        return tails

    if is_timed:
        more, fewer = pdtrc(events - 1, mean) if events else 1.0, pdtr(events, mean)
    else:
        more, fewer = bdtrc(events - 1, size, mean / size), bdtr(events, size, mean / size)
    exact = np.log(np.array([more, fewer] if side is inside else [fewer, more]).clip(1e-300))
    return Tails(*np.maximum(tails, exact).tolist())


def _by_counts(claim: Claim, rule: RuleTable, runner: Runner) -> Evidence:
    """For a rule with a consequent of its own: Fisher's test."""
    counts = rule.counts
    turned = Counts(counts.n10, counts.n11, counts.n00, counts.n01)
    tails = Tails(*(float(fisher_test(one, runner).by_rule[0]) for one in (counts, turned)))
    finding = Finding(tuple(rule.rules.antecedent(0)), 1, kind_of(claim), (), price=0.0)
    divides = counts.covered[0] and counts.uncovered[0]
    return Evidence(finding, tails, crude_odds_ratio(counts), is_alone=True) if divides else Evidence(finding)


def crude_odds_ratio(counts: Counts) -> Estimate:
    """The odds ratio of one rule's counts, with Woolf's interval. An empty cell adds a half to each."""
    cells = np.array([cell[0] for cell in counts.cells], np.float64)
    if not cells.all():
        cells += 0.5
    n11, n10, n01, n00 = cells.tolist()
    ratio = n11 * n00 / (n10 * n01)
    margin = math.exp(Z95 * math.sqrt((1 / cells).sum()))
    return Estimate(ratio, ratio / margin, ratio * margin)
