"""A made-up cohort for the demo and the manual. No row is a real person."""

import numpy as np
import polars as pl

from cardiorules.clinical.models import MODELS

_SITES = ("north", "south", "west")
_LONGEST_YEARS = 10


def synthetic_cohort(patients: int = 6000, seed: int = 0) -> pl.DataFrame:
    """A table of made-up patients, with the outcome `chd`.

    Events follow the Framingham risk, plus two findings that the score cannot know: smokers with a family history, and
    diabetes with poor kidney function. `followup_years` runs to the event, to death from another cause (`died`), or
    to the last visit. The three sites differ only by chance.

    Args:
        patients: The number of rows.
        seed: The seed of the random draws.
    """
    random = np.random.default_rng(seed)

    def normal(mean: float | np.ndarray, deviation: float, low: float, high: float, decimals: int = 0) -> np.ndarray:
        return np.asarray(random.normal(mean, deviation, patients).clip(low, high).round(decimals))

    def flag(chance: float | np.ndarray) -> np.ndarray:
        return (random.random(patients) < chance).astype(np.int64)

    male = flag(0.5)
    age = normal(54, 10, 30, 74)
    bmi = normal(27, 4, 17, 45, decimals=1)
    sbp = normal(130 + 0.6 * (age - 54) + 0.9 * (bmi - 27), 16, 90, 200)
    columns = {
        "age": age,
        "bmi": bmi,
        "sbp": sbp,
        "treated_bp": flag(np.where(sbp >= 140, 0.4, 0.1)),
        "total_cholesterol": normal(210, 38, 110, 380),
        "hdl": normal(57 - 10 * male, 12, 22, 100),
        "smoker": flag(0.25),
        "diabetes": flag(np.where(bmi >= 30, 0.25, 0.1)),
        "family_history": flag(0.25),
        "egfr": normal(82 - 0.6 * (age - 54), 18, 15, 130),
    }
    framingham_risk = MODELS["dagostino2008_lipid"].risks(columns | {"sex": male}, years=10)
    smokes_with_history = columns["smoker"] * columns["family_history"]
    diabetic_with_poor_kidneys = columns["diabetes"] * (columns["egfr"] < 70)
    added_risk = 0.3 * smokes_with_history + 0.3 * diabetic_with_poor_kidneys
    risk = 0.55 * framingham_risk + added_risk
    had_event = flag(risk)
    hdl_is_measured = pl.Series(flag(0.95) == 1)

    frame = pl.DataFrame({"sex": np.where(male, "male", "female"), **columns, "chd": had_event})
    frame = frame.with_columns(pl.exclude("sex", "bmi").cast(pl.Int64))
    frame = frame.with_columns(pl.when(hdl_is_measured).then("hdl"))

    years, died = _follow_up(had_event == 1, risk, age, random)
    site = pl.Series(random.choice(_SITES, patients, p=[0.4, 0.3, 0.3]))
    return frame.select(pl.exclude("chd"), site=site, followup_years=years, died=died, chd="chd")


def _follow_up(
    had_event: np.ndarray, risk: np.ndarray, age: np.ndarray, random: np.random.Generator
) -> tuple[pl.Series, pl.Series]:
    """Each patient's years of follow-up, and whether a death from another cause ended them."""
    patients = len(age)
    # Under a constant hazard, the events of those at high risk come a little sooner.
    risk = risk.clip(0.01, 0.95)
    to_event = _LONGEST_YEARS * np.log1p(-risk * random.random(patients)) / np.log1p(-risk)
    to_death = random.exponential(150 * np.exp(-0.08 * (age - 54)))
    to_last_visit = np.minimum(random.exponential(30, patients), _LONGEST_YEARS)
    years = np.where(had_event, to_event, np.minimum(to_death, to_last_visit))
    died = ~had_event & (to_death < to_last_visit)
    return pl.Series(np.ceil(100 * years) / 100), pl.Series(died.astype(np.int64))
