"""The shortlist of independent findings, and the figures of each."""

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.special import expit

from cardiorules import mine
from cardiorules.errors import InputError
from cardiorules.readers import read_table
from tests.simulations import PLANTED_JOB, additive_table, columns_of, shortlist_of
from tests.support import condition, expression, needs_material, recount
from tests.workloads import MATERIAL


def flags_table(seed, rows, log_odds):
    """Flags `a` to `f`, each in 35% of the rows, and an outcome whose log odds are a function of them."""
    random = np.random.default_rng(seed)
    flags = {name: (random.random(rows) < 0.35).astype(int) for name in "abcdef"}
    return pl.DataFrame(flags | {"y": (random.random(rows) < expit(log_odds(**flags))).astype(int)})


def three_factors(a, b, c, **_others):
    return -2 + 1.2 * a + 0.8 * b - 0.9 * c


def logit_on_rules(frame, rules):
    covers = [frame.select(expression(rule["antecedent"])).to_series().to_numpy() for rule in rules]
    return sm.Logit(frame["y"].to_numpy(), np.column_stack([np.ones(len(frame)), *covers])).fit(disp=False)


def antecedents(shortlist):
    return [rule["text"].split(" => ")[0] for rule in shortlist]


def test_independent_effects_agree_with_statsmodels():
    frame = flags_table(0, 4000, three_factors)
    shortlist = shortlist_of(mine(frame, PLANTED_JOB))
    assert sorted(antecedents(shortlist)) == ["a = 1", "b = 1", "c = 0"]
    assert [rule["finding"]["rank"] for rule in shortlist] == [1, 2, 3]
    fit = logit_on_rules(frame, shortlist)
    for position, rule in enumerate(shortlist, 1):
        effect = rule["finding"]["independent_effect"]
        expected = np.exp([fit.params[position], *fit.conf_int()[position]])
        assert [effect["value"], *effect["interval"]] == pytest.approx(expected, rel=1e-3)
        assert (rule["finding"]["kind"], rule["finding"]["stability"]) == ("factor", 1)
        assert rule["counts"] == recount(frame, rule)


def test_a_trend_gives_the_odds_ratio_of_a_round_step():
    random = np.random.default_rng(0)
    age = random.uniform(35, 75, 5000).round()
    events = (random.random(5000) < expit(-5 + 0.06 * age)).astype(int)
    (rule,) = shortlist_of(mine(pl.DataFrame({"age": age, "y": events}), PLANTED_JOB))
    fit = sm.Logit(events, sm.add_constant(age)).fit(disp=False)
    trend = rule["finding"]["trend"]
    assert (rule["finding"]["kind"], trend["step"]) == ("trend", 10)
    expected = np.exp(10 * np.array([fit.params[1], *fit.conf_int()[1]]))
    assert [trend["value"], *trend["interval"]] == pytest.approx(expected, rel=5e-3)


def test_an_effect_is_measured_among_those_in_whom_it_is_known():
    frame = flags_table(1, 6000, lambda a, **_others: -2 + 1.2 * a)
    is_measured = np.random.default_rng(1).random(6000) < np.where(frame["y"], 0.9, 0.4)
    frame = frame.with_columns(pl.when(pl.Series(is_measured)).then("a"))
    (rule,) = shortlist_of(mine(frame, PLANTED_JOB))
    fit = logit_on_rules(frame.drop_nulls(), [rule])
    assert rule["finding"]["independent_effect"]["value"] == pytest.approx(np.exp(fit.params[1]), rel=1e-3)


def test_a_proxy_is_not_listed_beside_its_cause():
    frame = flags_table(2, 5000, lambda a, **_others: -2 + 1.5 * a)
    frame = frame.with_columns(proxy=pl.when(pl.int_range(5000) % 5 > 0).then("a").otherwise("b"))
    ruleset = mine(frame, PLANTED_JOB)
    assert antecedents(shortlist_of(ruleset)) == ["a = 1"]
    assert ruleset.to_frame(details=True).filter(text="proxy = 1 => y = 1")["significant"].item()


def test_a_combination_is_listed_only_where_it_is_more_than_its_parts():
    apart = flags_table(3, 5000, lambda a, b, **_others: -3 + 1.2 * a + 1.2 * b)
    assert sorted(antecedents(shortlist_of(mine(apart, PLANTED_JOB)))) == ["a = 1", "b = 1"]
    together = flags_table(3, 5000, lambda a, b, **_others: -3 + 2.4 * a * b)
    (rule,) = shortlist_of(mine(together, PLANTED_JOB))
    assert (antecedents([rule]), rule["finding"]["kind"]) == (["a = 1 and b = 1"], "combination")


def test_in_a_large_table_a_finding_needs_a_size_that_matters():
    frame = flags_table(4, 300_000, lambda a, b, **_others: -1 + 0.7 * a + 0.08 * b)
    ruleset = mine(frame, PLANTED_JOB | {"resamples": 0})
    assert ruleset.to_frame(details=True).filter(text="b = 1 => y = 1")["significant"].item()
    assert antecedents(shortlist_of(ruleset)) == ["a = 1"]


def test_stated_thresholds_give_just_the_rules_that_meet_them():
    frame, _ = additive_table(0, 3000)
    spec = PLANTED_JOB | {"min_support": 0.02, "min_confidence": 0.25}
    reviewed = mine(frame, spec)
    assert reviewed.summary["funnel"]["shortlist"] > 0
    assert set(reviewed.to_frame(details=True)["text"]) == set(
        mine(frame, spec | {"review": False}).to_frame(details=True)["text"]
    )


def test_with_a_holdout_the_shortlist_is_fixed_first_and_all_of_it_is_reported():
    failures = 0
    for seed in range(8):
        frame, _ = additive_table(seed, 1000)
        shortlist = shortlist_of(mine(frame, PLANTED_JOB | {"holdout": 0.3}))
        for rule in shortlist:
            held = rule["holdout"]["counts"]
            assert rule["finding"]["rate_in_new_patients"]["value"] == held["n11"] / (held["n11"] + held["n10"])
            assert rule["holdout"]["effect"]["value"] > 0
            p = stats.fisher_exact(np.reshape(list(held.values()), (2, 2)), alternative="greater").pvalue
            assert p * (1 - 1e-9) <= rule["significance"]["p_adjusted"] <= max(p * len(shortlist) * (1 + 1e-9), 0)
            failures += not rule["significance"]["significant"]
    assert failures > 0


def test_reruns_follow_the_seed_and_can_be_turned_off():
    frame, _ = additive_table(0, 1000)

    def findings(**options):
        return [rule["finding"] for rule in shortlist_of(mine(frame, PLANTED_JOB | options))]

    first = findings()
    assert min(finding["stability"] for finding in first) < 1
    assert findings() == first != findings(seed=1)
    without_reruns = findings(resamples=0)
    assert without_reruns == [finding | {"stability": None, "rate_in_new_patients": None} for finding in first]


FIRST_PERIOD = {"where": [condition("PERIOD", "=", 1)]}
BASELINE_OF_FRAMINGHAM = {"SEX", "AGE", "SYSBP", "DIABP", "CURSMOKE", "CIGPDAY", "TOTCHOL", "BMI", "DIABETES"}
BASELINE_OF_FRAMINGHAM |= {"GLUCOSE", "HEARTRTE", "BPMEDS", "PREVCHD", "PREVAP", "PREVMI", "PREVSTRK", "PREVHYP"}


def listed_columns(file, outcome, **options):
    table = read_table((MATERIAL / "data" / file).read_bytes())
    ruleset = mine(table, {"algorithm": "apriori", "outcome": {"column": outcome}} | options)
    return set().union(*map(columns_of, shortlist_of(ruleset)))


@needs_material
def test_real_cohorts_list_their_known_factors_and_no_leak():
    assert listed_columns("heart_failure.csv", "DEATH_EVENT") == {"ejection_fraction", "serum_creatinine", "age"}
    assert {"age", "chf"} <= listed_columns("whas500.arff", "fstat") <= {"age", "chf", "hr", "diasbp", "bmi", "sho"}
    framingham = listed_columns("frmgham2.csv", "CVD", **FIRST_PERIOD)
    assert {"AGE", "SEX", "SYSBP", "CURSMOKE"} <= framingham <= BASELINE_OF_FRAMINGHAM
    assert {"age", "male", "sysBP", "cigsPerDay", "glucose"} <= listed_columns("framingham.csv", "TenYearCHD")


def test_of_a_rule_and_its_mirror_image_the_one_for_the_event_is_listed():
    frame = flags_table(0, 4000, three_factors)
    shortlist = shortlist_of(mine(frame, {"algorithm": "apriori", "outcome": {"column": "y"}, "min_patients": 30}))
    assert sorted(rule["text"] for rule in shortlist) == ["a = 1 => y = 1", "b = 1 => y = 1", "c = 0 => y = 1"]


def test_findings_from_the_columns_cannot_obey_constraints():
    spec = PLANTED_JOB | {"shortlist_from": "columns", "constraints": {"antecedent": {"never": ["a"]}}}
    with pytest.raises(InputError, match="constraints"):
        mine(flags_table(0, 400, three_factors), spec)


def with_event_rates(rates, seed, **columns):
    return pl.DataFrame(columns | {"y": (np.random.default_rng(seed).random(len(rates)) < rates).astype(int)})


def test_a_rare_top_grade_is_a_factor_and_not_a_mild_trend():
    killip = np.append(np.full(30, 4), np.arange(1470) % 3 + 1)
    frame = with_event_rates(np.where(killip == 4, 0.8, 0.13), 0, killip=killip)
    assert antecedents(shortlist_of(mine(frame, PLANTED_JOB))) == ["killip >= 4"]


@pytest.mark.parametrize("slope", [0, 0.4])
def test_a_leap_in_a_far_tail_has_a_finding_of_its_own(slope):
    random = np.random.default_rng(0)
    lab = np.append(random.uniform(6, 7, 100), random.normal(4.2, 0.4, 7900)).round(1)
    frame = with_event_rates(np.where(lab >= 6, 0.85, expit(-2.2 + slope * (lab - 4.2) / 0.4)), 1, lab=lab)
    rates = [rule["finding"]["rate_in_new_patients"]["value"] for rule in shortlist_of(mine(frame, PLANTED_JOB))]
    assert max(rates) > 0.75
    assert len(rates) == (2 if slope else 1)


def test_a_small_table_lists_a_strong_level_of_under_twenty_patients():
    unconscious = np.arange(200) < 15
    frame = with_event_rates(np.where(unconscious, 0.9, 0.15), 0, unconscious=unconscious.astype(int))
    assert antecedents(shortlist_of(mine(frame, PLANTED_JOB))) == ["unconscious = 1"]


def test_where_gaps_mean_no_a_finding_is_not_swapped_for_its_opposite():
    level = np.arange(3000) % 3
    # Only `a = 1` is special: the patients with a gap are like those with 0.
    frame = with_event_rates(np.where(level == 1, 0.1, 0.3), 0, a=pl.Series(level).replace(2, None))
    (rule,) = shortlist_of(mine(frame, PLANTED_JOB | {"missing": "absent"}))
    assert antecedents([rule]) == ["a = 0"]
    fit = logit_on_rules(frame.fill_null(2), [rule])
    assert np.log(rule["finding"]["p_adjusted"]) == pytest.approx(np.log(fit.llr_pvalue), abs=2)


def test_with_shuffles_a_job_has_findings_only_if_a_rule_is_significant():
    found = {"holm": 0, "permutation": 0}
    for seed in range(6):
        frame, _ = additive_table(seed, 300)
        for correction in found:
            spec = PLANTED_JOB | {"correction": correction, "permutations": 39, "resamples": 0}
            mined_alone = mine(frame, spec | {"review": False}).summary["funnel"]["significant"]
            found[correction] += not mined_alone and mine(frame, spec).summary["funnel"]["shortlist"] > 0
    assert found["permutation"] == 0 < found["holm"]
