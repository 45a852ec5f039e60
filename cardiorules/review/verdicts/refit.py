"""The listed findings as a regression again, to measure what another rule would add to them."""

import math
from dataclasses import dataclass

import numpy as np

from cardiorules.review.findings.candidates import Candidates, direction_of
from cardiorules.review.findings.figures import Estimate, ratio_of
from cardiorules.review.findings.model import Model
from cardiorules.review.findings.search import contrasts_of, shortlist_candidates
from cardiorules.review.findings.terms import Term, TermValues
from cardiorules.review.verdicts.case import Case
from cardiorules.review.verdicts.listed import is_trend
from cardiorules.rules.table import SHORTLIST, RuleTable
from cardiorules.stats.columns import STAGE
from cardiorules.study.mined import MinedRules


@dataclass(frozen=True)
class Refit:
    """A rule beside the findings that it competed with, on the rows where those were chosen."""

    findings: dict[int, Term]
    """By position among the job's rules."""
    model: Model
    """Of the outcome on the findings. Terms that only refined a finding's shape are not stored or fitted."""
    candidates: Candidates
    term: Term
    """The rule."""
    gain: float
    effect: Estimate
    """The rule's ratio given the findings."""
    sign: int
    """-1 where the model is not of the rule's class: a rule for being spared has a hazard ratio below 1."""

    @property
    def strength(self) -> float:
        """The rule's ratio, turned so that more than 1 speaks for it."""
        return self.effect.value if self.sign > 0 else 1 / self.effect.value

    @property
    def price(self) -> float:
        """About what the rule had to gain."""
        prices = self.candidates.prices
        if self.term.is_conjunction:
            return prices.conjunction(len(self.term.conditions))
        return prices.cut if direction_of(self.term.conditions[0]) else prices.plain


def refit(case: Case) -> Refit | None:
    """Fit a job's findings with and without the asked rule. None if the rule does not divide the patients."""
    rule_table = case.rule_table
    label = int(case.rule.rules.classes[0])
    contrasts = contrasts_of(case.plan)
    contrast = next((one for one in contrasts if label in (one.label, one.other)), None)
    counts = case.rule.counts
    if contrast is None or not counts.covered[0] or not counts.uncovered[0]:
        return None

    mined = MinedRules(rule_table.rules, rule_table.counts, _family_searched(case))
    candidates = shortlist_candidates(contrast, case.plan, mined, len(contrasts))
    values = candidates.values
    listed = np.flatnonzero(rule_table[STAGE] == SHORTLIST).tolist()
    findings = {
        position: _term_of(rule_table.only(position), values)
        for position in listed
        if rule_table.rules.classes[position] in (contrast.label, contrast.other)
    }
    outcome = case.cohort.outcome
    sign = 1 if outcome.regressed_class(label) == label else -1
    model = Model(values, outcome.regression(outcome.regressed_class(label), values.rows), list(findings.values()))
    term = Term(tuple(case.antecedent))
    larger, gain = model.adding(term)
    effect = ratio_of(term, model.terms, larger)
    return None if math.isnan(effect.value) else Refit(findings, model, candidates, term, gain, effect, sign)


def _family_searched(case: Case) -> int | None:
    """How many rules the search could have chosen. With a holdout, the stored family is only those that it did."""
    is_unknown = case.cohort.holdout and case.plan.spec.algorithm.chooses_columns
    return None if is_unknown else int(case.job.family_size or 1)


def _term_of(finding: RuleTable, values: TermValues) -> Term:
    antecedent = finding.rules.antecedent(0)
    trend = values.trend_along(antecedent[0].column) if is_trend(finding) else None
    return Term(trend=trend) if trend else Term(tuple(antecedent))
