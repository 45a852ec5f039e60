"""Compile or load the kernels by running small jobs. Run as a module, it fills the cache with all of them."""

from typing import Any

import polars as pl

from cardiorules.pipeline import mine
from cardiorules.synthetic import synthetic_cohort

_USUAL: list[dict[str, Any]] = [{"algorithm": "apriori"}, {"algorithm": "c45"}]
_OTHERS: list[dict[str, Any]] = [
    {"algorithm": "subgroups", "correction": "permutation", "permutations": 19},
    {"algorithm": "cn2", "missing": "em"},
    {"algorithm": "apriori", "classifier": "cba"},
    {"algorithm": "apriori", "outcome": None, "include": ["basket"]},
]


def warm_up(everything: bool = False) -> None:
    """A worker waits only for the usual ones: the others take a second or two, once for each machine."""
    frame = synthetic_cohort(1500).select("sex", "age", "sbp", "bmi", "smoker", "diabetes", "treated_bp", "chd")
    if everything:
        frame = frame.with_columns(basket=pl.concat_list("sex", pl.col("smoker").cast(pl.String)))
    for job in _USUAL + _OTHERS * everything:
        usual = {"outcome": {"column": "chd", "value": 1}, "max_conditions": 2, "include": frame.columns[:7]}
        mine(frame, usual | job, threads=1).to_files()


if __name__ == "__main__":
    warm_up(everything=True)
