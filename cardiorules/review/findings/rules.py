"""Findings as rules of the rule table: adding those that were not mined, and marking them all with their figures."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cardiorules.review.findings.figures import UNKNOWN, Estimate
from cardiorules.review.findings.reruns import corrected_rate
from cardiorules.review.findings.shortlist import Listed, adjusted_for_shortlist
from cardiorules.rules.column import RuleColumn, Values
from cardiorules.rules.conditions import Condition, all_hold, reading_order
from cardiorules.rules.covers import Conjunctions
from cardiorules.rules.padding import padded_matrix, sort_padding_last, widened
from cardiorules.rules.table import SHORTLIST, RuleTable
from cardiorules.runtime.arrays import Array, Flags, Ints
from cardiorules.runtime.runner import Runner
from cardiorules.stats import columns, study_columns
from cardiorules.stats.intervals import wilson_of
from cardiorules.stats.regression import Rate
from cardiorules.stats.significance import Correction
from cardiorules.study.cohort import Cohort
from cardiorules.study.expected import TimedOutcome
from cardiorules.study.mined import MinedRules
from cardiorules.study.plan import Plan


def position_of(rules: Conjunctions, antecedent: Sequence[Condition], among: Flags) -> int | None:
    """Where the rule with this antecedent stands, of the rules that `among` flags."""
    number_of = {condition: number for number, condition in enumerate(rules.conditions)}
    if not number_of.keys() >= set(antecedent):
        return None
    positions = np.flatnonzero(among & (rules.lengths == len(antecedent)))
    for condition in antecedent:
        positions = positions[(rules.antecedents[positions] == number_of[condition]).any(axis=1)]
    return int(positions[0]) if len(positions) else None


def with_findings(
    mined: MinedRules, shortlist: Sequence[Listed], plan: Plan, runner: Runner
) -> tuple[MinedRules, Ints]:
    """The mined rules and, after them, each finding that is not among them. Also where each finding then stands."""
    rules = mined.rules
    positions = []
    new: list[Listed] = []
    for listed in shortlist:
        position = position_of(rules, listed.finding.conditions, rules.classes == listed.label)
        if position is None:
            position = len(rules) + len(new)
            new.append(listed)
        positions.append(position)
    if not new:
        return mined, np.array(positions, np.int64)

    rules = _joined(rules, new, plan)
    added = rules.take(slice(len(mined.rules), None)).compact()
    patients = plan.searched.mined
    counts = plan.cohort.outcome.with_expected(added.counts(patients, runner), added, patients, runner)
    family_size = (mined.family_size or 0) + len(new)
    return replace(mined, rules=rules, counts=mined.counts.followed_by(counts), family_size=family_size), np.array(
        positions
    )


def _joined(rules: Conjunctions, new: Sequence[Listed], plan: Plan) -> Conjunctions:
    """The rules and then the new ones, with all their conditions numbered in the table's order of columns."""
    conditions = list(dict.fromkeys([*rules.conditions, *(c for listed in new for c in listed.finding.conditions)]))
    column_order = reading_order(plan.table)
    conditions.sort(key=lambda condition: column_order(condition)[0])
    number_of = {condition: number for number, condition in enumerate(conditions)}
    # The sort is stable, so the old conditions keep their order. The last entry is for the padding, -1.
    renumbered = np.array([*map(number_of.get, rules.conditions), -1], np.int32)[rules.antecedents]
    added = padded_matrix([[number_of[condition] for condition in listed.finding.conditions] for listed in new])
    width = max(renumbered.shape[1], added.shape[1])
    antecedents = np.concatenate([widened(renumbered, width), sort_padding_last(widened(added, width))])
    classes = np.append(rules.classes, [listed.label for listed in new]).astype(np.int32)
    return Conjunctions(conditions, antecedents, classes)


def mark_findings(
    rule_table: RuleTable, shortlist: Sequence[Listed], positions: Ints, cohort: Cohort, correction: Correction
) -> RuleTable:
    """The tested rules with the findings, which stand at `positions`, moved on to the shortlist."""
    if not shortlist:
        return rule_table
    findings = rule_table.take(positions)
    own_p = np.exp([listed.log_p for listed in shortlist])
    if findings.holdout_counts:
        adjusted = adjusted_for_shortlist(findings[columns.LOG_P], correction.method)
    else:
        # A finding that is significant only given the others, or only at its kind's price, has its own p-value.
        adjusted = np.where(findings[columns.P_ADJUSTED] <= correction.alpha, findings[columns.P_ADJUSTED], own_p)

    def spread(values: Sequence[float] | Array, elsewhere: Array) -> Array:
        everywhere = np.broadcast_to(elsewhere, len(rule_table)).copy()
        everywhere[positions] = values
        return everywhere

    kinds = [study_columns.FINDING_KINDS.index(listed.finding.kind) for listed in shortlist]
    marks = {
        columns.STAGE: spread([SHORTLIST] * len(shortlist), rule_table[columns.STAGE]),
        columns.P_ADJUSTED: spread(adjusted, rule_table[columns.P_ADJUSTED]),
        columns.IS_SIGNIFICANT: spread(adjusted <= correction.alpha, rule_table[columns.IS_SIGNIFICANT]),
        study_columns.FINDING_KIND: spread(kinds, np.array(-1, np.int8)),
    }
    ranked = rule_table.adding(marks).numbering(study_columns.FINDING_RANK, positions)
    return ranked.adding_for(study_columns.FINDING_RANK, _figures(findings, shortlist, cohort))


def _figures(findings: RuleTable, shortlist: Sequence[Listed], cohort: Cohort) -> dict[RuleColumn, Values]:
    """The results that only findings have, in the shortlist's order."""
    stabilities = [listed.reliability.stability if listed.reliability else np.nan for listed in shortlist]
    trends = [listed.finding.terms[0].trend for listed in shortlist]
    figures: dict[RuleColumn, Values] = {
        study_columns.FINDING_P_ADJUSTED: np.exp([listed.log_p for listed in shortlist]),
        study_columns.STABILITY: np.array(stabilities),
        study_columns.TREND_STEP: np.array([trend.step if trend else np.nan for trend in trends]),
    }
    estimates = {
        (study_columns.INDEPENDENT_EFFECT, study_columns.INDEPENDENT_INTERVAL): [listed.effect for listed in shortlist],
        (study_columns.TREND_EFFECT, study_columns.TREND_INTERVAL): [listed.effect_a_step for listed in shortlist],
        (study_columns.NEW_RATE, study_columns.NEW_RATE_INTERVAL): _rates_in_new_patients(findings, shortlist, cohort),
    }
    for (value_column, interval_column), of_each in estimates.items():
        values, lows, highs = np.array(of_each).T
        figures[value_column] = values
        figures[interval_column] = (lows, highs)
    return figures


def _rates_in_new_patients(findings: RuleTable, shortlist: Sequence[Listed], cohort: Cohort) -> list[Estimate]:
    """Each finding's rate on the held-out rows, or else its mined rate less the luck that the reruns measured."""
    estimates = []
    for listed, rate in zip(shortlist, _rates(findings, cohort), strict=True):
        if np.isnan(rate.value):
            estimates.append(UNKNOWN)
        elif cohort.holdout:
            estimates.append(_with_interval(*rate))
        elif listed.reliability:
            luck = listed.reliability.luck
            # The correction is taken to be uncertain by half of its size, which is like having fewer patients.
            estimates.append(_with_interval(corrected_rate(rate, luck), rate.patients / (1 + (luck / 2) ** 2)))
        else:
            estimates.append(UNKNOWN)
    return estimates


def _rates(findings: RuleTable, cohort: Cohort) -> list[Rate]:
    """The share of each finding's tested patients who have what it predicts. With follow-up, that is at the horizon."""
    outcome = cohort.outcome
    if not isinstance(outcome, TimedOutcome):
        counts = findings.tested_counts
        pairs = zip(counts.n11.tolist(), counts.covered.tolist(), strict=True)
        return [Rate(events / patients if patients else np.nan, patients) for events, patients in pairs]

    rows = cohort.tested.rows
    follow_up = outcome.follow_up(rows)
    rates = []
    for position, label in enumerate(findings.rules.classes.tolist()):
        risk = follow_up.rate(all_hold(findings.rules.antecedent(position), cohort.table)[rows].astype(np.float64))
        rates.append(risk if label == outcome.event else risk._replace(value=1 - risk.value))
    return rates


def _with_interval(rate: float, patients: float) -> Estimate:
    low, high = wilson_of(np.array(rate * patients), np.array(patients))
    return Estimate(rate, min(float(low), rate), max(float(high), rate))
