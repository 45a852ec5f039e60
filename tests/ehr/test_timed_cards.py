"""With follow-up, matches and cards quote the risk at the horizon, and never a share of events."""

import pytest
from lifelines import KaplanMeierFitter

from cardiorules.results.wording import cards as wording
from tests.ehr.patients import man
from tests.ehr.test_cds import cards
from tests.ehr.test_matching import publish
from tests.support import condition

TIMED = {"column": "chd", "value": 1, "time": "followup_years", "horizon": 5}
HIGH_PRESSURE = [{"antecedent": [condition("sbp", ">=", 140)]}]


def risk_at_five_years(patients):
    return 1 - KaplanMeierFitter().fit(patients["followup_years"], patients["chd"]).predict(5)


def test_a_match_and_a_card_give_the_risk_at_the_horizon(local, cohort):
    ruleset = local.mine(cohort, algorithm="given", rules=HIGH_PRESSURE, outcome=TIMED, resamples=0)
    risk = risk_at_five_years(cohort.filter(cohort["sbp"] >= 140))
    others = risk_at_five_years(cohort.filter(cohort["sbp"] < 140))

    (rule,) = local.post(f"/v1/rulesets/{ruleset['id']}/matches", {"records": [{"sbp": 150}]})["items"][0]["matched"]
    assert rule["confidence"] is None
    assert (rule["survival"]["risk"], rule["survival"]["others"]) == pytest.approx((risk, others))

    publish(local, ruleset)
    (card,) = cards(local, man(), "chd")
    assert f"Risk by 5 years: {risk:.1%} " in card["detail"]
    assert f"against {others:.1%} in the others" in card["detail"]
    assert f"{rule['counts']['n11']} of" not in card["detail"]


def test_held_out_shares_are_not_quoted_either(local, cohort):
    ruleset = local.mine(cohort, algorithm="given", rules=HIGH_PRESSURE, outcome=TIMED, holdout=0.5)
    (rule,) = local.post(f"/v1/rulesets/{ruleset['id']}/matches", {"records": [{"sbp": 150}]})["items"][0]["matched"]
    assert (rule["holdout"]["confidence"], rule["holdout"]["effect"]["measure"]) == (None, "hazard_ratio")
    assert rule["finding"]["rate_in_new_patients"]["value"] == pytest.approx(rule["survival"]["risk"])


def test_a_rule_is_worded_once_however_many_cards_show_it(local, cohort, monkeypatch):
    worded = []
    figures = wording.figures
    monkeypatch.setattr(wording, "figures", lambda rule, study: worded.append(rule["id"]) or figures(rule, study))
    publish(local, local.mine(cohort, algorithm="given", rules=HIGH_PRESSURE, outcome=TIMED, resamples=0))
    first, second = (cards(local, man(), "chd")[0]["detail"] for _ in range(2))
    assert (first, len(worded)) == (second, 1)
