"""Ten-fold accuracy of the voting classifiers on tables without noise, whose class is a few planted conjunctions."""

import numpy as np
import polars as pl

import cardiorules
from benchmarks.timing import row

ROWS = 2000
COLUMNS = 8
LEVELS_BY_SEED = [3, 3, 2, 4, 3, 3]
CLASSIFIERS = [
    "cba",
    "cmar",
    "caep",
    {"name": "caep", "label": "caep, screened items", "item_alpha": 0.05},
    "jep",
    "icaep",
    "naive_bayes",
]


def planted_table(seed: int, levels: int) -> pl.DataFrame:
    """Random categories, and a class `y` that is true where any of two or three conjunctions holds."""
    random = np.random.default_rng(seed)
    cells = random.integers(levels, size=(ROWS, COLUMNS))
    is_event = np.zeros(ROWS, np.bool_)
    for conjunction in range(2 + seed % 2):
        length = 2 + (conjunction + seed // 2) % 2
        columns = random.choice(COLUMNS, length, replace=False)
        values = random.integers(levels, size=length)
        is_event |= (cells[:, columns] == values).all(axis=1)
    letters = np.array(list("abcd"))
    return pl.DataFrame(letters[cells]).with_columns(y=is_event)


if __name__ == "__main__":
    frames = {str(seed): planted_table(seed, levels) for seed, levels in enumerate(LEVELS_BY_SEED)}
    datasets = [{"dataset_id": name, "outcome": {"column": "y", "value": True}} for name in frames]
    result = cardiorules.compare(frames, {"datasets": datasets, "classifiers": CLASSIFIERS, "folds": 10, "repeats": 1})
    row("classifier", *frames, "mean")
    for entries in zip(*(dataset["classifiers"] for dataset in result["datasets"]), strict=True):
        accuracies = [entry["accuracy"]["mean"] for entry in entries]
        row(entries[0]["label"], *(f"{accuracy:.1%}" for accuracy in [*accuracies, np.mean(accuracies)]))
