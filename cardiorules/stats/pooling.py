"""Estimates from tables with their gaps filled. Several completions are pooled by Rubin's rules."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit, stdtr, stdtrit

from cardiorules.rules.counts import CELLS, Counts
from cardiorules.runtime.arrays import Array, Floats


def filled_columns(completions: Sequence[Counts]) -> dict[str, Array]:
    """One completion gets no interval: it would treat its guesses as measurements."""
    cells = np.array([counts.cells for counts in completions], np.float64).transpose(1, 0, 2)
    columns = {f"filled_{name}": cell.mean(axis=0) for name, cell in zip(CELLS, cells, strict=True)}
    with np.errstate(invalid="ignore"):
        columns["filled_confidence"] = columns["filled_n11"] / (columns["filled_n11"] + columns["filled_n10"])
    if len(completions) == 1:
        return columns
    a, b, c, d = cells + 0.5 * (cells.min(axis=0) == 0)
    log_odds, margin, _, _ = rubin(np.log(a / b), 1 / a + 1 / b)
    columns |= {"filled_confidence_low": expit(log_odds - margin), "filled_confidence_high": expit(log_odds + margin)}
    log_ratio, margin, p, lost = rubin(np.log(a * d / (b * c)), 1 / a + 1 / b + 1 / c + 1 / d)
    return columns | {
        "filled_odds_ratio": np.exp(log_ratio),
        "filled_odds_ratio_low": np.exp(log_ratio - margin),
        "filled_odds_ratio_high": np.exp(log_ratio + margin),
        "filled_p_value": p,
        "filled_missing_information": lost,
    }


def rubin(estimates: Floats, variances: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """From a row a completion: the estimate, its 95% margin, its one-sided p, and the variance's share due to gaps."""
    count, estimate = len(estimates), estimates.mean(axis=0)
    between = (1 + 1 / count) * estimates.var(axis=0, ddof=1)
    total = variances.mean(axis=0) + between
    freedom = (count - 1) / np.maximum(between / total, 1e-4) ** 2
    return (
        estimate,
        stdtrit(freedom, 0.975) * np.sqrt(total),
        stdtr(freedom, -estimate / np.sqrt(total)),
        between / total,
    )
