"""The outcome as a job states it: its type, and the schema that loads it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from marshmallow import Schema, ValidationError, fields, post_load, validate

from cardiorules.errors import InputError
from cardiorules.rules.conditions import OPERATORS, Condition
from cardiorules.rules.resolving import resolve_condition
from cardiorules.runtime.values import Json, Value, as_json, plain_number
from cardiorules.study.fields import AnyField, Number, Scalar, about, choice
from cardiorules.tables.table import Table

TIME_UNITS = ("hours", "days", "weeks", "months", "years")
_MOST_PARTS = 20
_ON_ONE_ROW = [op for op in OPERATORS if op != "exists"]


@dataclass(frozen=True)
class OutcomeOption:
    """A column of classes, perhaps with the value that is the event; or conditions, any of which is the event."""

    column: str
    """For conditions, the first one's."""
    value: Value | None = None
    conditions: tuple[Condition, ...] = ()
    times: tuple[str, ...] = ()
    """The column of follow-up time, or one for each of the conditions."""
    horizon: float | None = None
    competing: Condition | None = None
    unit: str | None = None
    """Of the times and the horizon. It serves only to say them."""

    @property
    def event_columns(self) -> list[str]:
        """The columns that say whether the event happened."""
        return list(dict.fromkeys([self.column, *(condition.column for condition in self.conditions)]))

    @property
    def columns(self) -> list[str]:
        """All the columns that it reads. None of them is mined."""
        competing = [self.competing.column] if self.competing else []
        return list(dict.fromkeys([*self.event_columns, *self.times, *competing]))

    def to_json(self) -> Json:
        """The option as a request would give it."""
        stated: Json = {"column": self.column, "value": self.value}
        if len(self.conditions) == 1:
            stated = self.conditions[0].to_json()
        elif self.conditions:
            stated = {"any": as_json(self.conditions)}
        if self.times:
            stated["time"] = self.times[0] if len(self.times) == 1 else list(self.times)
            stated["horizon"] = None if self.horizon is None else plain_number(self.horizon)
            stated["unit"] = self.unit
            stated["competing"] = as_json(self.competing)
        return stated

    def in_the_spelling_of(self, table: Table) -> "OutcomeOption":
        """The same option with its columns and values as the table spells them."""
        places = ["outcome"] if len(self.conditions) == 1 else [f"outcome.any.{at}" for at in range(_MOST_PARTS)]
        conditions = [resolve_condition(one, table, place) for one, place in zip(self.conditions, places, strict=False)]
        return replace(
            self,
            column=conditions[0].column if conditions else table.find(self.column, "outcome.column"),
            conditions=tuple(conditions),
            times=tuple(table.find(name, "outcome.time") for name in self.times),
            competing=self.competing and resolve_condition(self.competing, table, "outcome.competing"),
            unit=self.unit or _unit_named_in(self.times),
        )


def _unit_named_in(names: Sequence[str]) -> str | None:
    """The unit that all these columns' names state, as `followup_years` and `WHFDAYS` do."""
    units = {next((unit for unit in TIME_UNITS if unit in name.casefold()), None) for name in names}
    return units.pop() if len(units) == 1 else None


def outcome_text(stated: Json) -> str:
    """An outcome in a few words, such as `num > 0`. `stated` is as a job's filled-in spec has it."""
    parts = stated.get("any", [stated])
    if parts[0].get("value") is None:
        return str(parts[0]["column"])
    return " or ".join(Condition.from_json({"op": "="} | part).text for part in parts)


class EventSchema(Schema):
    column = fields.String(required=True, **about("The column that records the event."))
    op = choice(*_ON_ONE_ROW, load_default="=", **about("How its cells are set against `value`."))
    value = Scalar(or_list=True, required=True, **about("What marks the event. A list for `in`."))

    @post_load
    def _build(self, data: Json, **_: Any) -> Condition:
        return Condition.from_json(data)


class _Columns(AnyField):
    """A column's name, or a list of names."""

    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> Any:
        names = value if isinstance(value, list) else [value]
        if not names or not all(isinstance(name, str) for name in names):
            raise ValidationError("Give a column's name, or one for each condition of `any`.")
        return tuple(names)


class OutcomeSchema(Schema):
    column = fields.String(**about("Required, unless the outcome is `any`."))
    op = choice(*_ON_ONE_ROW, load_default="=", **about("Makes the outcome a condition, such as `num > 0`."))
    value = Scalar(
        or_list=True, load_default=None, **about("This value against the rest. Without it, rules for every class.")
    )
    any = fields.List(
        fields.Nested(EventSchema),
        validate=validate.Length(1, _MOST_PARTS),
        **about("A composite, in place of `column`: the event is that any of these holds."),
    )
    time = _Columns(
        load_default=None,
        metadata={
            "description": "The column with the time to the event, or else to the end of follow-up. "
            "With `any`, it may be a list with a column for each condition.",
            "anyOf": [{"type": "string"}, {"type": "array", "items": {"type": "string"}}, {"type": "null"}],
        },
    )
    horizon = Number(
        load_default=None,
        validate=validate.Range(0, min_inclusive=False),
        metadata={
            "description": "The time at which risks are given, in the unit of `time`. "
            "By default, the median follow-up or, if earlier, the time that a tenth of patients reach, rounded down.",
            "exclusiveMinimum": 0,
        },
    )
    unit = choice(
        *TIME_UNITS,
        load_default=None,
        **about("Of `time`, for reports and cards. By default, any that its name states."),
    )
    competing = fields.Nested(
        EventSchema, load_default=None, **about("With `time`: an event that rules this one out, such as death.")
    )

    @post_load
    def _build(self, data: Json, **_: Any) -> OutcomeOption:
        conditions = _conditions_of(data)
        times = data["time"] or ()
        for needs_time in ("horizon", "unit", "competing"):
            if data[needs_time] is not None and not times:
                raise ValidationError("This needs `time`, the column of follow-up time.", needs_time)
        if len(times) > 1 and len(times) != len(conditions):
            raise ValidationError("Give one column, or one for each condition of `any`.", "time")

        follow_up: Json = {"times": times} | {name: data[name] for name in ("horizon", "unit", "competing")}
        if not conditions:
            return OutcomeOption(data["column"], data["value"], **follow_up)
        first = conditions[0]
        if len(conditions) == 1 and first.op == "=":
            if first.is_plural:
                raise ValidationError('Give one value, or a list with "op": "in".', "value")
            return OutcomeOption(first.column, first.value, **follow_up)
        return OutcomeOption(first.column, conditions=conditions, **follow_up)


def _conditions_of(data: Json) -> tuple[Condition, ...]:
    """The conditions of a loaded outcome; none where it names only a column."""
    if "any" in data:
        if "column" in data or data["value"] is not None:
            raise ValidationError("Give either `any`, or `column` and `value`.", "any")
        return tuple(data["any"])
    if "column" not in data:
        raise ValidationError("Missing data for required field.", "column")
    if data["value"] is None and data["op"] != "=":
        raise ValidationError(f"`{data['op']}` needs a value.", "value")
    return () if data["value"] is None else (Condition.from_json(data),)


def refuse_follow_up(outcome: OutcomeOption | None, refuser: str) -> None:
    """Raise `InputError` if the outcome has a time, which the algorithm or classifier called `refuser` cannot use."""
    if outcome and outcome.times:
        raise InputError(
            "outcome.time",
            f"`{refuser}` cannot use follow-up time, and would take censored patients as free of the event. "
            "Use `apriori`, `subgroups` or `given`, without a classifier.",
        )
