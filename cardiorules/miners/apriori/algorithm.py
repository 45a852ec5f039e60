"""Apriori: every rule that meets the thresholds."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from types import MappingProxyType
from typing import Self

from marshmallow import fields, validate

from cardiorules.errors import InputError
from cardiorules.miners.apriori.associations import find_associations
from cardiorules.miners.apriori.constraints import Constraints, ConstraintsSchema, RuleFilter, thresholds_field
from cardiorules.miners.family import blind_family
from cardiorules.miners.search.run import Search, limits_of
from cardiorules.miners.search.space import Space
from cardiorules.runtime.runner import Runner
from cardiorules.study.algorithm import Algorithm
from cardiorules.study.fields import Count, about, choice, option
from cardiorules.study.mined import MinedRules
from cardiorules.study.plan import EarlierJob, Plan
from cardiorules.study.spec import Spec
from cardiorules.tables.table import Table


@dataclass(frozen=True, kw_only=True)
class Apriori(Algorithm):
    """Finds every rule that meets the thresholds: for the outcome, or without one for any consequent."""

    name = "apriori"
    takes_expected_events = True

    max_consequents: int = option(
        Count(validate=validate.Range(1, 10), **about("`apriori` without an outcome: 1 by default.")), default=1
    )
    constraints: Constraints = option(
        fields.Nested(ConstraintsSchema, **about("`apriori`: what may or must stand on each side.")),
        default=Constraints(),
    )
    thresholds: Mapping[str, float] = option(thresholds_field(), default=MappingProxyType({}))
    shortlist_from: str | None = option(
        choice(
            "columns",
            "rules",
            **about(
                "`apriori`: whether findings are any factors of the columns, which are then added to the rules, or "
                "only mined rules. `rules` where the job states a threshold or a constraint, otherwise `columns`."
            ),
        ),
        default=None,
    )

    @property
    def shortlists_from_columns(self) -> bool:
        return self.shortlist_from == "columns"

    @property
    def needs_outcome(self) -> bool:
        return False

    @property
    def most_consequent_items(self) -> int:
        return self.max_consequents

    def check_request(self, spec: Spec) -> None:
        if spec.outcome and self.max_consequents > 1:
            raise InputError("max_consequents", "With an `outcome`, that is the one consequent.")
        if self.shortlists_from_columns and self.constraints.to_json():
            raise InputError(
                "shortlist_from", "Only mined rules obey `constraints`. Use `rules`, or `exclude` columns."
            )

    def complete_request(self, spec: Spec, table: Table, earlier: EarlierJob | None) -> Spec:
        # Whoever states a threshold gets exactly the rules that meet it.
        limits = (spec.min_support, spec.min_confidence, spec.min_patients)
        is_limited = any(limit is not None for limit in limits) or self.thresholds or self.constraints.to_json()
        default = "rules" if is_limited or spec.outcome is None else "columns"
        return replace(spec, algorithm=replace(self, shortlist_from=self.shortlist_from or default))

    def fitted_to(self, plan: Plan) -> Self:
        return replace(self, constraints=self.constraints.in_the_spelling_of(plan.table))

    def find(self, plan: Plan, runner: Runner) -> MinedRules:
        spec = plan.spec
        rule_filter = RuleFilter(self.constraints, self.thresholds, plan.table.hierarchy)
        if spec.outcome is None:
            return find_associations(plan, self.max_consequents, rule_filter, runner)

        space = Space.of(plan, runner).keeping(rule_filter.allows_in_antecedent)
        rules, counts = Search(space, plan.floor, runner).everything(limits_of(plan))
        rules, counts = rule_filter.apply(rules, counts, plan.cohort.outcome.consequents)

        steered_by_outcome = spec.min_support or spec.min_confidence or spec.select_features or self.thresholds
        if steered_by_outcome:
            return MinedRules(rules, counts, plan.whole_space(), family=lambda: blind_family(plan, runner))
        return MinedRules(rules, counts, family_size=len(rules))
