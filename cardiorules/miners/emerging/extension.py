"""Streaming features: a job that extends a rule set, because the same rows have gained columns."""

from dataclasses import replace

import numpy as np

from cardiorules.errors import InputError
from cardiorules.rules.covers import Conjunctions
from cardiorules.rules.padding import sort_padding_last, widened
from cardiorules.rules.table import RuleTable
from cardiorules.runtime.arrays import Ints
from cardiorules.study.fields import options_of
from cardiorules.study.plan import EarlierJob
from cardiorules.study.schema import JobReader
from cardiorules.study.spec import Spec
from cardiorules.tables.table import Table

_SHARED_SEARCH_OPTIONS = (
    *("outcome", "where", "one_row_per", "distinct_patients", "concepts", "binning", "hierarchy", "classifier"),
    *("min_support", "min_confidence", "min_patients", "max_conditions", "holdout", "seed", "missing"),
)
"""Beside the algorithm's own, the options that decide which patterns the old columns gave."""


def continuing(earlier: EarlierJob, spec: Spec, table: Table) -> Spec:
    """The new job with the earlier one's search options. It is refused unless the old patterns still hold."""
    _check_same_rows(earlier, spec, table)
    own_options = [name for name in options_of(spec.algorithm) if name != "extends"]
    _check_same_search(earlier.spec, spec, table, [*_SHARED_SEARCH_OPTIONS, *own_options])
    _check_same_treatment_of_columns(earlier, spec, table)

    before = earlier.spec
    algorithm = replace(spec.algorithm, **{name: getattr(before.algorithm, name) for name in own_options})
    return replace(
        spec,
        algorithm=algorithm,
        include=spec.include or ("all" if before.include == "all" else None),
        exclude=[*before.exclude, *spec.exclude],
        categorical=[*before.categorical, *spec.categorical],
        cuts={**before.cuts, **spec.cuts},
        **{name: getattr(before, name) for name in _SHARED_SEARCH_OPTIONS},
    )


def _check_same_rows(earlier: EarlierJob, spec: Spec, table: Table) -> None:
    if earlier.streaming is None:
        raise InputError("extends", "Only an `emerging` job can extend, and only a rule set that `emerging` made.")
    for job in (earlier.spec, spec):
        if job.missing not in ("keep", "absent") or job.select_features:
            message = (
                "With `select_features`, or a `missing` other than `keep` or `absent`, new columns change the old "
                "patterns. Run afresh."
            )
            raise InputError("extends", message)
    old_columns = list(earlier.table_columns)
    has_old_columns = table.position.keys() >= set(old_columns)
    if not has_old_columns or table.digest(old_columns) != earlier.streaming["digest"]:
        message = "This dataset does not have the earlier one's rows and columns, unchanged and in order."
        raise InputError("extends", message)


def _check_same_search(before: Spec, spec: Spec, table: Table, options: list[str]) -> None:
    """Each of the options must be left out, or be as it was."""
    if spec.outcome:
        spec = replace(spec, outcome=spec.outcome.in_the_spelling_of(table))
    name = spec.algorithm.name
    bare_job = JobReader({name: type(spec.algorithm)}, {}).read({"algorithm": name, "extends": "any"})
    left_out, was, now = (job.to_json() for job in (bare_job, before, spec))
    for option in options:
        if now[option] not in (left_out[option], was[option]):
            raise InputError(option, f"The earlier job had {was[option]!r}. Leave this out, or run afresh.")


def _check_same_treatment_of_columns(earlier: EarlierJob, spec: Spec, table: Table) -> None:
    old_columns = set(earlier.table_columns)
    for option in ("exclude", "categorical", "cuts"):
        for name in getattr(spec, option):
            column = table.find(name, option)
            is_same = column in getattr(earlier.spec, option)
            if is_same and option == "cuts":
                is_same = spec.cuts[name] == earlier.spec.cuts[column]
            if column in old_columns and not is_same:
                raise InputError(option, f"{column!r} was in the earlier job, so its treatment cannot change.")


def with_earlier_patterns(new: RuleTable, old: RuleTable, new_positions: Ints) -> RuleTable:
    """The old patterns and then the new ones, with the results that the new ones have.

    Args:
        new: The patterns that hold a new column.
        old: The earlier job's patterns.
        new_positions: Where each of the old patterns' conditions stands among the conditions of `new`.
    """
    # The last entry is for the padding, -1.
    renumbered = np.append(new_positions, -1).astype(np.int32)[old.rules.antecedents]
    width = max(renumbered.shape[1], new.rules.antecedents.shape[1])
    antecedents = np.concatenate([widened(renumbered, width), widened(new.rules.antecedents, width)])
    antecedents = sort_padding_last(antecedents)
    classes = np.concatenate([old.rules.classes, new.rules.classes])
    columns = {name: np.concatenate([old.columns[name], values]) for name, values in new.columns.items()}
    return replace(new, rules=Conjunctions(new.rules.conditions, antecedents, classes), columns=columns)
