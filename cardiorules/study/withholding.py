"""A job's concepts, without the columns that are not known before its outcome."""

from cardiorules.errors import InputError
from cardiorules.study.cohort import Cohort
from cardiorules.study.columns import insisted_on
from cardiorules.study.leaks.names import Kind, meaning_of
from cardiorules.study.leaks.screen import find_leaks
from cardiorules.study.spec import Spec
from cardiorules.tables.headers import find_candidates
from cardiorules.tables.mapping import Concepts, map_concepts
from cardiorules.tables.risk import SCORE_COLUMN, columns_scored
from cardiorules.tables.table import Table


def concepts_without_outcome(table: Table, spec: Spec) -> Concepts:
    """The concepts of a table for a job. None is read from its outcome, follow-up time or competing event."""
    of_outcome = spec.outcome.in_the_spelling_of(table).columns if spec.outcome else []
    return map_concepts(table, spec.concepts, withhold=of_outcome)


def concepts_without_leaks(concepts: Concepts, table: Table, spec: Spec, cohort: Cohort) -> Concepts:
    """The concepts again, now also without the columns that would be set aside, such as an incident stroke.

    Args:
        concepts: What `concepts_without_outcome` gave.
        table: The table that it was given.
        spec: The job, in the table's spelling.
        cohort: The job's patients, on whom leaks are judged.

    Raises:
        InputError: The job uses the score as a column, and the score has read a leak.
    """
    if spec.outcome is None:
        return concepts
    suspects = concepts.columns_of([*concepts.bindings, *concepts.parts])
    suspects.update(*find_candidates(table).values())
    suspects -= insisted_on(spec, cohort.table)
    # Everyone with `prior_mi` has had "any MI", so it is set aside. It still says truly who had a past event.
    names = [name for name in table.names if name in suspects and meaning_of(name).kind is not Kind.BASELINE]
    leaks = find_leaks(cohort.table, cohort.outcome, cohort.mined.rows, names) if names else []
    if not leaks:
        return concepts

    scored = columns_scored(concepts, spec.risk_model) if cohort.table.risk_columns and spec.risk_model else ()
    for leak in leaks:
        if leak.column in scored:
            raise InputError(
                "concepts",
                f"`{SCORE_COLUMN}` would read {leak.column!r}, which {leak.reason}. Give its concept another column, "
                "or list it in `include` if it is known beforehand.",
            )
    return map_concepts(table, spec.concepts, withhold=[*spec.outcome.columns, *(leak.column for leak in leaks)])
