"""What a rule carries beside its conditions and measures. Exports keep this order.

To report something new, declare it here or, if it comes from a regression, in `study_columns.py`. Either give it a
`derive` function or store it with `rule_table.adding({COLUMN: values})` in the step that computes it.
"""

from functools import partial

import numpy as np

from cardiorules.rules.column import RuleColumn, Values
from cardiorules.rules.table import STAGES, TESTED, RuleTable
from cardiorules.runtime.arrays import Array
from cardiorules.stats.intervals import intervals
from cardiorules.stats.measures import MEASURES
from cardiorules.stats.registry import declare, declare_measure_of, declare_numbering
from cardiorules.stats.significance import chi_square_p


def _is_significant(rule_table: RuleTable) -> Array:
    flags = (rule_table[STAGE] > TESTED).astype(np.int8)
    flags[np.isnan(rule_table[P_ADJUSTED])] = -1
    return flags


def _unknown_patients(rule_table: RuleTable) -> Array | None:
    totals = rule_table.totals
    return None if totals is None else totals[:, 1][rule_table.rules.classes] - rule_table.counts.n


def _unknown_events(rule_table: RuleTable) -> Array | None:
    totals = rule_table.totals
    return None if totals is None else totals[:, 0][rule_table.rules.classes] - rule_table.counts.events


def _held_out(measure: str, rule_table: RuleTable) -> Array | None:
    counts = rule_table.holdout_counts
    return MEASURES[measure].of(counts) if counts else None


def _held_out_interval(measure: str, rule_table: RuleTable) -> Values | None:
    counts = rule_table.holdout_counts
    return intervals(counts)[measure] if counts else None


# The rule itself. Exports put these before the measures.
COUNTS = declare(RuleColumn("counts", "counts", kind="counts", exported=False))
declare(RuleColumn("conditions", direction="lower", derive=lambda rules: rules.rules.lengths, exported=False))
declare(RuleColumn("patients", direction="higher", derive=lambda rules: rules.counts.covered, exported=False))
BEST_SUBRULE_CONFIDENCE = declare(RuleColumn("best_subrule_confidence", exported=False))

EXPECTED = declare(RuleColumn("expected", kind="expected", exported=False))
HOLDOUT_EXPECTED = declare(RuleColumn("holdout_expected", kind="expected", exported=False))

# Significance.
LOG_P = declare(RuleColumn("log_p", exported=False))
CHI_SQUARE = declare(
    RuleColumn(
        "chi_square", "significance.chi_square", derive=lambda rules: MEASURES["chi_squared"].of(rules.tested_counts)
    )
)
declare(RuleColumn("chi_square_p", "significance.chi_square_p", derive=lambda rules: chi_square_p(rules[CHI_SQUARE])))
declare(
    RuleColumn(
        "p_value",
        "significance.p_value",
        "One-sided: Fisher's exact test or, with follow-up or adjusters, that of the events against those expected.",
        direction="lower",
        derive=lambda rules: np.exp(rules[LOG_P]),
        sorts_as=LOG_P,
    )
)
declare(
    RuleColumn(
        "log10_p",
        "significance.log10_p",
        "It does not underflow.",
        direction="lower",
        derive=lambda rules: rules[LOG_P] / np.log(10),
    )
)
P_ADJUSTED = declare(
    RuleColumn(
        "p_adjusted",
        "significance.p_adjusted",
        "Corrected over the whole family. null where no honest correction exists.",
        direction="lower",
    )
)
# It is stored only where a finding has failed on the held-out rows and so does not follow from the stage.
IS_SIGNIFICANT = declare(RuleColumn("significant", "significance.significant", kind="flag", derive=_is_significant))
STAGE = declare(RuleColumn("stage", "stage", kind="label", labels=lambda _: STAGES))

# What single algorithms report.
TREE_NODE = declare(
    RuleColumn(
        "tree_node", "tree_node", "`c45`: the node's `id` in the tree.", kind="count", nullable=False, optional=True
    )
)
LIST_POSITION = declare(
    RuleColumn(
        "list_position",
        "list_position",
        "`cn2` and `aq`: its place in the order of learning, from 1.",
        kind="count",
        direction="lower",
        nullable=False,
        optional=True,
    )
)
QUALITY = declare(
    RuleColumn(
        "quality",
        "quality",
        "`subgroups`: what the search ranked by.",
        direction="higher",
        nullable=False,
        optional=True,
    )
)

# With gaps filled.
FILLED_COUNTS = declare(
    RuleColumn(
        "filled_counts",
        "filled.counts",
        "The four counts; their means, where there are several completions.",
        kind="mean_counts",
    )
)
FILLED_CONFIDENCE = declare(RuleColumn("filled_confidence", "filled.confidence"))
FILLED_CONFIDENCE_INTERVAL = declare(
    RuleColumn("filled_confidence_interval", "filled.confidence_interval", kind="interval", optional=True)
)
FILLED_ODDS_RATIO = declare(RuleColumn("filled_odds_ratio", "filled.odds_ratio", optional=True))
FILLED_ODDS_RATIO_INTERVAL = declare(
    RuleColumn("filled_odds_ratio_interval", "filled.odds_ratio_interval", kind="interval", optional=True)
)
FILLED_P_VALUE = declare(RuleColumn("filled_p_value", "filled.p_value", "One-sided, and not corrected.", optional=True))
FILLED_MISSING_INFORMATION = declare(
    RuleColumn(
        "filled_missing_information",
        "filled.missing_information",
        "The share of the odds ratio's variance due to gaps.",
        optional=True,
    )
)

# On the held-out rows.
HOLDOUT_COUNTS = declare(RuleColumn("holdout_counts", "holdout.counts", kind="counts"))
declare(
    RuleColumn(
        "holdout_confidence",
        "holdout.confidence",
        direction="higher",
        derive=partial(_held_out, "confidence"),
        exported=False,
    )
)
declare(
    RuleColumn(
        "holdout_interval",
        "holdout.interval",
        kind="interval",
        derive=partial(_held_out_interval, "confidence"),
        exported=False,
    )
)

declare_measure_of("holdout.effect", is_crude=True)
declare(
    RuleColumn(
        "holdout_odds_ratio",
        "holdout.effect.value",
        "null where it is infinite or undefined.",
        direction="higher",
        derive=partial(_held_out, "odds_ratio"),
    )
)
declare(
    RuleColumn(
        "holdout_odds_ratio_interval",
        "holdout.effect.interval",
        kind="interval",
        derive=partial(_held_out_interval, "odds_ratio"),
    )
)
declare(
    RuleColumn(
        "holdout_relative_risk", "holdout.relative_risk", derive=partial(_held_out, "relative_risk"), exported=False
    )
)
declare(
    RuleColumn(
        "holdout_relative_risk_interval",
        "holdout.relative_risk_interval",
        kind="interval",
        derive=partial(_held_out_interval, "relative_risk"),
        exported=False,
    )
)

P_PRODUCTIVE = declare(
    RuleColumn(
        "p_productive",
        "significance.p_productive",
        "The largest p-value against a rule with one condition fewer; for significant rules.",
    )
)

# The risk score.
MEAN_RISK = declare(
    RuleColumn("mean_risk", "framingham.mean_risk", "The mean of the covered patients' own risks.", direction="higher")
)
PATIENTS_SCORED = declare(RuleColumn("patients_scored", "framingham.patients_scored", kind="count", nullable=False))
PATIENTS_WITH_PRIOR_EVENT = declare(
    RuleColumn(
        "patients_with_prior_event",
        "framingham.patients_with_prior_event",
        "Among those scored. The equations were not made for them.",
        kind="count",
    )
)
COMPARED_WITH_SCORE = declare_numbering("compared_with_score")
OBSERVED_EVENTS = declare(
    RuleColumn("observed_events", "framingham.beyond_score.observed_events", kind="count", nullable=False)
)
EXPECTED_EVENTS = declare(
    RuleColumn(
        "expected_events", "framingham.beyond_score.expected_events", "By the score, recalibrated to this cohort."
    )
)
ODDS_RATIO_GIVEN_SCORE = declare(
    RuleColumn(
        "odds_ratio_given_score",
        "framingham.beyond_score.odds_ratio",
        "Of the rule, given the score. null where it is infinite or undefined, and with `outcome.time`.",
        direction="higher",
    )
)
HAZARD_RATIO_GIVEN_SCORE = declare(
    RuleColumn(
        "hazard_ratio_given_score",
        "framingham.beyond_score.hazard_ratio",
        "With `outcome.time`, in place of the odds ratio.",
        direction="higher",
        optional=True,
    )
)
RATIO_GIVEN_SCORE_INTERVAL = declare(
    RuleColumn("odds_ratio_given_score_interval", "framingham.beyond_score.interval", kind="interval")
)
P_GIVEN_SCORE = declare(RuleColumn("p_given_score", "framingham.beyond_score.p_value"))
P_GIVEN_SCORE_ADJUSTED = declare(RuleColumn("p_given_score_adjusted", "framingham.beyond_score.p_adjusted"))
SCORE_LACKS = declare(
    RuleColumn(
        "score_lacks",
        "framingham.beyond_score.score_lacks",
        "The rule's columns that other Framingham models read and this one does not. To add to it there is no news.",
        kind="json",
        nullable=False,
        optional=True,
    )
)

KEPT_BY_MEASURE_TREE = declare(RuleColumn("kept_by_measure_tree", "kept_by_measure_tree", kind="flag"))
RISK_BAND = declare(RuleColumn("risk_band", "framingham.band", kind="label", labels=lambda rules: rules.risk_bands))

# Those whom the counts leave out.
UNKNOWN_PATIENTS = declare(
    RuleColumn(
        "unknown_patients",
        "unknown.patients",
        kind="count",
        direction="lower",
        derive=_unknown_patients,
        nullable=False,
    )
)
declare(RuleColumn("unknown_events", "unknown.events", kind="count", derive=_unknown_events, nullable=False))
