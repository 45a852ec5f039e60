# /// script
# requires-python = "==3.11.*"
# dependencies = ["pysubgroup==0.9.0", "pyarc", "pyfim", "setuptools"]
# [tool.uv]
# # pyarc asks for scikit-learn by a name that no longer installs.
# override-dependencies = ["sklearn; sys_platform == 'never'"]
# ///
"""Peers that need an environment of their own. `benchmarks.miners` runs this with `uv run --script`."""

import json
import sys
import time

import pandas as pd


def subgroups(table, depth):
    import pysubgroup as ps

    selectors = [
        ps.EqualitySelector(name, level) for name in table.columns[:-1] for level in table[name].unique() if level >= 0
    ]
    target = ps.BinaryTarget(table.columns[-1], 1)
    task = ps.SubgroupDiscoveryTask(table, target, selectors, ps.WRAccQF(), result_set_size=20, depth=int(depth))
    # Its Apriori is the fastest, but runs out of 24 GB on the weak signal.
    search = ps.Apriori(use_numba=False) if len(table) < 100_000 else ps.DFS(ps.BitSetRepresentation)
    return sorted(search.execute(task).to_dataframe()["quality"], reverse=True)


def residuals(table, depth, search):
    """The subgroups with the greatest sums of the last column."""
    import pysubgroup as ps

    selectors = [ps.EqualitySelector(name, True) for name in table.columns[:-1]]
    target = ps.NumericTarget(table.columns[-1])
    task = ps.SubgroupDiscoveryTask(
        table, target, selectors, ps.StandardQFNumeric(1), result_set_size=20, depth=int(depth)
    )
    searches = {"DFS": ps.DFS(ps.BitSetRepresentation), "Apriori": ps.Apriori(use_numba=False)}
    return sorted(searches[search].execute(task).to_dataframe()["quality"], reverse=True)


def residuals_by_dfs(table, depth):
    return residuals(table, depth, "DFS")


def residuals_by_apriori(table, depth):
    return residuals(table, depth, "Apriori")


def survival_rules(table, _):
    from rulekit.survival import SurvivalRules

    events = table.pop("y").astype(str)
    return len(SurvivalRules(survival_time_attr="time").fit(table, events).model.rules)


def cba(table, _):
    from pyarc import CBA, TransactionDB

    folds, table, right = table.pop("fold"), table.astype(str), 0
    for fold in folds.unique():
        train, test = (TransactionDB.from_DataFrame(part) for part in (table[folds != fold], table[folds == fold]))
        right += CBA(support=0.01, confidence=0.5, maxlen=4).fit(train).rule_model_accuracy(test) * len(test)
    return right / len(table)


if __name__ == "__main__":
    task, path, argument, repeats = sys.argv[1:]
    frame, times = pd.read_csv(path), []
    for _ in range(int(repeats)):
        copy, start = frame.copy(), time.perf_counter()
        result = globals()[task](copy, argument)
        times.append(time.perf_counter() - start)
    print(json.dumps([min(times), result]))
