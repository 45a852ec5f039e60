"""The shape of the answer for one record. These are plain dictionaries, which are sent as JSON as they are."""

from collections.abc import Mapping
from typing import Any, NotRequired, TypedDict

from cardiorules.predict.classifiers.voter import RuleName
from cardiorules.runtime.values import Json, Value


class TermPoints(TypedDict):
    """What one term of the additive classifier gave a record."""

    text: str
    points: int
    known: bool
    """If not, `points` is the training patients' mean."""


# `class` is a keyword, so these cannot be written as classes.
ClassProbability = TypedDict("ClassProbability", {"class": Value, "probability": float})
RecordPoints = TypedDict("RecordPoints", {"class": Value, "total": int, "terms": list[TermPoints]})
Prediction = TypedDict(
    "Prediction",
    {
        "class": Value,
        "score": float,  # The class's share of the votes, or its probability.
        "missing": list[str],  # The columns whose values could change the prediction.
        "rules": NotRequired[list[RuleName]],  # The strongest deciding rules. Only from a voter.
        "probabilities": NotRequired[list[ClassProbability]],  # These two only from the additive classifier.
        "points": NotRequired[RecordPoints],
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
