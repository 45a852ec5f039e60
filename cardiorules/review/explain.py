"""Why is my rule not here? Its counts, the stage where it fell, and the rule that stands for it."""

import math
from dataclasses import dataclass, replace

import numpy as np

from cardiorules.review.covering import MOST_A_CLASS, widens
from cardiorules.review.testing import count_rules, with_significance
from cardiorules.rules.conditions import Condition, all_hold
from cardiorules.rules.covers import Conjunctions
from cardiorules.rules.subrules import SubruleCounter
from cardiorules.rules.table import PRODUCTIVE, SHORTLIST, SIGNIFICANT, TESTED, RuleTable, conjoin
from cardiorules.runtime.arrays import Flags, Ints
from cardiorules.runtime.runner import Runner
from cardiorules.stats.columns import LOG_P, P_ADJUSTED, STAGE
from cardiorules.stats.significance import Correction
from cardiorules.study.given import resolve_rules
from cardiorules.study.parts import SentRule
from cardiorules.study.plan import Plan


@dataclass(frozen=True)
class Verdict:
    """Why a rule got no further."""

    code: str
    reason: str
    stands_for_it: int | None = None
    """A position among the job's rules."""


@dataclass(frozen=True)
class Explanation:
    rule: RuleTable
    """The one rule that was asked about."""
    stage: int | None
    """None where the job did not test it."""
    verdict: Verdict


def explain(
    asked: SentRule, plan: Plan, rule_table: RuleTable, family_size: float | None, log10_shortlist_p: float
) -> Explanation:
    """Say what became of a rule in a finished job.

    Args:
        asked: The rule, as the caller wrote it.
        plan: The job, planned again on its dataset.
        rule_table: The rules that the job stored.
        family_size: How many rules its correction counted.
        log10_shortlist_p: What a further finding had to reach.
    """
    case = _Case(asked, plan, rule_table)
    if case.stage is None:
        verdict = case.why_not_tested()
    elif case.stage == TESTED:
        verdict = case.why_not_significant(family_size)
    elif case.stage == SIGNIFICANT:
        verdict = case.why_not_productive()
    elif case.stage == PRODUCTIVE:
        verdict = case.why_not_shortlisted(log10_shortlist_p)
    else:
        return Explanation(case.rule, case.stage, Verdict("shortlisted", "The rule is on the shortlist."))

    if verdict.stands_for_it is None:
        verdict = replace(verdict, stands_for_it=case.most_alike(case.rivals(SHORTLIST)))
    return Explanation(case.rule, case.stage, verdict)


class _Case:
    """One rule, set beside the rules of a finished job."""

    def __init__(self, asked: SentRule, plan: Plan, rule_table: RuleTable) -> None:
        self.plan = plan
        self.cohort = plan.cohort
        self.rule_table = rule_table
        self.runner = Runner()

        rules, consequents = resolve_rules(plan.table, [asked], plan.cohort.outcome, field_prefix="")
        self.antecedent = rules.antecedent(0)
        consequent = set(consequents[rules.classes[0]])
        class_matches = np.array([set(side) == consequent for side in rule_table.consequents], np.bool_)
        self.same_class: Flags = class_matches[rule_table.rules.classes]

        position = self.position_of(rules)
        if position is None:
            counted = count_rules(rules, consequents, self.cohort, self.runner)
            uncorrected = Correction("none", plan.spec.alpha, family_size=None)
            self.rule = with_significance(counted, self.cohort.outcome, uncorrected, self.runner).rule_table
            self.stage = None
        else:
            self.rule = RuleTable(rules, consequents, rule_table.only(position).columns, rule_table.risk_bands)
            if rule_table.totals is not None:
                stored_class = rule_table.rules.classes[position]
                self.rule = replace(self.rule, totals=np.tile(rule_table.totals[stored_class], (len(consequents), 1)))
            self.stage = int(self.rule[STAGE][0])

    def position_of(self, rule: Conjunctions) -> int | None:
        """Where the job's rules have this antecedent with the asked rule's consequent."""
        stored = self.rule_table.rules
        number_of = {condition: number for number, condition in enumerate(stored.conditions)}
        positions = np.flatnonzero(self.same_class & (stored.lengths == rule.lengths[0]))
        for condition in rule.antecedent(0):
            if condition not in number_of:
                return None
            positions = positions[(stored.antecedents[positions] == number_of[condition]).any(axis=1)]
        return int(positions[0]) if len(positions) else None

    def rivals(self, stage: int) -> Ints:
        """The positions of the rules with the same consequent that reached a stage."""
        return np.flatnonzero((self.rule_table[STAGE] >= stage) & self.same_class)

    def most_alike(self, positions: Ints) -> int | None:
        """The rule at these positions whose patients are most nearly the asked rule's own."""
        rivals = self.rule_table.take(positions)
        own_rows = all_hold(self.antecedent, self.plan.table)
        shared = rivals.rules.compact().covered(self.cohort.mined, self.runner, own_rows)
        if not shared.any():
            return None
        either = rivals.counts.covered + self.rule.counts.covered[0] - shared
        return int(positions[np.argmax(shared / np.maximum(either, 1))])

    def why_not_tested(self) -> Verdict:
        algorithm = self.plan.spec.algorithm
        verdict = self._unmined_column() or self._missed_threshold()
        if algorithm.combines_fixed_conditions:
            verdict = verdict or self._untried_conditions()
        reason = f"It is not among the rules that `{algorithm.name}` chose. Test it with `given`."
        return verdict or Verdict("not-chosen", reason)

    def _unmined_column(self) -> Verdict | None:
        if not self.plan.spec.algorithm.chooses_columns:
            return None
        for condition in self.antecedent:
            if condition.op != "exists" and condition.column not in self.plan.predictors:
                return Verdict("column-not-mined", f"{condition.column!r} was not among the mined columns.")
        return None

    def _missed_threshold(self) -> Verdict | None:
        spec = self.plan.spec
        counts = self.rule.rules.counts(self.plan.searched.mined, self.runner)
        length = len(self.antecedent)
        events = int(counts.n11[0])
        covered = int(counts.covered[0])
        if spec.max_conditions and length > spec.max_conditions:
            return Verdict("too-long", f"It has {length} conditions, and `max_conditions` is {spec.max_conditions}.")
        if covered < (spec.min_patients or 0):
            reason = f"It covers {covered} patients, and `min_patients` is {spec.min_patients}."
            return Verdict("too-few-patients", reason)
        if events < self.plan.min_events:
            reason = f"It has {events} events, and `min_support` asks for {self.plan.min_events}."
            return Verdict("low-support", reason)
        if events / max(covered, 1) < (spec.min_confidence or 0):
            reason = f"{events} of {covered} is below `min_confidence`, {spec.min_confidence}."
            return Verdict("low-confidence", reason)
        return None

    def _untried_conditions(self) -> Verdict | None:
        on_cells: list[Condition] = [condition for condition in self.antecedent if condition.tests_a_cell]
        for condition in on_cells:
            tried = self.plan.conditions_on(condition.column)
            if condition not in tried:
                shown = "; ".join(other.text for other in tried[:12])
                reason = f"The search did not try {condition.text}. On that column it tried: {shown}."
                return Verdict("other-cut", f"{reason} Set `cuts`, or test the rule with `given`.")
        if len({condition.column for condition in on_cells}) < len(on_cells):
            reason = 'A rule has one condition a column. For ranges, use "binning": "intervals".'
            return Verdict("column-twice", reason)
        return None

    def why_not_significant(self, family_size: float | None) -> Verdict:
        spec = self.plan.spec
        if family_size is None:
            return Verdict("not-tested", f"Without a `holdout`, rules from `{spec.algorithm.name}` cannot be tested.")
        rows = " on the held-out rows" if self.cohort.holdout else ""
        if self.rule.tested_counts.determinant[0] <= 0:
            return Verdict("not-significant", f"The outcome is no commoner under this rule than outside it{rows}.")
        return Verdict(
            "not-significant",
            f"Its p-value{rows} is {math.exp(self.rule[LOG_P][0]):.2g}. Corrected for {family_size:,} rules "
            f"it is {self.rule[P_ADJUSTED][0]:.2g}, which is above `alpha`, {spec.alpha}.",
        )

    def why_not_productive(self) -> Verdict:
        if not self.plan.spec.review:
            return Verdict("not-reviewed", "The job had `review` off, so it stopped after significance.")
        counts = self.rule.tested_counts
        counter = SubruleCounter(self.rule.rules, counts, self.cohort.tested, self.runner)
        tests = self.cohort.outcome.test_against_subrules(self.rule.rules, counts, counter, self.runner)
        log_p = tests.log_p[0]
        if log_p <= math.log(self.plan.spec.alpha):
            productive = self.rivals(PRODUCTIVE)
            as_large = productive[self.rule_table.counts.covered[productive] == self.rule.counts.covered[0]]
            reason = "Another rule, no longer than it, covers exactly the same patients."
            return Verdict("same-patients", reason, self.most_alike(as_large))

        parent = tests.subrules.take(tests.rival)
        (idle,) = set(self.antecedent) - set(parent.antecedent(0))
        without_it = conjoin(parent.antecedent(0)) or "all patients"
        reason = f"{idle.text} adds nothing clear: the rule does not beat {without_it} (p = {math.exp(log_p):.2g})."
        return Verdict("not-productive", reason, self.position_of(parent))

    def why_not_shortlisted(self, log10_shortlist_p: float) -> Verdict:
        rules = self.rule.rules
        listed = self.rivals(SHORTLIST)
        remaining = np.ones(self.plan.table.rows, np.bool_)
        for position in listed.tolist():
            finding = all_hold(self.rule_table.rules.antecedent(position), self.plan.table)
            remaining &= ~finding
            if widens(rules, finding, self.cohort.mined, self.runner)[0]:
                shared = rules.covered(self.cohort.mined, self.runner, finding)[0]
                size = self.rule_table.counts.covered[position]
                reason = f"It takes in {shared} of the {size} patients of a finding on the shortlist"
                return Verdict("widens", f"{reason}, so it only widens that.", position)

        left = self.cohort.outcome.count(rules, self.cohort.tested, self.runner, remaining)
        log10_p = self.cohort.outcome.test(left, self.runner).by_rule[0] / math.log(10)
        if len(listed) == MOST_A_CLASS and log10_p <= log10_shortlist_p:
            reason = f"The shortlist already has {MOST_A_CLASS} stronger findings for this class."
            return Verdict("shortlist-full", reason)
        covered = self.rule.tested_counts.covered[0]
        return Verdict(
            "restates",
            f"The shortlist already covers {covered - left.covered[0]} of its {covered} tested patients. "
            f"The other {left.covered[0]} have {left.n11[0]} events, too few for a finding of its own.",
        )
