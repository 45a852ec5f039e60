"""`framingham_risk`: each patient's score as a column, for a job that names it and a table that has no such column."""

from dataclasses import replace

from cardiorules.errors import InputError
from cardiorules.rules.conditions import all_hold
from cardiorules.rules.resolving import resolve_condition
from cardiorules.study.spec import Spec
from cardiorules.tables.mapping import Concepts
from cardiorules.tables.risk import SCORE_COLUMN, check_fractions, choose_model, names_the_score, score_cohort
from cardiorules.tables.table import Table


def with_score_column(table: Table, spec: Spec, concepts: Concepts) -> tuple[Table, Spec]:
    """The table with the score as a column if the job needs that, and the job with the model that gave it."""
    named_in = {
        "adjust_for": spec.adjust_for,
        "where": [condition.column for condition in spec.where],
        "include": spec.include if isinstance(spec.include, list) else [],
    }
    options = [option for option, names in named_in.items() if any(map(names_the_score, names))]
    if not options or any(map(names_the_score, table.names)):
        return table, spec

    others = []
    for position, condition in enumerate(spec.where):
        if not names_the_score(condition.column):
            others.append(resolve_condition(condition, table, f"where.{position}"))
        else:
            check_fractions(condition.values, f"where.{position}.value")
    selected = all_hold(others, table)

    model = choose_model(table, concepts, selected, spec.risk_model)
    if model:
        model.check_years(spec.risk_years, "risk_years")
    risk = score_cohort(table, concepts, selected, model, spec.risk_years, spec.risk_bands)
    if model is None or risk.risks is None:
        raise InputError(options[0], f"This table has no `{SCORE_COLUMN}`. {risk.summary['reason']}")
    return table.with_risk_column(SCORE_COLUMN, risk.risks), replace(spec, risk_model=model.id)
