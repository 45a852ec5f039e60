"""A made-up cohort for the demo and the manual. No row is a real person."""

import numpy as np
import polars as pl

from cardiorules.clinical.models import MODELS


def synthetic_cohort(patients: int = 6000, seed: int = 0) -> pl.DataFrame:
    """A table of made-up patients, with the outcome `chd`.

    Events follow the Framingham risk, plus two findings that the score cannot know: smokers with a family history, and
    diabetes with poor kidney function.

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
    had_event = flag(0.55 * framingham_risk + added_risk)
    hdl_is_measured = pl.Series(flag(0.95) == 1)

    frame = pl.DataFrame({"sex": np.where(male, "male", "female"), **columns, "chd": had_event})
    frame = frame.with_columns(pl.exclude("sex", "bmi").cast(pl.Int64))
    return frame.with_columns(pl.when(hdl_is_measured).then("hdl"))
