"""What a rule adds to the risk score: events against those the score expects, and the odds ratio given the score."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import expit, log_ndtr, logit

from cardiorules.rules.covers import Conjunctions, find_cover
from cardiorules.rules.patient_set import PatientSet
from cardiorules.rules.table import PRODUCTIVE, RuleTable
from cardiorules.runtime.arrays import Array, Codes, Floats, Words
from cardiorules.runtime.compiled import kernel, lowest_bit
from cardiorules.runtime.runner import Runner
from cardiorules.stats.intervals import Z95
from cardiorules.stats.significance import Ranked
from cardiorules.tables.risk import CohortRisk

# Patients are grouped by score, so that a fit costs the same for any cohort. Odds ratios move by about 0.01%.
_STRATA = 128
_RULES_A_BATCH = 2048
_ENDLESS = 12.0
"""A log odds ratio beyond this means that the fit ran off: all of one side had the event, or none did."""


def compare_with_score(
    table: RuleTable,
    sample: PatientSet,
    event: int,
    risk: CohortRisk,
    correction: str,
    family_size: float,
    runner: Runner,
) -> tuple[RuleTable, dict[str, Any] | None]:
    """Adds columns for the productive rules. Also returns the score's recalibration to this cohort."""
    assert risk.risks is not None
    rows = sample.rows[~np.isnan(risk.risks[sample.rows])]
    had_event, score = sample.labels[rows] == event, logit(np.clip(risk.risks[rows], 1e-9, 1 - 1e-9))
    if had_event.all() or not had_event.any() or np.ptp(score) == 0:
        return table, None
    stratum = np.minimum((score - score.min()) / np.ptp(score) * _STRATA, _STRATA - 1).astype(np.int32)
    sizes, events = np.bincount(stratum, minlength=_STRATA), np.bincount(stratum, had_event, _STRATA)
    scores = np.bincount(stratum, score - score.mean(), _STRATA) / np.maximum(sizes, 1)
    design = np.column_stack([np.ones(_STRATA), scores])
    (line,), (likelihood,), _ = _fit(design, sizes[np.newaxis], events[np.newaxis], np.zeros(2))

    cell, expected = np.full(sample.table.rows, 2 * _STRATA, np.int32), np.zeros(sample.table.rows)
    cell[rows], expected[rows] = 2 * stratum + had_event, expit(line[0] + line[1] * (score - score.mean()))
    chosen = np.flatnonzero((table.columns["stage"] >= PRODUCTIVE) & (table.rules.classes == event))
    rules, fits = table.rules.take(chosen).compact(), [np.empty((0, 4))]
    # Each stratum twice: its covered patients, then its others.
    with_rule = np.column_stack([np.tile(design, (2, 1)), np.repeat([1.0, 0.0], _STRATA)])
    for start in range(0, len(rules), _RULES_A_BATCH):
        covered = _cells(rules.take(slice(start, start + _RULES_A_BATCH)), sample, cell, runner)
        hits, size = covered[:, 1:-1:2], covered[:, 0:-1:2] + covered[:, 1:-1:2]
        fit = _fit(with_rule, np.hstack([size, sizes - size]), np.hstack([hits, events - hits]), np.append(line, 0))
        splits = (size.sum(axis=1) > 0) & (size.sum(axis=1) < len(rows))
        fits.append(np.column_stack([hits.sum(axis=1), np.where(splits, fit[0][:, 2], np.nan), fit[1], fit[2]]))
    observed, log_odds, likelihoods, variance = np.concatenate(fits).T

    # The signed root of the likelihood ratio, which holds up where Wald's test does not.
    log_p = log_ndtr(-np.sign(log_odds) * np.sqrt(2 * np.maximum(likelihoods - likelihood, 0)))
    adjusted = Ranked.of(np.nan_to_num(log_p)).adjusted(
        "holm" if correction == "permutation" else correction, family_size
    )
    endless = np.abs(log_odds) > _ENDLESS
    margin = np.where(endless, np.nan, Z95 * np.sqrt(variance))
    with np.errstate(over="ignore"):
        found = {
            "observed_events": observed,
            "expected_events": rules.total(sample, runner, expected),
            "odds_ratio_given_score": np.exp(np.where(endless, np.copysign(np.inf, log_odds), log_odds)),
            "odds_ratio_given_score_low": np.exp(log_odds - margin),
            "odds_ratio_given_score_high": np.exp(log_odds + margin),
            "p_given_score": np.exp(log_p),
            "p_given_score_adjusted": np.where(np.isnan(log_p), np.nan, adjusted),
        }
    columns = {name: np.full(len(table), np.nan) for name in found}
    for name, values in found.items():
        columns[name][chosen] = values
    return table.adding(**columns), {"intercept": float(line[0] - line[1] * score.mean()), "slope": float(line[1])}


def _fit(design: Floats, sizes: Array, events: Array, start: Floats) -> tuple[Floats, Floats, Floats]:
    """Many logistic regressions on one design at once, by Newton's method with steps of limited length.

    Returns their coefficients, their log-likelihoods, and the variance of the last coefficient.
    """
    terms = design.shape[1]
    coefficients, information = np.tile(start, (len(sizes), 1)), np.empty((len(sizes), terms, terms))
    products, moving = np.einsum("si,sj->sij", design, design).reshape(len(design), -1), np.arange(len(sizes))
    for _ in range(40):
        chance = expit(coefficients[moving] @ design.T)
        expected = sizes[moving] * chance
        information[moving] = ((expected * (1 - chance)) @ products).reshape(-1, terms, terms) + 1e-10 * np.eye(terms)
        step = np.linalg.solve(information[moving], ((events[moving] - expected) @ design)[..., np.newaxis])[..., 0]
        length = np.abs(step).max(axis=1)
        coefficients[moving] += step / np.maximum(length, 1)[:, np.newaxis]
        moving = moving[length > 1e-6]
        if not len(moving):
            break
    log_odds = coefficients @ design.T
    likelihoods = (events * log_odds - sizes * np.logaddexp(0, log_odds)).sum(axis=1)
    return coefficients, likelihoods, np.abs(np.linalg.inv(information)[:, -1, -1])


def _cells(rules: Conjunctions, sample: PatientSet, cell: Codes, runner: Runner) -> Codes:
    counts = np.zeros((len(rules), 2 * _STRATA + 1), np.int32)

    def prepare(part: PatientSet, bits: Words) -> Callable[[slice], None]:
        by_slot = part.by_slot(cell)
        return lambda at: _count_cells(rules.antecedents[at], bits, part.everyone, by_slot, counts[at])

    rules.scan(sample, runner, prepare)
    return counts


@kernel
def _count_cells(antecedents: Codes, bits: Words, everyone: Words, cell: Codes, counts: Codes) -> None:
    cover = np.empty(len(everyone), np.uint64)
    for rule in range(len(antecedents)):
        find_cover(antecedents, rule, bits, everyone, cover)
        for word in range(len(cover)):
            remaining = cover[word]
            while remaining:
                counts[rule, np.uint64(cell[np.uint64(64 * word + lowest_bit(remaining))])] += 1
                remaining &= remaining - np.uint64(1)
