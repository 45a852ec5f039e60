"""The rule that was asked about, set beside the rules of a finished job."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cardiorules.review.estimates import Chosen, with_estimates
from cardiorules.review.findings.rules import position_of
from cardiorules.review.testing import count_rules, with_significance
from cardiorules.rules.conditions import Condition, all_hold
from cardiorules.rules.counts import Counts
from cardiorules.rules.table import RuleTable
from cardiorules.runtime.arrays import Flags, Ints
from cardiorules.runtime.runner import Runner
from cardiorules.stats.columns import STAGE
from cardiorules.stats.significance import Correction
from cardiorules.study.given import resolve_rules
from cardiorules.study.parts import SentRule
from cardiorules.study.plan import Plan


@dataclass(frozen=True)
class FinishedJob:
    """What an explanation reads of a job."""

    plan: Plan
    """The job, planned again on its dataset, without the columns that it set aside."""
    rule_table: RuleTable
    """The rules that it stored."""
    family_size: float | None
    """How many rules its correction counted."""
    log10_shortlist_p: float | None
    """What a further rule had to reach, if its shortlist is a covering one."""
    is_first_format: bool

    @property
    def has_findings(self) -> bool:
        """Whether it looked for findings, whether or not there were any."""
        spec = self.plan.spec
        could_look = spec.review and spec.outcome is not None and self.family_size is not None
        return could_look and not self.is_first_format


@dataclass(frozen=True)
class Verdict:
    """Why a rule got no further."""

    code: str
    reason: str
    stands_for_it: int | None = None
    """A position among the job's rules."""


class Case:
    """One rule with its counts, and the stage that it reached in a job; None if the job did not test it.

    Args:
        asked: The rule, as the caller wrote it.
        job: The job that is asked about it.
    """

    def __init__(self, asked: SentRule, job: FinishedJob) -> None:
        plan = job.plan
        rule_table = job.rule_table
        self.job = job
        self.plan = plan
        self.cohort = plan.cohort
        self.rule_table = rule_table
        self.runner = Runner()

        rules, consequents = resolve_rules(plan.table, [asked], plan.cohort.outcome, field_prefix="")
        self.antecedent = rules.antecedent(0)
        consequent = set(consequents[rules.classes[0]])
        class_matches = np.array([set(side) == consequent for side in rule_table.consequents], np.bool_)
        self.same_class: Flags = class_matches[rule_table.rules.classes]

        position = self.position_of(self.antecedent)
        if position is None:
            counted = count_rules(rules, consequents, self.cohort, self.runner)
            uncorrected = Correction("none", plan.spec.alpha, family_size=None)
            self.rule = with_significance(counted, self.cohort.outcome, uncorrected, self.runner).rule_table
            self.stage: int | None = None
        else:
            self.rule = replace(rule_table.only(position), rules=rules, consequents=consequents)
            if rule_table.totals is not None:
                stored_class = rule_table.rules.classes[position]
                self.rule = replace(self.rule, totals=np.tile(rule_table.totals[stored_class], (len(consequents), 1)))
            self.stage = int(self.rule[STAGE][0])

    @property
    def ratio_name(self) -> str:
        """What the job's effects are, in words."""
        return self.cohort.outcome.effect_measure.replace("_", " ")

    def points_the_wrong_way(self, counts: Counts) -> bool:
        """Whether, by these counts of the rule, what it predicts is no commoner than would be expected without it."""
        return bool(self.cohort.outcome.excess(counts, self.rule.rules.classes)[0] <= 0)

    @property
    def allowing_for(self) -> str:
        """The end of a sentence that compares the rule's patients with the others."""
        given = ["follow-up"] if self.cohort.outcome.is_timed else []
        if self.plan.spec.adjust_for:
            given.append(", ".join(self.plan.spec.adjust_for))
        return f", allowing for {' and '.join(given)}" if given else ""

    def with_its_estimates(self) -> RuleTable:
        """The rule as the job stored it or, if the job did not test it, with the estimates that `given` would add."""
        if self.job.is_first_format or not self.cohort.outcome.columns or self.stage is not None:
            return self.rule
        return with_estimates(self.rule, Chosen(np.zeros(1, np.int64), np.empty(0, np.int64)), self.cohort, self.runner)

    def position_of(self, antecedent: Sequence[Condition]) -> int | None:
        """Where the job's rules have this antecedent with the asked rule's consequent."""
        return position_of(self.rule_table.rules, antecedent, self.same_class)

    def rivals(self, stage: int) -> Ints:
        """The positions of the rules with the same consequent that reached a stage."""
        return np.flatnonzero((self.rule_table[STAGE] >= stage) & self.same_class)

    def most_alike(self, positions: Ints, beyond_chance: bool = False) -> int | None:
        """The rule at these positions whose patients are most nearly the asked rule's own.

        With `beyond_chance`, it must have half of those of the asked rule's patients whom chance would not give it.
        """
        rivals = self.rule_table.take(positions)
        own_rows = all_hold(self.antecedent, self.plan.table)
        shared = rivals.rules.compact().covered(self.cohort.mined, self.runner, own_rows)
        if beyond_chance:
            by_chance = rivals.counts.covered / (rivals.counts.covered + rivals.counts.uncovered)
            shared = np.where(shared >= (1 + by_chance) / 2 * self.rule.counts.covered[0], shared, 0)
        if not shared.any():
            return None
        either = rivals.counts.covered + self.rule.counts.covered[0] - shared
        return int(positions[np.argmax(shared / np.maximum(either, 1))])
