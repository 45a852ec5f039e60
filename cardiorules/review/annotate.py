"""What every rule gets, whoever found it: the mean risk of its patients, and its place in the order."""

from dataclasses import replace

import numpy as np

from cardiorules.rules.covers import Covers
from cardiorules.rules.patient_set import PatientSet
from cardiorules.rules.table import SHORTLIST, RuleTable
from cardiorules.runtime.runner import Runner
from cardiorules.stats.significance import Ranked
from cardiorules.tables.risk import CohortRisk


def with_risk(table: RuleTable, covers: Covers, sample: PatientSet, risk: CohortRisk, runner: Runner) -> RuleTable:
    if risk.risks is None:
        return table
    scored = ~np.isnan(risk.risks)
    patients = (
        table.counts.covered if scored[sample.rows].all() else covers.counts(sample, runner.quiet(), scored).covered
    )
    total = covers.total(sample, runner, np.nan_to_num(risk.risks))
    mean = np.divide(total, patients, out=np.full(len(table), np.nan), where=patients > 0)
    band = risk.bands.of(mean) if risk.bands else np.full(len(table), -1)
    table = table.adding(mean_risk=mean, risk_band=band.astype(np.int8), patients_scored=patients)
    if risk.prior_event is not None:
        table = table.adding(
            patients_with_prior_event=covers.counts(sample, runner.quiet(), scored & risk.prior_event).covered
        )
    return replace(table, risk_bands=risk.bands.names if risk.bands else ())


def best_first(table: RuleTable, ranked: Ranked) -> RuleTable:
    """By stage, then p-value, then length, then order of discovery: packed into one integer, which sorts fastest."""
    keys = (SHORTLIST - table.columns["stage"]).astype(np.int64) << 60
    keys |= ranked.rank << 34
    keys |= np.minimum(table.rules.lengths, 255) << 26
    keys |= np.arange(len(table))
    keys.sort()
    return table.take(keys & (2**26 - 1))
