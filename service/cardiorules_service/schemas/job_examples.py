"""The usual jobs, which `/docs` offers in a menu."""

from cardiorules.runtime.values import Json

_DATASET = {"dataset_id": "3f9a1c5be2d04a7c8b6e1d20"}
_APRIORI = {**_DATASET, "algorithm": "apriori"}
_CHD = {"column": "chd", "value": 1}
_TIMED = {**_CHD, "time": "followup_years", "horizon": 5, "competing": {"column": "died", "value": 1}}
_OLDER = {"column": "age", "op": ">=", "value": 55}

_JOBS: dict[str, tuple[str, Json]] = {
    "findings": ("What goes with an outcome", {**_APRIORI, "outcome": _CHD}),
    "selection": (
        "In some patients, without some columns",
        {**_APRIORI, "outcome": _CHD, "where": [_OLDER], "exclude": ["site"]},
    ),
    "follow-up": ("With follow-up time and a competing event", {**_APRIORI, "outcome": _TIMED}),
    "beyond-the-score": (
        "What the Framingham score misses, by sex",
        {**_APRIORI, "outcome": _CHD, "adjust_for": ["framingham_risk"], "by": "sex"},
    ),
    "holdout": ("Tested on held-out patients", {**_APRIORI, "outcome": _CHD, "holdout": 0.5}),
    "retest": (
        "An earlier job's findings, tested on this dataset",
        {**_DATASET, "algorithm": "given", "from_ruleset": "8c1d7e02b6f34a59d0e4c7ab"},
    ),
    "given": (
        "Rules of your own",
        {**_DATASET, "algorithm": "given", "outcome": _CHD, "rules": [{"antecedent": [_OLDER]}]},
    ),
    "tree": ("A decision tree", {**_DATASET, "algorithm": "c45", "outcome": _CHD, "min_leaf": 25}),
    "baskets": ("What occurs together, with no outcome", {**_APRIORI, "min_support": 0.05, "max_conditions": 2}),
}

JOB_EXAMPLES = {name: {"summary": summary, "value": job} for name, (summary, job) in _JOBS.items()}
