"""A job ready to run: what an algorithm may ask about its table, its columns and its thresholds."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from cardiorules.clinical.concepts import QUANTITIES
from cardiorules.clinical.models import Model
from cardiorules.rules.candidates import choose_cuts, cut_conditions, grade_cuts, search_space
from cardiorules.rules.conditions import Condition
from cardiorules.rules.table import RuleTable
from cardiorules.runtime.values import Value
from cardiorules.study.cohort import Cohort
from cardiorules.study.leaks.parts import names_in, part_name
from cardiorules.study.leaks.screen import Leak
from cardiorules.study.mined import Streaming
from cardiorules.study.outcome import no_outcome
from cardiorules.study.spec import Spec
from cardiorules.tables.column import Column
from cardiorules.tables.filling import fill
from cardiorules.tables.mapping import Binding, Concepts
from cardiorules.tables.notices import Notice
from cardiorules.tables.relevance import crosstab, information_gain
from cardiorules.tables.risk import CohortRisk, score_cohort
from cardiorules.tables.sketch import Sketch
from cardiorules.tables.table import Table

_QUARTILE_BINS = 4


@dataclass(frozen=True)
class EarlierJob:
    """What a job reads of the rule set that it extends, or whose findings it tests again."""

    spec: Spec
    rule_table: RuleTable
    levels: Mapping[str, Sequence[Value] | None]
    """Every column that its dataset had, in order. Those mined as categories have the values seen."""
    numeric_columns: Collection[str]
    sketches: Mapping[str, Sketch]
    bindings: Sequence[Binding]
    mined_columns: Sequence[str]
    patients: int
    """The rows that it used, mined and held out alike."""
    set_aside: Sequence[Leak]
    streaming: Streaming | None
    is_first_format: bool

    @property
    def table_columns(self) -> Collection[str]:
        """Every column that its dataset had, in order."""
        return self.levels.keys()


@dataclass(frozen=True)
class Plan:
    """A job and its table, checked against each other."""

    table: Table
    spec: Spec
    """With every default filled in."""
    cohort: Cohort
    eligible: Sequence[str]
    """The columns that the job may mine."""
    concepts: Concepts
    risk_model: Model | None = None
    earlier: EarlierJob | None = None
    warnings: Sequence[Notice] = ()
    set_aside: Sequence[Leak] = ()
    """The columns, items and linked levels that are not mined because they would give the outcome away."""

    def changing(self, **options: Any) -> "Plan":
        """The same plan with other values for some of the job's options."""
        return replace(self, spec=replace(self.spec, **options))

    def setting_aside(self, leaks: Sequence[Leak]) -> "Plan":
        """The same plan, with the `leaks` kept from every search."""
        leaking = {leak.column for leak in leaks}
        eligible = [name for name in self.eligible if name not in leaking]
        table = self.table
        for name in filter(table.is_items, eligible) if leaks else ():
            hidden = {item for item in table.all_items(name).names if part_name(name, item) in leaking}
            if hidden:
                table = table.hiding_items(name, hidden)
        cohort = self.cohort if table is self.table else replace(self.cohort, table=table)
        return replace(self, table=table, cohort=cohort, eligible=eligible, set_aside=leaks)

    def leaks_in(self, condition: Condition) -> list[Leak]:
        """What a condition uses of all that was set aside."""
        if condition.op == "exists" and not condition.value:
            # A row with a leaking level is a row too, so having any row at all is partly that leak.
            levels = tuple(part_name(name, "") for name in self.table.links[condition.column].table.names)
            return [
                leak for leak in self.set_aside if leak.column == condition.column or leak.column.startswith(levels)
            ]
        used = names_in(condition)
        return [leak for leak in self.set_aside if leak.column in used]

    def score_patients(self) -> CohortRisk:
        """Each patient's Framingham risk, by the job's model."""
        used = self.cohort.outcome.labels >= 0
        spec = self.spec
        return score_cohort(self.table, self.concepts, used, self.risk_model, spec.risk_years, spec.risk_bands)

    # Columns.

    @cached_property
    def predictors(self) -> Sequence[str]:
        """The columns that the job does mine: the eligible ones, or the best of them by `select_features`."""
        if not self.spec.select_features:
            return self.eligible
        ranked = sorted(self.eligible, key=lambda name: -round(self._information_gain(name), 12))
        best = set(ranked[: self.spec.select_features])
        return [name for name in self.eligible if name in best]

    def _information_gain(self, name: str) -> float:
        patients = self.searched.mined
        cells = crosstab(self.column(name), patients.rows, patients.labels, len(patients.sizes))
        return information_gain(cells, patients.size)

    def column(self, name: str) -> Column:
        """A column's values as the search sees them."""
        table = self.searched.table
        return table.categories(name) if name in self._categorical else table.column(name)

    def takes_levels(self, name: str) -> bool:
        """Whether a column is mined level by level, as opposed to being cut. A number with two values is."""
        if name in self._categorical or not self.table.is_numeric(name):
            return True
        return name not in self.spec.cuts and self.table.profile(name).distinct is not None

    def takes_grades(self, name: str) -> bool:
        """Whether a column's levels are ordered, and so are cut at thresholds."""
        return name in self.table.ordered and name not in self._categorical

    def mined_ranks(self, name: str) -> Column:
        """An ordered column's ranks in the mined rows."""
        ranks = self.table.categories(name).as_ranks()
        return ranks.with_values(ranks.values[self.cohort.mined.rows])

    def most_values(self, name: str) -> int:
        """How many levels or bins a column has at most, known without reading it where possible."""
        if self.table.is_items(name):
            return 2
        if self.takes_levels(name):
            return self.table.profile(name).distinct or len(self.table.categories(name).levels or ())
        return len(self.spec.cuts[name]) + 1 if name in self.spec.cuts else _QUARTILE_BINS

    @cached_property
    def _categorical(self) -> frozenset[str]:
        return frozenset(self.spec.categorical)

    # Gaps.

    @cached_property
    def searched(self) -> Cohort:
        """The cohort as the search sees it: with its gaps filled, if the job asks for that."""
        return self.completed() if self.spec.missing in ("mean_mode", "regression", "em") else self.cohort

    def completed(self, number: int = 0) -> Cohort:
        """The cohort with its gaps filled. For `multiple`, each `number` gives another completion."""
        columns = [
            self.table.categories(name) if self.takes_levels(name) else self.table.numbers(name)
            for name in self.eligible
            if not self.table.is_items(name)
        ]
        filled = fill(columns, self.cohort.mined.rows, self.spec.missing, seed=self.spec.seed * 1000 + number)
        return replace(self.cohort, table=self.table.with_columns(filled))

    # Conditions.

    def conditions_on(self, name: str) -> list[Condition]:
        """The conditions that a search may use on a column. Cuts come from the observed values of the mined rows."""
        if name not in self._conditions:
            self._conditions[name] = self._make_conditions(name)
        return self._conditions[name]

    @cached_property
    def _conditions(self) -> dict[str, list[Condition]]:
        return {}

    def _make_conditions(self, name: str) -> list[Condition]:
        if self.table.is_items(name):
            return [Condition(name, "contains", item) for item in self.table.items(name).names]
        if self.takes_grades(name) and self.spec.binning == "thresholds":
            return [cut._replace(op=op) for cut in grade_cuts(self.mined_ranks(name)) for op in ("<", ">=")]
        if self.takes_levels(name):
            return [Condition(name, "=", level) for level in self.table.categories(name).levels or ()]
        return cut_conditions(name, self.cuts_on(name), self.spec.binning)

    def cuts_on(self, name: str) -> Sequence[float]:
        """A numeric column's thresholds: the job's own, or the clinical ones, or the mined rows' quartiles."""
        if name in self.spec.cuts:
            return self.spec.cuts[name]
        return choose_cuts(self.table.numbers(name).values[self.cohort.mined.rows], self._clinical_cuts(name))

    def _clinical_cuts(self, name: str) -> Sequence[float]:
        for binding in self.concepts.bindings.values():
            if binding.column == name and binding.unit:
                return QUANTITIES[binding.concept].units[binding.unit].cuts
        return ()

    def conditions_a_column(self, names: Sequence[str] | None = None) -> list[int]:
        """How many conditions each of `names` offers, or each eligible column.

        Items of one basket can stand together in a rule, so each counts as a column with one condition.
        """
        counts: list[int] = []
        for name in self.eligible if names is None else names:
            offered = len(self.conditions_on(name))
            counts += [1] * offered if self.table.is_items(name) else [offered]
        return counts

    def whole_space(self) -> int:
        """How many rules the eligible columns allow, whatever the thresholds."""
        antecedents = search_space(self.conditions_a_column(), self.longest_rule)
        return antecedents * len(self.cohort.outcome.targets)

    def of_link(self, name: str) -> "Plan":
        """A plan for describing the rows of the linked table `name` that belong to the mined patients."""
        link = self.table.links[name]
        of_mined_patient = self.cohort.mined.labels[link.owners] >= 0
        eligible = link.predictors(unwanted={*self.spec.exclude, *(leak.column for leak in self.set_aside)})
        spec = replace(self.spec, missing="keep", select_features=None, min_support=None, min_patients=self.floor)
        return Plan(link.table, spec, Cohort(link.table, no_outcome(of_mined_patient)), eligible, Concepts())

    # Thresholds.

    @cached_property
    def min_events(self) -> int:
        """The fewest events that reach `min_support`."""
        support = self.spec.min_support or 0
        rows = self.cohort.mined_size
        # The product 0.07 x 100 exceeds 7, whereas the quotient 7 / 100 equals 0.07 exactly.
        count = max(int(support * rows) - 1, 0)
        while count / rows < support:
            count += 1
        return count

    @property
    def floor(self) -> int:
        """The fewest rows that a rule can cover."""
        return max(self.spec.min_patients or 1, self.min_events)

    @property
    def longest_rule(self) -> int:
        """The most conditions that a search over fixed conditions may combine."""
        return self.spec.max_conditions or 1
