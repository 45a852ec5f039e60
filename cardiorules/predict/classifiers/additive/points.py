"""A table of points for one class: what each term scores, and the risk that goes with a total."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypedDict

import numpy as np
from scipy.special import expit

from cardiorules.review.findings.terms import Term, TermValues
from cardiorules.rules.conditions import Condition
from cardiorules.runtime.arrays import Array, Floats, Ints
from cardiorules.runtime.values import Json, Value, plain_number

POINTS_A_DOUBLING = 10
LOG_ODDS_A_POINT = math.log(2) / POINTS_A_DOUBLING
_POINTS_BETWEEN_LISTED_TOTALS = 5


class Scale(NamedTuple):
    """How a numeric column is counted in steps: from `low`, and no further than `high`."""

    column: str
    low: float
    high: float
    step: float

    def steps(self, values: Floats) -> Floats:
        """How many steps each value is above `low`; NaN where it is unknown."""
        return np.asarray((values.clip(self.low, self.high) - self.low) / self.step)


@dataclass(frozen=True)
class PointsTerm:
    """A line of the table: points for meeting some conditions, or for each step along a scale.

    A patient's *amount* of a term is 1 or 0 for conditions, the steps for a scale, and NaN where it is unknown.
    """

    conditions: tuple[Condition, ...]
    scale: Scale | None
    points: int = 0
    if_unknown: int = 0
    """The mean points of the training patients in whom the term was known."""

    @property
    def text(self) -> str:
        """The term in words."""
        if self.scale is None:
            return " and ".join(condition.text for condition in self.conditions)
        low, high, step = map(plain_number, (self.scale.low, self.scale.high, self.scale.step))
        return f"{self.scale.column}, for each {step} above {low}, up to {high}"

    @property
    def extreme_points(self) -> int:
        """The points of a patient who has as much of the term as can be had."""
        amount = self.scale.steps(np.array([self.scale.high])) if self.scale else np.ones(1)
        return int(self.points_for(amount)[0])

    def amounts_in(self, values: TermValues) -> Floats:
        """The term's amount in each of some rows of a table."""
        if self.scale:
            return self.scale.steps(values.column(self.scale.column, as_numbers=True).values)
        amounts = values.meeting(self.conditions).astype(np.float64)
        might_meet = np.ones(len(amounts), np.bool_)
        for condition in self.conditions:
            gaps = values.gaps(Term((condition,)))
            is_unknown = values.compute(gaps) > 0 if gaps else False
            might_meet &= values.meeting([condition]) | is_unknown
        amounts[might_meet & (amounts == 0)] = np.nan
        return amounts

    def points_for(self, amounts: Floats) -> Ints:
        """The whole points for each of these amounts. A half is rounded away from 0, as a reader would round it."""
        exact = self.points * amounts
        whole = np.sign(exact) * np.floor(np.abs(exact).round(9) + 0.5)
        return np.where(np.isnan(amounts), self.if_unknown, whole).astype(np.int64)

    def to_json(self) -> Json:
        """The term as it is stored and shown."""
        return {
            "text": self.text,
            "conditions": [condition.to_json() for condition in self.conditions],
            "scale": self.scale._asdict() if self.scale else None,
            "points": self.points,
            "if_unknown": self.if_unknown,
        }

    @classmethod
    def from_json(cls, data: Json) -> "PointsTerm":
        """The term that `to_json` gave as `data`."""
        conditions = tuple(map(Condition.from_json, data["conditions"]))
        scale = Scale(**data["scale"]) if data["scale"] else None
        return cls(conditions, scale, data["points"], data["if_unknown"])


class RiskAtTotal(TypedDict):
    """A row of the table from points to risk."""

    total: int
    risk: float


# `class` is a keyword, so this one cannot be written as a class.
PointsSummary = TypedDict(
    "PointsSummary", {"class": Value, "terms": list[Json], "even_odds_at": float, "risks": list[RiskAtTotal]}
)


@dataclass(frozen=True)
class PointsTable:
    """The points for one class against the rest. A patient's risk depends on their total alone."""

    label: int
    terms: Sequence[PointsTerm]
    even_odds_at: float
    """The total at which the risk is a half."""

    def totals_in(self, values: TermValues) -> Ints:
        """The total of each of some rows of a table."""
        totals = np.zeros(len(values.rows), np.int64)
        for term in self.terms:
            totals += term.points_for(term.amounts_in(values))
        return totals

    def log_odds_at(self, totals: Array) -> Floats:
        """The log odds of the class at each of these totals."""
        return np.asarray((totals - self.even_odds_at) * LOG_ODDS_A_POINT)

    def summary(self, name: Value) -> PointsSummary:
        """The table as a rule set shows it, for the class of this `name`. Its risks span every possible total."""
        lowest = sum(min(term.extreme_points, 0) for term in self.terms)
        highest = sum(max(term.extreme_points, 0) for term in self.terms)
        spacing = _POINTS_BETWEEN_LISTED_TOTALS
        totals = np.arange(lowest // spacing * spacing, highest + spacing, spacing)
        risks = expit(self.log_odds_at(totals))
        return {
            "class": name,
            "terms": [term.to_json() for term in self.terms],
            "even_odds_at": self.even_odds_at,
            "risks": [
                {"total": total, "risk": risk} for total, risk in zip(totals.tolist(), risks.tolist(), strict=True)
            ],
        }

    def to_json(self) -> Json:
        """The table as it is stored."""
        return {
            "label": self.label,
            "terms": [term.to_json() for term in self.terms],
            "even_odds_at": self.even_odds_at,
        }

    @classmethod
    def from_json(cls, data: Json) -> "PointsTable":
        """The table that `to_json` gave as `data`."""
        return cls(data["label"], [PointsTerm.from_json(term) for term in data["terms"]], data["even_odds_at"])
