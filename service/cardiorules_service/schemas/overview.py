"""A rule set's baseline characteristics and calibration."""

from marshmallow import Schema, fields

from cardiorules.study.fields import Scalar, about
from cardiorules_service.schemas.common import count, interval, many, number, one, text

_DIFFERENCE = "With two classes: the first one's mean or share less the second's, over their pooled standard deviation."


class BaselineGroupSchema(Schema):
    label = count("The class's position in the rule set's `cohort.classes`. null for all rows.", nullable=True)
    patients = count()


class BaselineSpreadSchema(Schema):
    mean = number(nullable=False)
    sd = number(nullable=False)
    quartiles = fields.List(
        fields.Float(), required=True, allow_none=True, **about("Only for a skewed column, and 20 values or more.")
    )


class BaselineLevelSchema(Schema):
    value = Scalar(required=True, allow_none=True, **about("null for all the levels that are not named."))
    patients = many(fields.Integer())
    difference = number(_DIFFERENCE)


class CharacteristicSchema(Schema):
    """`known`, `spreads` and a level's `patients` have an entry for each of the `groups`."""

    column = text()
    type = text(choices=["numbers", "levels", "items"])
    known = many(fields.Integer(), "The patients with a value.")
    spreads = many(fields.Nested(BaselineSpreadSchema, allow_none=True), "For `numbers`. null for fewer than 5 values.")
    difference = number(_DIFFERENCE)
    levels = many(BaselineLevelSchema, "Plain answers such as yes, or else the ten commonest of 5 patients or more.")


class BaselineSchema(Schema):
    groups = many(BaselineGroupSchema, "All rows and then, of up to six classes, each one with the event first.")
    columns = many(CharacteristicSchema, "Up to 40. No identifier, date or free text is among them.")
    more_columns = count("Those for which there was no room.")


class RiskGroupSchema(Schema):
    patients = count()
    events = count()
    predicted = number("The mean.", nullable=False)
    observed = number("The rate or, with `outcome.time`, the risk at the horizon.")
    interval = interval("Of `observed`.")


class CalibrationSchema(Schema):
    """On the held-out rows, if there are any."""

    of = text("The risk score, or the `additive` classifier's points.", choices=["score", "points"])
    label = count("The predicted class's position in the rule set's `cohort.classes`.")
    c_statistic = number("null with `outcome.time`.")
    groups = many(RiskGroupSchema, "Up to ten, from low risk to high, each of 20 patients or more.")


class OverviewSchema(Schema):
    baseline = one(BaselineSchema)
    calibration = many(CalibrationSchema)
