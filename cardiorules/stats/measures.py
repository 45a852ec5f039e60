"""The registry of measures. Responses, sorting, filters, the contract and the manual all come from it.

Formulas use a = n11, b = n10, c = n01, d = n00, A = a + b and B = a + c. A prime marks the rest.
In the functions, `t` is that two-by-two table for many rules at once.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf
from typing import Literal

import numpy as np
from scipy.special import entr, rel_entr

from cardiorules.errors import InputError, suggestion
from cardiorules.rules.counts import Counts
from cardiorules.runtime.arrays import Array, Floats, group_rows
from cardiorules.runtime.values import Json
from cardiorules.stats.fisher import chance_quantiles, log_p_values


@dataclass(frozen=True)
class Measure:
    """A figure that follows from a rule's counts."""

    name: str
    formula: str
    range: tuple[float, float]
    meaning: str
    function: Callable[[Counts], Array]
    direction: Literal["higher", "lower", "none"] = "higher"
    """Which way is stronger."""
    synonyms: tuple[str, ...] = ()
    is_costly: bool = False
    """Whether it sums a hypergeometric tail."""
    needs_subrules: bool = False
    """Whether it compares the rule with shorter ones, so that the four counts are not enough."""

    def of(self, counts: Counts) -> Floats:
        """The measure of each rule. It is infinite where a quotient is, and NaN where it is undefined."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.asarray(self.function(counts), np.float64)

    def to_json(self) -> Json:
        """The measure as `/v1/measures` lists it."""
        return {
            "name": self.name,
            "formula": self.formula,
            "range": [None if np.isinf(end) else end for end in self.range],
            "direction": self.direction,
            "meaning": self.meaning,
            "synonyms": self.synonyms,
        }


def _information(t: Counts, cell: Array, row: Array, column: Array) -> Array:
    return np.asarray(rel_entr(cell / t.n, row * column / t.n**2))


def _j_measure(t: Counts) -> Array:
    nats = _information(t, t.n11, t.covered, t.events) + _information(t, t.n10, t.covered, t.non_events)
    return np.asarray(np.maximum(nats, 0))


def _mutual_information(t: Counts) -> Array:
    rest = _information(t, t.n01, t.uncovered, t.events) + _information(t, t.n00, t.uncovered, t.non_events)
    least = np.minimum(entr(t.covered / t.n) + entr(t.uncovered / t.n), entr(t.events / t.n) + entr(t.non_events / t.n))
    return np.where(least > 0, np.clip((_j_measure(t) + rest) / least, 0, 1), np.nan)


def _collective_strength(t: Counts) -> Array:
    agreeing = t.covered * t.events + t.uncovered * t.non_events
    return np.asarray((t.n11 + t.n00) / agreeing * (t.n**2 - agreeing) / (t.n10 + t.n01))


def _linkage(t: Counts) -> Array:
    room = np.where(t.determinant > 0, np.minimum(t.n10, t.n01), np.minimum(t.n11, t.n00))
    return np.asarray(np.abs(t.determinant) / (np.abs(t.determinant) + t.n * room))


def _standard_lift(t: Counts) -> Array:
    least = np.maximum(t.covered + t.events - t.n, 1)
    most = np.minimum(t.covered, t.events)
    position = np.where(most > 0, (t.n11 - least) / (most - least), np.nan)
    return np.where((least == most) & (t.n11 == most), 1, position)


def _yule_y(t: Counts) -> Array:
    concordant = np.sqrt(t.n11 * t.n00)
    discordant = np.sqrt(t.n10 * t.n01)
    return np.asarray((concordant - discordant) / (concordant + discordant))


def _log_p(t: Counts) -> Array:
    groups, firsts = group_rows(*t.cells)
    return log_p_values(*t.take(firsts).cells)[groups]


def _hyper_lift(t: Counts) -> Array:
    groups, firsts = group_rows(t.covered, t.events, t.n)
    return t.n11 / chance_quantiles(t.covered[firsts], t.events[firsts], t.n[firsts])[groups]


def _best_subrule(t: Counts) -> Array:
    return np.full(len(t.n11), np.nan) if t.best_subrule_confidence is None else t.best_subrule_confidence


def _growth_gain(t: Counts) -> Array:
    confidence = t.n11 / t.covered
    best = _best_subrule(t)
    gain = (confidence / (1 - confidence) - best / (1 - best)) * t.non_events / t.events
    return np.where(confidence == best, 0, gain)


_SHARE = (0, 1)
_SIGNED = (-1, 1)
_RATIO = (0, inf)
_UP_TO_ONE = (-inf, 1)
_ANY = (-inf, inf)

# fmt: off
_BASIC = [
    Measure("support", "a / n", _SHARE, "Share of all patients who meet the conditions and have the outcome.",
            lambda t: t.n11 / t.n),
    Measure("confidence", "a / A", _SHARE, "Outcome rate among covered patients: the positive predictive value.",
            lambda t: t.n11 / t.covered),
    Measure("coverage", "A / n", _SHARE, "Share of all patients who meet the conditions.",
            lambda t: t.covered / t.n),
    Measure("prevalence", "B / n", _SHARE, "Outcome rate among all patients.",
            lambda t: t.events / t.n, "none", ("rhs_support",)),
    Measure("recall", "a / B", _SHARE, "Share of patients with the outcome whom the rule covers.",
            lambda t: t.n11 / t.events, synonyms=("sensitivity",)),
    Measure("rule_specificity", "d / A'", _SHARE,
            "Share of uncovered patients without the outcome: the negative predictive value.",
            lambda t: t.n00 / t.uncovered),
    Measure("accuracy", "(a + d) / n", _SHARE, "Share of patients whom the rule classifies correctly.",
            lambda t: (t.n11 + t.n00) / t.n, synonyms=("causal_support", "casual_support")),
    Measure("lift", "na / (AB)", _RATIO, "Confidence as a multiple of prevalence.",
            lambda t: t.n * t.n11 / (t.covered * t.events)),
    Measure("conditional_leverage", "a / A - AB / n^2", _SIGNED,
            "Confidence less the support expected by chance. It is not 0 under independence.",
            lambda t: t.n11 / t.covered - t.covered * t.events / t.n**2),
    Measure("added_value", "a / A - B / n", _SIGNED, "Confidence less prevalence.",
            lambda t: t.determinant / (t.covered * t.n), synonyms=("centered_confidence",)),
    Measure("relative_risk", "(a / A) / (c / A')", _RATIO,
            "Outcome rate among covered patients as a multiple of the rate among the others.",
            lambda t: t.n11 * t.uncovered / (t.covered * t.n01)),
    Measure("odds_ratio", "ad / (bc)", _RATIO,
            "Odds of the outcome among covered patients as a multiple of the odds among the others.",
            lambda t: t.n11 * t.n00 / (t.n10 * t.n01)),
    Measure("conviction", "AB' / (nb)", _RATIO, "Exceptions expected by chance, as a multiple of those seen.",
            lambda t: t.covered * t.non_events / (t.n * t.n10)),
]
_OTHERS = [
    Measure("leverage", "a / n - AB / n^2", (-0.25, 0.25), "Support less the support expected by chance.",
            lambda t: t.determinant / t.n**2, synonyms=("wracc",)),
    Measure("diagnostic_specificity", "d / B'", _SHARE, "Share of patients without the outcome who are not covered.",
            lambda t: t.n00 / t.non_events),
    Measure("causal_confidence", "(a / A + d / B') / 2", _SHARE,
            "Mean confidence of the rule and its contrapositive. It shows nothing about causes.",
            lambda t: (t.n11 / t.covered + t.n00 / t.non_events) / 2, synonyms=("casual_confidence",)),
    Measure("boost", "confidence / highest confidence of a sub-rule", _RATIO,
            "Confidence as a multiple of the best that fewer of the conditions, or none, reach.",
            lambda t: t.n11 / t.covered / _best_subrule(t), synonyms=("lic",), needs_subrules=True),
    Measure("certainty", "(a / A - B / n) / (1 - B / n)", _UP_TO_ONE,
            "How much of the way from prevalence to certainty the rule goes.",
            lambda t: t.determinant / (t.covered * t.non_events)),
    Measure("chi_squared", "n (ad - bc)^2 / (AA'BB')", _RATIO,
            "Pearson's statistic, without continuity correction. Large in either direction.",
            lambda t: np.square(t.determinant, dtype=np.float64) * t.n / t.margins, synonyms=("chi_square",)),
    Measure("collective_strength", "(a + d)(n^2 - AB - A'B') / ((AB + A'B')(b + c))", _RATIO,
            "Odds that conditions and outcome agree, as a multiple of those odds by chance.", _collective_strength),
    Measure("confirmed_confidence", "(a - b) / A", _SIGNED, "Confidence less the rate of exceptions.",
            lambda t: (t.n11 - t.n10) / t.covered),
    Measure("cosine", "a / sqrt(AB)", _SHARE, "Geometric mean of confidence and recall.",
            lambda t: t.n11 / np.sqrt(t.covered * t.events)),
    Measure("count", "a", _RATIO, "Patients who meet the conditions and have the outcome.", lambda t: t.n11),
    Measure("counterexample", "(a - b) / a", _UP_TO_ONE, "One less the exceptions for each confirming patient.",
            lambda t: (t.n11 - t.n10) / t.n11),
    Measure("doc", "a / A - c / A'", _SIGNED, "Difference of confidence: the absolute risk difference.",
            lambda t: t.determinant / (t.covered * t.uncovered), synonyms=("risk_difference",)),
    Measure("fishers_exact_test", "P(K >= a), K hypergeometric", _SHARE,
            "One-sided p-value on the mined rows, uncorrected. Judge by `significance` instead.",
            lambda t: np.exp(_log_p(t)), "lower", is_costly=True),
    Measure("gini", "2 (ad - bc)^2 / (n^2 AA')", (0, 0.5), "Fall in Gini impurity from splitting on the conditions.",
            lambda t: 2 * (t.determinant / t.n) ** 2 / (t.covered * t.uncovered)),
    Measure("growth_rate", "(a / B) / (b / B')", _RATIO,
            "Support among patients with the outcome as a multiple of support among the rest: the likelihood ratio.",
            lambda t: t.n11 * t.non_events / (t.events * t.n10), synonyms=("positive_likelihood_ratio",)),
    Measure("growth_rate_improvement", "growth rate - highest growth rate of a sub-rule", _ANY,
            "Growth rate gained over the best that fewer of the conditions, or none, reach.", _growth_gain,
            needs_subrules=True),
    Measure("hyper_confidence", "P(K < a)", _SHARE, "Chance of fewer events under independence.",
            lambda t: 0 - np.expm1(_log_p(t)), is_costly=True),
    Measure("hyper_lift", "a / (0.99 quantile of K)", _RATIO, "Lift against what chance rarely exceeds.", _hyper_lift,
            is_costly=True),
    Measure("imbalance", "abs(A - B) / (a + b + c)", _SHARE, "How unequal coverage and prevalence are.",
            lambda t: np.abs(t.covered - t.events) / (t.covered + t.n01), "none"),
    Measure("implication_index", "(b - AB' / n) / sqrt(AB' / n)", _ANY, "Standardised excess of exceptions.",
            lambda t: -t.determinant / t.n / np.sqrt(t.covered * t.non_events / t.n), "lower"),
    Measure("importance", "log10(((a + 1) / (A + 2)) / ((c + 1) / (A' + 2)))", _ANY, "Smoothed log relative risk.",
            lambda t: np.log10((t.n11 + 1) * (t.uncovered + 2) / ((t.covered + 2) * (t.n01 + 1)))),
    Measure("improvement", "confidence - highest confidence of a sub-rule", _SIGNED,
            "Confidence gained over the best that fewer of the conditions, or none, reach.",
            lambda t: t.n11 / t.covered - _best_subrule(t), needs_subrules=True),
    Measure("j_measure", "(a / n) ln(na / (AB)) + (b / n) ln(nb / (AB'))", _SHARE,
            "Information, in nats, that meeting the conditions gives about the outcome.", _j_measure),
    Measure("jaccard", "a / (a + b + c)", _SHARE, "Overlap of covered patients and patients with the outcome.",
            lambda t: t.n11 / (t.covered + t.n01)),
    Measure("kappa", "2 (ad - bc) / (AB' + A'B)", _SIGNED, "Cohen's agreement beyond chance.",
            lambda t: 2 * t.determinant / (t.covered * t.non_events + t.uncovered * t.events)),
    Measure("kulczynski", "(a / A + a / B) / 2", _SHARE, "Mean of confidence and recall.",
            lambda t: (t.n11 / t.covered + t.n11 / t.events) / 2),
    Measure("lambda", "(max(a, b) + max(c, d) - max(B, B')) / min(B, B')", _SHARE,
            "Goodman and Kruskal's share of prediction errors that the conditions remove.",
            lambda t: 1 - (np.minimum(t.n11, t.n10) + np.minimum(t.n01, t.n00)) / np.minimum(t.events, t.non_events)),
    Measure("laplace", "(a + 1) / (A + 2)", _SHARE, "Confidence drawn towards a half when few are covered.",
            lambda t: (t.n11 + 1) / (t.covered + 2)),
    Measure("least_contradiction", "(a - b) / B", _UP_TO_ONE, "Confirming patients less exceptions, for each event.",
            lambda t: (t.n11 - t.n10) / t.events),
    Measure("lerman", "(a - AB / n) / sqrt(AB / n)", _ANY, "Standardised excess of confirming patients.",
            lambda t: t.determinant / t.n / np.sqrt(t.covered * t.events / t.n)),
    Measure("maxconfidence", "max(a / A, a / B)", _SHARE, "The larger of confidence and recall.",
            lambda t: t.n11 / np.minimum(t.covered, t.events)),
    Measure("mutual_information", "I(A; B) / min(H(A), H(B))", _SHARE,
            "Information shared by conditions and outcome, as a share of the most possible.", _mutual_information),
    Measure("phi", "(ad - bc) / sqrt(AA'BB')", _SIGNED, "Correlation of conditions and outcome.",
            lambda t: t.determinant / np.sqrt(t.margins)),
    Measure("ralambondrainy", "b / n", _SHARE, "Share of all patients who are exceptions.",
            lambda t: t.n10 / t.n, "lower"),
    Measure("rld", "D / (D + min(b, c)) if D > 0, else D / (D - min(a, d)); D = (ad - bc) / n", _SHARE,
            "Relative linkage disequilibrium: dependence in either direction, as a share of the most possible.",
            _linkage),
    Measure("rule_power_factor", "a^2 / (nA)", _SHARE, "Support times confidence.",
            lambda t: t.n11**2 / (t.n * t.covered)),
    Measure("sebag", "a / b", _RATIO, "Confirming patients for each exception.", lambda t: t.n11 / t.n10),
    Measure("std_lift", "(a - L) / (min(A, B) - L); L = max(A + B - n, 1)", _UP_TO_ONE,
            "Where lift lies between the least and the most that the margins allow. Negative only when a = 0.",
            _standard_lift),
    Measure("varying_liaison", "na / (AB) - 1", (-1, inf), "Lift less one.",
            lambda t: t.determinant / (t.covered * t.events)),
    Measure("yule_q", "(ad - bc) / (ad + bc)", _SIGNED, "The odds ratio on a scale from -1 to 1.",
            lambda t: t.determinant / (t.n11 * t.n00 + t.n10 * t.n01)),
    Measure("yule_y", "(sqrt(ad) - sqrt(bc)) / (sqrt(ad) + sqrt(bc))", _SIGNED,
            "The root of the odds ratio on a scale from -1 to 1.", _yule_y),
]
# fmt: on

MEASURES = {measure.name: measure for measure in _BASIC + _OTHERS}
BASIC_MEASURES = tuple(measure.name for measure in _BASIC)
"""The thirteen of Koumparou's thesis."""
BY_ANY_NAME = {name: measure for measure in MEASURES.values() for name in (measure.name, *measure.synonyms)}


def find_measure(name: str, field: str) -> Measure:
    """The measure with this name or synonym. `field` is where the request named it, for the error."""
    if name == "specificity":
        raise InputError(field, "`specificity` has two meanings. Choose rule_specificity or diagnostic_specificity.")
    if name not in BY_ANY_NAME:
        raise InputError(field, f"There is no measure {name!r}. {suggestion(name, MEASURES)}")
    return BY_ANY_NAME[name]
