"""Emerging patterns: those much commoner in one class than in the others, and more so than any part of them.

Every comparison is among the patients in whom all of the pattern's columns are known.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from marshmallow import fields, validate
from scipy.special import chdtrc

from cardiorules.errors import InputError
from cardiorules.miners.emerging.extension import continuing, with_earlier_patterns
from cardiorules.miners.family import blind_family
from cardiorules.miners.search.limits import FIRST_TO_QUALIFY, IMPROVING
from cardiorules.miners.search.rates import possible_rates
from cardiorules.miners.search.run import Search, limits_of
from cardiorules.miners.search.space import Space
from cardiorules.rules.candidates import search_space
from cardiorules.rules.conditions import Condition
from cardiorules.rules.patient_set import PatientSet
from cardiorules.rules.subrules import LONGEST_COMPARED, best_subrule_confidence
from cardiorules.rules.table import RuleTable
from cardiorules.runtime.arrays import Floats, Ints, Words
from cardiorules.runtime.runner import Runner
from cardiorules.stats.columns import BEST_SUBRULE_CONFIDENCE, COUNTS
from cardiorules.stats.measures import MEASURES
from cardiorules.study.algorithm import Algorithm
from cardiorules.study.fields import Number, about, choice, option, share
from cardiorules.study.mined import MinedRules, Streaming
from cardiorules.study.plan import EarlierJob, Plan
from cardiorules.study.spec import Spec
from cardiorules.tables.table import Table


@dataclass(frozen=True, kw_only=True)
class Emerging(Algorithm):
    """Finds patterns by their growth rate. A job that extends a rule set searches only those with a new column."""

    name = "emerging"

    patterns: str = option(
        choice("emerging", "jumping", "strong", **about("`emerging`: which kind.")), default="emerging"
    )
    min_growth: float = option(
        Number(validate=validate.Range(1, 1e12), **about("`emerging`: the least growth rate. 2 by default.")),
        default=2.0,
    )
    item_alpha: float = option(
        share(
            1, above_zero=True, **about("`emerging`: drop items whose chi-square p is above this; 0.05. 1 keeps all.")
        ),
        default=0.05,
    )
    support_base: float | None = option(
        Number(
            allow_none=True,
            validate=validate.Range(1, 1e6),
            **about("`emerging`: K in a strong pattern's floor 1 / K^n. The mean values a column."),
        ),
        default=None,
    )
    extends: str | None = option(
        fields.String(
            allow_none=True, **about("`emerging`: a rule set mined on these rows before they gained columns.")
        ),
        default=None,
    )

    @property
    def needs_outcome(self) -> bool:
        return not self.extends

    @property
    def earlier_ruleset(self) -> str | None:
        return self.extends or None

    @property
    def limits_to_lower(self) -> list[str]:
        return [f"`min_growth` ({self.min_growth:g})"]

    def check_request(self, spec: Spec) -> None:
        if (spec.max_conditions or 0) > LONGEST_COMPARED:
            message = f"A pattern is compared with all its parts, so it has at most {LONGEST_COMPARED}."
            raise InputError("max_conditions", message)

    def complete_request(self, spec: Spec, table: Table, earlier: EarlierJob | None) -> Spec:
        if earlier:
            return continuing(earlier, spec, table)
        if self.extends:
            raise InputError("extends", "In the library, pass the earlier rule set as the argument `extends`.")
        return spec

    def fitted_to(self, plan: Plan) -> Self:
        if self.patterns != "strong" or self.support_base is not None:
            return self
        values = [plan.most_values(name) for name in plan.eligible]
        mean_values = sum(values) / max(len(values), 1)
        return replace(self, support_base=max(mean_values, 1.0))

    def find(self, plan: Plan, runner: Runner) -> MinedRules:
        earlier = plan.earlier
        stored = earlier.rule_table.rules.conditions if earlier else []
        # A stored rule set has only the conditions that its patterns use, and others may join a new column's.
        related = self._related_conditions(plan, _old_related_columns(plan), runner)
        old_conditions = list(dict.fromkeys([*related, *stored]))
        conditions = old_conditions + self._related_conditions(plan, _new_columns(plan, plan.predictors), runner)
        # A stable sort by column gives the order that a run from scratch has.
        order = np.argsort([plan.table.position[condition.column] for condition in conditions], kind="stable")
        space = Space(plan.searched.mined, [conditions[position] for position in order.tolist()])

        search = Search(space, plan.floor, runner, first=order >= len(old_conditions))
        patterns = self._patterns(plan, search, runner)
        if earlier:
            position_of = {condition: position for position, condition in enumerate(space.conditions)}
            new_positions = np.array([position_of[condition] for condition in stored], np.int64)
            patterns = with_earlier_patterns(patterns, earlier.rule_table, new_positions)
        # One order, whichever way the patterns were come by.
        patterns = patterns.take(np.lexsort([patterns.rules.classes, *patterns.rules.antecedents.T[::-1]]))

        column_sizes = _columns_by_conditions(plan)
        antecedents = search_space(column_sizes.elements(), plan.longest_rule)
        return MinedRules(
            patterns.rules,
            patterns.counts,
            family_size=antecedents * len(plan.cohort.outcome.targets),
            family=lambda: blind_family(plan, runner),
            columns={BEST_SUBRULE_CONFIDENCE: patterns[BEST_SUBRULE_CONFIDENCE]},
            streaming=Streaming(
                digest=plan.searched.table.digest(plan.table.names),
                conditions_a_column=sorted(map(list, column_sizes.items())),
                related_columns=list(dict.fromkeys(condition.column for condition in space.conditions)),
            ),
        )

    def _related_conditions(self, plan: Plan, names: Sequence[str], runner: Runner) -> list[Condition]:
        """The conditions on some columns whose chi-square against the classes is significant at `item_alpha`."""
        if not names:
            return []
        space = Space.of(plan, runner, names)
        conditions = space.conditions
        patients = space.patients
        by_class = _by_class(patients.bitsets(conditions, runner), patients)
        # The last row is for the columns without gaps, -1.
        known_bits = np.vstack([patients.bitsets(space.unknowns.conditions, runner), patients.everyone])
        sizes = _by_class(known_bits, patients)[space.unknowns.column_of[:-1]]

        overall = by_class.sum(axis=1, keepdims=True) / np.maximum(sizes.sum(axis=1, keepdims=True), 1)
        variances = np.maximum(overall * (1 - overall) * sizes, 1e-300)
        chi_square = ((by_class - overall * sizes) ** 2 / variances).sum(axis=1)
        degrees_of_freedom = np.maximum(np.count_nonzero(sizes, axis=1) - 1, 1)
        is_related = chdtrc(degrees_of_freedom, chi_square) <= self.item_alpha
        is_frequent = by_class.sum(axis=1) >= plan.floor
        return [conditions[position] for position in np.flatnonzero(is_related & is_frequent).tolist()]

    def _patterns(self, plan: Plan, search: Search, runner: Runner) -> RuleTable:
        """Search by confidence, which rises with growth rate within a class, and then apply the exact tests."""
        patients = plan.searched.mined
        is_strong = self.patterns == "strong"
        growth = np.inf if self.patterns == "jumping" else self.min_growth

        limits = limits_of(plan)
        lowest_rates = possible_rates(search.space, limits, runner).rates.min(axis=0)
        only_minimal = is_strong and not plan.spec.min_confidence and not search.space.unknowns
        limits = limits._replace(
            min_confidence=np.maximum(limits.min_confidence, _confidence_at(growth, lowest_rates)),
            mode=FIRST_TO_QUALIFY if only_minimal else IMPROVING,
        )
        rules, counts = search.everything(limits)

        grows = MEASURES["growth_rate"].of(counts) >= growth
        if is_strong and self.support_base:
            grows &= counts.n11 * self.support_base ** rules.lengths.astype(np.float64) >= counts.events
        rules = rules.take(np.flatnonzero(grows))
        counts = counts.take(grows)

        best_part = best_subrule_confidence(rules, counts, patients, runner.quiet())
        beats_its_parts = counts.n11 / counts.covered > best_part
        if is_strong:
            beats_its_parts &= best_part < _confidence_at(growth, counts.events / counts.n)
        patterns = RuleTable(rules, plan.cohort.outcome.consequents)
        patterns = patterns.adding({COUNTS: counts.cells, BEST_SUBRULE_CONFIDENCE: best_part})
        return patterns.take(np.flatnonzero(beats_its_parts))


def _by_class(bits: Words, patients: PatientSet) -> Ints:
    """How many patients each bitset holds of each class that has any."""
    starts = patients.offsets[:-1][patients.sizes > 0]
    return np.add.reduceat(np.bitwise_count(bits), starts, axis=1, dtype=np.int64)


def _confidence_at(growth: float, rates: Floats) -> Floats:
    """A hair less than the confidence at which a pattern has this growth rate, where its class has each rate."""
    return (1 - 1e-12) * rates / (rates + (1 - rates) / growth)


def _old_related_columns(plan: Plan) -> Sequence[str]:
    """The columns on which the job that is extended had any related condition. Format 1 does not say which."""
    earlier = plan.earlier
    if earlier is None or earlier.streaming is None:
        return []
    return earlier.streaming.get("related_columns", earlier.mined_columns)


def _new_columns(plan: Plan, names: Sequence[str]) -> list[str]:
    """Those of `names` that the table of the extended job did not have."""
    old = set(plan.earlier.table_columns) if plan.earlier else set()
    return [name for name in names if name not in old]


def _columns_by_conditions(plan: Plan) -> Counter[int]:
    """How many eligible columns offer each number of conditions. The old columns are not read again."""
    sizes = Counter(plan.conditions_a_column(_new_columns(plan, plan.eligible)))
    if plan.earlier and plan.earlier.streaming:
        for conditions, columns in plan.earlier.streaming["conditions_a_column"]:
            sizes[conditions] += columns
    return sizes
