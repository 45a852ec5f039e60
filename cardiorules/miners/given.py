"""No search: the job's own rules, counted on this table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from cardiorules.errors import InputError
from cardiorules.miners.filters import passing
from cardiorules.runtime.arrays import group_rows
from cardiorules.runtime.runner import Runner
from cardiorules.stats.significance import ASSUMED_CHOSEN_BEFORE, check_family_size
from cardiorules.study.algorithm import Algorithm
from cardiorules.study.fields import about, option
from cardiorules.study.given import ResolvedRules, resolve_rules
from cardiorules.study.mined import MinedRules
from cardiorules.study.outcome_option import OutcomeOption
from cardiorules.study.parts import SentRule, family_size_field, given_rules_field, links_field
from cardiorules.study.plan import EarlierJob, Plan
from cardiorules.study.spec import Spec
from cardiorules.tables.links import LinkOption
from cardiorules.tables.table import Table


@dataclass(frozen=True, kw_only=True)
class Given(Algorithm):
    """Tests the rules that the caller sends."""

    name = "given"
    takes_expected_events = True
    combines_fixed_conditions = False
    chooses_columns = False

    rules: Sequence[SentRule] = option(given_rules_field(**about("`given`: the rules to test.")), default=())
    family_size: int | None = option(family_size_field(), default=None)
    links: Sequence[LinkOption] = option(links_field(), default=())

    resolved: ResolvedRules | None = None
    """The distinct rules in the table's spelling, once the job is planned."""

    @property
    def needs_outcome(self) -> bool:
        return False

    @property
    def linked_tables(self) -> Sequence[LinkOption]:
        return self.links

    @property
    def stated_family_size(self) -> int | None:
        return self.family_size

    def check_request(self, spec: Spec) -> None:
        if not self.rules:
            raise InputError("rules", "`given` needs the rules to test.")
        if spec.correction == "permutation" and self.family_size:
            raise InputError("correction", "Shuffles cannot test rules that were not sent. Use `holm` or `bh`.")

    def complete_request(self, spec: Spec, table: Table, earlier: EarlierJob | None) -> Spec:
        return replace(spec, outcome=spec.outcome or _common_outcome(self.rules))

    def fitted_to(self, plan: Plan) -> Self:
        rules, consequents = resolve_rules(plan.table, self.rules, plan.cohort.outcome)
        _, firsts = group_rows(rules.classes, *rules.antecedents.T)
        distinct = rules.take(np.sort(firsts))
        check_family_size(self.family_size, len(distinct))
        return replace(self, resolved=ResolvedRules(distinct, consequents))

    def find(self, plan: Plan, runner: Runner) -> MinedRules:
        assert self.resolved is not None
        rules, consequents = self.resolved
        counts = rules.counts(plan.searched.mined, runner)
        kept = passing(plan, counts, rules.lengths)
        return MinedRules(
            rules.take(kept),
            counts.take(kept),
            family_size=self.family_size or len(rules),
            family=lambda: rules,
            consequents=consequents,
            warnings=[] if self.family_size else [ASSUMED_CHOSEN_BEFORE],
        )


def _common_outcome(rules: Sequence[SentRule]) -> OutcomeOption | None:
    """The column of which every rule predicts one value, or the composite that all predict, if there is one."""
    predicted = []
    for rule in rules:
        if rule.consequent is None or len(rule.consequent) != 1:
            return None
        predicted.append(rule.consequent[0])
    first = predicted[0]
    is_one_class = all(condition == first for condition in predicted)
    if is_one_class and first.op == "any" and first.is_plural and first.value:
        return OutcomeOption(first.column, conditions=first.value)
    if any(condition.column != first.column or condition.op != "=" for condition in predicted):
        return None
    return OutcomeOption(first.column, first.value if is_one_class and not first.is_plural else None)
