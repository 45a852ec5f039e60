"""Schemas that every part of the API shares, and short ways to declare the fields of a response.

Each field that these functions declare is always present. Their `description` is its text in the contract, and
`nullable` says whether it may be null.
"""

from typing import Any

from marshmallow import Schema, fields, validate

from cardiorules.study.fields import about

ID = validate.Regexp(r"^[0-9a-z]{1,64}\Z", error="Not an id that this service gave out.")
LABEL = validate.Regexp(r"^[^\x00-\x1f]{1,200}\Z", error="Give 1 to 200 characters, on one line.")


def text(description: str = "", nullable: bool = False, choices: Any = None) -> fields.String:
    """Declare a string, which is one of `choices` if they are given."""
    check = validate.OneOf(choices) if choices else None
    return fields.String(required=True, allow_none=nullable, validate=check, **_about(description))


def number(description: str = "", nullable: bool = True) -> fields.Float:
    """Declare a number. Unlike other fields it may be null by default, since a statistic can be undefined."""
    return fields.Float(required=True, allow_none=nullable, **_about(description))


def count(description: str = "", nullable: bool = False) -> fields.Integer:
    """Declare a whole number."""
    return fields.Integer(required=True, allow_none=nullable, **_about(description))


def flag(description: str = "", nullable: bool = False) -> fields.Boolean:
    """Declare a boolean."""
    return fields.Boolean(required=True, allow_none=nullable, **_about(description))


def moment(nullable: bool = False) -> fields.DateTime:
    """Declare a time, as ISO 8601 text."""
    return fields.DateTime(required=True, allow_none=nullable)


def mapping(description: str, nullable: bool = False) -> fields.Dict:
    """Declare an object with any members."""
    return fields.Dict(
        required=True, allow_none=nullable, metadata={"description": description, "additionalProperties": True}
    )


def one(schema: Any, description: str = "", nullable: bool = False) -> fields.Nested:
    """Declare an object that follows `schema`."""
    return fields.Nested(schema, required=True, allow_none=nullable, **_about(description))


def many(inner: Any, description: str = "", nullable: bool = False) -> fields.List[Any]:
    """Declare a list whose items follow `inner`, which is a field or a schema."""
    item = inner if isinstance(inner, fields.Field) else fields.Nested(inner)
    return fields.List(item, required=True, allow_none=nullable, **_about(description))


def interval(description: str = "") -> fields.List[Any]:
    """Declare the two ends of a confidence interval."""
    return many(fields.Float(allow_none=True), description or "A 95% interval. An endless or undefined end is null.")


def _about(description: str) -> dict[str, Any]:
    return about(description) if description else {}


def list_of(item: type[Schema], name: str | None = None, **extra_fields: fields.Field[Any]) -> type[Schema]:
    """Make the schema of one page of a list.

    Args:
        item: The schema of an item.
        name: The new schema's name. By default, `KeySchema` gives `KeyListSchema`.
        **extra_fields: Fields beside `items`, `total` and `next`.
    """
    shape: dict[str, fields.Field[Any]] = {
        "items": many(item),
        "total": count(),
        "next": text("The address of the next page.", nullable=True),
        **extra_fields,
    }
    return Schema.from_dict(shape, name=name or item.__name__.replace("Schema", "ListSchema"))


class PageQuerySchema(Schema):
    limit = fields.Integer(load_default=100, validate=validate.Range(1, 1000), **about("The most items on a page."))
    offset = fields.Integer(load_default=0, validate=validate.Range(0, 10**9), **about("How many to skip."))


class FieldErrorSchema(Schema):
    field = text()
    message = text()


class ProblemSchema(Schema):
    """An error, after RFC 9457."""

    type = text()
    title = text()
    status = count()
    code = text("Stable, for programs: `invalid-input`, `over-budget`, `not-found`, `rate-limited` and so on.")
    detail = text("The cause and the remedy.")
    errors = many(FieldErrorSchema)


class NoticeSchema(Schema):
    code = text()
    message = text()
    column = text(nullable=True)
