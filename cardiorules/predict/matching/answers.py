"""The shape of the answer for one record. These are plain dictionaries, which are sent as JSON as they are."""

from collections.abc import Mapping
from typing import Any, NotRequired, TypedDict

from cardiorules.predict.classifiers.voter import RuleName
from cardiorules.runtime.values import Json, Value

# `class` is a keyword, so this one cannot be written as a class.
Prediction = TypedDict(
    "Prediction",
    {
        "class": Value,
        "score": float,  # The class's share of the votes.
        "missing": list[str],  # The columns whose values could change the prediction.
        "rules": NotRequired[list[RuleName]],  # The strongest deciding rules. A tree has none.
    },
)


class UndecidedRule(RuleName):
    """A rule that a record neither meets nor fails."""

    missing: list[str]
    """The columns that could decide it."""


class Totals(TypedDict):
    """How many rules a record has, including those beyond the limit."""

    matched: int
    undecided: int


class FittingRules(TypedDict):
    """The best rules that fit a record, and the best that might."""

    matched: list[Json]
    undecided: list[UndecidedRule]
    totals: Totals


class Answer(FittingRules):
    """All that is said about one record."""

    unusable: dict[str, str]
    """For each column whose value was taken as unknown, the reason."""
    prediction: Prediction | None
    framingham: Mapping[str, Any]
    eligible: NotRequired[bool | None]
    """Whether the record is in the population, where one was given. None means that this is unknown."""
