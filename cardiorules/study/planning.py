"""From a request to a plan. All that can be refused before the search is refused here."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from cardiorules.errors import InputError
from cardiorules.results.ruleset import RuleSet
from cardiorules.runtime.arrays import Flags, group_rows
from cardiorules.stats.significance import check_family_size
from cardiorules.study.cohort import Cohort, make_cohort
from cardiorules.study.defaults import with_defaults
from cardiorules.study.extension import continuing
from cardiorules.study.given import Given, given_rules
from cardiorules.study.names import in_the_tables_spelling
from cardiorules.study.plan import Plan
from cardiorules.study.spec import Spec
from cardiorules.tables.filling import check_width, count_terms
from cardiorules.tables.links import link_tables
from cardiorules.tables.mapping import map_concepts
from cardiorules.tables.notices import Notice, left_out_notice, without_impossible_values
from cardiorules.tables.risk import choose_model
from cardiorules.tables.table import Table

_NEED_AN_OUTCOME = ("classifier", "select_features", "negative_control")


def make_plan(
    table: Table,
    spec: Spec,
    linked: Mapping[str, Table] | None = None,
    earlier: RuleSet | None = None,
    held: Flags | None = None,
) -> Plan:
    """`linked` has the tables that `links` name, `earlier` is the rule set to extend, and `held` is a fold."""
    if spec.options.get("extends") and earlier is None:
        raise InputError("extends", "In the library, pass the earlier rule set as the argument `extends`.")
    spec = continuing(earlier, spec, table) if earlier is not None else spec
    table = table.extended(spec.hierarchy, link_tables(table, spec.options.get("links", ()), linked or {}))
    spec = in_the_tables_spelling(table, spec)
    eligible, warnings = _eligible(table, spec, earlier)
    _check_combination(table, spec, eligible)
    concepts = map_concepts(table, spec.concepts)
    plausible, impossible = without_impossible_values(table, concepts)
    table, warnings = table if spec.include == "all" else plausible, warnings + impossible
    cohort = _cohort(table, spec, eligible, held)
    model = choose_model(table, concepts, cohort.outcome.labels >= 0, spec.risk_model)
    if model:
        model.check_years(spec.risk_years, "risk_years")
    given = _given(table, spec, cohort) if spec.algorithm == "given" else None
    spec = replace(spec, risk_model=model.id if model else None)
    plan = with_defaults(Plan(table, spec, cohort, eligible, concepts, model, given, earlier, warnings))
    if spec.missing in ("regression", "em", "multiple"):
        coded = [name for name in eligible if not table.is_items(name) and plan.takes_levels(name)]
        check_width(len(eligible) - len(coded) + sum(count_terms(len(table.categories(n).levels or ())) for n in coded))
    return plan


def _eligible(table: Table, spec: Spec, earlier: RuleSet | None) -> tuple[list[str], list[Notice]]:
    unwanted = {*spec.exclude, spec.outcome["column"] if spec.outcome else None}
    wanted = set(spec.include if isinstance(spec.include, list) else table.names)
    names = [name for name in table.names if name in wanted and name not in unwanted]
    if earlier is not None:
        names = [name for name in names if name not in earlier.vocabulary.levels]
    notices = {} if spec.include else {name: left_out_notice(table.profile(name)) for name in names}
    names = [name for name in names if not notices.get(name)]
    if earlier is not None:
        names = sorted([*earlier.summary["columns"], *names], key=table.position.__getitem__)
    return names, [notice for notice in notices.values() if notice and spec.algorithm != "given"]


def _check_combination(table: Table, spec: Spec, eligible: Sequence[str]) -> None:
    if spec.outcome is None:
        for option in _NEED_AN_OUTCOME:
            if getattr(spec, option):
                raise InputError(option, "This needs an `outcome`.")
    if spec.correction == "permutation" and (spec.outcome is None or (table.links and not spec.holdout)):
        raise InputError("correction", "Shuffling needs an `outcome`, and over linked tables a `holdout`. Use `holm`.")
    if spec.hierarchy and not any(map(table.is_items, table.names)):
        raise InputError("hierarchy", "A hierarchy is over the items of baskets, and this table has none.")
    needs_cells = spec.algorithm == "c45" or spec.select_features or spec.classifier == "icaep"
    if needs_cells and (baskets := [name for name in eligible if table.is_items(name)]):
        raise InputError(
            "exclude", f"{baskets[0]!r} holds baskets, which `c45`, `icaep` and `select_features` cannot use."
        )


def _cohort(table: Table, spec: Spec, eligible: Sequence[str], held: Flags | None) -> Cohort:
    complete = eligible if spec.missing == "drop" else ()
    cohort = make_cohort(table, spec.outcome, spec.where, spec.one_row_per, complete)
    outcome, direction = cohort.outcome, spec.options.get("direction", "up")
    if outcome.event is not None:
        # A subgroup with fewer events is a rule for the rest, and a classifier needs rules for both.
        down, up = direction != "up" or spec.classifier, direction != "down" or spec.classifier
        outcome = replace(outcome, targets=sorted([1 - outcome.event] * bool(down) + [outcome.event] * bool(up)))
    elif direction == "down":
        raise InputError("direction", "Name the `outcome.value` that should be rarer.")
    cohort = replace(cohort, outcome=outcome, holdout=spec.holdout, seed=spec.seed, fixed_holdout=held)
    if spec.holdout and not cohort.held_sizes.any():
        raise InputError("holdout", "There are too few rows to hold any out. Raise `holdout`, or set it to 0.")
    return cohort


def _given(table: Table, spec: Spec, cohort: Cohort) -> Given:
    rules, consequents = given_rules(table, spec.options["rules"], cohort.outcome)
    rules = rules.take(np.sort(group_rows(rules.classes, *rules.antecedents.T)[1]))
    check_family_size(spec.options["family_size"], len(rules))
    return Given(rules, consequents)
