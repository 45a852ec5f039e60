"""Tables whose truth is known. The tests run a few of each, and the benchmarks many."""

import numpy as np
import polars as pl
from scipy.special import expit, ndtri

import cardiorules
from tests.support import expression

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
        shortlist = shortlist_of(cardiorules.mine(frame, PLANTED_JOB | {"resamples": 0}))
        hits = sum(any(is_planted(frame, found, rule) for found in shortlist) for rule in planted)
        recovered, listed, others = recovered + hits, listed + len(shortlist), others + len(shortlist) - hits
    return recovered / (3 * len(seeds)), others / max(listed, 1)


def false_alarms(frame, outcome, job, shuffles, with_gaps=False):
    """How many of the shuffles give any significant rule or finding. The shuffling here is not the engine's own."""
    alarms = 0
    for seed in range(shuffles):
        table = frame.with_columns(frame[outcome].shuffle(seed))
        table = with_gaps_by_outcome(table, outcome, seed) if with_gaps else table
        ruleset = cardiorules.mine(table, job | {"outcome": {"column": outcome}, "resamples": 0})
        alarms += ruleset.summary["funnel"]["significant"] > 0
    return alarms


def shortlist_of(ruleset):
    return ruleset.to_records(ruleset.summary["funnel"]["shortlist"])


def columns_of(rule):
    return {condition["column"] for condition in rule["antecedent"]}


TRUE_FACTORS = {"n0", "n1", "n2", "n3", "f0", "f1", "f2", "f3"}


def additive_table(seed, rows):
    """Eight normal numbers and seven flags of 20%. Four of each raise the odds, by 1.5 and by 2, with no interaction.

    Returns the table and each patient's true chance.
    """
    random = np.random.default_rng(seed)
    numbers = random.standard_normal((8, rows)).round(3)
    flags = (random.random((7, rows)) < 0.2).astype(int)
    chance = expit(-2.75 + np.log(1.5) * numbers[:4].sum(axis=0) + np.log(2) * flags[:4].sum(axis=0))
    columns = {f"n{at}": values for at, values in enumerate(numbers)}
    columns |= {f"f{at}": values for at, values in enumerate(flags)}
    return pl.DataFrame(columns | {"y": (random.random(rows) < chance).astype(int)}), chance


def additive_figures(seeds, rows, **options):
    """How the shortlists of additive tables compare with the truth, which is taken from 200,000 other patients."""
    population, chance = additive_table(10**6, 200_000)
    named, with_noise, with_combination, crude_errors, errors, covered = [], [], [], [], [], []
    for seed in seeds:
        shortlist = shortlist_of(cardiorules.mine(additive_table(seed, rows)[0], PLANTED_JOB | options))
        columns = set().union(*map(columns_of, shortlist))
        named.append(len(columns & TRUE_FACTORS))
        with_noise.append(bool(columns - TRUE_FACTORS))
        with_combination.append(any(rule["finding"]["kind"] == "combination" for rule in shortlist))
        for rule in shortlist:
            if rate := rule["finding"]["rate_in_new_patients"]:
                truth = chance[population.select(expression(rule["antecedent"])).to_series().to_numpy()].mean()
                crude_errors.append(rule["measures"]["confidence"] - truth)
                errors.append(rate["value"] - truth)
                covered.append(rate["interval"][0] <= truth <= rate["interval"][1])
    figures = {"factors named": named, "a noise column": with_noise, "a false combination": with_combination}
    figures |= {"bias of the mined rate": crude_errors, "bias": errors, "coverage": covered}
    return {name: float(np.mean(values)) for name, values in figures.items() if values}


def _with_noise(random, columns, chance):
    """The columns, ten more that do not matter, and the outcome."""
    rows = len(chance)
    noise = {f"n{at}": random.standard_normal(rows).round(2) for at in range(5)}
    noise |= {f"f{at}": (random.random(rows) < 0.3).astype(int) for at in range(5)}
    return pl.DataFrame(columns | noise | {"y": (random.random(rows) < chance).astype(int)})


def rare_factor(random):
    """0.6% of 5,000 are carriers, with a risk of 60% against 10%."""
    carrier = random.permutation(5000) < 30
    return _with_noise(random, {"x": carrier.astype(int)}, np.where(carrier, 0.6, 0.1)), [carrier]


def twenty_carriers(random):
    carrier = random.permutation(5000) < 20
    return _with_noise(random, {"x": carrier.astype(int)}, np.where(carrier, 0.6, 0.1)), [carrier]


def protective_level(random):
    """One level of eight has a risk of 5% against 15%."""
    level = random.integers(0, 8, 3000)
    return _with_noise(random, {"x": [f"L{code}" for code in level]}, np.where(level, 0.15, 0.05)), [level > 0]


def tail(random):
    """The top 5% have a risk of 30% against 10%."""
    x = random.normal(100, 15, 3000).round(1)
    high = x > 124.7
    return _with_noise(random, {"x": x}, np.where(high, 0.3, 0.1)), [high]


def u_shape(random):
    """The lowest and the highest tenth have a risk of 25% against 10%."""
    x = random.normal(4.2, 0.5, 3000).round(2)
    ends = [x < 3.56, x > 4.84]
    return _with_noise(random, {"x": x}, np.where(ends[0] | ends[1], 0.25, 0.1)), ends


def group_of_levels(random):
    """8 of 16 levels have a risk of 16% against 8%."""
    level = random.integers(0, 16, 3000)
    raised = level % 2 == 0
    return _with_noise(random, {"x": [f"L{code}" for code in level]}, np.where(raised, 0.16, 0.08)), [raised]


SHAPES = [rare_factor, twenty_carriers, protective_level, tail, u_shape, group_of_levels]


def shapes_found(shape, seeds):
    """In how many tables each raised group has a finding of its own that shares 45% of the patients in either."""
    found = 0
    for seed in seeds:
        frame, groups = shape(np.random.default_rng(seed))
        shortlist = shortlist_of(cardiorules.mine(frame, PLANTED_JOB | {"resamples": 0}))
        on_x = [rule for rule in shortlist if columns_of(rule) == {"x"}]
        covers = [frame.select(expression(rule["antecedent"])).to_series().to_numpy() for rule in on_x]
        found += all(any((cover & group).sum() >= 0.45 * (cover | group).sum() for cover in covers) for group in groups)
    return found


def noise_lab_table(seed, rows=3000):
    """A lab of pure noise that is measured in 90% of the sick and in 10% of the rest."""
    random = np.random.default_rng(seed)
    frame = _with_noise(random, {"lab": random.normal(50, 10, rows).round(1)}, np.full(rows, 0.15))
    measured = random.random(rows) < np.where(frame["y"] == 1, 0.9, 0.1)
    return frame.with_columns(pl.when(pl.Series(measured)).then("lab"))


def gappy_factor_table(seed, rows=3000):
    """A flag that triples the risk, missing at random in 40%."""
    random = np.random.default_rng(seed)
    flag = random.random(rows) < 0.3
    frame = _with_noise(random, {"x": flag.astype(int)}, np.where(flag, 0.3, 0.1))
    return frame.with_columns(pl.when(pl.Series(random.random(rows) >= 0.4)).then("x"))


def with_gaps_by_outcome(frame, outcome, seed):
    """The table with three columns measured in 30% of the rows with the outcome's least value, and 90% of others."""
    random = np.random.default_rng(seed)
    chance = np.where(frame[outcome] == frame[outcome].min(), 0.3, 0.9)
    names = random.choice([name for name in frame.columns if name != outcome], 3, replace=False)
    return frame.with_columns(pl.when(pl.Series(random.random(len(frame)) < chance)).then(name) for name in names)


def noise_labs_listed(seeds):
    """In how many of the noise lab's tables the lab is in a significant rule or in a finding."""
    listed = 0
    for seed in seeds:
        ruleset = cardiorules.mine(noise_lab_table(seed), PLANTED_JOB | {"resamples": 0})
        significant = ruleset.to_records(ruleset.summary["funnel"]["significant"])
        listed += any("lab" in columns_of(rule) for rule in significant)
    return listed


def gappy_factor_figures(seeds):
    """The mean relative risk that is listed for the gappy factor, and the share of its intervals that cover 3."""
    risks, covered = [], []
    for seed in seeds:
        shortlist = shortlist_of(cardiorules.mine(gappy_factor_table(seed), PLANTED_JOB | {"resamples": 0}))
        (rule,) = [rule for rule in shortlist if columns_of(rule) == {"x"}]
        low, high = rule["intervals"]["relative_risk"]
        risks.append(rule["measures"]["relative_risk"])
        covered.append(low <= 3 <= high)
    return float(np.mean(risks)), float(np.mean(covered))
