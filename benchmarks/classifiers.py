"""Ten-fold cross-validation of every classifier on the public cardiac tables: mean AUC, and mean accuracy."""

import cardiorules
from benchmarks.timing import row
from cardiorules.predict.comparison.contenders import CONTENDERS
from cardiorules.readers import read_table
from tests.workloads import MATERIAL

OUTCOMES = {
    "framingham": {"column": "TenYearCHD", "value": 1},
    "cleveland": {"column": "num", "value": True},
    "saheart": {"column": "chd", "value": 1},
    "z-alizadeh-sani": {"column": "Cath", "value": "Cad"},
}

if __name__ == "__main__":
    frames = {name: read_table((MATERIAL / f"data/{name}.csv").read_bytes()) for name in OUTCOMES}
    frames["cleveland"] = frames["cleveland"].with_columns(num=frames["cleveland"]["num"] > 0)
    datasets = [{"dataset_id": name, "outcome": outcome} for name, outcome in OUTCOMES.items()]
    result = cardiorules.compare(
        frames, {"datasets": datasets, "classifiers": list(CONTENDERS), "folds": 10, "repeats": 1}
    )
    found = [{entry["label"]: entry for entry in dataset["classifiers"]} for dataset in result["datasets"]]
    row("classifier", *OUTCOMES)
    for name in CONTENDERS:
        row(
            f"`{name}`",
            *(f"{f[name]['auc']['mean']:.3f} ({f[name]['accuracy']['mean']:.0%})" if name in f else "" for f in found),
        )
