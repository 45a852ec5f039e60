"""The rule columns that come from regressions: findings, effects, survival, curves and strata.

Few rules have most of them, so each group is sparse, under a column that numbers its rules.
"""

from cardiorules.rules.column import RuleColumn
from cardiorules.stats import columns  # noqa: F401  (Exports have its columns first.)
from cardiorules.stats.registry import declare, declare_measure_of, declare_numbering

FINDING_KINDS = ("factor", "trend", "combination", "profile")

# Findings.
FINDING_KIND = declare(
    RuleColumn(
        "finding_kind",
        "finding.kind",
        "`factor`; `trend`, where risk rises along the column, shown at its most telling cut; `combination`, which is "
        "more than its parts; or `profile`, which is not, but whose parts are not among the job's rules.",
        kind="label",
        labels=lambda _: FINDING_KINDS,
        nullable=False,
    )
)
FINDING_RANK = declare(
    RuleColumn(
        "finding_rank",
        "finding.rank",
        "From 1. Within a class, by what it adds to the other findings.",
        kind="count",
        direction="lower",
        nullable=False,
    )
)
declare_measure_of("finding.independent_effect")
INDEPENDENT_EFFECT = declare(RuleColumn("independent_effect", "finding.independent_effect.value", direction="higher"))
INDEPENDENT_INTERVAL = declare(
    RuleColumn("independent_effect_interval", "finding.independent_effect.interval", kind="interval")
)
FINDING_P_ADJUSTED = declare(
    RuleColumn(
        "finding_p_adjusted",
        "finding.p_adjusted",
        "Of what it adds to the other findings. Corrected for the search or, on held-out rows, for the shortlist.",
    )
)
NEW_RATE = declare(RuleColumn("rate_in_new_patients", "finding.rate_in_new_patients.value", direction="higher"))
NEW_RATE_INTERVAL = declare(
    RuleColumn("rate_in_new_patients_interval", "finding.rate_in_new_patients.interval", kind="interval")
)
STABILITY = declare(
    RuleColumn(
        "stability",
        "finding.stability",
        "The share of reruns on resampled patients that found the same columns, going the same way.",
        direction="higher",
    )
)
TREND_STEP = declare(RuleColumn("trend_step", "finding.trend.step", "In the column's own unit.", nullable=False))
declare_measure_of("finding.trend")
TREND_EFFECT = declare(RuleColumn("trend_effect", "finding.trend.value"))
TREND_INTERVAL = declare(RuleColumn("trend_effect_interval", "finding.trend.interval", kind="interval"))

# Single rules.
EVENTS_EXPECTED = declare(
    RuleColumn(
        "events_expected",
        "significance.expected_events",
        "With follow-up or adjusters: the events that the covered patients would have had, were they like the others.",
        optional=True,
    )
)

ESTIMATED = declare_numbering("estimated")
declare_measure_of("effect")
EFFECT = declare(RuleColumn("effect", "effect.value", "null where it is infinite or undefined.", direction="higher"))
EFFECT_INTERVAL = declare(RuleColumn("effect_interval", "effect.interval", kind="interval"))

HORIZON = declare(RuleColumn("horizon", "survival.horizon", "In the unit of `outcome.time`.", nullable=False))
RISK_AT_HORIZON = declare(
    RuleColumn(
        "risk_at_horizon",
        "survival.risk",
        "Of the covered patients. null if none of them was followed so long.",
        direction="higher",
    )
)
RISK_AT_HORIZON_INTERVAL = declare(RuleColumn("risk_at_horizon_interval", "survival.interval", kind="interval"))
AT_RISK = declare(
    RuleColumn("at_risk", "survival.at_risk", "The covered patients still followed and free of events.", kind="count")
)
OTHERS_RISK = declare(RuleColumn("others_risk_at_horizon", "survival.others", "Of the rule's other known patients."))
OTHERS_RISK_INTERVAL = declare(
    RuleColumn("others_risk_at_horizon_interval", "survival.others_interval", kind="interval")
)

WITH_CURVES = declare_numbering("with_curves")
CURVES = declare(
    RuleColumn("curves", "curves", "With `outcome.time`: for findings and given rules.", kind="json", optional=True)
)

STRATIFIED = declare_numbering("stratified")
STRATA_ITEMS = declare(RuleColumn("strata", "strata.items", kind="json", nullable=False))
P_HETEROGENEITY = declare(
    RuleColumn(
        "p_heterogeneity",
        "strata.p_heterogeneity",
        "That the effect is the same in all levels, by a likelihood ratio test. It is not corrected. "
        "null if fewer than two levels have an effect.",
        direction="lower",
    )
)

HELD = ("replicated", "weaker")
VERDICTS = (*HELD, "inconclusive", "not-replicated", "reversed", "covers-nobody", "not-testable")
VERDICT = declare(
    RuleColumn(
        "verdict",
        "replication.verdict",
        "`replicated`; `weaker`, which holds but is clearly smaller; `inconclusive`, for too few patients; "
        "`not-replicated`; `reversed`; `covers-nobody`; or `not-testable`. Only the first two reach the shortlist.",
        kind="label",
        labels=lambda _: VERDICTS,
        nullable=False,
    )
)
REPLICATION_P = declare(
    RuleColumn(
        "replication_p_adjusted",
        "replication.p_adjusted",
        "One-sided, of what the first finding claimed. Corrected over the findings that were tested.",
    )
)
IN_NEW_PATIENTS = declare(
    RuleColumn(
        "in_new_patients",
        "replication.in_new_patients",
        "false if the first job's own patients were recognised among these, so that nothing was validated.",
        kind="flag",
        nullable=False,
    )
)
RETESTED = declare_numbering("retested")
REASON = declare(RuleColumn("verdict_reason", "replication.reason", kind="json", nullable=False))
