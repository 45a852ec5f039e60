"""Tables with follow-up or confounding whose truth is known. The tests run a few of each, and the benchmarks many."""

import numpy as np
import polars as pl
from scipy.optimize import brentq
from scipy.special import expit, logit

import cardiorules
from cardiorules.clinical.models import MODELS
from cardiorules.synthetic import synthetic_cohort
from tests.simulations import columns_of, is_planted, planted_table, shortlist_of
from tests.support import condition, expression

EVENT = {"column": "y", "value": 1}
TIMED = EVENT | {"time": "t"}
SCORE_INPUTS = ["age", "sbp", "treated_bp", "total_cholesterol", "hdl", "smoker", "diabetes"]
FLAG = {"antecedent": [condition("x", "=", 1)]}


def followed(random, hazards, censoring):
    """The columns `y` and `t` of patients with constant hazards, who are censored at these times."""
    onset = random.exponential(1 / hazards)
    return {"y": (onset <= censoring).astype(int), "t": np.minimum(onset, censoring).round(3)}


def noise(random, rows):
    numbers = {f"n{at}": random.standard_normal(rows).round(2) for at in range(4)}
    return numbers | {f"f{at}": (random.random(rows) < 0.3).astype(int) for at in range(4)}


def mine(frame, outcome, **options):
    return cardiorules.mine(frame, {"algorithm": "apriori", "outcome": outcome, "resamples": 0} | options, threads=1)


def false_alarms(table_of, seeds, outcome, **options):
    """How many of the tables give any significant rule or finding."""
    return sum(mine(table_of(seed), outcome, **options).summary["funnel"]["significant"] > 0 for seed in seeds)


def shuffling(frame, outcome, rows):
    """Gives tables with some of the frame's rows, among which each event is dealt at random together with its time."""

    def table_of(seed):
        part = frame.sample(rows, seed=seed)
        order = np.random.default_rng(seed).permutation(rows)
        return part.with_columns(part[outcome["column"]].gather(order), part[outcome["time"]].gather(order))

    return table_of


def uneven_censoring(seed, rows=1500):
    """Nothing changes the hazard, which falls over time. A flag and a number each shorten follow-up severalfold."""
    random = np.random.default_rng(seed)
    columns = noise(random, rows)
    censoring = random.exponential(8 * np.exp(-1.6 * columns["f0"] - 0.7 * columns["n0"]))
    onset = 40 * random.weibull(0.7, rows)
    return pl.DataFrame(columns | {"y": (onset <= censoring).astype(int), "t": np.minimum(onset, censoring).round(3)})


AGE_EFFECTS = {
    "straight": lambda age: 0.07 * (age - 60),
    "U-shaped": lambda age: 0.004 * (age - 55) ** 2 - 0.6,
    "from 65 on": lambda age: 0.16 * np.maximum(age - 65, 0) - 0.4,
}


def age_alone(seed, effect="straight", timed=True, rows=2000, gaps=False):
    """Only `age` matters, and six of the other columns follow it.

    With `gaps`, three of those are measured in 90% of the patients with the event, and in 30% of the rest.
    """
    random = np.random.default_rng(seed)
    age = random.uniform(35, 85, rows).round()
    older = (age - 60) / 14.4
    columns = noise(random, rows)
    columns["n0"] = (0.9 * older + 0.44 * columns["n0"]).round(2)
    columns["n1"] = (-0.7 * older + 0.7 * columns["n1"]).round(2)
    columns["n2"] = (0.7 * older**2 + 0.7 * columns["n2"]).round(2)
    columns["f0"] = (random.random(rows) < expit(2 * older - 1)).astype(int)
    columns["f1"] = (random.random(rows) < expit(-2 * older - 1)).astype(int)
    columns["f2"] = (age + random.normal(0, 2, rows) > 67).astype(int)
    linear = AGE_EFFECTS[effect](age)
    if timed:
        columns |= followed(random, 0.03 * np.exp(linear), random.uniform(2, 12, rows))
    else:
        columns["y"] = (random.random(rows) < expit(linear - 1.7)).astype(int)
    frame = pl.DataFrame({"age": age} | columns)
    return with_gaps(random, frame, ["n0", "n1", "f0"]) if gaps else frame


def with_gaps(random, frame, names):
    chance = np.where(frame["y"] == 1, 0.9, 0.3)
    return frame.with_columns(pl.when(pl.Series(random.random(len(frame)) < chance)).then(name) for name in names)


def telling_gaps(seed, rows=1500):
    """Nothing matters, and three columns are measured mostly in the patients who have the event."""
    random = np.random.default_rng(seed)
    frame = pl.DataFrame(noise(random, rows) | followed(random, np.full(rows, 0.04), random.uniform(2, 12, rows)))
    return with_gaps(random, frame, ["n0", "n1", "f0"])


def planted_hazards(seed, kind):
    """The columns and rules of `planted_table`. Each rule triples the hazard, and 70% of the patients are censored."""
    frame, rules = planted_table(seed, kind)
    random = np.random.default_rng([seed, 1])
    ratios = 3.0 ** sum(np.logical_and.reduce(list(rule.values())) for rule in rules)
    censoring = random.uniform(0, 10, len(frame))
    hazard = brentq(lambda hazard: np.exp(-hazard * ratios * censoring).mean() - 0.7, 1e-4, 1)
    return frame.with_columns(**followed(random, hazard * ratios, censoring)), rules


def recovery(kind, seeds):
    """The share of planted rules on the shortlists, and the share of shortlisted rules that are something else."""
    recovered = listed = 0
    for seed in seeds:
        frame, planted = planted_hazards(seed, kind)
        shortlist = shortlist_of(mine(frame, TIMED))
        recovered += sum(any(is_planted(frame, found, rule) for found in shortlist) for rule in planted)
        listed += len(shortlist)
    return recovered / (3 * len(seeds)), 1 - recovered / max(listed, 1)


def beyond_the_score(seed, share, rows=5000):
    """The score is true, except that the flag `x`, which this share of the patients have, raises the odds by half."""
    random = np.random.default_rng([seed, 1])
    frame = synthetic_cohort(2 * rows, seed).drop_nulls().head(rows).select("sex", *SCORE_INPUTS, "bmi", "egfr")
    inputs = {name: frame[name].to_numpy() for name in SCORE_INPUTS} | {"sex": (frame["sex"] == "male").to_numpy()}
    flag = random.random(rows) < share
    chance = expit(logit(MODELS["dagostino2008_lipid"].risks(inputs, years=10)) + np.log(1.5) * flag)
    return frame.with_columns(x=flag.astype(int), y=(random.random(rows) < chance).astype(int))


def named_beyond_the_score(seeds, share):
    """The share of the shortlists that name the flag, and of those that name anything else."""
    named = []
    for seed in seeds:
        shortlist = shortlist_of(mine(beyond_the_score(seed, share), EVENT, adjust_for=["framingham_risk"]))
        named.append(set().union(*map(columns_of, shortlist)))
    return np.mean([("x" in columns) for columns in named]), np.mean([bool(columns - {"x"}) for columns in named])


def flag_at_sites(seed, rows, timed, late_ratio=2.0):
    """The flag `x` has a ratio of 2 at each of four sites, whose risks differ. From time 3 on it has `late_ratio`."""
    random = np.random.default_rng(seed)
    site = random.choice(4, rows, p=[0.5, 0.3, 0.15, 0.05])
    flag = random.random(rows) < 0.3
    columns = {"site": [f"S{code}" for code in site], "x": flag.astype(int)}
    base = np.array([0.03, 0.05, 0.04, 0.06])[site]
    if not timed:
        return pl.DataFrame(columns | {"y": (random.random(rows) < expit(np.log(5 * base * 2.0**flag))).astype(int)})
    onset = random.exponential(1 / (base * 2.0**flag))
    onset = np.where(onset < 3, onset, 3 + random.exponential(1 / (base * late_ratio**flag)))
    censoring = random.uniform(2, 12, rows)
    return pl.DataFrame(columns | {"y": (onset <= censoring).astype(int), "t": np.minimum(onset, censoring).round(3)})


def alarms_about_a_flag(seeds, rows, timed, late_ratio=2.0):
    """How many tables have `p_heterogeneity` under 0.05, and how many have hazards that are far from proportional."""
    heterogeneous = not_proportional = 0
    for seed in seeds:
        frame = flag_at_sites(seed, rows, timed, late_ratio)
        (rule,) = mine(frame, TIMED if timed else EVENT, algorithm="given", rules=[FLAG], by="site").to_records()
        heterogeneous += rule["strata"]["p_heterogeneity"] < 0.05
        not_proportional += timed and rule["curves"]["hazards"]["far_from_proportional"]
    return heterogeneous, not_proportional


def additive_hazards(seed, rows):
    """Two numbers raise the hazard by 1.4 and two flags by 1.8. Also returns each patient's true risk at time 5."""
    random = np.random.default_rng(seed)
    columns = noise(random, rows)
    hazards = 0.02 * 1.4 ** (columns["n0"] + columns["n1"]) * 1.8 ** (columns["f0"] + columns["f1"])
    return pl.DataFrame(columns | followed(random, hazards, random.uniform(0, 10, rows))), -np.expm1(-5 * hazards)


def new_rate_figures(seeds, rows, **options):
    """The bias of the findings' mined risks and of `rate_in_new_patients`, and how often its interval is right."""
    population, risks = additive_hazards(10**6, 200_000)
    errors = []
    for seed in seeds:
        for rule in shortlist_of(mine(additive_hazards(seed, rows)[0], TIMED | {"horizon": 5}, **options)):
            truth = risks[population.select(expression(rule["antecedent"])).to_series().to_numpy()].mean()
            rate = rule["finding"]["rate_in_new_patients"]
            low, high = rate["interval"]
            errors.append((rule["survival"]["risk"] - truth, rate["value"] - truth, low <= truth <= high))
    return dict(zip(("bias of the risk", "bias", "coverage"), np.mean(errors, axis=0).tolist(), strict=True))
