"""Ten-fold cross-validation on the public cardiac tables.

First every classifier's mean AUC and accuracy; then `additive` beside ridge logistic regression on the same folds,
with the calibration of each.
"""

import numpy as np
import polars as pl
from scipy.optimize import brentq
from scipy.special import expit, logit
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import cardiorules
from benchmarks.timing import row
from cardiorules.predict.comparison.contenders import CONTENDERS
from cardiorules.predict.comparison.design import Design
from cardiorules.predict.comparison.folds import held_rows
from cardiorules.readers import read_table
from cardiorules.runtime.runner import running
from cardiorules.tables.table import Table
from tests.workloads import MATERIAL

OUTCOMES = {
    "framingham.csv": {"column": "TenYearCHD", "value": 1},
    "cleveland.csv": {"column": "num", "value": True},
    "saheart.csv": {"column": "chd", "value": 1},
    "z-alizadeh-sani.csv": {"column": "Cath", "value": "Cad"},
}
MORE_OUTCOMES = {
    "heart_failure.csv": {"column": "DEATH_EVENT", "value": 1},
    "whas500.arff": {"column": "fstat", "value": 1},
    "heart_disease_uci.csv": {"column": "num", "value": True},
}
"""For the additive classifier alone. The last had no part in choosing its prices and its ridge."""


def read_frame(file):
    frame = read_table((MATERIAL / "data" / file).read_bytes())
    return frame.with_columns(pl.col("num") > 0) if "num" in frame.columns else frame


def show_every_classifier():
    frames = {file: read_frame(file) for file in OUTCOMES}
    datasets = [{"dataset_id": file, "outcome": outcome} for file, outcome in OUTCOMES.items()]
    result = cardiorules.compare(frames, {"datasets": datasets, "classifiers": list(CONTENDERS), "folds": 10})
    found = [{entry["label"]: entry for entry in dataset["classifiers"]} for dataset in result["datasets"]]
    row("classifier", *(file.split(".")[0] for file in OUTCOMES))
    for name in CONTENDERS:
        row(
            f"`{name}`",
            *(f"{f[name]['auc']['mean']:.3f} ({f[name]['accuracy']['mean']:.0%})" if name in f else "" for f in found),
        )


def ridge_risks(frame, plan, had_event):
    """The held-out risks by a regression on all the plan's columns, its penalty tuned within the training rows."""
    columns = frame.select(plan.predictors)
    categories = [name for name, kind in columns.schema.items() if not kind.is_numeric()]
    inputs = (columns.to_dummies(categories) if categories else columns).cast(pl.Float64).to_numpy()
    ridge = LogisticRegressionCV(
        Cs=np.logspace(-3, 1, 9), l1_ratios=[0], scoring="neg_log_loss", max_iter=1000, use_legacy_attributes=False
    )
    model = make_pipeline(SimpleImputer(), StandardScaler(), ridge)
    model.fit(inputs[plan.cohort.mined.rows], had_event[plan.cohort.mined.rows])
    return model.predict_proba(inputs[plan.cohort.tested.rows])[:, 1]


def held_out_figures(truths, risks):
    """The mean AUC of the folds, and the calibration slope and intercept of their pooled risks."""
    auc = np.mean([roc_auc_score(truth, risk) for truth, risk in zip(truths, risks, strict=True)])
    had_event = np.concatenate(truths)
    log_odds = logit(np.concatenate(risks))
    slope = LogisticRegression(C=np.inf).fit(log_odds[:, np.newaxis], had_event).coef_[0, 0]
    intercept = brentq(lambda shift: expit(log_odds + shift).mean() - had_event.mean(), -5, 5)
    return f"{auc:.3f}", f"{slope:.2f}, {intercept:+.2f}"


def show_additive_beside_ridge(file, outcome, runner):
    frame = read_frame(file)
    table = Table.from_frame(frame)
    design = Design.read({"datasets": [{"dataset_id": file, "outcome": outcome}], "classifiers": ["additive"]})
    (entry,) = design.classifiers
    cohort = design.plan(0, entry, table).cohort
    had_event = cohort.outcome.labels == cohort.outcome.event
    truths, by_points, by_ridge, terms = [], [], [], []
    for fold in design.all_folds:
        plan = design.plan(0, entry, table, held_rows(design, fold, cohort))
        predicted = entry.contender.predict(plan, runner)
        truths.append(had_event[plan.cohort.tested.rows])
        by_points.append(predicted.scores[:, cohort.outcome.event])
        by_ridge.append(ridge_risks(frame, plan, had_event))
        terms.append(predicted.rules)
    figures = [*held_out_figures(truths, by_points), *held_out_figures(truths, by_ridge)]
    row(file.split(".")[0], f"{np.mean(terms):.1f}", *figures)


if __name__ == "__main__":
    show_every_classifier()
    print()
    row("table", "terms", "`additive` AUC", "slope, intercept", "ridge AUC", "slope, intercept")
    with running(None, None) as runner:
        for file, outcome in (OUTCOMES | MORE_OUTCOMES).items():
            show_additive_beside_ridge(file, outcome, runner)
