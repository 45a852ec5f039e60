"""Fisher's exact test in logarithms, so that it neither underflows nor costs more than the search."""

import math

import numpy as np

from cardiorules.runtime.arrays import Floats, Ints
from cardiorules.runtime.compiled import kernel, lean

_NEGLIGIBLE = 1e-13
# ln k! - (k ln k - k + ln(2 pi k) / 2), for counts too small for Stirling's series. An empty cell has no term.
_STIRLING_ERRORS = np.array(
    [0.0] + [math.lgamma(k + 1) - (k * math.log(k) - k + math.log(2 * math.pi * k) / 2) for k in range(1, 64)]
)


@lean
def _stirling_error(count: float) -> float:
    if count < len(_STIRLING_ERRORS):
        return float(_STIRLING_ERRORS[int(count)])
    inverse = 1 / count
    return inverse * (1 / 12 - inverse * inverse * (1 / 360 - inverse * inverse / 1260))


@lean
def half_g_squared(a: float, b: float, c: float, d: float) -> float:
    """The sum of observed x ln(observed / expected) over the cells a = n11, b = n10, c = n01, d = n00."""
    excess, total = a * d - b * c, 0.0
    for cell, deviation, row, column in (
        (a, excess, a + b, a + c),
        (b, -excess, a + b, b + d),
        (c, -excess, c + d, a + c),
        (d, excess, c + d, b + d),
    ):
        if cell > 0:
            total += cell * math.log1p(deviation / (row * column))
    return total


@lean
def _log_far_tail(a: float, b: float, c: float, d: float) -> float:
    """ln P(K >= a) where a is above its mean, so that the terms only shrink."""
    n = a + b + c + d
    # Factorials in Stirling's form: their large parts cancel exactly, which differences of lgamma do not.
    corrections, spread = -_stirling_error(n), 1 / (2 * math.pi * n)
    for margin, cell in ((a + b, a), (c + d, d), (a + c, c), (b + d, b)):
        corrections += _stirling_error(margin) - _stirling_error(cell)
        spread *= margin / cell if cell > 0 else 2 * math.pi * margin
    log_first = corrections - half_g_squared(a, b, c, d)
    term, total = 1.0, 1.0
    while term > _NEGLIGIBLE and b > 0 and c > 0:
        # Two terms a division.
        gain, next_gain = b * c, (b - 1) * (c - 1)
        loss, next_loss = (a + 1) * (d + 1), (a + 2) * (d + 2)
        scale = gain / (loss * next_loss)
        total += term * (scale * (next_loss + next_gain))
        term *= scale * next_gain
        a, b, c, d = a + 2, b - 2, c - 2, d + 2
    return log_first + math.log(total * math.sqrt(spread))


@lean
def log_p_value(a: float, b: float, c: float, d: float) -> float:
    """ln of the chance of a or more events among the covered rows, with all margins fixed."""
    if a == 0 or d == 0:
        return 0.0
    if a * d > b * c:
        return min(_log_far_tail(a, b, c, d), 0.0)
    return math.log1p(-math.exp(_log_far_tail(b + 1, a - 1, d - 1, c + 1)))


@kernel
def log_p_values(n11: Ints, n10: Ints, n01: Ints, n00: Ints) -> Floats:
    result = np.empty(len(n11))
    for rule in range(len(n11)):
        result[rule] = log_p_value(float(n11[rule]), float(n10[rule]), float(n01[rule]), float(n00[rule]))
    return result


@kernel
def chance_quantiles(covered: Ints, events: Ints, n: Ints) -> Ints:
    """The 0.99 quantile of n11 under independence."""
    result = np.empty(len(n), np.int64)
    limit = math.log(0.01) + 1e-12
    for rule in range(len(n)):
        drawn, marked, rows = float(covered[rule]), float(events[rule]), float(n[rule])
        share, most, least = marked / max(rows, 1), min(drawn, marked), max(drawn + marked - rows, 0)
        guess = drawn * share + 2.326 * math.sqrt(drawn * share * (1 - share) * (rows - drawn) / max(rows, 1))
        k = min(max(float(round(guess)), least), most)
        while k < most and log_p_value(k + 1, drawn - k - 1, marked - k - 1, rows - drawn - marked + k + 1) > limit:
            k += 1
        while k > least and log_p_value(k, drawn - k, marked - k, rows - drawn - marked + k) <= limit:
            k -= 1
        result[rule] = int(k)
    return result
