"""Compile or load every kernel before the first job, by running small jobs."""

from cardiorules.pipeline import mine
from cardiorules.synthetic import synthetic_cohort


def warm_up() -> None:
    frame = synthetic_cohort(1500).select("sex", "age", "sbp", "bmi", "smoker", "diabetes", "treated_bp", "chd")
    job = {"outcome": {"column": "chd", "value": 1}, "max_conditions": 2}
    mine(frame, job | {"algorithm": "apriori"}, threads=1).to_files()
    mine(frame, job | {"algorithm": "c45"}, threads=1).to_files()
