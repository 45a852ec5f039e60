"""The registry of rule columns, and the ways to add one."""

import numpy as np

from cardiorules.rules.column import RuleColumn

RULE_COLUMNS: dict[str, RuleColumn] = {}


def declare(column: RuleColumn) -> RuleColumn:
    """Add a column to the registry."""
    RULE_COLUMNS[column.name] = column
    return column


def declare_measure_of(effect: str, is_crude: bool = False) -> None:
    """Name the measure in the object at the place `effect`. One that `is_crude` is an odds ratio in any job."""
    declare(
        RuleColumn(
            f"{effect}.measure",
            f"{effect}.measure",
            "" if is_crude else "`odds_ratio`, or with `outcome.time` the event's `hazard_ratio`.",
            kind="label",
            derive=lambda rule_table: np.zeros(len(rule_table), np.int8),
            labels=lambda rule_table: ["odds_ratio" if is_crude else rule_table.effect_measure],
            nullable=False,
            exported=False,
        )
    )


def declare_numbering(name: str) -> RuleColumn:
    """Add a column that numbers the few rules which have some sparse results."""
    return declare(RuleColumn(name, kind="count", exported=False))
