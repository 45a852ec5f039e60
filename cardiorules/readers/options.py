"""What the uploader may decide about a file. Each option is declared here alone, with its check and description."""

import codecs
import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any, Self

from marshmallow import Schema, ValidationError, fields, validate

from cardiorules.errors import field_errors

_TEXT_LIST = partial(fields.List, fields.String())
_DELIMITER = validate.Regexp(r"^[\t ,;:|~^#$]\Z", error="Give one of , ; : | ~ ^ # $, a space or a tab.")


def _option(field_class: Any, description: str, *, default: Any = None, check: Any = None) -> Any:
    """Declare a field of `ReadOptions`, with the means to make the marshmallow field that parses it from a query."""
    make_query_field = partial(field_class, validate=check, metadata={"description": description})
    return dataclasses.field(default=default, metadata={"make_query_field": make_query_field})


def _check_encoding(name: str) -> None:
    try:
        b"".decode(codecs.lookup(name).name)
    except (LookupError, ValueError):
        raise ValidationError("Not a known encoding. Try `cp1250`, `cp1253` or `iso-8859-2`.") from None


@dataclasses.dataclass(frozen=True)
class ReadOptions:
    """The options of an upload. None leaves the choice to the reader. Each `Format` names those that apply to it."""

    format: str | None = _option(fields.String, "By default, known from the content.")
    encoding: str | None = _option(
        fields.String, "For text that is not UTF-8, UTF-16 or Windows-1252.", check=_check_encoding
    )
    delimiter: str | None = _option(fields.String, "The character between cells.", check=_DELIMITER)
    decimal: str | None = _option(fields.String, "The decimal mark.", check=validate.OneOf([".", ","]))
    header_row: int | None = _option(
        fields.Integer, "The row of names, from 1; 0 if there is none.", check=validate.Range(0, 200)
    )
    units_row: bool | None = _option(fields.Boolean, "Whether the row under the header holds units.")
    footer_rows: int | None = _option(
        fields.Integer, "How many last rows are notes or totals.", check=validate.Range(0, 20)
    )
    short_rows: bool = _option(
        fields.Boolean, "Accept rows that end early, their last cells being empty.", default=False
    )
    sheet: str | None = _option(fields.String, "The Excel sheet, where several hold tables.")
    member: str | None = _option(fields.String, "The file to read in a zip, where several hold tables.")
    labels: bool = _option(fields.Boolean, "false reads SPSS, Stata and SAS codes, not their labels.", default=True)
    missing: Sequence[str] = _option(_TEXT_LIST, "Further values that mean unknown, in any column.", default=())
    not_missing: Sequence[str] = _option(_TEXT_LIST, "Values such as `NA` that are real here.", default=())
    numeric: Sequence[str] = _option(
        _TEXT_LIST, "Columns to read as numbers; anything else in them is missing.", default=()
    )
    categorical: Sequence[str] = _option(_TEXT_LIST, "Columns to read as categories, as written.", default=())
    ordered: Sequence[str] = _option(
        _TEXT_LIST, "A column and its levels from low to high, as in `pain:none,some,bad`.", default=()
    )
    case_sensitive: bool = _option(fields.Boolean, "Keep categories apart that differ only in case.", default=False)
    basket: str | None = _option(fields.String, "In a long table of patients and codes: the patient's column.")
    item: str | None = _option(fields.String, "In a long table of patients and codes: the code's column.")
    risk_factors: str = _option(
        fields.String,
        "FHIR: take risk factors from before the event, or after.",
        default="before",
        check=validate.OneOf(["before", "after"]),
    )

    @property
    def text_columns(self) -> Sequence[str]:
        """The columns to read as written: the categorical ones, and the items of a long table."""
        if self.item:
            return [*self.categorical, self.item]
        return self.categorical

    def keeping(self, names: Iterable[str]) -> Self:
        """Make a copy in which only `format` and the named options differ from their defaults."""
        kept = {name: getattr(self, name) for name in names}
        return type(self)(format=self.format, **kept)


def query_fields(format_names: Sequence[str]) -> dict[str, fields.Field[Any]]:
    """Make the marshmallow fields that parse `ReadOptions` from a query string, by name.

    Args:
        format_names: The values that `format` may take.
    """
    makers = {option.name: option.metadata["make_query_field"] for option in dataclasses.fields(ReadOptions)}
    makers["format"] = partial(makers["format"], validate=validate.OneOf(format_names))
    return {name: make_query_field() for name, make_query_field in makers.items()}


def load_options(given: Mapping[str, Any], format_names: Sequence[str], field: str = "read") -> ReadOptions:
    """Check the options that a caller of the library gives, as those of an upload are checked.

    Args:
        given: The options by name. One that takes a list may be given a single value.
        format_names: The values that `format` may take.
        field: What an error calls the options as a whole, if anything.
    """
    checks = query_fields(format_names)
    values = dict(given)
    for name, value in given.items():
        if isinstance(checks.get(name), fields.List):
            values[name] = list(map(str, value)) if isinstance(value, list | tuple) else [str(value)]
    try:
        return ReadOptions(**Schema.from_dict(checks)().load(values))
    except ValidationError as error:
        raise next(field_errors(error.messages, field)) from None
