"""Fisher's exact test in logarithms, so that it neither underflows nor costs more than the search.

The cells of a rule's two-by-two counts have their textbook letters:

                 event     no event
    covered      a = n11   b = n10
    not covered  c = n01   d = n00
"""

import math

import numpy as np

from cardiorules.runtime.arrays import Floats, Ints
from cardiorules.runtime.compiled import inlined, kernel, lean

# The sum of a tail stops at a term this small, relative to the first.
_NEGLIGIBLE = 1e-13
# The 0.99 quantile of the normal distribution.
_Z99 = 2.326
# ln k! - (k ln k - k + ln(2 pi k) / 2), for counts too small for Stirling's series. An empty cell has no term.
_STIRLING_ERRORS = np.array(
    [0.0] + [math.lgamma(k + 1) - (k * math.log(k) - k + math.log(2 * math.pi * k) / 2) for k in range(1, 64)]
)


@lean
def _stirling_error(count: float) -> float:
    """The amount by which ln(count!) exceeds Stirling's approximation."""
    if count < len(_STIRLING_ERRORS):
        return float(_STIRLING_ERRORS[int(count)])
    inverse = 1 / count
    return inverse * (1 / 12 - inverse * inverse * (1 / 360 - inverse * inverse / 1260))


@lean
def half_g_squared(a: float, b: float, c: float, d: float) -> float:
    """Half the likelihood-ratio statistic: the sum of observed x ln(observed / expected) over the cells a to d."""
    # A cell's observed / expected is 1 + deviation / (row x column), which `log1p` takes without losing digits.
    excess = a * d - b * c
    total = 0.0
    for cell, deviation, row_sum, column_sum in (
        (a, excess, a + b, a + c),
        (b, -excess, a + b, b + d),
        (c, -excess, c + d, a + c),
        (d, excess, c + d, b + d),
    ):
        if cell > 0:
            total += cell * math.log1p(deviation / (row_sum * column_sum))
    return total


@lean
def _log_far_tail(a: float, b: float, c: float, d: float) -> float:
    """The logarithm of the chance of `a` or more, where `a` is above its mean, so that the terms only shrink."""
    # The first term is the chance of exactly `a`. Its factorials are taken in Stirling's form, where their large parts
    # cancel exactly, which differences of lgamma do not. What is left is exp(log_first) x sqrt(under_root).
    n = a + b + c + d
    corrections = -_stirling_error(n)
    under_root = 1 / (2 * math.pi * n)
    for margin, cell in ((a + b, a), (c + d, d), (a + c, c), (b + d, b)):
        corrections += _stirling_error(margin) - _stirling_error(cell)
        under_root *= margin / cell if cell > 0 else 2 * math.pi * margin
    log_first = corrections - half_g_squared(a, b, c, d)

    # Sum the terms relative to the first. Each is the one before times bc / ((a + 1)(d + 1)). Division is slow, so
    # two terms share one.
    term = 1.0
    total = 1.0
    while term > _NEGLIGIBLE and b > 0 and c > 0:
        numerator = b * c
        denominator = (a + 1) * (d + 1)
        next_numerator = (b - 1) * (c - 1)
        next_denominator = (a + 2) * (d + 2)
        scale = numerator / (denominator * next_denominator)
        total += term * (scale * (next_denominator + next_numerator))
        term *= scale * next_numerator
        a += 2
        b -= 2
        c -= 2
        d += 2
    return log_first + math.log(total * math.sqrt(under_root))


@lean
def log_p_value(a: float, b: float, c: float, d: float) -> float:
    """The logarithm of the one-sided p-value of the cells a to d.

    That is the chance of `a` or more events among the covered patients, with all margins fixed.
    """
    if a == 0 or d == 0:
        return 0.0
    if a * d > b * c:
        return min(_log_far_tail(a, b, c, d), 0.0)
    # Fewer than `a` events means more than `b` non-events, which is the far tail once the columns are swapped.
    log_chance_of_fewer = _log_far_tail(b + 1, a - 1, d - 1, c + 1)
    return math.log1p(-math.exp(log_chance_of_fewer))


@kernel
def log_p_values(n11: Ints, n10: Ints, n01: Ints, n00: Ints) -> Floats:
    """The `log_p_value` of each rule, from arrays of the four cells."""
    result = np.empty(len(n11))
    for rule in range(len(n11)):
        result[rule] = log_p_value(float(n11[rule]), float(n10[rule]), float(n01[rule]), float(n00[rule]))
    return result


@kernel
def chance_quantiles(covered: Ints, events: Ints, n: Ints) -> Ints:
    """The 0.99 quantile of each rule's n11, if the rule and the outcome were independent.

    Args:
        covered: By rule: the number of patients that it covers.
        events: By rule: the number of patients with the event.
        n: By rule: the number of patients.
    """
    result = np.empty(len(n), np.int64)
    for rule in range(len(n)):
        result[rule] = int(_chance_quantile(float(covered[rule]), float(events[rule]), float(n[rule])))
    return result


@inlined
def _chance_quantile(covered: float, events: float, n: float) -> float:
    """Guess one quantile from the normal approximation, and then step up or down to the exact one."""
    lowest = max(covered + events - n, 0)
    highest = min(covered, events)
    rate = events / max(n, 1)
    variance = covered * rate * (1 - rate) * (n - covered) / max(n, 1)
    guess = covered * rate + _Z99 * math.sqrt(variance)
    quantile = min(max(float(round(guess)), lowest), highest)

    limit = math.log(0.01) + 1e-12
    while quantile < highest and _log_chance_of_at_least(quantile + 1, covered, events, n) > limit:
        quantile += 1
    while quantile > lowest and _log_chance_of_at_least(quantile, covered, events, n) <= limit:
        quantile -= 1
    return quantile


@inlined
def _log_chance_of_at_least(a: float, covered: float, events: float, n: float) -> float:
    return log_p_value(a, covered - a, events - a, n - covered - events + a)
