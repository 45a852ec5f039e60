"""A job whose shortlist has one finding that holds on the held-out rows, and one that does not."""

import numpy as np
import polars as pl

FAILING_JOB = {"outcome": {"column": "chd", "value": 1}, "holdout": 0.03}
"""So few rows are held out that only a strong effect can show there."""


def one_finding_fails():
    """Patients in whom `sex` has a strong effect, and `sbp`, which has gaps, a weak one."""
    random = np.random.default_rng(0)
    is_male = random.random(3000) < 0.5
    sbp = random.normal(135, 20, 3000).round()
    log_odds = -2.5 + 3 * is_male + 0.015 * (sbp - 135)
    chd = random.random(3000) < 1 / (1 + np.exp(-log_odds))
    sbp[::10] = np.nan
    columns = {"sex": np.where(is_male, "male", "female"), "sbp": sbp, "chd": chd.astype(int)}
    return pl.DataFrame(columns, nan_to_null=True)
