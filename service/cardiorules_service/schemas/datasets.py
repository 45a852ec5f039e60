import codecs
from typing import get_args

from marshmallow import Schema, ValidationError, fields, validate

from cardiorules.readers.reading import FORMATS
from cardiorules.study.fields import Scalar, about
from cardiorules.tables.profile import Role
from cardiorules_service.schemas.common import LABEL, NoticeSchema, count, many, mapping, moment, number, text


def _known_encoding(name: str) -> None:
    try:
        b"".decode(codecs.lookup(name).name)
    except (LookupError, ValueError):
        raise ValidationError("Not a known encoding. Try `cp1250`, `cp1253` or `iso-8859-2`.") from None


class UploadQuerySchema(Schema):
    name = fields.String(validate=LABEL, **about("A label for people. By default the file's name, if it was sent."))
    format = fields.String(validate=validate.OneOf([*FORMATS, "fhir"]), **about("By default, known from the content."))
    encoding = fields.String(validate=_known_encoding, **about("For text that is not UTF-8, UTF-16 or Windows-1252."))
    delimiter = fields.String(
        validate=validate.Regexp(r"^[\t ,;:|~^#$]\Z", error="Give one of , ; : | ~ ^ # $, a space or a tab.")
    )
    decimal = fields.String(validate=validate.OneOf([".", ","]), **about("The decimal mark."))
    header_row = fields.Integer(
        validate=validate.Range(0, 200), **about("The row of names, from 1; 0 if there is none.")
    )
    units_row = fields.Boolean(**about("Whether the row under the header holds units."))
    footer_rows = fields.Integer(validate=validate.Range(0, 20), **about("How many last rows are notes or totals."))
    short_rows = fields.Boolean(**about("Accept rows that end early, their last cells being empty."))
    sheet = fields.String(**about("The Excel sheet, where several hold tables."))
    labels = fields.Boolean(**about("false reads SPSS codes instead of their labels."))
    missing = fields.List(fields.String(), **about("Further values that mean unknown, in any column."))
    not_missing = fields.List(fields.String(), **about("Values such as `NA` that are real here."))
    numeric = fields.List(fields.String(), **about("Columns to read as numbers; anything else in them is missing."))
    categorical = fields.List(fields.String(), **about("Columns to read as categories, as written."))
    case_sensitive = fields.Boolean(**about("Keep categories apart that differ only in case."))
    basket = fields.String(**about("In a long table of patients and codes: the patient's column."))
    item = fields.String(**about("In a long table of patients and codes: the code's column."))
    risk_factors = fields.String(
        validate=validate.OneOf(["before", "after"]),
        **about("FHIR: take risk factors from before the event, or after."),
    )


class ColumnSchema(Schema):
    name = text()
    type = text(choices=["numeric", "categorical", "items"])
    missing = count("Rows without a value.")
    missing_share = number(nullable=False)
    role = text("Only a `predictor` is mined by default.", choices=get_args(Role))
    distinct = count("Counted for categories, and for numbers that take at most two values.", nullable=True)
    levels = many(Scalar(), "In order. Shown for up to 50.", nullable=True)
    min = number()
    max = number()


class DatasetSchema(Schema):
    id = text()
    name = text(nullable=True)
    created_at = moment()
    rows = count()
    columns = many(ColumnSchema)
    concepts = mapping("The clinical concepts recognised, in the form that a job's `concepts` takes.")
    reading = mapping("How the file was read. Each choice has a query parameter of the same name.")
    warnings = many(NoticeSchema)
