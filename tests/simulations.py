"""Tables whose truth is known. The tests run a few of each, and the benchmarks many."""

import numpy as np
import polars as pl
from scipy.special import ndtri

import cardiorules

PLANTED_JOB = {"algorithm": "apriori", "outcome": {"column": "y", "value": 1}}
NULL_JOBS = {
    "defaults": {"algorithm": "apriori"},
    "min_support 0.02, min_confidence 0.25": {"algorithm": "apriori", "min_support": 0.02, "min_confidence": 0.25},
    "c45": {"algorithm": "c45"},
    "c45, unpruned": {"algorithm": "c45", "prune": False},
}


def planted_table(seed, kind="categories", rows=5000):
    """15 columns, an 8% base rate, and three rules on separate columns with risks of 30 to 60%.

    Returns the table and the rules, each as the rows that meet each of its conditions, by column.
    """
    random = np.random.default_rng(seed)
    latent = random.standard_normal((15, rows))
    if kind == "correlated":
        for at in range(1, 15):
            latent[at] = 0.6 * latent[at - 1] + 0.8 * latent[at]
    levels = np.digitize(latent, ndtri([1 / 3, 2 / 3]))
    free, chance, rules = list(random.permutation(15)), np.full(rows, 0.08), []
    for _ in range(3):
        rule = {}
        for at in (free.pop() for _ in range(random.integers(2, 4))):
            if kind == "numeric":
                # True thresholds lie anywhere, not on the quartiles where the search cuts.
                rule[f"x{at}"] = latent[at] * random.choice([-1, 1]) > ndtri(random.uniform(0.5, 0.75))
            else:
                rule[f"x{at}"] = levels[at] == random.integers(3)
        cover = np.logical_and.reduce(list(rule.values()))
        chance[cover] = np.maximum(chance[cover], random.uniform(0.3, 0.6))
        rules.append(rule)
    cells = latent.round(3) if kind == "numeric" else np.array(["a", "b", "c"])[levels]
    columns = {f"x{at}": values for at, values in enumerate(cells)}
    return pl.DataFrame(columns | {"y": (random.random(rows) < chance).astype(int)}), rules


def is_planted(frame, found, planted):
    """The same columns and levels; for numbers, the same columns and directions."""
    if {condition["column"] for condition in found["antecedent"]} != planted.keys():
        return False
    for condition in found["antecedent"]:
        column, rows = frame[condition["column"]], planted[condition["column"]]
        if condition["op"] == "=":
            same = np.array_equal((column == condition["value"]).to_numpy(), rows)
        else:
            same = (column.filter(rows).mean() > 0) == (condition["op"] == ">=")
        if not same:
            return False
    return True


def recovery(kind, seeds, rows=5000):
    """The share of planted rules on the shortlists, and the share of shortlisted rules that are something else."""
    recovered = listed = others = 0
    for seed in seeds:
        frame, planted = planted_table(seed, kind, rows)
        shortlist = [
            rule for rule in cardiorules.mine(frame, PLANTED_JOB).to_records(10) if rule["stage"] == "shortlist"
        ]
        hits = sum(any(is_planted(frame, found, rule) for found in shortlist) for rule in planted)
        recovered, listed, others = recovered + hits, listed + len(shortlist), others + len(shortlist) - hits
    return recovered / (3 * len(seeds)), others / max(listed, 1)


def false_alarms(frame, outcome, job, shuffles):
    """How many of the shuffles give any significant rule. The shuffling here is not the engine's own."""
    spec = job | {"outcome": {"column": outcome}, "review": False}
    shuffled = (frame.with_columns(frame[outcome].shuffle(seed)) for seed in range(shuffles))
    return sum(cardiorules.mine(table, spec).summary["funnel"]["significant"] > 0 for table in shuffled)
