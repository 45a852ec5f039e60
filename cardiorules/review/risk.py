"""The mean Framingham risk of each rule's patients."""

from dataclasses import replace

import numpy as np

from cardiorules.rules.covers import Covers
from cardiorules.rules.patient_set import PatientSet
from cardiorules.rules.table import RuleTable
from cardiorules.runtime.runner import Runner
from cardiorules.stats.columns import MEAN_RISK, PATIENTS_SCORED, PATIENTS_WITH_PRIOR_EVENT, RISK_BAND
from cardiorules.tables.risk import CohortRisk


def with_risk(
    rule_table: RuleTable, covers: Covers, patients: PatientSet, risk: CohortRisk, runner: Runner
) -> RuleTable:
    """The rules with their patients' mean risk, if the cohort has a score.

    Args:
        rule_table: The rules, counted on `patients`.
        covers: The fastest way to those rules' patients.
        patients: The mined rows.
        risk: Each row's score.
        runner: The job's threads.
    """
    if risk.risks is None:
        return rule_table
    is_scored = ~np.isnan(risk.risks)
    if is_scored[patients.rows].all():
        scored = rule_table.counts.covered
    else:
        _, scored = covers.count(patients, runner.quiet(), is_scored)

    total = covers.total(patients, runner, np.nan_to_num(risk.risks))
    mean = np.divide(total, scored, out=np.full(len(rule_table), np.nan), where=scored > 0)
    band = risk.bands.of(mean) if risk.bands else np.full(len(rule_table), -1)
    rule_table = rule_table.adding({MEAN_RISK: mean, RISK_BAND: band.astype(np.int8), PATIENTS_SCORED: scored})

    if risk.prior_event is not None:
        _, with_prior_event = covers.count(patients, runner.quiet(), is_scored & risk.prior_event)
        rule_table = rule_table.adding({PATIENTS_WITH_PRIOR_EVENT: with_prior_event})
    return replace(rule_table, risk_bands=risk.bands.names if risk.bands else ())
