"""What a way of finding rules is: its options, its traits and its search."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Literal, Self

if TYPE_CHECKING:
    from cardiorules.runtime.runner import Runner
    from cardiorules.study.mined import MinedRules
    from cardiorules.study.plan import EarlierJob, Plan
    from cardiorules.study.spec import Spec
    from cardiorules.tables.links import LinkOption
    from cardiorules.tables.table import Table

Direction = Literal["up", "down", "both"]


@dataclass(frozen=True, kw_only=True)
class Algorithm(ABC):
    """A way of finding rules. An instance holds the options that one job gave it.

    A subclass sets `name`, declares its options as attributes with `fields.option`, and writes `find`. The job schema
    and the contract follow from that. Everything else here has a default that suits most searches.
    """

    name: ClassVar[str]
    greedy: ClassVar[bool] = False
    """Whether the outcome steers every step, so that nobody can say how many rules it could have chosen. Only
    held-out rows can then test its rules."""
    takes_baskets: ClassVar[bool] = True
    takes_expected_events: ClassVar[bool] = False
    """Whether it can work with follow-up time and adjusters, under which patients differ in their expected events."""
    combines_fixed_conditions: ClassVar[bool] = True
    """Whether it combines conditions that are fixed before the outcome is read, as opposed to finding its own cuts."""
    chooses_columns: ClassVar[bool] = True
    """False where the caller's rules say which columns are used."""
    keeps_few_rules: ClassVar[bool] = False
    """Whether it keeps only its best rules, so that the limit on their number does not bound its search."""
    earlier_option: ClassVar[str] = "extends"
    """The option that names its `earlier_ruleset`."""

    @abstractmethod
    def find(self, plan: Plan, runner: Runner) -> MinedRules:
        """Search the plan's mined rows for rules, on the runner's threads."""

    @property
    def needs_outcome(self) -> bool:
        """Whether the request must name an outcome."""
        return True

    @property
    def looks(self) -> Direction:
        """Whether it looks for patients in whom the event is commoner (`up`), rarer, or either."""
        return "up"

    @property
    def linked_tables(self) -> Sequence[LinkOption]:
        """The tables that it reads beside the patients."""
        return ()

    @property
    def earlier_ruleset(self) -> str | None:
        """The id of the rule set that it builds on."""
        return None

    @property
    def stated_family_size(self) -> int | None:
        """The number of rules to correct for, where the caller has said so."""
        return None

    @property
    def most_consequent_items(self) -> int:
        """How many items the right side of a rule may have in a job without an outcome."""
        return 0

    @property
    def shortlists_from_columns(self) -> bool:
        """Whether a finding may be any factor of the mined columns, and so be added to the algorithm's own rules."""
        return False

    @property
    def limits_to_lower(self) -> list[str]:
        """Its own thresholds in words, for the notice that says why a job found no rule."""
        return []

    def check_request(self, spec: Spec) -> None:  # noqa: B027 (most have nothing to check)
        """Raise `InputError` if its options conflict with the rest of the job, whatever the table."""

    def complete_request(self, spec: Spec, table: Table, earlier: EarlierJob | None) -> Spec:
        """The job with what this algorithm's options imply for the shared ones. It runs before any other planning."""
        return spec

    def as_read(self, table: Table) -> Table:
        """The table without any values that this algorithm's options make unknown."""
        return table

    def fitted_to(self, plan: Plan) -> Self:
        """Itself with its options checked against the table, and with the defaults that depend on it."""
        return self
