"""From a request to a plan. All that can be refused before the search is refused here."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from cardiorules.errors import InputError
from cardiorules.rules.undecided import refuse_undecided
from cardiorules.runtime.arrays import Flags
from cardiorules.study.adjusters import Adjusters
from cardiorules.study.checks import check_study
from cardiorules.study.cohort import Cohort, make_cohort
from cardiorules.study.columns import eligible_columns, is_pattern, leaking_parts, leaks_among, matching, named_part
from cardiorules.study.defaults import with_defaults
from cardiorules.study.outcome import Outcome
from cardiorules.study.plan import EarlierJob, Plan
from cardiorules.study.score_column import with_score_column
from cardiorules.study.spec import Spec
from cardiorules.study.withholding import concepts_without_leaks, concepts_without_outcome
from cardiorules.tables.filling import check_width, count_terms
from cardiorules.tables.links import link_tables
from cardiorules.tables.notices import withheld_notices, without_impossible_values
from cardiorules.tables.risk import choose_model
from cardiorules.tables.table import Table

_NEED_AN_OUTCOME = ("classifier", "select_features", "negative_control", "adjust_for", "by")


def make_plan(
    table: Table,
    spec: Spec,
    linked: Mapping[str, Table] | None = None,
    earlier: EarlierJob | None = None,
    held: Flags | None = None,
    only_checking: bool = False,
) -> Plan:
    """Check a job against its table, and fill in its defaults.

    Args:
        table: The patients.
        spec: The job.
        linked: The table for each name in the job's `links`.
        earlier: The job that this one extends, or whose findings it tests again.
        held: By table row: whether it is held out, for a fold of a cross-validation.
        only_checking: Seeks leaks only in the concepts' columns, not in all. The plan's spec is the same.

    Raises:
        InputError: The job cannot run on this table. The error names the option and the remedy.
    """
    spec = spec.algorithm.complete_request(spec, table, earlier)
    table = spec.algorithm.as_read(table)
    links = link_tables(table, spec.algorithm.linked_tables, linked or {})
    table = table.extended(spec.hierarchy, links)

    dataset = table
    concepts = concepts_without_outcome(dataset, spec)
    table, spec = with_score_column(table, spec, concepts)
    spec = _in_the_tables_spelling(spec, table)

    eligible, left_out = eligible_columns(table, spec, earlier)
    _check_options_fit_the_table(table, spec, eligible)
    plausible_table, impossible = without_impossible_values(table, concepts)
    if spec.include != "all":
        table = plausible_table
    if spec.missing == "absent":
        table = table.with_gaps_as_absent()

    cohort = _cohort(table, spec, held)
    concepts = concepts_without_leaks(concepts, dataset, spec, cohort)
    drops_rows = spec.missing == "drop"
    leaks = leaks_among(eligible, spec, cohort, earlier) if drops_rows or not only_checking else []
    leaking = {leak.column for leak in leaks}
    mined_columns = [name for name in eligible if name not in leaking]
    if drops_rows:
        cohort = _cohort(table, spec, held, complete_in=mined_columns)

    model = choose_model(table, concepts, cohort.outcome.labels >= 0, spec.risk_model)
    if model:
        model.check_years(spec.risk_years, "risk_years")
    spec = replace(spec, risk_model=model.id if model else None)

    warnings = [*check_study(spec, cohort), *left_out, *impossible, *withheld_notices(concepts)]
    plan = Plan(table, spec, cohort, eligible, concepts, model, earlier, warnings)
    # Defaults are chosen before leaks are set aside, so that they do not depend on the outcome.
    plan = with_defaults(plan)
    if spec.missing in ("regression", "em", "multiple"):
        check_width(sum(_terms_for_filling(plan, name) for name in eligible))
    plan = plan.changing(algorithm=spec.algorithm.fitted_to(plan))
    if not only_checking:
        leaks += leaking_parts(mined_columns, spec, cohort, earlier)
    return plan.setting_aside(leaks)


def _in_the_tables_spelling(spec: Spec, table: Table) -> Spec:
    """The job with every column named as the table names it, whatever case the request used."""
    linked_owner = {name: link.table for link in table.links.values() for name in link.table.names}

    def find(field: str, wanted: str) -> str:
        return wanted if wanted in linked_owner else table.find(wanted, field)

    def find_all(field: str, wanted: Sequence[str]) -> list[str]:
        return list(dict.fromkeys(find(field, name) for name in wanted))

    def find_included(entry: str) -> str:
        if is_pattern(entry, table) or entry in table.links:
            return entry
        return named_part(entry, table) or find("include", entry)

    categorical = find_all("categorical", spec.categorical)
    cuts = {find("cuts", name): thresholds for name, thresholds in spec.cuts.items()}
    for name in cuts:
        if name in categorical or not linked_owner.get(name, table).is_numeric(name):
            raise InputError("cuts", f"{name!r} holds categories, so it cannot be cut.")
        refuse_undecided(linked_owner.get(name, table), name, ">=", cuts[name], "cuts")

    include = spec.include
    if isinstance(include, list):
        include = list(dict.fromkeys(map(find_included, include)))
    exclude = []
    for entry in spec.exclude:
        exclude += matching(entry, table, "exclude") if is_pattern(entry, table) else [entry]

    return replace(
        spec,
        outcome=spec.outcome and spec.outcome.in_the_spelling_of(table),
        adjust_for=list(dict.fromkeys(table.find(name, "adjust_for") for name in spec.adjust_for)),
        by=None if spec.by is None else table.find(spec.by, "by"),
        include=include,
        exclude=find_all("exclude", exclude),
        categorical=categorical,
        cuts=cuts,
        one_row_per=None if spec.one_row_per is None else table.find(spec.one_row_per, "one_row_per"),
    )


def _check_options_fit_the_table(table: Table, spec: Spec, eligible: Sequence[str]) -> None:
    for option in _NEED_AN_OUTCOME:
        if spec.outcome is None and getattr(spec, option):
            raise InputError(option, "This needs an `outcome`.")

    of_outcome = spec.outcome.columns if spec.outcome else []
    for option, names in {"adjust_for": spec.adjust_for, "by": [spec.by]}.items():
        for name in set(names).intersection(of_outcome):
            raise InputError(option, f"{name!r} is part of the outcome.")

    can_shuffle = spec.outcome is not None and (spec.holdout > 0 or not table.links)
    if spec.correction == "permutation" and not can_shuffle:
        raise InputError("correction", "Shuffling needs an `outcome`, and over linked tables a `holdout`. Use `holm`.")

    if spec.hierarchy and not any(map(table.is_items, table.names)):
        raise InputError("hierarchy", "A hierarchy is over the items of baskets, and this table has none.")

    refuser = _what_refuses_baskets(spec)
    for name in eligible if refuser else ():
        if table.is_items(name):
            raise InputError("exclude", f"{name!r} holds baskets, which `{refuser}` cannot use.")


def _what_refuses_baskets(spec: Spec) -> str | None:
    if not spec.algorithm.takes_baskets:
        return spec.algorithm.name
    if spec.classifier and spec.classifier.needs_disjoint_cells:
        return spec.classifier.name
    return "select_features" if spec.select_features else None


def _cohort(table: Table, spec: Spec, held: Flags | None, complete_in: Sequence[str] = ()) -> Cohort:
    adjusters = Adjusters.of(table, spec.adjust_for, spec.categorical) if spec.adjust_for else None
    cohort = make_cohort(
        table, spec.outcome, spec.where, spec.one_row_per, complete_in, adjusters, spec.distinct_patients
    )
    cohort = replace(cohort, holdout=spec.holdout, seed=spec.seed, fixed_holdout=held)
    cohort = cohort.aiming_at(_targets(spec, cohort.outcome))
    if spec.holdout and not cohort.held_sizes.any():
        raise InputError("holdout", "There are too few rows to hold any out. Raise `holdout`, or set it to 0.")
    return cohort


def _targets(spec: Spec, outcome: Outcome) -> Sequence[int]:
    """The classes for which rules are sought."""
    looks = spec.algorithm.looks
    if outcome.event is None:
        if looks == "down":
            raise InputError("direction", "Name the `outcome.value` that should be rarer.")
        return outcome.targets
    # A classifier needs rules for both classes.
    if spec.classifier or looks == "both":
        return [0, 1]
    # A group with fewer events is a rule for the other class.
    return [outcome.event if looks == "up" else 1 - outcome.event]


def _terms_for_filling(plan: Plan, name: str) -> int:
    if plan.table.is_items(name) or not plan.takes_levels(name):
        return 1
    return count_terms(len(plan.table.categories(name).levels or ()))
