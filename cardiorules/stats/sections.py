"""The objects inside a rule's JSON, and which of the registered columns stand in each."""

from cardiorules.rules.column import RuleColumn, Section
from cardiorules.stats.columns import (
    EXPECTED_EVENTS,
    FILLED_COUNTS,
    HOLDOUT_COUNTS,
    PATIENTS_SCORED,
    UNKNOWN_PATIENTS,
)
from cardiorules.stats.registry import RULE_COLUMNS
from cardiorules.stats.study_columns import ESTIMATED, FINDING_KIND, HORIZON, NEW_RATE, RETESTED, STRATIFIED, TREND_STEP

SECTIONS = [
    Section(
        "effect",
        "Effect",
        "The rule's ratio given `adjust_for`, on the held-out rows if there are any. For productive and given rules.",
        needs=ESTIMATED,
    ),
    Section(
        "survival",
        "Survival",
        "With `outcome.time`, for the same rules and rows as `effect`: the event's risk by the horizon. It is "
        "Kaplan and Meier's, or with `competing` the cumulative incidence, and is not adjusted.",
        needs=HORIZON,
    ),
    Section("strata", "Strata", "With `by`: a finding or a given rule in each level.", needs=STRATIFIED),
    Section(
        "replication",
        "Verdict",
        "With `from_ruleset`: whether the first finding holds on this dataset.",
        needs=RETESTED,
        optional=True,
    ),
    Section("finding", "Finding", "For a rule on the shortlist of a job with an outcome.", needs=FINDING_KIND),
    Section(
        "finding.independent_effect",
        "IndependentEffect",
        "The rule's effect given the other findings; on the held-out rows where there are any.",
    ),
    Section(
        "finding.rate_in_new_patients",
        "RateInNewPatients",
        "The rate under the rule on the held-out rows, or else corrected by the reruns for having been picked.",
        needs=NEW_RATE,
    ),
    Section(
        "finding.trend", "Trend", "The effect of each `step` up the column, given the other findings.", needs=TREND_STEP
    ),
    Section("holdout.effect", "HoldoutEffect", "Of the rule alone."),
    Section(
        "unknown",
        "Unknown",
        "The mined patients in whom one of the rule's columns is not known. `counts` leaves them out.",
        needs=UNKNOWN_PATIENTS,
    ),
    Section("significance", "Significance", "On the held-out rows where there are any."),
    Section("holdout", "Holdout", needs=HOLDOUT_COUNTS),
    Section("framingham", "RuleRisk", needs=PATIENTS_SCORED),
    Section(
        "framingham.beyond_score",
        "BeyondScore",
        "What the rule adds to the risk score, among its scored and tested patients.",
        needs=EXPECTED_EVENTS,
    ),
    Section(
        "filled",
        "Filled",
        "On the mined rows with their gaps filled. With `multiple`, the mean over the completions.",
        needs=FILLED_COUNTS,
        optional=True,
    ),
]


def all_columns() -> dict[str, RuleColumn]:
    """The registry, by name. This file imports each one that declares columns, so it is complete here."""
    return RULE_COLUMNS


def members_of(place: str) -> dict[str, RuleColumn | Section]:
    """The columns and sections that stand directly in one object of a rule's JSON, by key. "" is the rule itself."""
    everything: list[RuleColumn | Section] = [*RULE_COLUMNS.values(), *SECTIONS]
    members = {}
    for member in everything:
        parent, _, key = (member.place or "").rpartition(".")
        if key and parent == place:
            members[key] = member
    return members
