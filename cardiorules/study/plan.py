"""A job ready to run: what a miner may ask about its table, its columns and its thresholds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from cardiorules.clinical.concepts import QUANTITIES
from cardiorules.clinical.models import Model
from cardiorules.results.ruleset import RuleSet
from cardiorules.rules.candidates import choose_cuts, cut_conditions, search_space
from cardiorules.rules.conditions import Condition
from cardiorules.study.cohort import Cohort, no_outcome
from cardiorules.study.given import Given
from cardiorules.study.spec import Spec
from cardiorules.tables.column import Column
from cardiorules.tables.filling import fill
from cardiorules.tables.mapping import Concepts
from cardiorules.tables.notices import Notice
from cardiorules.tables.relevance import crosstab, information_gain
from cardiorules.tables.table import Table


@dataclass(frozen=True)
class Plan:
    table: Table
    spec: Spec
    """With every default filled in."""
    cohort: Cohort
    eligible: Sequence[str]
    """The columns that the job may mine."""
    concepts: Concepts
    risk_model: Model | None = None
    given: Given | None = None
    earlier: RuleSet | None = None
    """The rule set that the job extends."""
    warnings: Sequence[Notice] = ()

    @cached_property
    def predictors(self) -> Sequence[str]:
        """Those that it does mine, after `select_features`."""
        return self.most_informative(self.spec.select_features) if self.spec.select_features else self.eligible

    def most_informative(self, count: int) -> list[str]:
        """By information gain on the mined rows, in the table's order."""
        sample = self.searched.mined
        cells = {
            name: crosstab(self.column(name), sample.rows, sample.labels, len(sample.sizes)) for name in self.eligible
        }
        best = set(sorted(cells, key=lambda name: -round(information_gain(cells[name], sample.size), 12))[:count])
        return [name for name in self.eligible if name in best]

    @cached_property
    def searched(self) -> Cohort:
        """The cohort as the search sees it: with its gaps filled, if the job asks for that."""
        return self.completed() if self.spec.missing in ("mean_mode", "regression", "em") else self.cohort

    def completed(self, number: int = 0) -> Cohort:
        names = [name for name in self.eligible if not self.table.is_items(name)]
        columns = [
            self.table.categories(name) if self.takes_levels(name) else self.table.numbers(name) for name in names
        ]
        filled = fill(columns, self.cohort.mined.rows, self.spec.missing, seed=self.spec.seed * 1000 + number)
        return replace(self.cohort, table=self.table.with_columns(filled))

    def column(self, name: str) -> Column:
        table = self.searched.table
        return table.categories(name) if name in self._categorical else table.column(name)

    def conditions_on(self, name: str) -> list[Condition]:
        """The conditions that a search may use. Cuts come from the observed values of the mined rows alone."""
        if name not in self._conditions:
            self._conditions[name] = self._make_conditions(name)
        return self._conditions[name]

    def _make_conditions(self, name: str) -> list[Condition]:
        if self.table.is_items(name):
            return [Condition(name, "contains", item) for item in self.table.items(name).names]
        if self.takes_levels(name):
            return [Condition(name, "=", level) for level in self.table.categories(name).levels or ()]
        cuts = self.spec.cuts.get(name)
        if cuts is None:
            cuts = choose_cuts(self.table.numbers(name).values[self.cohort.mined.rows], self._clinical_cuts(name))
        return cut_conditions(name, cuts, self.spec.binning)

    def conditions_a_column(self, names: Sequence[str] | None = None) -> list[int]:
        """How many conditions each eligible column offers. Items can stand together, so each counts as a column."""
        counts: list[int] = []
        for name in self.eligible if names is None else names:
            offered = len(self.conditions_on(name))
            counts += [1] * offered if self.table.is_items(name) else [offered]
        return counts

    def whole_space(self) -> int:
        return search_space(self.conditions_a_column(), self.spec.max_conditions or 1) * len(
            self.cohort.outcome.targets
        )

    def takes_levels(self, name: str) -> bool:
        if name in self._categorical or not self.table.is_numeric(name):
            return True
        return name not in self.spec.cuts and self.table.profile(name).distinct is not None

    def new_columns(self, names: Sequence[str]) -> list[str]:
        """Those that the rule set being extended did not have."""
        return [name for name in names if self.earlier is None or name not in self.earlier.vocabulary.levels]

    def of_link(self, name: str) -> "Plan":
        """For describing the rows of a linked table that belong to the mined patients."""
        link = self.table.links[name]
        cohort = Cohort(link.table, no_outcome(self.cohort.mined.labels[link.owners] >= 0), {})
        unwanted = link.keys | set(self.spec.exclude)
        names = [own for own in link.table.names if own not in unwanted and link.table.profile(own).role == "predictor"]
        spec = replace(self.spec, missing="keep", select_features=None, min_support=None, min_patients=self.floor)
        return Plan(link.table, spec, cohort, names, Concepts())

    @cached_property
    def min_events(self) -> int:
        """The fewest events that reach `min_support`. The product 0.07 x 100 exceeds 7; 7 / 100 is exact."""
        support, rows = self.spec.min_support or 0, self.cohort.mined_size
        return next(count for count in range(max(int(support * rows) - 1, 0), rows + 1) if count / rows >= support)

    @property
    def floor(self) -> int:
        """The fewest rows that a rule can cover."""
        return max(self.spec.min_patients or 1, self.min_events)

    @cached_property
    def _categorical(self) -> frozenset[str]:
        return frozenset(self.spec.categorical)

    @cached_property
    def _conditions(self) -> dict[str, list[Condition]]:
        return {}

    def _clinical_cuts(self, name: str) -> Sequence[float]:
        for binding in self.concepts.bindings.values():
            if binding.column == name and binding.unit:
                return QUANTITIES[binding.concept].units[binding.unit].cuts
        return ()
