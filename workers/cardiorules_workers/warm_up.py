"""Compile or load the kernels by running small jobs. Run as a module, it fills the cache with all of them."""

import polars as pl

from cardiorules.pipeline import mine
from cardiorules.runtime.values import Json
from cardiorules.synthetic import synthetic_cohort

_PREDICTORS = ["sex", "age", "sbp", "bmi", "smoker", "diabetes", "treated_bp"]
_EVENT = {"column": "chd", "value": 1}
_TIMED = _EVENT | {"time": "followup_years"}
_SHARED: Json = {"outcome": _EVENT, "max_conditions": 2, "include": _PREDICTORS}
_USUAL_JOBS: list[Json] = [{"algorithm": "apriori"}, {"algorithm": "c45"}]
_OTHER_JOBS: list[Json] = [
    {"algorithm": "subgroups", "correction": "permutation", "permutations": 19},
    {"algorithm": "cn2", "missing": "em"},
    {"algorithm": "apriori", "classifier": "cba"},
    {"algorithm": "apriori", "classifier": "caep"},
    {"algorithm": "apriori", "outcome": _TIMED, "adjust_for": ["age"], "correction": "permutation", "permutations": 19},
    {"algorithm": "apriori", "outcome": None, "include": ["basket"]},
]


def warm_up(everything: bool = False) -> None:
    """Load the kernels of the usual jobs, or with `everything` of all. The others take a second or two, once."""
    frame = synthetic_cohort(1500).select(*_PREDICTORS, "chd", "followup_years")
    frame = frame.with_columns(basket=pl.concat_list("sex", pl.col("smoker").cast(pl.String)))
    for job in [*_USUAL_JOBS, *_OTHER_JOBS] if everything else _USUAL_JOBS:
        mine(frame, _SHARED | job, threads=1).to_files()


if __name__ == "__main__":
    warm_up(everything=True)
