"""No search: the job's own rules, or an earlier rule set's findings, counted on this table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from types import MappingProxyType
from typing import Self

import numpy as np
from marshmallow import fields

from cardiorules.errors import InputError
from cardiorules.miners.filters import passing
from cardiorules.runtime.arrays import group_rows
from cardiorules.runtime.runner import Runner
from cardiorules.stats.significance import ASSUMED_CHOSEN_BEFORE, check_family_size
from cardiorules.study.algorithm import Algorithm, Direction
from cardiorules.study.carrying.claims import Claims, claims_of, without_unknown_levels
from cardiorules.study.carrying.column_map import ColumnMap, column_map_field
from cardiorules.study.carrying.counterparts import Counterparts
from cardiorules.study.carrying.options import with_first_options
from cardiorules.study.fields import about, option
from cardiorules.study.given import ResolvedRules, common_outcome, predicts_no_event, resolve_rules
from cardiorules.study.mined import MinedRules
from cardiorules.study.parts import SentRule, family_size_field, given_rules_field, links_field
from cardiorules.study.plan import EarlierJob, Plan
from cardiorules.study.spec import Spec
from cardiorules.tables.links import LinkOption
from cardiorules.tables.table import Table

_NOT_FOR_A_RETEST = ("holdout", "classifier", "min_patients", "min_support", "min_confidence", "max_conditions")


@dataclass(frozen=True, kw_only=True)
class Given(Algorithm):
    """Tests the rules that the caller sends, or the findings of the rule set that they name."""

    name = "given"
    takes_expected_events = True
    combines_fixed_conditions = False
    chooses_columns = False
    earlier_option = "from_ruleset"

    rules: Sequence[SentRule] = option(given_rules_field(fewest=0, **about("`given`: the rules to test.")), default=())
    family_size: int | None = option(family_size_field(), default=None)
    links: Sequence[LinkOption] = option(links_field(), default=())
    from_ruleset: str | None = option(
        fields.String(
            allow_none=True,
            **about(
                "`given`, in place of `rules`: test this rule set's findings on the dataset. Its job's `outcome`, "
                "`where`, `adjust_for` and `missing` are the defaults."
            ),
        ),
        default=None,
    )
    column_map: ColumnMap = option(column_map_field(), default=MappingProxyType({}))

    resolved: ResolvedRules | None = None
    """The distinct rules in the table's spelling, once the job is planned."""
    spares_some: bool = False
    """Whether a rule predicts that the outcome's event does not happen."""
    counterparts: Counterparts | None = None
    claims: Claims | None = None
    """Both with `from_ruleset`, once the job is planned."""

    @property
    def needs_outcome(self) -> bool:
        return False

    @property
    def looks(self) -> Direction:
        return "both" if self.from_ruleset or self.spares_some else "up"

    @property
    def earlier_ruleset(self) -> str | None:
        return self.from_ruleset or None

    @property
    def linked_tables(self) -> Sequence[LinkOption]:
        return self.links

    @property
    def stated_family_size(self) -> int | None:
        return self.family_size

    def check_request(self, spec: Spec) -> None:
        if self.from_ruleset:
            self._check_retest(spec)
        elif not self.rules:
            raise InputError("rules", "`given` needs the rules to test, or `from_ruleset`.")
        elif self.column_map:
            raise InputError("column_map", "This needs `from_ruleset`.")
        if spec.correction == "permutation" and self.family_size:
            raise InputError("correction", "Shuffles cannot test rules that were not sent. Use `holm` or `bh`.")

    def _check_retest(self, spec: Spec) -> None:
        chosen = {"rules": self.rules, "family_size": self.family_size, "review": not spec.review}
        chosen |= {name: getattr(spec, name) for name in _NOT_FOR_A_RETEST}
        for name, value in chosen.items():
            if value:
                raise InputError(name, "`from_ruleset` tests every finding on all the rows. Leave this out.")
        if spec.correction not in ("holm", "none"):
            raise InputError("correction", "`from_ruleset` corrects over the findings by `holm`, or by `none`.")

    def complete_request(self, spec: Spec, table: Table, earlier: EarlierJob | None) -> Spec:
        if not self.from_ruleset:
            outcome = spec.outcome or common_outcome(self.rules)
            spares_some = outcome is not None and any(predicts_no_event(rule, outcome) for rule in self.rules)
            return replace(spec, outcome=outcome, algorithm=replace(self, spares_some=spares_some))
        if earlier is None:
            raise InputError("from_ruleset", "In the library, pass the rule set as the argument `from_ruleset`.")
        counterparts = Counterparts(earlier, table, spec.concepts, self.column_map)
        spec = replace(spec, algorithm=replace(self, counterparts=counterparts))
        return with_first_options(spec, counterparts)

    def as_read(self, table: Table) -> Table:
        return without_unknown_levels(table, self.counterparts) if self.counterparts else table

    def fitted_to(self, plan: Plan) -> Self:
        if self.counterparts:
            claims = claims_of(self.counterparts.on(plan.table), plan.cohort)
            return replace(self, resolved=claims.resolved, claims=claims)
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
            claims=self.claims,
            warnings=[] if self.family_size or self.claims else [ASSUMED_CHOSEN_BEFORE],
        )
